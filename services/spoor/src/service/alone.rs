//! `spoor ingest`, `fanout`, `compactor`, `query` and `alerts`: one service in a process of its own.

use anyhow::Result;
use axum::Router;
use spoor_runtime::{Access, Runtime};

use super::{
    connections::{Nats, StoreLocation},
    host::{self, Host, Listen},
    membership, tokens,
};

#[derive(clap::Subcommand)]
pub enum Service {
    /// Run the service that accepts events
    #[group(skip)]
    Ingest {
        #[command(flatten)]
        listen: Listen,
        #[command(flatten)]
        nats: Nats,
        #[command(flatten)]
        ingest: spoor_ingest::Config,
    },
    /// Run the service that sends live positions to viewers
    #[group(skip)]
    Fanout {
        #[command(flatten)]
        listen: Listen,
        #[command(flatten)]
        nats: Nats,
        #[command(flatten)]
        fanout: spoor_fanout::Config,
    },
    /// Run the service that simplifies sessions and stores them
    #[group(skip)]
    Compactor {
        #[command(flatten)]
        listen: Listen,
        #[command(flatten)]
        location: StoreLocation,
        #[command(flatten)]
        writer: membership::Writer,
        #[command(flatten)]
        nats: Nats,
        #[command(flatten)]
        compactor: spoor_compactor::Config,
    },
    /// Run the service that answers questions about the past
    #[group(skip)]
    Query {
        #[command(flatten)]
        listen: Listen,
        #[command(flatten)]
        location: StoreLocation,
        #[command(flatten)]
        nats: Nats,
        #[command(flatten)]
        query: spoor_query::Config,
        #[command(flatten)]
        login: Box<spoor_login::Config>,
    },
    /// Run the service that watches zones and tells their webhooks
    #[group(skip)]
    Alerts {
        #[command(flatten)]
        listen: Listen,
        /// The address at which people open the map, for the links in messages [default: http://127.0.0.1:8420/]
        #[arg(long, value_name = "URL", hide_env_values = true)]
        map_url: Option<String>,
        #[command(flatten)]
        nats: Nats,
        #[command(flatten)]
        alerts: spoor_alerts::Config,
    },
}

impl Service {
    pub async fn run(&self) -> Result<()> {
        let (title, listen) = match self {
            Self::Ingest { listen, .. } => ("Spoor ingest", listen),
            Self::Fanout { listen, .. } => ("Spoor fanout", listen),
            Self::Compactor { listen, .. } => ("Spoor compactor", listen),
            Self::Query { listen, .. } => ("Spoor query", listen),
            Self::Alerts { listen, .. } => ("Spoor alerts", listen),
        };
        let host = Host::bind(listen).await?;
        host.run(title, self.start(&host.access, &host.runtime)).await
    }

    async fn start(&self, access: &Access, runtime: &Runtime) -> Result<Router> {
        let connect =
            async |nats: &Nats| nats.connect(runtime).await.inspect(|bus| tokens::follow_nats(bus, access, runtime));
        Ok(match self {
            Self::Ingest { nats, ingest, .. } => spoor_ingest::start(*ingest, connect(nats).await?, runtime),
            Self::Fanout { nats, fanout, .. } => spoor_fanout::start(*fanout, connect(nats).await?, access, runtime),
            Self::Compactor { location, writer, nats, compactor, .. } => {
                let store = nats.streams.open_store(&location.store, runtime).await?;
                let bus = connect(nats).await?;
                let deployment = membership::join(store, &bus, Some(writer), None, runtime).await?;
                spoor_compactor::start(compactor.clone(), bus, &deployment, runtime);
                Router::new()
            }
            Self::Query { location, nats, query, login, .. } => {
                let logins = login.logins(access).await.map_err(anyhow::Error::msg)?;
                let store = nats.streams.open_store(&location.store, runtime).await?;
                let bus = connect(nats).await?;
                let deployment = membership::join(store, &bus, None, None, runtime).await?;
                tokens::follow_store(&deployment, access, runtime);
                spoor_query::start(*query, logins, bus, deployment, runtime)
            }
            Self::Alerts { map_url, nats, alerts, .. } => {
                let map_url = host::map_url(map_url.as_deref(), "http://127.0.0.1:8420/")?;
                spoor_alerts::start(alerts.clone(), map_url, connect(nats).await?, runtime);
                Router::new()
            }
        })
    }
}
