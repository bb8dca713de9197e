//! Lets an over-sized MapReduce job and an over-sized Spark job follow `advise` on real YARN. Each runs once by itself,
//! six times as advised, and then once with twice the input. The memory that a run held is YARN's own figure.

#[path = "../hadoop/jobs.rs"]
mod jobs;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;

use jobs::{Agent, rig};
use support::command::number;
use support::daemon::http;
use support::eventually;

const NODE_MB: u32 = 10 * 1024;
const TASKS: u32 = 8;
const ADVISED_RUNS: usize = 6;
/// The deadline, as a multiple of the first run's time.
const DEADLINE_RATIO: f64 = 2.5;
const LEAST_SAVING: f64 = 0.3;

struct Job {
    name: &'static str,
    /// The arguments of `rig` that run it with these settings and this many tasks.
    arguments: fn(&str, u32) -> String,
}

const JOBS: [Job; 2] = [
    // Its tasks use about 200 MB.
    Job {
        name: "scan",
        arguments: |settings, tasks| {
            format!(
                "job -Dtiny.millis=8000 -Dmapreduce.map.memory.mb=1024 -Dmapreduce.reduce.memory.mb=1024 {settings} scan {tasks} 1 succeed"
            )
        },
    },
    // Its executors mostly wait for each other to start.
    Job {
        name: "orders",
        arguments: |settings, tasks| {
            format!("submit --num-executors 6 --executor-memory 896m {settings} -- orders rdd {tasks} 4000")
        },
    },
];

/// What the ResourceManager says of a run.
struct Measured {
    seconds: f64,
    mb_seconds: f64,
}

impl Job {
    /// Runs the job, and waits until the daemon has stored it as the last of `runs`.
    fn run(&self, agent: &Agent, settings: &str, tasks: u32, runs: usize) -> Measured {
        let printed = rig(&Vec::from_iter((self.arguments)(settings, tasks).split_whitespace()));
        let id = printed.lines().next().unwrap().replace("job_", "application_");
        let application = eventually(|| {
            let reply = http().get(format!("http://localhost:8088/ws/v1/cluster/apps/{id}")).send().unwrap();
            let application = serde_json::from_str::<Value>(&reply.text().unwrap()).unwrap()["app"].take();
            if application["state"] == "FINISHED" { Ok(application) } else { Err(application.to_string()) }
        });
        assert_eq!(application["finalStatus"], "SUCCEEDED");
        let stored = eventually(|| {
            let mut stored = agent.home.json("runs");
            stored.retain(|run| run["name"] == self.name && run["map_slots"].is_number());
            if stored.len() == runs { Ok(stored.remove(runs - 1)) } else { Err(format!("{stored:?}")) }
        });
        // YARN keeps a MapReduce application for some seconds after its job, and a Spark driver starts before YARN knows it.
        let seconds = (number(&stored["finished_ms"]) - number(&stored["submitted_ms"])) / 1000.0;
        Measured { seconds, mb_seconds: number(&application["memorySeconds"]) }
    }

    /// Prints a row for each run, and returns whether the job has met the targets.
    fn measure(&self, agent: &Agent) -> bool {
        let first = self.run(agent, "", TASKS, 1);
        let deadline = (DEADLINE_RATIO * first.seconds).round();
        println!("| {} | no advice | | | | {:.0} s | {deadline} s | 100% |", self.name, first.seconds);
        let mut is_met = true;
        for (place, tasks) in [TASKS; ADVISED_RUNS].into_iter().chain([2 * TASKS]).enumerate() {
            let flags = format!("--deadline {deadline}s --maps {tasks} --agent {}", agent.daemon.url(""));
            let advice = agent.home.answer(&format!("advise root.{} {flags}", self.name));
            let settings = advice["settings"].as_array().unwrap().iter().filter_map(Value::as_str);
            let run = self.run(agent, &Vec::from_iter(settings).join(" "), tasks, place + 2);
            let share = run.mb_seconds / first.mb_seconds;
            println!(
                "| {} | {tasks} tasks | {} | {} | {} s | {:.0} s | {deadline} s | {:.0}% |",
                self.name,
                advice["map_slots"],
                advice["map_memory_mb"],
                advice["upper_seconds"],
                run.seconds,
                100.0 * share
            );
            is_met &= run.seconds <= deadline && (place + 1 != ADVISED_RUNS || share <= 1.0 - LEAST_SAVING);
        }
        is_met
    }
}

fn main() {
    if !jobs::is_in_rig() {
        return jobs::rerun_in_rig("spark", Some(NODE_MB));
    }
    let agent = Agent::start("--rescan-interval 1s");
    let are_met = JOBS.map(|job| job.measure(&agent));
    let scrape = agent.daemon.until_sum("advice_promises", (JOBS.len() * (ADVISED_RUNS + 1)) as f64);
    scrape.0.lines().filter(|line| line.starts_with("mrforecast_advice_")).for_each(|line| println!("{line}"));
    assert_eq!(are_met, [true; 2], "a run missed its deadline, or saved too little");
}
