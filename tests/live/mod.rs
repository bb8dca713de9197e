//! The sources that are servers, against mocks. `tests/hadoop` runs them against the real ones.

mod capacity;
mod faults;
mod history_server;
mod job_end;
mod login;
mod running;
pub(crate) mod webhdfs;
mod withheld;

use crate::support::INGESTED;
use crate::support::command::{Home, Output};

const QUICK: &str = "--rescan-interval 100ms --requests-per-second 10000";

/// Checks that `doctor` finds a problem, and says all of these.
#[track_caller]
fn assert_diagnosis(flags: &str, words: &[&str]) {
    let Output { code, stdout, .. } = Home::new().run(&format!("doctor {flags}"));
    assert!(code == 1 && words.iter().all(|word| stdout.contains(word)), "expected {words:?}:\n{stdout}");
}
