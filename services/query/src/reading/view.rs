//! History as one question sees it: the catalogs and tails that bear on its filter, at one moment, less what is erased.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashSet;
use futures_util::future::try_join_all;
use spoor_api::coverage::Coverage;
use spoor_bus::{Detail, Tail, TailObject, TailQuestion};
use spoor_model::{BackfillKey, InstanceId, Window};
use spoor_paths::{Filter, Rules, SessionId};
use spoor_runtime::Problem;
use spoor_store::Catalog;

use super::{
    catalogs::{self, lacks_recent_data},
    erased::{Eraser, StandIns},
    history::Reader,
    lacks::Lacks,
    objects::ObjectReader,
    shown::{Run, Shown, ShownBlocks, ShownIndex},
    source::Source,
    worlds::Naming,
};

/// How many requests one question has out to the store at once.
pub const CONCURRENT_READS: usize = 16;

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
        let reach = Filter { surface: None, window: with_margin(filter.window), ..filter.clone() };
        let view = self.view_reaching(filter, detail, reach).await?;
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

        // Taken after the reading, so that it includes a directive which was given meanwhile.
        let privacy = self.privacy()?;
        let mut eraser = Eraser {
            objects: &objects,
            audience: &self.audience,
            directives: &privacy.directives,
            filter: &question.filter,
            partitions: bus.partition_count(),
            stand_ins: StandIns::new(),
            instances: Vec::new(),
        };
        // Records are erased as they are read.
        let has_paths = !matches!(detail, Detail::Records(_));
        for (catalog, tail) in &mut partitions {
            eraser.erase_names(catalog);
            if has_paths {
                eraser.erase(catalog, tail.as_mut()).await?;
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
        if self.audience.limit_ms().is_some() {
            let within_reach = Vec::from_iter(view.sources_of(&view.reach, view.reach.window));
            let cut = Box::pin(view.cut_at_limit(&within_reach)).await?;
            view.tail_sources.extend(cut);
        }
        view.add_sources(view.sources_of(&view.shown.filter, view.window()).collect());
        Ok(view)
    }
}

impl View {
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
        self.reader
            .view_reaching(Filter::clone(&self.shown.filter), detail, Filter { window, ..self.reach.clone() })
            .await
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

    /// The tails at the places of a filter, and the segments there that tell of sessions in a window.
    pub(super) fn sources_of<'a>(&'a self, places: &'a Filter, window: Window) -> impl Iterator<Item = Source> + 'a {
        let segments = self.partitions.iter().flat_map(move |(catalog, _)| catalog.segments(places));
        let segments = segments.filter(move |segment| self.reader.audience.has_segment(segment));
        let stored = segments.filter(move |segment| window.overlaps(segment.reach())).filter_map(|segment| {
            self.stand_ins.get(&segment.name).cloned().unwrap_or_else(|| Some(Source::stored(segment)))
        });
        let is_here = |source: &&Source| places.has_place(&source.segment.instance, &source.segment.surface);
        stored.chain(self.tail_sources.iter().filter(is_here).cloned())
    }

    /// Nobody can tell whose play a segment without an index holds. If it made only the questions about its own time and
    /// surface partial, narrowing them would tell when and where a hidden player was on. So it counts for its instance.
    async fn blur_damage(&self) -> Result<(), Problem> {
        if self.shown.privacy.hides_someone() {
            let instance = Filter { instance: self.shown.filter.instance.clone(), ..Filter::ALL };
            let segments = self.partitions.iter().flat_map(|(catalog, _)| catalog.segments(&instance));
            let unreadable: Vec<_> = segments
                .filter(|it| self.reader.audience.has_segment(it) && self.objects.cache.had_unreadable_index(it))
                .map(Source::stored)
                .collect();
            for source in &unreadable {
                self.objects.index(source).await?;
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
