//! The release's public names, which are listed in `tests/data/release-0.1`. Each must still exist.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde_json::Value;

use super::fixture::{CLOCK_MS, Fixture};
use super::recording::{assert_lines, read};
use crate::support::command::Home;
use crate::support::daemon::Daemon;
use crate::support::data::JobFiles;
use crate::support::made_up::{History, Job};
use crate::support::monitoring::shipped;
use crate::support::{eventually, has_program};

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// Lists the flags in a help text, each also with its possible values and its environment variable.
fn flags(help: &str) -> Vec<String> {
    let flag = Regex::new(r"(?m)^ {2,6}(?:(-\w), )?(--[a-z0-9.-]+)").unwrap();
    let mut names = Vec::new();
    for (found, description) in flag.captures_iter(help).zip(flag.split(help).skip(1)) {
        let (long, description) = (&found[2], Vec::from_iter(description.split_whitespace()).join(" "));
        names.extend(found.iter().skip(1).flatten().map(|name| name.as_str().to_owned()));
        for values in captures(r"\[possible values: (.*?)\]", &description) {
            names.extend(values.split(", ").map(|value| format!("{long} {value}")));
        }
        names.extend(captures(r"\[env: (\w+)", &description).iter().map(|variable| format!("{long} ${variable}")));
    }
    names
}

#[test]
fn every_command_and_flag_exists() {
    let home = Home::new();
    let help = |command: &str| home.run(&format!("{command} -h")).succeeded().stdout;
    let mut names = BTreeSet::from_iter(flags(&help("")));
    for command in captures(r"(?m)^  ([a-z][a-z-]*)  ", &help("")) {
        if command != "help" {
            names.extend(flags(&help(&command)).iter().map(|flag| format!("{command} {flag}")));
        }
        names.insert(command);
    }
    assert_lines("release-0.1/commands.txt", &names);
}

/// Each kind of JSON output, with calls that between them fill its lists and nested objects.
const JSON_OUTPUTS: &[(&str, &[&str])] = &[
    ("backup", &["backup copy.db"]),
    ("check-config", &["check-config"]),
    ("deadlines", &["deadlines"]),
    ("doctor", &["doctor --history data/mapreduce-sample"]),
    ("evaluate", &["evaluate etl.extract", "evaluate pipeline:load"]),
    ("inspect", &["inspect data/odd"]),
    ("pipelines", &["pipelines"]),
    ("pipelines PIPELINE", &["pipelines pipeline:load"]),
    ("plan", &["plan root.join --deadline 3m --price 0.40", "plan root.join --deadline 5s"]),
    ("plan PIPELINE", &["plan pipeline:load --deadline 10m --price 0.40", "plan pipeline:load --deadline 5s"]),
    (
        "plan --queue",
        &[
            "plan --queue etl --from 2026-12-26T04:00 --to 2026-12-26T05:35",
            "plan --queue adhoc --from 2026-12-26T02:30 --to 2026-12-26T03:00",
        ],
    ),
    ("predict", &["predict root.wordcount"]),
    ("predict PIPELINE", &["predict pipeline:load"]),
    ("predict --runs", &["predict --runs questions.csv"]),
    ("programs", &["programs"]),
    ("programs PROGRAM", &["programs typed"]),
    ("replay", &["replay job.jhist --at 30s --max-duration 2m"]),
    ("suggest-runs", &["suggest-runs root.wordcount"]),
    // These two change the state, so they come last.
    ("learn", &["learn data/odd"]),
    ("forget", &["forget undated"]),
];

/// Adds the path of every field, such as `.stages[].program`, after the prefix.
fn add_fields(prefix: &str, value: &Value, names: &mut BTreeSet<String>) {
    match value {
        // The keys of `labels` are the operator's own.
        Value::Object(fields) if !prefix.ends_with(".labels") => {
            for (name, value) in fields {
                names.insert(format!("{prefix}.{name}"));
                add_fields(&format!("{prefix}.{name}"), value, names);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| add_fields(&format!("{prefix}[]"), item, names)),
        _ => {}
    }
}

#[test]
fn every_json_field_exists() {
    let Some(fixture) = Fixture::new() else { return };
    // A row with no answer has an `error`, and a deadline that no size meets gives a queue's plan its `nearest`.
    fixture.home.write("questions.csv", "program\nroot.wordcount\nops.cleanup\n");
    fixture.extend_config(
        "[[deadlines]]\nname = 'too-short'\nprogram = 'ops.compact'\nuser = 'ops'\nmax_duration = '1s'\n",
    );
    let job = JobFiles::of("wordcount").pop().unwrap();
    job.publish(&fixture.home.path("one"));
    let mut names = BTreeSet::new();
    for (output, lines) in JSON_OUTPUTS {
        for line in *lines {
            let line = line.replace("job.jhist", &format!("one/{}", job.name));
            let rows = fixture.run(&format!("{line} --config config.toml --json")).lines();
            rows.iter().for_each(|row| add_fields(&format!("{output} "), row, &mut names));
        }
    }
    assert_lines("release-0.1/json-fields.txt", &names);
}

/// Each line has a key and a small config that uses it. Some keys exclude others, so one config cannot hold them all.
#[test]
fn every_config_key_is_accepted() {
    if !has_program("openssl") {
        return;
    }
    let home = Home::new();
    home.make_certificates("tls");
    home.write("conf/core-site.xml", "<configuration/>");
    home.write("agent.keytab", [5, 2]);
    home.write("password", "made-up");
    home.write("types.csv", "instance_type,slots_per_node,price_per_hour\nm5.xlarge,4,0.2\n");
    home.write("web.yml", read("release-0.1/web-config.yml"));
    let check = |config: &str| {
        home.write("c.toml", config);
        home.run("check-config c.toml")
    };
    for line in read("release-0.1/config-keys.txt").lines() {
        let (key, config) = line.split_once(' ').unwrap();
        let output = check(config);
        assert_eq!(output.code, 0, "{key}: {}", output.stderr);
        // A build that ignored unknown keys would accept a key that it had lost.
        let name = key.rsplit('.').next().unwrap();
        let misspelt = Regex::new(&format!(r"\b{name} =")).unwrap().replace(config, "no_such_key =");
        assert_eq!(check(&misspelt).code, 1, "{misspelt}");
    }
}

#[test]
fn every_route_answers() {
    let Some(fixture) = Fixture::new() else { return };
    let mut daemon = fixture.serve("--job-end-listen 127.0.0.1:0");
    for route in read("release-0.1/routes.txt").lines() {
        let (status, body) = daemon.get(route.strip_prefix('/').unwrap());
        assert_eq!(status, 200, "{route}: {body}");
    }
    assert_eq!(daemon.get("no-such-page").0, 404);
    let hook = format!("http://{}/job-end", daemon.logged_address("notifications at http://"));
    assert!(daemon.client.get(hook).send().unwrap().status().is_success());
}

/// Adds the path of every field of an OpenAPI schema, and each value that an enumerated field can have.
fn add_schema(prefix: &str, schema: &Value, document: &Value, names: &mut BTreeSet<String>) {
    let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    let target = schema["$ref"].as_str().map(|reference| document.pointer(&reference[1..]).unwrap());
    for part in list("anyOf").chain(list("oneOf")).chain(list("allOf")).chain(target) {
        add_schema(prefix, part, document, names);
    }
    let values = list("enum").chain(schema.get("const")).filter_map(Value::as_str);
    names.extend(values.map(|value| format!("{prefix} = {value}")));
    if let Some(items) = schema.get("items") {
        add_schema(&format!("{prefix}[]"), items, document, names);
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        names.insert(format!("{prefix}.{name}"));
        add_schema(&format!("{prefix}.{name}"), field, document, names);
    }
}

#[test]
fn every_api_parameter_and_field_exists() {
    let home = Home::new();
    let document = Daemon::start(&home, "").api("openapi.json");
    let mut names = BTreeSet::new();
    for (path, route) in document["paths"].as_object().unwrap() {
        for parameter in route["get"]["parameters"].as_array().into_iter().flatten() {
            let name = format!("/api/v1{path} ?{}", parameter["name"].as_str().unwrap());
            add_schema(&name, &parameter["schema"], &document, &mut names);
            names.insert(name);
        }
        for (status, response) in route["get"]["responses"].as_object().into_iter().flatten() {
            let schema = &response["content"]["application/json"]["schema"];
            add_schema(&format!("/api/v1{path} {status} "), schema, &document, &mut names);
        }
    }
    assert_lines("release-0.1/api.txt", &names);
}

/// Lists each metric that has a series as its name, its type and all the label names of its series.
fn metrics(page: &str) -> BTreeSet<String> {
    let label = Regex::new(r#"(\w+)="(?:[^"\\]|\\.)*""#).unwrap();
    let mut labels: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for sample in page.lines().filter(|line| !line.starts_with('#')) {
        let names = label.captures_iter(sample).map(|found| found.get(1).unwrap().as_str());
        // The label `team` comes from the config.
        labels.entry(sample.split(['{', ' ']).next().unwrap()).or_default().extend(names.filter(|it| *it != "team"));
    }
    let describe = |line: &str| {
        let (name, kind) = line.strip_prefix("# TYPE ")?.split_once(' ')?;
        Some(format!("{name} {kind} {{{}}}", Vec::from_iter(labels.get(name)?.iter().copied()).join(",")))
    };
    page.lines().filter_map(describe).collect()
}

/// Settings for the metrics that the recorded config does not show: costs, queue sizes and new programs.
const BUSY_CONFIG: &str = "
[planning]
price = 0.40

[queue_planning]
last = '10h'
mapreduce_only = true

[[deadlines]]
name = 'not-started'
program = 'etl.slow'
user = 'etl'
finish_by = '06:30'
time_zone = 'UTC'
window = '90m'
";

/// A new label would split an existing series, and break the queries that join on it.
#[test]
fn every_metric_keeps_its_type_and_labels() {
    const FILE: &str = "release-0.1/metrics.txt";
    let Some(fixture) = Fixture::new() else { return };
    fixture.extend_config(BUSY_CONFIG);
    fixture.finish_a_spark_application();
    // An hour's job that started at 05:10 on earlier days has not come today, and a new program has.
    let history = History::from(&fixture.home, CLOCK_MS);
    for days_ago in [3, 2, 1] {
        history.run(-days_ago * 86_400 - 56 * 60, &Job::new("slow", 4, 3600));
    }
    history.run(-120, &Job::new("new", 4, 20));
    let daemon = fixture.serve("--history h --job-end-listen 127.0.0.1:0");
    // Some metrics come late, such as those that need a replay of the queues.
    let (recorded, name_of) = (read(FILE), |line: &str| line.split(' ').next().unwrap().to_owned());
    let names = eventually(|| {
        let names = metrics(&daemon.scrape().0);
        let shown = BTreeSet::from_iter(names.iter().map(|line| name_of(line)));
        let absent = Vec::from_iter(recorded.lines().map(name_of).filter(|name| !shown.contains(name)));
        absent.is_empty().then_some(names).ok_or(format!("these metrics have no series: {absent:?}"))
    });
    assert_lines(FILE, &names);
}

#[test]
fn every_alert_keeps_its_severity() {
    let rules = shipped("rules.yml");
    let describe = |rule: &str| {
        format!("{} {}", rule.lines().next().unwrap(), captures(r"(?m)^ +severity: (\w+)", rule).join(" "))
    };
    assert_lines("release-0.1/alerts.txt", &rules.split("- alert: ").skip(1).map(describe).collect());
}
