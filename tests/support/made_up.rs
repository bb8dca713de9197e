//! Made-up YARN history, for tools that the rig does not have and for loads that it cannot run.

use std::cell::Cell;
use std::fmt::Write;

use serde_json::json;

use super::START_MS;
use super::command::Home;

/// Its maps run in waves, and then its reducers for 14 s. Besides, it takes 4 s.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) name: String,
    pub(crate) user: &'static str,
    pub(crate) queue: &'static str,
    pub(crate) maps: i64,
    pub(crate) slots: i64,
    /// With a second to hand the slot on.
    pub(crate) map_seconds: i64,
    pub(crate) reduces: i64,
    pub(crate) fails: bool,
    /// The error of a job that fails.
    pub(crate) error: &'static str,
    /// The memory that each task uses. With 0, the history has no such counter.
    pub(crate) peak_mb: i64,
    pub(crate) conf: Vec<(String, String)>,
}

impl Job {
    /// Of one wave.
    pub(crate) fn new(name: &str, maps: i64, map_seconds: i64) -> Self {
        let job = Self {
            name: name.to_owned(),
            user: "etl",
            queue: "root.default",
            maps,
            slots: maps,
            map_seconds,
            reduces: 0,
            fails: false,
            error: "",
            peak_mb: 0,
            conf: Vec::new(),
        };
        job.with("mapreduce.map.memory.mb", 256).with("yarn.app.mapreduce.am.resource.mb", 256)
    }

    pub(crate) fn with(mut self, key: &str, value: impl ToString) -> Self {
        self.conf.push((key.to_owned(), value.to_string()));
        self
    }

    pub(crate) fn in_pipeline(self, name: &str) -> Self {
        self.with("mapreduce.job.tags", format!("mrforecast.pipeline={name}"))
    }

    pub(crate) fn in_hive(self, table: &str, stage: u32, id: i64) -> Self {
        let job = self.with("mapreduce.workflow.name", format!("insert into {table} select * from raw"));
        job.with("mapreduce.workflow.id", format!("hive_{table}_{id}"))
            .with("mapreduce.workflow.node.name", format!("Stage-{stage}"))
    }
}

/// The folder `h` of a home. Times are seconds from its start.
pub(crate) struct History<'a> {
    home: &'a Home,
    start_ms: i64,
    count: Cell<u32>,
    folder: &'static str,
}

impl<'a> History<'a> {
    /// From 2026-03-01 00:00 UTC.
    pub(crate) fn new(home: &'a Home) -> Self {
        Self::from(home, START_MS)
    }

    pub(crate) fn from(home: &'a Home, start_ms: i64) -> Self {
        Self { home, start_ms, count: Cell::new(0), folder: "h" }
    }

    /// The same with another folder. Its ids begin again.
    pub(crate) fn in_folder(&self, folder: &'static str) -> Self {
        Self { folder, ..Self::from(self.home, self.start_ms) }
    }

    pub(crate) fn last_id(&self) -> String {
        format!("job_{}_{:04}", self.start_ms.max(1_000_000_000_000), self.count.get())
    }

    /// Each is submitted this long after the one before has ended. Returns the last one's end.
    pub(crate) fn in_turn(&self, at: i64, gap: i64, jobs: impl IntoIterator<Item = Job>) -> i64 {
        jobs.into_iter().fold(at - gap, |end, job| self.run(end + gap, &job))
    }

    /// Returns its end.
    pub(crate) fn run(&self, at: i64, job: &Job) -> i64 {
        self.count.set(self.count.get() + 1);
        let (id, ms) = (self.last_id(), |seconds: i64| self.start_ms + (at + seconds) * 1000);
        let mut text = "Avro-Json\n{}\n".to_owned();
        let mut event = |kind: &str, fields: serde_json::Value| {
            writeln!(text, r#"{{"type":"{kind}","event":{{"e":{fields}}}}}"#).unwrap()
        };
        event("AM_STARTED", json!({"startTime": ms(1), "nodeManagerHost": "node0"}));
        event(
            "JOB_SUBMITTED",
            json!({"jobid": id, "jobName": job.name, "userName": job.user, "jobQueueName": job.queue, "submitTime": ms(0)}),
        );
        event("JOB_INITED", json!({"launchTime": ms(2), "totalMaps": job.maps, "totalReduces": job.reduces}));
        let maps_end = 3 + (job.maps + job.slots - 1) / job.slots * job.map_seconds;
        let maps = (0..job.maps).map(|task| ("MAP", task, 4 + task / job.slots * job.map_seconds, job.map_seconds - 1));
        for (kind, task, start, seconds) in maps.chain((0..job.reduces).map(|task| ("REDUCE", task, maps_end + 1, 13)))
        {
            let attempt = format!("{}_{}_{task:06}_0", id.replace("job", "attempt"), kind[..1].to_lowercase());
            let host = format!("node{}", task % job.slots / 4 + 1);
            let fields = json!({"attemptId": attempt, "taskType": kind, "hostname": host, "startTime": ms(start), "shuffleFinishTime": ms(start + 3.min(seconds)), "finishTime": ms(start + seconds)});
            ["STARTED", "FINISHED"].iter().for_each(|step| event(&format!("{kind}_ATTEMPT_{step}"), fields.clone()));
            if job.peak_mb > 0 {
                let counts = json!([{"name": "PHYSICAL_MEMORY_BYTES", "value": job.peak_mb << 20}]);
                let task_id = attempt.trim_end_matches("_0").replace("attempt", "task");
                let counters = json!({"groups": [{"name": "TaskCounter", "counts": counts}]});
                event(
                    "TASK_FINISHED",
                    json!({"taskid": task_id, "finishTime": ms(start + seconds), "counters": counters}),
                );
            }
        }
        let end = maps_end + job.reduces.min(1) * 14 + 1;
        event(
            if job.fails { "JOB_FAILED" } else { "JOB_FINISHED" },
            json!({"finishTime": ms(end), "diagnostics": job.error}),
        );
        let properties = job
            .conf
            .iter()
            .map(|(key, value)| format!("<property><name>{key}</name><value>{value}</value></property>"));
        self.home.write(
            format!("{}/{id}_conf.xml", self.folder),
            format!("<configuration>{}</configuration>", String::from_iter(properties)),
        );
        self.home.write(format!("{}/{id}-0.jhist", self.folder), text);
        at + end
    }
}
