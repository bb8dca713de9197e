//! The numbers of slots that work can be given, and the settings that give them.

use mrforecast_model::advice::Sizes;
use mrforecast_model::plan::Layout;

use super::work::{Stage, Work};
use crate::cluster::{Capacity, Demand};
use crate::identity::keys::TEZ_VERTEX_LIMIT;
use crate::job::{Engine, Size};
use crate::query::error::QueryError;
use crate::query::job_settings::{JobSettings, Wanted};
use crate::query::planner::Planner;
use crate::query::predict::DEFAULT_CONFIDENCE;
use crate::query::setting::SettingsFormat;
use crate::query::spark_settings;
use crate::query::today::is_rented;

impl Work<'_> {
    /// The largest size that a failure of some stage rules out.
    pub(super) fn ruled_out_slots(&self) -> u32 {
        let of_stage = |stage: &Stage<'_>| {
            let maps = stage.next.forecaster.forecast(&stage.next.question, DEFAULT_CONFIDENCE).shape.maps;
            Some(stage.program.ruled_out(self.instance_type, maps)?.map_slots)
        };
        self.stages.iter().filter_map(of_stage).max().unwrap_or(0)
    }

    /// Whether the work gets a cluster of its own for each run.
    pub(super) fn is_rented(&self) -> bool {
        is_rented(&self.source().typical_run().job)
    }

    /// The slots that the work's queue can give, without any limit that the job has set itself.
    pub(super) fn most_slots(&self, capacity: &Capacity) -> Option<u32> {
        let job = &self.source().typical_run().job;
        let supply = capacity.supply(&Demand { map_limit: None, ..Demand::of(job) })?;
        Some(supply.map_slots)
            .filter(|&slots| slots > 0 && job.framework == Some(capacity.framework()) && !self.is_rented())
    }

    /// How nodes of the work's instance type give slots, if that is known.
    pub(super) fn layout(&self, planner: &Planner) -> Option<Layout> {
        let size = Size { instance_type: Some(self.instance_type.to_owned()), ..Size::default() };
        let kinds = self.source().node_kinds(&size, planner, &mut Vec::new());
        Some(self.source().layout(kinds.first()?, planner))
    }

    /// The sizes that can be had if none are listed: whole executors, whole nodes of a rented cluster, or single slots.
    pub(super) fn any_size(&self, layout: Option<Layout>) -> Sizes {
        let (per_worker, reserved) = match (self.source().executor_slots(), layout.filter(|_| self.is_rented())) {
            (Some(slots), _) | (None, Some(Layout::Fixed { map_slots: slots, .. })) => (slots, 0),
            (None, Some(Layout::Containers { maps, .. })) => (maps.per_node, maps.taken_by_master.min(maps.per_node)),
            (None, Some(Layout::Pooled { .. }) | None) => (1, 0),
        };
        Sizes::Workers { per_worker, reserved }
    }

    /// The settings that give each job of the work these slots and reducers.
    pub(super) fn slot_settings(&self, slots: u32, reduces: Option<u32>) -> Result<JobSettings, QueryError> {
        let program = self.source();
        let mut notes = Vec::new();
        let settings = match (self.engine, program.dag()) {
            (Engine::Tez, _) => vec![(TEZ_VERTEX_LIMIT, slots.to_string())],
            (_, Some(dag)) => {
                let whole = slots.next_multiple_of(dag.worker.slots.max(1));
                notes.extend((whole != slots).then(|| format!("whole executors give {whole} slots, and not {slots}")));
                spark_settings::for_slots(program.metadata(), dag, slots)
            }
            (_, None) => return Ok(program.job_settings(Wanted { reduces, map_slots: slots, has_more_maps: true })),
        };
        if settings.is_empty() {
            return Err(QueryError::NoEvidence(format!(
                "`{}` ran in local mode, where no setting sizes it",
                self.subject.name()
            )));
        }
        Ok(JobSettings { settings, notes })
    }

    /// The format that was asked for, or else that of the work's tool. Spark's settings fit only Spark, and no others do.
    pub(super) fn format(&self, asked: Option<SettingsFormat>) -> Result<SettingsFormat, QueryError> {
        let is_hive = self.source().metadata().hive_stage.is_some();
        let usual = if is_hive { SettingsFormat::Hive } else { SettingsFormat::of_engine(self.engine) };
        match asked {
            Some(format) if (format == SettingsFormat::Spark) != (usual == SettingsFormat::Spark) => {
                Err(QueryError::NoEvidence(format!(
                    "the engine of `{}` is {}, so its settings have no form for {format}",
                    self.subject.name(),
                    <&str>::from(self.engine)
                )))
            }
            _ => Ok(asked.unwrap_or(usual)),
        }
    }
}
