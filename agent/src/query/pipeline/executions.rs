//! Lists a pipeline's executions, for `runs`.

use mrforecast_model::workflow::Execution;
use schemars::JsonSchema;
use serde::Serialize;

use super::history::PipelineHistory;
use crate::job::Status;
use crate::util::clock::seconds_between;

/// One execution of a pipeline.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ListedExecution {
    pub(crate) pipeline: String,
    /// The id that the scheduler or the tool gave it.
    pub(crate) execution: Option<String>,
    /// It is null if no job has failed but a usual stage is missing, as it is while the execution is under way.
    pub(crate) status: Option<Status>,
    pub(crate) submitted_ms: i64,
    /// When the last of its stored jobs ended.
    pub(crate) finished_ms: i64,
    pub(crate) seconds: f64,
    /// How many of its jobs failed and were then run again.
    pub(crate) retries: usize,
    pub(crate) job_ids: Vec<String>,
}

impl ListedExecution {
    /// Whether one of its ids holds this text, in any case.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.job_ids.iter().chain(&self.execution).any(|id| id.to_lowercase().contains(&text.to_lowercase()))
    }
}

impl PipelineHistory {
    /// The executions, oldest first.
    pub(crate) fn listed_executions(&self) -> Vec<ListedExecution> {
        self.list(&self.executions(&[]))
    }

    /// As `listed_executions`, for a caller that has already joined all of the pipeline's executions.
    pub(crate) fn list(&self, executions: &[Execution<'_>]) -> Vec<ListedExecution> {
        let listed = |(place, execution): (usize, &Execution<'_>)| {
            let finished_ms = execution.last_end_ms().unwrap_or(execution.opens_ms);
            ListedExecution {
                pipeline: self.name.clone(),
                execution: execution.runs.iter().find_map(|run| run.execution.clone()),
                status: match self.completed_ms(executions, place) {
                    Some(_) => Some(Status::Succeeded),
                    None => execution.has_open_failure().then_some(Status::Failed),
                },
                submitted_ms: execution.opens_ms,
                finished_ms,
                seconds: seconds_between(execution.opens_ms, finished_ms),
                retries: execution.retries(),
                job_ids: execution.runs.iter().map(|run| run.key.clone()).collect(),
            }
        };
        executions.iter().enumerate().map(listed).collect()
    }
}
