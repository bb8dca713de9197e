//! A copy of the state `tests/data/states/1-full`, with the clock set to just after its recording.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::clock::set_clock;
use crate::support::command::{Home, Output};
use crate::support::daemon::Daemon;
use crate::support::has_program;
use crate::support::mock::{Call, Mock, Reply, json_reply, reply};
use crate::support::state::with_released_state;

/// 2026-12-26 06:06 UTC. The stored capacity expires after a day, and the open miss ends at 06:30.
pub(super) const CLOCK_MS: i64 = 1_798_265_160_000;
const FOLDER: &str = "data/states/1-full";

/// Its servers reply as they did at the end of the recording.
pub(super) struct Fixture {
    pub(super) home: Home,
    pub(super) history_server: Mock,
    pub(super) resource_manager: Mock,
    replies: Value,
}

impl Fixture {
    /// Unpacks the state and its `config.toml`. Returns `None` where the clock cannot be set.
    pub(super) fn new() -> Option<Self> {
        if !has_program("faketime") {
            return None;
        }
        let home = with_released_state("1-full");
        let read = |name: &str| fs::read(home.path(FOLDER).join(name)).unwrap();
        home.write("config.toml", read("config.toml"));
        let replies: Value = serde_json::from_slice(&read("replies.json")).unwrap();
        let [history_server, resource_manager] =
            [replies.clone(), replies.clone()].map(|replies| Mock::new(move |call| recorded_reply(&replies, call)));
        Some(Self { home, history_server, resource_manager, replies })
    }

    pub(super) fn extend_config(&self, more: &str) {
        self.home.write("config.toml", fs::read_to_string(self.home.path("config.toml")).unwrap() + more);
    }

    /// Makes the ResourceManager list a finished Spark application that the state has not seen.
    pub(super) fn finish_a_spark_application(&self) {
        let mut replies = self.replies.clone();
        replies["/ws/v1/cluster/apps?states=FINISHED"] = json!({"apps": {"app": [{
            "id": "application_1797900000000_9003", "applicationType": "SPARK", "state": "FINISHED",
            "finalStatus": "SUCCEEDED", "finishedTime": CLOCK_MS - 1000,
        }]}});
        self.resource_manager.turn_into(move |call| recorded_reply(&replies, call));
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.home.command(line);
        set_clock(&mut command, CLOCK_MS);
        command
    }

    pub(super) fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }

    /// Runs a command with the config, and returns its rows.
    #[track_caller]
    pub(super) fn json(&self, line: &str) -> Vec<Value> {
        self.json_without_config(&format!("{line} --config config.toml"))
    }

    #[track_caller]
    pub(super) fn json_without_config(&self, line: &str) -> Vec<Value> {
        self.run(&format!("{line} --json")).succeeded().lines()
    }

    /// Starts a daemon on sources that the state has already read, and waits until it has judged the deadlines.
    pub(super) fn serve(&self, flags: &str) -> Daemon {
        let (server, master) = (self.history_server.url(), self.resource_manager.url());
        let sources = format!(
            "--history data/mapreduce-sample --history data/odd --history {server} --resource-manager {master}"
        );
        let line = format!("serve --config config.toml --listen 127.0.0.1:0 --rescan-interval 500ms {sources} {flags}");
        let daemon = Daemon::spawn(self.command(&line));
        daemon.caught_up();
        daemon.until_sum("store_up", 1);
        daemon.until_sum("unfinished_jobs running", 2);
        // The first figures may be the saved ones, so wait for an evaluation that has seen every source.
        let evaluated = "deadlines_evaluated_timestamp_seconds";
        let first = daemon.until_sum("deadline_state state=\"unknown\"", 0).value(evaluated);
        daemon.until(|page| page.value(evaluated) > first);
        daemon
    }

    /// Makes the daemon derive every run again from its stored record, by adding a rule that matches no run.
    pub(super) fn regroup(&self) {
        self.extend_config("[[rules]]\nstem = 'unused'\nname = 'no such job'\nuser = 'etl'\n");
        assert_eq!(self.serve("").process.stop(), Some(0));
    }
}

/// The replies are listed by path. The list of applications has one for each of two states.
fn recorded_reply(replies: &Value, call: &Call) -> Reply {
    let mut key = call.path();
    if key == "/ws/v1/cluster/apps" {
        let asks_for_finished = call.query("states").is_some_and(|states| states.contains("FINISHED"));
        key += if asks_for_finished { "?states=FINISHED" } else { "?states=RUNNING" };
    }
    replies.get(key).map_or_else(|| reply(404, &[], ""), json_reply)
}
