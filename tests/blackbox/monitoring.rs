//! The alerts, the dashboard and the runbook, held against a real Prometheus that scrapes the real services.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Process, Serve, Service, Services, Walker, command, eventually, until};
use tempfile::TempDir;

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

fn read(path: &str) -> String {
    fs::read_to_string(project(path)).unwrap()
}

/// The words of a text that are names of metrics.
fn metrics_in(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with("spoor_") || word.starts_with("process_")).collect()
}

fn panel_queries() -> Vec<String> {
    let dashboard: Value = serde_json::from_str(&read("monitoring/dashboard.json")).unwrap();
    let mut queries = Vec::new();
    for panel in dashboard["panels"].as_array().unwrap().iter().filter(|panel| panel["type"] != "row") {
        assert_eq!(panel["datasource"]["uid"], "prometheus", "{panel}");
        let targets = panel["targets"].as_array().unwrap();
        queries.extend(targets.iter().map(|target| target["expr"].as_str().unwrap().replace("$__rate_interval", "1m")));
    }
    queries
}

struct Prometheus {
    api: Api,
    _process: Process,
    _folder: TempDir,
}

impl Prometheus {
    /// Starts one that has the alerts, and scrapes each service under a job's name.
    async fn start(jobs: &[(&str, &Service)]) -> Self {
        let folder = TempDir::new().unwrap();
        let job = |(name, service): &(&str, &Service)| json!({"job_name": name, "static_configs": [{"targets": [service.url.trim_start_matches("http://")]}]});
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [project("monitoring/alerts.yml")],
            "scrape_configs": jobs.iter().map(job).collect::<Vec<_>>(),
        });
        let file = folder.path().join("prometheus.yml");
        fs::write(&file, config.to_string()).unwrap();
        let mut prometheus = command("prometheus");
        prometheus.arg("--config.file").arg(file).arg("--storage.tsdb.path").arg(folder.path().join("data"));
        let mut process = Process::spawn(prometheus.arg("--web.listen-address=127.0.0.1:0"));
        let url = process.wait_for_output("its address", |process| url_when_ready(&process.stderr())).await;
        Self { api: Api::new(&url, &url, &url), _process: process, _folder: folder }
    }

    /// The series that a query gives. It fails on a query that Prometheus cannot run.
    async fn ask(&self, query: &str) -> Vec<Value> {
        let mut url = reqwest::Url::parse(&format!("{}/api/v1/query", self.api.query)).unwrap();
        url.query_pairs_mut().append_pair("query", query);
        Answer::to(self.api.http.get(url)).await.json(200)["data"]["result"].as_array().unwrap().clone()
    }

    async fn until_it_has(&self, query: &str) -> Vec<Value> {
        eventually(query, async || {
            Some(self.ask(query).await).filter(|series| !series.is_empty()).ok_or_else(|| "no such series".to_owned())
        })
        .await
    }

    async fn rules(&self) -> Vec<Value> {
        let answer = self.api.get("/api/v1/rules").await.json(200);
        let groups = answer["data"]["groups"].as_array().unwrap();
        groups.iter().flat_map(|group| group["rules"].as_array().unwrap().clone()).collect()
    }
}

fn url_when_ready(log: &str) -> Option<String> {
    let listening = log.lines().find(|line| line.contains("Listening on"))?;
    let address = listening.split_once("address=")?.1.split_whitespace().next()?;
    log.contains("Server is ready").then(|| format!("http://{address}"))
}

/// One session, watched live, stored and read back.
async fn play(api: &Api) {
    let mut viewer = api.watch("").await;
    let mut walker = Walker::new("ada", "7");
    let mut samples = walker.walk(50);
    walker.catch_up();
    samples.extend(walker.walk(1));
    api.send(&samples).await;
    viewer.until("ada", |viewer| viewer.ever_saw("ada")).await;
    api.send(&[walker.leave()]).await;
    api.verify_ended(&samples).await;
}

fn heartbeat(instance: &str, dropped: u64) -> Value {
    json!({"type": "heartbeat", "instanceId": instance, "spoolAgeMs": 1500, "dropped": dropped})
}

#[tokio::test]
async fn promtool_accepts_the_alerts_and_their_tests_pass() {
    for (arguments, file) in [(["check", "rules"], "alerts.yml"), (["test", "rules"], "alerts.test.yml")] {
        let file = project("monitoring").join(file);
        let outcome = Process::spawn(command("promtool").args(arguments).arg(file)).finish().await;
        assert!(outcome.status.success(), "{}{}", outcome.stdout, outcome.stderr);
    }
}

#[tokio::test]
async fn every_alert_has_a_test_and_links_to_its_own_section_of_the_runbook() {
    let rules = Prometheus::start(&[]).await.rules().await;
    let (page, tests) = (read("docs/operations.md"), read("monitoring/alerts.test.yml"));
    let runbook = page.split_once("\n## Runbook\n").unwrap().1;
    let sections: BTreeSet<_> = runbook.lines().filter_map(|line| line.strip_prefix("### ")).collect();
    assert_eq!(sections, rules.iter().map(|rule| rule["name"].as_str().unwrap()).collect::<BTreeSet<_>>());
    for rule in &rules {
        let name = rule["name"].as_str().unwrap();
        assert_eq!(rule["annotations"]["runbook_url"], format!("docs/operations.md#{}", name.to_lowercase()));
        assert!(tests.contains(&format!("- alertname: {name}\n")), "no test makes {name} fire");
    }
}

#[tokio::test]
async fn every_panel_has_data_and_every_metric_of_an_alert_exists_while_all_is_well() {
    let spoor = Services::start(&[]).await;
    let alerts = spoor.start_alerts(&[]).await;
    let prometheus = Prometheus::start(&[
        ("spoor-ingest", &spoor.ingest),
        ("spoor-fanout", &spoor.fanout),
        ("spoor-compactor", &spoor.compactor),
        ("spoor-query", &spoor.query),
        ("spoor-alerts", &alerts),
    ])
    .await;
    play(&spoor.api()).await;

    for query in panel_queries() {
        prometheus.until_it_has(&query).await;
    }
    for rule in prometheus.rules().await {
        let query = rule["query"].as_str().unwrap();
        for metric in metrics_in(query) {
            prometheus.until_it_has(metric).await;
        }
        until(&format!("{} to be quiet", rule["name"]), async || prometheus.ask(query).await.is_empty()).await;
    }
}

#[tokio::test]
async fn every_metric_has_help_and_the_operations_page_lists_exactly_those_that_exist() {
    let spoor = Serve::start(&[]).await;
    play(&spoor.api).await;
    spoor.until_stored(1).await;
    let page = read("docs/operations.md");
    let listed = metrics_in(&page);
    let text = eventually("every listed metric", async || {
        let text = spoor.service.get("/metrics").await.text();
        let missing: Vec<_> = listed.iter().filter(|name| !text.contains(&format!("# TYPE {name} "))).collect();
        if missing.is_empty() { Ok(text) } else { Err(format!("{missing:?} do not exist")) }
    })
    .await;
    for name in text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(text.contains(&format!("# HELP {name} ")), "{name} has no help");
        assert!(listed.contains(name), "docs/operations.md does not list {name}");
    }
}

#[tokio::test]
async fn a_quiet_instance_is_named_a_stopped_one_is_not_and_a_first_drop_fires_its_alert() {
    let spoor = Serve::start(&[]).await;
    let prometheus = Prometheus::start(&[("spoor", &spoor.service)]).await;
    let quiet = r#"Zoë's "big" base"#;
    let stop = json!({"type": "instanceStop", "instanceId": "stopped"});
    spoor.api.send(&[heartbeat(quiet, 40), heartbeat("stopped", 0), stop]).await;

    prometheus.until_it_has(r#"spoor_instance_silence_seconds{instance_id="stopped"} == 0"#).await;
    for query in ["spoor_instance_silence_seconds > 2", "spoor_instance_spool_age_seconds == 1.5"] {
        let series = prometheus.until_it_has(query).await;
        assert_eq!(series.iter().map(|series| &series["metric"]["instance_id"]).collect::<Vec<_>>(), [quiet]);
    }

    spoor.api.send(&[heartbeat(quiet, 43)]).await;
    prometheus.until_it_has("spoor_instance_dropped_events_total == 3").await;
    let alerts = prometheus.until_it_has(r#"ALERTS{alertname="SpoorInstanceDropping", alertstate="firing"}"#).await;
    assert_eq!(alerts[0]["metric"]["instance_id"], quiet);
}
