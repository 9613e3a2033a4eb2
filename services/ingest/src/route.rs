//! `POST /v1/events`: receive, build batches, publish, and only then answer.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Extension, Json,
    extract::{Request, State},
    http::StatusCode,
};
use futures_util::future::try_join_all;
use spoor_api::events::Answer;
use spoor_bus::{Bus, BusError};
use spoor_model::InstanceId;
use spoor_privacy::Directives;
use spoor_runtime::{Grant, Problem, now_ms};
use tokio::{sync::watch, time::timeout};

use crate::{
    batches::Batches,
    body,
    budget::{Budget, Share},
    meters::Meters,
    publisher::Publisher,
    request::Head,
    workers::Workers,
};

/// How long a request waits for a service that has only just started.
const DIRECTIVES_WAIT: Duration = Duration::from_secs(5);
pub(crate) const NO_DIRECTIVES: &str = "waiting for the privacy directives";

pub(crate) struct Ingest {
    pub bus: Bus,
    pub publisher: Publisher,
    pub directives: watch::Receiver<Option<Arc<Directives>>>,
    pub budget: Arc<Budget>,
    pub meters: Meters,
}

pub(crate) async fn post_events(
    State(ingest): State<Arc<Ingest>>,
    Extension(grant): Extension<Grant>,
    request: Request,
) -> Result<(StatusCode, Json<Answer>), Problem> {
    // The body comes first even if the request is doomed, since a producer that is still writing may miss the answer.
    let (request, body) = request.into_parts();
    let (body, share) = body::receive(body, &ingest.budget).await?;
    ingest.meters.received_bytes.increment(body.len() as u64);
    let head = Head::read(&request, now_ms())?;
    ingest.bus.check_connected().map_err(|error| ingest.unavailable(&error))?;

    let (batches, mut share) = ingest.build(body, share, head).await?;
    share.grow_to(batches.bytes())?;
    let Batches { parts, terrain, instances, accepted, withheld, rejections } = batches;
    check_instances(&grant, &instances)?;
    let share = Arc::new(share);
    if let Some(instance) = instances.first().filter(|_| !parts.is_empty()) {
        let started = Instant::now();
        ingest.publisher.publish(instance, parts, &share).await.map_err(|error| ingest.unavailable(&error))?;
        ingest.meters.publish_duration.record(started.elapsed());
    }
    // Second, so that positions never wait for terrain, and a chunk never comes before the heartbeat of its world.
    let publishing = terrain.into_iter().map(|(partition, messages)| ingest.bus.publish_terrain(partition, messages));
    try_join_all(publishing).await.map_err(|error| {
        ingest.meters.terrain_failures.increment(1);
        Problem::unavailable(format_args!("cannot take terrain: {error}; keep the batch and try again"))
    })?;

    ingest.meters.answered(accepted, withheld, &rejections);
    let answer = Answer { accepted, more_rejected: rejections.unlisted(), rejected: rejections.listed };
    let none_was_good = accepted == 0 && !answer.rejected.is_empty();
    Ok((if none_was_good { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK }, Json(answer)))
}

/// The whole request is refused, and not its events one by one: a producer keeps a batch that got 403, so a server
/// that was given the wrong token loses nothing.
fn check_instances(grant: &Grant, instances: &[InstanceId]) -> Result<(), Problem> {
    match grant.instances().and_then(|allowed| instances.iter().find(|instance| !allowed.contains(instance))) {
        Some(instance) => Err(Problem::new(
            StatusCode::FORBIDDEN,
            format_args!("the token may not post events for instance {instance}; none of this request was taken"),
        )),
        None => Ok(()),
    }
}

impl Ingest {
    /// Nothing is taken before it is known who must not be recorded.
    async fn directives(&self) -> Result<Arc<Directives>, Problem> {
        let mut directives = self.directives.clone();
        let known = timeout(DIRECTIVES_WAIT, directives.wait_for(Option::is_some)).await;
        let known = known.ok().and_then(|known| known.ok()?.clone());
        known.ok_or_else(|| Problem::unavailable(format_args!("{NO_DIRECTIVES}; keep the batch and try again")))
    }

    /// The share travels with the body, so that it stays charged even if the producer hangs up meanwhile.
    async fn build(&self, body: Vec<u8>, share: Share, head: Head) -> Result<(Batches, Share), Problem> {
        let workers = Workers::of(head.encoding, &body);
        if workers == Workers::Terrain {
            self.budget.admit_terrain(&share)?;
        }
        let (directives, partition_count) = (self.directives().await?, self.bus.partition_count());
        workers.run(move || Ok((Batches::build(&body, &head, &directives, partition_count)?, share))).await?
    }

    fn unavailable(&self, error: &BusError) -> Problem {
        if matches!(error, BusError::Full(_)) { &self.meters.full } else { &self.meters.unavailable }.increment(1);
        tracing::debug!(%error, "cannot publish");
        Problem::unavailable(format_args!("{error}; keep the batch and try again"))
    }
}
