//! Every query of the dashboards, against real Prometheus with two agents behind it. Grafana itself is not run.

use std::collections::HashSet;

use serde_json::Value;

use crate::support::START_MS;
use crate::support::command::Home;
use crate::support::daemon::Daemon;
use crate::support::data::{files, repository};
use crate::support::made_up::{History, Job};
use crate::support::mock::Mock;
use crate::support::monitoring::Prometheus;
use crate::support::planted::{Engine, Work};
use crate::support::scenarios::agent_with_pipeline_in;
use crate::support::{has_program, now_ms};

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// As Grafana fills them in, with every variable that allows it set to "All".
fn variables(dashboard: &Value, prometheus: &Prometheus) -> Vec<(String, String)> {
    let mut variables = Vec::from(["$__rate_interval", "$__range"].map(|name| (name.to_owned(), "1m".to_owned())));
    let list = dashboard["templating"]["list"].as_array().unwrap();
    assert_eq!([&list[0]["type"], &list[1]["name"]], ["datasource", "instance"]);
    for variable in &list[1..] {
        let query = filled(text(&variable["query"]), &variables);
        let (series, label) =
            query.strip_prefix("label_values(").unwrap().trim_end_matches(')').rsplit_once(", ").unwrap();
        let found = prometheus.ask(&format!("label/{label}/values"), &[("match[]", series)]);
        let values: Vec<&str> = found.as_array().unwrap().iter().map(text).collect();
        assert!(values.len() > 1, "{query} gives {found}");
        // The sample's programs have all figures.
        let one = values.iter().copied().find(|value| value.starts_with("root.")).unwrap_or(values[0]);
        let chosen = if variable["includeAll"] == true { format!("({})", values.join("|")) } else { one.to_owned() };
        variables.push((format!("${}", text(&variable["name"])), chosen));
    }
    variables
}

fn filled(query: &str, variables: &[(String, String)]) -> String {
    variables.iter().fold(query.to_owned(), |query, (name, value)| query.replace(name, value))
}

/// An agent that also has all figures of usage: a price, peaks of memory in two weeks of a pipeline, and failures.
/// One of its runs has followed advice.
fn agent() -> (Home, Mock, Daemon) {
    let home = Home::new();
    let work = Work::random(&mut fastrand::Rng::with_seed(1));
    for days_ago in [1, 2, 3, 8, 9, 10] {
        let id = work.schedule(1).write(
            &home,
            Engine::MapReduce,
            "weekly",
            (now_ms() - START_MS) / 7_200_000 - 12 * days_ago,
        );
        let conf = home.path(format!("h/{id}_conf.xml"));
        let tag = "<property><name>mrforecast.pipeline</name><value>week</value></property></configuration>";
        home.write(&conf, std::fs::read_to_string(&conf).unwrap().replace("</configuration>", tag));
        // A user or a queue has a trend only if most of its runs can be compared with the week before.
        let history = home.path(format!("h/{id}-0.jhist"));
        let text = std::fs::read_to_string(&history).unwrap();
        home.write(&history, text.replace(r#""etl""#, r#""bi""#).replace(r#""default""#, r#""weekly""#));
    }
    History::from(&home, now_ms() - 86_400_000).in_turn(
        0,
        900,
        vec![Job { fails: true, ..Job::new("broken", 1, 5) }; 2],
    );
    let advised = Job::new("advised", 4, 5)
        .with("mrforecast.baseline", "slots:4,seconds:9,container_seconds:40,mb_seconds:40960");
    let id = xxhash_rust::xxh3::xxh3_64(b"etl.advised") as u32;
    let advised = advised.with("mrforecast.promise", format!("of:{id},slots:4,seconds:9,upper:12,chance:0.95"));
    History::from(&home, now_ms() - 80_000_000).run(0, &advised);
    let agent = agent_with_pipeline_in(home, "planning = { price = 1 }");
    agent.2.until(|page| page.sum("usage_cost").and(page.sum("program_consecutive_failures")).is_some());
    agent.2.until_sum("advice_promises", 1);
    agent
}

#[test]
fn every_panel_and_variable_has_an_answer() {
    if !has_program("prometheus") {
        return;
    }
    let agents = [agent(), agent()];
    let prometheus = Prometheus::start(&agents.each_ref().map(|(.., daemon)| daemon.address.as_str()), None);
    prometheus.until("count(count by (instance) (count_over_time(mrforecast_recommendation_feasible{objective='deadline'}[1m]) > 2)) == 2");
    let dashboards = files(&repository().join("deploy/grafana/dashboards"));
    assert_eq!(dashboards.len(), 6);
    for file in dashboards {
        let dashboard: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let variables = variables(&dashboard, &prometheus);
        let agents_shown = if dashboard["templating"]["list"][1]["multi"] == true { 2 } else { 1 };
        for panel in dashboard["panels"].as_array().unwrap() {
            let title = text(&panel["title"]);
            assert!(
                !text(&panel["description"]).is_empty() && panel["fieldConfig"].to_string().contains("unit"),
                "{title}"
            );
            assert_eq!(panel["datasource"]["uid"], "${datasource}");
            for target in panel["targets"].as_array().unwrap() {
                let (query, now) = (filled(text(&target["expr"]), &variables), now_ms() / 1000);
                let (start, end) = ((now - 60).to_string(), now.to_string());
                let range = [("query", query.as_str()), ("start", &start), ("end", &end), ("step", "1")];
                let answer = if target["range"] == true {
                    prometheus.ask("query_range", &range)
                } else {
                    prometheus.ask("query", &range[..1])
                };
                let series = answer["result"].as_array().unwrap();
                let instances: HashSet<&str> =
                    series.iter().map(|series| text(&series["metric"]["instance"])).collect();
                let (count, expected) =
                    if panel["type"] == "stat" { (series.len(), 1) } else { (instances.len(), agents_shown) };
                assert_eq!(count, expected, "{title}: {query} gives {answer}");
                // Its fall-back of 0 would hide a broken query.
                assert!(title != "At risk" || series[0]["value"][1] == "2", "{answer}");
            }
        }
    }
}
