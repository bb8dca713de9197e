//! The past runs of a program, or the past executions of a pipeline, in the one form that advice and its score need.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;
use mrforecast_model::workflow::WorkflowGraph;

use super::tags::{Baseline, Promise, SubjectIds, work_id};
use crate::job::{Engine, Size, Status};
use crate::query::pipeline::{ListedExecution, PipelineHistory};
use crate::query::subject::Subject;
use crate::store::{ProgramRow, SettingsRow, Store};
use crate::util::clock::seconds_between;
use crate::util::units::Bytes;

/// The most runs that are read of one program.
const MOST_RUNS: u32 = 1000;
/// A job that held this many times the advised slots did not obey the setting.
const DISOBEYED_RATIO: f64 = 1.2;

/// A kind of container. Spark's executors and Tez's tasks count as maps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ContainerKind {
    Map,
    Reducer,
}

impl ContainerKind {
    /// Picks this kind's value of two.
    pub(super) fn of<T>(self, [of_maps, of_reducers]: [T; 2]) -> T {
        if self == Self::Map { of_maps } else { of_reducers }
    }
}

/// The input of a run. A pipeline's is that of the stage that reads it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Input {
    pub(super) maps: Option<u32>,
    pub(super) bytes: Option<u64>,
}

/// The resources that work held, with its ApplicationMasters, since those stay for longer when it has fewer slots.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Held {
    pub(crate) container_seconds: Option<f64>,
    pub(crate) mb_seconds: Option<f64>,
}

/// One run of a program, or one execution of a pipeline.
pub(super) struct PastWork {
    /// Its jobs. There is at least one.
    pub(super) jobs: Vec<SettingsRow>,
    pub(super) succeeded: bool,
    /// Whether it had all stages that are usual now. An execution that was resumed at a later stage, or that ran before a
    /// stage was added, has succeeded too, but took less time than the next one will.
    is_whole: bool,
    /// The time that a promise is about: from a run's launch, or from an execution's first submission.
    pub(super) seconds: Option<f64>,
    /// The time that a deadline is about, which is from the first submission.
    pub(super) elapsed_seconds: Option<f64>,
    pub(super) finished_ms: i64,
    pub(super) input: Input,
    pub(super) promise: Option<Promise>,
    pub(super) baseline: Option<Baseline>,
}

impl Input {
    /// This input divided by another: by their bytes if both have some, and else by their maps.
    pub(super) fn ratio_to(self, other: Self) -> f64 {
        let ratio = |own: Option<f64>, other: Option<f64>| Some(own? / other?).filter(|ratio| ratio.is_normal());
        let by_bytes = ratio(self.bytes.map(|bytes| bytes as f64), other.bytes.map(|bytes| bytes as f64));
        by_bytes.or(ratio(self.maps.map(f64::from), other.maps.map(f64::from))).unwrap_or(1.0)
    }

    pub(super) fn size(self) -> Size {
        Size { maps: self.maps, input_size: self.bytes.map(Bytes), ..Size::default() }
    }

    fn of(job: &SettingsRow) -> Self {
        Self { maps: job.maps, bytes: job.input_bytes.map(i64::unsigned_abs).filter(|&bytes| bytes > 0) }
    }
}

impl PastWork {
    /// The past of a program or a pipeline, newest first.
    pub(super) fn of_subject(store: &Store, subject: &Subject) -> Result<Vec<Self>> {
        match subject {
            Subject::Program(program) => Self::of_program(store, &program.row, i64::MAX),
            Subject::Pipeline(pipeline) => Self::of_pipeline(store, &pipeline.history),
        }
    }

    /// A program's runs that had finished by this time, newest first.
    pub(super) fn of_program(store: &Store, program: &ProgramRow, until_ms: i64) -> Result<Vec<Self>> {
        let mut jobs = store.settings_rows(&program.name, until_ms, MOST_RUNS)?;
        let ids = SubjectIds::of_program(&program.name, &jobs);
        // A run that failed can lack what tells the programs of a stem apart, and is then stored under the stem. Its promise
        // shows whose run it is.
        if program.stem != program.name {
            let is_ours =
                |job: &SettingsRow| !job.succeeded && promise_in(job).is_none_or(|promise| ids.is_subject_of(&promise));
            jobs.extend(store.settings_rows(&program.stem, until_ms, MOST_RUNS)?.into_iter().filter(is_ours));
            jobs.sort_by_key(|job| Reverse(job.finished_ms));
        } else if jobs.iter().any(|job| !job.succeeded && job.promise.is_some()) {
            for name in store.programs_of_stem(&program.stem)?.iter().filter(|&name| *name != program.name) {
                let other = SubjectIds::of_program(name, &store.settings_rows(name, until_ms, MOST_RUNS)?);
                jobs.retain(|job| job.succeeded || promise_in(job).is_none_or(|it| !other.is_subject_of(&it)));
            }
        }
        let of_job = |job: SettingsRow| {
            let since_submission = (!job.is_from_csv).then(|| seconds_between(job.submitted_ms, job.finished_ms));
            Self {
                succeeded: job.succeeded,
                seconds: job.seconds,
                elapsed_seconds: since_submission.filter(|_| job.submitted_ms > 0).or(job.seconds),
                ..Self::of_jobs(vec![job], 0, &ids)
            }
        };
        Ok(jobs.into_iter().map(of_job).collect())
    }

    /// A pipeline's executions that have ended, newest first.
    pub(super) fn of_pipeline(store: &Store, history: &PipelineHistory) -> Result<Vec<Self>> {
        let executions = history.executions(&[]);
        let graph = WorkflowGraph::learn(&executions, Some(&history.links));
        let usual_stages = graph.programs();
        let mut stored = HashMap::new();
        for stage in &history.rows {
            let jobs = store.settings_rows(&stage.name, i64::MAX, MOST_RUNS)?;
            stored.extend(jobs.into_iter().map(|job| (job.key.clone(), (stage.name.as_str(), job))));
        }
        let with_jobs = |execution: ListedExecution| {
            let (stages, jobs): (Vec<&str>, Vec<SettingsRow>) =
                execution.job_ids.iter().filter_map(|key| stored.remove(key)).unzip();
            (execution, stages, jobs)
        };
        let newest_first: Vec<_> = history.list(&executions).into_iter().rev().map(with_jobs).collect();
        let ids = SubjectIds::new(&history.name, newest_first.iter().map(|(_, _, jobs)| work_id(&history.name, jobs)));
        let ended = newest_first.into_iter().filter_map(|(execution, stages, jobs)| {
            let status = execution.status?;
            let source =
                graph.source().and_then(|source| stages.iter().rposition(|&it| it == source.program)).unwrap_or(0);
            (!jobs.is_empty()).then(|| Self {
                succeeded: status == Status::Succeeded,
                is_whole: usual_stages.iter().all(|stage| stages.contains(stage)),
                seconds: Some(execution.seconds),
                elapsed_seconds: Some(execution.seconds),
                ..Self::of_jobs(jobs, source, &ids)
            })
        });
        Ok(ended.collect())
    }

    /// The facts that follow from the jobs alone. `source` is the place of the job that read the input.
    fn of_jobs(jobs: Vec<SettingsRow>, source: usize, ids: &SubjectIds) -> Self {
        let tagged = jobs.iter().find_map(|job| Some((job, promise_in(job).filter(|it| ids.is_subject_of(it))?)));
        Self {
            succeeded: false,
            is_whole: true,
            seconds: None,
            elapsed_seconds: None,
            finished_ms: jobs.iter().map(|job| job.finished_ms).max().unwrap_or(0),
            input: Input::of(&jobs[source]),
            promise: tagged.map(|(_, promise)| promise),
            baseline: tagged.and_then(|(job, _)| Baseline::decode(job.baseline.as_deref()?)),
            jobs,
        }
    }

    /// The slots that it stands for: those that it was given, or else the most that one of its jobs held.
    ///
    /// It is `None` for work that failed without having been given a size, since it may have ended before it held all
    /// the slots that it could have had.
    pub(super) fn slots(&self, engine: Engine) -> Option<u32> {
        let held = self.jobs.iter().filter(|job| job.is_trainable).filter_map(|job| job.peak_slots).max();
        let set = self.jobs.iter().filter_map(|job| job.set_slots).max();
        let Some(Promise { slots, .. }) = self.promise else {
            return if self.succeeded { held.or(set) } else { set }.filter(|&slots| slots > 0);
        };
        // Tez's limit is for each vertex, so a DAG that obeys it can still hold more.
        let has_disobeyed = |held: &u32| engine != Engine::Tez && f64::from(*held) > DISOBEYED_RATIO * f64::from(slots);
        Some(held.filter(has_disobeyed).unwrap_or(slots))
    }

    /// Its input, without what a failure leaves incomplete: the bytes read, and a DAG's tasks.
    pub(super) fn whole_input(&self, engine: Engine) -> Input {
        if self.succeeded {
            self.input
        } else {
            Input { maps: self.input.maps.filter(|_| engine == Engine::MapReduce), bytes: None }
        }
    }

    /// A job that carries its promise. Other jobs of an execution, such as a launcher, may have no tag.
    pub(super) fn tagged_job(&self) -> Option<&SettingsRow> {
        let promise = self.promise?;
        self.jobs.iter().find(|job| promise_in(job) == Some(promise))
    }

    /// Its time, if it is one to learn from.
    pub(super) fn sound_seconds(&self) -> Option<f64> {
        let is_sound =
            self.succeeded && self.is_whole && !self.has_failed_job() && self.jobs.iter().any(|job| job.is_trainable);
        self.seconds.filter(|&seconds| is_sound && seconds > 0.0)
    }

    fn has_failed_job(&self) -> bool {
        self.jobs.iter().any(|job| !job.succeeded)
    }

    pub(super) fn ran_out_of_memory(&self) -> bool {
        self.jobs.iter().any(|job| job.ran_out_of_memory)
    }

    pub(super) fn missed_deadline(&self) -> bool {
        let deadline = self.promise.and_then(|promise| promise.deadline);
        deadline.zip(self.elapsed_seconds).is_some_and(|(deadline, elapsed)| elapsed > deadline)
    }

    /// Whether it failed, missed the deadline that its advice was for, or ran out of memory.
    pub(super) fn went_wrong(&self) -> bool {
        self.has_failed_job() || self.missed_deadline() || self.ran_out_of_memory()
    }

    /// The size of one kind of container, if all its jobs that had some agree on it. A job that failed at its start shows
    /// only the size that it was advised.
    pub(super) fn container_mb(&self, kind: ContainerKind) -> Option<u32> {
        // This leaves out a pipeline's launchers.
        let is_worker =
            |job: &&SettingsRow| self.jobs.len() == 1 || job.is_trainable || !job.succeeded || job.ran_out_of_memory;
        let mut sizes = self.jobs.iter().filter(is_worker).filter_map(|job| kind.of(job.containers()).size_mb);
        let Some(first) = sizes.next() else { return self.promise.and_then(|it| kind.of([it.map_mb, it.reduce_mb])) };
        sizes.all(|size| size == first).then_some(first)
    }

    /// The most memory that one such container used, if that is known of every job that had some.
    pub(super) fn peak_mb(&self, kind: ContainerKind) -> Option<u32> {
        let used = self.jobs.iter().filter(|job| job.is_trainable).map(|job| kind.of(job.containers()));
        let peaks = used.filter(|containers| containers.seconds.is_some()).map(|containers| containers.peak_mb);
        peaks.collect::<Option<Vec<u32>>>()?.into_iter().max()
    }

    pub(super) fn held(&self) -> Held {
        let mut total = Held { container_seconds: Some(0.0), mb_seconds: Some(0.0) };
        for job in &self.jobs {
            let tasks = job.containers().map(|containers| Some((containers.seconds?, containers.size_mb)));
            if job.succeeded && tasks[0].is_none() {
                return Held::default();
            }
            let master = job.seconds.zip(job.master_mb).map(|(seconds, size_mb)| (seconds, Some(size_mb)));
            for (seconds, size_mb) in tasks.into_iter().chain([master]).flatten() {
                total.container_seconds = total.container_seconds.map(|sum| sum + seconds);
                total.mb_seconds = total.mb_seconds.zip(size_mb).map(|(sum, size)| sum + seconds * f64::from(size));
            }
        }
        total
    }
}

fn promise_in(job: &SettingsRow) -> Option<Promise> {
    Promise::decode(job.promise.as_deref()?)
}
