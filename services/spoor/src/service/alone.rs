//! `spoor ingest`, `fanout`, `compactor` and `query`: one service in a process of its own.

use anyhow::Result;
use axum::Router;
use spoor_runtime::{Access, Runtime};

use super::{
    connections::{Nats, StoreLocation},
    host::{Host, Listen},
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
        })
    }
}
