//! What the tests and benchmarks share.

// Each benchmark uses a part.
#![allow(dead_code)]

pub(crate) mod browser;
pub(crate) mod clock;
pub(crate) mod command;
pub(crate) mod daemon;
pub(crate) mod data;
pub(crate) mod deadlines;
pub(crate) mod event_log;
pub(crate) mod made_up;
pub(crate) mod mock;
pub(crate) mod monitoring;
pub(crate) mod planted;
pub(crate) mod relay;
pub(crate) mod s3;
pub(crate) mod scenarios;
pub(crate) mod scrape;
pub(crate) mod state;
pub(crate) mod tez_dag;
pub(crate) mod yarn_job;

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// An hour and a day, in seconds.
pub(crate) const HOUR: i64 = 3600;
pub(crate) const DAY: i64 = 24 * HOUR;
/// When made-up history begins: Sunday, 2026-03-01, at midnight in UTC. Berlin's clocks go forward on the 29th.
pub(crate) const START_MS: i64 = 1_772_323_200_000;
/// The metric that counts the jobs that were read.
pub(crate) const INGESTED: &str = "jobs_ingested_total";

/// Only a bound on a hang: no test asserts a speed.
const TIMEOUT: Duration = Duration::from_secs(240);

/// Polls until the probe gives a value. Its last error is the failure's message.
#[track_caller]
pub(crate) fn eventually<T>(mut probe: impl FnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match probe() {
            Ok(value) => return value,
            Err(state) if started.elapsed() > TIMEOUT => panic!("gave up waiting:\n{state}"),
            Err(_) => std::thread::sleep((started.elapsed() / 50).max(Duration::from_millis(5))),
        }
    }
}

pub(crate) fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// CI has everything, so there a skip is a failure.
pub(crate) fn skip(missing: &str) {
    assert!(std::env::var_os("CI").is_none(), "{missing} is missing");
    let thread = std::thread::current();
    // Written past the harness, which hides the output of a test that passes.
    let _ = writeln!(std::io::stderr(), "SKIPPED {}: {missing} is missing", thread.name().unwrap_or_default());
}

/// False, after saying so, where a program is not installed.
pub(crate) fn has_program(name: &str) -> bool {
    program(name).is_some()
}

pub(crate) fn has_namespaces() -> bool {
    let mut unshare = std::process::Command::new("unshare");
    let has =
        unshare.args(["--user", "--map-root-user", "--net", "--mount", "true"]).status().is_ok_and(|it| it.success());
    if !has {
        skip("the right to make a user namespace");
    }
    has
}

/// On the path, among the administrator's programs, or where `.ci/run` puts those of conda-forge.
pub(crate) fn program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap();
    let folders = std::env::split_paths(&path).chain(["/usr/sbin".into(), data::repository().join("target/conda/bin")]);
    let found = folders.map(|folder| folder.join(name)).find(|file| file.is_file());
    if found.is_none() {
        skip(name);
    }
    found
}
