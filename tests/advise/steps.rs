//! The slots, reducers and memory that advice gives over several runs.

use serde_json::json;

use super::{HOUR, Schedule, following, learned_pipeline, oversized, setting, settings};
use crate::support::command::{Home, assert_fields, number};
use crate::support::event_log::EventLog;
use crate::support::made_up::{History, Job};

const SIZES: &str = "--sizes 2,4,8,16,32";
const OUT_OF_MEMORY: &str = "Container is running beyond physical memory limits. Killing container.";

#[test]
fn an_oversized_job_shrinks_by_halves_until_its_deadline_stops_it_and_grows_with_its_input() {
    let (home, job) = (Home::new(), oversized("load"));
    let mut schedule = Schedule::of(&home, &job);
    let advised: Vec<_> = (0..5).map(|_| schedule.follow(&job, "--deadline 6m")).collect();
    // On 7 slots it takes five waves, and a sixth would miss the deadline.
    assert_eq!(Vec::from_iter(advised.iter().map(|it| &it["map_slots"])), [16, 8, 7, 7, 7]);
    let memory_mb = Vec::from_iter(advised.iter().map(|it| it["map_memory_mb"].as_u64()));
    assert_eq!(memory_mb, [None, Some(4096), Some(2048), Some(1024), Some(1024)]);
    assert!(advised.iter().all(|it| number(&it["upper_seconds"]) <= 360.0));
    assert_eq!(setting(&advised[4], "mapreduce.job.running.map.limit").unwrap(), "7");

    let doubled = schedule.advice("--deadline 6m --maps 64");
    assert!((13.0..=24.0).contains(&number(&doubled["map_slots"])), "{doubled}");
}

#[test]
fn no_step_is_taken_without_room_and_an_impossible_deadline_gets_no_advice() {
    let home = Home::new();
    let schedule = Schedule::of(&home, &oversized("load"));
    // Half the slots would take about 122 s.
    assert_eq!(schedule.advice(&format!("--deadline 130s {SIZES}"))["map_slots"], 32);
    let output = home.run("advise etl.load --deadline 20s --timeout 4m").succeeded();
    assert!(
        output.stdout.is_empty() && output.stderr.contains("no advice for etl.load: no allowed size"),
        "{output:?}"
    );
    assert_fields(&schedule.advice("--deadline 20s"), json!({"map_slots": null, "settings": [], "seconds": null}));
}

#[test]
fn without_a_deadline_small_slowdowns_do_not_add_up() {
    // Each slot less adds a little time, since there are many short waves.
    let (home, job) = (Home::new(), Job { slots: 40, ..Job::new("load", 800, 2) });
    let mut schedule = Schedule::of(&home, &job);
    schedule.follow_slots(&job, "", 8);
    let times: Vec<f64> = home.json("runs").iter().map(|run| number(&run["seconds"])).collect();
    assert!(times.iter().all(|&seconds| seconds <= 1.1 * times[0]), "{times:?}");
}

#[test]
fn rows_of_a_csv_move_without_tags_and_without_a_deadline_stay_near_the_largest_size() {
    let home = Home::new();
    let mut rows = "program,maps,map_slots,seconds\n".to_owned();
    let mut learn = |slots: f64| {
        rows += &format!("sort,1000,{slots},{}\n", 1000.0 + 20_000.0 / slots);
        home.write("runs.csv", &rows);
        home.run("learn runs.csv").succeeded();
    };
    let mut slots = 200.0;
    for _ in 0..12 {
        learn(slots);
        slots = number(&home.answer("advise sort --timeout 4m")["map_slots"]);
        assert!(1000.0 + 20_000.0 / slots <= 1.1 * 1100.0, "{slots}");
    }
    assert!(slots < 130.0, "{slots}");
}

#[test]
fn after_a_miss_a_failure_or_a_memory_kill_it_returns_to_the_last_good_setting_and_stays_there() {
    let setbacks: [fn(Job) -> Job; 3] = [
        |job| Job { map_seconds: 1000, ..job },
        |job| Job { fails: true, error: "Task failed", ..job },
        |job| Job { fails: true, error: OUT_OF_MEMORY, ..job },
    ];
    for setback in setbacks {
        let (home, job, flags) = (Home::new(), oversized("load"), format!("--deadline 1h {SIZES}"));
        let mut schedule = Schedule::advised_once(&home, &job);
        assert_fields(&schedule.follow(&job, &flags), json!({"map_slots": 16, "map_memory_mb": 4096}));
        assert_fields(&schedule.follow(&setback(job.clone()), &flags), json!({"map_slots": 8, "map_memory_mb": 2048}));
        for _ in 0..6 {
            assert_fields(&schedule.follow(&job, &flags), json!({"map_slots": 16, "map_memory_mb": 4096}));
        }
    }
}

#[test]
fn a_job_that_fails_on_settings_that_had_worked_is_left_to_its_own_until_it_succeeds() {
    let (home, job, flags) = (Home::new(), oversized("load"), format!("--deadline 1h {SIZES}"));
    let mut schedule = Schedule::of(&home, &job);
    schedule.follow(&job, &flags);
    let failing = Job { fails: true, ..job.clone() };
    assert_eq!(schedule.follow_slots(&failing, &flags, 2), [8, 16]);
    let advice = schedule.follow(&job, &flags);
    assert!(settings(&advice).is_empty() && advice["reason"].as_str().unwrap().contains("failed again"), "{advice}");
    assert!(!settings(&schedule.advice(&flags)).is_empty());
}

#[test]
fn floors_and_ceilings_hold_from_the_flags_and_from_the_config() {
    let home = Home::new();
    let schedule = Schedule::advised_once(&home, &oversized("load"));
    home.write("c.toml", "[[advice]]\nprogram = 'etl\\..*'\nmin_slots = 20\nmin_memory_mb = '6000'\n");
    assert_fields(&schedule.advice("--deadline 1h --config c.toml"), json!({"map_slots": 20, "map_memory_mb": 6144}));
    assert_eq!(schedule.advice("--deadline 1h --config c.toml --min-slots 24")["map_slots"], 24);
    assert_eq!(schedule.advice("--deadline 100s --max-slots 20")["map_slots"], json!(null));
    assert_eq!(schedule.advice("--deadline 1h --max-slots 12")["map_slots"], 12);
    for sizes in ["1,2", "400"] {
        assert_eq!(schedule.advice(&format!("--deadline 1h --sizes {sizes}"))["map_slots"], json!(null));
    }
    home.write("c.toml", "[[advice]]\nprogram = 'etl.load'\nmin_slots = 20\nmax_slots = 10\n");
    home.run("check-config --config c.toml").failed(1, "max_slots is 10, and must be at least 20");
}

#[test]
fn a_heap_shrinks_with_its_container_unless_that_would_drop_other_options() {
    for (options, memory_mb, heap) in [
        ("-Xmx6g", json!(4096), Some("-Xmx3276m")),
        ("-Xmx1g -Dkey=CANARY-SECRET", json!(4096), None),
        ("-Dkey=CANARY-SECRET -Xmx6g", json!(null), None),
        ("-Xms4g", json!(5120), None),
    ] {
        let home = Home::new();
        let advice =
            Schedule::advised_once(&home, &oversized("load").with("mapred.child.java.opts", options)).advice("");
        assert_eq!(advice["map_memory_mb"], memory_mb, "{options}");
        assert_eq!(setting(&advice, "mapreduce.map.java.opts").as_deref(), heap, "{options}");
        assert!(!home.state_bytes().contains("CANARY-SECRET"));
    }
}

#[test]
fn one_reducer_is_never_changed_and_more_keep_to_the_limits() {
    for (reduces, flags, advised) in [(1, "--min-reduces 4", 1), (8, "--min-reduces 10", 10), (8, "--max-reduces 6", 6)]
    {
        let home = Home::new();
        let advice =
            Schedule::of(&home, &Job { reduces, ..oversized("load") }).advice(&format!("--deadline 1h {flags}"));
        assert_eq!(setting(&advice, "mapreduce.job.reduces"), Some(advised.to_string()), "{advice}");
    }
}

#[test]
fn a_hive_query_gets_one_set_of_settings_for_all_its_stages() {
    let home = Home::new();
    let history = History::new(&home);
    let run = |hour: i64, advice: &serde_json::Value| {
        let stages = [1, 2].map(|stage| following(&oversized("q").in_hive("sales", stage, hour), advice));
        history.in_turn(hour * HOUR, 2, stages);
        home.run("learn h").succeeded();
    };
    (0..4).for_each(|hour| run(hour, &json!({"settings": []})));
    let pipeline = learned_pipeline(&home);
    for (hour, slots) in [(4, 16), (5, 8), (6, 8)] {
        let advice = home.answer(&format!("advise {pipeline} --deadline 12m {SIZES} --timeout 4m"));
        assert_eq!(advice["settings"][0], format!("--hiveconf mapreduce.job.running.map.limit={slots}"));
        run(hour, &advice);
    }
    let stage = home.json("programs")[0]["program"].as_str().unwrap().to_owned();
    let advice = home.answer(&format!("advise {stage} --timeout 4m"));
    assert!(settings(&advice).is_empty() && advice["reason"].as_str().unwrap().contains(&pipeline), "{advice}");
}

#[test]
fn an_execution_that_was_resumed_at_its_last_stage_does_not_count_as_a_fast_one() {
    let advice_with = |resumed: usize| {
        let home = Home::new();
        let history = History::new(&home);
        for hour in 0..4 + resumed as i64 {
            let stages = [1, 2].map(|stage| oversized("q").in_hive("sales", stage, hour));
            history.in_turn(hour * HOUR, 2, stages.into_iter().skip(usize::from(hour >= 4)));
        }
        let pipeline = learned_pipeline(&home);
        home.answer(&format!("advise {pipeline} --timeout 4m"))
    };
    let (clean, resumed) = (advice_with(0), advice_with(3));
    assert!(number(&clean["seconds"]) > 120.0, "{clean}");
    assert_eq!(resumed["seconds"], clean["seconds"], "{resumed}");
    assert_eq!(setting(&resumed, "mrforecast.baseline"), setting(&clean, "mrforecast.baseline"));
}

#[test]
fn executions_from_before_a_stage_was_added_do_not_count_as_fast_ones() {
    let advice_from = |first_hour: i64| {
        let home = Home::new();
        let history = History::new(&home);
        for hour in first_hour..20 {
            let stages = [1, 2, 3].map(|stage| oversized("q").in_hive("sales", stage, hour));
            history.in_turn(hour * HOUR, 2, stages.into_iter().take(if hour < 13 { 2 } else { 3 }));
        }
        let pipeline = learned_pipeline(&home);
        home.answer(&format!("advise {pipeline} --timeout 4m"))
    };
    let (without_old, with_old) = (advice_from(13), advice_from(0));
    assert!(number(&without_old["seconds"]) > 180.0, "{without_old}");
    assert_eq!(with_old["seconds"], without_old["seconds"], "{with_old}");
}

#[test]
fn spark_gets_whole_executors_repeats_its_lower_bounds_and_learns_from_a_failure() {
    const ELASTIC: &[(&str, &str)] = &[
        ("spark.dynamicAllocation.enabled", "true"),
        ("spark.dynamicAllocation.minExecutors", "8"),
        ("spark.executor.instances", "8"),
    ];
    let home = Home::new();
    let run = |number: u32, executors: i64, advised: Vec<(String, String)>, fails: bool| {
        let advised = advised.into_iter().map(|(key, value)| (&*key.leak(), &*value.leak()));
        let properties = Vec::from_iter(ELASTIC.iter().copied().chain(advised)).leak();
        EventLog { executors, tasks: 16, properties, fails, ..EventLog::new("load", number) }
            .write(&home, &format!("h/application_1772323200000_{number:04}"));
        home.run("learn h").succeeded();
    };
    run(1, 8, Vec::new(), false);
    for (number, executors, fails) in [(2, 4, false), (3, 2, true), (4, 4, false), (5, 4, false)] {
        let advice = home.answer("advise etl.load --deadline 1h --timeout 4m");
        assert_eq!(advice["map_slots"], 2 * executors, "{advice}");
        for key in ["spark.dynamicAllocation.maxExecutors", "spark.dynamicAllocation.minExecutors"] {
            assert_eq!(setting(&advice, key), Some(executors.to_string()), "{advice}");
        }
        assert!(advice["settings"].as_array().unwrap().contains(&json!(format!("--num-executors {executors}"))));
        run(number, executors, settings(&advice), fails);
    }
    assert_eq!(home.answer("advise etl.load --format hadoop --timeout 4m")["map_slots"], json!(null));
}

#[test]
fn a_stem_stands_for_the_program_that_has_replaced_its_others() {
    let home = Home::new();
    let [old, new] = ["Old", "New"].map(|class| oversized("load").with("mapreduce.job.map.class", class));
    let mut schedule = Schedule::of(&home, &old);
    schedule.run(&new);
    assert!(schedule.advice("")["reason"].as_str().unwrap().contains("has 2 programs"));
    schedule.run(&new);
    assert_eq!(schedule.advice("")["program"], home.json("runs").last().unwrap()["program"]);
}

#[test]
fn a_command_that_also_runs_another_program_gets_no_more_advice() {
    let (home, job) = (Home::new(), oversized("load"));
    let mut schedule = Schedule::of(&home, &job);
    let advice = schedule.follow(&job, "--deadline 1h");
    schedule.run(&following(&Job { fails: true, error: OUT_OF_MEMORY, ..oversized("join") }, &advice));
    let advice = schedule.advice("--deadline 1h");
    assert!(settings(&advice).is_empty() && advice["reason"].as_str().unwrap().contains("etl.join"), "{advice}");
}

#[test]
fn another_program_with_a_pipelines_advice_is_noticed_if_the_first_job_has_no_tag() {
    let home = Home::new();
    let history = History::new(&home);
    let stages = |hour: i64| [1, 2].map(|stage| oversized("q").in_hive("sales", stage, hour));
    for hour in 0..4 {
        history.in_turn(hour * HOUR, 2, stages(hour));
    }
    let pipeline = learned_pipeline(&home);
    let ask = || home.answer(&format!("advise {pipeline} --deadline 1h --timeout 4m"));
    let (advice, [untagged, second]) = (ask(), stages(4));
    history.in_turn(4 * HOUR, 2, [untagged, following(&second, &advice), following(&oversized("join"), &advice)]);
    home.run("learn h").succeeded();
    let advice = ask();
    assert!(settings(&advice).is_empty() && advice["reason"].as_str().unwrap().contains("etl.join"), "{advice}");
}

#[test]
fn the_jobs_own_reducers_and_slots_are_taken_from_a_run_without_advice() {
    let (home, job) = (Home::new(), Job { reduces: 8, ..oversized("load") });
    let mut schedule = Schedule::of(&home, &job);
    schedule.follow(&job, "--deadline 1h");
    schedule.run(&Job { reduces: 1, slots: 20, ..job }.with("mapreduce.job.running.map.limit", 20));
    let advice = schedule.advice("--deadline 1h");
    assert_eq!(advice["reduces"], 1);
    assert!(setting(&advice, "mrforecast.baseline").unwrap().ends_with("slots:20"), "{advice}");
}
