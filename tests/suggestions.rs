//! `suggest-deadlines`, and one declaration that watches many programs.

use serde_json::json;

use crate::support::clock::set_clock;
use crate::support::command::Home;
use crate::support::daemon::Daemon;
use crate::support::made_up::{History, Job};
use crate::support::{DAY, HOUR, START_MS, has_program};

#[test]
fn what_recurs_by_the_clock_gets_a_deadline_that_the_config_accepts() {
    let home = Home::new();
    let history = History::new(&home);
    let mut random = fastrand::Rng::with_seed(3);
    for day in 3..33 {
        let midnight = day * DAY - if day >= 28 { 2 * HOUR } else { HOUR };
        let stages =
            ["import", "join"].map(|name| Job::new(name, 1, if day == 20 { 3000 } else { 600 }).in_pipeline("night"));
        history.in_turn(midnight + 4 * HOUR + random.i64(0..120), 10, stages);
        history.run(day * DAY + random.i64(0..DAY), &Job::new("by hand", 1, 60));
        if (1..=5).contains(&(day % 7)) {
            history.run(midnight + 23 * HOUR + 1800, &Job::new("weekdays", 1, 1800));
        }
        if day < 15 {
            history.run(midnight, &Job::new("retired", 1, 60));
        }
    }
    (0..30).for_each(|hour| _ = history.run(31 * DAY + hour * HOUR + 600, &Job::new("hourly", 1, 500)));
    home.run("learn h").succeeded();
    let flags = "suggest-deadlines --time-zone Europe/Berlin";
    let found =
        || home.json(flags).iter().map(|it| json!([it["program"], it["finish_by"], it["missed"]])).collect::<Vec<_>>();
    let expected = [
        json!([r"etl\.hourly", "24 * * * *", 0]),
        json!([r"etl\.weekdays", "10 0 * * 2,3,4,5,6", 0]),
        json!([r"pipeline:etl\.night", "04:30", 1]),
    ];
    // The hourly job has stopped a day before the newest run.
    assert_eq!(found(), expected[1..]);
    (30..48).for_each(|hour| _ = history.run(31 * DAY + hour * HOUR + 600, &Job::new("hourly", 1, 500)));
    home.run("learn h").succeeded();
    assert_eq!(found(), expected);

    home.write("c.toml", home.run(flags).succeeded().stdout);
    assert_eq!(home.answer("check-config c.toml")["deadlines"].as_array().unwrap().len(), 3);
    assert!(home.json(&format!("{flags} --config c.toml")).is_empty());
    home.run("suggest-deadlines --time-zone Berlin").failed(2, "is no IANA time zone");
}

#[test]
fn under_one_declaration_a_missing_job_does_not_hide_a_late_one() {
    if !has_program("faketime") {
        return;
    }
    let home = Home::new();
    let history = History::new(&home);
    let run = |day: i64, name: &str, seconds: i64| {
        history.run(day * DAY + HOUR, &Job::new(name, 1, seconds).in_pipeline(name))
    };
    for day in 0..4 {
        ["fine", "late", "gone"].iter().for_each(|name| _ = run(day, name, 600));
    }
    run(1, "once", 600);
    let entry = |name: &str, pattern: &str| {
        format!(
            "[[deadlines]]\nname = '{name}'\nprogram = '{pattern}'\nfinish_by = '02:00'\ntime_zone = 'UTC'\nseparately = true\n"
        )
    };
    home.write(
        "c.toml",
        format!("history = ['h']\n{}{}", entry("jobs", "etl.*"), entry("flows", "pipeline:etl.(fine|late)")),
    );
    let start = |at: i64| {
        let mut command = home.command("serve --listen 127.0.0.1:0 --config c.toml");
        set_clock(&mut command, START_MS + at * 1000);
        Daemon::spawn(command)
    };
    start(3 * DAY + 20 * HOUR)
        .until(|page| page.sum("deadline_state waiting") == Some(5.0) && page.values("deadline_pages").len() == 5);
    run(4, "fine", 600);
    run(4, "late", 2 * HOUR);
    let daemon = start(4 * DAY + 5 * HOUR);
    for (deadline, state) in [
        ("jobs/etl.fine", "met"),
        ("jobs/etl.late", "missed"),
        ("jobs/etl.gone", "missed"),
        ("flows/pipeline:etl.fine", "met"),
        ("flows/pipeline:etl.late", "missed"),
    ] {
        daemon.until_state(deadline, state);
    }
    assert_eq!(daemon.scrape().values("deadline_pages").len(), 5);
    let answer = home.answer("explain --deadline jobs/etl.late --at 2026-03-05T01:00 --config c.toml");
    assert_eq!([&answer["causes"][0]["cause"], &answer["past_outcomes"][0]["outcome"]], ["slow_tasks", "late"]);
}
