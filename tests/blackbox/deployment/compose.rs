//! `docker-compose.yml`, with each container's command as a process.

use std::os::unix::fs::symlink;
use std::{fs, path::Path, process::Command};

use serde_json::Value;
use spoor_tests::{Answer, Api, Process, command, eventually, port, until};
use tempfile::TempDir;

use super::loopback::Loopback;
use super::{CREATE_TOKEN, SERVICES, binary, checkout, list, output, record_a_walk, text, url, wait_for_status};

struct Project {
    services: Value,
    /// Holds the volumes, and a root folder for each container.
    folder: TempDir,
}

impl Project {
    async fn load() -> Self {
        let folder = TempDir::new().unwrap();
        let mut compose = command("docker-compose");
        compose.env("HOME", folder.path()).env("DOCKER_HOST", format!("unix://{}/no-engine", folder.path().display()));
        compose.arg("--file").arg(checkout("docker-compose.yml"));
        compose.args(["--env-file", "/dev/null", "--profile", "*", "config", "--format", "json"]);
        let config: Value = serde_json::from_str(&output(&mut compose).await).unwrap();
        Self { services: config["services"].clone(), folder }
    }

    /// A folder with the container's mounts in it. Configuration files are copies with their addresses moved.
    fn root(&self, name: &str, loopback: &Loopback, configuration: &[&str]) -> String {
        let root = TempDir::new_in(&self.folder).unwrap().keep();
        for mount in list(&self.services[name]["volumes"]) {
            let (source, target) = (text(&mount["source"]), root.join(&text(&mount["target"])[1..]));
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            if mount["type"] == "volume" {
                let volume = self.folder.path().join(source);
                fs::create_dir_all(&volume).unwrap();
                symlink(volume, target).unwrap();
            } else {
                assert!(command("cp").args(["-R", source]).arg(target).status().unwrap().success());
            }
        }
        for file in configuration.iter().map(|file| root.join(file.trim_start_matches('/'))) {
            fs::write(&file, loopback.apply(&fs::read_to_string(&file).unwrap())).unwrap();
        }
        root.to_str().unwrap().into()
    }

    /// What the container runs.
    fn main(&self, name: &str, loopback: &Loopback) -> Command {
        let service = &self.services[name];
        self.exec(name, loopback, list(&service["entrypoint"]).chain(list(&service["command"])).map(text).collect())
    }

    fn exec(&self, name: &str, loopback: &Loopback, words: Vec<&str>) -> Command {
        let configuration: Vec<_> = words.windows(2).filter(|pair| pair[0] == "--config").map(|pair| pair[1]).collect();
        let root = self.root(name, loopback, &configuration);
        let mut words = words.iter().enumerate().map(|(index, &word)| match word {
            "spoor" if index > 0 && words[index - 1] == "/secrets" => binary(),
            _ if word.starts_with('/') => format!("{root}{word}"),
            _ => loopback.apply(&word.replace("=/", &format!("={root}/"))),
        });
        let mut command = command(words.next().unwrap());
        command.args(words).env("HOME", &root);
        for (variable, value) in self.services[name]["environment"].as_object().into_iter().flatten() {
            command.envs(value.as_str().map(|value| (variable, loopback.apply(value))));
        }
        command
    }

    async fn wait_until_healthy(&self, name: &str, loopback: &Loopback) {
        let words = list(&self.services[name]["healthcheck"]["test"]).skip(1).map(text).collect();
        let mut check = self.exec(name, loopback, words);
        eventually(&format!("the health check of {name}"), async || {
            let outcome = Process::spawn(&mut check).finish().await;
            outcome.status.success().then_some(()).ok_or_else(|| format!("{outcome:?}"))
        })
        .await;
    }

    async fn make_secrets(&self) -> [String; 4] {
        output(&mut self.main("secrets", &Loopback::default())).await;
        ["auth-secret/env", "nats-secret/env", "s3-secret/env", "grafana-secret/password"]
            .map(|file| fs::read_to_string(self.folder.path().join(file)).unwrap())
    }

    async fn start_seaweedfs(&self, s3: u16) -> Process {
        let [master, master_grpc, volume, volume_grpc, filer, filer_grpc, s3_grpc] = [(); 7].map(|()| port::reserve());
        let loopback = Loopback::default()
            .replace("0.0.0.0", "127.0.0.1")
            .replace("127.0.0.1:9333", format!("127.0.0.1:{master}.{master_grpc}"))
            .replace("=9333", format!("={master}"))
            .replace("=8080", format!("={volume}"))
            .replace("=8888", format!("={filer}"))
            .replace("=8333", format!("={s3}"));
        let mut weed = self.main("seaweedfs", &loopback);
        for (part, port) in [("master", master_grpc), ("volume", volume_grpc), ("filer", filer_grpc), ("s3", s3_grpc)] {
            weed.arg(format!("-{part}.port.grpc={port}"));
        }
        let process = Process::spawn(weed.args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]));
        self.wait_until_healthy("seaweedfs", &loopback).await;
        process
    }
}

#[tokio::test]
async fn ports_are_published_on_loopback_and_every_mounted_file_exists() {
    let project = Project::load().await;
    let services = project.services.as_object().unwrap();
    let published: Vec<_> = services.iter().filter(|(_, it)| it["ports"].is_array()).map(|(name, _)| name).collect();
    assert_eq!(published, ["grafana", "prometheus", "proxy"]);
    for (name, service) in services {
        assert!(list(&service["ports"]).all(|port| port["host_ip"] == "127.0.0.1"), "{name}");
        for mount in list(&service["volumes"]).filter(|mount| mount["type"] == "bind") {
            assert!(Path::new(text(&mount["source"])).exists() && mount["read_only"] == true, "{name}: {mount}");
        }
    }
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
async fn the_containers_record_a_walk_behind_one_origin() {
    let project = Project::load().await;
    project.make_secrets().await;
    let [nats, monitor, s3, origin] = [(); 4].map(|()| port::reserve());
    let network = Loopback::default().address("nats:4222", nats).address("seaweedfs:8333", s3);

    let listen = Loopback::default().address("0.0.0.0:4222", nats).address("127.0.0.1:8222", monitor);
    let _nats = Process::spawn(&mut project.main("nats", &listen));
    let mut seaweedfs = project.start_seaweedfs(s3).await;
    wait_for_status(monitor, "/healthz", 200).await;
    let http = Api::new("", "", "").http;
    let settings: Value = http.get(url(monitor) + "/jsz").send().await.unwrap().json().await.unwrap();
    assert_eq!(settings["config"]["sync_always"], true, "{settings}");
    assert!(async_nats::connect(format!("127.0.0.1:{nats}")).await.is_err(), "NATS wants its token");
    wait_for_status(s3, "/spoor", 403).await;

    let mut proxy = Loopback::default().replace("0.0.0.0", "127.0.0.1").replace(":8420", format!(":{origin}"));
    let (mut services, ports) = (Vec::new(), SERVICES.map(|_| port::reserve()));
    for (name, port) in SERVICES.into_iter().zip(ports) {
        let loopback = network.clone().address("0.0.0.0:8420", port);
        services.push(Process::spawn(&mut project.main(name, &loopback)));
        project.wait_until_healthy(name, &loopback).await;
        proxy = proxy.replace(&format!("{name} 8420"), format!("127.0.0.1 {port}"));
    }
    let _proxy = Process::spawn(&mut project.main("proxy", &proxy));
    wait_for_status(origin, "/", 200).await;
    wait_for_status(origin, "/metrics", 404).await;

    let token = output(project.main("spoor", &network.address("0.0.0.0:8420", 0)).args(CREATE_TOKEN)).await;
    let mut api = Api::new(&url(origin), &url(origin), &url(origin));
    record_a_walk(&mut api, &token).await;

    // A new SeaweedFS holds writes back for longer than a compactor waits when it stops.
    until("a committed segment", async || {
        let metrics = Answer::to(http.get(url(ports[2]) + "/metrics")).await.text();
        metrics.lines().any(|line| line.starts_with("spoor_compactor_segments_written_total") && !line.ends_with(" 0"))
    })
    .await;
    // With the compactor gone, an answer can only come from SeaweedFS.
    services[2].terminate().await.success();
    eventually("the stored walk", async || {
        let answer = api.get("/v1/paths").await;
        answer.text().contains("\"ada\"").then_some(()).ok_or_else(|| format!("{answer:?}"))
    })
    .await;
    seaweedfs.terminate().await;
}
