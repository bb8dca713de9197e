//! One past run: why it took as long as it did, and its timeline beside a usual one.

use anyhow::Result;
use maud::{Render, html};

use super::parts::{Page, application, facts, link, value};
use super::{explanation, timeline};
use crate::job::{Engine, IdKind};
use crate::query::{ComparedRun, PromiseOutcome};
use crate::render::text::{advice, run_size};
use crate::util::formatting::{bytes, duration};
use crate::web::context::RequestContext;
use crate::web::params::Parameters;

pub(super) fn show(context: &RequestContext, parameters: &Parameters) -> Result<Page> {
    let row = ComparedRun::find(&context.store, value(parameters, "name"), None)?;
    let listed = context.run(&row)?;
    let outcome = PromiseOutcome::of_run(&context.store, &row)?;
    let compared = ComparedRun::load(&context.store, row)?;
    let run = &listed.facts;
    let text = |text: Option<String>| text.map(|text| text.render());
    let master_id = match context.app_state.master {
        Some(crate::clients::Location::ResourceManager(_)) => IdKind::Application.convert(&run.job_id),
        _ => run.job_id.clone(),
    };
    let lines = [
        ("program", Some(link("program", &run.program))),
        ("pipeline", run.pipeline.as_ref().map(|name| link("pipeline", name))),
        ("status", text(Some(run.status.to_string()))),
        ("user", text(Some(run.user.clone()).filter(|user| !user.is_empty()))),
        ("queue", text(run.queue.clone())),
        ("size", text(Some(run_size(run.engine, run.maps, run.map_slots, run.reduces)))),
        ("input", text(run.input_bytes.map(bytes))),
        ("from its launch", text(run.seconds.map(duration))),
        ("predicted", text(listed.predicted_seconds.map(duration))),
        ("query", text(run.query.clone())),
        (
            "at the master",
            (run.engine != Engine::Tez && run.framework.is_some()).then(|| application(&context.app_state, &master_id)),
        ),
    ];
    let body = html! {
        (explanation::sections(&compared.explain(&context.store)?))
        section { h2 { "The run" } (facts(lines.into_iter().filter_map(|(label, value)| Some((label, value?))))) }
        @if let Some(outcome) = &outcome { section #advice { h2 { "The advice that was followed" } (facts(advice::outcome_facts(outcome))) } }
        (timeline::side_by_side(&compared.job, compared.typical_job()))
    };
    Ok(Page::new(&run.job_id, body))
}
