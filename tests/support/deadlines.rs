//! Declares deadlines, and makes runs for them.

use regex::{Captures, Regex};

use super::command::Home;
use super::data::JobFiles;
use super::now_ms;

pub(crate) fn declare(home: &Home, program: &str, keys: &str) {
    home.write("c.toml", format!("[[deadlines]]\nname = 'd'\nprogram = '{program}'\n{keys}"));
}

pub(crate) fn time_of_day(at_ms: i64) -> String {
    format!(
        "time_zone = 'UTC'\nfinish_by = '{}'",
        jiff::Timestamp::from_millisecond(at_ms).unwrap().strftime("%H:%M:%S")
    )
}

/// One of the sample's JobTracker jobs, as if it had been submitted that long ago under this id.
pub(crate) fn resubmitted(id: &str, ago_ms: i64) -> JobFiles {
    let job = JobFiles::of("sort").remove(5);
    let old: Vec<&str> = job.name.split('_').collect();
    let shift_ms = now_ms() - ago_ms - old[3].parse::<i64>().unwrap();
    let moved = |text: &str| {
        let text = text.replace(&format!("{}_{}", old[1], old[2]), id);
        let shifted = |time: &Captures| (time[0].parse::<i64>().unwrap() + shift_ms).to_string();
        Regex::new("1798[0-9]{9}").unwrap().replace_all(&text, shifted).into_owned()
    };
    let history = moved(std::str::from_utf8(&job.history).unwrap()).into_bytes();
    let named = "<property><name>mapred.job.name</name><value>sort 2026-12-01</value></property>\
                 <property><name>user.name</name><value>root</value></property></configuration>";
    let conf = String::from_utf8_lossy(&job.conf).replace("</configuration>", named).into_bytes();
    JobFiles { name: moved(&job.name), history, conf_name: moved(&job.conf_name), conf }
}
