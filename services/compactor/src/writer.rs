//! Puts a draft in the store: its segments first, and then the commit that makes them count.

use std::{io, sync::Arc, time::Duration};

use metrics::{counter, histogram};
use spoor_runtime::{Retryable, backoff};
use spoor_store::{
    Appended, Commit, Erasing, Log, NewPart, NewSegment, Rewrite, RewriteError, Stage, Store, StoreError,
};
use tokio::time::Instant;

use crate::{
    catalog_writer,
    context::Context,
    memory::{self, ENCODING, REWRITING},
    state::Draft,
    upkeep::Findings,
};

const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// A commit that is in the log.
#[derive(Debug)]
pub struct Written {
    pub commit: Commit,
    pub findings: Findings,
}

/// What has to be in the store before a commit.
#[derive(Debug)]
pub struct NewObjects {
    segments: Vec<NewSegment>,
    parts: Vec<NewPart>,
}

/// Tries for as long as the store is unavailable. It fails if another writer took the commit's number.
pub async fn write(context: &Context, draft: Arc<Draft>) -> io::Result<Written> {
    let started = Instant::now();
    let mut room = context.memory.room_for(&draft.upkeep).await;
    let (written, segments) = prepare(&context.store, draft).await?;
    let appended = (|| attempt(&context.store, &written.commit, &segments))
        .retry(backoff(LONGEST_PAUSE))
        .when(StoreError::is_transient)
        .notify(|error, _| {
            tracing::warn!(%error, "cannot commit yet; trying again");
            context.store_failed(error);
            // One partition's trouble must not hold up the commits of the others.
            drop(room.take());
        })
        .await
        .map_err(io::Error::other)?;
    context.store_works();
    histogram!("spoor_compactor_commit_duration_seconds").record(started.elapsed());
    if appended == Appended::Won { Ok(written) } else { Err(io::Error::other("another compactor has committed to it")) }
}

/// Makes the commit and its segments. Upkeep that fails is left out, so that it never keeps new sessions from being stored.
pub async fn prepare(store: &Store, draft: Arc<Draft>) -> io::Result<(Written, NewObjects)> {
    let encoding = draft.clone();
    let (mut commit, mut segments) = memory::on(&ENCODING, move || encode(&encoding)).await??;
    let (log, mut findings) = (Log::new(store.clone(), commit.partition), Findings::default());
    for (job, rewrite) in &draft.upkeep.rewrites {
        // In an outage, each of a job's many rewrites would wait for its own time-out.
        if findings.failed.contains(job) {
            continue;
        }
        match rewritten(store, rewrite, commit.clone()).await? {
            Ok((with_rewrite, left)) => {
                commit = with_rewrite;
                if let Some(erasure) = &rewrite.erasure {
                    let clean = rewrite.sources.iter().chain(left.iter().map(|new| &new.segment));
                    findings.clean.extend(clean.map(|segment| (erasure.number, segment.name.clone())));
                }
                segments.extend(left);
            }
            Err(RewriteError { segment, cause }) => {
                upkeep_failed(&cause);
                if let Some(erasure) = rewrite.erasure.as_ref().filter(|_| cause.is_damage()) {
                    tracing::error!(erasure = erasure.number, error = %cause, "an erasure waits for spoor repair");
                }
                match cause {
                    StoreError::Unreadable { .. } => findings.damaged.push(segment),
                    _ => findings.failed.push(*job),
                }
            }
        }
    }
    let parts = catalog_writer::prepare(store, &draft.upkeep, &mut commit, &mut findings).await?;
    // Earlier commits removed these, so they may go whoever wins this one.
    let deleted =
        log.delete_garbage(commit.link.number - 1, &draft.upkeep.deletable, &draft.upkeep.deletable_parts).await;
    commit.deleted = deleted.inspect_err(upkeep_failed).unwrap_or_default();
    if let Some((catalog, numbers)) = &draft.upkeep.scrub {
        for Erasing { erasure, stage } in numbers.iter().filter_map(|number| catalog.erasures().get(number)) {
            if let Stage::Deleting { commit } = *stage
                && log.scrub(catalog, erasure, commit).await.inspect_err(upkeep_failed).unwrap_or(false)
            {
                findings.scrubbed.push(erasure.number);
            }
        }
    }
    Ok((Written { commit, findings }, NewObjects { segments, parts }))
}

pub fn upkeep_failed(error: &StoreError) {
    counter!("spoor_compactor_upkeep_errors_total").increment(1);
    tracing::warn!(%error, "leaving some upkeep for later");
}

fn encode(draft: &Draft) -> io::Result<(Commit, Vec<NewSegment>)> {
    let mut commit = draft.commit.clone();
    let segments = draft.unwritten.encode_segments(|contents| NewSegment::add_to(&mut commit, contents))?;
    Ok((commit, segments))
}

async fn rewritten(
    store: &Store,
    rewrite: &Rewrite,
    mut commit: Commit,
) -> io::Result<Result<(Commit, Vec<NewSegment>), RewriteError>> {
    match rewrite.clone().fetch(store).await {
        Ok(fetched) => memory::on(&REWRITING, move || fetched.add_to(&mut commit).map(|left| (commit, left))).await,
        Err(error) => Ok(Err(error)),
    }
}

/// A copy of the store passes for the store, and may take its place between any two requests. So each attempt writes
/// the segments, and makes sure that they lie beside their commit.
pub async fn attempt(store: &Store, commit: &Commit, new: &NewObjects) -> Result<Appended, StoreError> {
    let NewObjects { segments, parts } = new;
    let parts = parts.iter().map(|part| (part.path.clone(), part.bytes.clone()));
    let objects = Vec::from_iter(segments.iter().flat_map(NewSegment::placed).chain(parts));
    let log = Log::new(store.clone(), commit.partition);
    // A gap usually means that another writer has gone on and purged. This one's sessions then lack what it missed,
    // and a repair that found its segments could take them for the winner's.
    if commit.gaps.is_empty() || log.head().await? < commit.link.number {
        store.create_all(&objects).await?;
    }
    let appended = log.append(commit).await?;
    if let (Appended::Won, Some((first, _))) = (appended, objects.first())
        && !store.exists(first).await?
    {
        store.create_all(&objects).await?;
    }
    Ok(appended)
}
