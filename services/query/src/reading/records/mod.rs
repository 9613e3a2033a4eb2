//! A dataset's records as one audience may see them. Only their envelopes are looked at, whatever the dataset.
//!
//! [`Reader::records`] opens a [`RecordView`], which gives [a page](RecordView::page) of them, [all of
//! them](RecordView::fold), [what the indexes tell](RecordView::first_times), or [their state](RecordView::story).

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
use spoor_datasets::{Area, DatasetId, Index};
use spoor_model::{InstanceId, PlayerId, Surface, Window};
use spoor_paths::Filter;
use spoor_privacy::Erasure;
use spoor_runtime::Problem;
use spoor_store::Segment;

use self::{scan::with_neighbours, sieve::Sieve};
use super::{
    erased::pending,
    history::Reader,
    problems::bad_tail,
    view::{CONCURRENT_READS, View},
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
        let reach = Filter { window: with_neighbours(filter.window), ..filter.clone() };
        let view = Box::pin(self.view_reaching(filter, Detail::Records(dataset), reach)).await?;
        let (filter, directives) = (&view.shown.filter, &view.shown.privacy.directives);
        let (mut places, mut unreadable) = (BTreeMap::<_, Vec<Part>>::new(), Vec::new());
        let is_shown = dataset != spoor_datasets::actions::DATASET || self.audience.sees_actions();
        for (catalog, tail) in view.partitions().iter().filter(|_| is_shown) {
            let pending = pending(directives, catalog, self.history.bus.partition_count());
            let mut add = |instance: &InstanceId, surface: &Surface, rank, window, holder| {
                let covering = pending.iter().filter(|(it, last)| rank <= *last && it.has_place(instance, surface));
                let erasures = covering.map(|(erasure, _)| (*erasure).clone()).collect();
                places.entry((instance.clone(), surface.clone())).or_default().push(Part { holder, window, erasures });
            };
            let segments = catalog.segments_of(Some(dataset), filter).filter(|it| self.audience.has_segment(it));
            for segment in segments.filter(|it| view.reach.window.overlaps(it.window)) {
                add(
                    &segment.instance,
                    &segment.surface,
                    segment.rank(),
                    segment.window,
                    Holder::Store(segment.clone()),
                );
            }
            for object in tail.iter().flat_map(|tail| &tail.objects) {
                let index = Arc::new(Index::decode(&object.bytes).map_err(bad_tail)?);
                let window = index.window();
                add(&object.instance, &object.surface, u64::MAX, window, Holder::Tail(index, object.bytes.clone()));
            }
            // As with paths, an index that cannot be read counts for all of its instance while anyone is hidden.
            if view.shown.privacy.hides_someone() {
                let instance = Filter { instance: filter.instance.clone(), ..Filter::ALL };
                let segments = catalog.segments_of(Some(dataset), &instance).filter(|it| self.audience.has_segment(it));
                unreadable.extend(segments.filter(|it| view.objects.cache.had_unreadable_index(it)).cloned());
            }
        }
        for segment in &unreadable {
            view.objects.record_index(segment).await?;
        }
        let places = places.into_iter().map(|((instance, surface), parts)| PlaceParts { instance, surface, parts });
        Ok(RecordView { sieve: Sieve::new(dataset, view.shown.clone()), places: places.collect(), view })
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
