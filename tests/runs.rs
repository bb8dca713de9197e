//! `runs`: lists, errors and the export, and the metrics of programs that fail.

use serde_json::Value;

use crate::support::DAY;
use crate::support::command::{Home, assert_fields};
use crate::support::daemon::Daemon;
use crate::support::made_up::{History, Job};

#[test]
fn a_stored_run_has_the_facts_that_inspect_gave_and_the_prediction_that_came_before_it() {
    let home = Home::new();
    home.run("learn data/sample").succeeded();
    let (runs, inspected) = (home.json("runs"), home.json("inspect data/sample"));
    assert!(runs.len() == inspected.len() && runs.is_sorted_by_key(|run| run["finished_ms"].as_i64()));
    for mut expected in inspected {
        expected.as_object_mut().unwrap().remove("file");
        assert_fields(runs.iter().find(|run| run["job_id"] == expected["job_id"]).unwrap(), expected);
    }
    let of_sort = home.json("runs root.sort");
    let daemon = Daemon::start(&home, "");
    let scrape = daemon.until_sum("programs_exported", 6);
    assert!(of_sort[0]["predicted_seconds"].is_null());
    assert_eq!(of_sort.last().unwrap()["predicted_seconds"], scrape.value("last_run_predicted_seconds sort"));
    let served = daemon.api("runs?program=root.sort&limit=2");
    assert!(served["runs"].as_array().unwrap()[..] == of_sort[of_sort.len() - 2..] && served["has_more"] == true);
    assert_eq!(home.json("runs --search SORT"), of_sort);
    assert!(home.answer("programs root.hive-orders-0e127905")["query"].as_str().unwrap().contains("from orders"));
}

#[test]
fn a_period_selects_runs_by_their_finish() {
    let home = Home::new();
    let history = History::new(&home);
    (0..5).for_each(|day| _ = history.run(day * DAY, &Job { fails: day == 1, ..Job::new("load", 2, 60) }));
    home.run("learn h").succeeded();
    let counts = [
        "--last 25h",
        "--from 2026-03-02 --to 2026-03-05",
        "--to 2026-03-02",
        "--from 2026-04-01",
        "--failed",
        "--limit 4",
    ];
    assert_eq!(counts.map(|flags| home.json(&format!("runs {flags}")).len()), [2, 3, 1, 0, 1, 4]);
    home.run("runs --from 2026-03-05 --to 2026-03-02").failed(2, "must begin before it ends");
}

#[test]
fn the_export_is_learned_back_and_never_doubles_a_run() {
    let home = Home::new();
    home.write("odd.csv", "program,seconds,maps,map_slots,status\n=cmd(),10,4,2,\n=cmd(),,,,failed\n");
    home.run("learn data/sample odd.csv").succeeded();
    let export = home.run("runs --csv").succeeded().stdout;
    assert!(export.contains(",'=cmd(),") && !export.contains(",=cmd"), "{export}");
    home.write("all.csv", export);
    let runs = home.json("runs");
    assert_eq!(home.answer("learn all.csv")["added"], 0);
    assert_eq!(home.json("runs").len(), runs.len());
    assert_eq!(
        home.json("runs root.sort"),
        Vec::from_iter(runs.iter().filter(|run| run["name"].as_str().unwrap().starts_with("sort")).cloned())
    );

    assert_eq!(home.answer("learn all.csv --state copy")["added"], runs.len());
    let essence =
        |run: &Value| ["job_id", "program", "status", "finished_ms", "seconds", "maps"].map(|field| run[field].clone());
    assert_eq!(
        Vec::from_iter(home.json("runs --state copy").iter().map(essence)),
        Vec::from_iter(runs.iter().map(essence))
    );
    assert_eq!(home.answer("learn data/sample --state copy")["added"], 0);
}

#[test]
fn an_error_is_stored_without_its_secrets_and_data() {
    let home = Home::new();
    let history = History::new(&home);
    history.run(0, &Job { fails: true, ..Job::new("load", 1, 60) });
    let path = format!("h/{}-0.jhist", history.last_id());
    let error = r#""error":"Error: no way to jdbc:x://db?password=CANARY-1\n\tat A.b(A.java:1)\nCaused by: java.lang.NumberFormatException: For input string: \"CANARY-2\"","hostname""#;
    let text = std::fs::read_to_string(home.path(&path)).unwrap();
    home.write(&path, text.replace("ATTEMPT_FINISHED", "ATTEMPT_FAILED").replace("\"hostname\"", error));
    home.run("learn h").succeeded();
    let expected =
        "Error: no way to jdbc:x://db?password=*** Caused by: java.lang.NumberFormatException: For input string: ***";
    assert_eq!(home.answer("runs")["error"], expected);
    assert!(
        home.run("explain etl.load").succeeded().stdout.contains(expected) && !home.state_bytes().contains("CANARY")
    );
}

#[test]
fn a_program_that_only_fails_has_metrics_until_it_succeeds() {
    let home = Home::new();
    let history = History::new(&home);
    let failing = |name: &str| Job { fails: true, ..Job::new(name, 1, 60) };
    history.in_turn(
        0,
        DAY,
        [
            failing("load"),
            failing("once"),
            failing("mended"),
            failing("mended"),
            Job::new("mended", 1, 60),
            failing("load"),
        ],
    );
    let daemon = Daemon::start(&home, "--history h");
    let scrape = daemon.until_sum("program_consecutive_failures", 2);
    scrape.check_with_promtool();
    assert_eq!(scrape.value("program_consecutive_failures etl.load"), 2.0);
    assert!(daemon.get("").1.contains("2 failures"));
    history.run(7 * DAY, &Job::new("load", 1, 60));
    daemon.until(|page| page.sum("program_consecutive_failures").is_none());
}
