//! Running jobs on YARN, in the states and with the faults that are slow or impossible to stage.

use serde_json::json;

use super::QUICK;
use crate::support::command::Home;
use crate::support::daemon::Daemon;
use crate::support::deadlines::declare;
use crate::support::mock::{Mock, reply};
use crate::support::scrape::Scrape;
use crate::support::yarn_job::{ID, Job};

fn start(home: &Home, mock: &Mock) -> Daemon {
    Daemon::start(home, &format!("--config c.toml --resource-manager {} {QUICK}", mock.url()))
}

fn at_risk(job: Job, limit: &str) -> Scrape {
    let (home, mock) = (Home::with_sample(), Mock::new(job.resource_manager(Job::app_master)));
    declare(&home, "root.wordcount", &format!("max_duration = '{limit}'"));
    let daemon = start(&home, &mock);
    daemon.until(|page| {
        page.sum("unfinished_jobs_without_tasks") == Some(0.0) && page.sum("deadline_info application_") == Some(1.0)
    })
}

#[test]
fn the_cause_and_the_rescue_follow_from_the_tasks() {
    let first_wave = [(2, Some(22)); 8];
    let lost = at_risk(Job::starved(), "4m");
    assert!(
        lost.value("deadline_info lost_slots") == 1.0 && lost.value("deadline_miss_probability") > 0.9,
        "{}",
        lost.0
    );
    assert!((2.0..15.0).contains(&lost.value("deadline_rescue_map_slots")), "{}", lost.0);

    // Pre-empted tasks stay RUNNING.
    let details = json!({"killedMapAttempts": 7, "runningMapAttempts": 1});
    let pre_empted = Job { details, ..Job::new("RUNNING", 40, 24, &[first_wave, [(23, None); 8]].concat()) };
    assert_eq!(at_risk(pre_empted, "4m").value("deadline_info lost_slots"), 1.0);

    assert_eq!(at_risk(Job::new("RUNNING", 15, 300, &[(2, None); 6]), "5m").value("deadline_info larger_input"), 1.0);
    let straggling = at_risk(Job::new("RUNNING", 200, 9, &[&first_wave[..], &[(2, None)]].concat()), "230s");
    assert_eq!(["deadline_info straggler", "deadline_rescue_possible"].map(|name| straggling.value(name)), [1.0, 0.0]);
}

#[test]
fn a_queued_job_is_matched_by_its_name_and_its_end_is_remembered_without_history() {
    let (home, queued) = (Home::with_sample(), Job::new("ACCEPTED", 900, 8, &[]));
    let mock = Mock::new(queued.clone().resource_manager(|_, _| reply(302, &[("location", "/cluster/app")], "")));
    let program = home.answer("predict root.wordcount")["program"].as_str().unwrap().to_owned();
    declare(&home, &program, "max_duration = '25m'");
    let daemon = start(&home, &mock);
    let scrape = daemon.until_state("d", "queued");
    assert!(scrape.value("deadline_info queue_full") == 1.0 && scrape.value("deadline_miss_probability") > 0.6);
    daemon.until(|page| page.sum("overrun_probability wordcount") == Some(1.0));

    mock.turn_into(|_| reply(503, &[], ""));
    assert!(daemon.until_state("d", "unknown").value("deadline_miss_probability") > 0.6);
    drop(daemon);
    mock.turn_into(Job { state: "FINISHED", ..queued }.resource_manager(Job::app_master));
    let daemon = start(&home, &mock);
    assert_eq!(daemon.until_state("d", "met").value("deadline_outcomes_total met"), 1.0);
    assert!(mock.calls("/proxy/").is_empty() && mock.calls("/cluster/app?").is_empty());
}

#[test]
fn a_jobs_own_limit_is_a_deadline_also_behind_a_separate_or_failing_proxy() {
    let (home, job) =
        (Home::with_sample(), Job { tags: "mrforecast.max_duration=2m", ..Job::new("RUNNING", 60, 24, &[(2, None)]) });
    home.write("c.toml", "");
    let proxy = Mock::new(|_| reply(302, &[("location", "/jobhistory/job")], ""));
    let job = Job { tracking_url: format!("{}/proxy/{ID}/", proxy.url()), ..job };
    let mock = Mock::new(job.clone().resource_manager(|_, _| reply(404, &[], "<html>")));
    let daemon = start(&home, &mock);
    assert_eq!(daemon.until_state("job:root.wordcount", "running").value("unfinished_jobs_without_tasks"), 1.0);
    proxy.await_more("/tasks", 2);
    proxy.turn_into(|_| reply(500, &[], ""));
    daemon.until_logged("cannot be read, so its finish");
    proxy.turn_into(move |call| job.app_master(call));
    assert!(daemon.until_sum("unfinished_jobs_without_tasks", 0).value("deadline_miss_probability") > 0.9);
    assert!(proxy.calls("/jobhistory").is_empty());
}
