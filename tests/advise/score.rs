//! The record of promises, in the metrics and on the pages.

use std::fs;

use serde_json::{Value, json};

use super::{Schedule, following, learned_pipeline, oversized, setting};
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

fn with_mapper(class: &str) -> Job {
    oversized("load").with("mapreduce.job.map.class", class)
}

/// Runs a program four times, and returns the advice that it gets just before its conf files arrive.
fn advice_before_conf_files(home: &Home, history: &History<'_>) -> Value {
    let mut late_confs = Vec::new();
    for hour in 0..4 {
        history.run(hour * HOUR, &with_mapper("com.example.Load"));
        let path = home.path(format!("h/{}_conf.xml", history.last_id()));
        late_confs.push((fs::read(&path).unwrap(), path.clone()));
        fs::remove_file(path).unwrap();
    }
    home.run("learn h").succeeded();
    let advice = home.answer("advise etl.load --deadline 1h --timeout 4m");
    assert_eq!(advice["program"], "etl.load");
    late_confs.into_iter().for_each(|(conf, path)| fs::write(path, conf).unwrap());
    advice
}

#[test]
fn a_promise_follows_its_program_when_the_conf_files_arrive_late() {
    let home = Home::new();
    let history = History::new(&home);
    let advice = advice_before_conf_files(&home, &history);
    // The command also starts a job of the same stem, of which nothing was promised.
    let jobs = ["com.example.Load", "com.example.Tidy"].map(|class| following(&with_mapper(class), &advice));
    history.in_turn(4 * HOUR, 2, jobs);
    home.run("learn h").succeeded();
    let advised = home.json("programs").into_iter().find(|program| program["runs"] == 5).unwrap();
    assert_ne!(advised["program"], "etl.load");
    let scrape = Daemon::start(&home, "").until_sum(&format!("advice_promises program={}", advised["program"]), 1);
    assert_eq!(scrape.sum("advice_promises"), Some(1.0));
}

#[test]
fn a_failed_run_that_stays_under_the_stem_breaks_one_promise() {
    let home = Home::new();
    let history = History::new(&home);
    let advice = advice_before_conf_files(&home, &history);
    history.run(4 * HOUR, &following(&Job { fails: true, ..oversized("load") }, &advice));
    home.run("learn h").succeeded();
    let programs = home.json("programs");
    let advised = programs.iter().find(|program| program["program"] != "etl.load").unwrap();
    assert_eq!(programs.len(), 2, "{programs:?}");
    let scrape = Daemon::start(&home, "").until_sum(&format!("advice_promises program={}", advised["program"]), 1);
    assert_eq!(scrape.sum("advice_promises"), Some(1.0));
}

#[test]
fn a_renamed_program_keeps_its_promises_and_its_baseline() {
    let (home, job) = (Home::new(), oversized("load"));
    let mut schedule = Schedule::advised_once(&home, &job);
    schedule.follow_slots(&job, "--deadline 6m", 3);
    let before = schedule.advice("--deadline 6m");
    home.write("c.toml", r#"aliases = { "etl.load" = "etl.import" }"#);
    let after = home.answer("advise etl.import --timeout 4m --deadline 6m --config c.toml");
    assert_eq!(setting(&after, "mrforecast.baseline"), setting(&before, "mrforecast.baseline"));
    assert_eq!(after["map_slots"], before["map_slots"]);
    Daemon::start(&home, "--config c.toml").until_sum("advice_promises program=\"etl.import\"", 4);
}

/// Runs a query of two stages four times, and then once with advice that only its first stage is given. Returns the name of
/// its pipeline, the id of a job from before the advice, and that of the last job, which has no tag.
fn advised_query(home: &Home, history: &History<'_>) -> [String; 3] {
    let stages = |hour: i64| [1, 2].map(|stage| oversized("q").in_hive("sales", stage, hour));
    for hour in 0..4 {
        history.in_turn(hour * HOUR, 2, stages(hour));
    }
    let before_advice = history.last_id();
    let pipeline = learned_pipeline(home);
    let advice = home.answer(&format!("advise {pipeline} --deadline 1h --timeout 4m"));
    let [first, untagged] = stages(4);
    history.in_turn(4 * HOUR, 2, [following(&first, &advice), untagged]);
    home.run("learn h").succeeded();
    [pipeline, before_advice, history.last_id()]
}

fn shows_promise(daemon: &Daemon, job_id: &str) -> bool {
    let (status, page) = daemon.get(&format!("run?name={job_id}"));
    assert_eq!(status, 200, "{page}");
    page.contains("The advice that was followed")
}

#[test]
fn a_job_with_no_tag_shows_the_promise_of_its_execution() {
    let home = Home::new();
    let [_, before_advice, untagged] = advised_query(&home, &History::new(&home));
    let daemon = Daemon::start(&home, "");
    assert_eq!([untagged, before_advice].map(|id| shows_promise(&daemon, &id)), [true, false]);
}

#[test]
fn a_renamed_pipeline_keeps_its_promise_and_its_stages_do_not_take_it() {
    let home = Home::new();
    let [pipeline, ..] = advised_query(&home, &History::new(&home));
    home.write("c.toml", format!("aliases = {{ {:?} = \"etl.sales\" }}", pipeline.trim_start_matches("pipeline:")));
    let daemon = Daemon::start(&home, "--config c.toml");
    let scrape = daemon.until_sum("advice_promises program=\"pipeline:etl.sales\"", 1);
    assert_eq!(scrape.sum("advice_promises"), Some(1.0));
}

#[test]
fn a_longer_pipeline_does_not_take_the_promise_of_a_query_in_it() {
    let home = Home::new();
    let history = History::new(&home);
    let [_, _, untagged] = advised_query(&home, &history);
    for hour in 0..5 {
        history.run(hour * HOUR + 130, &Job::new("export", 1, 5));
    }
    home.write("c.toml", "[[pipelines]]\nname = 'night'\nprograms = ['etl.*']");
    home.run("learn h --config c.toml").succeeded();
    let daemon = Daemon::start(&home, "--config c.toml");
    assert_eq!(daemon.api("runs?program=pipeline:night")["executions"][0]["job_ids"].as_array().unwrap().len(), 3);
    assert!(!shows_promise(&daemon, &untagged));
}

#[test]
fn an_oozie_workflow_does_not_take_the_promise_of_a_query_in_it() {
    let home = Home::new();
    let history = History::new(&home);
    let run = |hour: i64, advice: &Value| {
        let id = format!("{hour}-oozie-W");
        let stage = |number| oversized("q").in_hive("sales", number, hour).with("oozie.job.id", &id);
        history.in_turn(hour * HOUR + 20, 2, [1, 2].map(|number| following(&stage(number), advice)));
        history.run(hour * HOUR, &Job::new(&format!("oozie:launcher:T=hive:W=daily:A=load:ID={id}"), 1, 300));
        home.run("learn h").succeeded();
    };
    (0..4).for_each(|hour| run(hour, &json!({"settings": []})));
    let [workflow, query] = home.json("pipelines").try_into().unwrap();
    assert_eq!(workflow["pipeline"], "pipeline:etl.daily");
    let query = query["pipeline"].as_str().unwrap();
    run(4, &home.answer(&format!("advise {query} --deadline 1h --timeout 4m")));
    let scrape = Daemon::start(&home, "").until_sum(&format!("advice_promises program=\"{query}\""), 1);
    assert_eq!(scrape.sum("advice_promises"), Some(1.0));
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
