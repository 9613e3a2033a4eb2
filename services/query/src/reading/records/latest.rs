//! A page of records from the newest back.

use spoor_api::coverage::Coverage;
use spoor_datasets::{DatasetId, DatasetRecord};
use spoor_model::Window;
use spoor_paths::Filter;
use spoor_runtime::{Problem, now_ms};

use super::{
    page::{RecordCursor, RecordPage, numbered},
    scan::Sink,
};
use crate::{
    limits::Turn,
    reading::{history::Reader, source::Place},
};

const HOUR_MS: i64 = 3_600_000;

/// Records are read oldest first. So a page is sought in these stretches of time, each before the last, until it is full.
const STRETCHES_MS: [i64; 5] = [HOUR_MS, 24 * HOUR_MS, 7 * 24 * HOUR_MS, 60 * 24 * HOUR_MS, i64::MAX];

/// The latest so far, and one more than the limit, which tells where the next page begins.
struct Latest<F> {
    from: Option<RecordCursor>,
    limit: usize,
    keeps: F,
    found: Vec<(RecordCursor, DatasetRecord)>,
}

impl Reader {
    /// The last `limit` records that `keeps` accepts, from a cursor back. `keeps` runs on another thread.
    pub async fn latest_records(
        &self,
        dataset: DatasetId,
        filter: Filter,
        turn: &mut Turn<'_>,
        (from, limit): (Option<RecordCursor>, usize),
        keeps: impl Fn(&DatasetRecord) -> bool + Send + 'static,
    ) -> Result<(RecordPage, Coverage), Problem> {
        let mut to_ms = from.as_ref().map_or(i64::MAX, |from| from.time_ms).min(filter.window.to_ms);
        let (mut latest, mut coverage) = (Latest { from, limit, keeps, found: Vec::new() }, Coverage::default());
        for stretch_ms in STRETCHES_MS {
            if latest.found.len() > limit || to_ms < filter.window.from_ms {
                break;
            }
            let from_ms = to_ms.min(now_ms()).saturating_sub(stretch_ms).max(filter.window.from_ms);
            let view = self.records(dataset, Filter { window: Window { from_ms, to_ms }, ..filter.clone() }).await?;
            latest = view.scan(Some(&mut *turn), latest).await?;
            coverage.absorb(view.coverage());
            to_ms = from_ms.saturating_sub(1);
        }
        Ok((RecordPage::of(latest.found, limit), coverage))
    }
}

impl<F: Fn(&DatasetRecord) -> bool + Send + 'static> Sink for Latest<F> {
    fn window(&self) -> Window {
        Window { from_ms: self.found.get(self.limit).map_or(i64::MIN, |(last, _)| last.time_ms), ..Window::ALL }
    }

    fn add(&mut self, place: Place<'_>, mut records: Vec<DatasetRecord>) {
        records.retain(&self.keeps);
        let earlier = numbered(place, &records).filter(|(cursor, _)| self.from.as_ref().is_none_or(|it| cursor <= it));
        self.found.extend(earlier.map(|(cursor, record)| (cursor, record.clone())));
        self.found.sort_by(|a, b| b.0.cmp(&a.0));
        self.found.truncate(self.limit + 1);
    }
}
