//! The two tags that advice puts on a job. Each is a list such as `slots:8,seconds:120`, which holds only numbers and
//! so is safe in a shell and in any conf.
//!
//! Stored runs keep these tags, so a field may be added, and never renamed.

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::identity::is_pipeline_name;
use crate::store::SettingsRow;

/// What was promised of a run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Promise {
    /// The `subject_id` of the program or the pipeline. Other jobs that the same command starts get the tag too, and the
    /// promise is not about them.
    pub(super) of: u32,
    /// The `work_id` of the last successful run or execution before the advice. It identifies the program or the pipeline
    /// after a rule, an alias or a late conf file has changed its name.
    pub(super) last_success: Option<u32>,
    pub(super) slots: u32,
    /// The R that the advice chose, if it has changed the job's own.
    pub(super) reduces: Option<u32>,
    /// The containers that the advice chose, if it has changed the job's own.
    pub(super) map_mb: Option<u32>,
    pub(super) reduce_mb: Option<u32>,
    /// The input size that the question gave.
    pub(super) bytes: Option<u64>,
    pub(super) seconds: f64,
    pub(super) upper: f64,
    /// The chance that the run succeeds within `upper` seconds.
    pub(super) chance: f64,
    /// The seconds from its submission after which it, or the work that follows it, is late.
    pub(super) deadline: Option<f64>,
}

/// A typical run from before any advice. Each advice hands it on to the next, so that it outlives the retention of old
/// runs, and small slowdowns cannot add up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Baseline {
    pub(super) slots: u32,
    pub(super) seconds: f64,
    pub(super) maps: Option<u32>,
    pub(super) bytes: Option<u64>,
    pub(super) container_seconds: Option<f64>,
    pub(super) mb_seconds: Option<f64>,
    /// The containers and the heaps that the job's own script asks for.
    pub(super) map_mb: Option<u32>,
    pub(super) map_heap_mb: Option<u32>,
    pub(super) reduce_mb: Option<u32>,
    pub(super) reduce_heap_mb: Option<u32>,
}

/// The numbers by which a promise can refer to one program or one pipeline.
pub(super) struct SubjectIds {
    name: u32,
    past_work: HashSet<u32>,
}

impl SubjectIds {
    /// `past_work` has the `work_id` of each of its runs or executions.
    pub(super) fn new(name: &str, past_work: impl Iterator<Item = u32>) -> Self {
        Self { name: subject_id(name), past_work: past_work.collect() }
    }

    pub(super) fn of_program(name: &str, runs: &[SettingsRow]) -> Self {
        Self::new(name, runs.iter().map(|run| work_id(name, [run])))
    }

    pub(super) fn is_subject_of(&self, promise: &Promise) -> bool {
        promise.of == self.name || promise.last_success.is_some_and(|id| self.past_work.contains(&id))
    }
}

/// A number that stands for a name. The name itself may hold any character, so it is never printed.
pub(super) fn subject_id(name: &str) -> u32 {
    xxh3_64(name.as_bytes()) as u32
}

/// A number that stands for a run or an execution, given its jobs in any order. A job can be in a program, a
/// query and a workflow at once, so the number depends on all the jobs, and on whether the subject is a pipeline.
pub(super) fn work_id<'a>(subject: &str, jobs: impl IntoIterator<Item = &'a SettingsRow>) -> u32 {
    let seed = u64::from(is_pipeline_name(subject));
    jobs.into_iter().fold(0, |id, job| id ^ xxh3_64_with_seed(job.key.as_bytes(), seed) as u32)
}

/// Rounds seconds up to a tenth, as the tags and the answer give them.
pub(super) fn rounded(seconds: f64) -> f64 {
    (seconds * 10.0).ceil() / 10.0
}

pub(super) fn encode(tag: &impl Serialize) -> String {
    let Ok(Value::Object(fields)) = serde_json::to_value(tag) else { return String::new() };
    let pairs = fields.iter().filter_map(|(name, value)| Some(format!("{name}:{}", value.as_f64()?)));
    Vec::from_iter(pairs).join(",")
}

/// Anybody can give a job any text, so a tag that cannot be read counts as none.
fn decode<T: DeserializeOwned>(text: &str) -> Option<T> {
    let field = |pair: &str| {
        let (name, number) = pair.split_once(':')?;
        let number: serde_json::Number = number.parse().ok()?;
        (0.0..1e19).contains(&number.as_f64()?).then(|| (name.to_owned(), number.into()))
    };
    serde_json::from_value(text.split(',').map(field).collect::<Option<Map<_, _>>>()?.into()).ok()
}

impl Promise {
    pub(super) fn decode(text: &str) -> Option<Self> {
        decode(text).filter(|it: &Self| it.slots > 0 && it.chance > 0.0 && it.chance < 1.0)
    }
}

impl Baseline {
    pub(super) fn decode(text: &str) -> Option<Self> {
        decode(text).filter(|it: &Self| it.slots > 0 && it.seconds > 0.0)
    }
}
