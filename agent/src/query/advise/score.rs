//! Compares what advice promised with what its runs took and held.

use std::collections::BTreeMap;

use anyhow::Result;
use mrforecast_model::advice::broken_promises_p_value;

use super::history::{Held, PastWork};
use crate::identity::is_pipeline_name;
use crate::job::Engine;
use crate::query::pipeline::PipelineHistory;
use crate::query::time_span::present_ms;
use crate::store::{AdvisedProgram, RunRow, Store};
use crate::util::clock::DAY_MS;

/// The period that a scorecard covers. A daily job needs about this long to show its share of broken promises.
const SCORED_MS: i64 = 30 * DAY_MS;

/// How one run or execution that followed advice turned out.
#[derive(Clone, Debug)]
pub(crate) struct PromiseOutcome {
    /// The program or the pipeline that the promise was about.
    pub(crate) program: String,
    pub(crate) map_slots: u32,
    pub(crate) promised_seconds: f64,
    pub(crate) promised_upper_seconds: f64,
    pub(crate) confidence: f64,
    pub(crate) deadline_seconds: Option<f64>,
    pub(crate) measured_seconds: Option<f64>,
    /// Whether it succeeded within the promised upper bound.
    pub(crate) kept: bool,
    pub(crate) missed_deadline: bool,
    pub(crate) held: Held,
    /// What a run from before any advice would have held for this input. It is zero if the work failed, since all that
    /// it held is then lost.
    pub(crate) baseline: Held,
}

/// The record of one program's or pipeline's advice over the last 30 days.
#[derive(Clone, Debug)]
pub(crate) struct Scorecard {
    pub(crate) program: String,
    /// The outcomes, newest first. There is at least one.
    pub(crate) outcomes: Vec<PromiseOutcome>,
}

impl PromiseOutcome {
    /// The outcome of the advice that this run or its execution followed, if there was any.
    pub(crate) fn of_run(store: &Store, run: &RunRow) -> Result<Option<Self>> {
        let Some(program) = store.program(&run.program)? else { return Ok(None) };
        let is_tagged = store.has_promise(&run.key)?;
        for name in subjects_of(store, &program.name, &program.stem)? {
            // Only a pipeline's promise covers a job that has no tag of its own, such as a launcher.
            if !is_tagged && !store.has_advised_stage(&name)? {
                continue;
            }
            let (past, engine) = load(store, &name, run.finished_ms)?;
            let own = past.iter().find(|work| work.jobs.iter().any(|job| job.key == run.key));
            if let Some(outcome) = own.and_then(|work| Self::of(&name, work, engine)) {
                return Ok(Some(outcome));
            }
        }
        Ok(None)
    }

    fn of(name: &str, work: &PastWork, engine: Engine) -> Option<Self> {
        let promise = work.promise?;
        let baseline = work.baseline.map_or(Held::default(), |baseline| {
            let input_ratio = work.input.ratio_to(baseline.input());
            // MapReduce's tasks grow with the input. Idle executors need not, so more input never counts as a saving there.
            let factor = match engine {
                _ if !work.succeeded => 0.0,
                Engine::MapReduce => input_ratio,
                Engine::Spark | Engine::Tez => input_ratio.min(1.0),
            };
            Held {
                container_seconds: baseline.container_seconds.map(|seconds| seconds * factor),
                mb_seconds: baseline.mb_seconds.map(|mb_seconds| mb_seconds * factor),
            }
        });
        Some(Self {
            program: name.to_owned(),
            map_slots: promise.slots,
            promised_seconds: promise.seconds,
            promised_upper_seconds: promise.upper,
            confidence: promise.chance,
            deadline_seconds: promise.deadline,
            measured_seconds: work.seconds,
            kept: work.succeeded && work.seconds.is_some_and(|seconds| seconds <= promise.upper),
            missed_deadline: work.missed_deadline(),
            held: work.held(),
            baseline,
        })
    }
}

impl Scorecard {
    /// The scorecard of a program or a pipeline, if it has followed advice lately.
    pub(crate) fn of(store: &Store, name: &str) -> Result<Option<Self>> {
        Self::since(store, name, present_ms(store)? - SCORED_MS)
    }

    fn since(store: &Store, name: &str, since_ms: i64) -> Result<Option<Self>> {
        let (past, engine) = load(store, name, i64::MAX)?;
        let recent = past.iter().filter(|work| work.finished_ms >= since_ms);
        let outcomes: Vec<PromiseOutcome> = recent.filter_map(|work| PromiseOutcome::of(name, work, engine)).collect();
        Ok((!outcomes.is_empty()).then(|| Self { program: name.to_owned(), outcomes }))
    }

    /// All scorecards, in order of name. `is_left_out` is asked about each program's user and queue.
    pub(crate) fn all(store: &Store, is_left_out: impl Fn(&str, &str) -> bool) -> Result<Vec<Self>> {
        let since_ms = present_ms(store)? - SCORED_MS;
        let mut scorecards = BTreeMap::new();
        for AdvisedProgram { program, stem, user, queue } in store.advised_programs(since_ms)? {
            for name in subjects_of(store, &program, &stem)? {
                if !is_left_out(&user, &queue) && !scorecards.contains_key(&name) {
                    scorecards.insert(name.clone(), Self::since(store, &name, since_ms)?);
                }
            }
        }
        Ok(scorecards.into_values().flatten().collect())
    }

    pub(crate) fn kept(&self) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.kept).count()
    }

    /// The chance that so many of these promises would be broken if each held with its stated chance.
    pub(crate) fn p_value<'a>(outcomes: impl Iterator<Item = &'a PromiseOutcome> + Clone) -> Option<f64> {
        let broken = outcomes.clone().filter(|outcome| !outcome.kept).count();
        let expected_broken = outcomes.clone().map(|outcome| 1.0 - outcome.confidence).sum();
        broken_promises_p_value(outcomes.count() as u32, broken as u32, expected_broken)
    }

    /// The sums of one resource as it was held and as it would have been before, over the runs for which both are known.
    pub(crate) fn held_and_baseline(&self, resource: fn(Held) -> Option<f64>) -> Option<(f64, f64)> {
        let known = self.outcomes.iter().filter_map(|outcome| resource(outcome.held).zip(resource(outcome.baseline)));
        known.reduce(|sum, one| (sum.0 + one.0, sum.1 + one.1))
    }
}

/// The programs and pipelines whose advice a run of this program may have followed.
fn subjects_of(store: &Store, program: &str, stem: &str) -> Result<Vec<String>> {
    let programs = if program == stem { store.programs_of_stem(stem)? } else { vec![program.to_owned()] };
    Ok([programs, store.pipelines_of(program)?].concat())
}

/// The past of a program until this time, or that of a pipeline, and its engine.
fn load(store: &Store, name: &str, until_ms: i64) -> Result<(Vec<PastWork>, Engine)> {
    if is_pipeline_name(name) {
        let history = PipelineHistory::load(store, name)?;
        return Ok((PastWork::of_pipeline(store, &history)?, history.newest.map(|run| run.engine).unwrap_or_default()));
    }
    let Some(program) = store.program(name)? else { return Ok(Default::default()) };
    let engine = store.run_summaries(name, 1)?.pop().map(|run| run.engine).unwrap_or_default();
    Ok((PastWork::of_program(store, &program, until_ms)?, engine))
}
