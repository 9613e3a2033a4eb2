//! Takes a partition's erasures through their stages: rewrite the segments, delete the old ones, scrub what is left.

use std::collections::HashSet;

use spoor_privacy::Erasure;
use spoor_store::{Catalog, Commit, Erasing, Rewrite, Segment, Stage, State};

use super::plan::{Findings, Job, MOST_SOURCES, Upkeep};

/// What an owner knows of its erasures beyond the catalog. One that starts afresh only repeats some work.
#[derive(Debug, Default)]
pub struct Progress {
    /// Segments that need no rewrite for the erasure with that number.
    clean: HashSet<(u64, String)>,
    /// Erasures of which the store has no trace left.
    scrubbed: HashSet<u64>,
    /// The stream holds nothing from before the latest erasure.
    pub is_stream_purged: bool,
}

impl Progress {
    pub fn committed(&mut self, commit: &Commit, findings: &Findings) {
        self.clean.extend(findings.clean.iter().cloned());
        self.clean.retain(|(number, _)| !commit.erasures.contains_key(number));
        self.scrubbed.extend(&findings.scrubbed);
        self.scrubbed.retain(|number| !commit.erasures.contains_key(number));
        if commit.erasures.values().any(|erasing| matches!(erasing.stage, Stage::Rewriting { .. })) {
            self.is_stream_purged = false;
        }
    }

    /// Adds the next step of each unfinished erasure. A segment that `must_wait` is not rewritten now, and keeps its
    /// erasure from finishing, because the data may still be in it.
    pub fn plan(&self, upkeep: &mut Upkeep, catalog: &Catalog, must_wait: impl Fn(&Segment) -> bool) {
        for Erasing { erasure, stage } in catalog.erasures().values() {
            match *stage {
                // One at a time, so that no segment is rewritten twice by one commit.
                Stage::Rewriting { commit } if upkeep.rewrites.is_empty() && upkeep.expired.is_empty() => {
                    self.rewrite(upkeep, catalog, erasure, commit, &must_wait);
                }
                Stage::Deleting { .. } if self.scrubbed.contains(&erasure.number) => {
                    upkeep.advanced.push(Erasing { erasure: erasure.clone(), stage: Stage::Done });
                }
                Stage::Deleting { commit }
                    if self.is_stream_purged
                        && catalog.garbage().iter().all(|garbage| garbage.segment.written_for() > commit) =>
                {
                    upkeep.scrub.get_or_insert_with(|| (catalog.clone(), Vec::new())).1.push(erasure.number);
                }
                _ => {}
            }
        }
    }

    /// The erasure covers what was stored up to `commit`.
    fn rewrite(
        &self,
        upkeep: &mut Upkeep,
        catalog: &Catalog,
        erasure: &Erasure,
        commit: u64,
        must_wait: impl Fn(&Segment) -> bool,
    ) {
        let dirty = catalog.places().flatten().filter(|segment| {
            segment.rank() <= commit
                && erasure.has_place(&segment.instance, &segment.surface)
                && erasure.window.overlaps(segment.reach())
                && !self.clean.contains(&(erasure.number, segment.name.clone()))
        });
        let (whole, in_part): (Vec<_>, Vec<_>) = dirty.partition(|segment| erasure.takes_all_of(segment.window));
        if whole.is_empty() && in_part.is_empty() {
            let stage = Stage::Deleting { commit: catalog.number() };
            upkeep.advanced.push(Erasing { erasure: erasure.clone(), stage });
        }
        upkeep.expired.extend(whole.into_iter().cloned());
        for segment in in_part.into_iter().filter(|segment| !must_wait(segment)).take(MOST_SOURCES) {
            let (sources, erasure) = (vec![segment.clone()], Some(erasure.clone()));
            upkeep.rewrite(Job::Erasure, Rewrite { sources, keep_from_s: 0, erasure, fold: None });
        }
    }
}

/// The stages of the erasures that are not done, which the other kinds of upkeep have to respect.
pub struct Unfinished(Vec<Stage>);

impl Unfinished {
    pub fn of(catalog: &Catalog) -> Self {
        Self(catalog.erasures().values().map(|erasing| erasing.stage).filter(|stage| *stage != Stage::Done).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether an erasure may be waiting for this removed segment to be deleted.
    pub fn awaits(&self, segment: &Segment) -> bool {
        self.0.iter().any(|stage| !is_after(segment, *stage))
    }

    /// Whether one segment is from before an erasure and the other from after it. Merged, both would be erased.
    pub fn divides(&self, one: &Segment, other: &Segment) -> bool {
        self.0.iter().any(|stage| is_after(one, *stage) != is_after(other, *stage))
    }
}

/// Whether a segment holds only what came after an erasure that is still rewriting.
fn is_after(segment: &Segment, stage: Stage) -> bool {
    matches!(stage, Stage::Rewriting { commit } if segment.rank() > commit)
}
