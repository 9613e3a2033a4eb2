//! `spoor ingest`, `fanout`, `compactor` and `query`: one service in a process of its own.

use anyhow::Result;
use axum::Router;
use spoor_runtime::Runtime;

use super::{
    connections::{Nats, StoreLocation},
    host::{Host, Listen},
    membership,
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
    },
}

impl Service {
    pub async fn run(&self) -> Result<()> {
        let (title, listen) = match self {
            Self::Ingest { listen, .. } => ("Spoor ingest", listen),
            Self::Fanout { listen, .. } => ("Spoor fanout", listen),
            Self::Compactor { listen, .. } => ("Spoor compactor", listen),
            Self::Query { listen, .. } => ("Spoor query", listen),
        };
        let host = Host::bind(listen).await?;
        host.run(title, self.start(&host.runtime)).await
    }

    async fn start(&self, runtime: &Runtime) -> Result<Router> {
        Ok(match self {
            Self::Ingest { nats, ingest, .. } => spoor_ingest::start(*ingest, nats.connect(runtime).await?, runtime),
            Self::Fanout { nats, fanout, .. } => spoor_fanout::start(*fanout, nats.connect(runtime).await?, runtime),
            Self::Compactor { location, writer, nats, compactor, .. } => {
                let store = nats.streams.open_store(&location.store, runtime).await?;
                let bus = nats.connect(runtime).await?;
                let deployment = membership::join(store, &bus, Some(writer), None, runtime).await?;
                spoor_compactor::start(compactor.clone(), bus, &deployment, runtime);
                Router::new()
            }
            Self::Query { location, nats, query, .. } => {
                let store = nats.streams.open_store(&location.store, runtime).await?;
                let bus = nats.connect(runtime).await?;
                let deployment = membership::join(store, &bus, None, None, runtime).await?;
                spoor_query::start(*query, bus, deployment, runtime)
            }
        })
    }
}
