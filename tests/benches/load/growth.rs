//! How processor time grows with ten times the queues, stages, runs or CSV rows, and the memory for the largest CSV.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use crate::support::command::{Home, Output};
use crate::support::daemon::Daemon;
use crate::support::made_up::{History, Job};
use crate::support::{DAY, now_ms};
use crate::{Scores, until};

const MOST_GROWTH: f64 = 15.0;
/// The kernel counts processor time in ticks of this length.
const TICK_SECONDS: f64 = 0.01;
/// A command is repeated until it has taken this long in all, so that a tick is a small error.
const LEAST_MEASURED_SECONDS: f64 = 0.5;
/// An idle daemon is watched for this long.
const IDLE: Duration = Duration::from_secs(10);
/// Less than this cannot be told from the kernel's rounding, so a daemon's time counts as at least this.
const LEAST_DAEMON_SECONDS: f64 = 3.0 * TICK_SECONDS;
const LONGEST_START: Duration = Duration::from_secs(120);
const CSV_LIMIT_BYTES: usize = 256 << 20;

/// The processor seconds of each kind of work at one size.
type Costs = Vec<(&'static str, f64)>;

pub(crate) fn run(scores: &mut Scores) {
    compare(scores, "queues", 100, queues);
    compare(scores, "stages", 30, stages);
    compare(scores, "runs of one program", 1000, runs);
    compare(scores, "CSV rows", 20_000, csv_rows);
}

fn compare(scores: &mut Scores, what: &str, size: usize, measure: fn(usize) -> Costs) {
    for ((work, small), (_, large)) in measure(size).into_iter().zip(measure(10 * size)) {
        let label = format!("{work}, from {size} {what} ({small:.3} s) to ten times as many ({large:.3} s)");
        scores.at_most(&label, large / small, MOST_GROWTH, "times");
    }
}

/// The sum of a user time and the system time after it in a process's `stat`. Fields count from 1, as in proc(5).
fn stat_seconds(process: &str, user_field: usize) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let from_third = stat.rsplit_once(')').unwrap().1.split_whitespace();
    from_third.skip(user_field - 3).take(2).map(|ticks| ticks.parse::<f64>().unwrap() * TICK_SECONDS).sum()
}

/// The processor time of this process's children that have ended.
fn children_seconds() -> f64 {
    stat_seconds("self", 16)
}

pub(crate) fn daemon_seconds(daemon: &Daemon) -> f64 {
    stat_seconds(&daemon.process.0.id().to_string(), 14)
}

/// The mean processor time of a command. `line` gives the command for each repetition.
fn mean_seconds(home: &Home, line: impl Fn(u32) -> String) -> f64 {
    let before = children_seconds();
    let mut count = 0;
    while children_seconds() - before < LEAST_MEASURED_SECONDS {
        home.run(&line(count)).succeeded();
        count += 1;
    }
    (children_seconds() - before) / f64::from(count)
}

fn command(home: &Home, line: &'static str) -> (&'static str, f64) {
    (line, mean_seconds(home, |_| format!("{line} --state state0")))
}

/// Each repetition learns into a new state. The other commands use the first.
fn learn(home: &Home, source: &str) -> (&'static str, f64) {
    ("learn", mean_seconds(home, |count| format!("learn {source} --state state{count}")))
}

/// Starts a daemon, and returns it with its processor time until each of these metrics is there.
fn started(home: &Home, metrics: &[&str]) -> (Daemon, f64) {
    let daemon = Daemon::start(home, "--state state0 --history h --config c.toml");
    until(&daemon, "backlog_jobs", 0.0);
    let began = Instant::now();
    for name in metrics {
        // A scrape takes processor time too, so there are few.
        while daemon.scrape().sum(name).is_none() {
            assert!(began.elapsed() < LONGEST_START, "{name} has not appeared:\n{}", daemon.log());
            std::thread::sleep(Duration::from_secs(1));
        }
    }
    let seconds = daemon_seconds(&daemon).max(LEAST_DAEMON_SECONDS);
    (daemon, seconds)
}

fn idle_seconds(daemon: &Daemon) -> f64 {
    let before = daemon_seconds(daemon);
    std::thread::sleep(IDLE);
    (daemon_seconds(daemon) - before).max(LEAST_DAEMON_SECONDS)
}

/// A name for each number. It has no digits, since those are dropped from a job's name.
fn word(number: usize) -> String {
    number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'g')).collect()
}

/// Each queue has five jobs within a day.
fn queues(count: usize) -> Costs {
    let home = Home::new();
    let history = History::new(&home);
    for number in 0..count {
        let job = Job { queue: format!("root.q{number}").leak(), slots: 2, ..Job::new(&word(number), 4, 150) };
        for turn in 0..5 {
            history.run(turn * 4 * 3600 + number as i64 * 10, &job);
        }
    }
    home.write("c.toml", "queue_planning = { mapreduce_only = true }");
    vec![
        learn(&home, "h"),
        command(&home, "plan --queue root --mapreduce-only"),
        command(&home, "plan --queue q1 --mapreduce-only"),
        ("the daemon's start", started(&home, &["queue_recommended_map_slots"]).1),
    ]
}

/// One pipeline, which has a deadline, has run its stages in turn on each of the last six days.
fn stages(count: usize) -> Costs {
    let home = Home::new();
    let history = History::from(&home, now_ms() - 6 * DAY * 1000);
    for day in 0..6 {
        let stage =
            |number| Job::new(&word(number), 4, 56 + day).in_pipeline("night").with("mrforecast.execution", day);
        history.in_turn(day * DAY, 10, (0..count).map(stage));
    }
    let due = jiff::Timestamp::from_millisecond(now_ms() + 11 * 3_600_000).unwrap().strftime("%H:%M");
    let deadline = format!("{{ name = 'd', program = 'pipeline:etl.night', finish_by = '{due}', time_zone = 'UTC' }}");
    home.write("c.toml", format!("deadlines = [{deadline}]\nqueue_planning = {{ mapreduce_only = true }}"));
    let mut costs = vec![
        learn(&home, "h"),
        command(&home, "pipelines"),
        command(&home, "predict pipeline:etl.night"),
        command(&home, "plan pipeline:etl.night"),
        command(&home, "evaluate pipeline:etl.night"),
        command(&home, "plan --queue root --mapreduce-only"),
    ];
    let metrics = ["pipeline_runs", "deadline_miss_probability", "queue_recommended_map_slots"];
    let (daemon, seconds) = started(&home, &metrics);
    costs.extend([("the daemon's start", seconds), ("the idle daemon", idle_seconds(&daemon))]);
    costs
}

/// One program has run this often within a day.
fn runs(count: usize) -> Costs {
    let home = Home::new();
    let history = History::new(&home);
    for number in 0..count as i64 {
        history
            .run(number * DAY / count as i64, &Job { slots: 2 + number % 3, ..Job::new("often", 8, 20 + number % 5) });
    }
    vec![
        learn(&home, "h"),
        command(&home, "predict etl.often"),
        command(&home, "plan etl.often"),
        command(&home, "evaluate etl.often"),
        command(&home, "plan --queue root --mapreduce-only"),
    ]
}

fn csv_rows(count: usize) -> Costs {
    let home = Home::new();
    write_csv(&home, count, usize::MAX);
    vec![learn(&home, "runs.csv"), command(&home, "programs")]
}

/// Writes `runs.csv` with distinct runs of 100 programs, up to either limit. Returns the number of rows.
fn write_csv(home: &Home, most_rows: usize, most_bytes: usize) -> usize {
    let header = "program,instance_type,maps,map_slots,reduces,input_bytes,seconds,finished_at\n";
    let mut file = BufWriter::new(File::create(home.path("runs.csv")).unwrap());
    file.write_all(header.as_bytes()).unwrap();
    let mut bytes = header.len();
    let mut rows = 0;
    while rows < most_rows {
        let row = csv_row(rows);
        bytes += row.len();
        if bytes > most_bytes {
            break;
        }
        file.write_all(row.as_bytes()).unwrap();
        rows += 1;
    }
    file.flush().unwrap();
    rows
}

fn csv_row(number: usize) -> String {
    let finished_at = jiff::Timestamp::from_second(1_700_000_000 + 10 * number as i64).unwrap();
    let maps = 200 + number * 37 % 300;
    let slots = 20 + number * 13 % 60;
    let seconds = 30 + 45 * maps.div_ceil(slots) + number % 7;
    format!("nightly-report-{},m5.xlarge,{maps},{slots},8,{},{seconds},{finished_at}\n", word(number % 100), maps << 27)
}

/// Learns a CSV just under the size limit. GNU time gives the peak, which /proc no longer has once a process has ended.
pub(crate) fn largest_csv(scores: &mut Scores) {
    let home = Home::new();
    let rows = write_csv(&home, usize::MAX, CSV_LIMIT_BYTES - 1);
    Output::of(&mut home.command_under(&["time", "--format=%M", "--output=peak"], "learn runs.csv")).succeeded();
    let kibibytes: f64 = fs::read_to_string(home.path("peak")).unwrap().trim().parse().unwrap();
    scores.at_most(&format!("learning a CSV of {rows} rows, resident"), kibibytes * 1024.0 / 1e6, 300.0, "MB");
}
