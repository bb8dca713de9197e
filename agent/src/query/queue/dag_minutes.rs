//! Takes the DAGs that are replayed out of the background load, so that none is counted twice.
//!
//! The stored minutes of a queue tell only MapReduce from everything else. So what the replayed DAGs held is worked out
//! from their own records, and subtracted.

use std::collections::HashMap;

use mrforecast_model::stats::median;

use crate::cluster::ContainerSizes;
use crate::job::{DagJob, Job};
use crate::store::MINUTE_MS;

/// How many minutes on each side of a minute show whether its unexplained load lasted.
const NEARBY_MINUTES: i64 = 2;

/// What some DAGs held, by minute.
#[derive(Default)]
pub(super) struct DagMinutes(HashMap<i64, Held>);

/// What was held in one minute, in the simulator's unit.
#[derive(Clone, Copy, Default)]
struct Held {
    mean: f64,
    /// The sum of each DAG's own peak.
    peak: i64,
    /// The size of the smallest of their containers.
    smallest: Option<i64>,
}

impl DagMinutes {
    /// Adds a DAG's master and workers. `sizes.map` is the size of a worker. `unrecorded_seconds` is how long each worker
    /// is held beyond what the record shows.
    pub(super) fn add(&mut self, job: &Job, detail: &DagJob, sizes: ContainerSizes<i64>, unrecorded_seconds: f64) {
        let Some((launched_ms, finished_ms)) = job.launched_ms.zip(job.finished_ms) else { return };
        let workers = |slots: u32| i64::from(slots.div_ceil(detail.worker.slots.max(1)));
        let changes = detail.held.iter().map(|&(at_ms, slots)| (launched_ms + at_ms, workers(slots)));
        let steps: Vec<(i64, i64)> = [(launched_ms, 0)].into_iter().chain(changes).collect();
        let ends_ms = steps.iter().skip(1).map(|&(at_ms, _)| at_ms.min(finished_ms)).chain([finished_ms]);
        // The unrecorded time is spread over the moments at which the DAG shows fewer workers than at its peak.
        let most = steps.iter().map(|&(_, workers)| workers).max().unwrap_or(0);
        let spans = steps.iter().zip(ends_ms.clone());
        let unused_ms: i64 =
            spans.map(|(&(from_ms, workers), to_ms)| (most - workers) * (to_ms - from_ms).max(0)).sum();
        let held_share = (most as f64 * unrecorded_seconds * 1000.0 / unused_ms.max(1) as f64).min(1.0);
        let mut own = HashMap::<i64, Held>::new();
        for (&(from_ms, workers), to_ms) in steps.iter().zip(ends_ms).filter(|((from_ms, _), to_ms)| from_ms < to_ms) {
            let size = sizes.master + workers * sizes.map + (((most - workers) * sizes.map) as f64 * held_share) as i64;
            for minute in from_ms / MINUTE_MS..=(to_ms - 1) / MINUTE_MS {
                let held_ms = to_ms.min((minute + 1) * MINUTE_MS) - from_ms.max(minute * MINUTE_MS);
                let held = own.entry(minute).or_default();
                held.mean += size as f64 * held_ms as f64 / MINUTE_MS as f64;
                held.peak = held.peak.max(size);
                held.smallest = Some(sizes.master.min(sizes.map));
            }
        }
        self.merge(&Self(own));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (&minute, added) in &other.0 {
            let held = self.0.entry(minute).or_default();
            (held.mean, held.peak) = (held.mean + added.mean, held.peak + added.peak);
            held.smallest = held.smallest.into_iter().chain(added.smallest).min();
        }
    }

    /// The part of each observed minute's load that these DAGs do not explain.
    ///
    /// A minute's load is the mean of a few samples, which may have hit the DAGs' peaks. So load beyond their mean counts
    /// only if it lasts for some minutes and is as large as one of their containers. A smaller remainder is an error of
    /// the samples, and would take a whole container from the replay. Load beyond their peaks always counts.
    ///
    /// The first and the last minute of a stretch of observations may have been sampled only in part, and their load then
    /// cannot be compared with a mean over the whole minute. So load has lasted only if the whole minutes nearby show it too.
    pub(super) fn unexplained(&self, observed: &[(i64, i64)]) -> Vec<i64> {
        let held = |minute: i64| self.0.get(&minute).copied().unwrap_or_default();
        let beyond_mean: HashMap<i64, f64> =
            observed.iter().map(|&(minute, load)| (minute, load as f64 - held(minute).mean)).collect();
        let is_whole = |minute: &i64| [minute - 1, minute + 1].iter().all(|it| beyond_mean.contains_key(it));
        let of_minute = |&(minute, load): &(i64, i64)| {
            let nearby = (minute - NEARBY_MINUTES..=minute + NEARBY_MINUTES).filter(|it| beyond_mean.contains_key(it));
            let in_all_minutes = median(nearby.clone().map(|it| beyond_mean[&it])).unwrap_or(0.0);
            let in_whole_minutes = median(nearby.filter(is_whole).map(|it| beyond_mean[&it])).unwrap_or(0.0);
            let lasting = beyond_mean[&minute].min(in_all_minutes).min(in_whole_minutes);
            let lasting = Some(lasting.round() as i64).filter(|&it| it >= held(minute).smallest.unwrap_or(0));
            (load - held(minute).peak).max(lasting.unwrap_or(0)).max(0)
        };
        observed.iter().map(of_minute).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remainder_smaller_than_a_container_is_no_background_load() {
        let held = Held { mean: 3000.0, peak: 4608, smallest: Some(512) };
        let dags = DagMinutes((0..3).map(|minute| (minute, held)).collect());
        for (load, unexplained) in [(3300, 0), (3512, 512), (5000, 2000)] {
            assert_eq!(dags.unexplained(&[(0, load), (1, load), (2, load)]), [unexplained; 3]);
        }
    }

    /// The daemon started shortly before the DAGs, and is asked just after their end. So its samples of the first and the
    /// last minute cover only the part in which they ran.
    #[test]
    fn minutes_that_were_sampled_in_part_show_no_load_that_a_whole_minute_does_not() {
        let held = |mean, peak| Held { mean, peak, smallest: Some(512) };
        let dags = DagMinutes([(0, held(2000.0, 4608)), (1, held(3450.0, 4608)), (2, held(1024.0, 2048))].into());
        assert_eq!(dags.unexplained(&[(0, 2730), (1, 3600), (2, 2048)]), [0; 3]);
        assert_eq!(dags.unexplained(&[(0, 3754), (1, 4474), (2, 3072)]), [1024; 3]);
    }

    #[test]
    fn a_short_stretch_of_observations_shows_only_load_beyond_the_peak() {
        let held = |mean, peak| Held { mean, peak, smallest: Some(512) };
        let dags = DagMinutes([(10, held(2000.0, 4608)), (11, held(1024.0, 2048))].into());
        assert_eq!(dags.unexplained(&[(10, 2730), (11, 2048)]), [0, 0]);
        assert_eq!(dags.unexplained(&[(10, 5120), (11, 2560)]), [512, 512]);
        // The load of an earlier stretch says nothing about this one.
        let observed = [(0, 900), (1, 900), (2, 900), (10, 2730), (11, 2048)];
        assert_eq!(dags.unexplained(&observed), [900, 900, 900, 0, 0]);
    }

    #[test]
    fn one_minute_whose_samples_hit_the_peak_is_no_lasting_load() {
        let held = Held { mean: 3000.0, peak: 4608, smallest: Some(512) };
        let dags = DagMinutes((0..3).map(|minute| (minute, held)).collect());
        assert_eq!(dags.unexplained(&[(0, 3000), (1, 4608), (2, 3000)]), [0; 3]);
    }
}
