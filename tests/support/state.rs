//! The state folder in its default place.

use std::fs;
use std::io::Read;

use super::command::Home;

pub(crate) const DATABASE: &str = ".local/state/mrforecast/mrforecast.db";

/// Puts a state of `data/states` in the default place. Each was written by its format's release, and is never changed.
pub(crate) fn with_released_state(name: &str) -> Home {
    let (home, mut database) = (Home::new(), Vec::new());
    let file = fs::File::open(home.path(format!("data/states/{name}/mrforecast.db.gz"))).unwrap();
    flate2::read::GzDecoder::new(file).read_to_end(&mut database).unwrap();
    home.write(DATABASE, database);
    home
}

/// Each program's name and runs.
pub(crate) fn run_counts(home: &Home, flags: &str) -> Vec<String> {
    let programs = home.json(&format!("programs {flags}"));
    programs.iter().map(|it| format!("{} {}", it["program"].as_str().unwrap(), it["runs"])).collect()
}
