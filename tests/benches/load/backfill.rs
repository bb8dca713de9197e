//! A backlog of jobs like Hive's, and the daemon at rest beside them.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use regex::bytes::Regex;
use tempfile::TempDir;

use crate::growth::daemon_seconds;
use crate::support::command::Home;
use crate::support::daemon::Daemon;
use crate::support::data::{corpus, files, name_of};
use crate::{Scores, sync, until};

const JOBS_A_FOLDER: usize = 1000;
/// A full rescan comes every ten minutes.
const IDLE_TIME: Duration = Duration::from_secs(610);

/// Writes copies of the real Hive jobs. Each round of copies is two hours later, in its ids too, and its queries have
/// other ids.
pub(crate) fn write_jobs(home: &Home, folder: &str, numbers: std::ops::Range<usize>) {
    let times = Regex::new("1[45][0-9]{11}").unwrap();
    let queries = Regex::new("\"hive_[a-z]").unwrap();
    let originals = Vec::from_iter(
        files(&corpus("hive-2.6").unwrap()).into_iter().filter(|file| name_of(file).ends_with(".jhist")),
    );
    for (place, original) in originals.iter().enumerate() {
        let name = name_of(original);
        let history = fs::read(original).unwrap();
        let conf_name = format!("{}_conf.xml", name.split('-').next().unwrap());
        let own_conf = home.path(format!("confs/{folder}/{place}"));
        home.write(&own_conf, fs::read(original.with_file_name(&conf_name)).unwrap());
        let texts = [name.as_bytes(), conf_name.as_bytes(), &history].map(|text| {
            let time = |found: regex::bytes::Match<'_>| {
                (found.start(), str::from_utf8(found.as_bytes()).unwrap().parse::<usize>().unwrap())
            };
            (
                text,
                Vec::from_iter(times.find_iter(text).map(time)),
                Vec::from_iter(queries.find_iter(text).map(|found| found.end())),
            )
        });
        for number in numbers.clone().filter(|number| number % originals.len() == place) {
            let round = number / originals.len();
            let [name, conf_name, history] = texts.each_ref().map(|(text, times, queries)| {
                let mut copy = text.to_vec();
                times.iter().for_each(|&(at, ms)| {
                    copy[at..at + 13].copy_from_slice((ms + round * 7_200_000).to_string().as_bytes())
                });
                queries.iter().for_each(|&at| copy[at..at + 4].copy_from_slice(format!("{round:04}").as_bytes()));
                String::from_utf8(copy).unwrap()
            });
            let subfolder = Path::new(folder).join(format!("{:06}", number / JOBS_A_FOLDER));
            home.write(subfolder.join(name), history);
            fs::hard_link(&own_conf, home.path(subfolder.join(conf_name))).unwrap();
        }
    }
}

/// A home whose history lies in memory, since a virtual machine may trim its page cache at any time. The state is on
/// disk.
fn warm_home() -> (Home, TempDir) {
    let home = Home::new();
    let memory = TempDir::new_in("/dev/shm").unwrap();
    for folder in ["h", "confs"] {
        fs::create_dir(memory.path().join(folder)).unwrap();
        home.link(folder, &memory.path().join(folder));
    }
    (home, memory)
}

/// Measures the seconds from the start of the daemon until every job is stored and every prediction is up to date.
fn backfill(home: &Home, folder: &str, jobs: usize) -> (f64, Daemon) {
    sync();
    let started = Instant::now();
    let daemon = Daemon::start(home, &format!("--history {folder} --state state-{jobs}"));
    until(&daemon, "backlog_jobs", 0.0);
    assert_eq!(daemon.scrape().sum("jobs_ingested_total"), Some(jobs as f64), "{}", daemon.log());
    (started.elapsed().as_secs_f64(), daemon)
}

pub(crate) fn run(scores: &mut Scores) {
    let (home, _memory) = warm_home();
    write_jobs(&home, "h/tenth", 0..10_000);
    let (tenth, _) = backfill(&home, "h/tenth", 10_000);
    write_jobs(&home, "h/rest", 10_000..100_000);
    let (whole, daemon) = backfill(&home, "h", 100_000);
    scores.at_least("a backfill of 100,000 jobs", 100_000.0 / whole, 1000.0, "a second");
    scores.at_most(&format!("its {whole:.1} s over the {tenth:.1} s of 10,000"), whole / tenth, 11.0, "times");
    let bytes = home.path("state-100000/mrforecast.db").metadata().unwrap().len();
    println!("it had {:.0} MB resident, and left a state of {} MB", daemon.peak_megabytes(), bytes / 1_000_000);
}

pub(crate) fn idle(scores: &mut Scores) {
    let (home, _memory) = warm_home();
    write_jobs(&home, "h", 0..50_000);
    let (_, daemon) = backfill(&home, "h", 50_000);
    let seconds_used = || daemon_seconds(&daemon);
    // The queues are sized once after a backlog.
    std::thread::sleep(Duration::from_secs(20));
    let (started, before) = (Instant::now(), seconds_used());
    while started.elapsed() < IDLE_TIME {
        daemon.scrape();
        std::thread::sleep(Duration::from_secs(30).min(IDLE_TIME.saturating_sub(started.elapsed())));
    }
    let share = (seconds_used() - before) / started.elapsed().as_secs_f64();
    scores.at_most("idle beside 100,000 files, scraped every 30 s", share * 100.0, 0.5, "% of a core");
}
