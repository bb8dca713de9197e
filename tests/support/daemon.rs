//! A running `mrforecast serve`.

use std::fs;
use std::process::{Child, Command};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::command::Home;
use super::eventually;
use super::scrape::Scrape;

/// Killed when dropped.
pub(crate) struct Process(pub(crate) Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Process {
    pub(crate) fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", "kill -s $0 $1", name, &self.0.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Sends SIGTERM, and returns the exit code.
    pub(crate) fn stop(&mut self) -> Option<i32> {
        self.signal("TERM");
        self.0.wait().unwrap().code()
    }
}

/// An HTTP client that opens a connection for each request. The daemon closes old connections, and a request that is
/// sent at that moment would fail.
pub(crate) fn http() -> reqwest::blocking::Client {
    reqwest::blocking::Client::builder().no_proxy().pool_max_idle_per_host(0).tls_certs_only([]).build().unwrap()
}

pub(crate) fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub(crate) struct Daemon {
    pub(crate) process: Process,
    pub(crate) address: String,
    log: NamedTempFile,
    pub(crate) scheme: &'static str,
    pub(crate) client: reqwest::blocking::Client,
}

impl Daemon {
    pub(crate) fn start(home: &Home, flags: &str) -> Self {
        Self::spawn(home.command(&format!("serve --listen 127.0.0.1:0 {flags}")))
    }

    pub(crate) fn spawn(mut command: Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let process = Process(command.stderr(log.reopen().unwrap()).spawn().unwrap());
        let mut daemon = Self { process, address: String::new(), log, scheme: "http", client: http() };
        daemon.address = daemon.logged_address("://");
        daemon
    }

    /// The address that follows these words in the log.
    pub(crate) fn logged_address(&mut self, words: &str) -> String {
        eventually(|| {
            let log = self.log();
            assert!(self.process.0.try_wait().unwrap().is_none(), "the daemon has ended:\n{log}");
            let served = log.split_once("serving ").map_or("", |(_, rest)| rest);
            let address = served.split_once(words).and_then(|(_, rest)| rest.split_once('/'));
            address.map(|(address, _)| address.to_owned()).ok_or(log.clone())
        })
    }

    /// The daemon's peak resident memory.
    pub(crate) fn peak_megabytes(&self) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).unwrap();
        let kibibytes = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        kibibytes.parse::<f64>().unwrap() * 1024.0 / 1e6
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    #[track_caller]
    pub(crate) fn until_logged(&self, words: &str) {
        eventually(|| self.log().contains(words).then_some(()).ok_or(self.log()));
    }

    pub(crate) fn scrape(&self) -> Scrape {
        Scrape(self.get("metrics").1)
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}://{}/{path}", self.scheme, self.address)
    }

    /// The status and the body.
    pub(crate) fn get(&self, path: &str) -> (u16, String) {
        let reply = self.client.get(self.url(path)).send().unwrap();
        (reply.status().as_u16(), reply.text().unwrap())
    }

    /// The answer of a route below `/api/v1`, which must succeed.
    #[track_caller]
    pub(crate) fn api(&self, route: &str) -> Value {
        self.api_with_status(route, 200)
    }

    /// The answer of a route below `/api/v1`, which must have this status.
    #[track_caller]
    pub(crate) fn api_with_status(&self, route: &str, expected: u16) -> Value {
        let (status, body) = self.get(&format!("api/v1/{route}"));
        assert_eq!(status, expected, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    #[track_caller]
    pub(crate) fn until(&self, holds: impl Fn(&Scrape) -> bool) -> Scrape {
        eventually(|| {
            let scrape = self.scrape();
            if holds(&scrape) { Ok(scrape) } else { Err(format!("{}\n{}", scrape.0, self.log())) }
        })
    }

    /// Waits until the series that the selector matches sum to this.
    #[track_caller]
    pub(crate) fn until_sum(&self, selector: &str, sum: impl Into<f64> + Copy) -> Scrape {
        self.until(|scrape| scrape.sum(selector) == Some(sum.into()))
    }

    #[track_caller]
    pub(crate) fn until_state(&self, deadline: &str, state: &str) -> Scrape {
        self.until_sum(&format!("deadline_state deadline=\"{deadline}\" state=\"{state}\""), 1)
    }

    /// Waits until every source has been scanned and read.
    #[track_caller]
    pub(crate) fn caught_up(&self) -> Scrape {
        self.until_sum("backlog_jobs", 0)
    }
}
