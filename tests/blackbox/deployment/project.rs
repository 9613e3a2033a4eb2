//! `docker-compose.yml` as Compose reads it, with each container's command as a process.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, process::Command};

use rustix::process::{getgid, getuid};
use serde_json::Value;
use spoor_tests::{Process, command, eventually, port};
use tempfile::TempDir;

use super::loopback::Loopback;
use super::{binary, checkout, list, output, put_on_path, text, wait_for_status};

pub struct Project {
    pub services: Value,
    /// Holds the volumes, and a root folder for each container.
    folder: TempDir,
}

/// The running NATS container.
pub struct Bus {
    pub process: Process,
    pub port: u16,
    pub monitor: u16,
    /// Leads the other containers here.
    pub network: Loopback,
}

impl Project {
    pub async fn load() -> Self {
        let folder = TempDir::new().unwrap();
        let mut compose = command("docker-compose");
        compose.env("HOME", folder.path()).env("DOCKER_HOST", format!("unix://{}/no-engine", folder.path().display()));
        compose.arg("--file").arg(checkout("docker-compose.yml"));
        compose.args(["--env-file", "/dev/null", "--profile", "*", "config", "--format", "json"]);
        let config: Value = serde_json::from_str(&output(&mut compose).await).unwrap();
        Self { services: config["services"].clone(), folder }
    }

    /// Where a volume lies, or a folder of the checkout that containers write to.
    pub fn volume(&self, source: &str) -> PathBuf {
        let volume = self.folder.path().join(Path::new(source).file_name().unwrap());
        fs::create_dir_all(&volume).unwrap();
        volume
    }

    /// A folder with the container's mounts in it. Configuration files are copies with their addresses moved.
    fn root(&self, name: &str, loopback: &Loopback, configuration: &[&str]) -> String {
        let root = TempDir::new_in(&self.folder).unwrap().keep();
        for mount in list(&self.services[name]["volumes"]) {
            let (source, target) = (text(&mount["source"]), root.join(&text(&mount["target"])[1..]));
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            if mount["type"] == "bind" && mount["read_only"] == true {
                assert!(command("cp").args(["-R", source]).arg(target).status().unwrap().success());
            } else {
                symlink(self.volume(source), target).unwrap();
            }
        }
        for file in configuration.iter().map(|file| root.join(file.trim_start_matches('/'))) {
            fs::write(&file, loopback.apply(&fs::read_to_string(&file).unwrap())).unwrap();
        }
        root.to_str().unwrap().into()
    }

    /// What the container runs.
    pub fn main(&self, name: &str, loopback: &Loopback) -> Command {
        self.run(name, loopback, &list(&self.services[name]["command"]).map(text).collect::<Vec<_>>())
    }

    /// What `docker compose run` runs.
    pub fn run(&self, name: &str, loopback: &Loopback, arguments: &[&str]) -> Command {
        let entrypoint = list(&self.services[name]["entrypoint"]).map(text);
        self.exec(name, loopback, entrypoint.chain(arguments.iter().copied()).collect())
    }

    fn exec(&self, name: &str, loopback: &Loopback, words: Vec<&str>) -> Command {
        let configuration: Vec<_> = words.windows(2).filter(|pair| pair[0] == "--config").map(|pair| pair[1]).collect();
        let root = self.root(name, loopback, &configuration);
        let moved = |word: &str| if word.starts_with('/') { format!("{root}{word}") } else { loopback.apply(word) };
        let mut command = command(words[0]);
        // Only root could give a file away, so the containers' user is the test's.
        command.env("HOME", &root).args(words.windows(2).map(|pair| match pair {
            ["-o", "10001"] => getuid().as_raw().to_string(),
            ["-g", "10001"] => getgid().as_raw().to_string(),
            _ => moved(pair[1]),
        }));
        put_on_path(&mut command, root.as_ref(), "spoor", binary());
        for (variable, value) in self.services[name]["environment"].as_object().into_iter().flatten() {
            command.envs(value.as_str().map(|value| (variable, moved(value))));
        }
        command
    }

    /// Runs the container that makes the secrets, and returns them.
    pub async fn make_secrets(&self) -> [String; 3] {
        output(&mut self.main("secrets", &Loopback::default())).await;
        [("auth-secret", "env"), ("nats-secret", "env"), ("grafana-secret", "password")]
            .map(|(volume, file)| fs::read_to_string(self.volume(volume).join(file)).unwrap())
    }

    pub async fn start_nats(&self) -> Bus {
        let [port, monitor] = [(); 2].map(|()| port::reserve());
        let listen = Loopback::default().address("0.0.0.0:4222", port).address("0.0.0.0:8222", monitor);
        let process = Process::spawn(&mut self.main("nats", &listen));
        wait_for_status(monitor, "/healthz", 200).await;
        Bus { process, port, monitor, network: Loopback::default().address("nats:4222", port) }
    }

    /// Starts one of the services with some further variables, and waits until its health check passes.
    pub async fn start(&self, name: &str, bus: &Bus, variables: &[(&str, &str)]) -> (Process, u16) {
        let port = port::reserve();
        let loopback = bus.network.clone().address("0.0.0.0:8420", port);
        let process = Process::spawn(self.main(name, &loopback).envs(variables.iter().copied()));
        let words = list(&self.services[name]["healthcheck"]["test"]).skip(1).map(text).collect();
        let mut check = self.exec(name, &loopback, words);
        eventually(&format!("the health check of {name}"), async || {
            let outcome = Process::spawn(&mut check).finish().await;
            outcome.status.success().then_some(()).ok_or_else(|| format!("{outcome:?}"))
        })
        .await;
        (process, port)
    }

    /// `docker compose run --rm spoor`, while the proxy is not running.
    pub fn spoor(&self, bus: &Bus, arguments: &[&str]) -> Command {
        self.spoor_with_proxy(bus, port::reserve(), arguments)
    }

    pub fn spoor_with_proxy(&self, bus: &Bus, proxy: u16, arguments: &[&str]) -> Command {
        self.run("spoor", &bus.network.clone().address("0.0.0.0:8420", 0).address("proxy:8420", proxy), arguments)
    }
}
