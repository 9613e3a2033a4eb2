//! What `docker compose up` starts.

use std::os::unix::fs::PermissionsExt;
use std::{fs, path::Path};

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Process, command, eventually, port};

use super::loopback::Loopback;
use super::project::Project;
use super::{
    CREATE_TOKEN, SERVICES, checkout, exporter_addresses, list, output, record_a_walk, sign_in, text, url,
    wait_for_status,
};

#[tokio::test]
async fn ports_are_published_on_loopback_and_only_backups_are_written_to_the_checkout() {
    let project = Project::load().await;
    let services = project.services.as_object().unwrap();
    let published: Vec<_> = services.iter().filter(|(_, it)| it["ports"].is_array()).map(|(name, _)| name).collect();
    assert_eq!(published, ["grafana", "prometheus", "proxy"]);
    for (name, service) in services {
        assert!(list(&service["ports"]).all(|port| port["host_ip"] == "127.0.0.1"), "{name}");
        for mount in list(&service["volumes"]).filter(|mount| mount["type"] == "bind") {
            let source = Path::new(text(&mount["source"]));
            let is_sound = if mount["read_only"] == true { source.exists() } else { source == checkout("backups") };
            assert!(is_sound, "{name}: {mount}");
        }
    }
}

#[tokio::test]
async fn an_upgrade_builds_one_image_for_the_services_and_the_commands() {
    let project = Project::load().await;
    let started = project.services.as_object().unwrap().values().filter(|service| service["profiles"].is_null());
    let built: Vec<_> = started.filter(|service| service["build"].is_object()).collect();
    assert_eq!(built.len(), 1);
    for name in SERVICES.into_iter().chain(["spoor"]) {
        let service = &project.services[name];
        assert!(service["build"].is_null() && service["pull_policy"] == "never", "{name}");
        assert_eq!(text(&service["image"]), text(&built[0]["image"]), "{name}");
    }
}

#[tokio::test]
async fn the_store_is_a_volume_that_no_server_stands_before() {
    let project = Project::load().await;
    let has_store = |service: &Value| list(&service["volumes"]).any(|mount| mount["source"] == "store");
    let services = project.services.as_object().unwrap();
    let users: Vec<_> = services.iter().filter(|(_, service)| has_store(service)).map(|(name, _)| name).collect();
    assert_eq!(users, ["compactor", "query", "seaweedfs", "spoor"]);
    let seaweedfs = &services["seaweedfs"];
    assert!(seaweedfs["profiles"].is_array() && seaweedfs["network_mode"] == "none");
}

#[tokio::test]
async fn each_installation_gets_its_own_secrets_and_keeps_them() {
    let (ours, theirs) = (Project::load().await, Project::load().await);
    let secrets = ours.make_secrets().await;
    assert_eq!(ours.make_secrets().await, secrets);
    for (our, their) in secrets.iter().zip(theirs.make_secrets().await) {
        assert!(our.len() > 48 && *our != their);
    }
}

#[tokio::test]
async fn prometheus_scrapes_nats_whose_pages_keep_its_token() {
    let project = Project::load().await;
    let (port, source) = exporter_addresses(&project.services["nats-exporter"]["command"]);
    assert_eq!(source, "http://nats:8222");
    for peer in ["nats", "prometheus"] {
        let mut networks = project.services[peer]["networks"].as_object().unwrap().keys();
        assert!(networks.any(|name| project.services["nats-exporter"]["networks"].get(name).is_some()), "{peer}");
    }
    let config = fs::read_to_string(checkout("deploy/compose/prometheus.yml")).unwrap();
    for name in SERVICES {
        assert!(
            config.contains(&format!("job_name: spoor-{name}\n")) && config.contains(&format!("[{name}]")),
            "{name}"
        );
    }
    assert!(config.contains(&format!("\"nats-exporter:{port}\"")));
    let mut check = command("promtool");
    output(check.args(["check", "config", "--syntax-only"]).arg(checkout("deploy/compose/prometheus.yml"))).await;

    let [_, token, _] = project.make_secrets().await;
    let bus = project.start_nats().await;
    let _compactor = project.start("compactor", &bus, &[]).await;
    let http = Api::new("", "", "").http;
    for page in ["/varz", "/connz?auth=true&subs=detail&state=all", "/jsz?consumers=true&config=true", "/debug/vars"] {
        let page = Answer::to(http.get(url(bus.monitor) + page)).await.json(200).to_string();
        assert!(!page.contains(token.trim().trim_start_matches("NATS_TOKEN=")), "{page}");
    }
}

#[tokio::test]
async fn the_containers_record_a_walk_behind_one_origin_and_a_backup_brings_it_back() {
    let project = Project::load().await;
    project.make_secrets().await;
    let mut bus = project.start_nats().await;
    let settings = Answer::to(Api::new("", "", "").http.get(url(bus.monitor) + "/jsz")).await.json(200);
    assert_eq!(settings["config"]["sync_always"], json!(true), "{settings}");
    assert!(async_nats::connect(format!("127.0.0.1:{}", bus.port)).await.is_err(), "NATS wants its token");

    let origin = port::reserve();
    let mut proxy = Loopback::default().replace("0.0.0.0", "127.0.0.1").replace(":8420", format!(":{origin}"));
    let mut services = Vec::new();
    // Ingest and fanout get the privacy directives from those that have the store.
    for name in ["compactor", "query", "ingest", "fanout", "alerts"] {
        let (process, port) = project.start(name, &bus, &[]).await;
        services.push(process);
        proxy = proxy.replace(&format!("{name} 8420"), format!("127.0.0.1 {port}"));
    }
    let _proxy = Process::spawn(&mut project.main("proxy", &proxy));
    wait_for_status(origin, "/", 200).await;
    wait_for_status(origin, "/metrics", 404).await;

    let token = output(&mut project.spoor_with_proxy(&bus, origin, &CREATE_TOKEN)).await;
    let listed = output(&mut project.spoor_with_proxy(&bus, origin, &["token", "list"])).await;
    assert_eq!(listed.lines().count(), 2, "{listed}");
    let mut api = Api::new(&url(origin), &url(origin), &url(origin));
    record_a_walk(&mut api, &token).await;
    eventually("every service to be ready", async || {
        let status = api.get("/v1/status").await.json(200);
        let ready = list(&status["services"]).filter(|it| it["state"] == "ready").map(|it| text(&it["service"]));
        ready.eq(SERVICES).then_some(()).ok_or_else(|| status.to_string())
    })
    .await;
    let recorded = api.paths("").await;

    services[0].terminate().await.success();
    output(&mut project.main("backup-folder", &Loopback::default())).await;
    assert_eq!(fs::metadata(project.volume("backups")).unwrap().permissions().mode() & 0o777, 0o700);
    output(&mut project.spoor(&bus, &["backup", "--to", "/backups/daily"])).await;

    // As after `docker compose down --volumes`.
    drop(services);
    bus.process.kill();
    for volume in ["store", "nats"] {
        fs::remove_dir_all(project.volume(volume)).unwrap();
    }
    let bus = project.start_nats().await;
    output(&mut project.spoor(&bus, &["restore", "--from", "/backups/daily"])).await;
    let _compactor = project.start("compactor", &bus, &[]).await;
    let (_query, port) = project.start("query", &bus, &[]).await;
    let mut api = Api::new("", "", &url(port));
    sign_in(&mut api, &token);
    assert_eq!(api.paths("").await, recorded);
}
