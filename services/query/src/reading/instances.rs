//! What a view tells of instances: their names, their worlds, their surfaces, and the times of their play.

use std::{collections::BTreeMap, ops::RangeBounds, sync::Arc};

use spoor_api::history::{SurfaceSpan, World};
use spoor_model::{InstanceId, InstanceLog, InstanceName, Reporting, Skew, Surface, Window, WorldId};
use spoor_runtime::Problem;
use spoor_store::terrain::Sheet;

use super::{
    logs::{ALL_IDS, Ids},
    source::{Place, Source},
    view::View,
    worlds::{touched, with_times},
};

/// What the audience may know of an instance.
#[derive(Default)]
pub struct InstanceFacts {
    pub name: Option<InstanceName>,
    pub worlds: Vec<World>,
    /// It is measured by players' events too, so whoever may not see them all is not told.
    pub skew: Option<Skew>,
    /// It may leave out times of play, which the view's entries then tell.
    pub reporting: Reporting,
    /// From [`View::add_surfaces`].
    pub surfaces: Vec<SurfaceSpan>,
    /// From [`View::add_charted`]: the latest world's surfaces with terrain, and the time of any world's latest chunk.
    pub charted: Vec<Surface>,
    pub last_charted_ms: Option<i64>,
}

/// A span of time for some of an instance's runs, by their places.
pub(super) type Spans = BTreeMap<usize, Window>;

pub(super) fn widen_at(spans: &mut Spans, at: usize, more: Option<Window>) {
    if let Some(more) = more {
        spans.entry(at).and_modify(|span| *span = span.union(more)).or_insert(more);
    }
}

impl View {
    /// The filter's instances.
    pub fn instances(&self) -> BTreeMap<InstanceId, InstanceFacts> {
        self.instances_in(&ALL_IDS)
    }

    /// Those of them in a range.
    pub fn instances_in(&self, ids: &Ids) -> BTreeMap<InstanceId, InstanceFacts> {
        let facts = |log: &InstanceLog| InstanceFacts {
            worlds: self.naming.worlds(log),
            skew: log.skew.filter(|_| !self.shown.privacy.hides_someone()).map(|(_, skew)| skew),
            reporting: self.reporting(log),
            name: log.name.clone().map(|(name, _)| name),
            ..InstanceFacts::default()
        };
        self.logs_in(ids).into_iter().map(|(instance, log)| (instance, facts(&log))).collect()
    }

    /// The runs of an instance's worlds, in order.
    pub fn world_runs(&self, instance: &InstanceId) -> Vec<(WorldId, Window)> {
        self.log_of(instance).map(|log| with_times(&self.naming.worlds(&log))).unwrap_or_default()
    }

    /// The same for each of the view's instances.
    pub fn all_world_runs(&self) -> BTreeMap<InstanceId, Vec<(WorldId, Window)>> {
        self.logs().into_iter().map(|(instance, log)| (instance, with_times(&self.naming.worlds(&log)))).collect()
    }

    /// The surfaces with a source whose play overlaps one of `windows`, each with the time of all its play in the view.
    async fn surfaces(
        &self,
        places: &BTreeMap<Place<'_>, Vec<&Source>>,
        windows: &[Window],
    ) -> Result<BTreeMap<InstanceId, Vec<SurfaceSpan>>, Problem> {
        let mut surfaces = BTreeMap::<_, Vec<_>>::new();
        for (place, sources) in places {
            if self.any_overlaps(sources, windows).await?
                && let Some(Window { from_ms, to_ms }) = self.span(sources).await?
            {
                let span = SurfaceSpan { surface: place.surface.clone(), from_ms, to_ms };
                surfaces.entry(place.instance.clone()).or_default().push(span);
            }
        }
        Ok(surfaces)
    }

    /// Gives each instance those surfaces, and each of its worlds its own part of their time.
    pub async fn add_surfaces(
        &self,
        windows: &[Window],
        instances: &mut BTreeMap<InstanceId, InstanceFacts>,
    ) -> Result<(), Problem> {
        let places = self.places(instances);
        let mut surfaces = self.surfaces(&places, windows).await?;
        for (instance, facts) in instances {
            facts.surfaces = surfaces.remove(instance).unwrap_or_default();
            let runs = with_times(&facts.worlds);
            for SurfaceSpan { surface, .. } in &facts.surfaces {
                let sources = places.get(&Place { instance, surface }).map_or(&[][..], Vec::as_slice);
                for (at, Window { from_ms, to_ms }) in self.spans_in(sources, &runs).await? {
                    facts.worlds[at].surfaces.push(SurfaceSpan { surface: surface.clone(), from_ms, to_ms });
                }
            }
        }
        Ok(())
    }

    /// The span within each run that has one, by the run's place. Each source is looked at once, however many runs.
    async fn spans_in(&self, sources: &[&Source], runs: &[(WorldId, Window)]) -> Result<Spans, Problem> {
        let (mut spans, mut inside) = (Spans::new(), BTreeMap::<usize, Vec<Source>>::new());
        let mut left = Vec::from_iter(sources.iter().copied().cloned());
        while let Some(source) = left.pop() {
            let own = touched(runs, source.segment.window);
            if own.len() == 1 {
                inside.entry(own.start).or_default().push(source);
            } else if !own.is_empty() && source.unopened.is_some() {
                left.append(&mut self.parts(&source).await?);
            } else if !own.is_empty() {
                for window in self.index(&source).await?.entries().map(|listed| listed.entry.window) {
                    touched(runs, window).for_each(|at| widen_at(&mut spans, at, runs[at].1.intersection(window)));
                }
            }
        }
        for (at, sources) in inside {
            let span = self.span_within(&Vec::from_iter(&sources), runs[at].1).await?;
            widen_at(&mut spans, at, span);
        }
        Ok(spans)
    }

    fn places(&self, instances: &BTreeMap<InstanceId, InstanceFacts>) -> BTreeMap<Place<'_>, Vec<&Source>> {
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for source in self.sources().iter().filter(|source| instances.contains_key(source.place().instance)) {
            places.entry(source.place()).or_default().push(source);
        }
        places
    }

    /// From the first to the last point in these sources, of any player whom the audience may see.
    pub async fn span(&self, sources: &[&Source]) -> Result<Option<Window>, Problem> {
        self.span_within(sources, Window::ALL).await
    }

    /// Only the sources that could widen it are looked at.
    async fn span_within(&self, sources: &[&Source], within: Window) -> Result<Option<Window>, Problem> {
        let mut span = None::<Window>;
        // First its start, and then its end. The further a window reaches towards that, the greater this is.
        let reaches: [fn(Window) -> i64; 2] = [|window| window.from_ms.saturating_neg(), |window| window.to_ms];
        for reach in reaches {
            let mut left = Vec::from_iter(sources.iter().copied().filter(|it| it.may_overlap(within)).cloned());
            left.sort_by_key(|source| reach(source.segment.window));
            while let Some(source) = left.pop() {
                if span.is_some_and(|span| reach(source.segment.window) <= reach(span)) {
                    break;
                } else if source.unopened.is_some() && !self.is_span_known(&source, within) {
                    left.extend(self.parts(&source).await?.into_iter().filter(|part| part.may_overlap(within)));
                    left.sort_by_key(|source| reach(source.segment.window));
                } else {
                    span = span.into_iter().chain(self.span_of(&source, within).await?).reduce(Window::union);
                }
            }
            if span.is_none() {
                break;
            }
        }
        Ok(span)
    }

    async fn any_overlaps(&self, sources: &[&Source], windows: &[Window]) -> Result<bool, Problem> {
        let is_due = |source: &Source| windows.iter().any(|window| source.may_overlap(*window));
        // The loose ones come last, and need no page to be read.
        for source in sources.iter().rev().filter(|source| is_due(source)) {
            for part in self.parts(source).await? {
                if is_due(&part)
                    && let Some(span) = self.span_of(&part, Window::ALL).await?
                    && windows.iter().any(|window| span.overlaps(*window))
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The catalog knows each source's whole span, but that counts what is left out too.
    fn is_span_known(&self, source: &Source, within: Window) -> bool {
        let is_everyones = self.shown.filter.player.is_none() && !self.shown.leaves_out_some();
        let is_whole = source.unopened.is_none() || !self.is_erasing() && self.window().covers(source.segment.window);
        is_everyones && is_whole && within.covers(source.segment.window)
    }

    async fn span_of(&self, source: &Source, within: Window) -> Result<Option<Window>, Problem> {
        if self.is_span_known(source, within) {
            return Ok(Some(source.segment.window));
        }
        let index = self.index(source).await?;
        Ok(index.entries().filter_map(|listed| within.intersection(listed.entry.window)).reduce(Window::union))
    }

    /// Adds the surfaces that have terrain, and the instances in the range that have nothing else.
    pub async fn add_charted(&self, ids: &Ids, instances: &mut BTreeMap<InstanceId, InstanceFacts>) {
        let (filter, audience, logs) = (&self.shown.filter, &self.reader.audience, self.undelayed_logs_in(ids));
        for atlas in self.reader.history.terrain.readable_atlases(filter.instance.as_ref()).await {
            for sheets in atlas.sheets.chunk_by(|a, b| a.place.instance == b.place.instance) {
                let instance = &sheets[0].place.instance;
                if !ids.contains(instance) {
                    continue;
                }
                let reported = logs.get(instance).map(|log| log.worlds.timeline()).unwrap_or_default();
                let all_worlds = atlas.worlds(instance, reported.clone());
                let worlds = atlas.worlds_until(instance, reported, audience.past().to_ms);
                let is_shown = |sheet: &&Arc<Sheet>| {
                    filter.has_place(instance, &sheet.place.surface)
                        && audience.has_sheet(sheet)
                        && atlas.due_in(sheet, &all_worlds, &self.shown.privacy.directives.erasures) != [Window::ALL]
                };
                let mut runs = BTreeMap::<WorldId, Vec<usize>>::new();
                for (at, run) in instances.get(instance).into_iter().flat_map(|facts| &facts.worlds).enumerate() {
                    runs.entry(run.world_id.clone()).or_default().push(at);
                }
                for sheet in sheets.iter().filter(is_shown) {
                    // A sheet that was begun before any world had a name is the first one's.
                    let world = sheet.place.world.as_ref().or(worlds.ids().next());
                    let (shown, is_latest) = (world.map(|id| self.naming.shown(id)), world == worlds.ids().next_back());
                    let facts = instances.entry(instance.clone()).or_default();
                    facts.chart(sheet, shown.and_then(|id| runs.get(&id)).map_or(&[][..], Vec::as_slice), is_latest);
                    // Its last change before a delay's limit is not known without replaying it.
                    let charted_ms = if audience.limit_ms().is_some() { sheet.since_ms } else { sheet.updated_ms };
                    facts.last_charted_ms = facts.last_charted_ms.max(Some(charted_ms));
                }
            }
        }
    }
}

impl InstanceFacts {
    /// `runs` are the places of those of the sheet's world.
    fn chart(&mut self, sheet: &Sheet, runs: &[usize], is_latest: bool) {
        let surface = sheet.place.surface.among(self.surfaces.iter().map(|span| &span.surface));
        let add = |charted: &mut Vec<Surface>| {
            if !charted.contains(surface) {
                charted.push(surface.clone());
            }
        };
        runs.iter().for_each(|at| add(&mut self.worlds[*at].charted));
        if is_latest {
            add(&mut self.charted);
        }
    }
}
