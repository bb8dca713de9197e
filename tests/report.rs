//! `report`: its sums against Hadoop's counters, its findings, its file and its metrics.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::DAY;
use crate::support::command::{Home, assert_fields, number};
use crate::support::daemon::Daemon;
use crate::support::data::{corpus, files};
use crate::support::made_up::{History, Job};
use crate::support::planted::{Engine, Work};

fn findings<'a>(lines: &'a [Value], kind: &str) -> Vec<&'a Value> {
    lines.iter().flat_map(|line| line["findings"].as_array().unwrap()).filter(|it| it["kind"] == kind).collect()
}

#[test]
fn the_hours_agree_with_hadoops_counters_and_hives_maps_ask_for_too_much() {
    let Some(hive) = corpus("hive-2.6") else { return };
    let home = Home::new();
    home.link("h", &hive);
    home.run("learn h");
    let mut counted = [0.0; 2];
    for file in files(&hive).into_iter().filter(|file| file.extension().is_some_and(|it| it == "jhist")) {
        let text = std::fs::read_to_string(file).unwrap();
        let Some(end) = text.lines().find(|line| line.starts_with(r#"{"type":"JOB_FINISHED""#)) else { continue };
        let end: Value = serde_json::from_str(end).unwrap();
        let groups =
            end["event"].as_object().unwrap().values().next().unwrap()["totalCounters"]["groups"].as_array().unwrap();
        for counter in groups.iter().flat_map(|group| group["counts"].as_array().unwrap()) {
            match counter["name"].as_str().unwrap() {
                "MILLIS_MAPS" | "MILLIS_REDUCES" => counted[0] += number(&counter["value"]) / 3.6e6,
                "MB_MILLIS_MAPS" | "MB_MILLIS_REDUCES" => counted[1] += number(&counter["value"]) / 3.6e6 / 1024.0,
                _ => {}
            }
        }
    }
    let lines = home.json("report --from 2016-01-01");
    let ours = ["container_hours", "memory_gb_hours"]
        .map(|field| lines.iter().filter_map(|line| line[field].as_f64()).sum::<f64>());
    println!("{ours:.2?} against Hadoop's {counted:.2?}");
    assert!(ours.iter().zip(counted).all(|(ours, counted)| (ours / counted - 1.0).abs() < 0.02));

    let is_small_map = |it: &&Value| {
        let detail = it["detail"].as_str().unwrap();
        let peak_mb = detail.strip_prefix("its maps used at most ").and_then(|rest| rest.split_once(" MB of 4800 MB"));
        peak_mb.is_some_and(|(peak_mb, _)| peak_mb.parse::<u32>().unwrap() < 600)
    };
    let small: Vec<&Value> = findings(&lines, "unused_memory").into_iter().filter(is_small_map).collect();
    assert_eq!(
        small.len(),
        10,
        "{:#?}",
        findings(&lines, "unused_memory").iter().map(|it| &it["detail"]).collect::<Vec<_>>()
    );
    assert_eq!(small[0]["settings"], json!(["mapreduce.map.memory.mb=1024", "mapreduce.map.java.opts=-Xmx819m"]));
}

#[test]
fn four_runs_of_any_engine_give_a_smaller_container_and_a_host_that_slows_all_is_named() {
    let home = Home::new();
    let work = Work { slow_host: Some((1, 3.0)), ..Work::random(&mut Rng::with_seed(2)) };
    let mut number = 0;
    for (engine, name, runs) in
        [(Engine::MapReduce, "a", 4), (Engine::Spark, "b", 4), (Engine::Tez, "c", 4), (Engine::MapReduce, "few", 3)]
    {
        for _ in 0..runs {
            number += 1;
            work.schedule(number as u64).write(&home, engine, name, number);
        }
    }
    home.run("learn h").succeeded();
    let lines = home.json("report --by user");
    let settings: BTreeSet<&str> =
        findings(&lines, "unused_memory").iter().map(|it| it["settings"][0].as_str().unwrap()).collect();
    let expected = [
        "hive.tez.container.size=1024",
        "mapreduce.map.memory.mb=1024",
        "mapreduce.reduce.memory.mb=1024",
        "spark.executor.memory=1664m",
    ];
    assert_eq!((settings, findings(&lines, "unused_memory").len()), (expected.into(), 4));
    assert_eq!(Vec::from_iter(findings(&lines, "slow_host").iter().map(|it| &it["host"])), ["node1"]);
}

#[test]
fn one_attempt_that_ran_out_of_memory_rules_out_a_smaller_container() {
    let home = Home::new();
    let work = Work { failures: 1, ..Work::random(&mut Rng::with_seed(2)) };
    let ids = [1, 2, 3, 4].map(|number| work.schedule(1).write(&home, Engine::MapReduce, "load", number));
    home.run("learn h --state before").succeeded();
    let path = home.path(format!("h/{}-0.jhist", ids[0]));
    let error =
        r#"ATTEMPT_FAILED","event":{"e":{"error":"Container is running 2B beyond the 'PHYSICAL' memory limit","#;
    home.write(&path, std::fs::read_to_string(&path).unwrap().replace(r#"ATTEMPT_FAILED","event":{"e":{"#, error));
    home.run("learn h --state after").succeeded();
    let counts = ["before", "after"]
        .map(|state| findings(&home.json(&format!("report --state {state}")), "unused_memory").len());
    assert_eq!(counts, [2, 0]);
}

#[test]
fn every_grouping_the_file_and_the_metrics_give_the_same_sums() {
    let home = Home::new();
    let history = History::new(&home);
    for day in 0..14 {
        history.run(day * DAY, &Job::new("load", 4, if day < 7 { 901 } else { 1801 }).in_pipeline("night"));
        history.run(
            day * DAY + 7200,
            &Job { user: "<b>ann", queue: "adhoc", fails: day == 13, ..Job::new("ask", 2, 901) },
        );
    }
    home.write("c.toml", "planning = { price = 2, slots_per_node = 4 }");
    home.run("learn h").succeeded();
    let report = |flags: &str| home.json(&format!("report --config c.toml --from 2026-03-08 --to 2026-03-15 {flags}"));
    let lines = report("");
    assert_fields(
        &lines[0],
        json!({"name": "etl.load", "runs": 7, "failed_runs": 0, "container_hours": 14.0, "memory_gb_hours": 3.5, "unused_memory_gb_hours": null}),
    );
    assert!(
        (number(&lines[0]["cost"]) - 7.0).abs() < 1e-9 && (number(&lines[0]["change_ratio"]) - 2.0).abs() < 0.01,
        "{}",
        lines[0]
    );
    assert_eq!([findings(&lines, "slowdown").len(), findings(&lines, "failures").len()], [1, 1]);
    let ranking = |by: &str| {
        Vec::from_iter(
            report(&format!("--by {by}"))
                .iter()
                .map(|it| format!("{} {}", it["name"].as_str().unwrap(), it["container_hours"])),
        )
    };
    assert_eq!(ranking("queue"), ["default 14.0", "adhoc 3.5"]);
    assert_eq!(ranking("user"), ["etl 14.0", "<b>ann 3.5"]);
    assert_eq!(ranking("pipeline"), ["pipeline:etl.night 14.0"]);

    report("--by user --html r.html");
    let page = std::fs::read_to_string(home.path("r.html")).unwrap();
    assert!(
        page.contains("&lt;b&gt;ann") && page.contains("17.50") && !page.contains("<a ") && !page.contains("src="),
        "{page}"
    );
    home.run("report --html gone/r.html").failed(1, "gone/r.html cannot be written");

    let daemon = Daemon::start(&home, "--config c.toml");
    let served = daemon.api("report");
    assert_eq!(served["lines"], json!(home.json("report --config c.toml")));
    daemon
        .until_sum("usage_container_seconds cluster", number(&served["total"]["container_hours"]) * 3600.0)
        .check_with_promtool();
}
