//! A ResourceManager that answers every request, and withholds what the daemon's user may not view.

use serde_json::{Value, json};

use super::{INGESTED, QUICK, assert_diagnosis};
use crate::support::command::Home;
use crate::support::daemon::Daemon;
use crate::support::data::recorded_reply;
use crate::support::deadlines::declare;
use crate::support::mock::{Call, Mock, Reply, json_reply, reply};
use crate::support::yarn_job::{ID, Job};

/// Its scheduler counts this many applications. A running job denies access.
fn resource_manager(counted: u32, applications: &[Value]) -> impl Fn(&Call) -> Reply + use<> {
    let applications = applications.to_vec();
    move |call| {
        let queue = json!({"queueName": "default", "absoluteCapacity": 100, "numApplications": counted});
        let is_asked = |it: &&Value| call.query("states").unwrap_or_default().contains(it["state"].as_str().unwrap());
        json_reply(match call.path().rsplit('/').next().unwrap() {
            _ if call.path().starts_with("/proxy/") => return reply(401, &[], ""),
            "nodes" => recorded_reply("rm-nodes"),
            "scheduler" => json!({"scheduler": {"schedulerInfo": {"queues": {"queue": [queue]}}}}),
            _ => json!({"apps": {"app": Vec::from_iter(applications.iter().filter(is_asked))}}),
        })
    }
}

/// An application as it is listed for a user who may not view it.
fn withheld(number: u32, kind: &str, state: &str) -> Value {
    json!({"id": format!("application_1_{number:04}"), "applicationType": kind, "state": state, "name": "wordcount", "user": "root",
           "queue": "default", "finalStatus": if state == "KILLED" { state } else { "UNDEFINED" },
           "startedTime": 0, "finishedTime": 0, "allocatedMB": 0})
}

fn start(home: &Home, mock: &Mock) -> Daemon {
    declare(home, "root.wordcount", "max_duration = '1h'");
    Daemon::start(home, &format!("--config c.toml --resource-manager {} {QUICK}", mock.url()))
}

#[track_caller]
fn assert_said_everywhere(home: &Home, daemon: &Daemon, mock: &Mock, what: &str, right: &str) {
    daemon.until_sum(&format!("source_withholds {what}"), 1);
    daemon.until(|_| home.run("deadlines").stderr.contains(right) && daemon.get("deadline?name=d").1.contains(right));
    for page in ["", "sources", "deadlines"] {
        assert!(daemon.get(page).1.contains(right), "{page}");
    }
    assert!(home.answer("deadlines")["withheld"].as_array().unwrap().contains(&json!(what)));
    assert!(daemon.log().contains(right));
    assert_diagnosis(
        &format!("--history data/mapreduce-sample --resource-manager {}", mock.url()),
        &[right, "--hadoop-user"],
    );
}

#[test]
fn withheld_times_are_not_taken_for_facts() {
    let old = [withheld(1, "MAPREDUCE", "KILLED"), withheld(2, "SPARK", "KILLED"), withheld(3, "MAPREDUCE", "RUNNING")];
    let (home, mock) = (Home::with_sample(), Mock::new(resource_manager(1, &old)));
    let daemon = start(&home, &mock);
    assert_said_everywhere(&home, &daemon, &mock, "times", "yarn.admin.acl");
    assert_said_everywhere(&home, &daemon, &mock, "tasks", "mapreduce.cluster.administrators");
    // The job may have been running for hours, so its limit has no due time.
    let scrape = daemon.until_sum("deadline_info application_1_0003", 1);
    assert_eq!((scrape.value("deadline_state unknown"), scrape.sum("deadline_timestamp_seconds")), (1.0, None));
    assert_eq!(
        [&format!("{INGESTED} killed"), "applications_without_history_total"].map(|it| scrape.value(it)),
        [1.0, 1.0]
    );

    mock.turn_into(resource_manager(1, &[withheld(3, "MAPREDUCE", "KILLED")]));
    daemon.until_sum(&format!("{INGESTED} killed"), 2);
    // The daemon sees this job arrive, so it knows when that was.
    let new = [withheld(3, "MAPREDUCE", "KILLED"), withheld(4, "MAPREDUCE", "ACCEPTED")];
    mock.turn_into(resource_manager(1, &new));
    daemon.until_state("d", "queued");

    mock.turn_into(Job::starved().resource_manager(Job::app_master));
    daemon.until_sum("source_withholds", 0);
}

#[test]
fn a_cluster_that_counts_more_than_it_lists_does_not_look_idle() {
    let (home, mock) = (Home::with_sample(), Mock::new(resource_manager(2, &[])));
    let daemon = start(&home, &mock);
    assert_said_everywhere(&home, &daemon, &mock, "jobs", "filter-entity-list-by-user");
    daemon.until(|page| page.sum("deadline_state unknown") == Some(1.0) && page.sum("unfinished_jobs").is_none());
}

#[test]
fn an_application_master_that_has_yet_to_exit_is_no_hidden_job() {
    let mut ended = withheld(1, "MAPREDUCE", "FINISHED");
    (ended["startedTime"], ended["finishedTime"]) = (json!(1), json!(crate::support::now_ms()));
    let (home, mock) = (Home::with_sample(), Mock::new(resource_manager(1, &[ended])));
    let daemon = start(&home, &mock);
    mock.await_more("/scheduler", 3);
    assert_eq!(daemon.until_sum("source_up", 1).sum("source_withholds"), Some(0.0));
}

#[test]
fn a_secured_proxy_gets_its_cookie_and_knox_the_query_of_its_tracking_url() {
    let tracking_url = format!("https://localhost/gateway/a/resourcemanager/proxy/{ID}?_=AAAA%2Bbb");
    let proxy = |job: &Job, call: &Call| match call.query("_").as_deref() {
        Some("AAAA+bb") if call.header("cookie") == format!("checked_{ID}=true") => job.app_master(call),
        _ => reply(200, &[], "<html>"),
    };
    let (home, mock) = (Home::with_sample(), Mock::new(Job { tracking_url, ..Job::starved() }.resource_manager(proxy)));
    let daemon = start(&home, &mock);
    daemon.until(|page| {
        page.sum("unfinished_jobs") == Some(1.0) && page.sum("unfinished_jobs_without_tasks") == Some(0.0)
    });
    let flags = format!("--history data/mapreduce-sample --resource-manager {}", mock.url());
    assert!(
        home.run(&format!("doctor {flags}")).stdout.contains(&format!("the tasks and the conf of {ID} can be read"))
    );
    mock.turn_into(Job::starved().resource_manager(proxy));
    assert_diagnosis(&flags, &["cannot be read", "web proxy"]);
}
