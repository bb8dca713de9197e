//! Runs the binary in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A working folder, which is also the home that holds the default state.
pub(crate) struct Home(TempDir);

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Home {
    pub(crate) fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        std::os::unix::fs::symlink(super::data::repository().join("tests/data"), home.path("data")).unwrap();
        home
    }

    pub(crate) fn with_sample() -> Self {
        let home = Self::new();
        home.run("learn data/mapreduce-sample").succeeded();
        home
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// `ca`, `server` and `client`, each as `.pem` and `.key`.
    pub(crate) fn make_certificates(&self, folder: &str) {
        fs::create_dir_all(self.path(folder)).unwrap();
        let script = super::data::repository().join("tests/support/certificates");
        Output::of(Command::new(script).current_dir(self.path(folder))).succeeded();
    }

    pub(crate) fn link(&self, name: &str, target: &Path) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    /// The line is split at spaces.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mrforecast"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env_clear().env("HOME", self.0.path());
        // So that no mistake in a test can reach for a metadata address, or for this host's realm and tickets.
        command.env("AWS_EC2_METADATA_DISABLED", "true").env("KRB5_CONFIG", "/dev/null").env("KRB5CCNAME", "MEMORY:");
        command
    }

    /// The same, run by a program such as `prlimit` with these words before it.
    pub(crate) fn command_under(&self, wrapper: &[&str], line: &str) -> Command {
        let (inner, mut command) = (self.command(line), Command::new(super::program(wrapper[0]).unwrap()));
        command.args(&wrapper[1..]).arg(inner.get_program()).args(inner.get_args()).current_dir(self.0.path());
        command.env_clear().envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Vec<Value> {
        self.run(&format!("{line} --json")).succeeded().lines()
    }

    #[track_caller]
    pub(crate) fn answer(&self, line: &str) -> Value {
        let [answer] = self.json(line).try_into().expect("one line");
        answer
    }

    /// Every byte of the default state folder.
    pub(crate) fn state_bytes(&self) -> String {
        let files = super::data::files(&self.path(".local/state/mrforecast"));
        files.iter().map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()).collect()
    }
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub(crate) fn succeeded(self) -> Self {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn failed(self, code: i32, message: &str) -> Self {
        assert!(self.code == code && self.stderr.contains(message), "expected {code} and {message:?}: {self:#?}");
        self
    }

    pub(crate) fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[track_caller]
pub(crate) fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// Checks the fields that `expected` has.
#[track_caller]
pub(crate) fn assert_fields(actual: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(field), Some(value), "{field} of {actual}");
    }
}

#[track_caller]
pub(crate) fn assert_near(got: &Value, want: f64, tolerance: f64) {
    assert!((number(got) / want - 1.0).abs() <= tolerance, "{got} is not within {tolerance} of {want}");
}
