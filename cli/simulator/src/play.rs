//! Sends what a simulated cluster's players do: live, or as a past.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use spoor_api::events::{Answer, Posted};
use spoor_client::{batch::Batch, producer::Producer, server::Server, signals};
use spoor_model::{BackfillId, Window};
use spoor_runtime::now_ms;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::{
    cluster::Cluster,
    world::{STEP_MS, World},
};

/// Plays in real time until `duration` is over or `stop` is cancelled, and returns the number of events sent.
pub async fn play_live(
    server: &Server,
    cluster: Cluster,
    story: u64,
    duration: Option<Duration>,
    stop: &CancellationToken,
) -> Result<u64> {
    let mut producer = Producer::new(server, Producer::fresh_id("simulate"))?;
    let mut world = World::new(cluster, story, now_ms());
    let began = Instant::now();
    let mut due = began;
    while duration.is_none_or(|duration| due < began + duration) && !stop.is_cancelled() {
        let mut batch = Batch::default();
        world.step(now_ms(), |event| batch.push(event));
        deliver(&mut producer, &batch, stop).await?;
        // Like an overloaded game, the world slows down rather than catch up in a rush.
        due = Instant::now().max(due + Duration::from_millis(STEP_MS as u64));
        stop.run_until_cancelled(sleep_until(due)).await;
    }
    let mut batch = Batch::default();
    world.close(now_ms(), |event| batch.push(event));
    deliver(&mut producer, &batch, stop).await?;
    Ok(producer.sequence())
}

/// Sends what happened in `window` as a backfill, and returns the number of events sent. If `stop` cuts it short,
/// a call with the same arguments completes it without doubling anything.
pub async fn play_past(server: &Server, cluster: Cluster, window: Window, stop: &CancellationToken) -> Result<u64> {
    let Cluster { players, instances, seed } = cluster;
    let id = format!("simulate-{players}-{instances}-{seed}-{}-{}", window.from_ms, window.to_ms);
    let mut producer = backfiller(server, &id)?;
    let mut world = World::new(cluster, (window.to_ms - window.from_ms) as u64, window.from_ms);
    let mut batch = Batch::default();
    for time_ms in (window.from_ms..window.to_ms).step_by(STEP_MS as usize) {
        world.step(time_ms, |event| batch.push(event));
        if batch.is_full() {
            deliver(&mut producer, &std::mem::take(&mut batch), stop).await?;
            if stop.is_cancelled() {
                // Session ends would take the numbers of the events that are still to come. A time-out ends them.
                return Ok(producer.sequence());
            }
        }
    }
    world.close(window.to_ms, |event| batch.push(event));
    deliver(&mut producer, &batch, stop).await?;
    Ok(producer.sequence())
}

/// Sends some events of the past as the backfill `id`. Sending them again doubles nothing.
pub async fn play_scene(server: &Server, id: &str, events: &[Posted]) -> Result<()> {
    let mut batch = Batch::default();
    events.iter().for_each(|event| batch.push(event));
    ensure_accepted(&backfiller(server, id)?.deliver(&batch).await?)
}

fn backfiller(server: &Server, id: &str) -> Result<Producer> {
    Ok(Producer::new(server, id.to_owned())?.with_parameter("backfill", BackfillId::new(id)?.as_str()))
}

async fn deliver(producer: &mut Producer, batch: &Batch, stop: &CancellationToken) -> Result<()> {
    let answer = signals::with_grace(stop, producer.deliver(batch)).await;
    ensure_accepted(&answer.context("stopped before the server took the last events; their sessions will time out")??)
}

pub fn ensure_accepted(answer: &Answer) -> Result<()> {
    match answer.rejected.first() {
        Some(rejection) => bail!("the server rejected a simulated event: {}", rejection.reason),
        None => Ok(()),
    }
}
