//! Merges small neighbouring segments, so that a question reads few objects however old the cluster is.

use std::sync::Arc;

use spoor_store::{Catalog, Rewrite, Segment};

use super::{
    erasure::Unfinished,
    plan::{FULL, Job, MOST_SOURCES, Upkeep, weight},
    retention::Retention,
};

/// Fewer small segments than this are not worth a merge.
const FEWEST_MERGED: usize = 8;

/// Adds at most one merge for each surface. A merge also drops the points that are past `retention`.
pub fn plan(
    upkeep: &mut Upkeep,
    catalog: &Catalog,
    places: &[&[Arc<Segment>]],
    retention: Retention,
    is_damaged: impl Fn(&Segment) -> bool,
) {
    let erasures = Unfinished::of(catalog);
    for segments in places {
        let is_left_alone = |segment: &Arc<Segment>| {
            weight(segment) >= FULL
                || retention.has_expired(segment)
                || upkeep.is_rewriting(segment)
                || is_damaged(segment)
        };
        let runs = segments.split(is_left_alone);
        let pages = catalog.pages_beside(&segments[0]);
        // Loose segments are no neighbours if paged ones may lie between them.
        let are_apart = |one: &Segment, next: &Segment| {
            erasures.divides(one, next)
                || pages.iter().rev().any(|page| one.rank() < page.last_rank && page.outline.rank() < next.rank())
        };
        let mut small = runs.flat_map(|run| run.chunk_by(|one, next| !are_apart(one, next)));
        if let Some(sources) = small.find_map(worth_merging).map(<[_]>::to_vec) {
            let keep_from_s = retention.keep_from_s();
            upkeep.rewrite(Job::Merging, Rewrite { sources, keep_from_s, erasure: None, fold: None });
        }
    }
}

/// Neighbours whose merge is at least half as large again as the largest of them. So a point is rewritten only a
/// logarithmic number of times, and a surface has only a logarithmic number of small segments.
fn worth_merging(small: &[Arc<Segment>]) -> Option<&[Arc<Segment>]> {
    (0..small.len()).find_map(|first| {
        let (mut total, mut largest) = (0, 0);
        for (count, segment) in (1..=MOST_SOURCES).zip(&small[first..]) {
            (total, largest) = (total + weight(segment), largest.max(weight(segment)));
            let all = count == MOST_SOURCES || first + count == small.len();
            if total >= FULL || all && count >= FEWEST_MERGED && 2 * total >= 3 * largest {
                return Some(&small[first..first + count]);
            }
        }
        None
    })
}
