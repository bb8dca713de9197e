//! The state folder: old ones open, bad ones are left alone, and a backup is whole.

use std::fs;

use serde_json::json;

use crate::support::command::{Home, assert_fields, number};
use crate::support::daemon::Daemon;
use crate::support::data::files;
use crate::support::has_program;
use crate::support::made_up::{History, Job};
use crate::support::state::{DATABASE, run_counts, with_released_state};

/// A CSV of this many runs of each program.
fn runs_of(programs: &[&str], numbers: std::ops::Range<u32>) -> String {
    let row = |(program, number): (&&str, u32)| format!("{program},100,4,8,{}\n", 1_700_000_000 + number * 600);
    let rows = programs.iter().flat_map(|program| numbers.clone().map(move |number| (program, number)));
    "program,seconds,map_slots,maps,finished_at\n".to_owned() + &String::from_iter(rows.map(row))
}

#[test]
fn a_migrated_state_has_the_schema_of_a_new_one() {
    let schema = |home: Home| -> Vec<(String, Option<String>)> {
        home.run("programs").succeeded();
        let database = rusqlite::Connection::open(home.path(DATABASE)).unwrap();
        let mut query = database.prepare("SELECT name, sql FROM sqlite_schema ORDER BY name").unwrap();
        query.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
    };
    let new = schema(Home::with_sample());
    assert!(new.iter().any(|(name, _)| name == "records"), "{new:?}");
    assert_eq!(schema(with_released_state("1")), new);
}

#[test]
fn a_state_of_format_1_opens_whole() {
    let home = with_released_state("1");
    let counts = || run_counts(&home, "");
    let expected = fs::read_to_string(home.path("data/states/1/programs.txt")).unwrap();
    assert_eq!(counts(), Vec::from_iter(expected.lines()));
    assert_fields(&home.answer("predict typed"), json!({"instance_type": "m5.xlarge", "maps": 40}));
    assert_fields(&home.answer("pipelines pipeline:nightly"), json!({"pipeline": "pipeline:nightly"}));
    assert_eq!(home.answer("deadlines --config data/states/1/config.toml")["deadline"], "morning");
    // This reads every timeline of the period, and the queues' minutes.
    assert!(home.answer("plan --queue root --from 2026-12-25 --to 2026-12-27")["jobs"].as_u64() > Some(50));

    let daemon =
        Daemon::start(&home, "--config data/states/1/config.toml --history data/mapreduce-sample --history data/odd");
    daemon.caught_up();
    assert_eq!(daemon.until_sum("store_up", 1).sum("jobs_ingested_total"), Some(0.0));
    drop(daemon);
    // Other rules derive every run again from its record.
    home.write(
        "other.toml",
        fs::read_to_string(home.path("data/states/1/config.toml")).unwrap() + "[[rules]]\nstem = 'a'\nname = 'none'",
    );
    assert!(home.run("programs --config other.toml").succeeded().stderr.contains("regrouping"));
    assert_eq!(counts(), Vec::from_iter(expected.lines()));
}

#[test]
fn a_damaged_or_newer_state_is_reported_and_never_overwritten() {
    let home = Home::with_sample();
    let (sound, journal) = (fs::read(home.path(DATABASE)).unwrap(), home.path(format!("{DATABASE}-wal")));
    let with = |at: usize, bytes: &[u8]| [&sound[..at], bytes, &sound[at + bytes.len()..]].concat();
    for (content, message) in [
        (Vec::new(), "damaged"),
        (sound[..1].to_vec(), "damaged"),
        (with(0, b"no database"), "damaged"),
        (sound[..sound.len() / 2].to_vec(), "damaged"),
        (with(sound.len() / 8192 * 4096, &[0xa5; 3 * 4096]), "damaged"),
        (with(60, &99u32.to_be_bytes()), "format 99"),
    ] {
        home.write(DATABASE, &content);
        for line in ["serve --listen 127.0.0.1:0 --history data/odd", "learn data/odd"] {
            home.run(line).failed(1, message).failed(1, "mrforecast.db");
            assert!(fs::read(home.path(DATABASE)).unwrap() == content, "{line} on {message}");
        }
    }

    // A killed daemon leaves a journal, which closing would copy into the file.
    home.write(DATABASE, &sound);
    Daemon::start(&home, "").until_sum("model_runs", 72);
    let damaged = with(sound.len() / 8192 * 4096, &[0xa5; 3 * 4096]);
    home.write(DATABASE, &damaged);
    for line in ["serve --listen 127.0.0.1:0", "forget root.sort", "programs", "backup copy"] {
        let code = home.run(line).code;
        assert!(fs::read(home.path(DATABASE)).unwrap() == damaged && journal.metadata().unwrap().len() > 0, "{line}");
        assert!(code == 1 || !line.starts_with(['s', 'f']), "{line}");
    }
}

#[test]
fn a_clean_stop_leaves_all_in_one_file() {
    let home = Home::new();
    let mut daemon = Daemon::start(&home, "--history data/mapreduce-sample");
    daemon.caught_up();
    assert_eq!(daemon.process.stop(), Some(0));
    home.write("copy/mrforecast.db", fs::read(home.path(DATABASE)).unwrap());
    assert_eq!(home.json("programs --state copy").iter().map(|it| number(&it["runs"])).sum::<f64>(), 72.0);
}

#[test]
fn a_large_state_is_checked_while_it_is_served_and_written_only_if_sound() {
    let home = Home::with_sample();
    let sound = fs::read(home.path(DATABASE)).unwrap();
    let write_large = |content: &[u8]| {
        home.write(DATABASE, content);
        fs::File::options().write(true).open(home.path(DATABASE)).unwrap().set_len(300 << 20).unwrap();
    };
    let mut damaged = sound.clone();
    damaged[sound.len() / 8192 * 4096..][..3 * 4096].fill(0xa5);
    write_large(&damaged);
    home.run("serve --listen 127.0.0.1:0 --history data/odd").failed(1, "checking the state").failed(1, "damaged");
    assert!(fs::read(home.path(DATABASE)).unwrap().starts_with(&damaged));
    assert_eq!(home.path(format!("{DATABASE}-wal")).metadata().map_or(0, |journal| journal.len()), 0);

    write_large(&sound);
    let daemon = Daemon::start(&home, "--history data/odd");
    daemon.until_logged("the state is sound");
    assert!(daemon.caught_up().sum("jobs_ingested_total") > Some(0.0));
}

#[test]
fn a_backup_during_a_backlog_carries_on_to_the_same_end() {
    let home = Home::new();
    home.run("backup none.db").failed(1, "there is no state");
    let daemon = Daemon::start(&home, "--history data/mapreduce-sample");
    daemon.until(|page| page.sum("jobs_ingested_total") > Some(0.0));
    fs::create_dir(home.path("restored")).unwrap();
    home.run("backup restored/mrforecast.db").succeeded();
    home.run("backup restored/mrforecast.db").failed(1, "exists");
    assert!(!home.json("programs --state restored").is_empty());
    let restored = Daemon::start(&home, "--history data/mapreduce-sample --state restored");
    assert_eq!(restored.caught_up().of_programs(), daemon.caught_up().of_programs());
}

#[test]
fn a_migration_redacts_what_is_stored_and_keeps_every_run_and_count() {
    let home = with_released_state("1-secrets");
    let counts = run_counts(&home, "");
    assert!(counts.contains(&"etl.clean 4".to_owned()) && counts.contains(&"etl.tagged 4".to_owned()), "{counts:?}");
    assert_fields(&home.answer("verify"), json!({"ok": true, "runs": 29, "format": 2}));
    assert_eq!(counts.len(), 8);
    let totals = |it: &serde_json::Value| json!([it["deadline"], it["state"], it["met_total"], it["missed_total"]]);
    assert_eq!(
        Vec::from_iter(home.json("deadlines").iter().map(totals)),
        [json!(["each", "missed", 6, 2]), json!(["morning", "missed", 0, 1])]
    );
    // This covers the copy for a rollback too.
    assert_fields(&home.answer(&format!("verify {DATABASE}.format-1")), json!({"ok": true, "runs": 29, "format": 1}));
    assert!(!home.state_bytes().contains("hunter2"));
}

#[test]
fn a_damaged_run_or_deadline_blocks_no_upgrade() {
    let home = with_released_state("1");
    let database = rusqlite::Connection::open(home.path(DATABASE)).unwrap();
    database
        .execute_batch(
            "UPDATE records SET job = substr(job, 1, 100) WHERE key = (SELECT min(key) FROM runs WHERE program GLOB '*sort*');
             UPDATE settings SET value = substr(value, 1, 50) WHERE name = 'deadlines';",
        )
        .unwrap();
    drop(database);
    assert_eq!(home.run("verify --json").lines()[0]["problems"].as_array().unwrap().len(), 2);
    let first = home.run("forget root.join").succeeded().stderr;
    assert!(first.contains("is set aside") && first.contains("deadlines is damaged"), "{first}");
    assert!(run_counts(&home, "").contains(&"root.sort.d279c632 16".to_owned()));

    let daemon = Daemon::start(&home, "--config data/states/1/config.toml --history data/mapreduce-sample");
    assert_eq!(daemon.until_sum("jobs_ingested_total", 1).value("runs_set_aside"), 0.0);
    assert!(run_counts(&home, "").contains(&"root.sort.d279c632 17".to_owned()));
}

#[test]
fn a_migration_waits_for_an_older_daemon_and_leaves_a_broken_state_alone() {
    let home = with_released_state("1");
    let old = fs::read(home.path(DATABASE)).unwrap();
    let lock = fs::File::create(home.path(DATABASE).with_file_name("serve.lock")).unwrap();
    lock.lock().unwrap();
    home.run("programs").failed(1, "older daemon");
    drop(lock);
    let mut broken = old.clone();
    broken[old.len() / 8192 * 4096..][..3 * 4096].fill(0xa5);
    home.write(DATABASE, &broken);
    home.run("programs").failed(1, "damaged");
    assert!(fs::read(home.path(DATABASE)).unwrap() == broken);
}

#[test]
fn a_question_writes_nothing_whatever_its_config() {
    let home = Home::with_sample();
    let folder = || {
        Vec::from_iter(files(home.path(DATABASE).parent().unwrap()).into_iter().map(|it| (fs::read(&it).unwrap(), it)))
    };
    let (before, counts) = (folder(), run_counts(&home, ""));
    home.write("draft.toml", "rules = [{ stem = 'draft', name = '.*' }]\nretention = { max_runs = 1 }");
    for question in [
        "pipelines",
        "deadlines",
        "evaluate",
        "plan --queue root",
        "inspect data/odd",
        "verify",
        "check-config",
        "runs",
        "report",
        "explain job_202612250935_0001",
        "advise root.sort",
        "suggest-deadlines",
    ] {
        assert_ne!(home.run(&format!("{question} --config draft.toml")).code, 2, "{question}");
    }
    assert!(run_counts(&home, "--config draft.toml").iter().all(|program| program.starts_with("draft.")));
    assert!(folder() == before);
    assert_eq!(run_counts(&home, ""), counts);
}

#[test]
fn retention_is_remembered_and_a_lower_limit_says_what_it_removes() {
    let home = Home::new();
    home.write("c.toml", "retention = { max_runs_per_program = 20000 }");
    home.write("many.csv", runs_of(&["a"], 0..10_100));
    home.write("one.csv", runs_of(&["a"], 10_100..10_101));
    home.run("learn many.csv --config c.toml").succeeded();
    assert_fields(&home.answer("learn one.csv"), json!({"added": 1, "removed": 0}));

    home.write("c.toml", "retention = { max_runs_per_program = 10000 }");
    let warning = "will remove the oldest 101 of the 10101 stored runs";
    let notes = home.run("check-config c.toml").succeeded().stderr;
    assert!(notes.contains(warning) && notes.contains("applies when that program next gets a run"), "{notes}");
    home.write("one.csv", runs_of(&["a"], 10_101..10_102));
    let lowered = home.run("learn one.csv --config c.toml").succeeded();
    assert!(lowered.stderr.contains(warning) && lowered.stdout.contains("102 were removed"), "{lowered:?}");
}

#[test]
fn programs_that_are_merged_keep_all_their_runs() {
    let home = Home::new();
    home.write("c.toml", "retention = { max_runs_per_program = 10 }");
    home.write("both.csv", runs_of(&["a", "b"], 0..8));
    home.run("learn both.csv --config c.toml").succeeded();
    home.write("c.toml", "retention = { max_runs_per_program = 10 }\naliases = { b = 'a' }");
    home.write("one.csv", runs_of(&["a"], 8..9));
    home.run("learn one.csv --config c.toml").succeeded();
    assert_eq!(run_counts(&home, ""), ["a 17"]);
}

#[test]
fn jobs_of_two_masters_that_share_ids_are_all_kept_once() {
    let home = Home::new();
    let (one, other) = (History::new(&home), History::new(&home).in_folder("other"));
    for day in 0..3 {
        one.run(day * 86_400, &Job::new("billing", 1, 50));
        other.run(day * 86_400 + 10, &Job::new("crawl", 2, 5));
    }
    assert_fields(&home.answer("learn h other"), json!({"added": 6}));
    assert_fields(&home.answer("learn other h"), json!({"added": 0}));
    assert_eq!(run_counts(&home, ""), ["etl.billing 3", "etl.crawl 3"]);
}

#[test]
fn forget_asks_first_at_a_terminal() {
    if !has_program("script") {
        return;
    }
    let home = Home::with_sample();
    for (answer, programs) in [("", 4), ("no", 4), ("y", 3)] {
        let line = format!("echo {answer} | script --quiet --return --command \"$0 $*\" /dev/null");
        let output = home.command_under(&["sh", "-c", &line], "forget root.sort").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("Delete all 17 runs of root.sort."), "{output:?}");
        assert_eq!(home.json("programs").len(), programs);
    }
}

#[test]
fn a_backup_syncs_its_folder_after_the_rename() {
    if !has_program("strace") {
        return;
    }
    let home = Home::with_sample();
    fs::create_dir(home.path("backups")).unwrap();
    let traced =
        home.command_under(&["strace", "-y", "-e", "trace=fsync,/rename"], "backup backups/b.db").output().unwrap();
    let calls = String::from_utf8_lossy(&traced.stderr);
    assert!(calls.rsplit_once("rename").unwrap().1.contains("/backups>)"), "{calls}");
}

#[test]
fn forget_applies_nothing_of_its_config() {
    let home = Home::with_sample();
    home.write("draft.toml", "retention.max_runs_per_program = 2\n[[rules]]\nstem = 'all'\nname = '.*'");
    home.run("forget nothing --config draft.toml").failed(2, "nothing");
    assert_fields(&home.answer("learn data/odd"), json!({"removed": 0}));
    assert_eq!(run_counts(&home, "").iter().find(|row| row.starts_with("all")), None);
}

#[test]
fn a_question_is_answered_by_its_own_rules_while_a_daemon_runs() {
    let home = Home::with_sample();
    let _daemon = Daemon::start(&home, "--history data/mapreduce-sample");
    home.write("draft.toml", "[[rules]]\nstem = 'draft'\nname = 'sort .*'");
    let drafts = |flags: &str| run_counts(&home, flags).iter().filter(|row| row.starts_with("draft.")).count();
    assert_eq!((drafts("--config draft.toml"), drafts("")), (1, 0));
}
