//! Puts the advice together: the slots, then the reducers and the memory, and the tags that record the promise.

use anyhow::Result;
use mrforecast_model::advice::{Goal, Question, Sizes, Step, TOLERATED_SLOWDOWN, next_step};
use mrforecast_model::mapreduce::Settings;

use super::answer::Advice;
use super::case::{Case, as_history_counts_it};
use super::history::ContainerKind::{Map, Reducer};
use super::history::PastWork;
use super::limits::AdviceLimits;
use super::memory::MemoryQuestion;
use super::question::AdviseQuestion;
use super::reducers::Reducers;
use super::tags::{Promise, encode, rounded, subject_id, work_id};
use super::time_left::TimeLeft;
use super::work::Work;
use crate::deadline::Deadline;
use crate::identity::keys::{BASELINE, PROMISE};
use crate::job::Engine;
use crate::query::error::QueryError;
use crate::query::job_settings::JobSettings;
use crate::query::planner::Planner;
use crate::query::subject::Subject;
use crate::store::Store;
use crate::util::clock::now_ms;

/// All that advice depends on, besides the question.
pub(crate) struct Advisor<'a> {
    pub(crate) store: &'a Store,
    pub(crate) settings: Settings,
    pub(crate) planner: &'a Planner,
    pub(crate) deadlines: &'a [Deadline],
    pub(crate) limits: &'a [AdviceLimits],
    /// Names a source that is down, if an engine's new runs go unseen for that reason.
    pub(crate) lost_source: &'a dyn Fn(Engine) -> Option<String>,
}

impl Advisor<'_> {
    /// Answers for the program or the pipeline that a user named. If the runs are not enough, the answer has no settings.
    pub(crate) fn advise(&self, typed: &str, question: &AdviseQuestion) -> Result<Advice> {
        let subject = Subject::find(self.store, &current_program(self.store, typed)?, self.settings)?;
        self.advise_subject(&subject, question).or_else(|error| match error.downcast_ref() {
            Some(QueryError::NoEvidence(why)) => Ok(Advice::none(subject.name(), why)),
            _ => Err(error),
        })
    }

    fn advise_subject(&self, subject: &Subject, question: &AdviseQuestion) -> Result<Advice> {
        let past = PastWork::of_subject(self.store, subject)?;
        let size = as_history_counts_it(question.size(), subject, &past);
        let work = Work::new(subject, &size)?;
        if let Some(source) = (self.lost_source)(work.engine) {
            let why = format!("{source} cannot be read, so it is not known how the last runs went");
            return Err(QueryError::NoEvidence(why).into());
        }
        let time_left = match question.deadline {
            Some(span) => Some(TimeLeft::whole(span.0.as_secs_f64(), "the deadline")),
            None => TimeLeft::of(&work, self.store, self.deadlines, now_ms())?,
        };
        let limits = question.limits.with_config(&work, self.limits)?;
        let case = Case::new(self.store, work, past, time_left, limits, self.planner)?;
        let step = self.choose_slots(&case, question)?;
        self.complete(&case, step, question)
    }

    fn choose_slots(&self, case: &Case<'_>, question: &AdviseQuestion) -> Result<Step> {
        let Case { work, limits, .. } = case;
        let model = |slots: u32| work.time(slots);
        let step = next_step(&Question {
            past: &case.sizes,
            goal: case.goal,
            own_slots: case.own_slots,
            confidence: self.planner.confidence(),
            is_input_given: work.is_input_given,
            model: if work.has_task_times() { Some(&model) } else { None },
            sizes: question.sizes.as_ref().map_or_else(|| work.any_size(case.layout), |it| Sizes::Listed(it.0.clone())),
            min_slots: limits.min_slots.unwrap_or(0).max(work.ruled_out_slots() + 1),
            max_slots: limits.max_slots.unwrap_or(u32::MAX),
            capacity: case.capacity.as_ref().and_then(|capacity| work.most_slots(capacity)),
        });
        step.map_err(|why| QueryError::NoEvidence(case.why_no_step(why)).into())
    }

    /// The whole advice for these slots.
    fn complete(&self, case: &Case<'_>, step: Step, question: &AdviseQuestion) -> Result<Advice> {
        let Case { work, past, baseline, limits, .. } = case;
        let room = match case.goal {
            Goal::Deadline(seconds) => seconds / step.time.upper_seconds,
            Goal::AsBefore(seconds) => TOLERATED_SLOWDOWN * seconds / step.time.seconds,
        };
        let reducers = Reducers::choose(work, past, step.slots, room, *limits);
        let memory = MemoryQuestion {
            work,
            past,
            baseline: *baseline,
            slots: step.slots,
            reduces: reducers.map(|reducers| reducers.count),
            has_room: step.has_room,
            containers: case.capacity.as_ref().and_then(|capacity| capacity.containers).unwrap_or_default(),
            min_mb: limits.min_memory_mb.unwrap_or(0),
        };
        let slowdown = reducers.map_or(1.0, |reducers| reducers.slowdown);
        if slowdown > room.max(1.0) {
            let why = "the limits on its reducers would make the run too slow".to_owned();
            return Err(QueryError::NoEvidence(why).into());
        }
        let [map_mb, reduce_mb] = [Map, Reducer].map(|kind| memory.size_mb(kind));
        let name = work.subject.name();
        let last_success = past.iter().find(|run| run.succeeded);
        let promise = Promise {
            of: subject_id(name),
            last_success: last_success.map(|run| work_id(name, &run.jobs)),
            slots: step.slots,
            reduces: reducers.filter(|reducers| reducers.is_changed).map(|reducers| reducers.count),
            map_mb,
            reduce_mb,
            bytes: question.input_size.map(|bytes| bytes.0),
            seconds: rounded(step.time.seconds * slowdown),
            upper: rounded(step.time.upper_seconds * slowdown),
            chance: self.planner.confidence(),
            deadline: case.time_left.as_ref().map(|left| rounded(left.limit_seconds)),
        };
        // Hive and Pig choose R by the input, so theirs is set only to change it.
        let reduces = reducers.filter(|it| it.is_changed || work.source().tool().is_none()).map(|it| it.count);
        let JobSettings { mut settings, mut notes } = work.slot_settings(step.slots, reduces)?;
        for (kind, size_mb) in [(Map, map_mb), (Reducer, reduce_mb)] {
            settings.extend(size_mb.into_iter().flat_map(|size_mb| memory.settings(kind, size_mb)));
        }
        settings.extend([(PROMISE, encode(&promise)), (BASELINE, encode(baseline))]);
        notes.extend((!step.has_room).then(|| case.caution(promise.chance)));
        notes.extend(work.stages[0].next.assumptions.iter().cloned());
        Ok(Advice {
            program: name.to_owned(),
            map_slots: Some(step.slots),
            nodes: case.layout.and_then(|layout| layout.nodes_for(step.slots, reduces.unwrap_or(0))),
            reduces,
            map_memory_mb: map_mb,
            reduce_memory_mb: reduce_mb,
            settings: work.format(question.format)?.options(&settings),
            seconds: Some(promise.seconds),
            upper_seconds: Some(promise.upper),
            confidence: Some(promise.chance),
            deadline_seconds: case.time_left.as_ref().map(|left| rounded(left.seconds)),
            reason: case.reason(step),
            notes,
        })
    }
}

/// The name to look up. A script names a stem, and an edit of the job gives that stem a second program. So a stem stands
/// for the program that has run twice since any of its others last ran.
fn current_program(store: &Store, typed: &str) -> Result<String> {
    let mut programs = Vec::new();
    // What is stored under the bare stem is runs that failed too early to be told apart.
    for name in store.programs_of_stem(typed)?.into_iter().filter(|name| name != typed) {
        programs.push((store.finish_times(&name, 2)?, name));
    }
    programs.sort();
    Ok(match &programs[..] {
        [.., (replaced_ms, _), (current_ms, name)] if current_ms.get(1) > replaced_ms.first() => name.clone(),
        _ => typed.to_owned(),
    })
}
