//! Drives the deadline logic through random weeks of a faulty world, and holds it to a simple, independent oracle.
//!
//! `scenario` decides what really happens. `agent` feeds the real store, source health and monitor with what a daemon
//! would have seen of that. `.ci/full` sets `SIMULATED_WEEKS` to 10,000.

mod agent;
mod alert_rules;
mod scenario;

use super::status::State;
use agent::Sample;
use scenario::{File, MINUTE_MS, Scenario, Truth};

const WEEKS_A_SCENARIO: u64 = 4;
/// How long the shipped alerts wait before they fire, plus a minute for the scrape.
const MISSED_PAGES_AFTER_MS: i64 = 2 * MINUTE_MS;
const UNCONFIRMED_PAGES_AFTER_MS: i64 = 6 * MINUTE_MS;

/// Whether `holds` is true without a break for `length_ms`, at some time between `from_ms` and `to_ms`.
fn lasts(samples: &[Sample], [from_ms, to_ms]: [i64; 2], length_ms: i64, holds: impl Fn(&Sample) -> bool) -> bool {
    let mut since_ms = None;
    samples.iter().filter(|sample| (from_ms..=to_ms).contains(&sample.at_ms)).any(|sample| {
        since_ms = holds(sample).then(|| since_ms.unwrap_or(sample.at_ms));
        since_ms.is_some_and(|since_ms| sample.at_ms - since_ms >= length_ms)
    })
}

fn check_miss(scenario: &Scenario, samples: &[Sample], truth: &Truth) -> Result<(), &'static str> {
    let span_ms = [truth.due_ms, scenario.alerted_by_ms(truth)];
    if lasts(samples, span_ms, MISSED_PAGES_AFTER_MS, |sample| sample.state() == Some(State::Missed)) {
        return Ok(());
    }
    let is_unconfirmed = |sample: &Sample| {
        sample.status().is_some_and(|status| status.state == State::Unknown && status.due_ms < Some(sample.at_ms))
    };
    let is_hidden = scenario.runs[truth.runs.clone()].iter().any(|run| matches!(run.file, File::Late(_) | File::Lost));
    if is_hidden && lasts(samples, span_ms, UNCONFIRMED_PAGES_AFTER_MS, is_unconfirmed) {
        return Ok(());
    }
    // The daemon counted it, and was stopped for a long time before its alert could fire. The count then pages.
    let is_cut_off = samples.iter().any(|sample| {
        (span_ms[0]..=span_ms[1]).contains(&sample.at_ms)
            && sample.state() == Some(State::Missed)
            && scenario.is_stopped_for_long_within(sample.at_ms, MISSED_PAGES_AFTER_MS)
    });
    if is_cut_off { Ok(()) } else { Err("a true miss never paged") }
}

/// Returns how many occurrences were met and missed.
fn check(seed: u64) -> [u64; 2] {
    let scenario = Scenario::random(seed, WEEKS_A_SCENARIO);
    let (samples, unread_runs) = agent::run(&scenario);
    let fail = |what: &str, around_ms: i64| -> ! {
        let near = samples.iter().filter(|sample| (sample.at_ms - around_ms).abs() < 8 * 60 * MINUTE_MS);
        let lines: Vec<String> = near.map(|sample| sample.describe(around_ms)).collect();
        panic!("seed {seed}: {what}\n{}\n{}", scenario.describe(around_ms), lines.join("\n"));
    };
    let judged =
        || samples.iter().filter(|sample| sample.has_right_clock).filter_map(|it| Some((it.at_ms, it.status()?)));
    for (at_ms, status) in judged() {
        let truth = status.due_ms.and_then(|due_ms| scenario.truth_due_at(due_ms));
        let misses = scenario.truths.iter().filter(|truth| !truth.is_met && truth.due_ms <= at_ms).count();
        let successes = scenario.truths.iter().filter(|truth| scenario.may_seem_met(truth, at_ms)).count();
        match status.state {
            _ if status.met_total > successes as u64 => fail("more successes are counted than there have been", at_ms),
            _ if status.missed_total > misses as u64 => fail("more misses are counted than there have been", at_ms),
            State::Missed if truth.is_none_or(|truth| truth.is_met) => {
                fail("what was not missed is called missed", at_ms)
            }
            State::Missed if status.missed_total == 0 => fail("a miss is shown and not counted", at_ms),
            State::Met if truth.is_some_and(|truth| !scenario.may_seem_met(truth, at_ms)) => {
                fail("a miss is called met", at_ms)
            }
            State::Met if status.met_total == 0 => fail("a success is shown and not counted", at_ms),
            _ => {}
        }
    }
    // An occurrence with a file that could never be read may stay uncounted.
    let is_hidden = |truth: &Truth| truth.runs.clone().any(|run| unread_runs.contains(&run));
    let (met, missed): (Vec<&Truth>, Vec<_>) = scenario.truths.iter().partition(|truth| truth.is_met);
    for truth in &missed {
        check_miss(&scenario, &samples, truth).unwrap_or_else(|why| fail(why, truth.due_ms));
    }
    let (end_ms, last) = judged().next_back().expect("a last status");
    for (what, truths, total) in [("met", &met, last.met_total), ("missed", &missed, last.missed_total)] {
        let sure = truths.iter().filter(|truth| !is_hidden(truth)).count() as u64;
        if !(sure..=truths.len() as u64).contains(&total) {
            fail(&format!("{total} are counted as {what}, and not {sure} to {}", truths.len()), end_ms);
        }
    }
    [met.len() as u64, missed.len() as u64]
}

#[test]
fn every_true_miss_pages_and_no_met_deadline_is_called_missed() {
    let weeks: u64 = std::env::var("SIMULATED_WEEKS").map_or(160, |weeks| weeks.parse().unwrap());
    let first: u64 = std::env::var("FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let seeds = first..first + weeks / WEEKS_A_SCENARIO;
    let cores = std::thread::available_parallelism().unwrap().get();
    let share_of = |core: usize| seeds.clone().skip(core).step_by(cores).map(check).collect::<Vec<_>>();
    let totals: Vec<[u64; 2]> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|core| scope.spawn(move || share_of(core))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let [met, missed] = [0, 1].map(|kind| totals.iter().map(|counts| counts[kind]).sum::<u64>());
    println!("{weeks} weeks: {met} occurrences were met, and {missed} missed");
    assert!(met > missed && missed > 0);
}

/// These scenarios are rare: an unconfirmed execution just before a long stop, one that is first judged by a clock that is
/// ahead, and a late file whose place a run of the next execution takes.
#[test]
fn rare_combinations_of_faults_are_judged_rightly() {
    for seed in [754, 1389, 1829] {
        let [met, missed] = check(seed);
        assert!(met > 0 && missed > 0);
    }
}
