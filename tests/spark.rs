//! Spark's event logs: how they are found, grouped, planned and watched.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use crate::support::command::{Home, Output, assert_fields, number};
use crate::support::daemon::Daemon;
use crate::support::data::{corpus, files, shared};
use crate::support::deadlines::declare;
use crate::support::event_log::EventLog;
use crate::support::mock::{Mock, json_reply};
use crate::support::now_ms;

fn programs(home: &Home, path: &str) -> Vec<String> {
    home.json(&format!("inspect {path}")).iter().map(|run| run["program"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn inspect_agrees_with_the_independent_reader() {
    let Some(expected) = shared("corpus/spark-expected.tsv") else { return };
    let (home, expected) = (Home::new(), fs::read_to_string(expected).unwrap());
    let mut programs = BTreeMap::<&str, BTreeSet<String>>::new();
    for line in expected.lines().skip(1) {
        let cells: Vec<&str> = line.split('\t').collect();
        let [set, path, id, _, status, start, end, _, _, tasks, slots, _] = cells[..] else { panic!("{line}") };
        let output = Output::of(home.command("inspect --json").arg(corpus(set).unwrap().join(path)));
        if status == "incomplete" {
            // A zip that also holds a later attempt gives that one.
            assert!(output.stderr.contains("unfinished") || path.ends_with(".zip"), "{line}");
            continue;
        }
        let run = output.lines().into_iter().find(|run| run["job_id"] == id).unwrap_or_else(|| panic!("{line}"));
        let found =
            [number(&run["launched_ms"]), number(&run["finished_ms"]), number(&run["maps"]) + number(&run["reduces"])];
        assert_eq!(found.map(|figure| figure.to_string()), [start, end, tasks], "{line}");
        assert_eq!(
            (run["status"].as_str(), run["map_slots"].as_u64().unwrap_or(0).to_string()),
            (Some(status), slots.to_owned())
        );
        programs.entry(set).or_default().insert(run["program"].to_string());
    }
    assert_eq!(["spark-wikipedia", "spark-kmeans"].map(|set| programs[set].len()), [1, 1]);
}

#[test]
fn a_rolling_log_is_one_run_however_it_is_named_on_the_command_line() {
    let home = Home::new();
    let all = files(&home.path("data/sample/spark"));
    let rolling: Vec<_> = all.iter().filter(|file| file.to_string_lossy().contains("eventlog_v2_")).collect();
    let by_files = Output::of(home.command("inspect --json").args(&rolling)).succeeded().lines();
    let by_folder = Output::of(home.command("inspect --json").arg(rolling[0].parent().unwrap())).succeeded().lines();
    assert_eq!((by_files.len(), &by_files), (1, &by_folder));
    assert_fields(&by_files[0], json!({"engine": "spark", "map_slots": 4, "maps": 26, "phases": null}));
    assert_eq!(by_files[0]["vertices"][2]["after"], json!([1]));
}

#[test]
fn runs_are_grouped_by_their_kind_of_work_and_not_by_its_amount() {
    let home = Home::new();
    let base = EventLog::new("runner 2026-03-01", 1);
    base.write(&home, "h/1");
    EventLog { name: "runner 2026-03-02", number: 2, tasks: 40, stages: 5, executors: 3, ..base }.write(&home, "h/2");
    EventLog { number: 3, operation: "saveAsTextFile at Export.scala:9", ..base }.write(&home, "h/3");
    EventLog { number: 4, properties: &[("spark.yarn.tags", "mrforecast.program=mine")], ..base }.write(&home, "h/4");
    EventLog { number: 5, name: "Spark shell", ..base }.write(&home, "h/5");
    let [first, larger, other, tagged, shell] = programs(&home, "h").try_into().unwrap();
    assert!(first == larger && first != other && tagged.starts_with("etl.mine"), "{first} {larger} {other} {tagged}");
    home.run("learn h").succeeded();
    home.run(&format!("predict {shell}")).failed(1, "is a Spark shell");
}

#[test]
fn a_plan_is_in_executors_with_the_settings_that_apply_it() {
    let plan = |properties: &'static [(&str, &str)], flags: &str| {
        let home = Home::new();
        EventLog { properties, tasks: 64, ..EventLog::new("load", 1) }.write(&home, "log");
        home.run("learn log").succeeded();
        home.answer(&format!("plan etl.load {flags}"))
    };
    // Two stages of 64 tasks of 10 s take 330 s on today's two executors of two slots.
    let fixed = plan(&[("spark.master", "yarn")], "--deadline 200s");
    let executors = number(&fixed["executors"]);
    assert!((5.0..=8.0).contains(&executors) && number(&fixed["upper_seconds"]) <= 200.0, "{fixed}");
    let settings = [format!("--conf spark.executor.instances={executors}"), format!("--num-executors {executors}")];
    assert_fields(&fixed, json!({"engine": "spark", "map_slots": 2 * executors as u32, "settings": settings}));
    assert_fields(&fixed["today"], json!({"executors": 2, "seconds": 330.0}));

    let elastic = &[("spark.dynamicAllocation.enabled", "true"), ("spark.dynamicAllocation.minExecutors", "2")];
    let keys = ["max", "min"].map(|key| format!("--conf spark.dynamicAllocation.{key}Executors=1"));
    assert_eq!(plan(elastic, "--cheapest")["settings"], json!(keys));
    // Spark would refuse to start if the script's `--num-executors 2` stayed above the maximum.
    let with_flag = &[("spark.dynamicAllocation.enabled", "true"), ("spark.executor.instances", "2")];
    let settings = [&keys[0], "--conf spark.executor.instances=1", "--num-executors 1"];
    assert_eq!(plan(with_flag, "--cheapest")["settings"], json!(settings));
    assert_eq!(
        plan(&[("spark.master", "spark://m:7077")], "--cheapest")["settings"],
        json!(["--conf spark.cores.max=2"])
    );
    assert_eq!(plan(&[], "")["executors"], 32, "more slots than tasks gain nothing");
    assert!(number(&plan(&[], "--budget 0.4")["upper_cost"]) <= 0.4);
    assert_fields(&plan(&[], "--deadline 200s --slots-per-node 9"), json!({"nodes": 2, "executors": 8}));
}

#[test]
fn spark_runs_change_no_answer_about_mapreduce() {
    let [with, without] = ["data/sample", "data/mapreduce-sample"].map(|history| {
        let home = Home::new();
        home.run(&format!("learn {history}")).succeeded();
        ["predict root.sort", "plan root.wordcount", "plan root.join --deadline 3m"].map(|line| home.answer(line))
    });
    assert_eq!(with, without);
}

#[test]
fn the_logs_are_found_from_sparks_defaults_and_doctor_says_when_there_are_none() {
    let home = Home::new();
    let folder = home.path("data/sample/spark");
    let defaults =
        format!("# ours\r\nspark.eventLog.enabled = true\r\nspark.eventLog.dir\tfile://{} \r\n", folder.display());
    home.write("conf/spark-defaults.conf", defaults);
    assert!(home.run("doctor --spark-conf conf").succeeded().stdout.contains("5 history file(s)"));
    let mut serve = home.command("serve --listen 127.0.0.1:0");
    serve.env("SPARK_CONF_DIR", "conf");
    let daemon = Daemon::spawn(serve);
    daemon.until_sum("program_engine_info root.orders engine=\"spark\"", 1).check_with_promtool();
    assert!(![daemon.caught_up().0, daemon.log(), home.state_bytes()].concat().contains("CANARY"));

    home.write("conf/spark-defaults.conf", "spark.master yarn");
    let off = home.run("doctor --spark-conf conf");
    assert!(off.code == 1 && off.stdout.contains("event logging is off"), "{off:?}");
    home.run("doctor --spark-conf missing").failed(2, "missing");
}

#[test]
fn a_growing_log_is_a_running_application_until_it_ends() {
    let home = Home::new();
    let usual = EventLog { start_ms: now_ms() - 3_600_000, tasks: 64, ..EventLog::new("load", 1) };
    usual.write(&home, &format!("h/{}", usual.id()));
    declare(&home, &programs(&home, "h")[0], "max_duration = '8m'");
    let daemon = Daemon::start(&home, "--config c.toml --history h");
    daemon.until_sum("deadline_programs", 1);

    let starved = EventLog { number: 2, start_ms: now_ms() - 100_000, executors: 1, ..usual };
    let path = format!("h/{}.inprogress", starved.id());
    home.write(&path, starved.until(now_ms()));
    let scrape = daemon.until_sum(&format!("deadline_info queue_full {}", starved.id()), 1);
    assert!(
        scrape.value("deadline_miss_probability") > 0.8 && scrape.value("deadline_rescue_map_slots") > 2.0,
        "{}",
        scrape.0
    );

    EventLog { tasks: 4, ..starved }.write(&home, &path);
    fs::rename(home.path(&path), home.path(path.trim_end_matches(".inprogress"))).unwrap();
    assert_eq!(daemon.until_state("d", "met").value("model_runs"), 2.0);
}

#[test]
fn a_deadline_is_judged_only_by_the_sources_of_its_own_engine() {
    let home = Home::new();
    let hourly =
        |number: u32| EventLog { start_ms: now_ms() - i64::from(number) * 3_600_000, ..EventLog::new("load", number) };
    (1..=3).for_each(|number| hourly(number).write(&home, &format!("h/{}", hourly(number).id())));
    home.run("learn h").succeeded();
    declare(&home, "etl.load", "finish_by = '06:00'\ntime_zone = 'UTC'\n");
    let state = |history: &str, days: i64, expected: &str| {
        let mut serve = home.command(&format!("serve --listen 127.0.0.1:0 --config c.toml --history {history}"));
        crate::support::clock::set_clock(
            &mut serve,
            (now_ms() / 86_400_000 + days) * 86_400_000 + 6 * 3_600_000 + 600_000,
        );
        let daemon = Daemon::spawn(serve);
        daemon.caught_up();
        daemon.until_state("d", expected).value("deadline_outcomes_total missed")
    };
    if crate::support::has_program("faketime") {
        Daemon::start(&home, "--config c.toml --history h").until_sum("deadline_programs", 1);
        assert_eq!(state("data/sample/yarn", 2, "unknown"), 0.0, "MapReduce's history says nothing of Spark");
        assert!(state("h", 2, "missed") >= 1.0);
    }
}

#[test]
fn the_resource_manager_gives_the_verdict_and_the_submission_where_it_knows_them() {
    let home = Home::new();
    let log =
        |number: u32, in_cluster: bool, fails: bool| EventLog { in_cluster, fails, ..EventLog::new("load", number) };
    let cases = [
        (log(1, true, false), "FAILED"),
        (log(2, true, true), "SUCCEEDED"),
        (log(3, false, true), "SUCCEEDED"),
        (log(4, false, false), "SUCCEEDED"),
    ];
    cases.iter().for_each(|(log, _)| log.write(&home, &format!("h/{}", log.id())));
    let listed = cases.map(|(log, verdict)| {
        json!({"id": log.id(), "name": "load", "user": "etl", "queue": "night", "applicationType": "SPARK", "state": "FINISHED",
               "finalStatus": verdict, "startedTime": log.start_ms - 7000, "finishedTime": log.start_ms + 60_000})
    });
    let mock = Mock::new(move |call| {
        let is_finished = call.query("finishedTimeBegin").is_some();
        let apps: Value = if is_finished { json!({"app": listed}) } else { Value::Null };
        json_reply(json!({"apps": apps, "nodes": null, "scheduler": {"schedulerInfo": {}}}))
    });
    let daemon = Daemon::start(&home, &format!("--history h --resource-manager {} --rescan-interval 1s", mock.url()));
    let scrape = daemon.until_sum("predicted_wait_seconds", 7);
    assert_eq!(scrape.sum("program_info night"), Some(1.0));
    crate::support::eventually(|| {
        let counts = Vec::from_iter(home.json("programs").iter().map(|it| json!([it["runs"], it["successful_runs"]])));
        let wanted = [json!([2, 0]), json!([2, 2])];
        (counts.len() == 2 && wanted.iter().all(|it| counts.contains(it))).then_some(()).ok_or(format!("{counts:?}"))
    });
}

#[test]
fn a_later_attempt_decides_the_run_and_its_time_counts_from_the_first() {
    for (limit, outcome) in [("10m", "met"), ("3m", "missed")] {
        let home = Home::new();
        let usual = EventLog { start_ms: now_ms() - 3_600_000, in_cluster: true, ..EventLog::new("load", 1) };
        usual.write(&home, &format!("h/{}_1", usual.id()));
        declare(&home, "etl.load", &format!("max_duration = '{limit}'"));
        let daemon = Daemon::start(&home, "--config c.toml --history h");
        daemon.until_sum("deadline_programs", 1);

        // Each attempt takes 50 s, so the second ends 190 s after the first began.
        let first = EventLog { number: 2, start_ms: now_ms() - 150_000, fails: true, ..usual };
        let second = EventLog { start_ms: now_ms() - 10_000, fails: false, ..first };
        for (attempt, log) in [(1, first), (2, second)] {
            let path = format!("h/{}_{attempt}", log.id());
            home.write(format!("{path}.inprogress"), log.until(log.start_ms + 10_000));
            daemon.until_sum("unfinished_jobs running", 1);
            log.write(&home, &path);
            fs::remove_file(home.path(format!("{path}.inprogress"))).unwrap();
            daemon.until_sum("unfinished_jobs running", 0);
        }
        daemon.until_sum("model_runs", 2);
        daemon.until_state("d", outcome);

        let (one, other) = (Home::new(), [1, 2].map(|attempt| home.path(format!("h/{}_{attempt}", first.id()))));
        Output::of(one.command("learn").args(other.iter().rev())).succeeded();
        assert_eq!(one.answer("predict etl.load")["wait_seconds"], (second.start_ms - first.start_ms) as f64 / 1000.0);
    }
}

#[test]
fn an_input_size_is_refused_where_no_run_has_recorded_one() {
    let home = Home::new();
    home.run("learn data/sample/spark").succeeded();
    home.run("plan root.orders --input-size 10TB").failed(1, "record no input bytes");
    assert!(number(&home.answer("predict root.orders --maps 260")["seconds"]) > 200.0);
}
