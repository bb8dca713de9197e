//! Made-up Spark event logs, for sizes and times that real runs would take too long to give.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use serde_json::{Value, json};

use super::START_MS;
use super::command::Home;

const TASK_MS: i64 = 10_000;
/// The driver's time before the first stage.
const SETUP_MS: i64 = 10_000;
const CORES: i64 = 2;

/// An application of the user `etl`, whose stages follow each other and have equal tasks of 10 s.
#[derive(Clone, Copy)]
pub(crate) struct EventLog {
    pub(crate) name: &'static str,
    pub(crate) number: u32,
    pub(crate) start_ms: i64,
    pub(crate) executors: i64,
    pub(crate) stages: i64,
    pub(crate) tasks: i64,
    pub(crate) operation: &'static str,
    pub(crate) properties: &'static [(&'static str, &'static str)],
    /// Whether the driver runs in the cluster.
    pub(crate) in_cluster: bool,
    /// Whether its last job fails.
    pub(crate) fails: bool,
}

impl EventLog {
    pub(crate) fn new(name: &'static str, number: u32) -> Self {
        let start_ms = START_MS + i64::from(number) * 3_600_000;
        let operation = "count at Load.scala:7";
        Self {
            name,
            number,
            start_ms,
            executors: 2,
            stages: 2,
            tasks: 8,
            operation,
            properties: &[],
            in_cluster: false,
            fails: false,
        }
    }

    pub(crate) fn id(&self) -> String {
        format!("application_1772323200000_{:04}", self.number)
    }

    pub(crate) fn write(&self, home: &Home, path: &str) {
        fs::create_dir_all(home.path(path).parent().unwrap()).unwrap();
        let mut file = BufWriter::new(File::create(home.path(path)).unwrap());
        self.events(&mut |_, line| writeln!(file, "{line}").unwrap());
    }

    /// The log as it is at this moment.
    pub(crate) fn until(&self, moment_ms: i64) -> String {
        let mut text = String::new();
        self.events(&mut |at_ms, line| text.extend((at_ms <= moment_ms).then(|| format!("{line}\n"))));
        text
    }

    fn events(&self, take: &mut dyn FnMut(i64, String)) {
        let mut emit = |at_ms: i64, kind: &str, fields: Value| {
            take(at_ms, format!("{{\"Event\":\"SparkListener{kind}\",{}", &fields.to_string()[1..]));
        };
        let mut at_ms = self.start_ms;
        let properties = Value::from_iter(self.properties.iter().copied());
        emit(at_ms, "EnvironmentUpdate", json!({"Spark Properties": properties, "System Properties": {}}));
        let attempt = self.in_cluster.then_some("1");
        let start = json!({"App Name": self.name, "App ID": self.id(), "Timestamp": at_ms, "User": "etl", "App Attempt ID": attempt});
        emit(at_ms, "ApplicationStart", start);
        for executor in 0..self.executors {
            let info = json!({"Host": format!("n{executor}"), "Total Cores": CORES});
            emit(
                at_ms,
                "ExecutorAdded",
                json!({"Timestamp": at_ms, "Executor ID": executor.to_string(), "Executor Info": info}),
            );
        }
        at_ms += SETUP_MS;
        emit(at_ms, "JobStart", json!({"Job ID": 0, "Stage Infos": []}));
        let slots = self.executors * CORES;
        for stage in 0..self.stages {
            let mut info = json!({"Stage ID": stage, "Stage Name": self.operation, "Number of Tasks": self.tasks, "Submission Time": at_ms,
                                  "Parent IDs": Vec::from_iter((stage > 0).then_some(stage - 1)), "RDD Info": []});
            emit(at_ms, "StageSubmitted", json!({"Stage Info": info}));
            for task in 0..self.tasks {
                let end_ms = at_ms + (task / slots + 1) * TASK_MS;
                let task = json!({"Launch Time": end_ms - TASK_MS, "Finish Time": end_ms, "Executor ID": (task % slots / CORES).to_string()});
                emit(
                    end_ms,
                    "TaskEnd",
                    json!({"Stage ID": stage, "Task End Reason": {"Reason": "Success"}, "Task Info": task}),
                );
            }
            at_ms += ((self.tasks - 1) / slots + 1) * TASK_MS;
            info["Completion Time"] = at_ms.into();
            emit(at_ms, "StageCompleted", json!({"Stage Info": info}));
        }
        emit(
            at_ms,
            "JobEnd",
            json!({"Job ID": 0, "Job Result": {"Result": if self.fails { "JobFailed" } else { "JobSucceeded" }}}),
        );
        emit(at_ms, "ApplicationEnd", json!({"Timestamp": at_ms}));
    }
}
