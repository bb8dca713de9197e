//! The record of promises, in the metrics and on the pages.

use super::{Schedule, following, oversized};
use crate::support::HOUR;
use crate::support::command::{Home, number};
use crate::support::daemon::Daemon;
use crate::support::made_up::{History, Job};

const MB: f64 = (1 << 20) as f64;

#[test]
fn a_runs_page_and_the_metrics_show_the_promise_and_the_saving() {
    let (home, job) = (Home::new(), oversized("load"));
    let mut schedule = Schedule::advised_once(&home, &job);
    let advice = schedule.follow(&job, "--deadline 6m");
    let id = schedule.history.last_id();
    // Another job of the same command has the tags too, and nothing was promised of it.
    schedule.run(&following(&Job::new("tidy", 1, 5), &advice));
    let daemon = Daemon::start(&home, "");
    let scrape = daemon.until_sum("advice_promises", 2);
    scrape.check_with_promtool();
    // The first advised run held as much as a run without advice.
    let unchanged = (32.0 * 59.0 * 8192.0 + 62.0 * 256.0) * MB;
    for (name, value) in [
        ("promises_kept", 2.0),
        ("broken_promises_p_value", 1.0),
        ("last_promised_upper_seconds", number(&advice["upper_seconds"])),
        ("last_measured_seconds", 122.0),
        ("held_memory_byte_seconds", unchanged + (32.0 * 59.0 * 4096.0 + 122.0 * 256.0) * MB),
        ("baseline_memory_byte_seconds", 2.0 * unchanged),
        ("held_container_seconds", 2.0 * 32.0 * 59.0 + 62.0 + 122.0),
    ] {
        assert_eq!(scrape.value(&format!("advice_{name} program=\"etl.load\"")), value, "{name}");
    }
    let page = daemon.get(&format!("run?name={id}")).1;
    assert!(page.contains("2m02s; the promise was kept") && page.contains("49.8% less than"), "{page}");
    for path in ["program?name=etl.load", "advise?program=etl.load"] {
        assert!(daemon.get(path).1.contains("2 of 2 in the last 30 days"), "{path}");
    }
}

#[test]
fn a_job_with_no_tag_shows_the_promise_of_its_execution() {
    let home = Home::new();
    let history = History::new(&home);
    let stages = |hour: i64| [1, 2].map(|stage| oversized("q").in_hive("sales", stage, hour));
    for hour in 0..4 {
        history.in_turn(hour * HOUR, 2, stages(hour));
    }
    let before_advice = history.last_id();
    home.run("learn h").succeeded();
    let pipeline = home.answer("pipelines")["pipeline"].as_str().unwrap().to_owned();
    let advice = home.answer(&format!("advise {pipeline} --deadline 1h --timeout 4m"));
    let [first, untagged] = stages(4);
    history.in_turn(4 * HOUR, 2, [following(&first, &advice), untagged]);
    home.run("learn h").succeeded();
    let daemon = Daemon::start(&home, "");
    for (id, shows_promise) in [(history.last_id(), true), (before_advice, false)] {
        let (status, page) = daemon.get(&format!("run?name={id}"));
        assert_eq!((status, page.contains("The advice that it followed")), (200, shows_promise), "{page}");
    }
}

#[test]
fn slow_and_failed_runs_break_their_promises() {
    let (home, job) = (Home::new(), oversized("load"));
    let mut schedule = Schedule::of(&home, &job);
    let advised = following(&job, &schedule.advice("--deadline 1h"));
    for run in [advised.clone(), Job { map_seconds: 200, ..advised.clone() }, Job { fails: true, ..advised }] {
        schedule.run(&run);
    }
    // A tag that cannot be read is no promise.
    schedule.run(&job.with("mrforecast.promise", "slots:-1,upper:x"));
    let scrape = Daemon::start(&home, "").until_sum("advice_promises", 3);
    assert_eq!(scrape.value("advice_promises_kept"), 1.0);
    let two_or_more_of_three = 3.0 * 0.05 * 0.05 * 0.95 + 0.05_f64.powi(3);
    for name in ["advice_broken_promises_p_value", "advice_all_broken_promises_p_value"] {
        assert!((scrape.value(name) - two_or_more_of_three).abs() < 1e-9, "{name}");
    }
}
