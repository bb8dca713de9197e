//! A password in a job's free text reaches no output, and not the state.

use serde_json::json;

use crate::support::command::{Home, assert_fields};
use crate::support::daemon::Daemon;
use crate::support::made_up::{History, Job};

const SECRET: &str = "hushword";
const DAMAGED: &str =
    "h/job_1_0001-1500000000000-etl-select+*+from+t+where+a%3D%27hushword-1500000001000-1-0-SUCCEEDED-default.jhist";

fn jobs(secret: &str) -> [Job; 6] {
    let named = |name: &str| Job::new(name, 2, 10);
    [
        named(&format!("load --password {secret}")),
        named(&format!("copy s3n://AKIA:a/{secret}@bucket/in")),
        named(&format!("select a from t where b = '{secret}'")),
        named("tagged").with("mapreduce.job.tags", format!("token={secret}")),
        named("step")
            .with("mapreduce.workflow.name", format!("sync pw={secret}"))
            .with("mapreduce.workflow.node.name", "a"),
        named("orders.jar")
            .with("mapreduce.job.map.class", "org.apache.sqoop.mapreduce.TextImportMapper")
            .with("mapreduce.jdbc.input.table.name", format!("(select decrypt(a, '{secret}') from o) t")),
    ]
}

fn home_with_secrets() -> Home {
    let home = Home::new();
    History::new(&home).in_turn(0, 60, [SECRET, SECRET, "another"].into_iter().flat_map(jobs));
    home.write(DAMAGED, "Avro-Json\n{broken\n{}\n");
    home
}

#[track_caller]
fn assert_clean(text: &str) {
    assert!(!text.contains(SECRET), "{text}");
}

#[test]
fn the_daemon_shows_and_stores_no_secret() {
    let home = home_with_secrets();
    let mut daemon = Daemon::start(&home, "--history h");
    daemon.until_sum("model_runs", 18);
    daemon.until_logged("%27***-1500000001000-1-0-SUCCEEDED-default.jhist: damaged");
    for path in
        ["metrics", "", "sources", "pipelines", "runs", "report", "api/v1/programs", "api/v1/runs", "api/v1/report"]
    {
        let (status, body) = daemon.get(path);
        assert_eq!(status, 200, "{path}");
        assert_clean(&body);
    }
    daemon.process.stop();
    assert_clean(&daemon.log());
    assert!(!home.state_bytes().contains(SECRET));
    let programs = home.json("programs");
    assert_eq!(programs.len(), 6);
    programs.iter().for_each(|program| assert_fields(program, json!({"runs": 3})));
}

#[test]
fn commands_print_no_secret() {
    let home = home_with_secrets();
    let id = "h/job_1772323200000_0001";
    std::fs::rename(home.path(format!("{id}-0.jhist")), home.path(format!("{id}-load --password {SECRET} .jhist")))
        .unwrap();
    for line in [
        "inspect h --json",
        "inspect h --explain",
        "learn h",
        "runs",
        "runs --csv",
        "report",
        "doctor --history h",
        "learn s3a://AKIA:hushword@bucket/x",
        "doctor --history ftp://ann:hushword@127.0.0.1/x",
    ] {
        let output = home.run(line);
        assert_clean(&(output.stdout + &output.stderr));
    }
    home.run("inspect h").failed(1, "default.jhist: damaged: ");
}

#[test]
fn a_csvs_program_loses_its_secret() {
    let home = Home::new();
    home.write("runs.csv", "program,seconds,maps,map_slots\nsync pw=hushword,9,4,2\nsync pw=another,9,4,2\n");
    home.run("learn runs.csv").succeeded();
    assert_fields(&home.answer("programs"), json!({"program": "sync pw=***", "runs": 2}));
    assert!(!home.state_bytes().contains(SECRET));
    assert_clean(&home.run("predict --runs runs.csv").succeeded().stdout);
}

#[test]
fn a_csvs_instance_type_loses_its_secret() {
    let home = Home::new();
    home.write("runs.csv", "program,seconds,maps,map_slots,instance_type\nsync,9,4,2,m5 pw=hushword\n");
    home.run("learn runs.csv").succeeded();
    assert!(home.state_bytes().contains("m5 pw=***") && !home.state_bytes().contains(SECRET));
    assert_clean(&home.run("predict --runs runs.csv --json").succeeded().stdout);
}
