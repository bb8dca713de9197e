//! Tries the model and the advice on real Hive. One query runs on Tez in queues of three sizes, and each run alone must
//! predict the others. The query then runs on MapReduce, as it is and with the settings that `plan` prints.

#[path = "../hadoop/jobs.rs"]
mod jobs;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;

use jobs::{Agent, resize_default_queue, rig};
use support::command::{Home, number};
use support::eventually;

/// The node's memory, and that of each of Tez's containers.
const NODE_MB: u32 = 4096;
const CONTAINER_MB: u32 = 512;
/// The containers for tasks in each size of the queue.
const SIZES: [u32; 3] = [2, 3, 4];
const TOLERANCE: f64 = 0.2;
/// The table has one row in each of these files.
const FILES: u32 = 24;
/// Each row makes its task sleep.
const QUERY: &str = "select shop, count(reflect('java.lang.Thread', 'sleep', millis)) from orders group by shop";

fn hive(statements: &str) {
    rig(&["query", "-e", statements]);
}

/// The records of the finished runs, once there are this many.
fn records(agent: &Agent, count: usize) -> Vec<Value> {
    eventually(|| Some(agent.records("file")).filter(|all| all.len() == count).ok_or(agent.daemon.log()))
}

/// Runs the query in each size of queue, and returns the largest error and the program's name.
fn on_tez(agent: &Agent) -> (f64, String) {
    for (count, size) in (1..).zip(SIZES) {
        resize_default_queue((size + 1) * CONTAINER_MB, NODE_MB);
        hive(QUERY);
        records(agent, count);
    }
    let copies = Home::new();
    rig(&["java", "org.apache.hadoop.fs.FsShell", "-get", "/tez-history", copies.path("tez").to_str().unwrap()]);
    let runs = copies.json("inspect tez");
    let mut worst_error = 0.0f64;
    for known in &runs {
        let (home, program) = (Home::new(), known["program"].as_str().unwrap());
        home.run(&format!("learn {}", copies.path(known["file"].as_str().unwrap()).display())).succeeded();
        for asked in runs.iter().filter(|run| *run != known) {
            let predicted = home.answer(&format!("predict {program} --slots {}", asked["map_slots"]));
            let [seconds, measured] = [&predicted["seconds"], &asked["seconds"]].map(number);
            let error = seconds / measured - 1.0;
            println!(
                "| {} | {} | {} | {} | {seconds:.0} s | {measured:.0} s | {:+.1}% |",
                known["map_slots"],
                asked["map_slots"],
                predicted["maps"],
                asked["maps"],
                error * 100.0
            );
            worst_error = worst_error.max(error.abs());
        }
    }
    (worst_error, runs[0]["program"].as_str().unwrap().to_owned())
}

/// Runs the query on MapReduce, and again with the settings of a plan.
fn on_mapreduce(agent: &Agent, tez_program: &str) {
    // Each map gets three of the files, which have 8 bytes each.
    let engine = "set hive.execution.engine=mr; set mapreduce.input.fileinputformat.split.maxsize=24;";
    hive(&format!("{engine} set mapreduce.job.reduces=2; {QUERY}"));
    records(agent, SIZES.len() + 1);
    let stem = tez_program.rsplit_once('.').unwrap().0;
    let plan = agent.home.answer(&format!("plan {stem}.stage-1 --slots-per-node 3 --max-nodes 1 --reduces 3"));
    let settings = plan["settings"].as_array().unwrap().iter().filter_map(Value::as_str);
    let settings: String = settings.map(|option| format!("set {};", option.trim_start_matches("-D"))).collect();
    hive(&format!("{engine} {settings} {QUERY}"));
    let all = records(agent, SIZES.len() + 2);
    let run = all.last().unwrap();
    let (obeyed, planned) = ([&run["slots"]["peak_maps"], &run["reduces"]], [&plan["map_slots"], &plan["reduces"]]);
    println!("{tez_program} and {}: with `{settings}`, slots and reduces {obeyed:?}", plan["program"]);
    assert_eq!(obeyed, planned);
}

fn main() {
    if !jobs::is_in_rig() {
        return jobs::rerun_in_rig("hive", Some(NODE_MB));
    }
    let table = Home::new();
    (0..FILES).for_each(|file| table.write(format!("orders/{file}"), format!("{},10000\n", file % 5)));
    rig(&["java", "org.apache.hadoop.fs.FsShell", "-put", table.path("orders").to_str().unwrap(), "/orders"]);
    hive(
        "create external table orders (shop int, millis bigint) row format delimited fields terminated by ',' location '/orders'",
    );
    let agent = Agent::start("--rescan-interval 1s");
    let (worst_error, program) = on_tez(&agent);
    on_mapreduce(&agent, &program);
    assert!(worst_error <= TOLERANCE, "the largest error is {worst_error:.3}");
}
