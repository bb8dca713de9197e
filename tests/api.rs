//! The JSON API, and the example that uses it.

use std::process::Command;

use serde_json::json;

use crate::support::command::{Home, Output, assert_fields};
use crate::support::daemon::Daemon;
use crate::support::data::repository;
use crate::support::scenarios::busy_agent;
use crate::support::yarn_job::ID;
use crate::support::{eventually, has_program};

#[test]
fn it_gives_the_commands_answers() {
    let home = Home::with_sample();
    home.write("c.toml", "planning.price = 2");
    let daemon = Daemon::start(&home, "--config c.toml");
    eventually(|| (daemon.get("-/ready").0 == 200).then_some(()).ok_or(daemon.log()));
    assert_eq!(daemon.api("programs"), json!({"total": 4, "programs": home.json("programs")}));
    assert_eq!(
        daemon.api("programs?search=OR&offset=1&limit=1"),
        json!({"total": 2, "programs": home.json("programs")[3..]})
    );
    for (route, line) in [
        ("program?program=root.sort", "programs root.sort"),
        ("predict?program=root.sort", "predict root.sort"),
        (
            "predict?program=root.join&maps=90&map_slots=7&model=thesis&confidence=80%25",
            "predict root.join --maps 90 --map-slots 7 --model thesis --confidence 0.8",
        ),
        ("plan?program=root.sort&cheapest=true", "plan root.sort --cheapest"),
        (
            "plan?program=root.join&input_size=1MB&deadline=1s&max_nodes=9",
            "plan root.join --input-size 1MB --deadline 1s --max-nodes 9",
        ),
    ] {
        assert_eq!(daemon.api(route), home.answer(&format!("{line} --config c.toml")), "{route}");
    }
}

#[test]
fn it_asks_the_daemons_model_and_a_flag_overrides_the_table_of_types() {
    let home = Home::with_sample();
    home.write("types.csv", "instance_type,slots_per_node,price_per_hour\nbig,32,2");
    home.write("c.toml", "planning.instance_types = 'types.csv'");
    let daemon = Daemon::start(&home, "--config c.toml --model thesis");
    std::fs::remove_file(home.path("types.csv")).unwrap();
    assert_eq!(daemon.api("predict?program=root.sort"), home.answer("predict root.sort --model thesis"));
    let slots = |more: &str| daemon.api(&format!("plan?program=root.sort{more}"))["slots_per_node"].take();
    assert_eq!([slots(""), slots("&slots_per_node=5")], [32, 5]);
}

#[test]
fn a_wrong_question_gets_its_status_and_cause() {
    let home = Home::with_sample();
    home.write("runs.csv", "program,seconds,maps,map_slots,status\ndoomed,9,1,1,failed");
    home.run("learn runs.csv").succeeded();
    let daemon = Daemon::start(&home, "");
    for (route, status, words) in [
        ("predict", 400, "not provided: program"),
        ("predict?program=root.srot", 404, "did you mean"),
        ("predict?program=root.sort&input_size=big", 400, "for 'input_size': expected a size"),
        ("predict?program=root.sort&map-slots=3", 400, "did you mean `map_slots`"),
        ("plan?program=root.sort&deadline=1h&budget=3", 400, "'deadline' cannot be used with 'budget'"),
        ("plan?program=root.sort&instance_types=runs.csv", 400, "no parameter `instance_types`"),
        ("plan?program=root.sort&input_size=", 400, "`input_size` is empty"),
        ("predict?program=doomed", 422, "no successful run"),
        ("nothing", 404, "no such route"),
    ] {
        let error = daemon.api_with_status(route, status)["error"].take();
        assert!(error.as_str().unwrap().contains(words), "{route}: {error}");
    }
}

#[test]
fn it_shows_deadlines_and_running_jobs() {
    let (_home, _mock, daemon) = busy_agent("");
    assert_fields(&daemon.api("deadlines")["deadlines"][1], json!({"deadline": "nightly count", "application": ID}));
    let running = daemon.api("running");
    assert_fields(
        &running["jobs"][0],
        json!({"application": ID, "map_tasks": {"total": 24, "running": 1, "succeeded": 9}}),
    );
}

#[test]
fn the_manuals_description_is_the_served_one() {
    let (home, path) = (Home::new(), repository().join("docs/openapi.json"));
    let served = serde_json::to_string_pretty(&Daemon::start(&home, "").api("openapi.json")).unwrap() + "\n";
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(&path, &served).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == served, "run the tests with INSTA_UPDATE=always");
}

#[test]
fn the_example_sizes_a_cluster_or_falls_back() {
    if !has_program("curl") || !has_program("jq") {
        return;
    }
    let home = Home::with_sample();
    let daemon = Daemon::start(&home, "");
    let size = |arguments: &str| {
        let mut example = Command::new(repository().join("deploy/examples/size-cluster"));
        Output::of(example.args(arguments.split(' ')).env("MRFORECAST_URL", daemon.url("")).env("no_proxy", "*"))
            .succeeded()
    };
    let manual = std::fs::read_to_string(repository().join("docs/advice.md")).unwrap();
    let (call, shown) = manual.split_once("$ deploy/examples/size-cluster ").unwrap().1.split_once('\n').unwrap();
    let printed = size(call).stdout;
    assert!(printed.starts_with(shown.lines().next().unwrap().trim_end_matches("...")), "{printed}");
    for (arguments, reason) in
        [("root.sort 1MB 1s 7", "no allowed size"), ("other 1MB 1h 7", "no program"), ("root.sort  1h 7", "is empty")]
    {
        let output = size(arguments);
        assert!(output.stdout == "7\n" && output.stderr.contains(reason), "{output:?}");
    }
}
