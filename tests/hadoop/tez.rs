//! Real Tez on YARN, with proto history in HDFS, and a real Timeline Server.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::Test;
use crate::jobs::{Agent, doctor, rig};
use crate::support::command::Home;
use crate::support::daemon::{Daemon, Process};
use crate::support::tez_dag::TezDag;
use crate::support::{eventually, now_ms};

pub(crate) const TESTS: &[Test] = &[
    ("a_dag_is_learned_from_proto_history_and_followed", a_dag_is_learned_from_proto_history_and_followed),
    ("the_timeline_server_is_read_over_several_pages", the_timeline_server_is_read_over_several_pages),
];

fn a_dag_is_learned_from_proto_history_and_followed() {
    // The second session writes the start and the rest of a DAG to two files.
    rig(&["dag", "nightly", "2", "1000", "1"]);
    rig(&["dag", "-Dtez.history.logging.split-dag-start=true", "nightly", "2", "1000", "2"]);
    let home = Home::new();
    home.write("c.toml", "[[deadlines]]\nname = 'nightly'\nprogram = 'root.nightly'\nmax_duration = '1h'");
    let agent = Agent::start_in(home, "--config c.toml --rescan-interval 1s");
    let scrape = agent.daemon.until_sum("model_runs root.nightly", 3);
    assert_eq!(scrape.value("program_engine_info engine=\"tez\""), 1.0);
    assert_eq!(["maps", "reduces"].map(|name| scrape.value(&format!("last_run_{name}"))), [2.0, 1.0]);
    assert!(
        agent.records("file").iter().all(|record| record.to_string().contains(r#""tez.am.resource.memory.mb":"512""#))
    );

    // Only the ApplicationMaster shows this DAG, since its file reads as empty.
    let mut endless = Command::new("rig");
    endless.args(["dag", "nightly", "2", "3600000", "1"]).stdout(Stdio::null()).stderr(Stdio::null());
    let _client = Process(endless.spawn().unwrap());
    let scrape = agent.daemon.until_state("nightly", "running");
    assert!(scrape.sum("deadline_info _0003").is_some(), "{}", scrape.0);
    eventually(|| {
        let running = agent.daemon.api("running");
        (running.to_string().contains(r#""running":2"#)).then_some(()).ok_or(running.to_string())
    });
    let found = doctor("").stdout;
    assert!(found.contains("proto files") && !agent.home.state_bytes().contains("CANARY"), "{found}");
}

fn the_timeline_server_is_read_over_several_pages() {
    const SERVER: &str = "http://localhost:8188";
    rig(&["start", "timelineserver"]);
    let client = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let post = |entities: &[Value]| {
        let request =
            client.post(format!("{SERVER}/ws/v1/timeline?user.name=root")).header("content-type", "application/json");
        let reply = request.body(json!({"entities": entities}).to_string()).send().and_then(|it| it.text());
        let reply = reply.map_err(|error| error.to_string())?;
        (reply == r#"{"errors":[]}"#).then_some(()).ok_or(reply)
    };
    // A page has 500 records.
    let large = TezDag { tasks: 600, slots: 200, ..TezDag::new(1, now_ms() - 600_000) };
    eventually(|| post(&large.entities()));
    let small = |session: u32| TezDag {
        tasks: 1,
        query: "select 1",
        ..TezDag::new(session, large.start_ms + i64::from(session))
    };
    post(&Vec::from_iter((2..=510).flat_map(|session| small(session).entities()))).unwrap();

    let home = Home::new();
    let daemon = Daemon::start(&home, &format!("--history {SERVER} --rescan-interval 1s --requests-per-second 1000"));
    daemon.until_sum("jobs_ingested_total", 510);
    large.write(&home, "simple");
    let from_file = home.answer("inspect simple");
    let predicted = home.answer(&format!("predict {}", from_file["program"].as_str().unwrap()));
    assert_eq!([&predicted["maps"], &predicted["reduces"], &predicted["map_slots"]], [600, 600, 200]);

    let next = TezDag { session: 511, start_ms: now_ms() - 62_000, ..large }.entities();
    let (end, rest) = next.split_last().unwrap();
    post(rest).unwrap();
    eventually(|| Some(daemon.get("api/v1/running").1).filter(|it| it.contains("_0511")).ok_or(daemon.log()));
    post(std::slice::from_ref(end)).unwrap();
    daemon.until_sum("jobs_ingested_total", 511);
    assert!(
        home.run(&format!("doctor --history {SERVER}/applicationhistory")).succeeded().stdout.contains("511 history")
    );
}
