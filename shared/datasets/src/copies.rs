//! Counts a record once, however often it was delivered. The store keeps every delivery, so that a file can be undone.

use std::hash::{BuildHasher, Hash};

use foldhash::{HashMap, HashSet, quality::FixedState};
use spoor_model::BackfillKey;

use crate::{DatasetId, DatasetRecord};

/// Two deliveries of a record that has a tick may be dated this far apart, as those of a path may.
pub const MAX_REDATING_MS: i64 = 15_000;

/// How a record came in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Delivery {
    /// `None` for live play.
    pub backfill: Option<BackfillKey>,
    /// How many equal records came before it in its request. Those are no copies of it.
    pub twin: u32,
    /// It came with neither a wall time nor a mark, so a retry would be stored too, and at another time.
    pub is_dated_on_arrival: bool,
}

/// Numbers the equal records of one request.
#[derive(Debug, Default)]
pub struct Twins(HashMap<u64, u32>);

impl Twins {
    /// Sets [`Delivery::twin`]. `group` tells the record's dataset, instance and surface from others.
    pub fn number(&mut self, group: impl Hash, record: &mut DatasetRecord) {
        let count = self.0.entry(FixedState::default().hash_one((group, record.time_ms, deed(record)))).or_default();
        record.delivery.twin = std::mem::replace(count, *count + 1);
    }
}

/// What all deliveries of a record agree on. Privacy may have taken `other` from some, so that is left out.
fn deed(record: &DatasetRecord) -> impl Hash + Eq + '_ {
    (record.tick.ok_or(record.time_ms), &record.player, record.location, &record.payload)
}

/// Keeps one delivery of each record: that of live play, or else the earliest. The records are of one dataset, instance
/// and surface, in order of time. The result holds for those whose neighbours within [`MAX_REDATING_MS`] are among them.
///
/// In a dataset of state, an equal record may put back what was removed since the first. So there the last of one
/// millisecond is kept, which ends in the same state, and at different times only a file's can be a copy.
pub fn drop_copies(dataset: DatasetId, records: &mut Vec<DatasetRecord>) {
    let (mut ids, kind) = (HashSet::default(), &*dataset);
    records.retain(|record| kind.id_of(record).is_none_or(|id| ids.insert(id)));
    let is_copy = if dataset.state().is_some() {
        copies(records, |own, it, is_earlier| {
            is_redated(own, it) || !is_earlier && (own.time_ms, &own.other) == (it.time_ms, &it.other)
        })
    } else {
        let is_file = |record: &DatasetRecord| record.delivery.backfill.is_some();
        copies(records, |own, it, is_earlier| (is_file(it), !is_earlier) < (is_file(own), true) && agree(it, own))
    };
    let mut is_copy = is_copy.into_iter();
    records.retain(|_| is_copy.next() == Some(false));
}

/// Which of those are a file's copies of live play, dated a little differently.
pub(crate) fn redated_from_live(records: &[DatasetRecord]) -> Vec<bool> {
    copies(records, |own, it, _| is_redated(own, it))
}

fn is_redated(copy: &DatasetRecord, live: &DatasetRecord) -> bool {
    let is_file_and_live = copy.delivery.backfill.is_some() && live.delivery.backfill.is_none();
    is_file_and_live && copy.time_ms != live.time_ms && agree(copy, live)
}

/// Which records give way to another of the same deed. `gives_way` gets the two, and whether the other is earlier.
fn copies(records: &[DatasetRecord], gives_way: impl Fn(&DatasetRecord, &DatasetRecord, bool) -> bool) -> Vec<bool> {
    let key = |number: usize| (deed(&records[number]), records[number].delivery.twin);
    let mut hashed = Vec::from_iter((0..records.len()).map(|it| (FixedState::default().hash_one(key(it)), it)));
    hashed.sort_unstable();
    let mut is_copy = vec![false; records.len()];
    for alike in hashed.chunk_by(|a, b| a.0 == b.0).filter(|alike| alike.len() > 1) {
        let is_exact = alike.iter().all(|(_, it)| is_dated_alike(&records[alike[0].1], &records[*it]));
        let reach_ms = if is_exact { 0 } else { MAX_REDATING_MS };
        for &(_, own) in alike {
            let time_ms = records[own].time_ms;
            let from = alike.partition_point(|(_, it)| records[*it].time_ms < time_ms - reach_ms);
            let mut near = alike[from..].iter().take_while(|(_, it)| records[*it].time_ms <= time_ms + reach_ms);
            is_copy[own] = near
                .any(|&(_, it)| it != own && gives_way(&records[own], &records[it], it < own) && key(it) == key(own));
        }
    }
    is_copy
}

/// Whether two deliveries of one record would have the very same time.
fn is_dated_alike(a: &DatasetRecord, b: &DatasetRecord) -> bool {
    a.delivery.backfill == b.delivery.backfill && !a.delivery.is_dated_on_arrival && !b.delivery.is_dated_on_arrival
}

/// Whether records of the same deed, at about the same time, are one. A file may come long after live play, and by
/// then privacy may keep the other player's name out of it.
fn agree(a: &DatasetRecord, b: &DatasetRecord) -> bool {
    let may_be_withheld = a.delivery.backfill != b.delivery.backfill && (a.other.is_none() || b.other.is_none());
    (a.other == b.other || may_be_withheld) && (a.time_ms == b.time_ms || !is_dated_alike(a, b))
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU64;

    use spoor_model::Tick;

    use super::*;

    /// A record's time, tick and other player.
    type Sent = (i64, Option<u64>, &'static str);

    /// The times that are left of some requests. Each has its backfill or 0, and its records.
    fn left(requests: &[(u64, &[Sent])], is_dated_on_arrival: bool) -> Vec<i64> {
        let mut records = Vec::new();
        for (backfill, sent) in requests {
            let (mut twins, backfill) = (Twins::default(), NonZeroU64::new(*backfill).map(BackfillKey));
            for (time_ms, tick, other) in *sent {
                let mut record = DatasetRecord {
                    time_ms: *time_ms,
                    tick: tick.and_then(Tick::new),
                    location: None,
                    player: "ada".parse().ok(),
                    other: other.parse().ok(),
                    payload: [].into(),
                    delivery: Delivery { backfill, twin: 0, is_dated_on_arrival },
                };
                twins.number((), &mut record);
                records.push(record);
            }
        }
        records.sort_by_key(|record| record.time_ms);
        drop_copies(crate::actions::DATASET, &mut records);
        records.iter().map(|record| record.time_ms).collect()
    }

    #[test]
    fn equal_records_in_one_request_all_count_and_a_second_delivery_adds_only_what_is_new() {
        let (one, other) = ((5, None, "bo"), (6, None, "bo"));
        assert_eq!(left(&[(0, &[one, one]), (0, &[one, one])], false), [5, 5]);
        assert_eq!(left(&[(0, &[one]), (1, &[one, one, other]), (2, &[other])], false), [5, 5, 6]);
    }

    #[test]
    fn a_tick_tells_a_copy_that_is_dated_a_little_differently_and_live_play_wins() {
        let at = |time_ms| [(time_ms, Some(60), "")];
        assert_eq!(left(&[(1, &at(1000)), (0, &at(16_000))], false), [16_000]);
        assert_eq!(left(&[(1, &at(1000)), (0, &at(16_001))], false), [1000, 16_001]);
        assert_eq!(left(&[(0, &at(1000)), (0, &at(2000))], true), [1000]);
        assert_eq!(left(&[(0, &at(1000)), (0, &at(2000))], false), [1000, 2000], "the game may be paused");
    }

    #[test]
    fn another_owner_makes_another_record_but_a_file_may_lack_the_name() {
        let of = |other| [(5, None, other)];
        assert_eq!(left(&[(0, &of("bo")), (0, &of("cy")), (0, &of("")), (0, &of("BO"))], false).len(), 3);
        assert_eq!(left(&[(0, &of("bo")), (1, &of(""))], false).len(), 1);
    }
}
