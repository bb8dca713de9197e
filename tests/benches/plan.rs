//! Tries the advice of `plan` on real Hadoop 3. Each program runs once, and then with the settings that `plan` prints for
//! a tighter and for a looser deadline.

#[path = "../hadoop/jobs.rs"]
mod jobs;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;

use jobs::{Agent, run_job};
use support::command::number;
use support::eventually;

const CONTAINERS: u32 = 20;
/// The deadlines, as multiples of the first run's time from submission to finish.
const DEADLINES: [f64; 2] = [0.9, 1.9];

struct Program {
    name: &'static str,
    maps: u32,
    reduces: u32,
    map_seconds: u32,
    /// The maps that its first run may run at once.
    map_limit: u32,
}

const PROGRAMS: [Program; 3] = [
    Program { name: "scan", maps: 6, reduces: 0, map_seconds: 20, map_limit: 2 },
    Program { name: "sort", maps: 7, reduces: 2, map_seconds: 20, map_limit: 2 },
    Program { name: "report", maps: 6, reduces: 1, map_seconds: 25, map_limit: 2 },
];

impl Program {
    /// Runs the job with these `-D` options, and returns its record.
    fn run(&self, agent: &Agent, settings: &[&str]) -> Value {
        let is_reduces = |setting: &&str| setting.strip_prefix("-Dmapreduce.job.reduces=").map(str::to_owned);
        // The job sets its R in code, from an argument.
        let reduces = settings.iter().find_map(is_reduces).unwrap_or(self.reduces.to_string());
        let own = format!("-Dtiny.millis={}000 {} {} {reduces} succeed", self.map_seconds, self.name, self.maps);
        let id = run_job(&[settings, &own.split(' ').collect::<Vec<_>>()].concat()).id;
        eventually(|| {
            let is_it = |record: &Value| record["key"] == id && record["traits"]["conf"].is_object();
            agent.records("file").into_iter().find(is_it).ok_or(format!("no history of {id}"))
        })
    }

    /// Prints a row of the table for each deadline, and returns how many runs broke their promise.
    fn measure(&self, agent: &Agent) -> usize {
        let since_submission = |run: &Value| (number(&run["finished_ms"]) - number(&run["submitted_ms"])) / 1000.0;
        let first = self.run(agent, &[&format!("-Dmapreduce.job.running.map.limit={}", self.map_limit)]);
        // Both plans are made before either is tried. They may have one or two nodes of four containers, since
        // many more JVMs than cores would mostly measure how slowly they start.
        let plans = DEADLINES.map(|factor| {
            let deadline = (factor * since_submission(&first)).round();
            (
                deadline,
                agent.home.answer(&format!(
                    "plan root.{} --deadline {deadline}s --slots-per-node 4 --max-nodes 2",
                    self.name
                )),
            )
        });
        let is_broken = |(deadline, plan): &(f64, Value)| {
            assert_eq!(plan["feasible"], true, "{plan}");
            let settings: Vec<&str> = plan["settings"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
            let run = self.run(agent, &settings);
            let [before, promised, bound, measured] =
                [&first["seconds"], &plan["seconds"], &plan["upper_seconds"], &run["seconds"]].map(number);
            println!(
                "| {} | {before:.0} s on {} | {deadline} s | {} slots, R = {} | {promised:.0} s | {bound:.0} s | {measured:.0} s |",
                self.name, self.map_limit, plan["map_slots"], plan["reduces"]
            );
            measured > bound || since_submission(&run) > *deadline
        };
        plans.iter().filter(|plan| is_broken(plan)).count()
    }
}

fn main() {
    if !jobs::is_in_rig() {
        return jobs::rerun_in_rig("yarn", Some(CONTAINERS * 256));
    }
    let agent = Agent::start("--rescan-interval 1s");
    let broken: usize = PROGRAMS.iter().map(|program| program.measure(&agent)).sum();
    assert_eq!(broken, 0, "that many runs took longer than their bound or their deadline");
}
