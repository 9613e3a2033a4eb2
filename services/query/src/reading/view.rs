//! History as one question sees it: the catalogs and tails that bear on its filter, at one moment, less what is erased.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashSet;
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use spoor_api::coverage::Coverage;
use spoor_bus::{Detail, Tail, TailObject, TailQuestion};
use spoor_model::{BackfillKey, InstanceId, Window};
use spoor_paths::{Filter, Rules, SessionId};
use spoor_runtime::Problem;
use spoor_store::{Catalog, Segment};

use super::{
    catalogs::{self, lacks_recent_data},
    erased::{Eraser, StandIns},
    history::Reader,
    lacks::Lacks,
    listing::{self, Listing},
    objects::{CONCURRENT_READS, ObjectReader},
    room::Claim,
    shown::{Run, Shown, ShownBlocks, ShownIndex},
    source::Source,
    worlds::Naming,
};

pub struct View {
    pub(super) shown: Shown,
    pub(super) naming: Naming,
    pub(super) objects: ObjectReader,
    pub(super) detail: Detail,
    /// What its tails and erasures cover: more than the filter, since rivals may lie beside that or on another surface.
    pub(super) reach: Filter,
    pub(super) reader: Reader,
    is_partial: bool,
    partitions: Vec<(Arc<Catalog>, Option<Tail>)>,
    /// One for each of those.
    pub(super) listings: Vec<Listing>,
    pub(super) claim: Mutex<Claim>,
    /// The time for which its pages have been opened, unless it is a sketch.
    opened: Option<Window>,
    stand_ins: StandIns,
    /// With the pieces that were cut at a delay's limit, since those are open sessions too.
    tail_sources: Vec<Source>,
    sources: Vec<Source>,
    pub(super) erased_instances: Vec<InstanceId>,
}

/// The time in which a session can bear on those in `window`.
pub(super) fn with_margin(window: Window) -> Window {
    let margin_ms = Rules::default().gap_ms;
    Window { from_ms: window.from_ms.saturating_sub(margin_ms), to_ms: window.to_ms.saturating_add(margin_ms) }
}

impl Reader {
    /// Its sessions are as they were stored, until [`View::counted_once`].
    pub async fn view(&self, filter: Filter, detail: Detail) -> Result<View, Problem> {
        self.sketch(filter, detail).await?.opened(Window::ALL).await
    }

    /// A view of any length of history, of which one source may stand for [many](View::parts).
    pub async fn sketch(&self, filter: Filter, detail: Detail) -> Result<View, Problem> {
        let reach = Filter { surface: None, window: with_margin(filter.window), ..filter.clone() };
        let view = Box::pin(self.view_reaching(filter, detail, reach)).await?;
        self.history.meters.answered(view.partitions.iter().any(|(_, tail)| lacks_recent_data(tail.as_ref())));
        Ok(view)
    }

    pub(super) async fn view_reaching(&self, filter: Filter, detail: Detail, reach: Filter) -> Result<View, Problem> {
        let (history, bus) = (&self.history, &self.history.bus);
        // Without directives there is no answer, so the store and the compactors are spared the question.
        self.privacy()?;
        filter.instance.iter().try_for_each(|instance| self.audience.refuse(instance))?;
        let (catalogs, limit_ms) = (self.catalogs_for(&filter), self.past().to_ms);
        let window = Window { from_ms: reach.window.from_ms.min(limit_ms), to_ms: reach.window.to_ms.min(limit_ms) };
        let question = TailQuestion { filter: Filter { window, ..reach.clone() }, detail };
        let objects = ObjectReader { cache: history.segments.clone(), lacks: Lacks::default() };
        let mut partitions = catalogs::readable(bus, &catalogs, &question, &objects.lacks).await?;
        for tail in partitions.iter_mut().filter_map(|(_, tail)| tail.as_mut()) {
            tail.objects.retain(|object| self.audience.has(&object.instance));
        }

        let dataset = if let Detail::Records(dataset) = detail { Some(dataset) } else { None };
        // The records of a dataset of state are nobody's, and a window may be empty.
        let is_by_player = dataset.is_none_or(|it| it.state().is_none()) && reach.window.from_ms <= reach.window.to_ms;
        let (keys, claim) = (self.keys_for(&filter).filter(|_| is_by_player), history.room.claim());
        let read = Vec::from_iter(partitions.iter().map(|(catalog, _)| catalog.clone()));
        let mut listings = match &keys {
            Some(keys) => {
                let list = |catalog| Listing::of_players(catalog, keys, (dataset, &reach), &objects, &claim);
                try_join_all(Vec::from_iter(read.into_iter().map(list))).await?
            }
            None => read.into_iter().map(Listing::of).collect(),
        };

        // Taken after the reading, so that it includes a directive which was given meanwhile.
        let privacy = self.privacy()?;
        let mut eraser = Eraser {
            objects: &objects,
            room: &history.room,
            audience: &self.audience,
            directives: &privacy.directives,
            filter: &question.filter,
            partitions: bus.partition_count(),
            stand_ins: StandIns::new(),
            instances: Vec::new(),
        };
        // Records are erased as they are read.
        let has_paths = !matches!(detail, Detail::Records(_));
        for ((catalog, tail), listing) in partitions.iter_mut().zip(&mut listings) {
            eraser.erase_names(catalog);
            if has_paths {
                eraser.erase(listing, tail.as_mut()).await?;
            }
        }
        let Eraser { stand_ins, instances: erased_instances, .. } = eraser;

        let is_behind = partitions.iter().any(|(_, tail)| lacks_recent_data(tail.as_ref()));
        let mut view = View {
            shown: Shown {
                filter: Arc::new(filter),
                privacy,
                withdrawn: Arc::default(),
                replaced: Arc::default(),
                between: Arc::default(),
            },
            naming: self.naming(),
            objects,
            detail,
            reach,
            reader: self.clone(),
            is_partial: is_behind || partitions.len() < catalogs.len(),
            partitions,
            listings,
            claim,
            opened: None,
            stand_ins,
            tail_sources: Vec::new(),
            sources: Vec::new(),
            erased_instances,
        };
        let runs = view.runs_of(&view.shown.filter)?;
        let between = |pair: &[Window]| Window { from_ms: pair[0].to_ms + 1, to_ms: pair[1].from_ms - 1 };
        view.shown.between = runs.windows(2).map(between).collect();
        Arc::make_mut(&mut view.shown.filter).window = runs.into_iter().fold(Window::NEVER, Window::union);
        view.shown.withdrawn = Arc::new(view.find_withdrawn());
        if !has_paths {
            return Ok(view);
        }
        view.blur_damage().await?;
        let in_memory = view.tail_objects().map(|object| Source::in_memory(&object.bytes));
        view.tail_sources = in_memory.collect::<Result<_, _>>()?;
        view.tail_sources.retain(|source| self.audience.has_segment(&source.segment));
        if let Some(limit_ms) = self.audience.limit_ms() {
            let within_reach =
                view.sources_of(&view.reach, view.reach.window, Window::at(limit_ms), &view.claim).await?;
            let cut = Box::pin(view.cut_at_limit(&within_reach)).await?;
            view.tail_sources.extend(cut);
        }
        let places = &view.shown.filter;
        view.add_sources(view.with_tails(view.stored(places, view.window()), places));
        Ok(view)
    }
}

impl View {
    /// The view of a sketch. It may lack the segments that tell of no session in `needed`.
    pub async fn opened(mut self, needed: Window) -> Result<Self, Problem> {
        self.opened = Some(needed);
        if self.sources.iter().any(|source| source.unopened.is_some()) {
            let sources = Box::pin(self.sources_of(&self.shown.filter, self.window(), needed, &self.claim)).await?;
            self.sources.clear();
            self.add_sources(sources);
        }
        Ok(self)
    }

    /// What a source of a sketch stands for, which is usually itself. Their blocks cannot be read.
    pub async fn parts(&self, source: &Source) -> Result<Vec<Source>, Problem> {
        if source.unopened.is_none() {
            return Ok(vec![source.clone()]);
        }
        let segments = self.objects.segments_in(source).await?;
        let shown = segments.iter().filter(|it| self.is_due(it, self.window()));
        Ok(shown.filter_map(|segment| self.stand_in(Source::stored(segment))).collect())
    }

    /// Of the sources that begin after a time, when the one begins that has `count` before it.
    pub async fn start_after(&self, from_ms: i64, count: usize) -> Result<Option<i64>, Problem> {
        let later = self.sources.iter().filter(|source| source.segment.window.to_ms > from_ms);
        let (mut pages, others): (Vec<_>, Vec<_>) = later.partition(|source| source.unopened.is_some());
        pages.sort_by_key(|page| page.first_ms());
        let (mut starts, mut pages) =
            (Vec::from_iter(others.iter().map(|it| it.first_ms())), pages.chunks(CONCURRENT_READS));
        loop {
            starts.retain(|start_ms| *start_ms > from_ms);
            starts.sort_unstable();
            starts.truncate(count + 1);
            let found = starts.get(count).copied();
            let Some(group) = pages.next().filter(|group| found.is_none_or(|ms| group[0].first_ms() < ms)) else {
                return Ok(found);
            };
            let parts = try_join_all(Vec::from_iter(group.iter().map(|page| self.parts(page)))).await?;
            starts.extend(parts.iter().flatten().map(Source::first_ms));
        }
    }

    /// The filter's window, from the first start of the filter's world to its last end.
    pub fn window(&self) -> Window {
        self.shown.filter.window
    }

    /// The parts of a filter's window in which its world ran. It must be of the view's instance.
    pub fn runs_of(&self, filter: &Filter) -> Result<Vec<Window>, Problem> {
        let log = filter.instance.as_ref().filter(|_| filter.world.is_some()).and_then(|it| self.log_of(it));
        self.naming.runs(filter, log.as_deref())
    }

    /// Whether a catalog or a tail is missing. Damaged segments show only in [`Self::coverage`].
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// What the answer lacks, once all that it needs has been read.
    pub fn coverage(&self) -> Coverage {
        self.objects.lacks.told_to(self.shown.privacy.audience.is_admin())
    }

    /// The `.track` data that lies in the window, or tells how a session in it went on.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    pub async fn index(&self, source: &Source) -> Result<ShownIndex, Problem> {
        let index = self.objects.index(source).await?;
        Ok(ShownIndex { source: source.clone(), index, shown: self.shown.clone() })
    }

    /// Reads them all at once, so give it no more than [`CONCURRENT_READS`].
    pub async fn indexes(&self, sources: &[&Source]) -> Result<Vec<ShownIndex>, Problem> {
        try_join_all(sources.iter().map(|source| self.index(source))).await
    }

    pub async fn blocks(&self, run: &Run) -> Result<ShownBlocks, Problem> {
        let blocks = self.objects.blocks(&self.sources[run.source], run.blocks.clone()).await?;
        Ok(ShownBlocks { blocks, shown: self.shown.clone() })
    }

    /// The rules by which the compactors make sessions.
    pub(super) fn rules(&self) -> Rules {
        let usual = Rules::default();
        Rules { timeout_ms: self.tails().filter_map(|tail| tail.timeout_ms).min().unwrap_or(usual.timeout_ms), ..usual }
    }

    /// The backfills that do not count.
    pub fn withdrawn(&self) -> &BTreeSet<BackfillKey> {
        &self.shown.withdrawn
    }

    /// The view with the sessions of those too, since they are still stored.
    pub fn with_withdrawn(mut self) -> Self {
        self.shown.withdrawn = Arc::default();
        self
    }

    /// The same question at a later moment, reaching over `window`.
    pub(super) async fn again(&self, detail: Detail, window: Window) -> Result<Self, Problem> {
        let (filter, reach) = (Filter::clone(&self.shown.filter), Filter { window, ..self.reach.clone() });
        let sketch = Box::pin(self.reader.view_reaching(filter, detail, reach)).await?;
        if let Some(needed) = self.opened { sketch.opened(needed).await } else { Ok(sketch) }
    }

    /// Shows `sources` in place of some sessions.
    pub(super) fn replace(&mut self, sessions: HashSet<SessionId>, mut sources: Vec<Source>) {
        self.shown.replaced = Arc::new(sessions);
        sources.retain(|source| self.shown.filter.has_place(&source.segment.instance, &source.segment.surface));
        self.add_sources(sources);
    }

    fn add_sources(&mut self, sources: Vec<Source>) {
        let numbered =
            sources.into_iter().zip(self.sources.len()..).map(|(source, number)| Source { number, ..source });
        self.sources.extend(numbered);
    }

    /// The tails at the places of a filter, and the segments there that tell of sessions in a window. Those that tell of
    /// none in `needed` may be left out.
    pub(super) async fn sources_of(
        &self,
        places: &Filter,
        window: Window,
        needed: Window,
        claim: &Mutex<Claim>,
    ) -> Result<Vec<Source>, Problem> {
        let mut stored = self.stored(places, window);
        stored.retain(|source| source.unopened.is_none() || needed.overlaps(source.segment.reach()));
        let pages = stored.iter().filter_map(|source| Some(&source.unopened.as_ref()?.page));
        let inside = pages.filter(|page| window.covers(page.outline.window) && needed.covers(page.outline.window));
        claim.lock().foresee(inside.map(|page| page.count).sum())?;
        let is_due = |segment: &Segment| self.is_due(segment, window) && needed.overlaps(segment.reach());
        Ok(self.with_tails(self.objects.open(stored, is_due, claim).await?, places))
    }

    /// The segments and unopened pages of paths, before erasures have changed any.
    pub(super) fn stored(&self, places: &Filter, window: Window) -> Vec<Source> {
        let mut sources =
            Vec::from_iter(self.listings.iter().flat_map(|listing| listing.sources(None, places, window)));
        sources.retain(|source| self.reader.audience.has_segment(&source.segment));
        if !self.listings.iter().all(Listing::is_in_order) {
            listing::sort(&mut sources);
        }
        sources
    }

    /// What the erasures leave of stored sources, and then the tails at the places of a filter.
    pub(super) fn with_tails(&self, stored: Vec<Source>, places: &Filter) -> Vec<Source> {
        let is_here = |source: &&Source| places.has_place(&source.segment.instance, &source.segment.surface);
        let stored = stored.into_iter().filter_map(|source| self.stand_in(source));
        stored.chain(self.tail_sources.iter().filter(is_here).cloned()).collect()
    }

    pub(super) fn stand_in(&self, stored: Source) -> Option<Source> {
        self.stand_ins.get(&stored.segment.name).cloned().unwrap_or(Some(stored))
    }

    /// Whether erasures may have changed segments in a page, so that its outline no longer holds.
    pub(super) fn is_erasing(&self) -> bool {
        !self.stand_ins.is_empty()
    }

    /// Whether a segment from a page is shown, and tells of sessions in a window.
    pub(super) fn is_due(&self, segment: &Segment, window: Window) -> bool {
        self.reader.audience.has_segment(segment) && window.overlaps(segment.reach())
    }

    /// Nobody can tell whose play a segment without an index holds. If it made only the questions about its own time and
    /// surface partial, narrowing them would tell when and where a hidden player was on. So it counts for its instance.
    async fn blur_damage(&self) -> Result<(), Problem> {
        if self.shown.privacy.hides_someone() {
            let instance = Filter { instance: self.shown.filter.instance.clone(), ..Filter::ALL };
            for (catalog, _) in &self.partitions {
                let is_shown = |segment: &Segment| self.reader.audience.has_segment(segment);
                for segment in self.objects.unreadable(catalog, (None, &instance), is_shown).await? {
                    self.objects.index(&Source::stored(&segment)).await?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn partitions(&self) -> &[(Arc<Catalog>, Option<Tail>)] {
        &self.partitions
    }

    /// What follows the committed segments, in the format that was asked for.
    pub(super) fn tail_objects(&self) -> impl Iterator<Item = &TailObject> {
        self.tails().flat_map(|tail| &tail.objects)
    }

    fn tails(&self) -> impl Iterator<Item = &Tail> {
        self.partitions.iter().filter_map(|(_, tail)| tail.as_ref())
    }
}
