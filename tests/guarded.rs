//! The daemon's own port: TLS, passwords, client certificates and limits.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use reqwest::blocking::{Client, ClientBuilder};
use reqwest::{Certificate, Identity};

use crate::support::command::{Home, Output};
use crate::support::daemon::Daemon;
use crate::support::monitoring::{Prometheus, shipped};
use crate::support::{eventually, has_program};

const TLS: &str = "tls_server_config:\n  cert_file: server.pem\n  key_file: server.key\n";

fn users(password: &str) -> String {
    format!("basic_auth_users:\n  prometheus: {}\n", bcrypt::hash(password, 4).unwrap().replacen("$2b", "$2y", 1))
}

fn trusting(home: &Home) -> ClientBuilder {
    let ca = Certificate::from_pem(&fs::read(home.path("web/ca.pem")).unwrap()).unwrap();
    Client::builder().no_proxy().tls_certs_only([ca]).pool_max_idle_per_host(0)
}

fn guarded(config: &str, flags: &str) -> Option<(Home, Daemon)> {
    let home = has_program("openssl").then(Home::with_sample)?;
    home.make_certificates("web");
    home.write("web/web.yml", config);
    let mut daemon = Daemon::start(&home, &format!("--web.config.file web/web.yml {flags}"));
    (daemon.scheme, daemon.client) = ("https", trusting(&home).build().unwrap());
    Some((home, daemon))
}

fn status_as(daemon: &Daemon, user: &str, password: &str) -> u16 {
    daemon.client.get(daemon.url("metrics")).basic_auth(user, Some(password)).send().unwrap().status().as_u16()
}

#[test]
fn prometheus_scrapes_over_tls_with_a_password_and_only_health_needs_none() {
    let config = TLS.to_owned() + &users("hush");
    let Some((home, daemon)) = guarded(&config, "--web.external-url https://proxy.example/under") else { return };
    let api =
        include_str!("../docs/openapi.json").lines().filter_map(|line| line.strip_prefix("    \"/")?.split('"').next());
    let api: Vec<String> = api.map(|path| format!("api/v1/{}", path.trim_start_matches("api/v1/"))).collect();
    assert!(api.len() >= 10);
    let pages = "metrics program pipelines pipeline queues deadlines deadline running what-if sources style.css nothing \
        runs run explain report suggest-deadlines runbook advise api/v1/openapi.json api/v1/nothing -/healthy/x ";
    for prefix in ["", "under/"] {
        for path in pages.split(' ').chain(api.iter().map(String::as_str)) {
            assert_eq!(daemon.get(&format!("{prefix}{path}")).0, 401, "{prefix}{path}");
        }
        for path in ["-/healthy", "-/ready"] {
            eventually(|| (daemon.get(&format!("{prefix}{path}")).0 == 200).then_some(()).ok_or(daemon.log()));
        }
    }
    let logins = [("prometheus", "hush"), ("prometheus", "wrong"), ("stranger", "hush")];
    assert_eq!(logins.map(|(user, password)| status_as(&daemon, user, password)), [200, 401, 401]);
    assert!(daemon.client.get(format!("http://{}/metrics", daemon.address)).send().is_err());

    if has_program("prometheus") {
        let scraper = Home::new();
        scraper.link("ca.pem", &home.path("web/ca.pem"));
        scraper.write("mrforecast.password", "hush");
        let scrape = regex::Regex::new("#([a-z])").unwrap().replace_all(&shipped("scrape.yml"), "$1").into_owned();
        let prometheus = Prometheus::start_in(scraper, &scrape, &[&daemon.address], None);
        prometheus.until("count(mrforecast_predicted_duration_seconds) == 4");
    }
    assert!(!daemon.log().contains("hush"));
}

#[test]
fn changed_files_apply_at_once_and_never_open_the_port() {
    let Some((home, mut daemon)) = guarded(&(TLS.to_owned() + &users("old")), "") else { return };
    assert_eq!(status_as(&daemon, "prometheus", "old"), 200);
    home.write("web/web.yml", format!("{TLS}\n{}", users("new")));
    assert_eq!(["old", "new"].map(|password| status_as(&daemon, "prometheus", password)), [401, 200]);
    home.make_certificates("web");
    daemon.client = trusting(&home).build().unwrap();
    for half_written in [TLS, "", "tls_server"] {
        assert_eq!(status_as(&daemon, "prometheus", "new"), 200);
        home.write("web/web.yml", half_written);
        assert_eq!(daemon.get("metrics").0, 401);
    }
    assert_eq!(daemon.log().matches("the old web config stays in force").count(), 3);
    let scrape = daemon.client.get(daemon.url("metrics")).basic_auth("prometheus", Some("new")).send().unwrap();
    assert!(scrape.text().unwrap().contains("config_last_reload_successful 0"));
}

#[test]
fn a_client_certificate_must_be_of_the_named_ca() {
    let config =
        format!("{TLS}  client_ca_file: ca.pem\n  client_auth_type: RequireAndVerifyClientCert\n  min_version: TLS13");
    let Some((home, daemon)) = guarded(&config, "") else { return };
    home.make_certificates("other");
    let is_served = |client: ClientBuilder| client.build().unwrap().get(daemon.url("metrics")).send().is_ok();
    let holding = |folder: &str| {
        let files = ["pem", "key"].map(|part| fs::read(home.path(format!("{folder}/client.{part}"))).unwrap());
        trusting(&home).identity(Identity::from_pem(&files.concat()).unwrap())
    };
    let old = holding("web").tls_version_max(reqwest::tls::Version::TLS_1_2);
    assert_eq!([holding("web"), holding("other"), trusting(&home), old].map(is_served), [true, false, false, false]);
    daemon.until_logged("the TLS handshake with 127.0.0.1 failed");
}

#[test]
fn the_settings_of_node_exporter_are_honoured() {
    let config = format!(
        "{TLS}  client_auth_type: ''\n  min_version: TLS10\n  max_version: TLS12\n  prefer_server_cipher_suites: true
  cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384]
  curve_preferences: [CurveP521, CurveP384]
http_server_config:\n  http2: false\n  headers:\n    X-Frame-Options: deny\nrate_limit:\n  interval: 1h\n  burst: 2"
    );
    let Some((home, daemon)) = guarded(&config, "") else { return };
    let mut openssl = Command::new("openssl");
    let said = Output::of(openssl.args(["s_client", "-connect", &daemon.address])).stdout;
    assert!(["TLSv1.2", "AES256-GCM-SHA384", "secp384r1"].iter().all(|word| said.contains(word)), "{said}");
    assert_eq!(daemon.client.get(daemon.url("")).send().unwrap().headers()["x-frame-options"], "deny");
    assert_eq!(["metrics", "metrics", "-/healthy"].map(|path| daemon.get(path).0), [200, 429, 200]);

    for empty in
        ["tls_server_config:", "tls_server_config: {}", "tls_server_config: {cert_file: '', min_version: TLS12}"]
    {
        home.write("plain.yml", empty);
        assert_eq!(Daemon::start(&home, "--web.config.file plain.yml --state other").get("metrics").0, 200);
    }
}

#[test]
fn a_certificate_of_version_1_is_served_from_the_config_itself_and_is_explained_in_a_client() {
    let config = format!("{TLS}  client_ca_file: ca.pem\n  client_auth_type: RequireAndVerifyClientCert");
    let Some((home, daemon)) = guarded(&config, "") else { return };
    let run = |line: &str| Output::of(Command::new("sh").args(["-c", line]).current_dir(home.path("web")));
    // OpenSSL 3.2 and later need to be told to leave the extensions out.
    let sign = "openssl x509 -req -in old.csr -CA ca.pem -CAkey ca.key -set_serial 9 -out old.pem";
    run(&format!("openssl req -new -key client.key -subj /CN=old -out old.csr && {{ {sign} -x509v1 || {sign}; }}"))
        .succeeded();
    assert!(run("openssl x509 -in old.pem -text").stdout.contains("Version: 1"));
    run(&format!("openssl s_client -connect {} -cert old.pem -key client.key", daemon.address));
    daemon.until_logged("its certificate is of version 1");

    let [cert, key] = ["old.pem", "client.key"].map(|name| fs::read_to_string(home.path("web").join(name)).unwrap());
    home.write("inline.yml", serde_json::json!({"tls_server_config": {"cert": cert, "key": key}}).to_string());
    let daemon = Daemon::start(&home, "--web.config.file inline.yml --state other");
    assert!(run(&format!("openssl s_client -connect {}", daemon.address)).stdout.contains("BEGIN CERTIFICATE"));
}

#[test]
fn what_the_web_config_cannot_do_is_refused() {
    if !has_program("openssl") {
        return;
    }
    let home = Home::new();
    home.make_certificates("");
    home.write("c.toml", "web_config_file = 'web.yml'");
    for (config, message) in [
        (format!("{TLS}  cipher_suits: []\n{}", users("a")), "unsupported key `cipher_suits`"),
        (format!("{TLS}  max_version: TLS11"), "max_version cannot be honoured"),
        (format!("{TLS}  curve_preferences: [CurveP521]"), "curve_preferences cannot be honoured"),
        (
            format!("{TLS}  max_version: TLS12\n  cipher_suites: [TLS_RSA_WITH_AES_128_CBC_SHA]"),
            "cipher_suites cannot be honoured",
        ),
        (format!("{TLS}  client_allowed_sans: [a]"), "client_allowed_sans cannot be honoured"),
        (format!("{TLS}  client_auth_type: RequireAnyClientCert"), "client_auth_type cannot be honoured"),
        (format!("{TLS}  client_ca_file: ca.pem"), "does nothing without client_auth_type"),
        (TLS.replace("server.key", "ca.key"), "is not the key of"),
        ("basic_auth_users: {ann: hush}".to_owned(), "`ann` needs a bcrypt hash"),
    ] {
        home.write("web.yml", config);
        let refusal = home.run("check-config c.toml").failed(1, message).failed(1, "web.yml");
        assert!(!refusal.stderr.contains("hush") && !refusal.stderr.contains("$2y"));
    }
    home.run("serve --listen 127.0.0.1:0 --config c.toml").failed(1, "bcrypt");
}

fn ask(stream: &mut TcpStream, request: &str) -> String {
    let _ = stream.write_all(request.as_bytes());
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    String::from_utf8_lossy(&status[9..]).into_owned()
}

#[test]
fn requests_are_limited_and_neither_idlers_nor_questions_keep_a_scrape_out() {
    let home = Home::with_sample();
    let daemon = Daemon::start(&home, "");
    let connect = || TcpStream::connect(&daemon.address).unwrap();
    assert_eq!(ask(&mut connect(), &format!("GET / HTTP/1.1\r\nx: {}\r\n\r\n", "x".repeat(40_000))), "431");
    assert_eq!(ask(&mut connect(), "GET / HTTP/1.1\r\ncontent-length: 1000000000\r\n\r\n"), "413");

    let mut idlers: Vec<TcpStream> = (0..300).map(|_| connect()).collect();
    daemon.until_sum("model_runs wordcount", 18);
    let question = "GET /api/v1/plan?program=root.wordcount&max_nodes=10000&maps=90000 HTTP/1.1\r\n\r\n";
    let mut askers: Vec<TcpStream> = (0..60).map(|_| connect()).collect();
    askers.iter_mut().for_each(|asker| asker.write_all(question.as_bytes()).unwrap());
    assert_eq!(daemon.get("metrics").0, 200);
    assert_eq!(ask(askers.last_mut().unwrap(), ""), "503");
    drop(askers);
    assert_eq!(idlers.pop().unwrap().read(&mut [0; 100]).unwrap(), 0, "a silent caller is let go");
}
