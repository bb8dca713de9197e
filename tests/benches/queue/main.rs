//! `plan --queue`: its speed, and its advice tried on real Hadoop. Name `speed`, `daemon` or `hadoop` to run only
//! that.

mod hadoop;
#[path = "../../hadoop/jobs.rs"]
mod jobs;
mod speed;
#[path = "../../support/mod.rs"]
mod support;

fn main() {
    if jobs::is_in_rig() {
        return hadoop::measure();
    }
    let only = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let is_wanted = |name: &str| only.as_ref().is_none_or(|only| only == name);
    if is_wanted("speed") {
        speed::measure();
    }
    if is_wanted("daemon") {
        speed::measure_daemon();
    }
    if is_wanted("hadoop") {
        jobs::rerun_in_rig("mixed", Some(hadoop::CONTAINERS * hadoop::CONTAINER_MB));
    }
}
