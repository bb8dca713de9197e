//! Made-up runs of two stages with noise, into which causes of delay can be planted. Each can be written for any engine.

use std::fmt::Write;

use fastrand::Rng;
use serde_json::{Value, json};

use super::START_MS;
use super::command::Home;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Engine {
    MapReduce,
    Spark,
    Tez,
}

/// What a run is given. The second group of fields is 1, 0 or `None` in an ordinary run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    pub(crate) maps: usize,
    pub(crate) reduces: usize,
    pub(crate) slots: usize,
    pub(crate) hosts: usize,
    pub(crate) map_seconds: f64,
    /// The work of all reducers together, for each map.
    pub(crate) reduce_seconds_per_map: f64,

    pub(crate) extra_wait_seconds: f64,
    pub(crate) task_ratio: f64,
    /// The input of one reducer over that of the others, and the time of one map over that of the others.
    pub(crate) skew: f64,
    pub(crate) straggler: f64,
    pub(crate) slow_host: Option<(usize, f64)>,
    /// How often each of the last maps fails before it succeeds.
    pub(crate) failures: usize,
}

struct Attempt {
    task: usize,
    number: usize,
    slot: usize,
    start_ms: i64,
    end_ms: i64,
    records: u64,
    has_failed: bool,
}

/// A scheduled run. Times are milliseconds from its submission.
pub(crate) struct Run {
    work: Work,
    first_slot_ms: i64,
    stages: [Vec<Attempt>; 2],
    pub(crate) end_ms: i64,
}

/// A log-normal factor around 1.
pub(crate) fn noise(random: &mut Rng, deviation: f64) -> f64 {
    (deviation * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0)).exp()
}

impl Work {
    pub(crate) fn random(random: &mut Rng) -> Self {
        let hosts = random.usize(3..=8);
        let slots = hosts * random.usize(2..=3);
        let (maps, reduces) = (random.usize(slots..=4 * slots), random.usize(slots / 2 + 1..=slots));
        let map_seconds = 15.0 + 60.0 * random.f64();
        let reduce_seconds = 20.0 + 60.0 * random.f64();
        Self {
            maps,
            reduces,
            slots,
            hosts,
            map_seconds,
            reduce_seconds_per_map: reduce_seconds * reduces as f64 / maps as f64,
            extra_wait_seconds: 0.0,
            task_ratio: 1.0,
            skew: 1.0,
            straggler: 1.0,
            slow_host: None,
            failures: 0,
        }
    }

    /// Gives each task the slot that is free first. Tasks vary by a tenth, and whole runs by 3%.
    pub(crate) fn schedule(self, seed: u64) -> Run {
        let random = &mut Rng::with_seed(seed);
        let speed = noise(random, 0.03) * self.task_ratio;
        let first_slot_ms = ((4.0 * noise(random, 0.2) + self.extra_wait_seconds) * 1000.0) as i64;
        let straggler = self.maps - 1 - random.usize(..self.maps.min(self.slots));
        let mut ready_ms = first_slot_ms;
        let stages = [0, 1].map(|stage| {
            let mut free_ms = vec![ready_ms; self.slots];
            let mut attempts = Vec::new();
            for task in 0..[self.maps, self.reduces][stage] {
                let share = if task == 0 { self.skew } else { 1.0 } / (self.reduces as f64 - 1.0 + self.skew);
                let own_seconds = [self.map_seconds, self.reduce_seconds_per_map * self.maps as f64 * share][stage]
                    * noise(random, 0.05);
                let failures = if stage == 0 && task + 2 >= self.maps { self.failures } else { 0 };
                let mut not_before_ms = 0;
                for number in 0..=failures {
                    let slot = (0..self.slots).min_by_key(|&slot| free_ms[slot]).unwrap();
                    let host_ratio =
                        self.slow_host.filter(|&(host, _)| host == slot % self.hosts).map_or(1.0, |(_, ratio)| ratio);
                    let own_ratio = if stage == 0 && task == straggler { self.straggler } else { 1.0 };
                    let done = if number < failures { 0.8 } else { 1.0 };
                    let seconds = (2.0 + own_seconds) * speed * host_ratio * own_ratio * done * noise(random, 0.09);
                    let start_ms = free_ms[slot].max(not_before_ms) + random.i64(100..900);
                    let end_ms = start_ms + (seconds * 1000.0) as i64;
                    (free_ms[slot], not_before_ms) = (end_ms, end_ms);
                    let records = (own_seconds * 1000.0) as u64;
                    attempts.push(Attempt {
                        task,
                        number,
                        slot,
                        start_ms,
                        end_ms,
                        records,
                        has_failed: number < failures,
                    });
                }
            }
            ready_ms = free_ms.into_iter().max().unwrap();
            attempts
        });
        Run { work: self, first_slot_ms, stages, end_ms: ready_ms + (2000.0 * noise(random, 0.2)) as i64 }
    }
}

/// The bytes of one record.
const RECORD_BYTES: u64 = 1000;

impl Run {
    /// Writes the run into the folder `h`, and returns its id. Its number also gives its time, two hours after the last.
    pub(crate) fn write(&self, home: &Home, engine: Engine, name: &str, number: i64) -> String {
        let (serial, at_ms) = (format!("{START_MS}_{number:04}"), START_MS + number * 7_200_000);
        let (id, file, text) = match engine {
            Engine::MapReduce => {
                (format!("job_{serial}"), format!("job_{serial}-0.jhist"), self.as_job(&serial, name, at_ms))
            }
            Engine::Spark => (
                format!("application_{serial}"),
                format!("application_{serial}"),
                self.as_event_log(&serial, name, at_ms),
            ),
            Engine::Tez => (
                format!("dag_{serial}_1"),
                format!("history.txt.appattempt_{serial}_000001"),
                self.as_dag(&serial, name, at_ms),
            ),
        };
        if engine == Engine::MapReduce {
            let sizes = ["map", "reduce"]
                .map(|side| format!("<property><name>mapreduce.{side}.memory.mb</name><value>4096</value></property>"));
            home.write(format!("h/{id}_conf.xml"), format!("<configuration>{}</configuration>", sizes.concat()));
        }
        home.write(format!("h/{file}"), text);
        id
    }

    fn host(&self, slot: usize) -> String {
        format!("node{}", slot % self.work.hosts)
    }

    fn bytes(&self, stage: usize) -> u64 {
        self.stages[stage].iter().filter(|it| !it.has_failed).map(|it| it.records * RECORD_BYTES).sum()
    }

    fn as_job(&self, serial: &str, name: &str, at_ms: i64) -> String {
        let mut text = "Avro-Json\n{}\n".to_owned();
        let mut event =
            |kind: &str, fields: Value| writeln!(text, r#"{{"type":"{kind}","event":{{"e":{fields}}}}}"#).unwrap();
        let counters = |group: &str, counts: [(&str, u64); 2]| json!({"groups": [{"name": group, "counts": counts.map(|(name, value)| json!({"name": name, "value": value}))}]});
        let launched_ms = at_ms + self.first_slot_ms - 1000;
        event("AM_STARTED", json!({"startTime": launched_ms - 1000, "nodeManagerHost": "node0"}));
        event(
            "JOB_SUBMITTED",
            json!({"jobid": format!("job_{serial}"), "jobName": name, "userName": "etl", "jobQueueName": "default", "submitTime": at_ms}),
        );
        event(
            "JOB_INITED",
            json!({"launchTime": launched_ms, "totalMaps": self.work.maps, "totalReduces": self.work.reduces}),
        );
        for (attempts, (kind, letter)) in self.stages.iter().zip([("MAP", "m"), ("REDUCE", "r")]) {
            for it in attempts {
                let task = format!("{serial}_{letter}_{:06}", it.task);
                let fields = json!({"attemptId": format!("attempt_{task}_{}", it.number), "taskType": kind, "hostname": self.host(it.slot),
                                    "startTime": at_ms + it.start_ms, "shuffleFinishTime": at_ms + it.start_ms + 1500, "finishTime": at_ms + it.end_ms});
                event(&format!("{kind}_ATTEMPT_STARTED"), fields.clone());
                event(&format!("{kind}_ATTEMPT_{}", if it.has_failed { "FAILED" } else { "FINISHED" }), fields);
                if !it.has_failed {
                    let own = counters(
                        "TaskCounter",
                        [(&format!("{kind}_INPUT_RECORDS"), it.records), ("PHYSICAL_MEMORY_BYTES", 500 << 20)],
                    );
                    event(
                        "TASK_FINISHED",
                        json!({"taskid": format!("task_{task}"), "finishTime": at_ms + it.end_ms, "counters": own}),
                    );
                }
            }
        }
        let total = counters(
            "FileInputFormatCounter",
            [("BYTES_READ", self.bytes(0)), ("REDUCE_SHUFFLE_BYTES", self.bytes(1))],
        );
        event("JOB_FINISHED", json!({"finishTime": at_ms + self.end_ms, "totalCounters": total}));
        text
    }

    fn as_event_log(&self, serial: &str, name: &str, at_ms: i64) -> String {
        let mut text = String::new();
        let mut event = |kind: &str, fields: Value| {
            writeln!(text, "{{\"Event\":\"SparkListener{kind}\",{}", &fields.to_string()[1..]).unwrap()
        };
        let properties = json!({"spark.executor.memory": "8g", "spark.default.parallelism": "8"});
        event("EnvironmentUpdate", json!({"Spark Properties": properties, "System Properties": {}}));
        event(
            "ApplicationStart",
            json!({"App Name": name, "App ID": format!("application_{serial}"), "Timestamp": at_ms, "User": "etl"}),
        );
        for slot in 0..self.work.slots {
            let info = json!({"Host": self.host(slot), "Total Cores": 1});
            event(
                "ExecutorAdded",
                json!({"Timestamp": at_ms + self.first_slot_ms, "Executor ID": slot.to_string(), "Executor Info": info}),
            );
        }
        event("JobStart", json!({"Job ID": 0, "Stage Infos": []}));
        let mut ready_ms = 1000;
        for (stage, attempts) in self.stages.iter().enumerate() {
            let (name, tasks) =
                [("map at Load.scala:7", self.work.maps), ("save at Load.scala:9", self.work.reduces)][stage];
            let mut info = json!({"Stage ID": stage, "Stage Name": name, "Number of Tasks": tasks, "Submission Time": at_ms + ready_ms,
                                  "Parent IDs": Vec::from_iter(stage.checked_sub(1))});
            event("StageSubmitted", json!({"Stage Info": info}));
            for it in attempts {
                let task = json!({"Launch Time": at_ms + it.start_ms, "Finish Time": at_ms + it.end_ms, "Executor ID": it.slot.to_string()});
                let bytes = it.records * RECORD_BYTES;
                let metrics = [
                    json!({"Input Metrics": {"Bytes Read": bytes}}),
                    json!({"Shuffle Read Metrics": {"Remote Bytes Read": bytes}}),
                ];
                let reason = json!({"Reason": if it.has_failed { "ExceptionFailure" } else { "Success" }});
                event(
                    "TaskEnd",
                    json!({"Stage ID": stage, "Task End Reason": reason, "Task Info": task, "Task Metrics": metrics[stage],
                                        "Task Executor Metrics": {"JVMHeapMemory": 500 << 20}}),
                );
            }
            ready_ms = attempts.iter().map(|it| it.end_ms).max().unwrap();
            info["Completion Time"] = (at_ms + ready_ms).into();
            event("StageCompleted", json!({"Stage Info": info}));
        }
        event("JobEnd", json!({"Job ID": 0, "Job Result": {"Result": "JobSucceeded"}}));
        event("ApplicationEnd", json!({"Timestamp": at_ms + self.end_ms}));
        text
    }

    fn as_dag(&self, serial: &str, name: &str, at_ms: i64) -> String {
        let mut text = String::new();
        let mut record = |id: &str, since_ms: i64, kind: &str, info: Value| {
            let events = json!([{"ts": at_ms + since_ms, "eventtype": kind}]);
            writeln!(
                text,
                "{{\"entity\":\"{id}\",\"entitytype\":\"TEZ\",\"events\":{events},\"otherinfo\":{info}}}\u{1}"
            )
            .unwrap();
        };
        let counters = |counts: [(&str, u64); 2]| {
            let counts = counts.map(|(name, value)| json!({"counterName": name, "counterValue": value}));
            json!({"counterGroups": [{"counterGroupName": "TaskCounter", "counters": counts}]})
        };
        let (dag, names) = (format!("dag_{serial}_1"), ["Map 1", "Reducer 2"]);
        record(
            &format!("tez_application_{serial}"),
            0,
            "APP_LAUNCHED",
            json!({"config": {"tez.task.resource.memory.mb": "4096"}, "user": "etl"}),
        );
        let plan = json!({"dagName": name, "vertices": names.map(|name| json!({"vertexName": name})),
                          "edges": [{"inputVertexName": names[0], "outputVertexName": names[1]}]});
        record(&dag, 0, "DAG_SUBMITTED", json!({"dagPlan": plan, "user": "etl", "queueName": "default"}));
        record(&dag, 500, "DAG_STARTED", json!({}));
        for (stage, attempts) in self.stages.iter().enumerate() {
            let (vertex, tasks) = (format!("{serial}_1_{stage:02}"), [self.work.maps, self.work.reduces][stage]);
            let own = counters([
                (["INPUT_SPLIT_LENGTH_BYTES", "SHUFFLE_BYTES"][stage], self.bytes(stage)),
                ("OUTPUT_RECORDS", 1),
            ]);
            record(
                &format!("vertex_{vertex}"),
                500,
                "VERTEX_INITIALIZED",
                json!({"vertexName": names[stage], "numTasks": tasks, "counters": own}),
            );
            for it in attempts {
                let id = format!("attempt_{vertex}_{:06}_{}", it.task, it.number);
                let place = json!({"containerId": format!("container_{}", 2 + it.slot), "nodeId": format!("{}:8041", self.host(it.slot))});
                record(&id, it.start_ms, "TASK_ATTEMPT_STARTED", place);
                let own = counters([
                    (["INPUT_RECORDS_PROCESSED", "REDUCE_INPUT_RECORDS"][stage], it.records),
                    ("PHYSICAL_MEMORY_BYTES", 500 << 20),
                ]);
                record(
                    &id,
                    it.end_ms,
                    "TASK_ATTEMPT_FINISHED",
                    json!({"status": if it.has_failed { "FAILED" } else { "SUCCEEDED" }, "counters": own}),
                );
            }
        }
        record(&dag, self.end_ms, "DAG_FINISHED", json!({"status": "SUCCEEDED"}));
        text
    }
}
