//! Reading what `advise` needs to know of runs: their sizes, their outcomes, and the tags that it gave them.

use anyhow::Result;
use rusqlite::params;

use super::connection::Store;
use super::row::row_struct;
use crate::features::HeldContainers;
use crate::job::Origin;

row_struct! {
    /// A run, with or without advice.
    #[derive(Clone, Debug)]
    pub(crate) struct SettingsRow {
        pub(crate) key: String,
        pub(crate) is_from_csv: bool,
        pub(crate) succeeded: bool,
        pub(crate) is_trainable: bool,
        pub(crate) ran_out_of_memory: bool,
        pub(crate) instance_type: String,
        pub(crate) submitted_ms: i64,
        /// It is zero for a CSV row without a date.
        pub(crate) finished_ms: i64,
        pub(crate) seconds: Option<f64>,
        pub(crate) maps: Option<u32>,
        pub(crate) reduces: Option<u32>,
        pub(crate) input_bytes: Option<i64>,
        pub(crate) peak_slots: Option<u32>,
        pub(crate) set_slots: Option<u32>,
        pub(crate) master_mb: Option<u32>,
        pub(crate) promise: Option<String>,
        pub(crate) baseline: Option<String>,
        map_seconds: Option<f64>,
        map_mb: Option<u32>,
        map_peak_mb: Option<u32>,
        reduce_seconds: Option<f64>,
        reduce_mb: Option<u32>,
        reduce_peak_mb: Option<u32>,
    }
}

impl SettingsRow {
    /// The containers of the maps, and those of the reducers.
    pub(crate) fn containers(&self) -> [HeldContainers; 2] {
        [
            HeldContainers { seconds: self.map_seconds, size_mb: self.map_mb, peak_mb: self.map_peak_mb },
            HeldContainers { seconds: self.reduce_seconds, size_mb: self.reduce_mb, peak_mb: self.reduce_peak_mb },
        ]
    }
}

row_struct! {
    /// A program of which some runs have followed advice.
    pub(crate) struct AdvisedProgram {
        pub(crate) program: String,
        pub(crate) stem: String,
        pub(crate) user: String,
        pub(crate) queue: String,
    }
}

impl Store {
    /// A program's newest runs that had finished by this time and were not test runs, newest first.
    pub(crate) fn settings_rows(&self, program: &str, until_ms: i64, count: u32) -> Result<Vec<SettingsRow>> {
        let sql = "SELECT key, origin = ? AS is_from_csv, succeeded, is_trainable, ran_out_of_memory, instance_type,
                       submitted_ms, finished_ms, seconds, maps, reduces, input_bytes, map_slots AS peak_slots, set_slots,
                       master_mb, promise, baseline, map_seconds, map_mb, map_peak_mb, reduce_seconds, reduce_mb,
                       reduce_peak_mb
                   FROM runs WHERE program = ? AND finished_ms <= ? AND NOT is_trial
                   ORDER BY finished_ms DESC, row DESC, key DESC LIMIT ?";
        self.rows(sql, params![Origin::Csv as i64, program, until_ms, count])
    }

    /// The programs that have followed advice since this time, each with the user and the queue of its last such run.
    pub(crate) fn advised_programs(&self, since_ms: i64) -> Result<Vec<AdvisedProgram>> {
        let sql = "SELECT program, stem, user, queue, max(finished_ms) FROM runs INDEXED BY advised_runs
                   WHERE promise IS NOT NULL AND finished_ms >= ? GROUP BY program ORDER BY program";
        self.rows(sql, [since_ms])
    }

    /// Whether this run is tagged with a promise.
    pub(crate) fn has_promise(&self, key: &str) -> Result<bool> {
        let keys: Vec<String> = self.column("SELECT key FROM runs WHERE key = ? AND promise IS NOT NULL", [key])?;
        Ok(!keys.is_empty())
    }

    /// Whether there is a pipeline of this name, and a run of one of its stages is tagged with a promise.
    pub(crate) fn has_advised_stage(&self, pipeline: &str) -> Result<bool> {
        let sql = "SELECT key FROM runs INDEXED BY advised_runs
                   WHERE promise IS NOT NULL AND program IN (SELECT program FROM stages WHERE pipeline = ?) LIMIT 1";
        let keys: Vec<String> = self.column(sql, [pipeline])?;
        Ok(!keys.is_empty())
    }

    /// The programs of which a run has had the same user and the same promise as this run.
    pub(crate) fn programs_with_promise_of(&self, key: &str) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT other.program FROM runs AS own
                   JOIN runs AS other ON other.promise = own.promise AND other.user = own.user WHERE own.key = ?";
        self.column(sql, [key])
    }

    /// The programs that have this stem, in order of name.
    pub(crate) fn programs_of_stem(&self, stem: &str) -> Result<Vec<String>> {
        self.column("SELECT name FROM programs WHERE stem = ? ORDER BY name", [stem])
    }
}
