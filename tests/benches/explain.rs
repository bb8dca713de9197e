//! `explain` on real Hadoop: a job runs three times as usual, once in a queue with one slot, and once with one large file.

#[path = "../hadoop/jobs.rs"]
mod jobs;
#[path = "../support/mod.rs"]
mod support;

use jobs::{Agent, run_job};

fn main() {
    if !jobs::is_in_rig() {
        return jobs::rerun_in_rig("yarn", None);
    }
    let agent = Agent::start("--rescan-interval 1s");
    let usual = ("-Dtiny.skew=1", None);
    let runs =
        [usual, usual, usual, ("-Dmapred.job.queue.name=small", Some("fewer_slots")), ("-Dtiny.skew=6", Some("skew"))];
    let ids = runs.map(|(setting, _)| run_job(&["-Dtiny.millis=10000", setting, "nightly", "6", "0", "succeed"]).id);
    agent.daemon.until_sum("model_runs", 5);
    support::eventually(|| (agent.records("file").len() == runs.len()).then_some(()).ok_or_else(|| agent.daemon.log()));
    for (id, (_, expected)) in ids.iter().zip(runs).skip(2) {
        println!("{}", agent.home.run(&format!("explain {id}")).succeeded().stdout);
        assert_eq!(agent.home.answer(&format!("explain {id}"))["causes"][0]["cause"].as_str(), expected);
    }
}
