//! `explain`, on runs with planted causes, on real history, and on pipelines and deadlines.

use fastrand::Rng;
use serde_json::Value;

use crate::support::command::{Home, number};
use crate::support::data::corpus;
use crate::support::made_up::{History, Job};
use crate::support::planted::{Engine, Work, noise};
use crate::support::scenarios::troubled_nights;
use crate::support::{DAY, START_MS};

const CAUSES: [&str; 9] = [
    "larger_input",
    "fewer_slots",
    "fewer_reduces",
    "skew",
    "straggler",
    "slow_host",
    "slow_tasks",
    "retry",
    "queue_full",
];
/// A planted cause must lengthen the run by this share by itself.
const LEAST_EFFECT: f64 = 0.25;

/// The work with a cause planted in it. The strength lies between 0 and 1.
fn planted(work: Work, cause: &str, strength: f64) -> Work {
    let scaled = |count: usize, ratio: f64| ((count as f64 * ratio).round() as usize).max(1);
    match cause {
        "larger_input" => Work { maps: scaled(work.maps, 1.4 + 1.5 * strength), ..work },
        "fewer_slots" => Work { slots: scaled(work.slots, 0.65 - 0.4 * strength), ..work },
        "fewer_reduces" => Work { reduces: scaled(work.reduces, 0.5 - 0.35 * strength), ..work },
        "skew" => Work { skew: 3.0 + 9.0 * strength, ..work },
        "straggler" => Work { straggler: 3.0 + 5.0 * strength, ..work },
        "slow_host" => Work { slow_host: Some((1, 2.0 + 2.0 * strength)), ..work },
        "slow_tasks" => Work { task_ratio: 1.3 + 1.2 * strength, ..work },
        "retry" => Work { failures: 1 + (2.99 * strength) as usize, ..work },
        _ => Work { extra_wait_seconds: 60.0 + 300.0 * strength, ..work },
    }
}

/// Plants this cause, and in every second run another. Returns the work, and the cause that costs the most by itself.
fn with_causes(work: Work, first: &'static str, random: &mut Rng, seed: u64) -> Option<(Work, &'static str)> {
    let second = random.choice(CAUSES).filter(|&cause| cause != first && random.bool());
    let chosen: Vec<_> = [first].into_iter().chain(second).map(|cause| (cause, random.f64())).collect();
    let effect = |&(cause, strength): &(&str, f64)| {
        planted(work, cause, strength).schedule(seed).end_ms as f64 / work.schedule(seed).end_ms as f64 - 1.0
    };
    let largest = chosen.iter().max_by(|one, other| effect(one).total_cmp(&effect(other)))?.0;
    let both = chosen.iter().fold(work, |work, &(cause, strength)| planted(work, cause, strength));
    chosen.iter().all(|it| effect(it) >= LEAST_EFFECT).then_some((both, largest))
}

#[track_caller]
fn causes(answer: &Value) -> Vec<&str> {
    let causes = answer["causes"].as_array().unwrap();
    let seconds: Vec<f64> = causes.iter().map(|it| number(&it["seconds"])).collect();
    if !causes.is_empty() {
        let excess = number(&answer["seconds"]) - number(&answer["usual_seconds"]);
        assert!(
            (seconds.iter().sum::<f64>() - excess).abs() < 0.01 && seconds.is_sorted_by(|one, next| one >= next),
            "{answer}"
        );
    }
    causes.iter().map(|it| it["cause"].as_str().unwrap()).collect()
}

/// `EXPLAIN_SEED` chooses other programs.
#[test]
fn the_first_cause_is_right_in_nine_of_ten_and_ordinary_runs_get_none() {
    let random = &mut Rng::with_seed(std::env::var("EXPLAIN_SEED").map_or(21, |seed| seed.parse().unwrap()));
    let home = Home::new();
    let mut runs = Vec::new();
    let mut count = 0;
    for (program, engine) in [Engine::MapReduce, Engine::Spark, Engine::Tez].repeat(9).into_iter().enumerate() {
        let (usual, name) =
            (Work::random(random), format!("load {}x", "abcdefghijklmnopqrstuvwxyz_".as_bytes()[program] as char));
        // Six ordinary runs come first, and then two before each planted one. The last of each two is explained.
        for turn in 0..6 + 3 * CAUSES.len() {
            let work = Work { maps: (usual.maps as f64 * noise(random, 0.03)).round() as usize, ..usual };
            let seed = random.u64(..);
            let cause = turn.checked_sub(6).filter(|turn| turn % 3 == 2).map(|turn| CAUSES[turn / 3]);
            let with_cause = cause.and_then(|cause| (0..20).find_map(|_| with_causes(work, cause, random, seed)));
            count += 1;
            let id = with_cause.map_or(work, |(work, _)| work).schedule(seed).write(&home, engine, &name, count);
            if with_cause.is_some() || (turn > 6 && turn % 3 == 1) {
                runs.push((id, with_cause.map(|(_, cause)| cause)));
            }
        }
    }
    home.run("learn h").succeeded();
    let (mut wrong, mut false_alarms) = (0, 0);
    for (id, expected) in &runs {
        let answer = home.answer(&format!("explain {id}"));
        if causes(&answer).first() != expected.as_ref() {
            println!(
                "{id}: {expected:?}, and not {:?}",
                Vec::from_iter(answer["causes"].as_array().unwrap().iter().map(|it| format!(
                    "{} {:.0}",
                    it["cause"].as_str().unwrap(),
                    number(&it["seconds"])
                )))
            );
            *if expected.is_some() { &mut wrong } else { &mut false_alarms } += 1;
        }
    }
    let with_cause = runs.iter().filter(|(_, cause)| cause.is_some()).count();
    let ordinary = runs.len() - with_cause;
    println!(
        "the first cause is wrong in {wrong} of {with_cause}; {false_alarms} of {ordinary} ordinary runs get a cause"
    );
    assert!(with_cause >= 200 && wrong * 10 <= with_cause && false_alarms * 20 <= ordinary);
}

#[test]
fn two_real_hive_jobs_had_fewer_reducers() {
    let Some(hive) = corpus("hive-2.6") else { return };
    let home = Home::new();
    home.link("h", &hive);
    home.run("learn h");
    for id in ["job_1475401111718_0194", "application_1475401111718_0218"] {
        let answer = home.answer(&format!("explain {id}"));
        assert_eq!(causes(&answer).first(), Some(&"fewer_reduces"), "{answer}");
    }
}

#[test]
fn a_cause_names_the_changed_setting_the_holder_of_the_queue_or_the_host() {
    let home = Home::new();
    let history = History::new(&home);
    let usual = Job::new("load", 8, 60).with("mapreduce.job.running.map.limit", 8);
    (0..6).for_each(|day| _ = history.run(day * DAY, &usual));
    history
        .run(6 * DAY, &Job { slots: 2, conf: Vec::new(), ..usual.clone() }.with("mapreduce.job.running.map.limit", 2));
    let limited = history.last_id();

    let work = Work::random(&mut Rng::with_seed(1));
    let write =
        |work: Work, name: &str, number: i64| work.schedule(number as u64).write(&home, Engine::Spark, name, number);
    (101..107).for_each(|number| _ = write(work, "daily", number));
    let slowed = [107, 108].map(|number| write(Work { slow_host: Some((1, 4.0)), ..work }, "daily", number));
    let queued = write(Work { extra_wait_seconds: 7500.0, ..work }, "daily", 120);
    write(work, "greedy", 121);
    home.run("learn h").succeeded();
    for (id, cause, words) in [
        (
            &limited,
            "fewer_slots",
            "had 2 slots, against 8 usually; mapreduce.job.running.map.limit was 2, and is usually 8",
        ),
        (&slowed[1], "slow_host", "on node1 took"),
        (&slowed[1], "slow_host", "also slowed 1 other run"),
        (&queued, "queue_full", "held by etl.greedy"),
    ] {
        let answer = home.answer(&format!("explain {id}"));
        assert!(
            causes(&answer)[0] == cause && answer["causes"][0]["detail"].as_str().unwrap().contains(words),
            "{answer}"
        );
    }
    home.run("explain job_1_0001").failed(2, "no stored run has the id");
    assert_eq!(home.answer("explain etl.load")["job_id"], limited);
    assert_eq!(causes(&home.answer("explain etl.load --at 2026-03-04")), [""; 0]);
}

#[test]
fn a_run_without_tasks_is_explained_by_its_size() {
    let home = Home::new();
    home.write(
        "r.csv",
        "program,seconds,maps,map_slots\np,100,40,10\np,102,40,10\np,190,80,10\np,99,40,10\np,101,40,10\np,380,40,2\n",
    );
    home.run("learn r.csv").succeeded();
    assert_eq!(causes(&home.answer("explain p"))[0], "fewer_slots");
}

#[test]
fn a_pipeline_and_a_deadline_are_explained_along_the_critical_path() {
    let home = Home::new();
    troubled_nights(&home, START_MS);
    home.run("learn h").succeeded();
    for (day, of_pipeline, of_deadline) in [
        (6, None, None),
        (7, None, Some("late_start")),
        (8, Some("retry"), Some("retry")),
        (9, None, Some("not_started")),
        (10, Some("fewer_slots"), Some("fewer_slots")),
    ] {
        for (subject, expected) in [("pipeline:night", of_pipeline), ("--deadline morning", of_deadline)] {
            let answer = home.answer(&format!(
                "explain {} --at 2026-03-{day:02}T01:10 --config c.toml",
                subject.replace(":", ":etl.")
            ));
            assert_eq!(causes(&answer).first().copied(), expected, "{day} {subject}: {answer}");
        }
    }
    let last = home.answer("explain pipeline:etl.night");
    assert!(
        last["critical_path"].as_array().unwrap().len() == 3
            && last["causes"][0]["detail"].as_str().unwrap().contains("etl.join"),
        "{last}"
    );
    home.run("explain --deadline morning").failed(2, "give the --config");
    assert_eq!(home.answer("pipelines")["retries"], 1);
    let executions = home.json("runs pipeline:etl.night --failed");
    assert!(executions.len() == 1 && executions[0]["status"].is_null(), "{executions:?}");
}
