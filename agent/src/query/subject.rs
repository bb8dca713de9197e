//! Lets a question name either a program or a pipeline.

use anyhow::Result;
use mrforecast_model::mapreduce::Settings;
use mrforecast_model::plan::Objective;

use super::error::QueryError;
use super::pipeline::Pipeline;
use super::plan_answer::PlanAnswer;
use super::planner::Planner;
use super::predict::Prediction;
use super::program::Program;
use crate::identity::is_pipeline_name;
use crate::job::Size;
use crate::store::Store;

/// What a question is about.
pub(crate) enum Subject {
    Program(Box<Program>),
    Pipeline(Box<Pipeline>),
}

impl Subject {
    pub(crate) fn find(store: &Store, typed: &str, settings: Settings) -> Result<Self> {
        Ok(match is_pipeline_name(typed) {
            true => Self::Pipeline(Pipeline::find(store, typed, settings)?.into()),
            false => Self::Program(Program::find(store, typed, settings)?.into()),
        })
    }

    pub(super) fn name(&self) -> &str {
        match self {
            Self::Program(program) => &program.row.name,
            Self::Pipeline(pipeline) => &pipeline.history.name,
        }
    }

    /// The programs that run, each with its own size. The one that reads the input comes first.
    pub(super) fn sized_stages(&self, size: &Size) -> Vec<(&Program, Size)> {
        match self {
            Self::Program(program) => vec![(program, size.clone())],
            Self::Pipeline(pipeline) => pipeline.sized_stages(size),
        }
    }

    /// The program that reads the input.
    pub(super) fn source(&self) -> Option<&Program> {
        match self {
            Self::Program(program) => Some(program),
            Self::Pipeline(pipeline) => pipeline.source(),
        }
    }

    /// Refuses a size that the runs say nothing about. The size of a pipeline is that of the stage that reads its input.
    pub(super) fn check_size(&self, size: &Size) -> Result<(), QueryError> {
        self.source().map_or(Ok(()), |program| program.check_size(size))
    }

    pub(super) fn predict(&self, size: &Size, confidence: f64) -> Result<Prediction, QueryError> {
        self.check_size(size)?;
        match self {
            Self::Program(program) => program.predict(size, confidence),
            Self::Pipeline(pipeline) => pipeline.predict(size, confidence),
        }
    }

    pub(super) fn plan(&self, size: &Size, planner: &Planner, objective: Objective) -> Result<PlanAnswer, QueryError> {
        self.check_size(size)?;
        Ok(match self {
            Self::Program(program) => program.plan(size, planner, objective, true),
            Self::Pipeline(pipeline) => pipeline.plan(size, planner, objective, true),
        })
    }
}
