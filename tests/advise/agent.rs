//! Asking the daemon, and what a submit script gets when that goes wrong.

use std::net::TcpListener;

use serde_json::json;

use super::{Schedule, oversized};
use crate::support::command::{Home, Output};
use crate::support::daemon::{Daemon, free_port};
use crate::support::has_program;
use crate::support::mock::{Mock, json_reply, reply};

#[track_caller]
fn assert_no_advice(home: &Home, flags: &str, reason: &str) {
    let output = home.run(&format!("advise {flags}")).succeeded();
    assert!(output.stdout.is_empty() && output.stderr.contains(reason), "{flags}: {output:?}");
}

#[test]
fn the_daemon_answers_as_the_state_does_over_tls_and_with_a_login() {
    if !has_program("openssl") {
        return;
    }
    let home = Home::new();
    let flags = "--deadline 6m --maps 40 --sizes 32,8,20 --format hive --min-memory-mb 5000";
    let from_state = Schedule::advised_once(&home, &oversized("load")).advice(flags);
    assert_eq!([&from_state["map_slots"], &from_state["map_memory_mb"]], [20, 5120]);
    home.make_certificates("web");
    let tls = "tls_server_config: {cert_file: server.pem, key_file: server.key, client_ca_file: ca.pem, client_auth_type: RequireAndVerifyClientCert}";
    home.write("web/web.yml", format!("{tls}\nbasic_auth_users:\n  cron: {}\n", bcrypt::hash("hush", 4).unwrap()));
    home.write("right", "hush\r\n");
    home.write("wrong", "CANARY-SECRET");
    let daemon = Daemon::start(&home, "--web.config.file web/web.yml");
    let untrusting = format!("etl.load {flags} --timeout 4m --state elsewhere --agent https://{}", daemon.address);
    let agent = format!(
        "{untrusting} --agent-ca-file web/ca.pem --agent-cert-file web/client.pem --agent-key-file web/client.key"
    );
    assert_eq!(home.answer(&format!("advise {agent} --agent-user cron --agent-password-file right")), from_state);
    assert_no_advice(
        &home,
        &format!("{agent} --agent-user cron --agent-password-file wrong"),
        "refuses our user or password",
    );
    assert_no_advice(&home, &agent, "asks for a password");
    assert_no_advice(&home, &untrusting, "no advice for etl.load");
}

#[test]
fn whatever_goes_wrong_it_prints_no_settings_says_why_and_succeeds() {
    let home = Home::with_sample();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = Mock::new(|_| reply(502, &[], "<html>Bad Gateway"));
    let unsafe_answer = json!({"program": "p", "settings": ["-Da=$(reboot)"], "reason": "", "notes": []});
    let impostor = Mock::new(move |_| json_reply(unsafe_answer.clone()));
    home.write("bad.toml", "[[advice");
    home.write("damaged/mrforecast.db", "not a database");
    for (flags, reason) in [
        (format!("--agent 127.0.0.1:{}", free_port()), "cannot be reached"),
        (format!("--agent {}", proxy.url()), "answered 502"),
        (format!("--agent {}", impostor.url()), "not safe in a shell"),
        ("--config bad.toml".to_owned(), "bad.toml"),
        ("--state damaged".to_owned(), "mrforecast.db"),
        ("--state empty".to_owned(), "holds no runs"),
        ("--input-size 0".to_owned(), "does no work"),
        ("--input /data".to_owned(), "the input /data cannot be measured"),
        (format!("--input webhdfs://127.0.0.1:{}/data", free_port()), "cannot be reached"),
    ] {
        assert_no_advice(&home, &format!("root.join --timeout 4m {flags}"), reason);
    }
    assert_no_advice(
        &home,
        &format!("root.join --timeout 200ms --agent {}", silent.local_addr().unwrap()),
        "no advice",
    );
    assert_no_advice(&home, "root.jion --timeout 4m", "no program is called");
}

#[test]
fn a_daemon_that_cannot_see_new_runs_gives_no_advice() {
    let home = Home::with_sample();
    let daemon = Daemon::start(&home, "--history gone");
    crate::support::eventually(|| {
        let output = home.run(&format!("advise root.join --timeout 4m --agent {}", daemon.url(""))).succeeded();
        (output.stdout.is_empty() && output.stderr.contains("gone cannot be read")).then_some(()).ok_or(output.stderr)
    });
}

#[test]
fn the_settings_are_plain_words_whatever_the_job_is_called() {
    let home = Home::new();
    let name = "a'b \"c\" $(touch hit) `touch hit`; * größe";
    home.write("runs.csv", format!("program,maps,map_slots,seconds\n\"{}\",100,50,600\n", name.replace('"', "\"\"")));
    home.run("learn runs.csv").succeeded();
    let output = Output::of(home.command("advise --deadline 1h --timeout 4m").arg(name)).succeeded();
    assert!(output.stdout.contains("limit=25 "), "{output:?}");
    assert!(
        output.stdout.trim_end().chars().all(|it| it.is_ascii_alphanumeric() || " -_.,:=".contains(it)),
        "{output:?}"
    );
}
