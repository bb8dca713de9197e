//! Submits jobs to the rig, and compares a scrape with what Hadoop's client reports of them.

// The tests and each benchmark use a part.
#![allow(dead_code)]

use std::process::Command;

use regex::Regex;
use serde_json::Value;

use crate::support::command::{Home, Output};
use crate::support::daemon::Daemon;
use crate::support::data::repository;
use crate::support::scrape::Scrape;
use crate::support::state::DATABASE;

pub(crate) const ODD_NAME: &str = "größe 売上 100% a+b \"q\"";
/// The port of the shipped snippets.
pub(crate) const HOOK: &str = "--job-end-listen 127.0.0.1:19887";

pub(crate) fn rig(arguments: &[&str]) -> String {
    Output::of(Command::new("rig").args(arguments)).succeeded().stdout
}

/// Whether this process was started inside a rig.
pub(crate) fn is_in_rig() -> bool {
    std::env::var_os("RIG").is_some()
}

/// Starts a rig, and runs this benchmark again inside it.
pub(crate) fn rerun_in_rig(name: &str, node_mb: Option<u32>) {
    let mut rig = Command::new(repository().join("tests/hadoop/rig"));
    rig.envs(node_mb.map(|node_mb| ("RIG_NODE_MB", node_mb.to_string())));
    assert!(rig.arg(name).arg(std::env::current_exe().unwrap()).status().unwrap().success());
}

/// Gives the queue `default` this much of the node, both as its guarantee and as its maximum.
pub(crate) fn resize_default_queue(queue_mb: u32, node_mb: u32) {
    let path = format!("{}/capacity-scheduler.xml", std::env::var("HADOOP_CONF_DIR").unwrap());
    // Hadoop makes 2,303 MB of an exact 45% of 5,120.
    let percent = f64::from(queue_mb) * 100.0 / f64::from(node_mb) + 0.25;
    let settings = [
        ("default.capacity", percent),
        ("default.maximum-capacity", percent),
        ("small.capacity", 100.0 - percent),
        ("small.maximum-capacity", 100.0),
    ];
    let added = settings.map(|(key, value)| {
        format!("<property><name>yarn.scheduler.capacity.root.{key}</name><value>{value}</value></property>\n")
    });
    let old = std::fs::read_to_string(&path).unwrap();
    let kept = Regex::new(r"(?m)^.*[.-]capacity</name>.*\n").unwrap().replace_all(&old, "");
    std::fs::write(path, kept.replace("</configuration>", &(added.concat() + "</configuration>"))).unwrap();
    rig(&["java", "org.apache.hadoop.yarn.client.cli.RMAdminCLI", "-refreshQueues"]);
}

/// An agent that is told only where Hadoop's conf is, besides these flags.
pub(crate) struct Agent {
    pub(crate) daemon: Daemon,
    pub(crate) home: Home,
}

pub(crate) fn command(home: &Home, line: &str) -> Command {
    let mut command = home.command(line);
    command.envs(
        std::env::vars().filter(|(name, _)| ["HADOOP_CONF_DIR", "SPARK_CONF_DIR", "KRB5_CONFIG"].contains(&&**name)),
    );
    command
}

pub(crate) fn doctor(flags: &str) -> Output {
    Output::of(&mut command(&Home::new(), &format!("doctor {flags}")))
}

impl Agent {
    pub(crate) fn start(flags: &str) -> Self {
        Self::start_in(Home::new(), flags)
    }

    pub(crate) fn start_in(home: Home, flags: &str) -> Self {
        Self { daemon: Daemon::spawn(command(&home, &format!("serve --listen 127.0.0.1:0 {flags}"))), home }
    }

    /// Waits for exactly these counts of succeeded, failed and killed jobs.
    #[track_caller]
    pub(crate) fn until_counted(&self, counts: [u32; 3]) -> Scrape {
        let count = |page: &Scrape, status: &str| page.value(&format!("jobs_ingested_total {status}")) as u32;
        self.daemon.until(|page| ["succeeded", "failed", "killed"].map(|status| count(page, status)) == counts)
    }

    /// What one kind of source said of each job.
    pub(crate) fn records(&self, origin: &str) -> Vec<Value> {
        let state = rusqlite::Connection::open(self.home.path(DATABASE)).unwrap();
        let mut query = state.prepare("SELECT job FROM records WHERE job ->> 'origin' = ? ORDER BY key").unwrap();
        let rows = query.query_map([origin], |row| row.get::<_, String>(0)).unwrap();
        rows.map(|json| serde_json::from_str(&json.unwrap()).unwrap()).collect()
    }
}

pub(crate) struct Reported {
    pub(crate) id: String,
    /// Each task's start and finish, in seconds.
    maps: Vec<[f64; 2]>,
    reduces: Vec<[f64; 2]>,
}

pub(crate) fn run_job(arguments: &[&str]) -> Reported {
    let printed = rig(&[&["job"], arguments].concat());
    let tasks = |kind: &str| {
        let times = printed.lines().filter_map(|line| line.strip_prefix(kind)?.split_once(' '));
        times.map(|times| <[&str; 2]>::from(times).map(|ms| ms.parse::<f64>().unwrap() / 1000.0)).collect()
    };
    Reported { id: printed.lines().next().unwrap().to_owned(), maps: tasks("map "), reduces: tasks("reduce ") }
}

impl Reported {
    #[track_caller]
    pub(crate) fn assert_is_last_run(&self, scrape: &Scrape, tolerance_seconds: f64) {
        let running = |at: f64| self.maps.iter().filter(|[start, end]| (*start..*end).contains(&at)).count();
        let peak = self.maps.iter().map(|[start, _]| running(*start)).max().unwrap();
        let size = ["maps", "map_slots", "reduces"].map(|name| scrape.value(&format!("last_run_{name}")) as usize);
        assert_eq!(size, [self.maps.len(), peak, self.reduces.len()]);

        let end = |tasks: &[[f64; 2]]| tasks.iter().map(|[_, end]| *end).fold(0.0, f64::max);
        let start = self.maps.iter().map(|[start, _]| *start).fold(f64::MAX, f64::min);
        let phases = |names: &[&str]| {
            names.iter().map(|name| scrape.value(&format!("last_run_phase_seconds phase=\"{name}"))).sum::<f64>()
        };
        let ours = [phases(&["map"]), phases(&["shuffle", "sort", "reduce"])];
        let hadoops = [end(&self.maps) - start, end(&self.reduces) - end(&self.maps)];
        assert!(
            ours.iter().zip(hadoops).all(|(ours, hadoops)| (ours - hadoops).abs() <= tolerance_seconds),
            "{ours:?} against {hadoops:?}"
        );
    }
}
