//! Counts what an erasure would take.

use std::collections::HashSet;

use axum::http::StatusCode;
use futures_util::future::try_join_all;
use spoor_api::{
    coverage::{Lack, LackReason},
    privacy::{DryRun, ErasureCount},
};
use spoor_bus::Detail;
use spoor_datasets::DatasetId;
use spoor_model::{Kind, PlayerId};
use spoor_paths::Filter;
use spoor_privacy::{Erasure, NameHash};
use spoor_runtime::Problem;

use crate::reading::{Listed, Reader, RecordView, View};

/// Erasures have only the hash of their player's name, so `target` says the same with the name.
pub async fn count(reader: &Reader, target: Filter, erasures: &[Erasure]) -> Result<DryRun, Problem> {
    let mut counts = count_history(reader, &target).await?;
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

#[derive(Default)]
struct Tally {
    counts: ErasureCount,
    players: HashSet<PlayerId>,
}

/// As questions count it, or else as it is stored: a file that was undone is in no answer, but is there to be erased.
async fn count_history(reader: &Reader, filter: &Filter) -> Result<ErasureCount, Problem> {
    let (paths, records) = tokio::try_join!(reader.view(filter.clone(), Detail::Outline), records(reader, filter))?;
    let paths = match paths.counted_once(filter.window, None).await {
        // What is too large to reconcile must still be erasable.
        Err(problem) if problem.status == StatusCode::UNPROCESSABLE_ENTITY => {
            reader.view(filter.clone(), Detail::Outline).await?
        }
        counted => counted?,
    };
    let counts = count_in(&paths, &records, filter).await?;
    if !counts.is_empty() {
        return Ok(counts);
    }
    let records = Vec::from_iter(records.into_iter().map(RecordView::with_withdrawn));
    count_in(&reader.view(filter.clone(), Detail::Outline).await?.with_withdrawn(), &records, filter).await
}

/// Those of every dataset that name the filter's player in any way.
async fn records(reader: &Reader, filter: &Filter) -> Result<Vec<RecordView>, Problem> {
    let about = filter.player.as_ref().map(|player| reader.about([NameHash::of(player.as_str())]));
    let reader = about.as_ref().unwrap_or(reader);
    let views = DatasetId::all().map(|dataset| reader.records(dataset, Filter { player: None, ..filter.clone() }));
    Ok(try_join_all(Vec::from_iter(views)).await?.into_iter().map(|view| view.naming(filter.player.clone())).collect())
}

async fn count_in(paths: &View, records: &[RecordView], filter: &Filter) -> Result<ErasureCount, Problem> {
    let (mut tally, mut sessions) = (Tally::default(), HashSet::new());
    for source in paths.sources() {
        for Listed { entry, .. } in paths.index(source).await?.entries() {
            let Some(on) = paths.window().intersection(entry.window) else { continue };
            sessions.insert(entry.session.id);
            tally.players.insert(entry.session.player.clone());
            if entry.session.kind == Kind::Player {
                tally.counts.played_ms += on.to_ms - on.from_ms;
            }
        }
    }
    tally.counts.coverage = paths.coverage();
    for view in records {
        let (player, is_tags) = (filter.player.clone(), view.dataset() == spoor_datasets::tags::DATASET);
        let counting = view.fold(None, tally, move |tally, _, record| {
            if is_tags {
                tally.counts.tags += 1;
            } else if player.is_none() || record.player == player {
                tally.counts.records += 1;
                tally.players.extend(record.player.clone());
            } else {
                tally.counts.mentions += 1;
            }
        });
        tally = counting.await?;
        view.coverage().lacks.into_iter().for_each(|lack| tally.counts.coverage.add(lack));
    }
    Ok(ErasureCount { sessions: sessions.len() as u64, players: tally.players.len() as u64, ..tally.counts })
}
