//! The memory of one huge Tez DAG.

use crate::support::START_MS;
use crate::support::command::Home;
use crate::support::daemon::Daemon;
use crate::support::tez_dag::TezDag;
use crate::{Scores, until};

const HUGE_TASKS: i64 = 500_000;

pub(crate) fn run(scores: &mut Scores) {
    let home = Home::new();
    TezDag { tasks: HUGE_TASKS / 2, slots: 2000, ..TezDag::new(1, START_MS) }.write(&home, "h");
    let daemon = Daemon::start(&home, "--history h");
    until(&daemon, "jobs_ingested_total", 1.0);
    scores.at_most(&format!("a DAG of {HUGE_TASKS} tasks, resident"), daemon.peak_megabytes(), 150.0, "MB");
}
