//! Puts a draft in the store: its segments first, and then the commit that makes them count.

use std::{io, sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};
use spoor_archive::{Appended, ArchiveError, Commit, Log, NewSegment, Store};
use spoor_runtime::Check;
use tokio::time::Instant;

use crate::ledger::Draft;

const CONCURRENT_SEGMENTS: usize = 8;
const FIRST_RETRY: Duration = Duration::from_millis(100);
const SLOWEST_RETRY: Duration = Duration::from_secs(5);

/// Tries for as long as the store is unavailable. The commit is returned unless another writer took its number.
pub async fn write(store: Store, draft: Arc<Draft>, storing: Check) -> io::Result<Option<Commit>> {
    let started = Instant::now();
    let (commit, segments) = tokio::task::spawn_blocking(move || encode(&draft)).await??;
    let mut delay = FIRST_RETRY;
    let appended = loop {
        match attempt(&store, &commit, &segments).await {
            Ok(appended) => break appended,
            Err(error @ ArchiveError::Unavailable { .. }) => {
                tracing::warn!(%error, "cannot commit yet; trying again");
                storing.fail(error);
            }
            Err(error) => return Err(io::Error::other(error)),
        }
        tokio::time::sleep(delay).await;
        delay = SLOWEST_RETRY.min(delay * 2);
    };
    storing.pass();
    metrics::histogram!("spoor_compactor_commit_duration_seconds").record(started.elapsed());
    Ok((appended == Appended::Won).then_some(commit))
}

fn encode(draft: &Draft) -> io::Result<(Commit, Vec<NewSegment>)> {
    let mut commit = draft.commit.clone();
    let segments = draft.pieces.segments();
    let segments =
        segments.map(|(instance, surface, pieces)| NewSegment::add_to(&mut commit, instance, surface, pieces));
    let segments = segments.collect::<io::Result<_>>()?;
    Ok((commit, segments))
}

async fn attempt(store: &Store, commit: &Commit, segments: &[NewSegment]) -> Result<Appended, ArchiveError> {
    let writes: Vec<_> = segments.iter().map(|segment| store.write_segment(segment)).collect();
    stream::iter(writes).buffer_unordered(CONCURRENT_SEGMENTS).try_collect::<()>().await?;
    Log::new(store.clone(), commit.partition).append(commit).await
}
