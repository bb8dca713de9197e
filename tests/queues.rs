//! `plan --queue`

use serde_json::{Value, json};

use crate::support::command::{Home, assert_fields, number};
use crate::support::daemon::Daemon;
use crate::support::data::recorded_reply;
use crate::support::event_log::EventLog;
use crate::support::made_up::{History, Job};
use crate::support::mock::{Mock, json_reply};
use crate::support::scenarios::workflow;
use crate::support::{eventually, now_ms};

const FIRST_DAY_FLAGS: &str = "--config c.toml --from 2026-03-01 --to 2026-03-02";

fn learned(config: &str, write: impl Fn(&History<'_>)) -> Home {
    let home = Home::new();
    write(&History::new(&home));
    home.write("c.toml", config);
    home.run("learn h --config c.toml").succeeded();
    home
}

fn plan(home: &Home, flags: &str) -> Value {
    home.answer(&format!("plan {FIRST_DAY_FLAGS} --mapreduce-only --queue {flags}"))
}

/// At 01:00 a bulk job takes 40 containers for 10 minutes. A pipeline of 10 and 10 follows a minute later.
fn contested(history: &History<'_>) {
    history.run(3600, &Job::new("bulk", 40, 600));
    history.in_turn(3660, 10, ["import", "report"].map(|name| Job::new(name, 10, 300).in_pipeline("night")));
}

const BY_QUARTER_PAST: &str =
    "deadlines = [{ name = 'morning', program = 'pipeline:etl.night', finish_by = '01:15', time_zone = 'UTC' }]";

#[test]
fn the_least_size_meets_the_deadline_and_a_moved_start_lowers_it() {
    let home = learned(BY_QUARTER_PAST, contested);
    // The older job is served first, so there must be room for both, and for their masters.
    let answer = plan(&home, "default");
    assert_fields(
        &answer,
        json!({"feasible": true, "map_slots": 52, "jobs": 3, "binding": {"kind": "deadline", "name": "morning"}}),
    );
    assert_fields(&answer["moves"][0], json!({"program": "etl.bulk", "map_slots": 11}));
    assert_eq!(answer["deadlines"][0]["seconds"], 618.0);
    assert_fields(&plan(&home, "root --slots-per-node 8"), json!({"nodes": 7, "map_slots": 52}));
    for (nodes, breaks) in [(7, false), (6, true)] {
        let answer = plan(&home, &format!("root --slots-per-node 8 --nodes {nodes}"));
        assert_eq!([&answer["feasible"], &answer["deadlines"][0]["breaks"]], [!breaks, breaks]);
    }
    let printed = home.run(&format!("plan {FIRST_DAY_FLAGS} --mapreduce-only --queue default")).succeeded().stdout;
    assert!(printed.contains("52 containers") && printed.contains("`etl.bulk` 13m00s later"), "{printed}");
}

#[test]
fn with_no_deadline_run_times_are_kept_and_other_queues_do_not_count() {
    let home = learned("", |history| {
        history.run(3600, &Job { slots: 20, reduces: 2, ..Job::new("bulk", 60, 100) });
        history.run(3600, &Job { queue: "root.other", ..Job::new("other", 30, 300) });
    });
    assert_fields(
        &plan(&home, "default"),
        json!({"objective": "run_time", "jobs": 1, "binding": {"kind": "run_time", "name": "etl.bulk"}}),
    );
    let slots = ["default", "other", "root"].map(|queue| number(&plan(&home, queue)["map_slots"]));
    assert!((21.0..=23.0).contains(&slots[0]) && slots[1] == 31.0 && slots[2] >= 52.0, "{slots:?}");
    home.run(&format!("plan {FIRST_DAY_FLAGS} --queue defualt")).failed(2, "root.default");
    home.run("plan --queue default --deadline 1h").failed(2, "cannot be used with");
    home.run("plan etl.bulk --nodes 3").failed(2, "cannot be used with");
}

#[test]
fn a_deadline_that_no_size_meets_gives_no_size() {
    let answer = plan(&learned(&BY_QUARTER_PAST.replace("01:15", "01:08"), contested), "default");
    assert_fields(&answer, json!({"feasible": false, "map_slots": null}));
    assert!(answer["deadlines"][0]["feasible"] == false && answer["nearest"]["map_slots"].is_number(), "{answer}");
}

#[test]
fn a_launcher_holds_its_slots_for_as_long_as_its_jobs_take() {
    let config = "deadlines = [{ name = 'd', program = 'pipeline:etl.daily', max_duration = '1h' }]";
    let home = learned(config, |history| _ = workflow(history, 3600));
    let seconds = |slots: u32| plan(&home, &format!("default --map-slots {slots}"))["deadlines"][0]["seconds"].as_f64();
    // Beside its two, and the Hive job's master, four maps run in one wave, then in two, then never.
    assert_eq!([8, 5, 3].map(seconds), [Some(350.0), Some(542.0), None]);
}

#[test]
fn work_that_crosses_an_end_of_the_period_counts_whole() {
    let home = learned(BY_QUARTER_PAST, contested);
    for period in ["--from 2026-03-01T01:11 --to 2026-03-02", "--from 2026-03-01 --to 2026-03-01T01:09"] {
        assert_eq!(
            home.answer(&format!("plan --config c.toml --mapreduce-only --queue root {period}"))["map_slots"],
            52
        );
    }
    home.run("plan --queue root --from 2026-03-02 --to 2026-03-01").failed(2, "error: the period must begin");
}

#[test]
fn only_a_declared_deadline_lets_other_work_be_slowed_and_the_answer_says_so() {
    let write = |history: &History<'_>| {
        history.run(3600, &Job::new("bulk", 40, 600));
        history.run(60, &Job::new("tiny", 1, 10).with("mrforecast.max_duration", "10h"));
    };
    assert_fields(&plan(&learned("", write), "root"), json!({"map_slots": 41, "slowest": null}));
    let config = "deadlines = [{ name = 'd', program = 'etl.tiny', max_duration = '1h' }, { name = 'typo', program = 'x', max_duration = '1h' }]";
    let answer = plan(&learned(config, write), "root");
    assert!(
        number(&answer["slowest"]["ratio"]) > 30.0 && answer["notes"][0].as_str().unwrap().contains("`typo`"),
        "{answer}"
    );
}

#[test]
fn unobserved_and_pruned_load_is_refused() {
    let home = learned("", contested);
    let refusal = |flags: &str| {
        let answer = home.answer(&format!("plan --queue default {flags}"));
        assert_fields(&answer, json!({"feasible": null, "map_slots": null}));
        answer["reason"].as_str().unwrap().to_owned()
    };
    assert!(refusal(FIRST_DAY_FLAGS).contains("not watched"));
    assert!(refusal("--mapreduce-only --last 7d").contains("history runs only from 2026-03-01"));
    home.run("forget etl.bulk").succeeded();
    assert!(refusal(&format!("{FIRST_DAY_FLAGS} --mapreduce-only")).contains("pruned or forgotten"));
    let pruned = learned("retention.max_runs = 2", contested);
    assert!(plan(&pruned, "root")["reason"].as_str().unwrap().contains("pruned"));
}

#[test]
fn what_spark_held_is_left_to_it() {
    let mock = Mock::new(|call| match call.path().rsplit('/').next().unwrap() {
        name @ ("nodes" | "scheduler") => json_reply(recorded_reply(&format!("rm-{name}"))),
        _ if call.query("states").is_some_and(|states| states.ends_with("RUNNING")) => {
            json_reply(json!({"apps": {"app": [
            {"id": "application_1_1", "state": "RUNNING", "queue": "root.default", "applicationType": "SPARK", "startedTime": 1, "allocatedMB": 2560}]}}))
        }
        _ => json_reply(json!({"apps": null})),
    });
    let home = Home::new();
    let start_ms = now_ms() - 40_000;
    History::from(&home, start_ms).run(0, &Job::new("small", 3, 30));
    let daemon = Daemon::start(&home, &format!("--history h --resource-manager {} --rescan-interval 1s", mock.url()));
    daemon.caught_up();
    daemon.until_sum("queue_map_slots \"root\"", 6);
    let since = format!("--from {}", jiff::Timestamp::from_millisecond(start_ms).unwrap());
    let answer = |period: &str| home.answer(&format!("plan --queue default {period}"));
    eventually(|| Some(answer(&since)).filter(|it| it["map_slots"] == 14).ok_or(answer(&since).to_string()));
    assert!(answer("--last 1h")["reason"].as_str().unwrap().contains("not watched from"));
}

#[test]
fn an_application_that_is_replayed_is_not_counted_again_as_background() {
    let log = EventLog { start_ms: now_ms(), properties: &[("spark.master", "yarn")], ..EventLog::new("load", 1) };
    // Two executors of 1,536 MB and a master of 1,024 MB, as this cluster rounds them.
    let running = json!({"id": log.id(), "state": "RUNNING", "queue": "root.default", "applicationType": "SPARK",
                         "startedTime": log.start_ms, "allocatedMB": 4096});
    let mock = Mock::new(move |call| match call.path().rsplit('/').next().unwrap() {
        name @ ("nodes" | "scheduler") => json_reply(recorded_reply(&format!("rm-{name}"))),
        _ if call.query("states").is_some_and(|it| it.ends_with("RUNNING")) => {
            json_reply(json!({"apps": {"app": [running]}}))
        }
        _ => json_reply(json!({"apps": null})),
    });
    let home = Home::new();
    let daemon = Daemon::start(&home, &format!("--history data/odd --resource-manager {}", mock.url()));
    daemon.until(|page| page.sum("queue_map_slots").is_some());
    // It runs for 490 s, and so through every minute that was observed.
    let log = EventLog { start_ms: log.start_ms - 80_000, tasks: 96, ..log };
    let [from, to] = [0, 500_000].map(|after_ms| jiff::Timestamp::from_millisecond(log.start_ms + after_ms).unwrap());
    let question = format!("plan --queue default --mapreduce-only --from {from} --to {to}");
    // The capacity is exported a moment before it is stored.
    let as_background =
        eventually(|| Some(home.answer(&question)).filter(|it| it["memory_mb"].is_number()).ok_or(daemon.log()));
    drop(daemon);
    log.write(&home, "log");
    home.run("learn log").succeeded();
    let replayed = home.answer(&question);
    assert_fields(&as_background, json!({"jobs": 0, "memory_mb": 4096}));
    assert!(replayed["jobs"] == 1 && number(&replayed["memory_mb"]) < 6000.0, "{replayed}");
}

#[test]
fn a_stage_does_not_wait_for_one_that_is_usually_independent_of_it() {
    let config = BY_QUARTER_PAST.replace("01:15", "01:06");
    let home = learned(&config, |history| {
        let stage = |name: &str, maps: i64, seconds: i64| Job::new(name, maps, seconds).in_pipeline("night");
        for day in -5..=0 {
            // Only on the last day has the wide stage ended when the narrow one begins.
            history.run(day * 86_400 + 3600, &stage("wide", 20, if day == 0 { 60 } else { 200 }));
            history.run(day * 86_400 + 3670, &stage("narrow", 1, 200));
        }
    });
    // The wide stage may take several waves, since that does not delay the narrow one's submission.
    let answer = plan(&home, "default --map-slots 13");
    assert!(number(&answer["deadlines"][0]["seconds"]) < 280.0, "{answer}");
}

#[test]
fn a_failed_jobs_mistyped_container_size_does_not_change_the_cluster() {
    let size = |megabytes: u32| {
        let home = Home::new();
        let history = History::new(&home);
        history.run(0, &Job { slots: 8, ..Job::new("load", 16, 60) });
        for at in [500, 600] {
            let failed = Job { maps: 0, slots: 1, fails: true, conf: Vec::new(), ..Job::new("typo", 1, 1) };
            history.run(
                at,
                &failed.with("mapreduce.map.memory.mb", megabytes).with("yarn.app.mapreduce.am.resource.mb", 256),
            );
        }
        home.run("learn h").succeeded();
        let plan = home.answer("plan --queue root --mapreduce-only");
        [plan["nodes"].clone(), plan["memory_mb"].clone()]
    };
    assert_eq!(size(256_000), size(256));
    assert!(size(256)[0].is_number());
}
