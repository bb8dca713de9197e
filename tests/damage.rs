//! Damage to the state is noticed, costs only what it hit, and is made good from the history.

use std::collections::BTreeMap;
use std::fs;

use serde_json::json;

use crate::support::command::{Home, Output, assert_fields};
use crate::support::daemon::Daemon;
use crate::support::made_up::{History, Job};
use crate::support::now_ms;
use crate::support::state::{DATABASE, run_counts};

const PAGE_BYTES: usize = 4096;

/// Five days of a pipeline of two stages, and a program beside it.
fn home_with_pipeline() -> Home {
    let home = Home::new();
    let history = History::from(&home, now_ms() - 5 * 86_400_000);
    for day in 0..5 {
        history.in_turn(
            day * 86_400,
            10,
            ["load", "report"].map(|name| Job::new(name, 2, 50 + day).in_pipeline("night")),
        );
        history.run(day * 86_400 + 500, &Job::new("tidy", 3, 20));
    }
    home.write("c.toml", "deadlines = [{ name = 'd', program = 'etl.load', max_duration = '1h' }]");
    home
}

/// Runs a daemon until it has read the history, and stops it cleanly.
fn serve_once(home: &Home) {
    let mut daemon = Daemon::start(home, "--config c.toml --history h");
    daemon.caught_up();
    daemon.until_state("d", "waiting");
    assert_eq!(daemon.process.stop(), Some(0));
}

fn put_database(home: &Home, content: &[u8]) {
    fs::remove_dir_all(home.path(DATABASE).parent().unwrap()).unwrap();
    home.write(DATABASE, content);
}

/// `.ci/full` sets `BIT_FLIPS` to 1,000.
/// Cuts short the stored record of the last run of `etl.load`.
fn cut_last_record(home: &Home) {
    let cut = "UPDATE records SET job = substr(job, 1, 100) WHERE key = (SELECT max(key) FROM runs WHERE program = 'etl.load')";
    rusqlite::Connection::open(home.path(DATABASE)).unwrap().execute(cut, []).unwrap();
}

#[test]
fn no_flipped_bit_changes_an_answer_silently() {
    let home = home_with_pipeline();
    home.run("learn data/odd").succeeded();
    serve_once(&home);
    let sound = fs::read(home.path(DATABASE)).unwrap();
    let questions = ["programs", "pipelines", "deadlines", "plan etl.tidy", "plan --queue root --mapreduce-only"];
    let ask = || questions.map(|question| home.run(&format!("{question} --json")));
    let (answers, mut random, mut tally) = (ask(), fastrand::Rng::with_seed(15), BTreeMap::<&str, u32>::new());
    assert!(answers.iter().all(|answer| answer.code == 0 && !answer.stdout.is_empty()), "{answers:?}");
    for flip in 0..std::env::var("BIT_FLIPS").map_or(40, |flips| flips.parse().unwrap()) {
        // Most of a small state's bytes are unused, so every other flip is in one that is not zero.
        let at =
            std::iter::repeat_with(|| random.usize(..sound.len())).find(|&at| flip % 2 == 0 || sound[at] != 0).unwrap();
        let mut damaged = sound.clone();
        damaged[at] ^= 1 << random.u8(..8);
        put_database(&home, &damaged);
        for (answer, right) in ask().iter().zip(&answers) {
            let is_reported = answer.stderr != right.stderr
                && answer.stderr.contains("mrforecast.db")
                && ["damaged", "format", "not a mrforecast"].iter().any(|word| answer.stderr.contains(word));
            assert!(answer.stdout == right.stdout || is_reported, "byte {at}: {answer:?}\nand not {right:?}");
            assert!(!answer.stderr.contains("panicked"), "byte {at}: {answer:?}");
            let kind = match answer {
                Output { code: 0, stdout, .. } if *stdout == right.stdout => "the same answer",
                Output { code: 0, .. } => "another answer, with a warning",
                _ => "an error",
            };
            *tally.entry(kind).or_default() += 1;
        }
        assert_eq!(home.run("verify").code, 1, "byte {at}");
    }
    println!("{tally:?}");
    // A question fails only where the structure that it needs is broken.
    assert!(tally.get("an error").unwrap_or(&0) * 5 < tally["the same answer"], "{tally:?}");
}

#[test]
fn verify_finds_damage_to_any_page_of_a_backup_and_writes_nothing() {
    let home = home_with_pipeline();
    home.run("learn h").succeeded();
    home.run("backup copy.db").succeeded();
    assert_fields(&home.answer("verify copy.db"), json!({"ok": true, "runs": 15, "problems": []}));
    let sound = fs::read(home.path("copy.db")).unwrap();
    for page in 0..sound.len() / PAGE_BYTES {
        let mut damaged = sound.clone();
        damaged[page * PAGE_BYTES..][..PAGE_BYTES].fill(0);
        home.write("bad/copy.db", &damaged);
        let found = home.run("verify bad/copy.db --json");
        assert!(found.code == 1 && found.lines()[0]["ok"] == false, "page {page}: {found:?}");
        assert!(
            fs::read(home.path("bad/copy.db")).unwrap() == damaged
                && fs::read_dir(home.path("bad")).unwrap().count() == 1
        );
    }
    home.run("verify nowhere.db").failed(1, "cannot read nowhere.db");
}

#[test]
fn a_cut_record_costs_only_its_run_which_is_read_again() {
    let home = home_with_pipeline();
    serve_once(&home);
    cut_last_record(&home);

    assert_eq!(run_counts(&home, "")[1..], ["etl.report 5", "etl.tidy 5"]);
    for question in ["pipelines", "plan --queue root --mapreduce-only --last 6d", "predict etl.load"] {
        assert!(home.run(question).succeeded().stderr.contains("_0013 is damaged"), "{question}");
    }
    home.run("backup copy.db").failed(1, "is damaged");
    assert_fields(&home.run("verify --json").lines()[0], json!({"ok": false, "runs": 14}));

    let mut daemon = Daemon::start(&home, "--config c.toml");
    daemon.until_state("d", "waiting");
    assert!(daemon.until_sum("runs_set_aside", 1).sum("state_damage_timestamp_seconds").is_some());
    assert_eq!(daemon.get("-/ready").0, 200);
    daemon.process.stop();
    assert_fields(&home.answer("verify"), json!({"ok": true, "runs": 14, "runs_set_aside": 1}));
    serve_once(&home);
    assert_fields(&home.answer("verify"), json!({"ok": true, "runs": 15, "runs_set_aside": 0}));
}

#[test]
fn damage_under_a_running_daemon_is_repaired() {
    let home = home_with_pipeline();
    serve_once(&home);
    let daemon = Daemon::start(&home, "--config c.toml --history h");
    daemon.caught_up();
    cut_last_record(&home);
    assert_eq!(daemon.get("api/v1/program?program=etl.load").0, 200);
    daemon.until_logged("is set aside");
    daemon.until_sum("jobs_ingested_total", 1);
    assert_eq!(daemon.until_sum("runs_set_aside", 0).value("model_runs etl.load"), 5.0);
}

#[test]
fn damaged_deadline_memory_stops_no_start() {
    let home = home_with_pipeline();
    serve_once(&home);
    let cut = "UPDATE deadlines SET value = substr(value, 1, 20)";
    rusqlite::Connection::open(home.path(DATABASE)).unwrap().execute(cut, []).unwrap();
    let daemon = Daemon::start(&home, "--config c.toml --history h");
    daemon.until_state("d", "waiting");
    daemon.until_logged("`d progress` of the deadlines is damaged");
}

#[test]
fn writes_that_are_lost_with_the_log_are_reported_once_and_read_again() {
    let home = home_with_pipeline();
    Daemon::start(&home, "--history h").until_sum("model_runs", 15);
    let log = home.path(format!("{DATABASE}-wal"));
    let mut content = fs::read(&log).unwrap();
    content[5000] ^= 1;
    fs::write(&log, content).unwrap();
    assert!(home.run("programs").stderr.contains("are lost, with 15 runs"));
    assert_eq!(home.run("verify").code, 1);

    let daemon = Daemon::start(&home, "--history h");
    daemon.until_logged("are lost, with 15 runs");
    assert!(daemon.until_sum("model_runs", 15).sum("state_damage_timestamp_seconds").is_some());
    assert_eq!(home.run("programs").succeeded().stderr, "");
}

#[test]
fn a_start_repairs_a_flipped_bit_in_any_page() {
    let home = home_with_pipeline();
    home.run("learn h").succeeded();
    let sound = fs::read(home.path(DATABASE)).unwrap();
    for page in 0..sound.len() / PAGE_BYTES {
        let mut damaged = sound.clone();
        // The last byte is the checksum's, so every row stays sound.
        damaged[(page + 1) * PAGE_BYTES - 1] ^= 1;
        put_database(&home, &damaged);
        assert_eq!(home.run("verify").code, 1, "page {page}");
        assert!(home.run("learn h").succeeded().stderr.contains("is damaged"), "page {page}");
        assert_fields(&home.answer("verify"), json!({"ok": true, "runs": 15}));
    }
}

#[test]
fn the_loss_of_the_whole_database_is_reported() {
    let home = home_with_pipeline();
    serve_once(&home);
    fs::remove_file(home.path(DATABASE)).unwrap();
    let daemon = Daemon::start(&home, "--history h");
    daemon.until(|page| page.sum("state_damage_timestamp_seconds").is_some());
    daemon.until_logged("mrforecast.db is gone, after 15 runs");
}
