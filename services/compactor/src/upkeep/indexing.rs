//! Keeps the index by player up to date: adds the rows of new segments, moves rows on to their shards, and drops dead ones.

use std::sync::Arc;

use spoor_store::{Catalog, Page, PlayerIndex, Run, Segment};

use super::paging::Sizes;

/// Past this many removed segments with rows in the index, their runs are written anew at once.
const MOST_DEAD: usize = 16_384;

/// One step. It always writes the run of recent rows anew.
#[derive(Debug)]
pub struct Indexing {
    pub index: Arc<PlayerIndex>,
    /// The next segments to add are among these,
    pub loose: Vec<Arc<Segment>>,
    /// and in these, which are in order of their first names.
    pub pages: Vec<Arc<Page>>,
    /// Segments that were skipped, and are tried again.
    pub retried: Vec<Arc<Segment>>,
    pub flush: Flush,
    /// See [`Sizes::shard_bytes`].
    pub shard_bytes: u64,
}

/// Which shard is written anew, with its share of the recent rows.
#[derive(Debug)]
pub enum Flush {
    None,
    /// That with the largest share.
    Fullest,
    Shard(Arc<Run>),
}

impl Indexing {
    /// How many heads one step reads at most.
    pub const MOST_SEGMENTS: usize = 512;

    /// And how large they are together, unless the first is larger.
    pub const MOST_HEAD_BYTES: u64 = 1 << 20;

    fn new(index: &Arc<PlayerIndex>, flush: Flush, Sizes { shard_bytes, .. }: Sizes) -> Self {
        Self { index: index.clone(), loose: Vec::new(), pages: Vec::new(), retried: Vec::new(), flush, shard_bytes }
    }

    /// Writes one run anew, without its dead rows.
    pub fn cleaning(index: &Arc<PlayerIndex>, run: &Arc<Run>, sizes: Sizes) -> Self {
        Self::new(index, if run.keys.is_some() { Flush::Shard(run.clone()) } else { Flush::None }, sizes)
    }

    /// About the most that it holds: its rows, and what they are encoded to. A row takes a few times what its entry does.
    pub fn memory_bytes(&self) -> u64 {
        let shards = self.index.shards.iter().filter(|_| !matches!(self.flush, Flush::None));
        let runs = self.index.recent.iter().chain(shards.max_by_key(|shard| shard.row_bytes));
        let heads = self.loose.iter().chain(&self.retried).map(|segment| u64::from(segment.head_bytes)).sum::<u64>();
        let heads = if self.pages.is_empty() { heads.min(Self::MOST_HEAD_BYTES) } else { Self::MOST_HEAD_BYTES };
        2 * runs.map(|run| run.row_bytes).sum::<u64>() + 16 * heads
    }

    /// The next step, if one is needed. A few new segments wait until it `is_time`, so that they do not double the
    /// commits. Dead rows are dropped from the runs that were written before `stale_ms`.
    pub fn plan(
        catalog: &Catalog,
        sizes: Sizes,
        is_time: bool,
        stale_ms: i64,
        is_damaged: impl Fn(&Segment) -> bool,
    ) -> Option<Self> {
        let index = catalog.index();
        if !index.is_begun() && catalog.segment_count() / 2 < sizes.loose {
            return None;
        }
        // Each step writes the recent rows, and a shard is written for its share of them. This balances the two.
        let most_recent = sizes.shard_bytes / 32 * index.shards.len().clamp(1, 16) as u64;
        if index.recent.as_ref().is_some_and(|recent| recent.row_bytes > most_recent) {
            return Some(Self::new(index, Flush::Fullest, sizes));
        }
        let is_crowded = index.dead_segments() > MOST_DEAD;
        let is_due = |run: &&Arc<Run>| is_crowded || run.written_ms < stale_ms;
        if index.runs().any(|run| is_due(&run))
            && let Some(run) = index.stale_runs().into_iter().find(is_due)
        {
            return Some(Self::cleaning(index, run, sizes));
        }

        let is_new = |name: &str| !index.indexed.has_passed(name);
        let mut step = Self::new(index, Flush::None, sizes);
        step.loose.extend(catalog.places().flatten().filter(|segment| is_new(&segment.name)).cloned());
        step.pages.extend(catalog.pages().filter(|page| is_new(&page.names.1)).cloned());
        step.pages.sort_by(|a, b| a.names.cmp(&b.names));
        // The index goes by names, and cannot pass those in a page that cannot be read.
        if step.pages.iter().any(|page| is_damaged(&page.outline)) {
            return None;
        }
        let retried = index.indexed.skipped.iter().filter(|segment| !is_damaged(segment));
        step.retried.extend(retried.take(Self::MOST_SEGMENTS).cloned());
        let count = step.loose.len() + step.retried.len() + step.pages.iter().map(|page| page.count).sum::<usize>();
        (count >= Self::MOST_SEGMENTS || count > 0 && is_time).then_some(step)
    }
}
