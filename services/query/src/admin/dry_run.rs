//! Counts what an erasure would take.

use std::collections::HashSet;

use axum::http::StatusCode;
use futures_util::future::try_join_all;
use spoor_api::{
    coverage::{Lack, LackReason},
    privacy::{DryRun, ErasureCount},
};
use spoor_bus::Detail;
use spoor_model::Kind;
use spoor_paths::Filter;
use spoor_privacy::Erasure;
use spoor_runtime::Problem;

use crate::reading::{Listed, Reader, View};

/// Erasures have only the hash of their player's name, so `target` says the same with the name.
pub async fn count(reader: &Reader, target: Filter, erasures: &[Erasure]) -> Result<DryRun, Problem> {
    let mut counts = count_play(reader, target.clone()).await?;
    // The directive itself needs no atlas, so a damaged one must not stand in its way.
    let of_each_spelling = erasures.chunk_by(|a, b| a.surface == b.surface).map(|some| reader.chunks_under(some));
    let chunks =
        try_join_all(Vec::from_iter(of_each_spelling)).await.map(|each| each.iter().sum()).unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot count terrain for a dry run");
            let is_damaged = error.status == StatusCode::INTERNAL_SERVER_ERROR;
            let reason = if is_damaged { LackReason::Unreadable } else { LackReason::Recent };
            counts.coverage.add(Lack { reason, instance_id: target.instance.clone(), ..Lack::default() });
            0
        });
    Ok(DryRun { history: counts, chunks })
}

/// As questions count it, or else as it is stored: a file that was undone is in no answer, but is there to be erased.
async fn count_play(reader: &Reader, filter: Filter) -> Result<ErasureCount, Problem> {
    let view = reader.view(filter.clone(), Detail::Outline).await?.counted_once(filter.window, None).await?;
    match count_in(&view).await? {
        ErasureCount { sessions: 0, .. } => {
            count_in(&reader.view(filter, Detail::Outline).await?.with_withdrawn()).await
        }
        counts => Ok(counts),
    }
}

async fn count_in(view: &View) -> Result<ErasureCount, Problem> {
    let (mut sessions, mut players, mut played_ms) = (HashSet::new(), HashSet::new(), 0);
    for source in view.sources() {
        for Listed { entry, .. } in view.index(source).await?.entries() {
            let Some(on) = view.window().intersection(entry.window) else { continue };
            sessions.insert(entry.session.id);
            players.insert(entry.session.player.clone());
            if entry.session.kind == Kind::Player {
                played_ms += on.to_ms - on.from_ms;
            }
        }
    }
    let (sessions, players) = (sessions.len() as u64, players.len() as u64);
    Ok(ErasureCount { sessions, players, played_ms, coverage: view.coverage() })
}
