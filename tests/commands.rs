//! `programs`, `predict`, `plan`, `evaluate` and `replay`.

use serde_json::json;

use crate::support::command::{Home, assert_fields, number};
use crate::support::data::JobFiles;

/// Noiseless runs of T = 20 + 30 M/m + 2 M/R + R on each type, at its speed.
fn home_with_formula(types: &[(&str, f64)]) -> Home {
    let mut table = "program,instance_type,maps,map_slots,reduces,seconds\n".to_owned();
    for (name, speed) in types {
        for run in 0..24 {
            let (maps, slots, reduces) =
                (f64::from(100 + run * 37 % 200), f64::from(4 + run * 7 % 90), f64::from(1 + run % 16));
            let seconds = (20.0 + 30.0 * maps / slots + 2.0 * maps / reduces + reduces) / speed;
            table += &format!("etl,{name},{maps},{slots},{reduces},{seconds}\n");
        }
    }
    let home = Home::new();
    home.write("runs.csv", table);
    home.run("learn runs.csv").succeeded();
    home
}

#[test]
fn the_thesis_fit_is_shown_and_used() {
    let home = home_with_formula(&[("", 1.0)]);
    let program = home.answer("programs etl");
    let beta: Vec<f64> =
        program["beta"].as_array().unwrap().iter().map(|beta| (number(beta) * 1e6).round() / 1e6).collect();
    assert_eq!(beta, [20.0, 30.0, 2.0, 0.0, 0.0, 1.0]);
    assert!(number(&program["r_squared"]) > 0.999_999 && number(&program["leave_one_out_error"]) < 1e-6);
    assert_eq!(home.answer("programs etl --reduce-power 2")["beta"].as_array().unwrap().len(), 7);

    let answer = home.answer("predict etl --model thesis --maps 200 --map-slots 20 --reduces 8");
    assert!((number(&answer["seconds"]) - 378.0).abs() < 1e-6 && answer["extrapolated"] == false, "{answer}");
    assert_fields(&home.answer("predict etl --input-size 1TiB"), json!({"maps": 8192, "extrapolated": true}));
}

#[test]
fn the_three_sizing_problems_match_a_hand_calculation() {
    let home = home_with_formula(&[("", 1.0)]);
    let plan = |flags: &str| {
        home.answer(&format!("plan etl --model thesis --maps 200 --reduces 8 --slots-per-node 4 {flags}"))
    };
    // v nodes leave 4v - 8 map slots, so T = 78 + 6000 / (4v - 8), and vT is least at v = 8.
    assert_fields(&plan("--cheapest"), json!({"feasible": true, "nodes": 8, "map_slots": 24, "priced": false}));
    assert!((number(&plan("--cheapest --price 3")["cost"]) - 3.0 * 8.0 * 328.0 / 3600.0).abs() < 1e-9);
    assert_fields(&plan("--deadline 200s"), json!({"nodes": 15}));
    assert_fields(&plan("--budget 10 --price 1 --billing hour"), json!({"nodes": 10, "cost": 10.0}));

    let late = plan("--deadline 1m --max-nodes 20");
    assert_fields(&late, json!({"feasible": false, "nodes": null, "map_slots": null}));
    assert!(late["nearest"]["nodes"] == 20 && late["reason"].as_str().unwrap().contains("up to 20 nodes"));
}

#[test]
fn a_plan_picks_the_instance_type_and_names_those_without_evidence() {
    let home = home_with_formula(&[("slow", 1.0), ("fast", 3.0)]);
    home.write("types.csv", "instance_type,slots_per_node,price_per_hour\nslow,4,1\nfast,4,2\nunseen,64,0.01\n");
    let plan = home.answer("plan etl --cheapest --instance-types types.csv");
    assert!(plan["instance_type"] == "fast" && plan["notes"].to_string().contains("unseen"), "{plan}");
}

#[test]
fn runs_that_cannot_show_the_effect_of_slots_get_no_size() {
    let home = Home::new();
    home.write("runs.csv", format!("program,seconds,maps,map_slots,nodes\n{}", "nightly,100,40,10,5\n".repeat(10)));
    home.run("learn runs.csv").succeeded();
    let plan = home.answer("plan nightly");
    assert_fields(&plan, json!({"feasible": null, "nodes": null}));
    assert!(plan["reason"].as_str().unwrap().contains("effect of slots"));

    let row =
        |run: &serde_json::Value| format!("nightly,{},{},{},5,yes\n", run["seconds"], run["maps"], run["map_slots"]);
    home.write(
        "trials.csv",
        format!(
            "program,seconds,maps,map_slots,nodes,trial\n{}",
            home.json("suggest-runs nightly").iter().map(row).collect::<String>()
        ),
    );
    home.run("learn trials.csv").succeeded();
    assert_fields(&home.answer("plan nightly"), json!({"feasible": true, "maps": 40}));
}

#[test]
fn slots_per_node_come_from_the_hosts_peaks() {
    let home = Home::with_sample();
    assert_fields(&home.answer("plan root.sort"), json!({"feasible": true, "slots_per_node": 10}));
    assert!(home.answer("plan root.sort")["notes"].to_string().contains("6 to 27 maps"));
    let text = home.run("plan root.join").succeeded().stdout;
    assert!(text.contains("node-hours") && text.contains("balanced"), "{text}");
}

#[test]
fn a_wrong_call_exits_with_two_and_a_suggestion() {
    let home = Home::with_sample();
    home.run("predict root.wordcuont").failed(2, "did you mean `root.wordcount.");
    home.run("plan root.sort --deadline soon").failed(2, "such as 45s");
    home.run("plan root.sort --deadline 1h --budget 3").failed(2, "cannot be used with");
    home.run("predict root.sort --state elsewhere").failed(2, "holds no runs");
    assert!(!home.path("elsewhere").exists());
}

#[test]
fn a_table_of_questions_gets_a_line_for_each_row() {
    let home = home_with_formula(&[("", 1.0)]);
    home.write("ask.csv", "program,maps\netl,120\netk,5\netl,240\n");
    let answers = home.run("predict --runs ask.csv --json").failed(1, "did you mean `etl`").lines();
    assert_eq!(answers.iter().map(|answer| answer["maps"].as_u64()).collect::<Vec<_>>(), [Some(120), None, Some(240)]);
}

#[test]
fn one_job_is_enough_for_a_size_and_its_phases() {
    let home = Home::new();
    JobFiles::of("wordcount")[1].publish(&home.path("h"));
    home.run("learn h").succeeded();
    let plan = home.answer("plan root.wordcount");
    assert_fields(&plan, json!({"feasible": true, "extrapolated": true}));
    assert!(
        number(&plan["seconds"]) < number(&plan["today"]["seconds"]) / 2.0,
        "24 maps on 9 slots and one reducer: {plan}"
    );

    let answer = home.answer("predict root.wordcount --map-slots 3");
    let phases: f64 = answer["phases"].as_object().unwrap().values().map(number).sum();
    assert!((phases - number(&answer["seconds"])).abs() < 1e-6 && number(&answer["phases"]["map"]) > 300.0, "{answer}");
    assert!(home.run("predict root.wordcount --map-slots 3 --explain").succeeded().stdout.contains("8.0 wave"));
}

#[test]
fn a_plan_shows_its_settings_saving_and_frontier() {
    let home = home_with_formula(&[("m5.large", 1.0)]);
    let plan = home.answer("plan etl --maps 200 --slots-per-node 4 --cheapest");
    let settings = [
        format!("-Dmapreduce.job.reduces={}", plan["reduces"]),
        format!("-Dmapreduce.job.running.map.limit={}", plan["map_slots"]),
    ];
    assert_eq!(plan["settings"], json!(settings));
    assert!(number(&plan["saving"]) > 0.0 && number(&plan["today"]["cost"]) > number(&plan["cost"]), "{plan}");
    let frontier = plan["frontier"].as_array().unwrap();
    assert!(frontier.len() > 5 && frontier[0]["cost"] == plan["cost"]);
    assert!(
        frontier.is_sorted_by(|one, next| number(&one["cost"]) <= number(&next["cost"])
            && number(&one["seconds"]) > number(&next["seconds"]))
    );
}

#[test]
fn a_type_without_runs_is_guessed_only_when_asked_for_and_says_so() {
    let home = home_with_formula(&[("m5.large", 1.0), ("c5.large", 2.0)]);
    home.write("types.csv", "instance_type,slots_per_node,price_per_hour\nm5.large,4,1\nc5.xlarge,8,0.01\n");
    assert_fields(&home.answer("plan etl --cheapest --instance-types types.csv"), json!({"instance_type": "m5.large"}));
    let asked = home.answer("plan etl --cheapest --instance-types types.csv --instance-type c5.xlarge");
    assert!(asked["extrapolated"] == true && asked["notes"].to_string().contains("never run on"), "{asked}");
    home.run("predict etl --instance-type m5large").failed(1, "did you mean `m5.large`");
}

#[test]
fn evaluate_scores_every_model_on_the_same_runs() {
    let home = Home::with_sample();
    let scores = home.json("evaluate");
    let of = |protocol: &str| scores.iter().filter(|score| score["protocol"] == protocol).collect::<Vec<_>>();
    let next_run = of("next_run");
    assert_eq!(
        next_run.iter().map(|score| &score["model"]).collect::<Vec<_>>(),
        ["auto", "thesis", "ernest", "last_run", "mean_of_last_10"]
    );
    assert!(
        next_run.iter().all(|score| score["runs"] == 72 - 4 * 3)
            && of("leave_one_out")[0]["runs"] == 72
            && of("small_to_large").len() == 5
    );
    assert!(next_run[1..].iter().all(|other| number(&next_run[0]["error_ratio"]) < number(&other["error_ratio"])));

    home.write("runs.csv", "program,seconds,maps,map_slots\na,10,4,2\na,20,4,2\na,30,4,2\na,40,4,2\nb,1,1,1\n");
    home.run("learn runs.csv").succeeded();
    let errors: Vec<f64> = home.json("evaluate a")[3..5].iter().map(|score| number(&score["error_ratio"])).collect();
    assert_eq!(errors, [0.25, 0.5]);
    home.run("evaluate b").failed(1, "needs four successful runs");
}

#[test]
fn replay_sees_nothing_later_than_its_moment() {
    let (home, runs) = (Home::with_sample(), JobFiles::of("wordcount"));
    let replay = |home: &Home, limit: &str| {
        runs[12].publish(&home.path("job"));
        home.json(&format!("replay job/{} --at 0s --at 110s,200s --at 1h --max-duration {limit}", runs[12].name))
    };
    let answers = replay(&home, "3m");
    // It took 227 s.
    assert!(answers.iter().all(|answer| (number(&answer["seconds"]) / 227.0 - 1.0).abs() < 0.12), "{answers:?}");
    assert!(number(&answers[1]["miss_probability"]) > 0.9 && answers[2]["miss_probability"] == 1.0);
    assert!(replay(&home, "6m").iter().all(|answer| number(&answer["miss_probability"]) < 0.1));

    let earlier = Home::new();
    runs[..12].iter().for_each(|run| run.publish(&earlier.path("h")));
    earlier.run("replay h --at 1s").failed(1, "is a folder");
    earlier.run(&format!("replay h/{} --at 1s", runs[0].name)).failed(1, "`learn` its history first");
    earlier.run("learn h").succeeded();
    let before_later_runs = replay(&earlier, "3m");
    runs[12..].iter().for_each(|run| run.publish(&earlier.path("h")));
    earlier.run("learn h").succeeded();
    assert_eq!(replay(&earlier, "3m"), before_later_runs);
}

#[test]
fn the_coefficients_are_printed_only_on_request() {
    let home = Home::with_sample();
    assert!(!home.run("programs root.sort").succeeded().stdout.contains('β'));
    assert!(home.run("programs root.sort --coefficients").succeeded().stdout.contains("β5"));
    assert!(home.answer("programs root.sort")["beta"].is_array());
    home.run("programs --coefficients").failed(2, "PROGRAM");
}
