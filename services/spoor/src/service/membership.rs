//! How a service that has a store joins its deployment. A store that is refused at the start ends the process, and one
//! that is refused later only makes it wait.

use std::time::Duration;

use anyhow::Result;
use spoor_bus::Bus;
use spoor_deployment::{Code, Deployment, Error, NatsFolder, Role, Terms};
use spoor_runtime::{Retryable, Runtime, backoff};
use spoor_store::Store;

const LONGEST_PAUSE: Duration = Duration::from_millis(250);
const ATTEMPTS_PER_LOG_LINE: u64 = 25;

/// The flags of a service that writes history.
#[derive(Debug, clap::Args)]
pub struct Writer {
    /// Go on with this store although it was refused, and give up the one that NATS knew. The refusal gives the code
    #[arg(long, value_name = "CODE")]
    accept_store: Option<Code>,
}

/// Joins as a `writer`, or else as a reader. It waits for as long as the store or NATS is away, or the store's holder may
/// still answer. So `serve` takes no event before it knows that it will store it.
pub async fn join(
    store: Store,
    bus: &Bus,
    writer: Option<&Writer>,
    own_nats: Option<NatsFolder>,
    runtime: &Runtime,
) -> Result<Deployment> {
    let (role, accept) = writer.map_or((Role::Reader, None), |writer| (Role::Writer, writer.accept_store));
    let terms = Terms { role, partitions: bus.partition_count(), accept };
    let deployment = Deployment::new(store, bus.board(), terms).with_nats_in(own_nats);
    let watched = deployment.clone();
    runtime.health().probe("store", move || watched.check().map_err(|error| error.to_string()));
    if !try_to_join(&deployment).await? {
        tracing::warn!("the other NATS's compactors were at rest, so they get three minutes to answer");
        while !try_to_join(&deployment).await? {}
    }
    let (bus, kept, stopping) = (bus.clone(), deployment.clone(), runtime.shutdown().clone());
    runtime.spawn("deployment", async move {
        stopping.run_until_cancelled(async { tokio::join!(bus.announce_directives(), kept.keep()) }).await;
        kept.leave().await;
    });
    Ok(deployment)
}

/// False while the store's holder may still answer.
async fn try_to_join(deployment: &Deployment) -> Result<bool, Error> {
    let mut failures: u64 = 0;
    let joining = (|| deployment.join()).retry(backoff(LONGEST_PAUSE)).when(|error| error.is_outage());
    let joining = joining.notify(|error, _| {
        failures += 1;
        if failures.is_multiple_of(ATTEMPTS_PER_LOG_LINE) {
            tracing::warn!(%error, "cannot check the store yet");
        }
    });
    match joining.await {
        Err(Error::Waiting { .. }) => Ok(false),
        joined => joined.map(|()| true),
    }
}
