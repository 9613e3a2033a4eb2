//! Decides which blocks and records a question gets. Every record passes the privacy filter here.

use spoor_datasets::{Area, Block, DatasetId, DatasetRecord, Entry, Index, drop_copies};
use spoor_model::{PlayerId, Window, wire::DecodeError};
use spoor_privacy::Erasure;

use crate::reading::shown::Shown;

#[derive(Clone)]
pub struct Sieve {
    pub dataset: DatasetId,
    pub shown: Shown,
    pub area: Option<Area>,
    pub named: Option<PlayerId>,
}

impl Sieve {
    pub fn new(dataset: DatasetId, shown: Shown) -> Self {
        Self { dataset, shown, area: None, named: None }
    }

    /// Whether an entry's records are of the filter's player, and of live play or a backfill that counts.
    pub fn counts(&self, entry: &Entry) -> bool {
        !entry.is_mention
            && (self.shown.filter.player.is_none() || self.shown.filter.player == entry.player)
            && entry.backfill.is_none_or(|backfill| !self.shown.withdrawn.contains(&backfill))
    }

    /// The numbers of the blocks that may hold a record of `window` that passes.
    pub fn blocks(&self, index: &Index, window: Window) -> Vec<usize> {
        let wanted = Vec::from_iter(index.entries.iter().map(|it| it.window.overlaps(window) && self.counts(it)));
        let is_named = |number: &u32| index.entries[*number as usize].player == self.named;
        let may_hold = |block: &Block| {
            block.window.overlaps(window)
                && self.shown.has_time(Window::at(block.window.from_ms))
                && self.area.is_none_or(|area| block.bounds.is_some_and(|bounds| bounds.overlaps(area)))
                && block.entries.iter().any(|number| wanted[*number as usize])
                && (self.named.is_none() || block.entries.iter().any(is_named))
        };
        (0..index.blocks.len()).filter(|number| may_hold(&index.blocks[*number])).collect()
    }

    /// What the erasures leave of a block's records in `window`. They have yet to pass [`Self::finish`].
    pub fn decode(
        &self,
        (index, block): (&Index, &Block),
        bytes: &[u8],
        window: Window,
        erasures: &[Erasure],
    ) -> Result<Vec<DatasetRecord>, DecodeError> {
        let counts = Vec::from_iter(index.entries.iter().map(|entry| self.counts(entry)));
        let records = index.decode_block(block, bytes, |entry, time_ms, location| {
            counts[entry]
                && window.overlaps(Window::at(time_ms))
                && self.shown.has_time(Window::at(time_ms))
                && self.area.is_none_or(|area| location.is_some_and(|location| location.touches(area)))
        })?;
        Ok(records.into_iter().filter_map(|record| erasures.iter().try_fold(record, DatasetRecord::without)).collect())
    }

    /// What is shown of `window`, given one place's records in and round it, in order.
    pub fn finish(&self, mut records: Vec<DatasetRecord>, window: Window) -> Vec<DatasetRecord> {
        drop_copies(self.dataset, &mut records);
        let mut shows = self.shown.privacy.shows();
        let is_in_time = |record: &DatasetRecord| {
            let moment = Window::at(record.time_ms);
            window.overlaps(moment) && !self.shown.between.iter().any(|between| between.overlaps(moment))
        };
        (records.into_iter().filter(is_in_time))
            .filter_map(|record| record.without_players(|player| !shows(player)))
            .filter(|record| self.named.is_none() || record.player == self.named || record.other == self.named)
            .collect()
    }
}
