//! Removes the points that are older than the operator wants to keep.

use std::sync::Arc;

use spoor_datasets::Fold;
use spoor_model::WorldId;
use spoor_store::{Catalog, Page, Rewrite, Segment};

use super::plan::{FULL, Job, MOST_SOURCES, Upkeep, weight};

const DAY_MS: i64 = 86_400_000;

/// The limit of retention at one moment. By default, all is kept.
#[derive(Debug, Clone, Copy, Default)]
pub struct Retention {
    /// Older points may go. It is a whole second, since `.positions` has no finer times.
    cutoff_ms: i64,
    /// A segment is cut only once it reaches back to here, or it would be rewritten all the time.
    overdue_ms: i64,
}

impl Retention {
    pub fn new(retention_ms: i64, now_ms: i64) -> Self {
        let cutoff_ms = (now_ms - retention_ms).max(0) / 1000 * 1000;
        Self { cutoff_ms, overdue_ms: cutoff_ms - Self::slack_ms(Some(retention_ms)) }
    }

    pub fn keep_from_s(self) -> u32 {
        (self.cutoff_ms / 1000) as u32
    }

    pub fn has_expired(self, segment: &Segment) -> bool {
        segment.window.to_ms < self.cutoff_ms && !segment.holds_state()
    }

    /// Whether any of a segment may go.
    pub fn reaches(self, segment: &Segment) -> bool {
        segment.window.from_ms < self.cutoff_ms
    }

    /// Whether a page has a segment that is to be removed or cut.
    pub fn is_due(self, page: &Page) -> bool {
        page.first_end_ms < self.cutoff_ms || page.outline.window.from_ms < self.overdue_ms
    }

    /// How long what is past the limit may stay, with or without one.
    pub fn slack_ms(retention_ms: Option<i64>) -> i64 {
        retention_ms.map_or(DAY_MS, |retention_ms| (retention_ms / 10).min(DAY_MS))
    }

    /// Removes the segments that are too old as a whole. They need not be read, so this cannot fail.
    pub fn expire(self, upkeep: &mut Upkeep, places: &[&[Arc<Segment>]]) {
        upkeep.expired.extend(places.iter().copied().flatten().filter(|segment| self.has_expired(segment)).cloned());
    }

    /// Cuts the old points out of at most one segment for each surface, or folds the surface's state.
    pub fn cut(
        self,
        upkeep: &mut Upkeep,
        catalog: &Catalog,
        places: &[&[Arc<Segment>]],
        is_damaged: impl Fn(&Segment) -> bool,
    ) {
        let is_overdue = |segment: &Segment| {
            segment.window.from_ms < self.overdue_ms && !self.has_expired(segment) && !is_damaged(segment)
        };
        for &segments in places {
            let rewrite = if segments[0].holds_state() {
                let log = catalog.instances().find(|(instance, _)| **instance == segments[0].instance);
                let fold = self.fold(segments, log.map(|(_, log)| log.worlds.timeline()).unwrap_or_default());
                fold.filter(|rewrite| !rewrite.sources.iter().any(|segment| is_damaged(segment)))
            } else {
                let sources = segments.iter().find(|segment| is_overdue(segment)).map(|segment| vec![segment.clone()]);
                sources.map(|sources| Rewrite { sources, keep_from_s: self.keep_from_s(), erasure: None, fold: None })
            };
            rewrite.into_iter().for_each(|rewrite| upkeep.rewrite(Job::Retention, rewrite));
        }
    }

    /// A fold needs every segment that reaches back past its limit. Where those are too many, it takes an earlier
    /// limit, and the next one goes on from there.
    fn fold(self, segments: &[Arc<Segment>], worlds: Vec<(WorldId, i64)>) -> Option<Rewrite> {
        let first_ms = segments.iter().filter_map(|segment| unfolded_ms(segment, &worlds)).min();
        let first_ms = first_ms.filter(|first_ms| *first_ms < self.overdue_ms)?;
        let mut later = Vec::from_iter(segments.iter().filter(|segment| segment.window.from_ms > first_ms));
        later.sort_by_key(|segment| segment.window.from_ms);
        let mut total = 0;
        let left_out = later.into_iter().enumerate().find(|(count, segment)| {
            total += weight(segment);
            total > FULL || *count == MOST_SOURCES / 2
        });
        let before_ms = left_out.map_or(i64::MAX, |(_, segment)| segment.window.from_ms).min(self.cutoff_ms);
        let sources = segments.iter().filter(|segment| segment.window.from_ms < before_ms).cloned().collect();
        Some(Rewrite { sources, keep_from_s: 0, erasure: None, fold: Some(Fold { before_ms, worlds }) })
    }
}

/// The first time that bears on a segment of state and that no fold has seen: that of a record, or of a world's end.
/// Without one, what is left in it stays for good and is not read again.
fn unfolded_ms(segment: &Segment, worlds: &[(WorldId, i64)]) -> Option<i64> {
    let from_ms = segment.folded_ms.unwrap_or(i64::MIN).max(segment.window.from_ms);
    if from_ms <= segment.window.to_ms {
        return Some(from_ms);
    }
    worlds.iter().skip(1).map(|(_, start_ms)| start_ms - 1).find(|end_ms| *end_ms >= from_ms)
}

#[cfg(test)]
mod tests {
    use spoor_model::Window;

    use super::*;

    fn segment(from_ms: i64, to_ms: i64, folded_ms: Option<i64>, bytes: u64) -> Arc<Segment> {
        Arc::new(Segment {
            name: String::new(),
            dataset: Some(spoor_datasets::tags::DATASET),
            instance: "7".parse().unwrap(),
            surface: "nauvis".parse().unwrap(),
            window: Window { from_ms, to_ms },
            first_start_ms: from_ms,
            first_ended_start_ms: None,
            bytes: 0,
            head_bytes: 0,
            head_checksum: 0,
            positions_bytes: 0,
            positions_checksum: 0,
            record_bytes: Some(bytes),
            folded_ms,
            first_commit: None,
        })
    }

    /// The limit of the next fold, and the number of its sources.
    fn planned(segments: &[Arc<Segment>], reset_ms: i64) -> Option<(i64, usize)> {
        let worlds = vec![("a".parse().unwrap(), 0), ("b".parse().unwrap(), reset_ms)];
        let rewrite = Retention { cutoff_ms: 100, overdue_ms: 90 }.fold(segments, worlds)?;
        Some((rewrite.fold?.before_ms, rewrite.sources.len()))
    }

    #[test]
    fn what_a_fold_has_left_is_read_again_only_for_later_records_or_the_end_of_a_world() {
        let left = segment(1, 5, Some(50), 1);
        assert_eq!(planned(&[left.clone(), segment(95, 200, None, 1)], 20), None);
        assert_eq!(planned(&[left.clone(), segment(200, 300, None, 1), segment(2, 3, None, 1)], 20), Some((100, 2)));
        assert_eq!(planned(&[left], 60), Some((100, 1)));
    }

    #[test]
    fn a_long_history_is_folded_in_steps() {
        let full = [10, 20, 30, 40].map(|from_ms| segment(from_ms, from_ms + 9, None, FULL));
        assert_eq!(planned(&full, 500), Some((30, 2)));
    }
}
