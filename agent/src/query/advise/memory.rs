//! Chooses the memory of the containers for the next run. It is never more than the job's own script asks for.

use super::history::ContainerKind::{self, Map, Reducer};
use super::history::PastWork;
use super::tags::Baseline;
use super::work::Work;
use crate::cluster::Containers;
use crate::formats::spark::Launch;
use crate::identity::keys::{
    JAVA_OPTIONS, OTHER_JAVA_OPTIONS, SORT_BUFFER_MB, SPARK_EXECUTOR_MEMORY, SPARK_EXECUTOR_OVERHEAD, SPARK_MASTER,
};
use crate::job::{Engine, Framework, JobMetadata};
use crate::query::safe_memory::{
    HEAP_SHARE, LEAST_RUNS_WITH_PEAK, LEAST_SPARK_HEAP_MB, MEMORY_HEADROOM, WORTHWHILE_SHARE,
};
use crate::query::setting::Setting;

const MEMORY_KEYS: [&str; 2] = ["mapreduce.map.memory.mb", "mapreduce.reduce.memory.mb"];
/// How many of the newest runs' peaks count.
const RECENT_RUNS: usize = 30;
/// The headroom while fewer than `LEAST_RUNS_WITH_PEAK` runs have shown their peak.
const EARLY_HEADROOM: f64 = 2.0;
/// A container that advice has made smaller grows again once its headroom is below this.
const LEAST_HEADROOM: f64 = 1.15;
/// The runs that count are those whose load on a container was within this ratio of the most alike.
const LIKE_LOAD: f64 = 1.25;
/// A map's heap must be this many times its sort buffer, which is one array and has to fit in the old generation.
const HEAP_PER_SORT_BUFFER: f64 = 2.0;

/// The next run, as far as its containers depend on it.
pub(super) struct MemoryQuestion<'a> {
    pub(super) work: &'a Work<'a>,
    /// Newest first.
    pub(super) past: &'a [PastWork],
    pub(super) baseline: Baseline,
    pub(super) slots: u32,
    pub(super) reduces: Option<u32>,
    /// Whether the deadline has room for a step.
    pub(super) has_room: bool,
    pub(super) containers: Containers,
    pub(super) min_mb: u32,
}

impl Baseline {
    /// Takes over the job's own containers and heaps from its last success, if that ran without advice.
    pub(super) fn with_own_memory(self, work: &Work<'_>, past: &[PastWork]) -> Self {
        let Some(last) = past.iter().find(|run| run.succeeded).filter(|run| run.promise.is_none()) else { return self };
        let heap_mb = |kind: ContainerKind| confs(work).filter_map(|conf| heap_mb(conf, kind)).max();
        Self {
            map_mb: last.container_mb(Map),
            map_heap_mb: heap_mb(Map),
            reduce_mb: last.container_mb(Reducer).filter(|_| last.peak_mb(Reducer).is_some()),
            reduce_heap_mb: heap_mb(Reducer),
            ..self
        }
    }
}

impl MemoryQuestion<'_> {
    /// The size for one kind of container. It is `None` if the job's own size stays.
    ///
    /// Hive on Tez is left alone, because its joins and buffers have settings of their own that must fit the container.
    pub(super) fn size_mb(&self, kind: ContainerKind) -> Option<u32> {
        let on_jobtracker = self.work.source().framework() == Some(Framework::Jobtracker);
        // Without a conf, nothing shows how large the heap is.
        if self.work.engine == Engine::Tez || on_jobtracker || confs(self.work).any(|it| it.conf.is_none()) {
            return None;
        }
        let own_mb = kind.of([self.baseline.map_mb, self.baseline.reduce_mb])?;
        let in_force = f64::from(self.past.iter().find(|run| !run.went_wrong())?.container_mb(kind)?);
        let granted = |megabytes: f64| self.containers.granted_mb(megabytes.ceil() as u32) as f64;
        let floor = self.floor_after_setbacks(kind)?.max(self.min_mb).into();
        let floor = self.floor_by_settings(kind)?.max(floor);
        let mut size = in_force;
        if let Some((peak, headroom)) = self.expected_peak(kind) {
            let needed = granted((peak * headroom).max(in_force / 2.0).max(floor));
            // The first advised run shows whether the command also starts other jobs, which less memory could make fail.
            let has_followed_advice = self.past.iter().any(|run| run.succeeded && run.promise.is_some());
            let may_shrink = has_followed_advice && self.has_room && !self.past[0].went_wrong();
            if (may_shrink && needed <= WORTHWHILE_SHARE * granted(in_force)) || peak * LEAST_HEADROOM > in_force {
                size = needed;
            }
        }
        Some(granted(size.max(floor)) as u32).filter(|&size| size < own_mb)
    }

    /// The settings that give one kind of container this size.
    pub(super) fn settings(&self, kind: ContainerKind, size_mb: u32) -> Vec<Setting> {
        if self.work.engine == Engine::Spark {
            // The log does not show how much of the overhead is used, so only the heap shrinks.
            let overhead_mb = self.spark_overhead_mb().unwrap_or(0);
            let sizes = [(SPARK_EXECUTOR_MEMORY, size_mb - overhead_mb), (SPARK_EXECUTOR_OVERHEAD, overhead_mb)];
            return sizes.map(|(key, megabytes)| (key, format!("{megabytes}m"))).into();
        }
        let heap_mb = (f64::from(size_mb) * HEAP_SHARE) as u32;
        let heap = (self.own_heap_mb(kind) > Some(heap_mb)).then(|| (kind.of(JAVA_OPTIONS), format!("-Xmx{heap_mb}m")));
        [(kind.of(MEMORY_KEYS), size_mb.to_string())].into_iter().chain(heap).collect()
    }

    fn own_heap_mb(&self, kind: ContainerKind) -> Option<u32> {
        kind.of([self.baseline.map_heap_mb, self.baseline.reduce_heap_mb])
    }

    fn spark_overhead_mb(&self) -> Option<u32> {
        let metadata = self.work.source().metadata();
        // On Kubernetes, the default depends on the application's language.
        if metadata.setting(&[SPARK_MASTER]) == Some("k8s") && metadata.setting(&[SPARK_EXECUTOR_OVERHEAD]).is_none() {
            return None;
        }
        let conf = metadata.conf.iter().flatten();
        Launch::new(conf.map(|(key, value)| (key.as_str(), value.as_str())), "").executor_overhead_mb()
    }

    /// The least container in which the job's other settings still fit.
    fn floor_by_settings(&self, kind: ContainerKind) -> Option<f64> {
        if self.work.engine == Engine::Spark {
            return Some(LEAST_SPARK_HEAP_MB + f64::from(self.spark_overhead_mb()?));
        }
        // A new -Xmx would replace the JVM's other options, which the job may need. Such a heap stays as it is.
        let has_other_options = confs(self.work)
            .any(|conf| conf.setting(&[kind.of(JAVA_OPTIONS)]).is_some_and(|it| it.ends_with(OTHER_JAVA_OPTIONS)));
        let kept_heap = self.own_heap_mb(kind).filter(|_| has_other_options).map(f64::from);
        let buffers = confs(self.work).filter_map(|conf| conf.setting(&[SORT_BUFFER_MB])?.parse::<u32>().ok());
        let for_buffer = buffers.max().filter(|_| kind == Map).map(|buffer| HEAP_PER_SORT_BUFFER * f64::from(buffer));
        Some(kept_heap.into_iter().chain(for_buffer).fold(0.0, f64::max) / HEAP_SHARE)
    }

    /// The least size that has worked above all that went wrong. It is `None` if there is none.
    ///
    /// A size is to blame if it ran out of memory, or if its run went wrong in another way and it has never worked.
    fn floor_after_setbacks(&self, kind: ContainerKind) -> Option<u32> {
        let good_runs = self.past.iter().filter(|run| !run.went_wrong());
        let good: Vec<u32> = good_runs.filter_map(|run| run.container_mb(kind)).collect();
        let blamed = self.past.iter().filter(|run| run.went_wrong()).filter_map(|run| {
            run.container_mb(kind)
                .filter(|size| run.ran_out_of_memory() || (run.promise.is_some() && !good.contains(size)))
        });
        let Some(largest_bad) = blamed.max() else { return Some(0) };
        good.into_iter().filter(|&size| size > largest_bad).min()
    }

    /// The most memory that a container is expected to use, and the headroom that this estimate needs.
    ///
    /// A container that gets more input than in a past run is taken to need more memory in proportion.
    fn expected_peak(&self, kind: ContainerKind) -> Option<(f64, f64)> {
        let work = self.work;
        let peak_and_growth = |run: &PastWork| {
            let (past_count, next_count) = match (work.engine, kind) {
                (Engine::Spark, _) => (run.slots(work.engine), Some(self.slots)),
                (_, Map) => (run.input.maps, work.input.maps),
                _ => (run.jobs[0].reduces, self.reduces),
            };
            let fewer = past_count.zip(next_count).map_or(1.0, |(past, next)| f64::from(past) / f64::from(next.max(1)));
            Some((f64::from(run.peak_mb(kind)?), (work.input.ratio_to(run.input) * fewer).max(1.0)))
        };
        let runs: Vec<(f64, f64)> = self.past.iter().take(RECENT_RUNS).filter_map(peak_and_growth).collect();
        let least_growth = runs.iter().map(|&(_, growth)| growth).reduce(f64::min)?;
        let counted =
            |&(peak, growth): &(f64, f64)| peak * if growth <= LIKE_LOAD * least_growth { growth } else { 1.0 };
        let headroom = if runs.len() < LEAST_RUNS_WITH_PEAK as usize { EARLY_HEADROOM } else { MEMORY_HEADROOM };
        Some((runs.iter().map(counted).fold(0.0, f64::max), headroom))
    }
}

/// The settings of each stage's last successful run.
fn confs<'a>(work: &'a Work<'_>) -> impl Iterator<Item = &'a JobMetadata> {
    work.stages.iter().map(|stage| stage.program.metadata())
}

/// The `-Xmx` of one kind of task, or else its `-Xms`. Without either, Hadoop 3 derives the heap from the container.
fn heap_mb(conf: &JobMetadata, kind: ContainerKind) -> Option<u32> {
    let size = conf.setting(&[kind.of(JAVA_OPTIONS)])?.split(' ').next()?.get("-Xmx".len()..)?;
    // The JVM's units are powers of 1024.
    let unit = if size.ends_with(char::is_alphabetic) { "iB" } else { "" };
    (format!("{size}{unit}").parse::<bytesize::ByteSize>().ok()?.as_u64() >> 20).try_into().ok()
}
