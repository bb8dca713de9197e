//! What the release stored. No later build may change any of it.

use regex::Regex;
use serde_json::{Map, Value, json};

use super::fixture::Fixture;
use super::recording::assert_values;
use crate::support::command::assert_fields;
use crate::support::made_up::{History, Job};

const PROGRAM_FIELDS: &[&str] =
    &["runs", "successful_runs", "user", "queue", "pipeline", "launcher", "last_finished_ms", "last_run_sampled"];
const PIPELINE_FIELDS: &[&str] =
    &["runs", "successful_runs", "user", "queue", "last_finished_ms", "last_seconds", "last_run"];
const DEADLINE_FIELDS: &[&str] =
    &["state", "labels", "met_total", "missed_total", "window_start_ms", "due_ms", "program", "application"];
const QUEUE_FIELDS: &[&str] =
    &["queue", "from_ms", "to_ms", "jobs", "feasible", "map_slots", "current", "maximum_map_slots"];

/// Periods whose outcome follows from stored facts alone, with no replay of a job.
const PERIODS: &[(&str, &str)] = &[
    ("pruned runs", "default --from 2026-12-25T09:00 --to 2026-12-25T12:00 --mapreduce-only"),
    ("minutes before the first start", "etl --from 2026-12-26T01:00 --to 2026-12-26T03:00"),
    ("minutes while the daemon was stopped", "etl --from 2026-12-26T02:30 --to 2026-12-26T04:00"),
    ("minutes in which Spark held 13 containers", "adhoc --from 2026-12-26T04:21 --to 2026-12-26T04:26"),
    ("minutes in which Spark held 19 containers", "adhoc --from 2026-12-26T05:06 --to 2026-12-26T05:12"),
];

fn select(row: &Value, fields: &[&str]) -> Value {
    Value::from_iter(fields.iter().filter_map(|&field| Some((field, row.get(field)?.clone()))))
}

/// Lists these fields of each row under its name.
fn by_name(rows: &[Value], name: &str, fields: &[&str]) -> Map<String, Value> {
    rows.iter().map(|row| (row[name].as_str().unwrap().to_owned(), select(row, fields))).collect()
}

/// A job's own limit is left out, since the config decides whether it is a deadline. So is each state but `missed`,
/// since the others show as `unknown` while no daemon runs.
fn declared_deadlines(rows: &[Value]) -> Value {
    let mut deadlines = by_name(rows, "deadline", DEADLINE_FIELDS);
    deadlines.retain(|name, _| !name.starts_with("job:"));
    for deadline in deadlines.values_mut().filter(|deadline| deadline["state"] != "missed") {
        deadline.as_object_mut().unwrap().remove("state");
    }
    deadlines.into()
}

/// Of a refusal only the times are kept, so that its wording can change.
fn period(fixture: &Fixture, flags: &str) -> Value {
    let answer = fixture.json(&format!("plan --queue {flags}")).remove(0);
    let time = Regex::new(r"\d{4}-\d\d-\d\d \d\d:\d\d").unwrap();
    let times = time.find_iter(answer["reason"].as_str().unwrap_or_default()).map(|found| found.as_str());
    let mut facts = select(&answer, QUEUE_FIELDS);
    facts["times_in_reason"] = Value::from_iter(times);
    facts
}

#[track_caller]
fn assert_stored_facts(fixture: &Fixture) {
    let (programs, pipelines) = (fixture.json("programs"), fixture.json("pipelines"));
    let facts = json!({
        "program_count": programs.len(),
        "programs": by_name(&programs, "program", PROGRAM_FIELDS),
        "pipeline_count": pipelines.len(),
        "pipelines": by_name(&pipelines, "pipeline", PIPELINE_FIELDS),
        "periods": Value::from_iter(PERIODS.iter().map(|&(name, flags)| (name, period(fixture, flags)))),
    });
    assert_values("states/1-full/facts.json", &facts);
    assert_values("states/1-full/deadlines.json", &declared_deadlines(&fixture.json("deadlines")));
}

#[test]
fn the_state_opens_with_the_same_facts() {
    let Some(fixture) = Fixture::new() else { return };
    assert_stored_facts(&fixture);
}

#[test]
fn the_facts_are_the_same_after_a_regrouping() {
    let Some(fixture) = Fixture::new() else { return };
    fixture.regroup();
    assert_stored_facts(&fixture);
}

/// The deadline `report` was met by a run whose history never came, so only its tracked run shows that.
#[test]
fn a_daemon_keeps_the_open_miss_the_counts_and_the_last_runs() {
    let Some(fixture) = Fixture::new() else { return };
    let daemon = fixture.serve("");
    let reply = daemon.api("deadlines");
    assert_values("states/1-full/deadlines.json", &declared_deadlines(reply["deadlines"].as_array().unwrap()));

    let scrape = daemon.until(|page| page.sum("model_runs").and(page.sum("pipeline_runs")).is_some());
    let names = "model_runs|last_run_(duration_seconds|phase_seconds|input_bytes|maps|map_slots|reduces)\
        |last_success_timestamp_seconds|pipeline_(runs|last_.*)|deadline_(state|outcomes_total)";
    let is_fact = Regex::new(&format!(r"^mrforecast_({names})\{{")).unwrap();
    let samples = scrape.0.lines().filter(|line| is_fact.is_match(line) && !line.contains("deadline=\"job:"));
    let samples = samples.filter_map(|line| line.rsplit_once(' '));
    let samples = samples.map(|(series, value)| (series, value.parse::<f64>().unwrap()));
    assert_values("states/1-full/samples.json", &Value::from_iter(samples));
}

#[test]
fn nothing_is_read_twice() {
    let Some(fixture) = Fixture::new() else { return };
    // With room for more runs, the file of a pruned run would add it again.
    let config = std::fs::read_to_string(fixture.home.path("config.toml")).unwrap();
    fixture.home.write("config.toml", config.replace("max_runs_per_program = 16", "max_runs_per_program = 100"));
    let mut daemon = fixture.serve("");
    fixture.resource_manager.await_more("FINISHED", 2);
    let scrape = daemon.caught_up();
    assert_eq!(scrape.sum("jobs_ingested_total"), Some(0.0));
    assert_eq!(scrape.sum("applications_without_history_total").unwrap_or(0.0), 0.0);
    assert!(!fixture.history_server.calls("history/mapreduce/jobs").is_empty());
    assert_eq!(fixture.history_server.calls("history/mapreduce/jobs/job_").len(), 0);
    assert_eq!(daemon.process.stop(), Some(0));

    assert_fields(&fixture.json("learn data/states/1-full/runs.csv")[0], json!({"read": 16, "added": 0}));
    assert_stored_facts(&fixture);
}

#[test]
fn the_stored_rules_aliases_and_pipelines_apply_to_new_runs() {
    let Some(fixture) = Fixture::new() else { return };
    let jobs = ["export stock to archive", "transform-v2"].map(|name| Job::new(name, 4, 20));
    History::new(&fixture.home).in_turn(0, 60, jobs);
    fixture.json_without_config("learn h");
    let programs = by_name(&fixture.json_without_config("programs"), "program", PROGRAM_FIELDS);
    // The state has 3 and 11 runs of them.
    assert_fields(&programs["export-stock"], json!({"runs": 4}));
    assert_fields(&programs["etl.transform"], json!({"runs": 12, "pipeline": "pipeline:load"}));
}
