//! An event log's bytes a second on one core, beside Spark's own replay; and the memory of one huge application.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use mrforecast::test_support::load::read_event_log;

use crate::support::command::{Home, Output};
use crate::support::daemon::Daemon;
use crate::support::data::{corpus, files, repository};
use crate::support::event_log::EventLog;
use crate::{Scores, until};

const PASSES: usize = 30;
/// The two readers take turns this often, because all of our passes fit into one slow moment of a shared machine.
const TURNS: usize = 3;
const HUGE_TASKS: i64 = 1_000_000;

/// The seconds of the fastest pass of Spark's reader over a log. The earlier passes warm the JVM.
fn sparks_seconds(log: &Path) -> f64 {
    let class_path =
        Output::of(Command::new(repository().join("tests/hadoop/rig")).arg("spark-jars")).succeeded().stdout;
    let mut java = Command::new("java");
    java.args(["-cp", class_path.trim(), "ReplaySpeed"]).arg(log).arg(PASSES.to_string());
    Output::of(&mut java).succeeded().stdout.trim().parse().unwrap()
}

fn our_seconds(log: &Path) -> f64 {
    let pass = |_| {
        let started = Instant::now();
        assert!(read_event_log(log).unwrap() > 0);
        started.elapsed().as_secs_f64()
    };
    (0..PASSES).map(pass).fold(f64::MAX, f64::min)
}

pub(crate) fn run(scores: &mut Scores) {
    let home = Home::new();
    let kmeans = files(&corpus("spark-kmeans").unwrap()).into_iter().max_by_key(|file| file.metadata().unwrap().len());
    home.link("Spark 1.5", &kmeans.unwrap());
    // A recorded log with each task repeated, since a real application's log is mostly tasks.
    let sample = files(&repository().join("tests/data/spark")).remove(0);
    let text = String::from_utf8(zstd::decode_all(fs::File::open(sample).unwrap()).unwrap()).unwrap();
    let repeated = |line: &str| line.repeat(if line.contains("SparkListenerTask") { 400 } else { 1 });
    home.write("Spark 3.5", text.split_inclusive('\n').map(repeated).collect::<String>());
    for version in ["Spark 1.5", "Spark 3.5"] {
        let log = home.path(version);
        let turns: [[f64; 2]; TURNS] = std::array::from_fn(|_| [our_seconds(&log), sparks_seconds(&log)]);
        let fastest = |reader: usize| turns.iter().map(|turn| turn[reader]).fold(f64::MAX, f64::min);
        let [ours, sparks] = [0, 1].map(|reader| log.metadata().unwrap().len() as f64 / 1e6 / fastest(reader));
        scores.at_least(
            &format!("a log of {version}, {ours:.0} MB/s against Spark's {sparks:.0}"),
            ours / sparks,
            10.0,
            "times",
        );
    }

    EventLog { tasks: HUGE_TASKS / 2, executors: 2000, ..EventLog::new("huge", 1) }.write(&home, "h/log");
    let daemon = Daemon::start(&home, "--history h");
    until(&daemon, "jobs_ingested_total", 1.0);
    scores.at_most(&format!("an application of {HUGE_TASKS} tasks, resident"), daemon.peak_megabytes(), 150.0, "MB");
}
