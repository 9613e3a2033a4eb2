//! A real nats-server that a test can stop, wipe and bring back on the same port.

use std::{env, fs};

use tempfile::TempDir;

use crate::{Process, command, port};

/// A single JetStream server on loopback.
pub struct Nats {
    /// The server, for signals.
    pub process: Process,
    port: u16,
    data: TempDir,
}

impl Nats {
    /// Starts a server with no streams.
    pub async fn start() -> Self {
        Self::start_with("").await
    }

    /// Starts a server with more settings, in the syntax of its configuration file.
    pub async fn start_with(settings: &str) -> Self {
        let (port, data) = (port::reserve(), TempDir::new().expect("a temporary folder"));
        fs::write(data.path().join("nats.conf"), format!("server_name: test\n{settings}"))
            .expect("a configuration file");
        Self { process: launch(port, &data).await, port, data }
    }

    /// What to pass as `--nats-url`.
    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// A client of this server.
    pub async fn connect(&self) -> async_nats::Client {
        async_nats::connect(self.url()).await.expect("a connection to NATS")
    }

    /// Kills the server if it is running, and starts it on the same data.
    pub async fn restart(&mut self) {
        self.process.kill();
        self.process = launch(self.port, &self.data).await;
    }

    /// Restarts the server, and returns a copy of its data as it was in between.
    pub async fn back_up(&mut self) -> TempDir {
        self.process.terminate().await;
        let copy = TempDir::new().expect("a temporary folder");
        let copied = command("cp").arg("-R").arg(self.data.path().join(".")).arg(copy.path()).status();
        assert!(copied.expect("cp runs").success());
        self.restart().await;
        copy
    }

    /// Restarts the server on a backup, as when the end of its streams is lost.
    pub async fn restore(&mut self, backup: TempDir) {
        self.process.kill();
        self.data = backup;
        self.restart().await;
    }

    /// Kills the server and deletes its streams, as when its disk is lost.
    pub fn wipe(&mut self) {
        self.process.kill();
        fs::remove_dir_all(self.data.path().join("jetstream")).expect("JetStream's folder");
    }
}

async fn launch(port: u16, data: &TempDir) -> Process {
    let mut server = command(env::var_os("SPOOR_NATS_SERVER").unwrap_or_else(|| "nats-server".into()));
    server.args(["--addr", "127.0.0.1", "--port", &port.to_string(), "--jetstream", "--store_dir"]).arg(data.path());
    server.arg("--config").arg(data.path().join("nats.conf"));
    let mut process = Process::spawn(&mut server);
    process.wait_for_output("NATS is ready", |log| log.stderr().contains("Server is ready").then_some(())).await;
    process
}
