//! The upkeep that goes with one commit, the limits on it, and what came of it.

use std::{collections::HashSet, sync::Arc};

use spoor_store::{Catalog, Erasing, Part, PlayerIndex, Rewrite, Segment};

use super::{erasure::Search, indexing::Indexing, paging::Repaging};

/// The [`weight`] of a full segment, which has about a quarter of a million points.
pub const FULL: u64 = 4 << 20;

/// What one commit may rewrite. It bounds the memory, and how long new sessions wait behind it.
const MOST_WEIGHT: u64 = 3 * FULL;
pub const MOST_SOURCES: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Job {
    Erasure,
    Retention,
    Merging,
    Paging,
    Indexing,
}

/// The housekeeping that goes with one commit.
#[derive(Debug, Default)]
pub struct Upkeep {
    pub rewrites: Vec<(Job, Rewrite)>,
    /// Segments that are past retention, or erased, as a whole.
    pub expired: Vec<Arc<Segment>>,
    /// Segments that were removed longer ago than any question may run.
    pub deletable: Vec<Arc<Segment>>,
    /// Likewise, pages and runs.
    pub deletable_parts: Vec<Part>,
    pub repagings: Vec<Repaging>,
    pub indexing: Option<(Job, Indexing)>,
    /// An erasure whose player is to be looked up in this index.
    pub search: Option<(Search, Arc<PlayerIndex>)>,
    /// Erasures that enter their next stage.
    pub advanced: Vec<Erasing>,
    /// The erasures whose last traces are to be removed from the store, as of this catalog.
    pub scrub: Option<(Catalog, Vec<u64>)>,
    /// The sources of the rewrites, by name, and their weight.
    sources: HashSet<String>,
    weight: u64,
}

/// What the writer learnt while it carried out an [`Upkeep`].
#[derive(Debug, Default)]
pub struct Findings {
    /// Segments and pages that cannot be read.
    pub damaged: Vec<String>,
    /// Segments and pages that hold nothing of the erasure with that number.
    pub clean: Vec<(u64, String)>,
    /// What the index has told.
    pub searches: Vec<Search>,
    /// Erasures of which the store has no trace left.
    pub scrubbed: Vec<u64>,
    /// Jobs that were given up because a request to the store failed.
    pub failed: Vec<Job>,
}

impl Upkeep {
    pub fn is_empty(&self) -> bool {
        !self.changes_catalog() && self.deletable.is_empty() && self.deletable_parts.is_empty() && self.scrub.is_none()
    }

    pub fn changes_catalog(&self) -> bool {
        self.has_work() || !self.advanced.is_empty()
    }

    /// Whether anything is to be done to segments, pages or the index.
    pub fn has_work(&self) -> bool {
        !(self.rewrites.is_empty() && self.expired.is_empty() && self.repagings.is_empty())
            || self.indexing.is_some()
            || self.search.is_some()
    }

    /// Whether retention may take something, as it also does in passing when segments are merged.
    pub fn expires_history(&self) -> bool {
        let mut rewrites = self.rewrites.iter().filter(|(_, it)| !it.sources.iter().any(|it| it.instance.is_audit()));
        self.expired.iter().any(|segment| !segment.instance.is_audit())
            || rewrites.any(|(_, rewrite)| {
                let is_old = |source: &Arc<Segment>| source.window.from_ms < i64::from(rewrite.keep_from_s) * 1000;
                rewrite.fold.is_some() || rewrite.sources.iter().any(is_old)
            })
    }

    /// Adds a rewrite, if the commit has room for it. There is always room for the first.
    pub fn rewrite(&mut self, job: Job, rewrite: Rewrite) {
        let total = self.weight + rewrite.sources.iter().map(|segment| weight(segment)).sum::<u64>();
        let fits = total <= MOST_WEIGHT && self.sources.len() + rewrite.sources.len() <= MOST_SOURCES;
        if fits || self.rewrites.is_empty() {
            self.weight = total;
            self.sources.extend(rewrite.sources.iter().map(|segment| segment.name.clone()));
            self.rewrites.push((job, rewrite));
        }
    }

    pub fn is_rewriting(&self, segment: &Segment) -> bool {
        self.sources.contains(&segment.name)
    }
}

/// Roughly the bytes of its points as `.positions`, whether or not they are a camera's. Its index counts so heavily
/// that a merged segment never has more pieces than a `.positions` object has ids. Records weigh their memory.
pub fn weight(segment: &Segment) -> u64 {
    let of_paths = segment.positions_bytes.max(segment.bytes * 4) + u64::from(segment.head_bytes) * 16;
    segment.record_bytes.unwrap_or(of_paths)
}
