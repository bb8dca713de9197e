//! History in buckets, on a real S3 server. Every run names a local endpoint and its own credentials.

use std::fs;
use std::io::Write;
use std::process::Command;

use serde_json::json;

use crate::support::command::{Home, Output, assert_fields, number};
use crate::support::daemon::Daemon;
use crate::support::data::{JobFiles, files, name_of};
use crate::support::deadlines::{declare, time_of_day};
use crate::support::made_up::{History, Job};
use crate::support::mock::{Mock, reply};
use crate::support::relay::Relay;
use crate::support::s3::{READER, S3};
use crate::support::{DAY, INGESTED, eventually, now_ms};

type Object = (String, Vec<u8>);

fn as_reader(home: &Home, endpoint: &str, line: &str) -> Command {
    let mut command = home.command(&format!("{line} --s3-endpoint {endpoint}"));
    command.env("AWS_ACCESS_KEY_ID", READER[0]).env("AWS_SECRET_ACCESS_KEY", READER[1]);
    command
}

fn serve(home: &Home, endpoint: &str, flags: &str) -> Daemon {
    Daemon::spawn(as_reader(home, endpoint, &format!("serve --listen 127.0.0.1:0 --rescan-interval 20ms {flags}")))
}

fn on_emr(cluster: &str, name: &str, bytes: &[u8]) -> Object {
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(bytes).unwrap();
    (format!("{cluster}/hadoop-mapreduce/history/2026/03/01/000000/{name}.gz"), zipped.finish().unwrap())
}

fn real(cluster: &str, job: &JobFiles) -> [Object; 2] {
    [on_emr(cluster, &job.conf_name, &job.conf), on_emr(cluster, &job.name, &job.history)]
}

/// The jobs of one cluster, each at this many seconds from its start.
fn made_up(cluster: &str, start_ms: i64, jobs: impl IntoIterator<Item = (i64, Job)>) -> Vec<Object> {
    let home = Home::new();
    let history = History::from(&home, start_ms);
    jobs.into_iter().for_each(|(at, job)| _ = history.run(at, &job));
    files(&home.path("h")).iter().map(|file| on_emr(cluster, name_of(file), &fs::read(file).unwrap())).collect()
}

fn days_ago(days: i64) -> i64 {
    now_ms() / 1000 * 1000 - days * DAY * 1000
}

/// A server takes a while to start, so they share one.
#[test]
fn a_real_s3_server_is_followed() {
    let Some(s3) = S3::start() else { return };
    emr_clusters_are_read_and_then_listed_in_turn(&s3);
    the_prefix_gives_the_instance_type(&s3);
    assert!([3, 12, 60].into_iter().any(|lead_seconds| a_miss_waits_for_the_upload(&s3, lead_seconds)));
    doctor_names_each_fault(&s3);
}

fn emr_clusters_are_read_and_then_listed_in_turn(s3: &S3) {
    let (home, relay, jobs) = (Home::new(), Relay::to(&s3.url), JobFiles::of("wordcount"));
    s3.put(made_up("emr/j-LONG", days_ago(400), (0..510).map(|run| (run * 60, Job::new("tick", 1, 5)))));
    for number in 0..30 {
        let cluster = format!("emr/j-{number:02}");
        s3.put(made_up(&cluster, days_ago(300 + number), [(0, Job::new("daily", 2, 5))]));
        s3.put([(format!("{cluster}/containers/job_1_0001/syslog.gz"), b"noise".to_vec())]);
    }
    // A job under a name with `%` and `+`, and a copy of it; and two clusters that gave out one id.
    s3.put(real("emr/j-REAL", &jobs[0]).into_iter().chain(real("emr/j-COPY", &jobs[0])));
    let start_ms = days_ago(200);
    s3.put(
        [("A", 0), ("B", 7)]
            .into_iter()
            .flat_map(|(name, at)| made_up(&format!("emr/j-{name}"), start_ms, [(at, Job::new("twin", 1, 5))])),
    );
    let daemon = serve(&home, &relay.url, "--history s3://logs/emr/");
    daemon.until_sum(INGESTED, 543);
    assert_eq!(daemon.caught_up().sum("files_skipped_total"), Some(0.0));
    let first = relay.requests();
    assert!(first.iter().any(|request| request.contains("continuation-token")));
    assert!(!first.iter().any(|request| request.contains("containers")));

    let scans = |requests: &[String]| requests.iter().filter(|request| request.ends_with("prefix=emr/")).count();
    let quiet = eventually(|| {
        Some(relay.requests().split_off(first.len())).filter(|since| scans(since) >= 5).ok_or(daemon.log())
    });
    assert!(quiet.iter().all(|request| request.contains("list-type")), "{quiet:#?}");
    assert!(quiet.len() <= (scans(&quiet) + 1) * 9, "too many listings: {quiet:#?}");

    s3.put(real("emr/j-NEW", &jobs[1]).into_iter().chain(real("emr/j-07", &jobs[2])));
    daemon.until_sum(INGESTED, 545);
    drop(daemon);
    let before = relay.requests().len();
    assert_eq!(serve(&home, &relay.url, "--history s3a://logs/emr").caught_up().sum(INGESTED), Some(0.0));
    assert!(relay.requests()[before..].iter().all(|request| request.contains("list-type")));
    assert_eq!(
        ["root.wordcount", "etl.twin"].map(|name| home.answer(&format!("programs {name}"))["runs"].take()),
        [3, 2]
    );
}

fn the_prefix_gives_the_instance_type(s3: &S3) {
    let home = Home::new();
    for (day, maps) in [8, 16, 24, 32, 16, 24].into_iter().enumerate() {
        for (kind, map_seconds, offset) in [("slow", 60, 0), ("fast", 20, 3_600_000)] {
            let job = Job { slots: 8, ..Job::new("report", maps + offset.min(8), map_seconds) };
            s3.put(made_up(
                &format!("typed/{kind}/j-{}{day}", kind.to_uppercase()),
                days_ago(9 - day as i64) + offset,
                [(0, job)],
            ));
        }
    }
    home.write("c.toml", "");
    let daemon = serve(&home, &s3.url, "--config c.toml --history s3://logs/typed");
    daemon.until_sum(INGESTED, 12);
    // Set after the runs were read.
    let cluster = |prefix: &str, facts: &str| format!("[[clusters]]\nprefix = 's3://logs/{prefix}'\n{facts}\n");
    let clusters = [cluster("typed", "instance_type = 'm5'\nnodes = 7"), cluster("*/fast", "instance_type = 'c5'")];
    home.write("c.toml", clusters.concat());
    daemon.process.signal("HUP");
    daemon.until_logged("config is reloaded");
    let plan = |prices: [f64; 2], flags: &str| {
        home.write(
            "t.csv",
            format!("instance_type,slots_per_node,price_per_hour\nm5,4,{}\nc5,4,{}", prices[0], prices[1]),
        );
        home.answer(&format!("plan etl.report --instance-types t.csv --maps 16 --minimum-billed 0s {flags}"))
    };
    assert_eq!(plan([1.0, 1.5], "--cheapest")["instance_type"], "c5");
    assert_eq!(plan([1.0, 9.0], "--cheapest")["instance_type"], "m5");

    let next = |kind: &str| home.answer(&format!("predict etl.report --instance-type {kind}"))["maps"].take();
    assert_eq!(next("m5"), next("c5"));

    let rented = plan([1.0, 1.5], "--deadline 15m --startup-time 10m --master-price 3");
    let hours = (600.0 + number(&rented["seconds"])) / 3600.0;
    assert!((number(&rented["cost"]) - hours * (3.0 + 1.5 * number(&rented["nodes"]))).abs() < 1e-9, "{rented}");
    assert_fields(&rented["today"], json!({"instance_type": "c5", "nodes": 7}));
    assert_eq!(plan([1.0, 1.5], "--deadline 610s --startup-time 10m")["feasible"], false);
}

/// False where the daemons were not up by the due time, which is then old history.
fn a_miss_waits_for_the_upload(s3: &S3, lead_seconds: i64) -> bool {
    let (due_ms, home) = (now_ms() / 1000 * 1000 + lead_seconds * 1000, Home::new());
    let run = |days: i64| {
        made_up(
            &format!("due{lead_seconds}/j-D{days}"),
            due_ms - (days * DAY + 60) * 1000,
            [(0, Job::new("nightly", 2, 5))],
        )
    };
    s3.put((1..6).flat_map(run));
    declare(&home, "etl.nightly", &time_of_day(due_ms));
    let flags = format!("--config c.toml --history s3://logs/due{lead_seconds} --upload-delay");
    let patient = serve(&home, &s3.url, &format!("{flags} 10m --state patient"));
    let hasty = serve(&home, &s3.url, &format!("{flags} 2s --state hasty"));
    if hasty.caught_up().value("deadline_timestamp_seconds") * 1000.0 > due_ms as f64 || now_ms() > due_ms {
        return false;
    }
    hasty.until_state("d", "missed");
    let waiting = patient.until_state("d", "waiting");
    assert!(waiting.value("deadline_miss_probability") < 0.2, "{}", waiting.0);
    s3.put(run(0));
    assert_eq!(patient.until_state("d", "met").value("deadline_outcomes_total missed"), 0.0);
    true
}

fn doctor_names_each_fault(s3: &S3) {
    let home = Home::new();
    let doctor = |history: &str| as_reader(&home, &s3.url, &format!("doctor --history {history}"));
    let says = |doctor: &mut Command, words: &str| {
        let output = Output::of(doctor);
        assert!(output.code == 1 && output.stdout.contains(words) && !output.stdout.contains("hush"), "{output:#?}");
    };
    says(&mut doctor("s3://nowhere/emr"), "no such bucket");
    says(doctor("s3://logs/typed").env("AWS_SECRET_ACCESS_KEY", "hush"), "refuses our credentials");
    says(
        doctor("s3://logs/typed").env("AWS_ACCESS_KEY_ID", "idle").env("AWS_SECRET_ACCESS_KEY", "hush"),
        "s3:ListBucket",
    );
    home.write(
        "c.toml",
        "clusters = [{prefix = 's3://logs/typed/slo', nodes = 1}, {prefix = 's3://logs/typed/fast', nodes = 1}]",
    );
    let found = Output::of(&mut doctor("s3://logs/typed --config c.toml")).succeeded().stdout;
    assert!(found.contains("typed/slo`") && !found.contains("typed/fast`"), "{found}");
    let keyless = || {
        let mut command = doctor("s3://logs/typed/*/j-FAST1");
        command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        command
    };
    says(&mut keyless(), "there are no credentials");
    let [id, secret] = READER;
    home.write(
        ".aws/credentials",
        format!("[default]\r\naws_access_key_id = {id}\r\naws_secret_access_key = {secret}\r\n"),
    );
    assert!(Output::of(&mut keyless()).succeeded().stdout.contains("1 history file"));
    home.write(".aws/config", "[profile other]\nrole_arn = x\n");
    says(keyless().env("AWS_PROFILE", "other"), "`role_arn`, which is not supported");
}

#[test]
fn a_buckets_errors_and_redirects_give_no_token_away() {
    let (home, elsewhere) = (Home::new(), Mock::new(|_| reply(200, &[], "")));
    let location = elsewhere.url();
    let mock = Mock::new(move |_| reply(307, &[("location", &location)], ""));
    let diagnosis = || {
        let mut doctor = as_reader(&home, &mock.url(), "doctor --history s3://logs");
        Output::of(doctor.env("AWS_SESSION_TOKEN", "hush")).stdout
    };
    assert!(diagnosis().contains("--s3-region") && elsewhere.calls("").is_empty());
    mock.turn_into(|call| {
        let token = call.header("x-amz-security-token");
        reply(403, &[], format!("<Error><Code>RequestTimeTooSkewed</Code><Token>{token}</Token></Error>"))
    });
    assert!(diagnosis().contains("clocks are skewed") && !diagnosis().contains("hush"));
    let refusal = home.run("doctor --history s3n://id:hush@logs/emr").failed(2, "keys in no URL");
    assert!(!refusal.stderr.contains("hush"));
}

/// Cloud Storage's XML API lists as S3's does, so the same server stands in for it where it asks for no signature.
#[test]
fn dataprocs_layout_is_read_from_gs() {
    let Some(s3) = S3::start_open() else { return };
    let (home, jobs) = (Home::new(), JobFiles::of("wordcount"));
    let folders = [
        "a1/mapreduce-job-history/done/2026/03/01/000000",
        "b2/mapreduce-job-history/intermediate-done/root",
        "b2/yarn-logs/x",
    ];
    for (folder, job) in folders.iter().zip(jobs) {
        s3.put([(format!("{folder}/{}", job.conf_name), job.conf), (format!("{folder}/{}", job.name), job.history)]);
    }
    home.write(
        "key.json",
        json!({"private_key": "", "private_key_id": "", "client_email": "", "disable_oauth": true}).to_string(),
    );
    for (prefix, count) in [("", 2), ("*/mapreduce-job-history/done", 1)] {
        let flags = format!("--history gs://logs/{prefix} --gcs-endpoint {} --state s{count}", s3.url);
        let mut command = home.command(&format!("serve --listen 127.0.0.1:0 {flags}"));
        command.env("GOOGLE_SERVICE_ACCOUNT", "key.json");
        let daemon = Daemon::spawn(command);
        assert_eq!(daemon.caught_up().sum(INGESTED), Some(count.into()), "{}", daemon.log());
    }
}

#[test]
fn googles_federation_and_impersonation_files_are_refused_by_name() {
    let (home, (_held, closed)) = (Home::new(), crate::support::mock::closed_port());
    for kind in ["external_account", "impersonated_service_account"] {
        home.write("key.json", json!({"type": kind, "audience": "hush"}).to_string());
        let mut command = home.command(&format!("doctor --history gs://logs --gcs-endpoint http://{closed}"));
        command.env("GOOGLE_APPLICATION_CREDENTIALS", "key.json");
        command.envs(["GCE_METADATA_HOST", "GCE_METADATA_IP", "GCE_METADATA_ROOT"].map(|name| (name, &closed)));
        let said = Output::of(&mut command).stdout;
        assert!(said.contains(kind) && said.contains("not supported") && !said.contains("hush"), "{said}");
    }
}
