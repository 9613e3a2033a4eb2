//! A dataset's records as one audience may see them. Only their envelopes are looked at, whatever the dataset.
//!
//! [`Reader::records`] opens a [`RecordView`], which gives [a page](RecordView::page) of them, [all of
//! them](RecordView::fold), [what the indexes tell](RecordView::first_times), or [their state](RecordView::story).

mod latest;
mod outline;
mod page;
mod scan;
mod sieve;
mod state;

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use futures_util::future::try_join_all;
pub use page::{RecordCursor, RecordPage, ShownRecord};
use spoor_api::coverage::Coverage;
use spoor_bus::Detail;
use spoor_datasets::{Area, DatasetId, Index, actions, alerts};
use spoor_model::{InstanceId, PlayerId, Surface, Window};
use spoor_paths::Filter;
use spoor_privacy::Erasure;
use spoor_runtime::Problem;
use spoor_store::{Catalog, Segment, names};

use self::{scan::with_neighbours, sieve::Sieve};
use super::{
    erased::pending, history::Reader, listing, objects::CONCURRENT_READS, problems::bad_tail, source::Source,
    view::View,
};

/// The records that pass a filter, at one moment. Each counts once, and none tells of what is hidden, erased or undone.
pub struct RecordView {
    view: View,
    sieve: Sieve,
    /// In order of instance and surface.
    places: Vec<PlaceParts>,
}

/// What one instance and surface has, in the order in which it was accepted.
struct PlaceParts {
    instance: InstanceId,
    surface: Surface,
    parts: Vec<Part>,
    /// In a sketch, the pages that have the others.
    pages: Vec<Source>,
}

/// A `.records` object.
#[derive(Clone)]
struct Part {
    holder: Holder,
    window: Window,
    /// Those that it has yet to be rewritten for.
    erasures: Arc<[Erasure]>,
}

#[derive(Clone)]
enum Holder {
    Store(Arc<Segment>),
    Tail(Arc<Index>, Bytes),
}

impl Reader {
    /// It goes by the filter's instance, surface, window, world and player.
    pub async fn records(&self, dataset: DatasetId, filter: Filter) -> Result<RecordView, Problem> {
        Box::pin(self.find_records(dataset, filter, false)).await
    }

    /// A sketch leaves its pages unopened.
    async fn find_records(&self, dataset: DatasetId, filter: Filter, is_sketch: bool) -> Result<RecordView, Problem> {
        let reach = Filter { window: with_neighbours(filter.window), ..filter.clone() };
        let view = Box::pin(self.view_reaching(filter, Detail::Records(dataset), reach)).await?;
        let (filter, window) = (&*view.shown.filter, view.reach.window);
        let (mut places, mut unreadable) = (BTreeMap::<_, (Vec<Part>, Vec<Source>)>::new(), Vec::new());
        let is_shown = ![actions::DATASET, alerts::DATASET].contains(&dataset) || self.audience.sees_actions();
        for ((catalog, tail), listing) in
            view.partitions().iter().zip(&view.listings).take(if is_shown { usize::MAX } else { 0 })
        {
            let mut stored = listing.sources(Some(dataset), filter, window);
            stored.retain(|source| self.audience.has_segment(&source.segment));
            if !listing.is_in_order() {
                listing::sort(&mut stored);
                // It comes once for each of the players whom it names.
                stored.dedup_by(|a, b| a.segment.name == b.segment.name);
            }
            if !is_sketch {
                stored = view.objects.open(stored, |segment| view.is_due(segment, window), &view.claim).await?;
            }
            let pending = pending_in(&view, catalog);
            for source in stored {
                let Segment { instance, surface, .. } = &*source.segment;
                let (parts, pages) = places.entry((instance.clone(), surface.clone())).or_default();
                if source.unopened.is_some() {
                    pages.push(source)
                } else {
                    parts.push(Part::stored(source.segment, &pending))
                }
            }
            for object in tail.iter().flat_map(|tail| &tail.objects) {
                let index = Arc::new(Index::decode(&object.bytes).map_err(bad_tail)?);
                let (window, erasures) =
                    (index.window(), covering(&pending, &object.instance, &object.surface, u64::MAX));
                let part = Part { holder: Holder::Tail(index, object.bytes.clone()), window, erasures };
                places.entry((object.instance.clone(), object.surface.clone())).or_default().0.push(part);
            }
            // As with paths, an index that cannot be read counts for all of its instance while anyone is hidden.
            if view.shown.privacy.hides_someone() {
                let instance = Filter { instance: filter.instance.clone(), ..Filter::ALL };
                let is_shown = |segment: &Segment| self.audience.has_segment(segment);
                unreadable.append(&mut view.objects.unreadable(catalog, (Some(dataset), &instance), is_shown).await?);
            }
        }
        for segment in &unreadable {
            view.objects.record_index(segment).await?;
        }
        let place = |((instance, surface), (parts, pages))| PlaceParts { instance, surface, parts, pages };
        Ok(RecordView {
            sieve: Sieve::new(dataset, view.shown.clone()),
            places: places.into_iter().map(place).collect(),
            view,
        })
    }
}

/// The erasures that a partition has not finished rewriting, each with the latest rank that it covers.
fn pending_in<'a>(view: &'a View, catalog: &'a Catalog) -> Vec<(&'a Erasure, u64)> {
    pending(&view.shown.privacy.directives, catalog, view.reader.history.bus.partition_count())
}

fn covering(pending: &[(&Erasure, u64)], instance: &InstanceId, surface: &Surface, rank: u64) -> Arc<[Erasure]> {
    let covering = pending.iter().filter(|(it, last)| rank <= *last && it.has_place(instance, surface));
    covering.map(|(erasure, _)| (*erasure).clone()).collect()
}

impl Part {
    fn stored(segment: Arc<Segment>, pending: &[(&Erasure, u64)]) -> Self {
        let erasures = covering(pending, &segment.instance, &segment.surface, segment.rank());
        Self { window: segment.window, erasures, holder: Holder::Store(segment) }
    }
}

impl RecordView {
    /// Only those whose point or area touches a box: left, top, right and bottom, in tiles. They may be infinite.
    pub fn within(mut self, edges: Option<[f64; 4]>) -> Self {
        self.sieve.area = edges.map(Area::within);
        self
    }

    /// Only those that name this player, as their own or as the other.
    pub fn naming(mut self, player: Option<PlayerId>) -> Self {
        self.sieve.named = player;
        self
    }

    /// With the records of undone and replaced backfills too, since they are still stored.
    pub fn with_withdrawn(mut self) -> Self {
        self.sieve.shown.withdrawn = Arc::default();
        self
    }

    pub fn dataset(&self) -> DatasetId {
        self.sieve.dataset
    }

    /// What is known of the instances at the same moment. It has no paths.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// What the answer lacks, once all that it needs has been read.
    pub fn coverage(&self) -> Coverage {
        self.view.coverage()
    }

    /// The erasures that the partition of a segment or a page has not finished rewriting.
    fn pending_for(&self, segment: &Segment) -> Vec<(&Erasure, u64)> {
        let partition = names::origin(&segment.name).map(|(partition, _)| partition);
        let own = self.view.partitions().iter().find(|(catalog, _)| Some(catalog.partition().index()) == partition);
        own.map(|(catalog, _)| pending_in(&self.view, catalog)).unwrap_or_default()
    }

    /// The parts in one of a sketch's pages that overlap a window.
    async fn parts_in(&self, page: &Source, window: Window) -> Result<Vec<Part>, Problem> {
        let (segments, pending) = (self.view.objects.segments_in(page).await?, self.pending_for(&page.segment));
        let due = segments.into_iter().filter(|segment| self.view.is_due(segment, window));
        Ok(due.map(|segment| Part::stored(segment, &pending)).collect())
    }

    /// `None` if it cannot be read, which the coverage then tells.
    async fn index(&self, part: &Part) -> Result<Option<Arc<Index>>, Problem> {
        match &part.holder {
            Holder::Store(segment) => self.view.objects.record_index(segment).await,
            Holder::Tail(index, _) => Ok(Some(index.clone())),
        }
    }

    async fn indexes(&self, parts: &[&Part]) -> Result<Vec<Option<Arc<Index>>>, Problem> {
        let mut indexes = Vec::new();
        for group in parts.chunks(CONCURRENT_READS) {
            indexes.extend(try_join_all(group.iter().map(|part| self.index(part))).await?);
        }
        Ok(indexes)
    }
}
