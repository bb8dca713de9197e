//! One setting of a job, and the ways in which command lines take it.

use crate::identity::keys::{SPARK_EXECUTOR_MEMORY, SPARK_INSTANCES};
use crate::job::Engine;

/// A key of a job's conf, and its value.
pub(super) type Setting = (&'static str, String);

/// The keys for which `spark-submit` also has a flag. Such a flag in the user's script overrides every `--conf`, and only
/// a later flag overrides it, so these keys are given in both ways.
const SPARK_FLAGS: [(&str, &str); 2] =
    [(SPARK_INSTANCES, "--num-executors"), (SPARK_EXECUTOR_MEMORY, "--executor-memory")];

/// The way in which a command line takes settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum SettingsFormat {
    /// -Dkey=value, for `hadoop jar` and Pig
    Hadoop,
    /// --hiveconf key=value, for `hive` and `beeline`
    Hive,
    /// --conf key=value, for `spark-submit`
    Spark,
}

impl SettingsFormat {
    pub(super) fn of_engine(engine: Engine) -> Self {
        if engine == Engine::Spark { Self::Spark } else { Self::Hadoop }
    }

    pub(super) fn options(self, settings: &[Setting]) -> Vec<String> {
        let prefix = match self {
            Self::Hadoop => "-D",
            Self::Hive => "--hiveconf ",
            // Spark passes on only keys that begin with its name.
            Self::Spark => "--conf spark.",
        };
        let mut options = Vec::new();
        for (key, value) in settings {
            options.push(format!("{prefix}{}={value}", key.trim_start_matches("spark.")));
            let flag = SPARK_FLAGS.iter().find(|(flagged_key, _)| flagged_key == key);
            options.extend(flag.map(|(_, flag)| format!("{flag} {value}")));
        }
        options
    }
}
