//! A wall clock for the binary that does not depend on today's date.

use std::process::Command;
use std::sync::LazyLock;

use super::command::Output;
use super::now_ms;

/// The path of libfaketime, which differs between distributions.
pub(crate) static LIBRARY: LazyLock<String> = LazyLock::new(|| {
    let mut faketime = Command::new("faketime");
    faketime.args(["-m", "-f", "+0", "sh", "-c", "echo $LD_PRELOAD"]);
    Output::of(&mut faketime).succeeded().stdout.trim().to_owned()
});

/// Makes the command's wall clock start at this time and run on from there. The monotonic clock and the times of
/// files stay real. Check `has_program("faketime")` first.
///
/// The clock runs from this call, so start the command right after it. It is set as an offset from the real time,
/// because libfaketime would read a date in the local time zone.
pub(crate) fn set_clock(command: &mut Command, at_ms: i64) {
    command.env("LD_PRELOAD", &*LIBRARY);
    command.env("FAKETIME", format!("{:+.3}", (at_ms - now_ms()) as f64 / 1000.0));
    // Without shared memory, a killed process leaves nothing behind in /dev/shm.
    command.envs(["FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT", "FAKETIME_DISABLE_SHM"].map(|name| (name, "1")));
}
