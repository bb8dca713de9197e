//! Tez's history: how it is found, grouped, planned and watched.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::command::{Home, Output, assert_fields, number};
use crate::support::daemon::Daemon;
use crate::support::data::{corpus, files, name_of, shared};
use crate::support::deadlines::declare;
use crate::support::event_log::EventLog;
use crate::support::made_up::{History, Job};
use crate::support::mock::{Mock, json_reply, reply};
use crate::support::tez_dag::TezDag;
use crate::support::{START_MS, now_ms};

const HOUR_MS: i64 = 3_600_000;

fn inspect(home: &Home, set: &str) -> Vec<Value> {
    let (archive, folder) = set.split_once('/').unwrap_or((set, ""));
    Output::of(home.command("inspect --json").arg(corpus(archive).unwrap().join(folder))).succeeded().lines()
}

#[test]
fn inspect_agrees_with_the_independent_reader() {
    let Some(expected) = shared("corpus/tez-expected.tsv") else { return };
    let (home, expected) = (Home::new(), fs::read_to_string(expected).unwrap());
    let mut sets = BTreeMap::new();
    let mut names = BTreeSet::new();
    for line in expected.lines().skip(1) {
        let cells: Vec<&str> = line.split('\t').collect();
        let [set, id, status, submitted, started, finished, vertices, tasks, peak, query] = cells[..] else {
            panic!("{line}")
        };
        // The reference could not read this DAG's plan. The next test compares it with the other forms.
        if submitted.is_empty() {
            continue;
        }
        let run =
            sets.entry(set).or_insert_with(|| inspect(&home, set)).iter().find(|run| run["job_id"] == id).unwrap();
        let figure = |field: &str| number(&run[field]);
        let vertex_count = run["vertices"].as_array().unwrap().len() as f64;
        let found = [
            figure("submitted_ms"),
            figure("launched_ms"),
            figure("finished_ms"),
            vertex_count,
            figure("maps") + figure("reduces"),
            figure("map_slots"),
        ];
        assert_eq!(found.map(|it| it.to_string()), [submitted, started, finished, vertices, tasks, peak], "{line}");
        assert_eq!(run["status"], status.to_lowercase());
        if set == "tez-0.7" {
            names.insert((query, run["program"].to_string()));
        }
    }
    let programs: BTreeSet<&String> = names.iter().map(|(_, program)| program).collect();
    assert_eq!([names.len(), programs.len()], [5, 5], "{names:?}");
}

#[test]
fn all_forms_of_a_dag_give_one_record() {
    let Some(forms) = corpus("tez-forms") else { return };
    let home = Home::new();
    let [simple, replies, logs] = ["simple", "timeline-v1", "timeline-v1.5"].map(|form| {
        let mut runs = inspect(&home, &format!("tez-forms/{form}"));
        runs.retain(|run| run["job_id"] != "dag_1798519331946_0001_1");
        runs.iter_mut().for_each(|run| run["file"] = Value::Null);
        runs.sort_by_key(|run| run["job_id"].to_string());
        runs
    });
    assert_eq!((replies.len(), &replies), (8, &logs));
    assert_eq!(simple, replies);
    Output::of(home.command("learn").arg(forms)).succeeded();
    assert_eq!(home.json("programs").iter().map(|it| number(&it["runs"])).sum::<f64>(), 10.0);
    assert!(!home.state_bytes().contains("CANARY"));
}

#[test]
fn a_query_has_the_stem_that_it_has_on_mapreduce() {
    let (Some(hive), Some(_)) = (corpus("hive-2.6"), corpus("tez-0.7")) else { return };
    let home = Home::new();
    let stems = |runs: Vec<Value>| -> BTreeSet<String> {
        runs.iter().map(|run| run["program"].as_str().unwrap().rsplit_once('.').unwrap().0.to_owned()).collect()
    };
    let on_mapreduce = Output::of(home.command("inspect --json").arg(hive)).lines();
    assert_eq!(stems(inspect(&home, "tez-0.7")), stems(on_mapreduce));
}

#[test]
fn proto_files_are_read_with_their_sessions_settings_wherever_they_lie() {
    let home = Home::new();
    let without_file = |path: &str| {
        let mut runs = home.json(&format!("inspect {path}"));
        runs.iter_mut().for_each(|run| run["file"] = Value::Null);
        runs
    };
    let all = files(&home.path("data/sample/tez"));
    for file in all.iter().filter(|file| !file.to_string_lossy().contains("dag_meta")) {
        let bytes = fs::read(file).unwrap();
        home.write(format!("flat/{}", name_of(file)), &bytes);
        let folder =
            if name_of(file).starts_with("dag_") { "dag_data/date=2027-01-03" } else { "app_data/date=2026-12-31" };
        home.write(format!("older/{folder}/{}", name_of(file)), &bytes);
    }
    let runs = without_file("data/sample/tez");
    assert!(runs.len() > 2 && runs == without_file("flat") && runs == without_file("older"), "{runs:?}");
    home.run("learn older").succeeded();
    let plan = home.answer(&format!("plan {}", runs[0]["program"].as_str().unwrap()));
    assert!(plan["notes"].to_string().contains("of 512 MB") && !home.state_bytes().contains("CANARY"), "{plan}");

    // With `split-dag-start`, the second file is empty while the DAG runs.
    let first = files(&home.path("flat")).into_iter().find(|file| name_of(file).starts_with("dag_")).unwrap();
    home.write(format!("flat/{}_1", name_of(&first)), "");
    assert_eq!(without_file("flat"), runs);
    let settings = files(&home.path("flat")).into_iter().rfind(|file| name_of(file).starts_with("appattempt")).unwrap();
    fs::write(&settings, "no history").unwrap();
    assert!(home.run("inspect flat").stderr.contains(name_of(&settings)));
}

#[test]
fn a_plan_is_in_containers_and_says_how_to_apply_it_and_llap_gets_none() {
    let home = Home::new();
    let dag = TezDag { tasks: 64, ..TezDag::new(1, START_MS) };
    dag.write(&home, "h");
    TezDag { session: 2, scheduler: "LLAP", ..dag }.write(&home, "h");
    let names = home.json("inspect h").into_iter().map(|run| run["program"].as_str().unwrap().to_owned());
    let [own, llap] = Vec::from_iter(names).try_into().unwrap();
    home.run("learn h").succeeded();
    let plan = home.answer(&format!("plan {own} --deadline 200s"));
    let containers = number(&plan["containers"]);
    assert!((8.0..=16.0).contains(&containers), "{plan}");
    assert_fields(&plan, json!({"engine": "tez", "executors": null, "map_slots": containers as u32, "settings": []}));
    assert!(plan["notes"].to_string().contains(&format!("which is {} MB", (containers + 1.0) * 1024.0)), "{plan}");
    assert_eq!(home.answer(&format!("predict {llap}"))["seconds"].as_f64().map(f64::round), Some(322.0));
    assert!(home.answer(&format!("plan {llap}"))["reason"].as_str().unwrap().contains("LLAP"));
}

#[test]
fn the_history_is_found_from_tez_site_and_doctor_says_what_is_logged() {
    let home = Home::new();
    let doctor = |properties: &[(&str, &str)]| {
        let property =
            |(key, value): &(&str, &str)| format!("<property><name>{key}</name><value>{value}</value></property>");
        home.write(
            "conf/tez-site.xml",
            format!("<configuration>{}</configuration>", String::from_iter(properties.iter().map(property))),
        );
        home.run("doctor --tez-conf conf").stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let service = "tez.history.logging.service.class";
    assert!(doctor(&[]).contains("stays in each ApplicationMaster's log folder"));
    let (_closed, address) = crate::support::mock::closed_port();
    let timeline = [(service, "a.ATSHistoryLoggingService"), ("yarn.timeline-service.webapp.address", &address)];
    assert!(doctor(&timeline).contains(&format!("Timeline records of version 1 to http://{address}")));
    let folder = format!("file://{}", home.path("data/sample/tez").display());
    let proto = [(service, "a.ProtoHistoryLoggingService"), ("tez.history.logging.proto-base-dir", &folder)];
    assert!(doctor(&[proto[0], proto[1], ("tez.history.logging.log.level", "VERTEX")]).contains("without tasks"));
    let found = doctor(&proto);
    assert!(found.contains("Tez logs proto files") && found.contains("can be read"), "{found}");
    let mut serve = home.command("serve --listen 127.0.0.1:0");
    serve.env("TEZ_CONF_DIR", "conf");
    Daemon::spawn(serve).until_sum("program_engine_info engine=\"tez\"", 1).check_with_promtool();
    home.run("doctor --tez-conf missing").failed(2, "missing");
}

#[test]
fn a_growing_file_is_a_running_dag_until_it_ends() {
    let home = Home::new();
    let usual = TezDag { tasks: 64, ..TezDag::new(1, now_ms() - HOUR_MS) };
    usual.write(&home, "h");
    declare(&home, "etl.hive-totals.*", "max_duration = '8m'");
    let daemon = Daemon::start(&home, "--config c.toml --history h");
    daemon.until_sum("deadline_programs", 1);
    let starved = TezDag { session: 2, start_ms: now_ms() - 100_000, slots: 1, ..usual };
    starved.write_until(&home, "h", now_ms());
    let scrape = daemon.until_sum(&format!("deadline_info queue_full {}", starved.application()), 1);
    assert!(scrape.value("deadline_miss_probability") > 0.8, "{}", scrape.0);
    TezDag { tasks: 4, ..starved }.write(&home, "h");
    daemon.until_state("d", "met");
}

/// A ResourceManager with one session, whose current DAG has two vertices.
fn session_of(dag: TezDag, status: Arc<Mutex<&'static str>>) -> Mock {
    Mock::new(move |call| {
        let status = *status.lock().unwrap();
        let vertex = |number: u32| {
            json!({"id": format!("{}_0{number}", dag.id().replace("dag", "vertex")), "initTime": dag.start_ms.to_string(),
                   "firstTaskStartTime": dag.start_ms.to_string(), "totalTasks": "8", "runningTasks": "2"})
        };
        match call.path().rsplit('/').next().unwrap() {
            "dagInfo" | "verticesInfo" if call.query("dagID").unwrap() != dag.number.to_string() => {
                reply(404, &[], "Not current Dag")
            }
            "dagInfo" => json_reply(json!({"dag": {"status": status}})),
            "verticesInfo" => json_reply(json!({"vertices": [vertex(0), vertex(1)]})),
            _ => {
                let session = json!({"id": dag.application(), "user": "etl", "queue": "default", "applicationType": "TEZ",
                                     "state": "RUNNING", "startedTime": 1});
                json_reply(json!({"apps": {"app": [session]}, "nodes": null, "scheduler": {"schedulerInfo": {}}}))
            }
        }
    })
}

#[test]
fn a_dag_that_is_named_only_by_its_likeness_meets_no_deadline() {
    let home = Home::new();
    let usual = TezDag::new(1, now_ms() - HOUR_MS);
    usual.write(&home, "h");
    declare(&home, "etl.hive-totals.*", "max_duration = '8m'");
    let dag = TezDag { session: 2, number: 3, start_ms: now_ms() - 50_000, query: "select * from other", ..usual };
    let status = Arc::new(Mutex::new("RUNNING"));
    let mock = session_of(dag, Arc::clone(&status));
    let flags = format!("--config c.toml --history h --resource-manager {} --rescan-interval 1s", mock.url());
    let daemon = Daemon::start(&home, &flags);
    let met_before = daemon.until_state("d", "running").value("deadline_outcomes_total met");
    *status.lock().unwrap() = "SUCCEEDED";
    daemon.until_sum("unfinished_jobs running", 0);
    dag.write(&home, "h");
    daemon.until_sum("jobs_ingested_total", 2);
    mock.await_more("dagInfo", 2);
    assert_eq!(daemon.scrape().value("deadline_outcomes_total met"), met_before);
}

#[test]
fn a_deadline_outlives_its_querys_move_to_tez() {
    let home = Home::new();
    let dag = TezDag::new(1, now_ms() - 50_000);
    let history = History::from(&home, now_ms() - 5 * HOUR_MS);
    for hour in 0..3 {
        let stage = |number: u32| {
            Job::new(&format!("insert overwrite table totals sele...shop(Stage-{number})"), 2, 30)
                .with("hive.query.string", dag.query)
                .with("hive.query.id", format!("etl_{hour}"))
        };
        history.in_turn(hour * 3600, 5, [stage(1), stage(2)]);
    }
    declare(&home, "etl.hive-totals.*", "max_duration = '8m'");
    let daemon = Daemon::start(&home, "--config c.toml --history h");
    daemon.until_sum("deadline_programs", 2);
    TezDag { start_ms: now_ms() - 41_000, ..dag }.write(&home, "h");
    assert_eq!(daemon.until_state("d", "met").value("deadline_outcomes_total missed"), 0.0);
}

#[test]
fn a_query_that_has_moved_to_mapreduce_is_predicted_and_planned_there() {
    let home = Home::new();
    let dag = TezDag::new(1, START_MS);
    dag.write(&home, "h");
    let stage = Job { slots: 4, ..Job::new("insert overwrite table totals sele...shop(Stage-1)", 16, 100) };
    History::new(&home).run(86_400, &stage.with("hive.query.string", dag.query).with("hive.query.id", "etl_1"));
    let run = home.json("inspect h").into_iter().find(|run| run["engine"] == "mapreduce").unwrap();
    home.run("learn h").succeeded();
    let [program, pipeline] = ["program", "pipeline"].map(|field| run[field].as_str().unwrap());
    let whole = home.answer(&format!("predict {pipeline}"));
    assert!(number(&whole["seconds"]) > 390.0 && !whole.to_string().contains("tez-stage"), "{whole}");
    let plan = home.answer(&format!("plan {program} --slots-per-node 4 --max-nodes 1"));
    assert!(plan["settings"].to_string().contains("running.map.limit"), "{plan}");
}

#[test]
fn a_pipeline_of_three_engines_is_predicted_and_its_queue_is_sized() {
    let home = Home::new();
    let history = History::new(&home);
    for day in 0..3 {
        let at_ms = |seconds: i64| START_MS + (day * 86_400 + seconds) * 1000;
        // Every container of the three engines has 1,024 MB.
        let import = Job::new("import", 2, 30).in_pipeline("night");
        let import = import.with("mapreduce.map.memory.mb", 1024).with("yarn.app.mapreduce.am.resource.mb", 1024);
        history.run(day * 86_400 + 3600, &import);
        let settings = &[("mrforecast.pipeline", "night")];
        TezDag { tasks: 16, slots: 16, settings, ..TezDag::new(100 + day as u32, at_ms(3640)) }.write(&home, "h");
        let properties =
            &[("spark.master", "yarn"), ("spark.executor.memory", "640m"), ("spark.mrforecast.pipeline", "night")];
        let log = EventLog { start_ms: at_ms(3670), properties, ..EventLog::new("report", 200 + day as u32) };
        log.write(&home, &format!("h/{}", log.id()));
    }
    home.run("learn h").succeeded();
    let whole = home.answer("predict pipeline:etl.night");
    assert!(
        whole["stages"].as_array().unwrap().len() == 3 && (115.0..125.0).contains(&number(&whole["seconds"])),
        "{whole}"
    );

    declare(&home, "pipeline:etl.night", "max_duration = '160s'");
    let plan = |flags: &str| {
        home.answer(&format!(
            "plan --config c.toml --queue root --mapreduce-only --from 2026-03-01 --to 2026-03-02 {flags}"
        ))
    };
    let seconds = |flags: &str| number(&plan(flags)["deadlines"][0]["seconds"]).round();
    // The Tez DAG's 16 tasks of 10 s run in one wave beside its master, then in two, in each of two vertices.
    assert_eq!([seconds("--map-slots 17"), seconds("--map-slots 9")], [120.0, 140.0]);
    assert_fields(&plan(""), json!({"jobs": 3, "map_slots": 9, "binding": {"kind": "deadline", "name": "d"}}));
    // Twice the input gives twice the maps and Tez's readers, and all later tasks take twice as long.
    assert_eq!(seconds("--map-slots 100 --growth 2"), 120.0 + 10.0 + 40.0);
    home.run("plan --queue root --growth 0").failed(2, "expected a factor");
}

#[test]
fn a_dag_that_is_named_only_by_its_likeness_breaks_no_time_limit() {
    let home = Home::new();
    let usual = TezDag::new(1, now_ms() - HOUR_MS);
    usual.write(&home, "h");
    declare(&home, "etl.hive-totals.*", "max_duration = '8m'");
    let dag = TezDag { session: 2, number: 12, start_ms: now_ms() - HOUR_MS / 4, ..usual };
    let mock = session_of(dag, Arc::new(Mutex::new("RUNNING")));
    let flags = format!("--config c.toml --history h --resource-manager {} --rescan-interval 1s", mock.url());
    let daemon = Daemon::start(&home, &flags);
    daemon.until_sum("unfinished_jobs running", 1);
    mock.await_more("verticesInfo", 2);
    assert_eq!(daemon.until_state("d", "unknown").value("deadline_outcomes_total missed"), 0.0);
}

#[test]
fn the_queue_replay_keeps_a_dag_to_its_limit_of_tasks() {
    let home = Home::new();
    let settings = &[("tez.am.vertex.max-task-concurrency", "4")];
    TezDag { tasks: 16, settings, ..TezDag::new(1, START_MS + HOUR_MS) }.write(&home, "h");
    home.run("learn h").succeeded();
    declare(&home, "etl.hive-totals.*", "max_duration = '8m'");
    let flags = "--mapreduce-only --from 2026-03-01 --to 2026-03-02 --map-slots 100";
    let plan = home.answer(&format!("plan --config c.toml --queue root {flags}"));
    assert!(number(&plan["deadlines"][0]["seconds"]) >= 80.0, "{plan}");
}

#[test]
fn a_part_that_is_missing_is_reported_and_read_when_it_arrives() {
    let home = Home::new();
    let copy = |kind: &str| {
        for file in files(&home.path("data/sample/tez").join(kind)) {
            home.write(format!("h/{}", name_of(&file)), fs::read(&file).unwrap());
        }
    };
    copy("dag_data");
    assert!(home.run("learn h").stderr.contains("this part of a DAG's history is missing"));
    let question = "plan --queue root --mapreduce-only --from 2026-12-31 --to 2026-12-31T13:11:00Z";
    assert!(home.answer(question)["reason"].as_str().unwrap().contains("can be replayed"));
    copy("app_data");
    Daemon::start(&home, "--history h").caught_up();
    let plan = home.answer(question);
    assert_eq!(number(&plan["memory_mb"]), number(&plan["map_slots"]) * 512.0);
}

#[test]
fn the_logs_of_several_sessions_may_share_a_folder() {
    let Some(forms) = corpus("tez-forms") else { return };
    let home = Home::new();
    for file in files(&forms.join("timeline-v1.5")) {
        home.write(format!("flat/{}", name_of(&file)), fs::read(&file).unwrap());
    }
    assert_eq!(home.json("inspect flat").len(), 8);
}
