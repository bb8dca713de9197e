//! A deadline is neither silent nor false, whatever happens to clocks, files, folders, the config and other users.

use std::fs;

use serde_json::Value;

use crate::support::clock::set_clock;
use crate::support::command::{Home, number};
use crate::support::daemon::Daemon;
use crate::support::data::JobFiles;
use crate::support::deadlines::{resubmitted, time_of_day};
use crate::support::made_up::{History, Job};
use crate::support::state::{DATABASE, run_counts};
use crate::support::{DAY, HOUR, START_MS, eventually, has_program, now_ms};

const DAILY: &str = "finish_by = '06:00'\ntime_zone = 'UTC'";

fn load() -> Job {
    Job::new("load", 2, 600).with("mapreduce.job.map.class", "a.Load")
}

/// A home in which `etl.load` has run at 01:00 on each of days 0 to 7, and is due daily at 06:00.
struct Week(Home);

impl Week {
    fn new() -> Option<Self> {
        let week = has_program("faketime").then(|| Self(Home::new()))?;
        let history = History::new(&week.0);
        (0..8).for_each(|day| _ = history.run(day * DAY + HOUR, &load()));
        week.declare("etl.load", DAILY);
        Some(week)
    }

    fn declare(&self, program: &str, keys: &str) {
        self.0.write("c.toml", format!("history = ['h']\n[[deadlines]]\nname = 'd'\nprogram = '{program}'\n{keys}"));
    }

    /// Adds a run this many seconds after the start, and returns its id.
    fn run(&self, at: i64, job: &Job) -> String {
        let history = History::from(&self.0, START_MS + at * 1000);
        history.run(0, job);
        history.last_id()
    }

    fn start(&self, at: i64, flags: &str) -> Daemon {
        let mut command = self.0.command(&format!("serve --listen 127.0.0.1:0 {flags}"));
        set_clock(&mut command, START_MS + at * 1000);
        Daemon::spawn(command)
    }

    /// Starts a daemon then, waits for this state and these counts of met and missed, and kills it.
    #[track_caller]
    fn expect(&self, at: i64, state: &str, counts: [u32; 2]) -> String {
        let daemon = self.start(at, "--config c.toml");
        daemon.caught_up();
        // Later than any round that began before the history was read.
        let read_at = daemon.until(|page| page.sum("deadlines_evaluated_timestamp_seconds").is_some());
        let read_at = read_at.value("deadlines_evaluated_timestamp_seconds");
        daemon.until(|page| {
            page.value("deadlines_evaluated_timestamp_seconds") > read_at + 1.0
                && page.value(&format!("deadline_state \"{state}\"")) == 1.0
                && ["\"met\"", "\"missed\""].map(|it| page.value(&format!("deadline_outcomes_total {it}")) as u32)
                    == counts
        });
        daemon.log()
    }

    /// The same at noon of day 7, before anything is due.
    fn begin(&self) -> String {
        self.expect(7 * DAY + 12 * HOUR, "waiting", [0, 0])
    }
}

#[test]
fn a_run_from_the_future_is_reported_and_meets_nothing_even_when_its_time_comes() {
    let Some(week) = Week::new() else { return };
    week.run(365 * DAY, &load());
    week.run(9 * DAY + HOUR, &load());
    assert_eq!(week.begin().matches("which is in the future").count(), 2);
    week.expect(8 * DAY + 7 * HOUR, "missed", [0, 1]);
    week.expect(9 * DAY + 7 * HOUR, "missed", [0, 2]);
    week.start(9 * DAY + 8 * HOUR, "").until_sum("runs_from_the_future", 1);
}

#[test]
fn a_clock_that_was_far_ahead_silences_no_later_miss() {
    let Some(week) = Week::new() else { return };
    week.begin();
    week.expect(37 * DAY + 12 * HOUR, "missed", [0, 30]);
    assert!(week.expect(7 * DAY + 13 * HOUR, "waiting", [0, 0]).contains("30 misses of `d` are withdrawn"));
    week.expect(8 * DAY + 7 * HOUR, "missed", [0, 1]);
    week.run(9 * DAY + HOUR, &load());
    week.expect(9 * DAY + 7 * HOUR, "met", [1, 1]);
}

#[test]
fn a_run_that_is_first_seen_after_it_ended_late_shows_as_missed_across_restarts() {
    for limit in [DAILY, "max_duration = '1h'"] {
        let Some(week) = Week::new() else { return };
        week.declare("etl.load", limit);
        week.begin();
        week.run(8 * DAY + HOUR, &Job { map_seconds: 6 * HOUR, ..load() });
        week.expect(8 * DAY + 8 * HOUR, "missed", [0, 1]);
        week.expect(8 * DAY + 9 * HOUR, "missed", [0, 1]);
        week.expect(8 * DAY + 17 * HOUR, "waiting", [0, 1]);
    }
}

#[test]
fn an_open_miss_and_its_counts_return_with_the_config() {
    let Some(week) = Week::new() else { return };
    week.begin();
    week.expect(8 * DAY + 7 * HOUR, "missed", [0, 1]);
    let bare = week.start(8 * DAY + 8 * HOUR, "--history h");
    assert_eq!(
        bare.until(|page| page.sum("deadlines_evaluated_timestamp_seconds").is_some()).sum("deadline_state"),
        None
    );
    eventually(|| week.0.json("deadlines").is_empty().then_some(()).ok_or("it is still listed".to_owned()));
    drop(bare);
    week.expect(8 * DAY + 17 * HOUR, "missed", [0, 1]);
}

#[test]
fn another_user_meets_no_deadline_under_a_rule_unless_it_names_that_user() {
    for (users, state, counts) in [("", "missed", [0, 1]), ("user = 'etl|intern'", "met", [1, 0])] {
        let Some(week) = Week::new() else { return };
        week.declare("loads", &format!("{DAILY}\n[[rules]]\nstem = 'loads'\nname = 'load'\n{users}"));
        week.begin();
        (0..10).for_each(|turn| _ = week.run(8 * DAY + turn * 60, &Job { user: "intern", map_seconds: 2, ..load() }));
        week.expect(8 * DAY + 7 * HOUR, state, counts);
        if users.is_empty() {
            assert!(number(&week.0.answer("predict loads")["seconds"]) > 550.0);
            assert!(week.0.run("check-config c.toml").succeeded().stderr.contains("only the runs of `etl` get"));
        }
    }
}

#[test]
fn one_execution_meets_a_pipelines_deadline_though_earlier_windows_held_several() {
    let Some(week) = Week::new() else { return };
    let execution = |at: i64| {
        let stages = [1, 2].map(|stage| Job::new("q", 2, 56).in_hive("sales", stage, at));
        History::from(&week.0, START_MS + at * 1000).in_turn(0, 5, stages);
    };
    (0..8).flat_map(|day| (0..3).map(move |hour| day * DAY + hour * HOUR)).for_each(execution);
    week.declare("pipeline:etl.hive-sales.*", DAILY);
    week.begin();
    let daemon = week.start(7 * DAY + 13 * HOUR, "--config c.toml");
    let scrape = daemon.until_state("d", "waiting");
    let takes = scrape.value("deadline_expected_finish_timestamp_seconds") - (START_MS / 1000 + 8 * DAY) as f64;
    assert!((takes / number(&week.0.answer("pipelines")["predicted_seconds"]) - 1.0).abs() < 0.1, "{takes}");
    drop(daemon);
    execution(8 * DAY);
    week.expect(8 * DAY + 7 * HOUR, "met", [1, 0]);
}

#[test]
fn a_folder_that_is_down_or_has_turned_empty_proves_no_miss() {
    for is_empty in [false, true] {
        let Some(week) = Week::new() else { return };
        week.0.write("other/.keep", "");
        week.0.write("c.toml", fs::read_to_string(week.0.path("c.toml")).unwrap().replace("['h']", "['h', 'other']"));
        week.begin();
        week.run(8 * DAY + HOUR, &load());
        fs::rename(week.0.path("h"), week.0.path("away")).unwrap();
        if is_empty {
            fs::create_dir(week.0.path("h")).unwrap();
        }
        assert!(week.expect(8 * DAY + 7 * HOUR, "unknown", [0, 0]).contains("h is down"));
        fs::rename(week.0.path("away"), week.0.path("h")).unwrap();
        week.expect(8 * DAY + 8 * HOUR, "met", [1, 0]);
    }
}

#[test]
fn a_file_that_cannot_be_read_proves_no_miss_unless_it_is_another_users() {
    for (user, state, counts) in [("etl", "unknown", [0, 0]), ("intern", "missed", [0, 1])] {
        let Some(week) = Week::new() else { return };
        week.begin();
        let at_ms = START_MS + (8 * DAY + HOUR) * 1000;
        week.0
            .write(format!("h/job_1_0001-{at_ms}-{user}-load-{at_ms}-1-0-SUCCEEDED.jhist"), "Avro-Json\n{broken\n{}\n");
        week.expect(8 * DAY + 7 * HOUR, state, counts);
        week.start(8 * DAY + 8 * HOUR, "--config c.toml").until_sum("skipped_files", 1);
    }
}

#[test]
fn a_success_without_its_conf_meets_the_deadline_however_the_program_is_named() {
    for by_whole_name in [false, true] {
        let Some(week) = Week::new() else { return };
        week.begin();
        if by_whole_name {
            week.declare(week.0.answer("programs")["program"].as_str().unwrap(), DAILY);
            week.begin();
        }
        let id = week.run(8 * DAY + HOUR, &load());
        fs::remove_file(week.0.path(format!("h/{id}_conf.xml"))).unwrap();
        week.expect(8 * DAY + 7 * HOUR, "met", [1, 0]);
        assert_eq!(run_counts(&week.0, "").len(), 2);
    }
}

#[test]
fn a_dead_jobs_cut_off_file_beside_a_later_success_misses_nothing() {
    let home = Home::new();
    let dead = resubmitted("209901010000_0001", 2 * HOUR * 1000);
    JobFiles { history: dead.history[..dead.history.len() / 2].to_vec(), ..dead }.publish(&home.path("h"));
    resubmitted("209901010000_0002", HOUR * 1000).publish(&home.path("h"));
    home.write(
        "c.toml",
        format!("[[deadlines]]\nname = 'd'\nprogram = 'root.sort'\n{}", time_of_day(now_ms() + HOUR * 1000)),
    );
    Daemon::start(&home, "--config c.toml --history h").until_state("d", "met");
}

#[test]
fn only_named_users_limits_page_and_no_user_crowds_out_another() {
    let Some(week) = Week::new() else { return };
    week.0.write("c.toml", "history = ['h']\n[metrics]\nmax_job_deadlines = 3\npaging_users = ['etl']");
    let first = week.start(8 * DAY, "--config c.toml");
    first.until(|page| page.sum("deadlines_evaluated_timestamp_seconds").is_some());
    drop(first);
    let limited =
        |user: &'static str, name: &str| Job { user, ..Job::new(name, 1, 60).with("mrforecast.max_duration", "1s") };
    let jobs = ["a", "b", "c", "d"]
        .map(|name| limited("ann", name))
        .into_iter()
        .chain([limited("bob", "x"), limited("etl", "x")]);
    jobs.enumerate().for_each(|(place, job)| _ = week.run(8 * DAY + HOUR + place as i64, &job));

    let daemon = week.start(8 * DAY + 2 * HOUR, "--config c.toml");
    daemon.until(|page| {
        page.sum("deadline_state missed") == Some(3.0) && page.sum("job_deadlines_over_limit") == Some(3.0)
    });
    let deadlines = daemon.api("deadlines");
    let pages = |it: &Value| (it["deadline"].as_str().unwrap()[..7].to_owned(), it["pages"] == true);
    assert_eq!(
        Vec::from_iter(deadlines["deadlines"].as_array().unwrap().iter().map(pages)),
        [("job:ann".to_owned(), false), ("job:bob".to_owned(), false), ("job:etl".to_owned(), true)]
    );
}

#[test]
fn a_rule_or_an_alias_that_matches_nothing_is_named() {
    let home = Home::with_sample();
    home.write(
        "c.toml",
        "aliases = { 'root.srot' = 'a', 'root.join' = 'b' }
         rules = [{ stem = 'ranks', name = 'pagerank.*' }, { stem = 'none', name = 'nosuch' }]",
    );
    let checked = home.run("check-config c.toml").succeeded().stderr;
    let daemon = Daemon::start(&home, "--config c.toml");
    daemon.until_logged("the alias of");
    for text in [checked, daemon.log()] {
        assert_eq!(text.matches("matches no stored").count(), 2, "{text}");
        assert!(text.contains("rule 2, for the stem `none`") && text.contains("did you mean `root.sort`"), "{text}");
    }
}

#[test]
fn a_long_run_is_missed_though_hundreds_of_short_ones_began_and_ended_meanwhile() {
    let Some(week) = Week::new() else { return };
    week.declare("etl.*", "max_duration = '45m'\neach_program = true");
    week.begin();
    let history = History::from(&week.0, START_MS + (8 * DAY + 2 * HOUR) * 1000);
    (0..450).for_each(|run| _ = history.run(run * 20, &Job::new("tick", 1, 5)));
    week.expect(8 * DAY + 5 * HOUR, "waiting", [450, 0]);
    week.run(8 * DAY + HOUR, &Job::new("slow", 1, 4 * HOUR + 600));
    week.expect(8 * DAY + 6 * HOUR, "missed", [450, 1]);
}

#[test]
fn a_jobs_own_limit_is_missed_though_many_later_runs_met_it_during_a_stop() {
    let Some(week) = Week::new() else { return };
    week.0.write("c.toml", "history = ['h']\nmetrics.paging_users = ['etl']");
    let mut first = week.start(8 * DAY, "--config c.toml");
    first.until(|page| page.sum("deadlines_evaluated_timestamp_seconds").is_some());
    first.process.stop();
    for run in 0..26 {
        let job = Job::new("import", 1, if run == 0 { 240 } else { 30 }).with("mrforecast.max_duration", "2m");
        week.run(8 * DAY + HOUR + run * 300, &job);
    }
    week.expect(8 * DAY + 6 * HOUR, "missed", [25, 1]);
}

#[test]
fn a_limit_is_unknown_while_its_newest_run_may_be_in_a_file_that_cannot_be_read() {
    let Some(week) = Week::new() else { return };
    week.declare("etl.load", "max_duration = '45m'");
    week.begin();
    let at_ms = START_MS + (8 * DAY + HOUR) * 1000;
    week.0.write(format!("h/job_1_0001-{at_ms}-etl-load-{at_ms}-1-0-SUCCEEDED.jhist"), "no history\n".repeat(50));
    week.run(8 * DAY + 2 * HOUR, &Job::new("other", 1, 5));
    week.expect(8 * DAY + 3 * HOUR, "unknown", [0, 0]);
    week.run(9 * DAY + HOUR, &load());
    week.expect(9 * DAY + 2 * HOUR, "met", [1, 0]);
}

#[test]
fn a_run_from_the_future_that_a_command_stored_meets_nothing() {
    let Some(week) = Week::new() else { return };
    week.run(8 * DAY + HOUR, &load());
    week.0.run("learn h").succeeded();
    week.begin();
    week.expect(8 * DAY + 7 * HOUR, "missed", [0, 1]);
}

#[test]
fn a_run_that_is_read_while_our_clock_is_behind_still_counts() {
    let Some(week) = Week::new() else { return };
    week.begin();
    let file = week.0.path(format!("h/{}-0.jhist", week.run(8 * DAY + HOUR, &load())));
    let written =
        std::time::UNIX_EPOCH + std::time::Duration::from_millis((START_MS + (8 * DAY + HOUR + 610) * 1000) as u64);
    fs::File::open(file).unwrap().set_modified(written).unwrap();
    week.expect(7 * DAY + 13 * HOUR, "waiting", [0, 0]);
    week.expect(8 * DAY + 7 * HOUR, "met", [1, 0]);
}

#[test]
fn a_run_with_a_wrong_finish_that_is_read_after_the_due_time_proves_no_miss() {
    let Some(week) = Week::new() else { return };
    week.begin();
    week.run(8 * DAY + HOUR, &Job { map_seconds: 365 * DAY, ..load() });
    week.expect(8 * DAY + 7 * HOUR, "unknown", [0, 0]);
}

#[test]
fn a_run_that_was_set_aside_as_damaged_proves_no_miss() {
    let Some(week) = Week::new() else { return };
    week.begin();
    let elsewhere = History::from(&week.0, START_MS + (8 * DAY + HOUR) * 1000).in_folder("elsewhere");
    elsewhere.run(0, &load());
    week.0.run("learn elsewhere").succeeded();
    let database = rusqlite::Connection::open(week.0.path(DATABASE)).unwrap();
    database.execute("UPDATE records SET job = substr(job, 1, 20) WHERE key = ?", [elsewhere.last_id()]).unwrap();
    drop(database);
    week.expect(8 * DAY + 7 * HOUR, "unknown", [0, 0]);
}

#[test]
fn a_backlog_of_files_whose_names_hold_no_finish_proves_no_miss() {
    let Some(week) = Week::new() else { return };
    week.begin();
    // As on a JobTracker, the names hold only the master's start. The run that met the deadline is read last.
    let history = History::from(&week.0, START_MS - DAY * 1000);
    history.run(9 * DAY + HOUR, &load());
    (0..600).for_each(|number| _ = history.run(9 * DAY + 2 * HOUR + number, &Job::new("other", 40, 60)));
    week.expect(8 * DAY + 7 * HOUR, "met", [1, 0]);
}
