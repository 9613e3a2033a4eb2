//! The `nats-server` that `spoor serve` runs when it is given no URL.
//!
//! The server's log file doubles as the lock on its folder: the server inherits the locked handle as its output, so
//! the lock is free exactly when the last server is gone, whoever started it.
//!
//! Every user of the machine can reach a loopback port, so the server asks for a token. Every user can also take the
//! port while the server restarts, so it proves itself with a certificate before it gets the token or any event. Both
//! are new at each start, and are written only to the server's folder, which is closed to other users.

mod program;
pub mod watchdog;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};
use spoor_client::disk;
use tokio::{
    process::{Child, Command},
    task::JoinHandle,
    time::sleep,
};
use tokio_util::sync::CancellationToken;

const LOG: &str = "nats-server.log";
const CONFIG: &str = "nats-server.conf";
/// For the owner's other programs.
const URL: &str = "url";
pub const CERTIFICATE: &str = "certificate.pem";
const KEY: &str = "key.pem";
const PORTS: &str = "ports";
/// Longer than a watchdog waits before it kills its server.
const PREDECESSOR_PATIENCE: Duration = watchdog::GRACE.saturating_mul(2);
const RESTART_PAUSE: Duration = Duration::from_millis(500);

/// A running server that is restarted whenever it dies or fails to write.
pub struct LocalNats {
    /// Where the server listens, with its token. It must not be logged.
    pub url: String,
    stop: CancellationToken,
    supervisor: JoinHandle<()>,
}

impl LocalNats {
    /// Starts a server on a free loopback port with its data in `folder`, and waits until it listens.
    pub async fn start(program: Option<&Path>, folder: &Path) -> Result<Self> {
        let program = program::find(program).await?;
        disk::close_folder(folder)?;
        let token = format!("{:032x}", rand::random::<u128>());
        let mut launcher =
            Launcher { spoor: std::env::current_exe()?, program, folder: std::path::absolute(folder)?, port: None };

        let log = launcher.lock().await?;
        let unwritable = || format!("cannot write to {}", folder.display());
        launcher.prepare(&log, &config(&token)).with_context(unwritable)?;
        let mut watchdog = launcher.spawn(log)?;
        let port = launcher.wait_for_port(&mut watchdog).await?;
        launcher.port = Some(port);
        let url = format!("tls://{token}@127.0.0.1:{port}");
        disk::write_secret(&folder.join(URL), &url).with_context(unwritable)?;
        tracing::info!(port, program = %launcher.program.display(), "started nats-server");

        let stop = CancellationToken::new();
        Ok(Self { url, supervisor: tokio::spawn(launcher.supervise(watchdog, stop.clone())), stop })
    }

    /// Returns when the server is gone.
    pub async fn stop(self) {
        self.stop.cancel();
        let _ = self.supervisor.await;
    }
}

/// Paths are passed as arguments instead, where they need no quoting. The streams have limits of their own. The
/// server's would default to a share of the room that is free at its start, and it loads no stream that exceeds that.
fn config(token: &str) -> String {
    format!(
        "authorization {{ token: \"{token}\" }}\n\
         jetstream {{ max_file_store: 1024TB, sync_interval: always }}\n"
    )
}

struct Launcher {
    spoor: PathBuf,
    program: PathBuf,
    folder: PathBuf,
    /// `None` until the first server has chosen one.
    port: Option<u16>,
}

impl Launcher {
    async fn lock(&self) -> Result<fs::File> {
        disk::lock(&self.folder.join(LOG), PREDECESSOR_PATIENCE)
            .await?
            .with_context(|| format!("an earlier nats-server still uses {}; stop it first", self.folder.display()))
    }

    fn prepare(&self, log: &fs::File, config: &str) -> Result<()> {
        log.set_len(0)?;
        let ports = self.folder.join(PORTS);
        if ports.exists() {
            fs::remove_dir_all(&ports)?;
        }
        fs::create_dir(ports)?;
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        disk::write_secret(&self.folder.join(CERTIFICATE), &identity.cert.pem())?;
        disk::write_secret(&self.folder.join(KEY), &identity.signing_key.serialize_pem())?;
        Ok(disk::write_secret(&self.folder.join(CONFIG), config)?)
    }

    fn spawn(&self, log: fs::File) -> Result<Child> {
        let mut command = Command::new(&self.spoor);
        command.args([watchdog::COMMAND, "--"]).arg(&self.program);
        command.arg("--config").arg(self.folder.join(CONFIG));
        command.args(["--tls", "--tlscert"]).arg(self.folder.join(CERTIFICATE));
        command.arg("--tlskey").arg(self.folder.join(KEY));
        command.arg("--store_dir").arg(&self.folder);
        command.arg("--ports_file_dir").arg(self.folder.join(PORTS));
        command.args(["--addr", "127.0.0.1", "--port", &self.port.map_or(-1, i32::from).to_string()]);
        // In a process group of its own, the server misses the terminal's Ctrl-C and outlasts the services.
        command.process_group(0).stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log);
        command.spawn().with_context(|| format!("cannot run {}", self.spoor.display()))
    }

    async fn wait_for_port(&self, watchdog: &mut Child) -> Result<u16> {
        loop {
            if let Some(port) = self.announced_port() {
                return Ok(port);
            }
            if watchdog.try_wait()?.is_some() {
                bail!("{} stopped as it started: {}", self.program.display(), self.last_words());
            }
            sleep(Duration::from_millis(10)).await;
        }
    }

    fn announced_port(&self) -> Option<u16> {
        let file = fs::read_dir(self.folder.join(PORTS)).ok()?.next()?.ok()?;
        let ports: serde_json::Value = serde_json::from_slice(&fs::read(file.path()).ok()?).ok()?;
        ports["nats"][0].as_str()?.rsplit(':').next()?.parse().ok()
    }

    fn last_words(&self) -> String {
        let path = self.folder.join(LOG);
        let log = fs::read_to_string(&path).unwrap_or_default();
        format!("{} (see {})", log.lines().last().unwrap_or("it said nothing"), path.display())
    }

    async fn supervise(self, mut watchdog: Child, stop: CancellationToken) {
        loop {
            let group = watchdog.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
            // `wait` would close the pipe, which tells the watchdog to stop.
            let lifeline = watchdog.stdin.take();
            let Some(status) = stop.run_until_cancelled(watchdog.wait()).await else {
                drop(lifeline);
                let _ = watchdog.wait().await;
                return;
            };
            match status.map(|status| status.code()) {
                Ok(Some(code)) if code == i32::from(watchdog::CANNOT_WRITE) => {
                    let folder = self.folder.display();
                    tracing::error!("nats-server cannot write to {folder}; is the disk full? Starting it again");
                }
                code => {
                    if let (Ok(None), Some(group)) = (code, group) {
                        // The watchdog was killed, so its server may still be there.
                        let _ = kill_process_group(group, Signal::KILL);
                    }
                    tracing::error!(log = %self.last_words(), "nats-server stopped; starting it again");
                }
            }
            let Some(next) = stop.run_until_cancelled(self.restart()).await else { return };
            watchdog = next;
        }
    }

    async fn restart(&self) -> Child {
        loop {
            sleep(RESTART_PAUSE).await;
            match self.lock().await.and_then(|log| self.spawn(log)) {
                Ok(watchdog) => return watchdog,
                Err(error) => tracing::error!("cannot start nats-server: {error:#}"),
            }
        }
    }
}
