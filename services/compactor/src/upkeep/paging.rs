//! Moves settled segments into pages, so that commits and memory do not grow with history.
//!
//! All other upkeep works on loose segments. Retention and erasure first take out of a page the ones that they need.

use std::sync::Arc;

use spoor_store::{Catalog, Page, Segment};

use super::{
    erasure::Search,
    plan::{Job, Upkeep},
    retention::Retention,
};

/// How many pages one commit may write anew.
const MOST_REPAGED: usize = 16;

/// Nothing is taken out of pages while this many removed segments wait to be deleted, since those are in memory too.
const MOST_GARBAGE: usize = 16_384;

/// How large the parts of a catalog grow.
#[derive(Debug, Clone, Copy)]
pub struct Sizes {
    /// A surface keeps this many of its newest segments loose, so that they can be merged.
    pub loose: usize,
    /// The segments in a page.
    pub page: usize,
    /// The rows in a shard of the index, before they are compressed.
    pub shard_bytes: u64,
}

impl Sizes {
    /// Merging leaves a surface no more than about 16 small segments in a row.
    pub const USUAL_LOOSE: usize = 24;

    /// Fewer loose segments than usual make pages and shards tiny too, so that a test soon has many.
    pub fn keeping_loose(loose: usize) -> Self {
        let scale = loose.min(Self::USUAL_LOOSE);
        Self { loose, page: (2 * scale.pow(2)).min(1024), shard_bytes: (scale.pow(3) as u64 * 1024).min(8 << 20) }
    }
}

/// Writing a page anew, or a first one.
#[derive(Debug)]
pub struct Repaging {
    pub job: Job,
    pub page: Option<Arc<Page>>,
    /// Loose segments that join it.
    pub adding: Vec<Arc<Segment>>,
    pub taking: Taking,
    /// See [`Sizes::page`].
    pub most: usize,
}

/// Which of a page's segments become loose.
#[derive(Debug, Clone)]
pub enum Taking {
    None,
    /// Those that reach back past the limit.
    Old(Retention),
    /// Those that an erasure may change.
    Erased(Arc<Search>),
}

/// Pages all but the newest segments of each surface that has twice as many as it keeps loose.
pub fn plan(
    upkeep: &mut Upkeep,
    catalog: &Catalog,
    places: &[&[Arc<Segment>]],
    (sizes, retention): (Sizes, Retention),
    is_damaged: impl Fn(&Segment) -> bool,
) {
    // A fold needs all of a surface's state.
    for segments in places.iter().filter(|segments| segments.len() / 2 >= sizes.loose && !segments[0].holds_state()) {
        // A merge that is due comes first, since nothing in a page is merged.
        if upkeep.repagings.len() >= MOST_REPAGED || segments.iter().any(|segment| upkeep.is_rewriting(segment)) {
            continue;
        }
        let settled = segments[..segments.len() - sizes.loose].iter().filter(|it| !retention.reaches(it));
        let mut settled = settled.peekable();
        let Some(rank) = settled.peek().map(|first| first.rank()) else { continue };
        // Each joins the page of its time, so that a question about a short time opens few.
        let pages = catalog.pages_beside(&segments[0]);
        let (before, after) = pages.split_at(pages.partition_point(|page| page.outline.rank() <= rank));
        let has_room = |page: &&Arc<Page>| page.count < sizes.page && !is_damaged(&page.outline);
        let is_before_next = |it: &&Arc<Segment>| after.first().is_none_or(|next| it.rank() < next.outline.rank());
        let adding = settled.take_while(is_before_next).take(4 * sizes.page).cloned().collect();
        let page = before.last().filter(has_room).cloned();
        upkeep.repagings.push(Repaging { job: Job::Paging, page, adding, taking: Taking::None, most: sizes.page });
    }
}

/// Takes segments out of the first few of some pages.
pub fn take_out<'a>(
    upkeep: &mut Upkeep,
    catalog: &Catalog,
    pages: impl Iterator<Item = &'a Arc<Page>>,
    (job, taking): (Job, Taking),
) {
    let room =
        if catalog.garbage().len() < MOST_GARBAGE { MOST_REPAGED.saturating_sub(upkeep.repagings.len()) } else { 0 };
    upkeep.repagings.extend(pages.take(room).map(|page| Repaging {
        job,
        page: Some(page.clone()),
        adding: Vec::new(),
        taking: taking.clone(),
        most: page.count,
    }));
}
