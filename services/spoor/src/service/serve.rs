//! `spoor serve`: all five services on one port, over a NATS of their own unless they are given one.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use axum::Router;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use spoor_api::access::Scope;
use spoor_client::{disk, server::Server};
use spoor_deployment::NatsFolder;
use spoor_runtime::Claims;
use spoor_simulator::demo::Demo;
use tokio::sync::Notify;

use super::{
    connections::Streams,
    host::{Host, Listen, map_url},
    membership, tokens,
};
use crate::nats::{CERTIFICATE, LocalNats};

/// Long enough for a process that has just been killed to let go of the data folder.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[group(id = "serve")]
pub struct Args {
    #[command(flatten)]
    listen: Listen,
    /// The folder for the store and for NATS
    #[arg(long, value_name = "DIR", default_value = "./data")]
    data_dir: PathBuf,
    /// Use this NATS server [default: start one, with its data in DIR/nats]
    #[arg(long, value_name = "URL", hide_env_values = true)]
    nats_url: Option<String>,
    /// The nats-server program to start [default: the one from Spoor's package, on PATH or in /usr/sbin]
    #[arg(long, value_name = "PROGRAM")]
    nats_server: Option<PathBuf>,
    /// A folder, a file:// URL, or s3://BUCKET/PREFIX with the usual AWS_* variables [default: DIR/store]
    #[arg(long, hide_env_values = true, value_name = "URL", value_parser = NonEmptyStringValueParser::new())]
    store: Option<String>,
    /// Add simulated players, and a past with an incident to solve. Everything is kept in DIR/demo, apart from real data
    #[arg(long, value_parser = BoolishValueParser::new())]
    demo: bool,
    #[command(flatten)]
    writer: membership::Writer,
    #[command(flatten)]
    streams: Streams,
    #[command(flatten)]
    ingest: spoor_ingest::Config,
    #[command(flatten)]
    fanout: spoor_fanout::Config,
    #[command(flatten)]
    compactor: spoor_compactor::Config,
    #[command(flatten)]
    query: spoor_query::Config,
    #[command(flatten)]
    login: spoor_login::Config,
    #[command(flatten)]
    alerts: spoor_alerts::Config,
}

/// Runs until it is stopped. The services stop first, and NATS last.
pub async fn run(mut args: Args) -> Result<()> {
    ensure!(
        !args.demo || (args.store.is_none() && args.nats_url.is_none()),
        "--demo keeps apart from real data, so it cannot be used with --store or --nats-url (SPOOR_STORE, SPOOR_NATS_URL)"
    );
    ensure!(
        !args.data_dir.join("spoor.json").exists() || args.store.is_some(),
        "{} is a store or a backup, and not a data folder: give --data-dir the folder that holds `nats` and `store`",
        args.data_dir.display()
    );
    ensure!(
        args.data_dir != Path::new("./data")
            || args.data_dir.exists()
            || !["lock", "nats", "store/spoor.json"].iter().all(|name| Path::new(name).exists()),
        "this is a data folder, and ./data in it would begin an empty history: start from the folder above, or add --data-dir ."
    );
    let folder = if args.demo { args.data_dir.join("demo") } else { args.data_dir.clone() };
    let mut lock = None;
    if args.store.is_none() || args.nats_url.is_none() {
        close_folders(&args, &folder)?;
        let taken = || format!("another spoor serve uses {}; stop it, or choose another --data-dir", folder.display());
        lock = Some(disk::lock(&folder.join("lock"), LOCK_PATIENCE).await?.with_context(taken)?);
    }
    if args.nats_url.is_none() {
        // This requires TLS, and trusts no NATS but our own.
        args.streams.nats_tls_ca = Some(folder.join("nats").join(CERTIFICATE));
    }

    let demo = args.demo.then(|| Demo::open(&folder)).transpose()?;
    let mut host = Host::bind(&args.listen).await?;
    host.access.demo_report = demo.as_ref().map(Demo::report);
    let mut nats = None;
    let started = Notify::new();
    let services = host.run("Spoor", async {
        let routes = start(&args, &folder, &mut nats, &host).await?;
        started.notify_one();
        Ok(routes)
    });
    let (result, ()) = tokio::join!(services, async {
        if let Some(demo) = demo {
            play_demo(&host, demo, &started).await;
        }
    });
    // This closes the connection to NATS, which would otherwise report the stop as an outage.
    drop(host);
    if let Some(nats) = nats {
        nats.stop().await;
    }
    drop(lock);
    result
}

/// The data folder may have other uses, so each folder in it that holds data is closed by itself. NATS closes its own.
fn close_folders(args: &Args, folder: &Path) -> Result<()> {
    disk::close_unless_shared(&args.data_dir, &["demo", "lock", "nats", "store"])?;
    if args.demo {
        disk::close_folder(folder)?;
    }
    if args.store.is_none() {
        disk::close_folder(&folder.join("store"))?;
    }
    Ok(())
}

async fn start(args: &Args, folder: &Path, nats: &mut Option<LocalNats>, host: &Host) -> Result<Router> {
    let Host { runtime, access, .. } = host;
    let logins = args.login.logins(access).await.map_err(anyhow::Error::msg)?;
    let map_url = map_url(args.login.map_url(), &own_url(host))?;
    let default_store = folder.join("store");
    let location = args.store.as_deref().or(default_store.to_str()).context("--data-dir must be valid UTF-8")?;
    let store = args.streams.open_store(location, runtime).await?;
    let url = match &args.nats_url {
        Some(url) => url.clone(),
        None => nats.insert(LocalNats::start(args.nats_server.as_deref(), &folder.join("nats")).await?).url.clone(),
    };
    let bus = args.streams.connect(&url, runtime).await?;
    tokens::follow_nats(&bus, access, runtime);
    let inode = folder.join("nats").metadata().ok().map(|it| it.ino()).filter(|_| nats.is_some());
    let own_nats = inode.map(|id| NatsFolder { id, shares_store: args.store.is_some() });
    let deployment = membership::join(store, &bus, Some(&args.writer), own_nats, runtime).await?;
    tokens::follow_store(&deployment, access, runtime);
    spoor_compactor::start(args.compactor.clone(), bus.clone(), &deployment, runtime);
    let query = spoor_query::start(args.query, logins, bus.clone(), deployment, runtime);
    let fanout = spoor_fanout::start(args.fanout, bus.clone(), access, runtime);
    spoor_alerts::start(args.alerts.clone(), map_url, bus.clone(), runtime);
    let ingest = spoor_ingest::start(args.ingest, bus, runtime);
    Ok(ingest.merge(fanout).merge(query))
}

/// Where this machine reaches the server.
fn own_url(host: &Host) -> String {
    host.url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
}

/// The demo stops with the server, like a game that crashes, and its open sessions time out.
async fn play_demo(host: &Host, demo: Demo, started: &Notify) {
    let play = async {
        started.notified().await;
        host.ready().await;
        let token = host.access.sign(Claims { name: Some("demo".into()), ..Claims::new(vec![Scope::Ingest]) });
        demo.run(&Server { url: own_url(host).parse()?, token }).await
    };
    if let Some(Err(error)) = host.runtime.shutdown().run_until_cancelled(play).await {
        host.runtime.fail(format_args!("the demo failed: {error:#}"));
    }
}
