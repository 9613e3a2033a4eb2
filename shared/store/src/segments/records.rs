//! Segments of records: one `.records` object. Only the records' envelopes are read here, whatever the dataset.

use std::{io, sync::Arc};

use spoor_datasets::{DatasetRecord, Records};
use spoor_model::{Kind, Window, stable_hash, wire::DecodeError};
use spoor_paths::SessionId;
use spoor_privacy::Erasure;

use super::{
    format::{Cut, Encoded, Kept, RewriteError, SegmentFormat, Source, Span},
    segment::Segment,
};

pub struct RecordsFormat;

impl SegmentFormat for RecordsFormat {
    fn describe(&self, name: &str, head: &[u8]) -> Result<Segment, DecodeError> {
        Ok(Segment { name: name.into(), ..describe(&Records::decode(head)?, head) })
    }

    fn spans(&self, segment: &Arc<Segment>, head: &[u8]) -> Result<Vec<Span>, DecodeError> {
        Ok(Records::decode(head)?.records.iter().map(|record| span(record, segment)).collect())
    }

    fn is_touched(&self, head: &[u8], erasure: &Erasure) -> Result<bool, DecodeError> {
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
                .filter(|record| record.time_ms >= i64::from(cut.keep_from_s) * 1000)
                .filter_map(|record| cut.erasures.iter().try_fold(record, DatasetRecord::without))
                .filter(|record| (cut.keeps)(&span(record, segment)) == Kept::All);
            merged.get_or_insert(decoded).records.extend(left);
        }
        let encoded = merged.filter(|merged| !merged.records.is_empty()).as_ref().map(encode).transpose();
        encoded.map_err(|cause| RewriteError::unreadable(&sources[0].segment, 0, DecodeError::damaged(cause)))
    }
}

pub fn encode(records: &Records) -> io::Result<Encoded> {
    let object = records.encode()?;
    Ok((describe(records, &object), vec![object.into()]))
}

pub fn decode(segment: &Segment, object: &[u8]) -> Result<Records, DecodeError> {
    let records = Records::decode(object)?;
    segment.check_head(checksum(object)).map(|()| records)
}

fn describe(Records { dataset, instance, surface, records }: &Records, object: &[u8]) -> Segment {
    let window = records.iter().map(|record| Window::at(record.time_ms)).reduce(Window::union).unwrap_or(Window::at(0));
    Segment {
        name: String::new(),
        dataset: Some(*dataset),
        instance: instance.clone(),
        surface: surface.clone(),
        window,
        first_start_ms: window.from_ms,
        first_ended_start_ms: None,
        bytes: object.len() as u64,
        head_bytes: object.len() as u32,
        head_checksum: checksum(object),
        positions_bytes: 0,
        positions_checksum: 0,
        record_bytes: Some(records.iter().map(|record| record.memory_bytes() as u64).sum()),
        first_commit: None,
    }
}

/// The one that the object ends with.
fn checksum(object: &[u8]) -> u32 {
    object.last_chunk().copied().map_or(0, u32::from_le_bytes)
}

/// The hash leaves out [`DatasetRecord::other`], since an erasure may have taken that from one copy.
fn span(record: &DatasetRecord, segment: &Arc<Segment>) -> Span {
    let player = record.player.as_ref().map_or("", |player| player.as_str());
    Span {
        session: SessionId(stable_hash(&[&record.time_ms.to_le_bytes(), player.as_bytes(), &record.payload])),
        first: 0,
        last: 0,
        ends: true,
        window: Window::at(record.time_ms),
        player: record.player.clone(),
        kind: Kind::Player,
        segment: segment.clone(),
    }
}
