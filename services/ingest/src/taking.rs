//! Takes one producer's events: builds batches, publishes them, and only then answers.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{body::Bytes, http::StatusCode};
use futures_util::future::try_join_all;
use spoor_api::events::Answer;
use spoor_bus::{Bus, BusError, InstanceNames};
use spoor_events::Cause;
use spoor_model::InstanceId;
use spoor_privacy::Directives;
use spoor_runtime::{Grant, Post, Problem, now_ms};
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use crate::{
    batches::Batches,
    budget::{Budget, Share},
    clocks::Clocks,
    generations,
    meters::Meters,
    places::Places,
    publisher::Publisher,
    request::Head,
    senders::Book,
    workers::Workers,
};

/// How long a request waits for a service that has only just started.
const DIRECTIVES_WAIT: Duration = Duration::from_secs(5);
/// A request with more instances than this is no file of a person's, and has ids.
const MAX_NAMES: usize = 64;
pub(crate) const NO_DIRECTIVES: &str = "waiting for the privacy directives";

pub(crate) struct Ingest {
    pub bus: Bus,
    pub book: Arc<Book>,
    pub publisher: Publisher,
    pub names: InstanceNames,
    pub directives: watch::Receiver<Option<Arc<Directives>>>,
    pub clocks: Arc<Clocks>,
    pub places: Arc<Places>,
    pub budget: Arc<Budget>,
    pub meters: Meters,
}

/// One producer's events, which have arrived whole: a plain request, or a part of a joint one.
pub(crate) struct Arrived<'a> {
    pub body: Bytes,
    pub share: Share,
    pub head: Head,
    pub asks_generations: bool,
    /// What the status learns of its sender.
    pub post: Option<&'a Post>,
    /// When to write it, if that is settled already.
    pub due: Option<Instant>,
}

/// Returns once the accepted events are durable.
pub(crate) async fn take(
    ingest: &Ingest,
    arrived: Arrived<'_>,
    grant: &Grant,
) -> Result<(StatusCode, Answer), Problem> {
    let Arrived { body, share, head, asks_generations, post, due } = arrived;
    ingest.bus.check_connected().map_err(|error| ingest.unavailable(&error))?;

    // From before the events are published, so that a generation never counts an erasure that came after them.
    let asked = if asks_generations { Some((head.instance.clone(), ingest.directives().await?)) } else { None };

    let (batches, mut share) = ingest.build_by_ids(body, share, head, grant).await?;
    share.grow_to(batches.bytes())?;
    let Batches { parts, terrain, instances, pulses, accepted, untracked, rejections } = batches;
    post.iter().for_each(|post| Book::name(post, &instances));
    check_instances(grant, &instances)?;
    let share = Arc::new(share);
    if let Some(instance) = instances.first().filter(|_| !parts.is_empty()) {
        let started = Instant::now();
        ingest.publisher.publish(instance, parts, due, &share).await.map_err(|error| ingest.unavailable(&error))?;
        ingest.meters.publish_duration.record(started.elapsed());
    }
    // Second, so that positions never wait for terrain, and a chunk never comes before the heartbeat of its world.
    let publishing = terrain.into_iter().map(|(partition, messages)| ingest.bus.publish_terrain(partition, messages));
    try_join_all(publishing).await.map_err(|error| {
        ingest.meters.terrain_failures.increment(1);
        Problem::unavailable(format_args!("cannot take terrain: {error}; keep the batch and try again"))
    })?;

    ingest.meters.answered(accepted, untracked, &rejections);
    let erased = rejections.count(Cause::Erased);
    let generations = match asked {
        Some((given, directives)) => ingest.generations(given, &instances, &directives, grant).await,
        None => BTreeMap::new(),
    };
    let (more_rejected, rejected) = (rejections.unlisted(), rejections.listed);
    let answer = Answer { accepted, erased, more_rejected, rejected, generations };
    let none_was_good = accepted + erased == 0 && !answer.rejected.is_empty();
    if let Some(post) = post {
        if !none_was_good {
            ingest.book.taken(post, &instances, pulses, now_ms());
        }
        ingest.book.rejected(post, &instances, (answer.rejected.len() + more_rejected - erased) as u64, now_ms());
    }
    Ok((if none_was_good { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK }, answer))
}

/// The whole request is refused, and not its events one by one: a producer keeps a batch that got 403, so a server
/// that was given the wrong token loses nothing.
fn check_instances(grant: &Grant, instances: &[InstanceId]) -> Result<(), Problem> {
    if let Some(id) = instances.iter().find(|instance| instance.is_audit()) {
        let detail = format_args!("the id {id} is the audit log's; give this game server another");
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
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

    /// Builds the batches with ids in place of display names: that of the parameter, and those in a backfill's events.
    async fn build_by_ids(
        &self,
        body: Bytes,
        share: Share,
        mut head: Head,
        grant: &Grant,
    ) -> Result<(Batches, Share), Problem> {
        if let Some(given) = &mut head.instance {
            *given = self.id_for(given, grant).await?;
        }
        let (batches, share) = self.build(body.clone(), share, head.clone()).await?;
        if head.header.backfill.is_some() && batches.instances.len() <= MAX_NAMES {
            for given in batches.instances.iter().filter(|it| head.instance.as_ref() != Some(it)) {
                let id = self.id_for(given, grant).await?;
                head.ids.extend((id != *given).then(|| (given.clone(), id)));
            }
        }
        if head.ids.is_empty() {
            return Ok((batches, share));
        }
        drop(batches);
        self.build(body, share, head).await
    }

    /// Those of the events' `instances`, and of the one `given` as a parameter, for which a body may be empty.
    async fn generations(
        &self,
        given: Option<InstanceId>,
        instances: &[InstanceId],
        directives: &Directives,
        grant: &Grant,
    ) -> BTreeMap<String, String> {
        let id = if let Some(given) = &given { self.id_for(given, grant).await.ok() } else { None };
        let id = id.filter(|id| check_instances(grant, std::slice::from_ref(id)).is_ok());
        let named = instances.iter().map(|id| (id, id)).chain(given.as_ref().zip(id.as_ref())).collect();
        generations::of(named, directives, &self.bus).await
    }

    async fn id_for(&self, given: &InstanceId, grant: &Grant) -> Result<InstanceId, Problem> {
        let is_in_token = grant.instances().is_some_and(|ids| ids.contains(given));
        if is_in_token { Ok(given.clone()) } else { self.names.id_for(given).await }
    }

    /// The share travels with the body, so that it stays charged even if the producer hangs up meanwhile.
    async fn build(&self, body: Bytes, share: Share, head: Head) -> Result<(Batches, Share), Problem> {
        let workers = Workers::of(head.encoding, &body);
        if workers == Workers::Terrain {
            self.budget.admit_terrain(&share)?;
        }
        let (directives, partition_count) = (self.directives().await?, self.bus.partition_count());
        let (clocks, places) = (self.clocks.clone(), self.places.clone());
        clocks.load(&self.bus).await.map_err(|error| self.unavailable(&error))?;
        workers
            .run(move || Ok((Batches::build(&body, &head, &clocks, &places, &directives, partition_count)?, share)))
            .await?
    }

    fn unavailable(&self, error: &BusError) -> Problem {
        if matches!(error, BusError::Full(_)) { &self.meters.full } else { &self.meters.unavailable }.increment(1);
        tracing::debug!(%error, "cannot publish");
        Problem::unavailable(format_args!("{error}; keep the batch and try again"))
    }
}
