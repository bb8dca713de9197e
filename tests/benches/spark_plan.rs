//! Tries the advice of `plan` on real Spark. A SQL job with adaptive execution runs once, and then with the settings
//! that `plan` prints for a tighter and for a looser deadline.

#[path = "../hadoop/jobs.rs"]
mod jobs;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;

use jobs::{Agent, rig};
use support::command::number;

/// The deadlines, as multiples of the first run's time.
const DEADLINES: [f64; 2] = [0.9, 2.6];

/// Runs the job with these options, and returns its seconds.
fn run(agent: &Agent, options: &str, runs: u32) -> f64 {
    rig(&Vec::from_iter(format!("submit {options} -- orders sql 24 10000").split(' ')));
    agent.until_counted([runs, 0, 0]);
    number(&agent.records("file").last().unwrap()["seconds"])
}

fn main() {
    if !jobs::is_in_rig() {
        return jobs::rerun_in_rig("spark", None);
    }
    let agent = Agent::start("--rescan-interval 1s");
    let first = run(&agent, "--num-executors 2", 1);
    // Both plans are made before either is tried. The node has room for four executors.
    let plans = DEADLINES.map(|factor| (factor * first).round());
    let plans = plans.map(|deadline| {
        (deadline, agent.home.answer(&format!("plan root.orders --deadline {deadline}s --max-nodes 4")))
    });
    for (runs, (deadline, plan)) in (2..).zip(plans) {
        assert_eq!(plan["feasible"], true, "{plan}");
        let settings: Vec<&str> = plan["settings"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        let measured = run(&agent, &settings.join(" "), runs);
        let [promised, bound] = [&plan["seconds"], &plan["upper_seconds"]].map(number);
        println!(
            "| {first:.0} s on 2 | {deadline} s | {} | {promised:.0} s | {bound:.0} s | {measured:.0} s |",
            plan["executors"]
        );
        assert!(measured <= bound, "the run took longer than its bound");
    }
}
