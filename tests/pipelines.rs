//! Runs joined into pipelines, and questions about the whole.

use serde_json::{Value, json};

use crate::support::command::{Home, Output, assert_fields, assert_near, number};
use crate::support::daemon::Daemon;
use crate::support::data::corpus;
use crate::support::made_up::{History, Job};
use crate::support::scenarios::{agent_with_pipeline, workflow};
use crate::support::{DAY, now_ms};

/// What `day` writes on each of these days.
fn learned(days: i64, day: impl Fn(&History<'_>, i64)) -> Home {
    let home = Home::new();
    let history = History::new(&home);
    (0..days).for_each(|number| day(&history, number));
    home.run("learn h").succeeded();
    home
}

/// Each stage's last part, with those that it follows.
fn shape(pipeline: &Value) -> Vec<String> {
    let short = |name: &Value| name.as_str().unwrap().rsplit('.').next().unwrap().to_owned();
    let stage = |it: &Value| {
        format!(
            "{}<{}",
            short(&it["program"]),
            Vec::from_iter(it["after"].as_array().unwrap().iter().map(short)).join(",")
        )
    };
    pipeline["stages"].as_array().unwrap().iter().map(stage).collect()
}

fn tagged(name: &str, maps: i64, seconds: i64) -> Job {
    Job::new(name, maps, seconds).in_pipeline("night")
}

#[test]
fn hive_has_five_pipelines_and_88_executions() {
    let (Some(folder), home) = (corpus("hive-2.6"), Home::new()) else { return };
    Output::of(home.command("learn").arg(folder)).succeeded();
    let pipelines = home.json("pipelines");
    let sum = |field: &str| pipelines.iter().map(|it| number(&it[field])).sum::<f64>();
    assert_eq!((pipelines.len(), sum("runs"), sum("successful_runs")), (5, 88.0, 87.0));
}

#[test]
fn timing_shows_branches_optional_stages_and_gaps() {
    let home = learned(10, |history, day| {
        let start = history.run(day * DAY, &tagged("import", 4, 96)) + 60;
        let ends = [("long", 296), ("short", 46)].map(|(name, seconds)| history.run(start, &tagged(name, 4, seconds)));
        let repair = (day % 5 == 0).then(|| tagged("repair", 1, 196));
        history.in_turn(ends[0] + 10, 10, repair.into_iter().chain([tagged("report", 1, 26)]));
    });
    let pipeline = home.answer("pipelines");
    assert_fields(
        &pipeline,
        json!({"pipeline": "pipeline:etl.night", "runs": 10, "successful_runs": 10, "bottleneck": "etl.long"}),
    );
    assert_eq!(
        shape(&pipeline),
        ["import<", "long<import", "short<import", "repair<long,short", "report<long,short,repair"]
    );
    assert_eq!([&pipeline["stages"][1]["gap_seconds"], &pipeline["stages"][3]["run_ratio"]], [60.0, 0.2]);
    let next = home.answer("predict pipeline:etl.night");
    assert_near(&next["seconds"], 500.0, 0.05);
    assert!(
        number(&next["upper_seconds"]) > 690.0 && number(&next["stages"][2]["critical_probability"]) < 0.01,
        "{next}"
    );
    home.run("predict pipeline:etl.nigt").failed(2, "pipeline:etl.night");
}

#[test]
fn a_large_input_carries_on_and_a_plan_meets_the_whole_deadline() {
    let stages = |maps: i64| {
        [("import", maps), ("join", maps / 2)].map(|(name, maps)| Job { slots: 4, ..tagged(name, maps, 100) })
    };
    let home = learned(8, |history, day| _ = history.in_turn(day * DAY, 30, stages(16 + day % 2 * 8)));
    assert_near(&home.answer("predict pipeline:etl.night --maps 48 --map-slots 4")["seconds"], 1838.0, 0.05);
    let plan = home.answer("plan pipeline:etl.night --maps 16 --deadline 450s --slots-per-node 1");
    assert_fields(&plan, json!({"program": "pipeline:etl.night", "feasible": true, "map_slots": 8}));
    assert_eq!(home.answer("plan pipeline:etl.night --deadline 200s")["feasible"], false);
    let scores = home.json("evaluate pipeline:etl.night");
    let error = |model: &str| {
        scores
            .iter()
            .find(|it| it["protocol"] == "pipeline_after_first_stage" && it["model"] == model)
            .map(|it| number(&it["error_ratio"]))
    };
    assert!(error("auto").unwrap() < 0.03 && error("median_remainder") > Some(0.05), "{scores:?}");
}

#[test]
fn a_retry_is_the_same_execution_and_the_next_day_is_not() {
    let home = learned(6, |history, day| {
        let stages = |id: i64, fails: bool| {
            [1, 2].map(|stage| Job { fails: fails && stage == 2, ..Job::new("q", 2, 56).in_hive("sales", stage, id) })
        };
        let end = history.in_turn(day * DAY, 5, stages(day, day == 2 || day == 4));
        (day == 2).then(|| history.in_turn(end + 300, 5, stages(100, false)));
    });
    assert_fields(&home.answer("pipelines"), json!({"runs": 6, "successful_runs": 5, "last_seconds": 125.0}));
}

#[test]
fn recorded_adjacencies_overrule_timing_where_stages_run_in_parallel() {
    let home = learned(4, |history, day| {
        let adjacent = |job: Job| {
            [(1, 3), (2, 4), (3, 9), (9, 4)].into_iter().fold(job, |job, (from, to)| {
                job.with(&format!("mapreduce.workflow.adjacency.Stage-{from}"), format!("Stage-{to}"))
            })
        };
        let stage = |number: u32, seconds: i64| adjacent(Job::new("q", 2, seconds).in_hive("sales", number, day));
        history.run(day * DAY + 1, &stage(2, 20));
        history.in_turn(day * DAY, 5, [stage(1, 100), stage(3, 50), stage(4, 50)]);

        let step = |alias: &str, parent: &str| {
            Job::new("PigLatin:clean.pig", 1, 30)
                .with("pig.script.id", day)
                .with("pig.alias", alias)
                .with("pig.parent.jobid", parent)
        };
        history.run(day * DAY + 1001, &Job { map_seconds: 10, ..step("b", "") });
        let end = history.run(day * DAY + 1000, &step("a", ""));
        history.run(end + 5, &step("c", &history.last_id()));
    });
    let shapes: Vec<_> = home.json("pipelines").iter().map(shape).collect();
    assert_eq!(
        shapes,
        [&["stage-1<", "stage-2<", "stage-3<stage-1", "stage-4<stage-2,stage-3"][..], &["a<", "b<", "c<a"]]
    );
}

#[test]
fn an_oozie_workflow_holds_its_hive_query_and_ends_with_its_last_launcher() {
    let home = learned(4, |history, day| _ = workflow(history, day * DAY));
    let [outer, inner] = home.json("pipelines").try_into().unwrap();
    assert_fields(&outer, json!({"pipeline": "pipeline:etl.daily", "runs": 4, "last_seconds": 350.0}));
    assert_eq!(shape(&outer), ["stage-1<", "stage-2<stage-1", "launcher<stage-2", "launcher<launcher"]);
    assert_near(&outer["predicted_seconds"], 350.0, 0.05);
    assert_near(&inner["predicted_seconds"], 206.0, 0.05);
}

#[test]
fn a_list_in_the_config_joins_programs_and_an_id_joins_rounds() {
    let home = learned(4, |history, day| {
        history.in_turn(day * DAY, 20, ["import", "export"].map(|name| Job::new(name, 2, 56)));
        let round = |name: &str| Job::new(name, 2, 46).in_pipeline("rank").with("mrforecast.execution", day);
        history.in_turn(day * DAY, 10, ["spread", "sum"].repeat(3).into_iter().map(round));
    });
    assert_near(&home.answer("pipelines")["predicted_seconds"], 350.0, 0.05);
    home.write("c.toml", "pipelines = [{ name = 'copy', programs = ['etl.import', 'etl.ex.*'] }]");
    assert_fields(&home.answer("pipelines copy --config c.toml"), json!({"runs": 4, "last_seconds": 140.0}));
    home.write("c.toml", "pipelines = [{ name = 'other', programs = ['etl.import'] }]");
    home.run("pipelines copy --config c.toml").failed(2, "no pipeline is called");
    home.write("c.toml", "pipelines = [{ name = 'copy', programs = [] }]");
    home.run("check-config c.toml").failed(1, "pipeline 1: it has no programs");
}

#[test]
fn a_deadline_waits_for_the_last_stage_and_not_for_one_that_was_left_out() {
    let home = Home::new();
    let history = History::from(&home, now_ms() - 5 * DAY * 1000);
    let stages = || ["import", "repair", "report"].map(|name| tagged(name, 2, 596));
    (0..4).for_each(|day| _ = history.in_turn(day * DAY, 10, stages()));
    home.write("c.toml", "deadlines = [{ name = 'd', program = 'pipeline:etl.night', max_duration = '35m' }]");
    let daemon = Daemon::start(&home, "--config c.toml --history h");
    daemon.until_sum("deadline_program_info", 3);

    // The first stage took twice its time, and is far within the limit by itself.
    history.run(5 * DAY - 1210, &tagged("import", 2, 1200));
    let scrape = daemon.until(|page| page.sum("deadline_miss_probability") > Some(0.9));
    assert_eq!(scrape.value("deadline_info etl.repair"), 1.0);
    history.run(5 * DAY - 5, &tagged("report", 2, 1));
    daemon.until_state("d", "met");
}

#[test]
fn fewer_rounds_and_a_later_failure_miss_nothing_and_the_last_stage_alone_meets_nothing() {
    let home = Home::new();
    let history = History::from(&home, (now_ms() / 1000 / DAY - 10) * DAY * 1000);
    let run = |day: i64, hour: i64, names: &[&str]| {
        let job = |name: &&str| Job {
            fails: name.ends_with('!'),
            ..tagged(name.trim_end_matches('!'), 1, 56).with("mrforecast.execution", day * 24 + hour)
        };
        history.in_turn(day * DAY + hour * 3600, 5, names.iter().map(job))
    };
    (0..9).for_each(|day| {
        _ = run(day, 1, &[&["prepare"][..], &vec!["step"; if day == 7 { 2 } else { 3 }], &["publish"]].concat())
    });
    run(8, 5, &["prepare", "step!"]);
    run(8, 7, &["prepare", "step", "step", "step", "publish"]);
    run(9, 1, &["publish"]);
    home.run("learn h").succeeded();
    home.write(
        "c.toml",
        "deadlines = [{ name = 'd', program = 'pipeline:etl.night', finish_by = '06:00', time_zone = 'UTC' }]",
    );
    let week = home.answer("check-config c.toml")["deadlines"][0]["last_week"].take();
    let mut outcomes: Vec<&Value> =
        week.as_array().unwrap().iter().filter(|it| it["runs"] != json!([])).map(|it| &it["outcome"]).collect();
    assert_eq!(outcomes.pop().unwrap(), "missed");
    assert!(outcomes.len() >= 4 && outcomes.iter().all(|outcome| *outcome == "met"), "{week}");
}

#[test]
fn the_metrics_and_the_api_give_the_commands_answers_and_follow_an_execution() {
    let (home, _mock, daemon) = agent_with_pipeline();
    let next = home.answer("predict pipeline:words");
    let scrape = daemon.until_sum("pipeline_predicted_duration_seconds", number(&next["seconds"]));
    scrape.check_with_promtool();
    assert_eq!(
        [daemon.api("predict?program=pipeline:words"), daemon.api("pipeline?pipeline=words")],
        [next, home.answer("pipelines")]
    );
    assert_eq!(daemon.api("pipelines")["pipelines"][0], home.answer("pipelines"));
    let running = daemon.api("running");
    let stages = &running["pipelines"][0]["stages"];
    assert_eq!([&stages[0]["state"], &stages[1]["state"]], ["under_way", "expected"]);
    assert!(
        number(&running["pipelines"][0]["expected_finish_ms"])
            > number(&running["jobs"][0]["expected_finish_ms"]) + 5000.0
    );

    let slots = &home.answer("plan --queue root --config c.toml")["map_slots"];
    assert_eq!(
        [&daemon.api("queue?queue=root")["map_slots"], &daemon.api("queues")["queues"][0]["map_slots"]],
        [slots; 2]
    );
    assert_eq!(scrape.value("queue_recommended_map_slots \"root\""), number(slots));
    assert_eq!(
        ["queue", "queue?queue=nowhere", "pipeline?pipeline=x"].map(|route| daemon.get(&format!("api/v1/{route}")).0),
        [400, 404, 404]
    );
}
