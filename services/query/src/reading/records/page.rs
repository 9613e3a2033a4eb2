//! A page of records. Their order is by time, instance and surface, and then by acceptance, wherever they are stored.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use spoor_datasets::DatasetRecord;
use spoor_model::{InstanceId, Surface, Window};
use spoor_runtime::Problem;

use super::{RecordView, scan::Sink};
use crate::{limits::Turn, reading::source::Place};

/// A place in that order. It counts only the records that its question shows, so it tells nothing of hidden ones.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordCursor {
    pub(super) time_ms: i64,
    instance: InstanceId,
    surface: Surface,
    /// How many come before it in that millisecond and place.
    nth: usize,
}

pub struct ShownRecord {
    pub instance: InstanceId,
    pub surface: Surface,
    pub record: DatasetRecord,
}

pub struct RecordPage {
    pub records: Vec<ShownRecord>,
    /// Where the next page begins, if there is one.
    pub next: Option<RecordCursor>,
}

/// The earliest so far, and one more than the limit, which tells where the next page begins.
struct Earliest<F> {
    from: Option<RecordCursor>,
    limit: usize,
    keeps: F,
    found: Vec<(RecordCursor, DatasetRecord)>,
    slices: u32,
}

impl RecordView {
    /// The first `limit` records that `keeps` accepts, from a cursor on. `keeps` runs on another thread.
    pub async fn page(
        &self,
        turn: &mut Turn<'_>,
        from: Option<RecordCursor>,
        limit: usize,
        keeps: impl Fn(&DatasetRecord) -> bool + Send + 'static,
    ) -> Result<RecordPage, Problem> {
        let earliest = self.scan(Some(turn), Earliest { from, limit, keeps, found: Vec::new(), slices: 0 }).await?;
        Ok(RecordPage::of(earliest.found, limit))
    }
}

impl RecordPage {
    /// The first `limit` of those that were found.
    pub(super) fn of(mut found: Vec<(RecordCursor, DatasetRecord)>, limit: usize) -> Self {
        let next = found.get(limit).map(|(cursor, _)| cursor.clone());
        found.truncate(limit);
        let shown = |(RecordCursor { instance, surface, .. }, record)| ShownRecord { instance, surface, record };
        Self { records: found.into_iter().map(shown).collect(), next }
    }
}

/// Gives a place's records their cursors. They are in order, with all those of each millisecond.
pub(super) fn numbered<'a>(
    Place { instance, surface }: Place<'a>,
    records: &'a [DatasetRecord],
) -> impl Iterator<Item = (RecordCursor, &'a DatasetRecord)> {
    let moments = records.chunk_by(|a, b| a.time_ms == b.time_ms);
    moments.flat_map(|moment| moment.iter().enumerate()).map(move |(nth, record)| {
        (RecordCursor { time_ms: record.time_ms, instance: instance.clone(), surface: surface.clone(), nth }, record)
    })
}

impl<F: Fn(&DatasetRecord) -> bool + Send + 'static> Sink for Earliest<F> {
    fn window(&self) -> Window {
        Window {
            from_ms: self.from.as_ref().map_or(i64::MIN, |from| from.time_ms),
            to_ms: self.found.get(self.limit).map_or(i64::MAX, |(last, _)| last.time_ms),
        }
    }

    /// It grows, since a page that one slice has not filled is of records that are rare.
    fn appetite(&self) -> usize {
        ((self.limit + 1) << self.slices.min(15)).min(32_768)
    }

    fn add(&mut self, place: Place<'_>, mut records: Vec<DatasetRecord>) {
        records.retain(&self.keeps);
        let later =
            numbered(place, &records).filter(|(cursor, _)| self.from.as_ref().is_none_or(|from| from <= cursor));
        self.found.extend(later.take(self.limit + 1).map(|(cursor, record)| (cursor, record.clone())));
        self.found.sort_by(|a, b| a.0.cmp(&b.0));
        self.found.truncate(self.limit + 1);
        self.slices += 1;
    }
}

impl fmt::Display for RecordCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // No name has a control character.
        let place = BASE64_URL_SAFE_NO_PAD.encode(format!("{}\n{}", self.instance, self.surface));
        write!(f, "{}.{}.{place}", self.time_ms, self.nth)
    }
}

impl FromStr for RecordCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (time_ms, rest) = text.split_once('.')?;
            let (nth, place) = rest.split_once('.')?;
            let place = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(place).ok()?).ok()?;
            let (instance, surface) = place.split_once('\n')?;
            let (instance, surface) = (instance.parse().ok()?, surface.parse().ok()?);
            Some(Self { time_ms: time_ms.parse().ok()?, instance, surface, nth: nth.parse().ok()? })
        };
        read().ok_or("must be the `next` of an earlier answer")
    }
}
