//! Sizes from `plan`: the shape of the model, what a node holds, failures, settings and savings.

use serde_json::{Value, json};

use crate::support::command::{Home, Output, assert_fields, assert_near, number};
use crate::support::data::{corpus, files, name_of, shared};
use crate::support::made_up::{History, Job};

const QUERY: &str = "ubuntu.hive-store_sales-store_returns-f8f3b05b";
const MAP_LIMIT: &str = "mapreduce.job.running.map.limit";

fn learned(path: &std::path::Path) -> Home {
    let home = Home::new();
    Output::of(home.command("learn").arg(path));
    home
}

fn from_table(text: &str) -> Home {
    let home = Home::new();
    home.write("runs.csv", text);
    home.run("learn runs.csv").succeeded();
    home
}

fn has_note(answer: &Value, words: &str) -> bool {
    answer["notes"].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(words))
}

#[test]
fn on_real_history_more_input_is_never_faster_and_more_slots_never_slower() {
    for set in ["hive-2.6", "pig-0.20", "jobtracker-1.0", "paced-yarn", "paced-jobtracker"] {
        let Some(home) = corpus(set).map(|set| learned(&set)) else { return };
        let programs = home.json("programs").into_iter().filter(|it| !it["predicted_seconds"].is_null());
        home.write(
            "q.csv",
            format!("program\n{}", String::from_iter(programs.map(|it| format!("{}\n", it["program"])))),
        );
        let usual = home.json("predict --runs q.csv");
        assert!(!usual.is_empty());

        // Each program is asked about a grid of sizes around its usual one.
        let around = |count: &Value| {
            let count = number(count);
            let mut near =
                [0.2 * count, 0.7 * count, count - 1.0, count, count + 1.0, 1.3 * count, 2.0 * count, 9.0 * count];
            near.sort_by(f64::total_cmp);
            near.map(|count| count.round().max(1.0))
        };
        let mut questions = "program,maps,map_slots,reduces\n".to_owned();
        for run in &usual {
            for maps in around(&run["maps"]) {
                for slots in around(&run["map_slots"]) {
                    questions += &format!("{},{maps},{slots},{}\n", run["program"], run["reduces"]);
                }
            }
        }
        home.write("q.csv", questions);
        for grid in home.json("predict --runs q.csv").chunks(64) {
            let seconds = |place: usize| number(&grid[place]["seconds"]);
            for (place, answer) in grid.iter().enumerate() {
                assert!(place < 8 || seconds(place) >= seconds(place - 8) * 0.999_999, "{answer} {}", grid[place - 8]);
                if place % 8 > 0 {
                    let fewer = &grid[place - 1];
                    assert!(seconds(place) <= seconds(place - 1) * 1.000_001, "{answer} {fewer}");
                    let had_enough =
                        number(&fewer["map_slots"]) >= number(&fewer["maps"]).max(number(&fewer["reduces"]));
                    assert!(!had_enough || seconds(place) == seconds(place - 1), "{answer} {fewer}");
                }
            }
        }
    }
}

#[test]
fn more_slots_are_slower_where_the_runs_show_it() {
    let rows = [(4, 420), (8, 240), (16, 200), (32, 260), (64, 440)]
        .map(|(slots, seconds)| format!("p,{seconds},128,{slots}\n"));
    let home = from_table(&format!("program,seconds,maps,map_slots\n{}", rows.concat().repeat(2)));
    assert_near(&home.answer("predict p --map-slots 64")["seconds"], 440.0, 0.1);
    assert_near(&home.answer("plan p --slots-per-node 4")["map_slots"], 14.0, 0.4);
}

#[test]
fn a_hive_cluster_of_four_nodes_is_planned_as_it_is() {
    let Some(home) = corpus("hive-2.6").map(|set| learned(&set)) else { return };
    let four = home.answer(&format!("plan {QUERY}.stage-1 --max-nodes 4"));
    assert_fields(&four, json!({"nodes": 4, "slots_per_node": 4, "map_slots": 16, "limited_by_max_nodes": true}));
    assert_near(&four["seconds"], number(&four["today"]["seconds"]), 0.05);
    assert!(number(&home.answer(&format!("plan {QUERY}.stage-1 --deadline 3m"))["nodes"]) > 4.0);
    let whole = home.answer("plan --queue root --mapreduce-only --nodes 4");
    assert_fields(&whole, json!({"nodes": 4, "memory_mb": 4 * (4 * 5120 + 2048)}));

    let last = home.answer(&format!("plan {QUERY}.stage-6"));
    assert_fields(&last, json!({"reduces": 1, "settings": [], "saving": null}));
    assert!(has_note(&last, &format!("`plan pipeline:{QUERY}`")), "{last}");
    assert!(number(&last["saving_container_hours"]).abs() < 0.15 * number(&last["today"]["container_hours"]), "{last}");

    let query = home.answer(&format!("plan pipeline:{QUERY} --maps 164 --deadline 6m"));
    assert_fields(
        &query,
        json!({"feasible": true, "settings": [format!("-Dmapreduce.job.reduces={}", query["reduces"])], "tool": "hive"}),
    );
    assert!(has_note(&query, "stage-6`, so the plan keeps") && number(&query["nodes"]) < 25.0, "{query}");
    assert!(has_note(&home.answer(&format!("plan pipeline:{QUERY} --max-nodes 4")), "cannot limit one job's"));
}

#[test]
fn settings_are_those_that_the_tool_and_the_version_obey() {
    let pig = |requested: i32| {
        let job = Job::new("PigLatin:clean.pig", 40, 60).with("pig.alias", "a");
        job.with("pig.info.reducers.requested.parallel", requested).with(MAP_LIMIT, 0)
    };
    let cases = [
        (Job::new("plain", 40, 60).with(MAP_LIMIT, 0), format!("-Dmapreduce.job.reduces=4 -D{MAP_LIMIT}=8")),
        (Job::new("trimmed", 40, 60), format!("-Dmapreduce.job.reduces=4 -D{MAP_LIMIT}=8")),
        (Job::new("old", 40, 60).with("mapreduce.reduce.cpu.vcores", 1), "-Dmapreduce.job.reduces=4".to_owned()),
        (Job::new("q", 40, 60).in_hive("t", 1, 1), format!("SET mapreduce.job.reduces=4; SET {MAP_LIMIT}=8;")),
        (pig(-1), format!("SET default_parallel 4; SET {MAP_LIMIT} 8;")),
        (pig(4), format!("SET {MAP_LIMIT} 8;")),
    ];
    for (job, settings) in cases {
        let home = Home::new();
        History::new(&home).run(0, &Job { slots: 8, reduces: 4, ..job });
        home.run("learn h").succeeded();
        let program = home.answer("programs")["program"].as_str().unwrap().to_owned();
        let plan = home.run(&format!("plan {program} --reduces 4 --max-nodes 1 --slots-per-node 9")).stdout;
        assert!(plan.contains(&format!("  {settings}\n")), "{plan}");
    }
}

#[test]
fn a_limit_that_a_job_has_today_is_lifted_for_a_plan_with_a_slot_for_each_map() {
    let home = Home::new();
    History::new(&home).run(0, &Job { slots: 4, ..Job::new("load", 12, 60).with(MAP_LIMIT, 4) });
    home.run("learn h").succeeded();
    assert_eq!(home.answer("plan etl.load")["settings"], json!([format!("-D{MAP_LIMIT}=12")]));
}

#[test]
fn no_plan_goes_where_a_run_failed_until_one_succeeds_there() {
    let head = "program,seconds,maps,map_slots,nodes,status,finished_at\n";
    let success = |nodes: u32| format!("p,{},400,{},{nodes},,2026-01-{nodes:02}\n", 300 + 8000 / nodes, 4 * nodes);
    let home_with = |more: &str| from_table(&format!("{head}{}{more}", [8, 12, 16, 24].map(success).concat()));
    let cheapest = |more: &str| home_with(more).answer("plan p --cheapest --maps 400");
    assert!(number(&cheapest("")["nodes"]) <= 6.0);
    for failure in ["7200,400,24,6,failed", "7200,,24,6,killed", "3000,200,12,3,failed"] {
        let plan = cheapest(&format!("p,{failure},2026-01-01\n"));
        assert!(plan["nodes"] == 7 && has_note(&plan, "failed or was killed"), "{plan}");
    }
    for other_fault in ["p,120,400,24,6,failed,2026-01-01\n", "p,7200,400,48,12,failed,2026-01-01\n"] {
        assert!(!has_note(&cheapest(other_fault), "failed"), "{other_fault}");
    }

    // An earlier success with a little less input does not outweigh the failures since.
    let grown = home_with(&"p,7200,440,32,8,failed,2026-02-01\n".repeat(3));
    let plan = grown.answer("plan p --cheapest --maps 440");
    assert!(plan["nodes"] == 9 && has_note(&plan, "each of the last 3 runs"), "{plan}");
    assert!(has_note(&grown.answer("predict p --maps 440 --map-slots 32"), "assumes that the run succeeds"));
    let none = grown.answer("plan p --maps 440 --max-nodes 8");
    assert!(none["reason"].as_str().unwrap().contains("runs have failed") && none["limited_by_max_nodes"] == true);
    assert!(grown.json("suggest-runs p").iter().all(|run| number(&run["maps"]) / number(&run["map_slots"]) < 14.0));
}

#[test]
fn terasort_is_not_sent_to_a_size_on_which_it_failed() {
    let Some(home) = shared("runs/scout-hadoop.csv").map(|table| learned(&table)) else { return };
    home.link("types.csv", &shared("runs/scout-instance-types.csv").unwrap());
    // These types ran out of time on four nodes, and the others succeeded there.
    let failed = ["c4.large", "c4.xlarge", "c4.2xlarge", "m4.large", "m4.xlarge", "r4.large"];
    for flags in ["", "--instance-types types.csv", "--instance-type c4.xlarge", "--instance-type r4.xlarge"] {
        let plan = home.answer(&format!("plan terasort --cheapest {flags}"));
        let least = if failed.contains(&plan["instance_type"].as_str().unwrap()) { 5.0 } else { 4.0 };
        assert!(number(&plan["nodes"]) >= least && has_note(&plan, "failed or was killed after 2h00m"), "{plan}");
    }
}

#[test]
fn today_is_what_the_runs_took_and_only_rented_nodes_are_saved() {
    let rows = [(2, 1100), (4, 600), (16, 225), (8, 340), (8, 350), (8, 360), (8, 355)];
    let rows = rows.map(|(nodes, seconds)| format!("p,{seconds},400,{},{nodes}\n", 4 * nodes)).concat();
    let home = from_table(&format!("program,seconds,maps,map_slots,nodes\n{rows}"));
    let rented = home.answer("plan p --cheapest --price 3.6");
    assert_fields(&rented["today"], json!({"seconds": 350.0, "nodes": 8, "map_slots": 32}));
    assert_near(&rented["saving"], 8.0 * 0.35 - number(&rented["cost"]), 1e-9);
    assert_fields(&home.answer("plan p --maps 800"), json!({"today_runs": 0}));
    assert!(home.answer("plan p --cheapest --slots-per-node 16")["saving"].is_null(), "those are other nodes");
    let more_input = home.answer("plan p --maps 430 --max-nodes 8");
    assert!(number(&more_input["saving"]).abs() < 0.03 * number(&more_input["cost"]), "{more_input}");
    assert_eq!(home.answer("plan p --deadline 10m --max-nodes 7")["limited_by_max_nodes"], false);
    let at_today = home.answer("plan p --max-nodes 8");
    assert_fields(&at_today, json!({"nodes": 8, "map_slots": 32, "limited_by_max_nodes": true}));
    assert!(
        has_note(&at_today, "--max-nodes") && home.answer("plan p --max-nodes 500")["limited_by_max_nodes"] == false
    );

    let shrunk = from_table(&format!("program,seconds,maps,map_slots,nodes\n{rows}p,600,400,16,4\n"));
    assert_fields(&shrunk.answer("plan p")["today"], json!({"nodes": 4, "seconds": 600.0}));

    let sample = Home::with_sample();
    let shared = sample.answer("plan root.join");
    assert_near(&shared["today"]["seconds"], number(&sample.answer("predict root.join")["seconds"]), 0.25);
    assert!(shared["saving"].is_null() && shared["saving_container_hours"].is_number(), "{shared}");
}

#[test]
fn hosts_whose_clocks_are_hours_apart_give_the_jobs_own_time() {
    let Some(folder) = shared("faults/clock-skew") else { return };
    let prediction = learned(&folder).answer("predict trend-hadoop.terasort-4bca5bff");
    assert!(number(&prediction["map_slots"]) >= 14.0, "{prediction}");
    assert_near(&prediction["seconds"], 158.9, 0.15);
}

#[test]
fn unlike_work_under_one_name_is_said_and_a_lasting_change_is_not() {
    let is_said = |times: [u32; 9]| {
        let rows = times.map(|seconds| format!("p,{seconds},8,4\n")).concat();
        has_note(&from_table(&format!("program,seconds,maps,map_slots\n{rows}")).answer("predict p"), "different kinds")
    };
    assert!(is_said([20, 21, 2100, 23, 22, 2200, 21, 20, 23]));
    assert!(!is_said([20, 21, 22, 23, 2100, 2200, 2150, 2100, 2180]));
    assert!(!is_said([20, 21, 22, 23, 2100, 22, 21, 20, 23]));
}

#[test]
fn a_question_far_beyond_the_runs_is_refused() {
    let home = Home::with_sample();
    for command in ["predict", "plan"] {
        home.run(&format!("{command} root.sort --maps 0")).failed(2, "no maps");
        home.run(&format!("{command} root.sort --input-size 2TB")).failed(1, "over 1000 times");
        home.run(&format!("{command} root.sort --reduces 100000")).failed(1, "reduce tasks");
        home.run(&format!("{command} root.sort --maps 20000")).succeeded();
    }
    home.run("predict root.sort --maps 20000 --map-slots 1").failed(1, "for each slot");
}

#[test]
fn a_replay_names_fewer_reducers_and_sees_no_later_run() {
    let Some(set) = corpus("hive-2.6") else { return };
    let home = learned(&set);
    home.link(
        "job.jhist",
        &files(&set).into_iter().find(|file| name_of(file).starts_with("job_1475401111718_0218-")).unwrap(),
    );
    let replay = || home.json("replay job.jhist --max-duration 5m --at 10 --at 60 --at 120 --at 200 --at 300");
    let before = replay();
    assert!(before.iter().all(|moment| moment["cause"] == "fewer_reducers"), "{before:?}");

    let program = before[0]["program"].as_str().unwrap();
    home.write(
        "later.csv",
        format!("program,seconds,maps,map_slots,instance_type,finished_at\n{program},99,82,16,m5.large,2020-01-01\n"),
    );
    home.run("learn later.csv").succeeded();
    assert_eq!(replay(), before);
}
