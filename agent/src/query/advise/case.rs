//! Gathers the evidence for one advice: the past runs that count, and what the next run must achieve.

use anyhow::Result;
use mrforecast_model::advice::{Goal, PastSize};
use mrforecast_model::plan::Layout;

use super::history::ContainerKind::Map;
use super::history::PastWork;
use super::limits::Limits;
use super::tags::Baseline;
use super::time_left::TimeLeft;
use super::work::Work;
use crate::cluster::Capacity;
use crate::job::{Engine, Size};
use crate::query::error::QueryError;
use crate::query::planner::Planner;
use crate::query::subject::Subject;
use crate::query::today::USUAL_RUNS;
use crate::store::Store;
use crate::util::clock::{DAY_MS, now_ms};
use crate::util::units::Bytes;

/// How long before the newest run a run still counts, and so for how long a setting that went wrong is avoided.
const REMEMBERED_MS: i64 = 90 * DAY_MS;
/// Work that runs rarely keeps this many successes, however old they are.
const LEAST_REMEMBERED_SUCCESSES: usize = 3;
/// How many of the newest successes give their times.
const TIMED_RUNS: usize = 30;

/// The work and its past, with all that is asked of its next run.
pub(super) struct Case<'a> {
    pub(super) work: Work<'a>,
    /// Newest first, on the instance type of the next run. There is at least one success.
    pub(super) past: Vec<PastWork>,
    /// Those of them that have a size, as evidence about it.
    pub(super) sizes: Vec<PastSize>,
    pub(super) baseline: Baseline,
    /// The slots that the next run would have without any advice.
    pub(super) own_slots: u32,
    pub(super) time_left: Option<TimeLeft>,
    pub(super) goal: Goal,
    pub(super) limits: Limits,
    /// The cluster's size and queues, if the daemon has seen them.
    pub(super) capacity: Option<Capacity>,
    /// How nodes give slots, if that is known.
    pub(super) layout: Option<Layout>,
}

impl<'a> Case<'a> {
    pub(super) fn new(
        store: &Store,
        work: Work<'a>,
        past: Vec<PastWork>,
        time_left: Option<TimeLeft>,
        limits: Limits,
        planner: &Planner,
    ) -> Result<Self> {
        let name = work.subject.name();
        let past = remembered(past, &work);
        if let Some(other) = other_program_with_its_settings(store, &work, &past)? {
            let why = format!(
                "its command also runs `{other}`, which got the same settings; ask for a pipeline that has all of the command's jobs"
            );
            return Err(QueryError::NoEvidence(why).into());
        }
        let Some(baseline) = Baseline::of(&past, work.engine).filter(|_| past.iter().any(|run| run.succeeded)) else {
            return Err(
                QueryError::NoEvidence(format!("`{name}` has no successful run like this one to start from")).into()
            );
        };
        if fails_on_proven_settings(&past, work.engine) {
            let why =
                format!("`{name}` has failed again on settings that had worked; advice goes on after its next success");
            return Err(QueryError::NoEvidence(why).into());
        }
        // A job that had a slot for each map would have had one for each map of a larger input too.
        let had_all = work.engine == Engine::MapReduce
            && !work.is_rented()
            && baseline.maps.is_some_and(|maps| maps <= baseline.slots);
        let own_slots = work.input.maps.filter(|_| had_all).unwrap_or(0).max(baseline.slots);
        let goal = match &time_left {
            Some(left) => Goal::Deadline(left.seconds - work.seconds_before_launch(planner)),
            None => {
                Goal::AsBefore(work.with_next_input(baseline.seconds, baseline.input(), [baseline.slots, own_slots])?)
            }
        };
        let sizes = past_sizes(&work, &past, goal)?;
        Ok(Self {
            baseline: baseline.with_own_memory(&work, &past),
            capacity: store.capacity()?,
            layout: work.layout(planner),
            work,
            past,
            sizes,
            own_slots,
            time_left,
            goal,
            limits,
        })
    }
}

/// The size, with its bytes counted as the job's history counts them. That can be more than the input holds, for a DAG
/// that scans it twice, or less, for a job that reads only some columns. The last advised run shows the ratio.
pub(super) fn as_history_counts_it(size: Size, subject: &Subject, past: &[PastWork]) -> Size {
    let Some(Bytes(given)) = size.input_size.filter(|bytes| bytes.0 > 0) else { return size };
    let successes = || past.iter().filter(|run| run.succeeded);
    let ratio =
        successes().find_map(|run| Some(run.input.bytes? as f64 / run.promise?.bytes.filter(|&it| it > 0)? as f64));
    let is_dag = subject.source().is_some_and(|source| source.dag().is_some());
    let bytes = match ratio {
        Some(ratio) => (given as f64 * ratio).round() as u64,
        // Until the ratio is known, a DAG is not taken to read less than in its last run.
        None if is_dag => given.max(successes().next().and_then(|run| run.input.bytes).unwrap_or(0)),
        None => given,
    };
    Size { input_size: Some(Bytes(bytes)), ..size }
}

/// A program that is no part of the work, and yet has run with its recent advice. The advice knows nothing of what that
/// program needs, and could make it fail on every run.
fn other_program_with_its_settings(store: &Store, work: &Work<'_>, past: &[PastWork]) -> Result<Option<String>> {
    let rows = match work.subject {
        Subject::Program(program) => std::slice::from_ref(&program.row),
        Subject::Pipeline(pipeline) => &pipeline.history.rows,
    };
    for job in past.iter().filter_map(PastWork::tagged_job).take(USUAL_RUNS) {
        let mut others = store.programs_with_promise_of(&job.key)?;
        others.retain(|name| rows.iter().all(|row| row.name != *name && row.stem != *name));
        if !others.is_empty() {
            return Ok(others.pop());
        }
    }
    Ok(None)
}

fn remembered(mut past: Vec<PastWork>, work: &Work<'_>) -> Vec<PastWork> {
    let oldest_ms = past.first().map_or(0, |newest| newest.finished_ms.min(now_ms()) - REMEMBERED_MS);
    let is_on_type = |run: &PastWork| [work.instance_type, ""].contains(&run.jobs[0].instance_type.as_str());
    let mut successes = 0;
    past.retain(|run| {
        let is_kept = is_on_type(run) && (run.finished_ms >= oldest_ms || successes < LEAST_REMEMBERED_SUCCESSES);
        successes += usize::from(is_kept && run.succeeded);
        is_kept
    });
    past
}

fn past_sizes(work: &Work<'_>, past: &[PastWork], goal: Goal) -> Result<Vec<PastSize>> {
    let mut sizes = Vec::new();
    let mut timed_runs = 0;
    for run in past {
        let Some(slots) = run.slots(work.engine) else { continue };
        let measured = run.sound_seconds().filter(|_| timed_runs < TIMED_RUNS);
        timed_runs += usize::from(measured.is_some());
        let seconds = measured.map(|seconds| work.with_next_input(seconds, run.input, [slots; 2])).transpose()?;
        // A run that records no deadline has missed if it would miss this one, with its own input and with the next.
        let is_too_slow = |seconds: Option<f64>| matches!(goal, Goal::Deadline(limit) if seconds > Some(limit));
        let would_miss = run.promise.is_none() && is_too_slow(measured) && is_too_slow(seconds);
        let input_ratio = work.input.ratio_to(run.whole_input(work.engine));
        sizes.push(PastSize { slots, input_ratio, seconds, went_wrong: run.went_wrong() || would_miss });
    }
    Ok(sizes)
}

/// Whether a return to settings that had worked has failed too. The job has then changed, and its own script may already
/// hold the cure, which advice would override.
fn fails_on_proven_settings(past: &[PastWork], engine: Engine) -> bool {
    let (failed, earlier) = past.split_at(past.iter().take_while(|run| !run.succeeded).count());
    let settings = |run: &PastWork| (run.slots(engine), run.container_mb(Map));
    let had_worked = |run: &PastWork| earlier.iter().any(|good| !good.went_wrong() && settings(good) == settings(run));
    failed.iter().rev().skip(1).any(|run| run.promise.is_some() && had_worked(run))
}
