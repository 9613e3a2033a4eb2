//! The life of a process that runs services: listen, start, announce, serve, stop.

use std::{
    net::{self, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow};
use axum::{Router, routing::any};
use spoor_alerts::MapUrl;
use spoor_client::output;
use spoor_runtime::{Access, Connections, Problem, Rationing, Runtime, Timeouts};
use tokio::{net::TcpListener, time::sleep};

use super::access::AccessFlags;

/// Where services listen, and for whom.
#[derive(clap::Args)]
pub struct Listen {
    /// An address and a port. Port 0 takes any that is free. Without a secret, the address must be loopback
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8420", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    timeouts: Timeouts,
    #[command(flatten)]
    access: AccessFlags,
    #[command(flatten)]
    rationing: Rationing,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.replace("localhost:", "127.0.0.1:")
        .parse()
        .map_err(|_| "expected an address and a port, such as 127.0.0.1:8420")
}

/// Where the links in alerts lead. An empty variable counts as none, and no error repeats one that may hold a password.
pub fn map_url(given: Option<&str>, usual: &str) -> Result<MapUrl> {
    given.filter(|it| !it.trim().is_empty()).unwrap_or(usual).parse().map_err(|why| anyhow!("--map-url {why}"))
}

/// A port, and the runtime of the services behind it.
pub struct Host {
    pub runtime: Runtime,
    pub url: String,
    pub access: Access,
    listener: net::TcpListener,
    connections: Arc<Connections>,
}

impl Host {
    /// Takes the port before anything else is started, so that a clash is found early.
    pub async fn bind(flags: &Listen) -> Result<Self> {
        spoor_runtime::install_metrics();
        let runtime = Runtime::default();
        runtime.stop_on_signal();
        let access = flags.access.access()?;
        let listener = spoor_runtime::bind(flags.listen, &access).await?.into_std()?;
        let connections = Connections::new(spoor_runtime::raise_open_files_limit(), flags.timeouts, &flags.rationing);
        Ok(Self { runtime, url: format!("http://{}", listener.local_addr()?), access, listener, connections })
    }

    /// Serves the routes that `start` gives until the runtime shuts down, and returns when all its tasks have ended.
    /// Once every check passes, it prints one line with the URL.
    pub async fn run(&self, title: &str, start: impl Future<Output = Result<Router>>) -> Result<()> {
        self.runtime.audit().begin(&self.access);
        let served = self.serve(title, start).await;
        self.runtime.audit().close();
        self.runtime.shutdown().cancel();
        let joined = self.runtime.join().await;
        served.and(joined.map_err(Into::into))
    }

    /// Returns once every check passes.
    pub async fn ready(&self) {
        while !self.runtime.health().failures().is_empty() {
            sleep(Duration::from_millis(10)).await;
        }
    }

    async fn serve(&self, title: &str, start: impl Future<Output = Result<Router>>) -> Result<()> {
        let placeholder = self.serve_placeholder()?;
        let started = self.runtime.shutdown().run_until_cancelled(start).await;
        placeholder.shutdown().cancel();
        let Some(routes) = started.transpose()? else { return Ok(()) };

        let announce = self.runtime.shutdown().run_until_cancelled(async {
            self.ready().await;
            output::result(format_args!("{title} is ready at {}", self.url));
        });
        let server = spoor_runtime::serve(self.listener()?, &self.connections, routes, &self.access, &self.runtime);
        tokio::join!(server, announce);
        Ok(())
    }

    /// Answers while the services start: the process is healthy, but not ready.
    fn serve_placeholder(&self) -> Result<Runtime> {
        let placeholder = Runtime::default();
        let health = self.runtime.health().clone();
        let reason =
            move || Some(health.failures().join("; ")).filter(|it| !it.is_empty()).unwrap_or("services".into());
        placeholder.health().probe("starting", move || Err(reason()));
        let refuse = any(async || Problem::unavailable("Spoor is starting; /readyz tells what it is waiting for"));
        let routes = Router::new().route("/", refuse.clone()).route(spoor_api::access::STARTING, refuse);
        let (listener, access, runtime) = (self.listener()?, self.access.clone(), placeholder.clone());
        let connections = Arc::clone(&self.connections);
        tokio::spawn(async move { spoor_runtime::serve(listener, &connections, routes, &access, &runtime).await });
        Ok(placeholder)
    }

    fn listener(&self) -> Result<TcpListener> {
        Ok(TcpListener::from_std(self.listener.try_clone()?)?)
    }
}
