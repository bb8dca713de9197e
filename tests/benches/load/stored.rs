//! A full state: a million runs of 2,000 programs.

use std::time::{Duration, Instant};

use mrforecast::test_support::load::{Copy, store_copies, time_refits};

use crate::support::command::Home;
use crate::support::daemon::Daemon;
use crate::support::data::corpus;
use crate::{Scores, backfill, ms, quantile, sync, until};

const PROGRAMS: usize = 2000;
const DAYS: usize = 500;
/// Originals that lie side by side are runs of one Hive stage.
const LIKE_ORIGINALS: usize = 8;

/// Each program runs daily, until March 2026.
fn copy(program: usize, day: usize) -> Copy {
    let name: String = format!("{program:04}").bytes().map(|digit| char::from(digit - b'0' + b'g')).collect();
    let finished_ms = 1_729_000_000_000 + (day * 86_400_000 + program * 43_000) as i64;
    Copy { original: program * LIKE_ORIGINALS + day * 5 % LIKE_ORIGINALS, name, finished_ms }
}

fn scrapes(daemon: &Daemon, goes_on: impl Fn(usize) -> bool) -> f64 {
    let scrape = |_| {
        std::thread::sleep(Duration::from_millis(50));
        let started = Instant::now();
        let mut reply = daemon.client.get(daemon.url("metrics")).send().unwrap();
        assert!(reply.copy_to(&mut std::io::sink()).unwrap() > 1_000_000);
        started.elapsed()
    };
    ms(quantile((0..).take_while(|&count| goes_on(count)).map(scrape).collect(), 0.99))
}

/// Times whole commands, the second time that each is run, since the first mostly times the disk. The report of all 500 days stands for a cluster on which the million runs fall in one week.
fn questions(home: &Home, scores: &mut Scores) {
    let timed = |line: &str| {
        let [first, second] = [(); 2].map(|()| {
            let started = Instant::now();
            assert!(!home.run(&format!("{line} --state full --json")).succeeded().stdout.is_empty());
            started.elapsed()
        });
        println!("{line}: {first:.2?} the first time, then {second:.2?}");
        second
    };
    let runs = home.json("runs --limit 15 --state full");
    let explained = runs.iter().map(|run| timed(&format!("explain {}", run["job_id"].as_str().unwrap())));
    scores.at_most("explain, worst of 15", ms(quantile(explained.collect(), 1.0)), 200.0, "ms");
    scores.at_most("a week's report", timed("report").as_secs_f64(), 2.0, "s");
    scores.at_most("a report of all million runs", timed("report --last 600d").as_secs_f64(), 2.0, "s");
}

/// Times whole commands that ask the daemon, each about another program.
fn advice(home: &Home, daemon: &Daemon, scores: &mut Scores) {
    let programs = daemon.api("programs?limit=100");
    let timed = |program: &serde_json::Value| {
        let line = format!("advise {} --deadline 10h --agent {}", program["program"].as_str().unwrap(), daemon.url(""));
        let started = Instant::now();
        // Some of the made-up programs mix two kinds of work, and so get no advice.
        home.answer(&line)["map_slots"].is_number().then(|| started.elapsed())
    };
    let times: Vec<Duration> = programs["programs"].as_array().unwrap().iter().filter_map(timed).collect();
    let name = format!("advise from the daemon, worst of {}", times.len());
    scores.at_most(&name, ms(quantile(times, 1.0)), 100.0, "ms");
}

pub(crate) fn run(scores: &mut Scores) {
    let (home, originals) = (Home::new(), corpus("hive-2.6").unwrap());
    let long = home.path("long");
    store_copies(&long, &originals, (0..10_000).map(|day| copy(0, day))).unwrap();
    let name = home.answer("programs --state long")["program"].as_str().unwrap().to_owned();
    let add_run = |run: usize| store_copies(&long, &originals, [copy(0, 10_000 + run)].into_iter()).unwrap();
    let times = time_refits(&long, &name, 15, add_run).unwrap();
    for (step, (what, target)) in [("its refitted model", 10.0), ("its plans", 50.0)].into_iter().enumerate() {
        let worst = quantile(times.iter().map(|times| times[step]).collect(), 1.0);
        scores.at_most(&format!("a new run after 10,000 to {what}, worst of 15"), ms(worst), target, "ms");
    }

    let copies = (0..DAYS * PROGRAMS).map(|number| copy(number % PROGRAMS, number / PROGRAMS));
    store_copies(&home.path("full"), &originals, copies).unwrap();
    backfill::write_jobs(&home, "waiting", 0..20_000);
    sync();
    questions(&home, scores);
    let start = || {
        let started = Instant::now();
        let daemon = Daemon::start(&home, "--state full --history h");
        until(&daemon, "programs_exported", PROGRAMS as f64);
        let took = started.elapsed();
        daemon.until_logged("the state is sound");
        (took, started.elapsed(), daemon)
    };
    let (took, _, mut daemon) = start();
    println!(
        "a state of {} MB is fitted afresh in {took:.0?}",
        home.path("full/mrforecast.db").metadata().unwrap().len() / 1_000_000
    );
    scores.at_most("its scrape at the 99th percentile", scrapes(&daemon, |count| count < 300), 50.0, "ms");
    let fitting_megabytes = daemon.peak_megabytes();
    daemon.process.stop();
    let (took, checked, daemon) = start();
    scores.at_most("all its predictions after a restart", took.as_secs_f64(), 2.0, "s");
    println!("it takes new jobs after {checked:.0?}");
    std::fs::rename(home.path("waiting"), home.path("h")).unwrap();
    let moved = Instant::now();
    let is_read = || daemon.log().contains("all read");
    scores.at_most("the same scrape during a backfill", scrapes(&daemon, |_| !is_read()), 50.0, "ms");
    println!("that backfill, which removed an old run for each new one, took {:.0?} for 20,000 jobs", moved.elapsed());
    advice(&home, &daemon, scores);
    scores.at_most("resident through all of it", daemon.peak_megabytes().max(fitting_megabytes), 150.0, "MB");
}
