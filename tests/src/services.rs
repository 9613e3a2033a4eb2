//! Spoor's services as processes of their own.

use std::process::Command;

use tempfile::TempDir;

use crate::api::http_client;
use crate::serve::QUICK_FLUSH;
use crate::{Answer, Api, Nats, Process, eventually, spoor};

/// One listening `spoor` process.
pub struct Service {
    /// The process, for signals and logs.
    pub process: Process,
    /// Its base URL.
    pub url: String,
    command: Command,
}

impl Service {
    /// Starts `command` on a free port and waits until it is ready.
    pub async fn start(command: Command) -> Self {
        Self::start_on(command, 0).await
    }

    /// Like [`Service::start`], on a port that it keeps across restarts.
    pub(crate) async fn start_on(mut command: Command, port: u16) -> Self {
        command.args(["--listen", &format!("127.0.0.1:{port}")]);
        let (process, url) = launch(&mut command).await;
        Self { process, url, command }
    }

    /// Kills the process if it is running, and starts it again, on a new port unless it was given one.
    pub async fn restart(&mut self) {
        self.process.kill();
        (self.process, self.url) = launch(&mut self.command).await;
    }

    /// Asks this process.
    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(http_client().get(format!("{}{path}", self.url))).await
    }

    /// The sum of the series in `/metrics` whose name and labels contain `pattern`.
    pub async fn metric(&self, pattern: &str) -> f64 {
        let text = self.get("/metrics").await.text();
        let series = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '));
        series.filter(|(name, _)| name.contains(pattern)).filter_map(|(_, value)| value.parse::<f64>().ok()).sum()
    }
}

async fn launch(command: &mut Command) -> (Process, String) {
    let mut process = Process::spawn(command);
    let url = process.wait_for_output("its URL", |process| announced_url(&process.stdout())).await;
    let client = http_client();
    eventually("/readyz", async || match Answer::try_to(client.get(format!("{url}/readyz"))).await {
        Ok(answer) if answer.status == 200 => Ok(()),
        other => Err(format!("{other:?}")),
    })
    .await;
    (process, url)
}

fn announced_url(stdout: &str) -> Option<String> {
    let (_, rest) = stdout.split_once("http://127.0.0.1:")?;
    let port = &rest[..rest.find(|c: char| !c.is_ascii_digit())?];
    Some(format!("http://127.0.0.1:{port}"))
}

/// The services that record and answer, as four processes, with a NATS server and a folder for their store.
pub struct Services {
    pub ingest: Service,
    pub fanout: Service,
    pub compactor: Service,
    pub query: Service,
    pub nats: Nats,
    pub store: TempDir,
}

impl Services {
    /// Starts all four at once, with these flags, so that they race to set up the streams as in a deployment.
    pub async fn start(flags: &[&str]) -> Self {
        Self::start_with(flags, &[]).await
    }

    /// The same, with variables for the settings that only some of them have.
    pub async fn start_with(flags: &[&str], settings: &[(&str, &str)]) -> Self {
        let (nats, store) = (Nats::start().await, TempDir::new().expect("a temporary folder"));
        let folder = store.path().to_str().expect("a path in UTF-8");
        let start = |arguments: &[&str]| {
            let mut command = spoor(arguments);
            command.args(["--nats-url", &nats.url()]).args(flags).envs([QUICK_FLUSH]).envs(settings.iter().copied());
            Service::start(command)
        };
        let (ingest, fanout, compactor, query) = tokio::join!(
            start(&["ingest"]),
            start(&["fanout"]),
            start(&["compactor", "--store", folder]),
            start(&["query", "--store", folder]),
        );
        Self { ingest, fanout, compactor, query, nats, store }
    }

    /// Starts a replica of the fifth service, which only zones need. It has to be given the same `--partitions`.
    pub async fn start_alerts(&self, flags: &[&str]) -> Service {
        let mut command = spoor(&["alerts", "--nats-url", &self.nats.url()]);
        command.args(flags);
        Service::start(command).await
    }

    /// A client of the processes that are running now.
    pub fn api(&self) -> Api {
        Api::new(&self.ingest.url, &self.fanout.url, &self.query.url)
    }
}
