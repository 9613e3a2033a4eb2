//! Segments of records: one `.records` object. Only the records' envelopes are read here, whatever the dataset.

use std::{io, sync::Arc};

use spoor_datasets::{DatasetRecord, Entry, Fold, Index, Records};
use spoor_model::{
    Kind, Window, stable_hash,
    wire::{DecodeError, put_int, put_uint},
};
use spoor_paths::SessionId;
use spoor_privacy::Erasure;

use super::{
    format::{Cut, Encoded, Kept, RewriteError, SegmentFormat, Source, Span},
    segment::Segment,
};

pub struct RecordsFormat;

impl SegmentFormat for RecordsFormat {
    fn describe(&self, name: &str, head: &[u8]) -> Result<Segment, DecodeError> {
        Ok(Segment { name: name.into(), ..describe(&Index::decode(head)?) })
    }

    fn spans(&self, segment: &Arc<Segment>, object: &[u8]) -> Result<Vec<Span>, DecodeError> {
        Ok(Records::decode(object)?.records.iter().map(|record| span(record, segment)).collect())
    }

    fn is_touched(&self, head: &[u8], erasure: &Erasure) -> Result<bool, DecodeError> {
        let index = Index::decode(head)?;
        let is_concerned = |entry: &Entry| {
            erasure.window.overlaps(entry.window)
                && erasure.has_player(entry.player.as_ref().map_or("", |it| it.as_str()))
        };
        let may_be = index.entries.iter().any(is_concerned);
        if !may_be || head.len() == index.head_bytes as usize {
            return Ok(may_be);
        }
        Ok(Records::decode(head)?.records.into_iter().any(|record| record.clone().without(erasure) != Some(record)))
    }

    fn check(&self, segment: &Segment, _: usize, object: &[u8]) -> Result<(), DecodeError> {
        decode(segment, object).map(drop)
    }

    fn rewrite(&self, sources: &[Source], cut: &Cut<'_>) -> Result<Option<Encoded>, RewriteError> {
        let mut merged: Option<Records> = None;
        for Source { segment, objects } in sources {
            let mut decoded =
                decode(segment, &objects[0]).map_err(|cause| RewriteError::unreadable(segment, 0, cause))?;
            let left = std::mem::take(&mut decoded.records)
                .into_iter()
                .filter(|record| segment.holds_state() || record.time_ms >= i64::from(cut.keep_from_s) * 1000)
                .filter_map(|record| cut.erasures.iter().try_fold(record, DatasetRecord::without))
                .filter(|record| (cut.keeps)(&span(record, segment)) == Kept::All);
            merged.get_or_insert(decoded).records.extend(left);
        }
        let encoded = merged.filter(|merged| !merged.records.is_empty()).as_ref().map(encode).transpose();
        encoded.map_err(|cause| RewriteError::unreadable(&sources[0].segment, 0, DecodeError::damaged(cause)))
    }
}

/// What is left of each source, which are segments of one dataset of state.
pub fn fold(sources: &[Source], fold: &Fold) -> Result<Vec<Option<Encoded>>, RewriteError> {
    let decoded = sources.iter().map(|Source { segment, objects }| {
        decode(segment, &objects[0]).map_err(|cause| RewriteError::unreadable(segment, 0, cause))
    });
    let mut decoded = decoded.collect::<Result<Vec<_>, _>>()?;
    let mut lists = Vec::from_iter(decoded.iter_mut().map(|it| std::mem::take(&mut it.records)));
    if let Some(dataset) = decoded.first().and_then(|first| first.dataset.state()) {
        fold.apply(dataset, &mut lists);
    }
    let left = decoded.into_iter().zip(lists).zip(sources).map(|((emptied, records), source)| {
        let encoded = (!records.is_empty()).then(|| encode(&Records { records, ..emptied })).transpose();
        let encoded =
            encoded.map_err(|cause| RewriteError::unreadable(&source.segment, 0, DecodeError::damaged(cause)));
        Ok(encoded?.map(|(segment, objects)| (Segment { folded_ms: Some(fold.before_ms), ..segment }, objects)))
    });
    left.collect()
}

pub fn encode(records: &Records) -> io::Result<Encoded> {
    let object = records.encode()?;
    Ok((describe(&Index::decode(&object).map_err(io::Error::other)?), vec![object.into()]))
}

fn decode(segment: &Segment, object: &[u8]) -> Result<Records, DecodeError> {
    segment.check_head(Index::decode(object)?.checksum)?;
    Records::decode(object)
}

fn describe(index: &Index) -> Segment {
    Segment {
        name: String::new(),
        dataset: Some(index.dataset),
        instance: index.instance.clone(),
        surface: index.surface.clone(),
        window: index.window(),
        first_start_ms: index.window().from_ms,
        first_ended_start_ms: None,
        bytes: index.object_bytes(),
        head_bytes: index.head_bytes,
        head_checksum: index.checksum,
        positions_bytes: 0,
        positions_checksum: 0,
        record_bytes: Some(index.record_bytes()),
        folded_ms: None,
        first_commit: None,
    }
}

/// The hash leaves out [`DatasetRecord::other`], since an erasure may have taken that from one copy.
fn span(record: &DatasetRecord, segment: &Arc<Segment>) -> Span {
    let (player, mut numbers) = (record.player.as_ref().map_or("", |player| player.as_str()), Vec::with_capacity(64));
    put_int(&mut numbers, record.time_ms);
    put_uint(&mut numbers, record.tick.map_or(0, |tick| tick.get() + 1));
    put_uint(&mut numbers, record.delivery.backfill.map_or(0, |key| key.0.get()));
    put_uint(&mut numbers, record.delivery.twin.into());
    record.location.iter().for_each(|location| location.put(&mut numbers));
    Span {
        session: SessionId(stable_hash(&[&numbers, player.as_bytes(), &record.payload])),
        first: 0,
        last: 0,
        ends: true,
        window: Window::at(record.time_ms),
        player: record.player.clone(),
        kind: Kind::Player,
        segment: segment.clone(),
    }
}
