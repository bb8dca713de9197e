//! Histories and running daemons that the tests of several subjects start from.

use super::command::{Home, number};
use super::daemon::Daemon;
use super::made_up::{History, Job};
use super::mock::Mock;
use super::yarn_job::Job as YarnJob;
use super::{DAY, now_ms};

const DEADLINES: &str = "deadlines = [{ name = 'nightly count', program = 'root.wordcount', max_duration = '4m' },
    { name = 'report', program = 'root.(sort|join)', finish_by = '0 6 29 2 *', time_zone = 'Europe/Berlin' },
    { name = 'hourly', program = 'root.pagerank', max_duration = '5m' }]";

/// The sample, with a job that has lost its slots.
pub(crate) fn busy_agent(flags: &str) -> (Home, Mock, Daemon) {
    busy_agent_in(Home::new(), "", flags)
}

pub(crate) fn busy_agent_in(home: Home, more_config: &str, flags: &str) -> (Home, Mock, Daemon) {
    let mock = Mock::new(YarnJob::starved().resource_manager(YarnJob::app_master));
    home.write("c.toml", format!("{DEADLINES}{more_config}"));
    let flags = format!(
        "--config c.toml --history data/mapreduce-sample --resource-manager {} --rescan-interval 1s {flags}",
        mock.url()
    );
    let daemon = Daemon::start(&home, &flags);
    daemon.caught_up();
    daemon.until(|page| page.sum("deadline_info lost_slots").and(page.sum("overrun_probability")).is_some());
    (home, mock, daemon)
}

/// The sample's starved `wordcount` is the first of two stages, and its queue has had some jobs in the last hour.
pub(crate) fn agent_with_pipeline() -> (Home, Mock, Daemon) {
    agent_with_pipeline_in(Home::new(), "")
}

pub(crate) fn agent_with_pipeline_in(home: Home, more_config: &str) -> (Home, Mock, Daemon) {
    let history = History::from(&home, 0);
    for run in home
        .json("inspect data/mapreduce-sample")
        .iter()
        .filter(|run| run["name"].as_str().unwrap().starts_with("wordcount"))
    {
        history.run(number(&run["finished_ms"]) as i64 / 1000 + 2, &Job::new("<b>publish", 1, 5));
    }
    history.in_turn(now_ms() / 1000 - 3500, 900, vec![Job::new("tidy", 3, 60); 3]);
    let config = "\npipelines = [{ name = 'words', programs = ['root.wordcount', 'etl.b-publish.*'] }]
        queue_planning = { last = '1h', mapreduce_only = true }";
    let (home, mock, daemon) = busy_agent_in(home, &format!("{config}\n{more_config}"), "--history h");
    daemon.until(|page| {
        ["pipeline_runs", "pipeline_expected_finish_timestamp_seconds", "cluster_recommended_nodes"]
            .iter()
            .all(|name| page.sum(name).is_some())
    });
    (home, mock, daemon)
}

/// A Hive action of two stages, then a shell action that has only its launcher.
pub(crate) fn workflow(history: &History<'_>, at: i64) -> i64 {
    let id = format!("{at}-oozie-W");
    let launcher =
        |action: &str, seconds: i64| Job::new(&format!("oozie:launcher:T=x:W=daily:A={action}:ID={id}"), 1, seconds);
    history.in_turn(
        at + 20,
        6,
        [1, 2].map(|stage| Job::new("q", 4, 96).in_hive("sales", stage, at).with("oozie.job.id", &id)),
    );
    history.in_turn(at, 10, [launcher("load", 236), launcher("mail", 96)])
}

/// Ten nights of a pipeline of three stages, of which the last four go wrong in different ways.
pub(crate) fn troubled_nights(home: &Home, start_ms: i64) {
    let history = History::from(home, start_ms);
    let stage = |name: &str| Job::new(name, 8, 300).in_pipeline("night");
    for day in 0..10 {
        let mut stages = vec![stage("import"), stage("join"), stage("export")];
        match day {
            7 => stages.insert(1, Job { fails: true, ..stage("join") }),
            8 => stages.truncate(2),
            9 => stages[1].slots = 2,
            _ => {}
        }
        history.in_turn(day * DAY + 3600 + if day == 6 { 1500 } else { day }, 20, stages);
    }
    home.write("c.toml", "history = ['h']\n[[deadlines]]\nname = 'morning'\nprogram = 'pipeline:etl.night'\nfinish_by = '02:20'\ntime_zone = 'Europe/Berlin'");
}
