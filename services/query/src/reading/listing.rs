//! Finds a partition's segments for one question: the loose ones in its catalog, the others in its pages, and those of
//! a few players in its index.

use std::sync::Arc;

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use spoor_datasets::DatasetId;
use spoor_model::Window;
use spoor_paths::Filter;
use spoor_privacy::Erasure;
use spoor_runtime::Problem;
use spoor_store::{Catalog, Row, Segment, StoreError};

use super::{
    objects::{CONCURRENT_READS, ObjectReader},
    problems::store_problem,
    room::Claim,
    source::{Source, Unopened},
};
use crate::limits::compute;

pub struct Listing {
    pub catalog: Arc<Catalog>,
    /// With these, the segments that the index has are left out unless they are among them.
    rows: Option<Vec<Row>>,
    /// Erasures that are under way, each with the latest rank that it covers. What one takes all of is left out.
    pub erasures: Vec<(Erasure, u64)>,
}

impl Listing {
    /// Of all players.
    pub fn of(catalog: Arc<Catalog>) -> Self {
        Self { catalog, rows: None, erasures: Vec::new() }
    }

    /// It may lack what names none of the players with these keys, and what is of another dataset or instance.
    pub async fn of_players(
        catalog: Arc<Catalog>,
        keys: &[u32],
        (dataset, filter): (Option<DatasetId>, &Filter),
        objects: &ObjectReader,
        claim: &Mutex<Claim>,
    ) -> Result<Self, Problem> {
        let (index, mut rows) = (catalog.index(), Vec::new());
        let is_asked = |it: &Segment| it.dataset == dataset && filter.has_place(&it.instance, &it.surface);
        for group in index.frames_of(keys).chunks(CONCURRENT_READS) {
            let reads = Vec::from_iter(group.iter().map(|(run, frame)| objects.cache.frame(run, *frame)));
            let frames = match try_join_all(reads).await {
                Ok(frames) => frames,
                // The segments have all that the index has.
                Err(error @ StoreError::Unreadable { .. }) => {
                    tracing::warn!(%error, "answering without the index by player");
                    return Ok(Self::of(catalog.clone()));
                }
                Err(error) => return Err(store_problem(error)),
            };
            for (number, frame) in frames.into_iter().enumerate() {
                let (index, run, keys) = (index.clone(), group[number].0.clone(), keys.to_vec());
                let mut found = compute(move || index.rows(&run, &frame, &keys)).await?.map_err(store_problem)?;
                // Sessions at any time may bear on a question's, as their rivals.
                found.retain(|row| is_asked(&row.segment) && (dataset.is_none() || filter.window.overlaps(row.reach)));
                claim.lock().add(found.len())?;
                rows.append(&mut found);
            }
        }
        Ok(Self { rows: index.is_begun().then_some(rows), ..Self::of(catalog.clone()) })
    }

    /// Whether its sources come as they were written even without sorting.
    pub fn is_in_order(&self) -> bool {
        self.rows.is_none()
    }

    /// The segments and unopened pages at the places of a filter that tell of a window.
    pub fn sources(&self, dataset: Option<DatasetId>, places: &Filter, window: Window) -> Vec<Source> {
        let indexed = self.rows.as_ref().map(|_| self.catalog.index());
        let is_left = |name: &str| indexed.is_none_or(|index| !index.indexed.has_passed(name));
        let is_due = |it: &Segment, last_rank| {
            window.overlaps(it.reach()) && !self.erasures.iter().any(|erasure| takes_all(erasure, it, last_rank))
        };
        let is_asked = |it: &Segment| {
            it.dataset == dataset && places.has_place(&it.instance, &it.surface) && is_due(it, it.rank())
        };

        let pages = self.catalog.pages_of(dataset, places);
        let pages = pages.filter(|page| is_left(&page.names.1) && is_due(&page.outline, page.last_rank));
        let mut sources = Vec::from_iter(pages.map(|page| {
            let unopened = Unopened { page: page.clone(), index: indexed.cloned() };
            Source { unopened: Some(unopened), ..Source::stored(&page.outline) }
        }));
        let loose = self.catalog.segments_of(dataset, places).filter(|it| is_left(&it.name) && is_due(it, it.rank()));
        let skipped = indexed.iter().flat_map(|index| &index.indexed.skipped).filter(|it| is_asked(it));
        sources.extend(loose.chain(skipped).map(Source::stored));
        let rows = self.rows.iter().flatten().filter(|row| is_asked(&row.segment));
        sources.extend(rows.map(|row| Source { excerpt: Some(row.excerpt.clone()), ..Source::stored(&row.segment) }));
        sources
    }
}

/// Whether an erasure leaves nothing of a segment, or of a page.
pub fn takes_all((erasure, covered): &(Erasure, u64), outline: &Segment, last_rank: u64) -> bool {
    last_rank <= *covered
        && erasure.has_place(&outline.instance, &outline.surface)
        && erasure.takes_all_of(outline.window)
}

impl ObjectReader {
    /// Puts in the place of each unopened page those of its segments that `keeps` accepts. If there were any pages,
    /// they are all sorted by place, and then as they were written.
    pub async fn open(
        &self,
        mut sources: Vec<Source>,
        keeps: impl Fn(&Segment) -> bool + Send + Sync,
        claim: &Mutex<Claim>,
    ) -> Result<Vec<Source>, Problem> {
        let pages = Vec::from_iter(sources.extract_if(.., |source| source.unopened.is_some()));
        for group in pages.chunks(CONCURRENT_READS) {
            let reads = Vec::from_iter(group.iter().map(|page| self.segments_in(page)));
            let before = sources.len();
            sources.extend(try_join_all(reads).await?.iter().flatten().filter(|it| keeps(it)).map(Source::stored));
            claim.lock().add(sources.len() - before)?;
        }
        if !pages.is_empty() {
            sort(&mut sources);
        }
        Ok(sources)
    }

    /// Those that an unopened page stands for. There are none if it cannot be read, which the coverage then tells.
    pub async fn segments_in(&self, source: &Source) -> Result<Vec<Arc<Segment>>, Problem> {
        let Some(Unopened { page, index }) = &source.unopened else { return Ok(Vec::new()) };
        // Its segments have not been checked against the erasures, even if a repair comes between.
        if self.lacks.is_left_out(&page.outline) {
            return Ok(Vec::new());
        }
        match self.cache.page(page).await {
            Ok(object) => {
                let page = page.clone();
                let mut segments = compute(move || page.decode(&object)).await?.map_err(store_problem)?;
                segments.retain(|it| index.as_ref().is_none_or(|index| !index.indexed.has_passed(&it.name)));
                Ok(segments)
            }
            Err(error) => self.pass_over(error).map(|lacks| lacks.of_page(page)).map(|()| Vec::new()),
        }
    }

    /// The segments at the places of a filter whose indexes could not be read when that was last tried. It tries such
    /// pages again.
    pub async fn unreadable(
        &self,
        catalog: &Catalog,
        (dataset, places): (Option<DatasetId>, &Filter),
        is_shown: impl Fn(&Segment) -> bool + Send + Sync,
    ) -> Result<Vec<Arc<Segment>>, Problem> {
        let known = self.cache.unreadable();
        if known.is_empty() {
            return Ok(Vec::new());
        }
        let is_unreadable = |it: &Arc<Segment>| is_shown(it) && self.cache.had_unreadable_index(it);
        let mut found = Vec::from_iter(catalog.segments_of(dataset, places).filter(|it| is_unreadable(it)).cloned());
        let pages = Vec::from_iter(catalog.pages_of(dataset, places).filter(|page| is_shown(&page.outline)));
        for page in pages {
            let is_beside = |it: &Segment| it.instance == page.outline.instance && it.surface == page.outline.surface;
            if known.iter().any(|it| it.name == page.name() || is_beside(it) && page.may_list(&it.name)) {
                let unopened = Some(Unopened { page: page.clone(), index: None });
                let segments = self.segments_in(&Source { unopened, ..Source::stored(&page.outline) }).await?;
                found.extend(segments.into_iter().filter(is_unreadable));
            }
        }
        Ok(found)
    }
}

/// By place, and then as they were written.
pub fn sort(sources: &mut [Source]) {
    sources.sort_by(|a, b| a.place().cmp(&b.place()).then_with(|| a.segment.order().cmp(&b.segment.order())));
}
