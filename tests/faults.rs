//! Whatever goes wrong, each job ends up recorded once, with the predictions of an undisturbed run.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use crate::live::webhdfs::hdfs;
use crate::support::command::{Home, number};
use crate::support::daemon::{Daemon, Process};
use crate::support::data::JobFiles;
use crate::support::made_up::{History, Job};
use crate::support::mock::Mock;
use crate::support::relay::{Fault, Relay};
use crate::support::{INGESTED, clock, eventually, has_namespaces, has_program};

const SERVE: &str = "serve --listen 127.0.0.1:0 --history h";

static JOBS: LazyLock<Vec<JobFiles>> = LazyLock::new(|| ["join", "sort"].into_iter().flat_map(JobFiles::of).collect());

static UNDISTURBED: LazyLock<Vec<String>> = LazyLock::new(|| {
    let home = home_with(&JOBS);
    let scrape = Daemon::start(&home, "--history h").caught_up();
    assert_eq!(scrape.sum("model_runs"), Some(JOBS.len() as f64));
    scrape.of_programs().into_iter().map(str::to_owned).collect()
});

fn publish(home: &Home, jobs: &[JobFiles]) {
    jobs.iter().for_each(|job| job.publish(&home.path("h/done")));
}

fn home_with(jobs: &[JobFiles]) -> Home {
    let home = Home::new();
    publish(&home, jobs);
    home
}

/// The series hold each program's count of runs.
#[track_caller]
fn assert_recovers(daemon: &Daemon) {
    daemon.until(|page| page.of_programs() == *UNDISTURBED && page.sum("source_up") == Some(1.0));
}

#[track_caller]
fn assert_recovers_counting_each_once(daemon: &Daemon) {
    assert_recovers(daemon);
    assert_eq!(daemon.caught_up().sum(INGESTED), Some(JOBS.len() as f64));
}

/// `.ci/full` sets `KILLS` to 200.
#[test]
fn kill_9_at_random_moments() {
    let (mut left, mut random) =
        (std::env::var("KILLS").map_or(10, |kills| kills.parse().unwrap()), fastrand::Rng::with_seed(9));
    while left > 0 {
        let (home, mut longest_ms) = (home_with(&JOBS), 100);
        // This one falls about when the state is made, and does not count.
        let starting = Process(home.command(SERVE).stderr(Stdio::null()).spawn().unwrap());
        std::thread::sleep(Duration::from_millis(random.u64(..longest_ms)));
        drop(starting);
        while left > 0 {
            let daemon = Daemon::start(&home, "--history h");
            daemon.until_logged("h is up");
            std::thread::sleep(Duration::from_millis(random.u64(..longest_ms)));
            let is_waiting = daemon.log().contains("it is tried again in");
            drop(daemon);
            let stored: f64 = home.json("programs").iter().map(|program| number(&program["runs"])).sum();
            // Only a kill in the midst of the ingest counts.
            if is_waiting || stored >= JOBS.len() as f64 {
                break;
            }
            (left, longest_ms) = (left - 1, longest_ms + 50);
        }
        assert_recovers(&Daemon::start(&home, "--history h"));
    }
}

fn in_namespace(home: &Home, script: &str, flags: &str) -> Daemon {
    let script = format!("{script} && exec \"$0\" \"$@\"");
    Daemon::spawn(home.command_under(
        &["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", &script],
        &format!("{SERVE} {flags}"),
    ))
}

#[test]
fn a_full_disk_and_then_space_again() {
    if !has_namespaces() {
        return;
    }
    let home = home_with(&JOBS[..10]);
    let daemon = in_namespace(&home, "mkdir disk && mount -t tmpfs -o size=16m none disk", "--state disk");
    daemon.until_sum(INGESTED, 10);
    let ballast = format!("/proc/{}/cwd/disk/ballast", daemon.process.0.id());
    fs::write(&ballast, vec![0; 16 << 20]).unwrap_err();
    publish(&home, &JOBS[10..14]);
    daemon.until_logged("disk is full");
    assert_eq!(daemon.until_sum("source_up", 0).sum("model_runs"), Some(10.0));
    // The backlog grows only when the daemon scans again, so each step proves that a retry has run.
    for jobs in [14..16, 16..JOBS.len()] {
        let backlog = (jobs.end - 10) as f64;
        publish(&home, &JOBS[jobs]);
        daemon.until_sum("backlog_jobs", backlog);
    }
    assert_eq!(daemon.log().matches("is down").count(), 1, "a retry is no recovery: {}", daemon.log());
    fs::remove_file(ballast).unwrap();
    assert_recovers_counting_each_once(&daemon);
}

#[test]
fn a_source_that_hangs_trickles_resets_or_sends_garbage() {
    let home = home_with(&JOBS[16..]);
    let mock = Mock::new(hdfs(home.path("")));
    let relay = Relay::to(&mock.url());
    let flags = "--rescan-interval 50ms --requests-per-second 10000 --hadoop-timeout 400ms";
    let daemon = Daemon::start(&home, &format!("--history {}/webhdfs/v1/h {flags}", relay.url));
    let mut jobs = JOBS[..16].chunks(2);
    // In a listing; then in a history, or in a conf.
    for (fault, in_file) in [
        (Fault::Hang, "Avro-"),
        (Fault::Trickle, "<configuration"),
        (Fault::Reset, "Avro-"),
        (Fault::Garbage, "appattempt_"),
    ] {
        for text in ["pathSuffix", in_file] {
            daemon.until_sum("source_up", 1);
            relay.spoil(fault, text, || publish(&home, jobs.next().unwrap()));
        }
    }
    assert_recovers_counting_each_once(&daemon);
}

#[test]
fn file_events_that_overflow() {
    let home = home_with(&JOBS[..1]);
    // An old time is trusted at once.
    let (folder, time) = (fs::File::open(home.path("h/done")).unwrap(), std::time::UNIX_EPOCH);
    folder.set_modified(time).unwrap();
    let daemon = Daemon::start(&home, "--history h --rescan-interval 1h");
    daemon.caught_up();
    daemon.process.signal("STOP");
    let queue: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    home.write("h/.0", "");
    (0..queue).for_each(|turn| {
        fs::rename(home.path(format!("h/.{}", turn % 2)), home.path(format!("h/.{}", 1 - turn % 2))).unwrap()
    });
    // With its folder's time put back, only the overflow can give these away.
    publish(&home, &JOBS[1..]);
    folder.set_modified(time).unwrap();
    daemon.process.signal("CONT");
    assert_recovers_counting_each_once(&daemon);
}

#[test]
fn the_limit_on_watches() {
    if !has_namespaces() {
        return;
    }
    let home = home_with(&JOBS[..1]);
    let daemon = in_namespace(&home, "echo 1 >/proc/sys/user/max_inotify_watches", "--rescan-interval 200ms");
    daemon.until_logged("no file events");
    daemon.caught_up();
    publish(&home, &JOBS[1..]);
    assert_recovers_counting_each_once(&daemon);
}

#[test]
fn a_loop_of_links() {
    let home = home_with(&JOBS[..5]);
    for (target, link) in [("..", "h/done/up"), (".", "h/here"), ("b", "h/a"), ("a", "h/b"), ("done", "h/twin")] {
        symlink(target, home.path(link)).unwrap();
    }
    let daemon = Daemon::start(&home, "--history h --rescan-interval 200ms");
    daemon.caught_up();
    publish(&home, &JOBS[5..]);
    assert_recovers_counting_each_once(&daemon);
}

#[test]
fn a_clock_that_steps_back_and_forth() {
    if !has_program("faketime") {
        return;
    }
    let home = home_with(&JOBS[..9]);
    home.write("clock", "+0");
    // The library then takes its offset from the file, and leaves the monotonic clock and files' times alone.
    let mut command = home.command(&format!("{SERVE} --rescan-interval 200ms"));
    command.env("LD_PRELOAD", &*clock::LIBRARY).env("FAKETIME_TIMESTAMP_FILE", home.path("clock"));
    command.envs(["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"].map(|name| (name, "1")));
    let daemon = Daemon::spawn(command);
    for (days, jobs) in [-800.0, 800.0, 0.0].into_iter().zip(JOBS[9..].chunks((JOBS.len() - 9).div_ceil(3))) {
        let before = daemon.caught_up().sum(INGESTED).unwrap();
        home.write("next", format!("{days:+}d"));
        fs::rename(home.path("next"), home.path("clock")).unwrap();
        let faked_now = crate::support::now_ms() as f64 / 1000.0 + days * 86_400.0;
        daemon.until(|page| (page.value("source_last_success_timestamp_seconds") - faked_now).abs() < 3600.0);
        publish(&home, jobs);
        daemon.until_sum(INGESTED, before + jobs.len() as f64);
    }
    assert_recovers_counting_each_once(&daemon);
    assert_eq!(daemon.get("-/healthy").0, 200);
}

#[test]
fn a_file_that_kills_the_daemon_is_tried_ever_less_often() {
    if !has_program("prlimit") {
        return;
    }
    let home = home_with(&JOBS);
    // Within the limits, and over the memory that this daemon may have.
    let name = "x".repeat(31 << 20);
    home.write(
        "h/job_1_0001-9999999999999.jhist",
        format!("Meta VERSION=\"1\" .\nJob JOBNAME=\"{name}\" JOBID=\"{name:.9}\" .\n"),
    );
    let capped = || home.command_under(&["prlimit", "--data=60000000", "--core=0"], SERVE);
    let assert_dies = || {
        let mut daemon = Process(capped().stderr(Stdio::null()).spawn().unwrap());
        assert_eq!(eventually(|| daemon.0.try_wait().unwrap().ok_or("it lives".to_owned())).code(), None);
    };
    (0..3).for_each(|_| assert_dies());
    // The other files are read during the pause. Then the fourth try kills it too.
    let mut daemon = Daemon::spawn(capped());
    daemon.until_logged("9999.jhist: damaged: the daemon died 3 times");
    assert_eq!(eventually(|| daemon.process.0.try_wait().unwrap().ok_or("it lives".to_owned())).code(), None);
    assert!(!home.json("programs").is_empty());
    let daemon = Daemon::spawn(capped());
    assert_recovers(&daemon);
    daemon.until_logged("died 4 times in a row while reading it; it is tried again in ");
}

#[test]
fn a_sound_file_that_was_being_read_at_three_kills_is_read_later() {
    let home = Home::new();
    let history = History::new(&home);
    history.run(0, &Job::new("small", 2, 10));
    // This is the newest file, so it is read first.
    history.run(1000, &Job { slots: 100, ..Job::new("large", 20_000, 10) });
    let notes = || fs::read_dir(home.path("s/reading")).into_iter().flatten().map(|entry| entry.unwrap().path());
    let is_reading =
        || notes().any(|note| fs::read(note).is_ok_and(|name| name.len() == 32 && name[0].is_ascii_hexdigit()));
    let crash_counts =
        || notes().filter_map(|note| fs::read(note).ok()).filter(|note| note.starts_with(b"x")).flatten().count();
    for earlier in 0..3 {
        let _daemon = Daemon::start(&home, "--history h --state s");
        eventually(|| {
            (crash_counts() == earlier && is_reading()).then_some(()).ok_or("no file is being read".to_owned())
        });
    }
    let daemon = Daemon::start(&home, "--history h --state s --rescan-interval 1h");
    daemon.until_logged("the daemon died 3 times");
    daemon.until_sum(INGESTED, 2);
    assert_eq!(crash_counts(), 0);
}
