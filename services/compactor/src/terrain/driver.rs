//! Drives a partition's terrain [`Schedule`] with the real stream, store and clock.

use std::{io, time::Duration};

use futures_util::StreamExt;
use metrics::{counter, histogram};
use spoor_bus::{BusError, Seen, Topic};
use spoor_deployment::Deployment;
use spoor_runtime::{next_beat, now_ms};
use spoor_store::{Appended, random_id, terrain::Atlases};
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    backlog::Backlog,
    redraw::redraw,
    round::{Reported, Round},
    schedule::{Schedule, Step},
};
use crate::{context::Context, instruments};

const OWNER_PATIENCE: Duration = Duration::from_secs(30);
const RETRY_DELAY: Duration = Duration::from_secs(2);

/// Rounds that may run at once, of all partitions. This bounds their memory.
static ROUNDS: Semaphore = Semaphore::const_new(4);

enum Progress {
    /// All that the stream held is stored.
    Done,
    /// Chunks are gathering for the next round.
    Waiting,
    /// One round was not enough.
    More,
}

/// Runs until it is dropped, which is safe at any moment.
pub async fn run(context: &Context) {
    let (mut schedule, mut caught_up) = (None, Instant::now());
    let mut rewritten = Box::pin(context.deployment.rewritten());
    let Context { config, bus, losses, .. } = context;
    let pause = config.terrain_interval / 4;
    let longest_pause =
        (config.terrain_interval * 30).min(config.retention.map_or(Duration::MAX, |_| config.upkeep_interval));
    let (mut cues, mut directives) =
        (bus.terrain_cues(context.partition, pause).await, context.deployment.directives().watch());
    let mut is_settled = false;
    loop {
        let next_turn = async {
            if std::mem::take(&mut is_settled) {
                tokio::select! {
                    _ = cues.next() => losses.repeat(),
                    _ = directives.changed() => {}
                    () = losses.noted.notified() => {}
                    () = sleep_until(next_beat(longest_pause)) => {}
                }
                caught_up = Instant::now();
            }
            (Instant::now(), turn(&mut schedule, context).await)
        };
        let (started, turn) = tokio::select! {
            biased;
            () = &mut rewritten => {
                (schedule, rewritten, is_settled) = (None, Box::pin(context.deployment.rewritten()), false);
                continue;
            }
            turn = next_turn => turn,
        };
        match &turn {
            Ok(Progress::Done) => {
                (caught_up, is_settled) = (started, schedule.as_ref().is_some_and(Schedule::is_settled))
            }
            Ok(Progress::Waiting | Progress::More) => {}
            Err(error) => {
                tracing::warn!(partition = %context.partition, %error, "cannot store terrain yet; trying again");
                counter!(instruments::FAILED_ROUNDS).increment(1);
                schedule = None;
                sleep(RETRY_DELAY).await;
            }
        }
        context.sheets.send_replace(schedule.as_ref().map(|schedule| schedule.atlas.sheets[..].into()));
        context.gauge(instruments::TERRAIN_LAG).set(caught_up.elapsed());
        if !matches!(turn, Ok(Progress::More)) {
            sleep(pause).await;
        }
    }
}

async fn turn(schedule: &mut Option<Schedule>, context: &Context) -> io::Result<Progress> {
    let Context { partition, bus, deployment, config, store, .. } = context;
    let stream = match bus.terrain_state(*partition).await {
        // The owner of the events reports an outage of NATS.
        Err(_) if bus.check_connected().is_err() => return Ok(Progress::Waiting),
        stream => stream.map_err(io::Error::other)?,
    };
    let atlases = Atlases::new(store.clone(), *partition);
    let schedule = if let Some(schedule) = schedule {
        schedule
    } else {
        let atlas = deployment.load(&atlases.log()).await.map_err(io::Error::other)?;
        schedule.insert(Schedule::new(atlas, config, bus.partition_count(), random_id))
    };
    context.losses.post(stream.as_ref(), schedule.atlas.read).await.map_err(io::Error::other)?;
    let sweep = schedule.sweep(Instant::now());
    take(sweep, &atlases, deployment, |seen| bus.purge(Topic::Terrain(*partition), seen)).await?;
    let waiting = stream.filter(|stream| stream.first <= stream.last);
    if schedule.is_due(waiting.as_ref(), deployment.directives().current().ok().as_deref(), Instant::now()) {
        round(schedule, &atlases, context).await
    } else {
        Ok(if waiting.is_some() { Progress::Waiting } else { Progress::Done })
    }
}

async fn round(schedule: &mut Schedule, atlases: &Atlases, context: &Context) -> io::Result<Progress> {
    let Context { partition, bus, deployment, config, .. } = context;
    // Few rounds may run at once, so a partition whose events are behind waits before it takes a permit.
    worlds_as_of(now_ms(), context).await?;
    let _permit = ROUNDS.acquire().await.map_err(io::Error::other)?;
    let started = Instant::now();
    schedule.begin_round(started);
    let (stream, began_ms) = (bus.terrain_state(*partition).await.map_err(io::Error::other)?, now_ms());
    let backlog = Backlog::read(bus, *partition, stream, schedule.atlas.read).await;
    let Backlog { batches, seen, lost, is_partial } = backlog.map_err(io::Error::other)?;
    // Without chunks, an erasure that is missed here is met in a later round.
    let directives = if seen.is_some() {
        deployment.stir();
        deployment.directives().refresh().await
    } else {
        deployment.directives().current()
    };
    let directives = directives.map_err(io::Error::other)?;
    let reported = worlds_as_of(began_ms, context).await?;

    let keep_from_ms = config.retention.map_or(i64::MIN, |age| began_ms.saturating_sub(age.as_millis() as i64));
    let mut round = Round::after(&schedule.atlas, schedule.next_link(), &directives, &reported, keep_from_ms);
    batches.into_iter().for_each(|batch| round.take(batch));
    redraw(&mut round, atlases).await?;
    round.trim();

    let mut steps = schedule.end_round(round.atlas, seen, is_partial, &directives).into_iter();
    let Some(append) = steps.next() else { return Ok(Progress::Done) };
    let purge = |seen| bus.purge(Topic::Terrain(*partition), seen);
    take([append], atlases, deployment, purge).await?;
    instruments::count_round(&round.tally);
    // Only now, since a rival that had purged the missing messages would also have won the append.
    if lost > 0 && seen.is_some() {
        tracing::error!(%partition, messages = lost, "terrain was lost from the stream");
        context.losses.note_terrain();
        counter!("spoor_compactor_stream_gaps_total").increment(1);
    }
    take(steps, atlases, deployment, purge).await?;
    histogram!(instruments::ROUND_DURATION).record(started.elapsed());
    Ok(if is_partial { Progress::More } else { Progress::Done })
}

/// Waits for the owner of the events, since a chunk's world may be named by a heartbeat that came just before it.
async fn worlds_as_of(time_ms: i64, context: &Context) -> io::Result<Reported> {
    let mut reported = context.reported.subscribe();
    let fresh = timeout(OWNER_PATIENCE, reported.wait_for(|reported| reported.as_of_ms >= time_ms)).await;
    let fresh = fresh.ok().and_then(Result::ok).map(|reported| reported.clone());
    fresh.ok_or_else(|| io::Error::other("the partition's events, which name the worlds, are behind"))
}

/// Takes the steps in order, up to the first that fails.
pub async fn take<Purged: Future<Output = Result<(), BusError>>>(
    steps: impl IntoIterator<Item = Step>,
    atlases: &Atlases,
    deployment: &Deployment,
    purge: impl Fn(Seen) -> Purged,
) -> io::Result<()> {
    let log = atlases.log();
    for step in steps {
        match step {
            Step::Append { before, next } => {
                if atlases.append(&before, &next).await.map_err(io::Error::other)? == Appended::Lost {
                    return Err(io::Error::other("another compactor has stored terrain for it"));
                }
            }
            Step::Snapshot(atlas) => log.snapshot(&atlas).await.map_err(io::Error::other)?,
            Step::Purge(milestone, seen) => {
                deployment.before_purge(&log, milestone, Instant::now()).await.map_err(io::Error::other)?;
                purge(seen).await.map_err(io::Error::other)?;
            }
            Step::Sweep(atlas) => _ = atlases.log().sweep(&atlas).await.map_err(io::Error::other)?,
        }
    }
    Ok(())
}
