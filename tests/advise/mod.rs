//! `advise`: its steps, its limits, its score, and what it does when it cannot answer.

mod agent;
mod deadlines;
mod score;
mod steps;

use serde_json::Value;

use crate::support::HOUR;
use crate::support::command::{Home, number};
use crate::support::made_up::{History, Job};

/// 32 maps of a minute on 32 slots, in containers of 8 GB of which they use 500 MB.
fn oversized(name: &str) -> Job {
    let job = Job { peak_mb: 500, ..Job::new(name, 32, 60) };
    job.with("mapreduce.map.memory.mb", 8192)
}

/// The keys and values of an answer's settings.
fn settings(advice: &Value) -> Vec<(String, String)> {
    let options = advice["settings"].as_array().unwrap().iter().map(|option| option.as_str().unwrap());
    let pairs =
        options.filter_map(|option| option.trim_start_matches("-D").rsplit(' ').next().unwrap().split_once('='));
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

fn setting(advice: &Value, key: &str) -> Option<String> {
    settings(advice).into_iter().find(|(own, _)| own == key).map(|(_, value)| value)
}

/// The job as Hadoop would run it with this advice.
fn following(job: &Job, advice: &Value) -> Job {
    let mut job = job.clone();
    job.conf.extend(settings(advice));
    job.slots = advice["map_slots"].as_i64().unwrap_or(job.slots).min(job.maps);
    job.reduces = advice["reduces"].as_i64().unwrap_or(job.reduces);
    job
}

/// Learns the history, and returns the name of its only pipeline.
fn learned_pipeline(home: &Home) -> String {
    home.run("learn h").succeeded();
    home.answer("pipelines")["pipeline"].as_str().unwrap().to_owned()
}

/// A job that runs each hour, and whose history is learned at once.
struct Schedule<'a> {
    home: &'a Home,
    history: History<'a>,
    hours: i64,
}

impl<'a> Schedule<'a> {
    /// Runs the job four times without advice.
    fn of(home: &'a Home, job: &Job) -> Self {
        let mut schedule = Self { home, history: History::new(home), hours: 0 };
        (0..4).for_each(|_| schedule.run(job));
        schedule
    }

    /// As `of`, and then once with advice that keeps its slots. Only after such a run is less memory advised.
    fn advised_once(home: &'a Home, job: &Job) -> Self {
        let mut schedule = Self::of(home, job);
        schedule.follow(job, &format!("--deadline 1h --min-slots {}", job.slots));
        schedule
    }

    fn run(&mut self, job: &Job) {
        self.hours += 1;
        self.history.run(self.hours * HOUR, job);
        self.home.run("learn h").succeeded();
    }

    fn advice(&self, flags: &str) -> Value {
        self.home.answer(&format!("advise etl.load --timeout 4m {flags}"))
    }

    /// Asks, and runs the job as advised. Returns the advice.
    fn follow(&mut self, job: &Job, flags: &str) -> Value {
        let advice = self.advice(flags);
        self.run(&following(job, &advice));
        advice
    }

    fn follow_slots(&mut self, job: &Job, flags: &str, runs: usize) -> Vec<i64> {
        (0..runs).map(|_| number(&self.follow(job, flags)["map_slots"]) as i64).collect()
    }
}
