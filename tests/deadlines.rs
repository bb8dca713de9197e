//! Declaring deadlines, reloading them, and following a JobTracker by its files alone.

use serde_json::json;

use crate::support::command::{Home, assert_fields};
use crate::support::daemon::Daemon;
use crate::support::data::JobFiles;
use crate::support::deadlines::{declare, resubmitted, time_of_day};
use crate::support::{eventually, now_ms};

#[test]
fn a_wrong_deadline_is_refused_with_its_line_and_cause() {
    let home = Home::new();
    for (keys, message) in [
        ("", "line 1: the deadline `d`: give either finish_by or max_duration"),
        ("finish_by = '06:00'", "give its time_zone"),
        ("finish_by = '06:00'\ntime_zone = 'Europe/Berlim'", "did you mean `Europe/Berlin`"),
        ("finish_by = '6am'\ntime_zone = 'UTC'", "line 4: expected a time such as 06:00"),
        ("finish_by = '0 0 30 2 *'\ntime_zone = 'UTC'", "never comes"),
        ("max_duraton = '1h'", "did you mean `max_duration`"),
        ("max_duration = '1h'\nlabels = { instance = 'a' }", "the label `instance` is taken"),
        ("max_duration = '1h'\nlabels = { 'on call' = 'a' }", "must be a letter"),
        ("max_duration = '1h'\nskip_dates = ['1 May']", "expected a date"),
        (
            "max_duration = '1h'\n[[deadlines]]\nname = 'd'\nprogram = 'b'\nmax_duration = 5",
            "two deadlines are called `d`",
        ),
    ] {
        declare(&home, "a", keys);
        home.run("check-config c.toml").failed(1, message);
    }
}

#[test]
fn check_config_previews_the_next_occurrences_and_the_last_week() {
    let (home, due_ms) = (Home::new(), now_ms() / 1000 * 1000 - 3_600_000);
    let row = |(days, late_ms): (i64, i64)| {
        format!("etl,600,4,4,{}\n", jiff::Timestamp::from_millisecond(due_ms - days * 86_400_000 + late_ms).unwrap())
    };
    home.write(
        "runs.csv",
        format!("program,seconds,maps,map_slots,finished_at\n{}", [(2, -90_000), (1, 120_000)].map(row).concat()),
    );
    home.run("learn runs.csv").succeeded();
    declare(&home, "etl", &time_of_day(due_ms));
    let preview = home.answer("check-config c.toml")["deadlines"][0].take();
    let outcomes: Vec<_> = preview["last_week"].as_array().unwrap().iter().map(|it| &it["outcome"]).collect();
    assert_eq!(outcomes[4..], ["met", "late", "missed"]);
    assert_fields(&preview["next"][0], json!({"due_ms": due_ms + 86_400_000, "window_start_ms": due_ms + 43_200_000}));
    let text = home.run("check-config c.toml").succeeded().stdout;
    assert!(text.contains("met, with 1m30s to spare") && text.contains("missed by 2m00s"), "{text}");
    declare(&home, "elt", "max_duration = '1h'");
    assert!(home.run("check-config c.toml").succeeded().stderr.contains("matches no stored run"));
}

#[test]
fn sighup_reloads_and_a_bad_config_leaves_the_old_in_force() {
    let home = Home::with_sample();
    home.write("c.toml", "");
    let daemon = Daemon::start(&home, "--config c.toml");
    daemon.until_sum("programs_exported", 4);
    declare(
        &home,
        "root.sorter",
        "max_duration = '1s'\nlabels = { team = 'a \"b\"' }\n[aliases]\n'root.sort' = 'root.sorter'",
    );
    daemon.process.signal("HUP");
    daemon.until_state("d", "waiting");
    let scrape = daemon.until_sum("recommendation_feasible root.sorter objective=\"deadline", 0);
    scrape.check_with_promtool();
    assert_eq!(scrape.value(r#"deadline_miss_probability team="a \"b\"""#), 1.0);

    home.write("c.toml", "deadlines = 3");
    daemon.process.signal("HUP");
    assert_eq!(daemon.until_sum("config_last_reload_successful", 0).value("deadline_programs"), 1.0);
    daemon.until_logged("the old config stays in force");
    home.write("c.toml", "");
    daemon.process.signal("HUP");
    daemon.until(|page| page.sum("deadline_state").is_none() && page.value("config_last_reload_successful") == 1.0);
}

#[test]
fn a_miss_by_the_clock_outlives_a_restart_and_a_lost_source() {
    let home = Home::with_sample();
    home.write("h/.keep", "");
    declare(&home, "root.sort", &format!("{}\nwindow = '1m'", time_of_day(now_ms() + 10_000)));
    let daemon = Daemon::start(&home, "--config c.toml --history h --rescan-interval 1h");
    assert_eq!(daemon.until_state("d", "missed").value("deadline_info not_started"), 1.0);
    eventually(|| (home.answer("deadlines")["state"] == "missed").then_some(()).ok_or(String::new()));
    drop(daemon);
    let daemon = Daemon::start(&home, "--config c.toml --history gone");
    assert_eq!(daemon.scrape().value("deadline_state missed"), 1.0);
    let scrape = daemon.until(|page| page.sum("deadlines_evaluated_timestamp_seconds").is_some());
    assert_eq!(["deadline_state missed", "deadline_outcomes_total missed"].map(|name| scrape.value(name)), [1.0; 2]);
}

#[test]
fn a_growing_file_is_followed_until_it_ends_or_its_jobtracker_restarts() {
    let home = Home::with_sample();
    declare(&home, "root.sort", "max_duration = '12m'");
    let job = resubmitted("209901010000_0001", 600_000);
    home.write(format!("h/{}", job.conf_name), &job.conf);
    home.write(format!("h/{}", job.name), "");
    let daemon = Daemon::start(&home, "--config c.toml --history h --rescan-interval 100ms");
    let empty = daemon.until_state("d", "running");
    assert_eq!(
        ["deadline_info job_209901010000_0001", "unfinished_jobs_without_tasks"].map(|name| empty.value(name)),
        [1.0; 2]
    );
    home.write(format!("h/{}", job.name), &job.history[..job.history.len() / 2]);
    // It is overdue, but the silence of its file is no evidence against any task.
    let quiet = daemon.until_sum("unfinished_jobs_without_tasks", 0);
    assert!(
        quiet.value("deadline_state running") == 1.0 && quiet.value("deadline_info larger_input") == 1.0,
        "{}",
        quiet.0
    );
    job.publish(&home.path("h"));
    daemon.until_state("d", "met");

    let lost = resubmitted("209901010000_0002", 5000);
    JobFiles { history: Vec::new(), ..lost }.publish(&home.path("h"));
    daemon.until_state("d", "running");
    JobFiles { history: Vec::new(), conf: b"<configuration/>".to_vec(), ..resubmitted("209901010001_0001", 0) }
        .publish(&home.path("h"));
    daemon.until_state("d", "failed");
}

#[test]
fn an_unfinished_file_of_long_ago_is_no_running_job() {
    let home = Home::with_sample();
    declare(&home, "root.sort", "max_duration = '1m'");
    for (id, ago_ms) in [("209901010000_0001", 30 * 86_400_000), ("209901010000_0002", 3_600_000)] {
        let job = resubmitted(id, ago_ms);
        JobFiles { history: job.history[..job.history.len() / 2].to_vec(), ..job }.publish(&home.path("h"));
    }
    let daemon = Daemon::start(&home, "--config c.toml --history h");
    daemon.until_sum("unfinished_jobs running", 1);
    assert_eq!(daemon.until_state("d", "waiting").sum("deadline_outcomes_total"), Some(0.0));
}
