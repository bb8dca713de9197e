//! `mrforecast advise` prints the settings for the next run. A job must never fail for want of advice, so whatever goes
//! wrong, it prints no settings, says why on standard error, and succeeds.

use std::io::{self, Write};
use std::sync::{LazyLock, mpsc};

use anyhow::{Result, anyhow, ensure};
use regex::Regex;

use super::context::{Context, GlobalFlags};
use super::outcome::CommandResult;
use super::output;
use crate::clients::agent::AgentSettings;
use crate::clients::hadoop::HadoopSettings;
use crate::identity::{pattern, redact_message};
use crate::ingest::input_bytes;
use crate::query::{Advice, AdviseQuestion, Advisor, ModelFlags, Planner};
use crate::render::text;
use crate::util::panics::catch_panic;
use crate::util::printable::printable;
use crate::util::units::{Bytes, Span};

/// The form of a setting. None of its characters means anything to a shell.
static SAFE_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:(?:-D|--conf |--hiveconf )[A-Za-z0-9_.-]+=|--num-executors |--executor-memory )[A-Za-z0-9_.,:-]+$")
});

#[derive(clap::Args)]
pub(super) struct Advise {
    /// A name from `mrforecast programs` or `pipelines`
    program: String,
    #[command(flatten)]
    question: AdviseQuestion,
    /// Measure the input at this file or folder in HDFS; may be repeated
    #[arg(long, value_name = "PATH", conflicts_with_all = ["input_size", "maps"])]
    input: Vec<String>,
    /// Give up after this long, and print no settings
    #[arg(id = "advice_timeout", long = "timeout", value_name = "D", default_value = "5s")]
    timeout: Span,
    #[command(flatten, next_help_heading = "The daemon")]
    agent: AgentSettings,
    #[command(flatten, next_help_heading = "Hadoop, for --input")]
    hadoop: HadoopSettings,
}

impl Advise {
    pub(super) fn run(self, flags: GlobalFlags) -> Result<CommandResult> {
        let (program, timeout, is_json) = (self.program.clone(), self.timeout.0, flags.json);
        let (sender, receiver) = mpsc::channel();
        // The thread is left behind if it is late. It only reads, so the process may end at any moment.
        std::thread::spawn(move || drop(sender.send(catch_panic(|| self.ask(flags)))));
        let too_slow = |_| Err(anyhow!("there was no answer within {}", humantime::format_duration(timeout)));
        let advice = receiver.recv_timeout(timeout).unwrap_or_else(too_slow);
        let advice = advice.unwrap_or_else(|error| Advice::none(&program, redact_message(&format!("{error:#}"))));
        for message in text::advice::messages(&advice) {
            let _ = writeln!(io::stderr(), "mrforecast: {}", printable(&message));
        }
        if is_json {
            output::line(&serde_json::to_string(&advice)?)?;
        } else if !advice.settings.is_empty() {
            output::line(&advice.settings.join(" "))?;
        }
        Ok(CommandResult::Success)
    }

    fn ask(mut self, flags: GlobalFlags) -> Result<Advice> {
        let context = Context::new(flags)?;
        if !self.input.is_empty() {
            self.question.input_size =
                Some(Bytes(input_bytes(&self.input, &self.hadoop.over(&context.config.hadoop))?));
        }
        if self.agent.is_given() {
            let query = [vec![("program", self.program)], self.question.parameters()].concat();
            let advice: Advice = self.agent.ask("advise", &query, self.timeout.0)?;
            let is_safe = advice.settings.iter().all(|setting| SAFE_SETTING.is_match(setting));
            ensure!(is_safe, "the agent's answer holds a setting that is not safe in a shell");
            return Ok(advice);
        }
        let store = context.store_to_read()?;
        let advisor = Advisor {
            store: &store,
            settings: context.settings(&store, ModelFlags::default())?,
            planner: &Planner::new(context.config.planning.clone())?,
            deadlines: &context.config.deadlines,
            limits: &context.config.advice,
            lost_source: &|_| None,
        };
        advisor.advise(&self.program, &self.question)
    }
}
