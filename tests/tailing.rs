//! The daemon loses no job and counts none twice, whatever happens to the files.

use std::fs;
use std::io::Write;

use crate::support::INGESTED;
use crate::support::command::Home;
use crate::support::daemon::Daemon;
use crate::support::data::{JobFiles, files};

fn home_with(runs: &[JobFiles]) -> Home {
    let home = Home::new();
    runs.iter().for_each(|run| run.publish(&home.path("h")));
    home
}

#[test]
fn a_file_event_alone_moves_its_programs_numbers_and_no_others() {
    let (sorts, joins) = (JobFiles::of("sort"), JobFiles::of("join"));
    let home = home_with(&sorts[..6]);
    joins.iter().for_each(|run| run.publish(&home.path("h")));
    let daemon = Daemon::start(&home, "--history h --rescan-interval 1h");
    let before = daemon.caught_up();
    sorts[6].publish(&home.path("h/done/2026/12/25/000000"));
    let after = daemon.until_sum("model_runs sort", 7);
    let predicted =
        |program| [&before, &after].map(|page| page.value(&format!("predicted_duration_seconds {program}")));
    assert!(predicted("sort")[0] != predicted("sort")[1] && predicted("join")[0] == predicted("join")[1]);
}

#[test]
fn a_folder_may_appear_late_and_be_replaced() {
    let (home, runs) = (Home::new(), JobFiles::of("join"));
    let daemon = Daemon::start(&home, "--history h");
    assert_eq!(daemon.caught_up().value("source_up"), 0.0);
    runs[0].publish(&home.path("h"));
    daemon.until(|page| page.sum(INGESTED) == Some(1.0) && page.value("source_up") == 1.0);
    fs::remove_dir_all(home.path("h")).unwrap();
    daemon.until_sum("source_up", 0);
    runs[1].publish(&home.path("h"));
    daemon.until_sum("model_runs", 2);
}

#[test]
fn a_half_written_file_is_read_once_it_is_whole() {
    for run in [JobFiles::of("sort").remove(0), JobFiles::of("join").remove(0)] {
        let (home, (start, rest)) = (Home::new(), run.history.split_at(run.history.len() - 40));
        let path = home.path("h").join(&run.name);
        home.write(&path, start);
        let daemon = Daemon::start(&home, "--history h");
        assert_eq!(daemon.until_sum("files_skipped_total unfinished", 1).sum(INGESTED), Some(0.0));
        fs::OpenOptions::new().append(true).open(path).unwrap().write_all(rest).unwrap();
        assert_eq!(daemon.until_sum(INGESTED, 1).sum("files_skipped_total"), Some(1.0));
    }
}

#[test]
fn moves_copies_and_deletions_under_the_daemon_lose_and_double_nothing() {
    let (home, runs) = (Home::new(), JobFiles::of("join"));
    let (intermediate, done) = (home.path("h/done_intermediate/root"), home.path("h/done/2026/12/25"));
    fs::create_dir_all(&done).unwrap();
    let daemon = Daemon::start(&home, "--history h");
    for (index, run) in runs.iter().enumerate() {
        run.publish(&intermediate);
        for name in [&run.name, &run.conf_name] {
            std::thread::sleep(std::time::Duration::from_millis(index as u64 * 5));
            fs::rename(intermediate.join(name), done.join(name)).unwrap();
        }
    }
    let count = runs.len() as f64;
    daemon.until_sum("model_runs root.join.", count);
    home.write("h/copies/renamed.jhist", &runs[0].history);
    fs::remove_dir_all(&done).unwrap();
    JobFiles::of("sort")[0].publish(&home.path("h"));
    let scrape = daemon.until(|page| page.sum(INGESTED) > Some(count) && page.value("backlog_jobs") == 0.0);
    assert_eq!((scrape.sum(INGESTED), scrape.sum("model_runs")), (Some(count + 1.0), Some(count)));
}

#[test]
fn a_late_conf_moves_its_run_to_the_right_program() {
    let runs = JobFiles::of("join");
    let home = home_with(&runs[..2]);
    home.write(format!("h/{}", runs[2].name), &runs[2].history);
    let daemon = Daemon::start(&home, "--history h");
    assert_eq!(daemon.caught_up().value("model_runs"), 2.0);
    home.write(format!("h/{}", runs[2].conf_name), &runs[2].conf);
    assert_eq!(daemon.until_sum("model_runs", 3).sum(INGESTED), Some(3.0));
    assert_eq!(home.json("programs").len(), 1);
}

#[test]
fn a_restart_reads_no_finished_file_again() {
    let runs = JobFiles::of("join");
    let home = home_with(&runs[..8]);
    let mut daemon = Daemon::start(&home, "--history h");
    let before = daemon.caught_up();
    assert_eq!(daemon.process.stop(), Some(0));
    // Reading any of these would count as a skip.
    for file in files(&home.path("h")) {
        fs::write(&file, "x".repeat(fs::metadata(&file).unwrap().len() as usize)).unwrap();
    }
    let after = Daemon::start(&home, "--history h").caught_up();
    assert_eq!((after.sum("files_skipped_total"), after.sum(INGESTED)), (Some(0.0), Some(0.0)));
    assert_eq!(after.of_programs(), before.of_programs());
}

#[test]
fn a_damaged_file_is_logged_and_counted_once() {
    let runs = JobFiles::of("join");
    let home = home_with(&runs[..1]);
    home.write("h/job_1_0001.jhist", "Avro-Json\n{}\nnonsense\n");
    let daemon = Daemon::start(&home, "--history h --rescan-interval 50ms");
    daemon.caught_up();
    runs[1].publish(&home.path("h"));
    assert_eq!(daemon.until_sum(INGESTED, 2).value("files_skipped_total damaged"), 1.0);
    assert_eq!(daemon.log().matches("job_1_0001.jhist: damaged: line 3").count(), 1);
}

#[test]
fn commands_work_beside_the_daemon_and_a_second_daemon_does_not() {
    let home = Home::new();
    let daemon = Daemon::start(&home, "");
    home.run("learn data/mapreduce-sample").succeeded();
    daemon.until_sum("model_runs", 72);
    home.run("serve --listen 127.0.0.1:0").failed(1, "is already using");
}
