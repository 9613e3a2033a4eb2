//! What the indexes alone tell of records: who has any, where, and from when to when.

use std::{cmp::Reverse, collections::BTreeMap, ops::ControlFlow, sync::Arc};

use foldhash::HashMap;
use futures_util::future::try_join_all;
use spoor_api::history::SurfaceSpan;
use spoor_datasets::{DatasetId, DatasetRecord, Entry, Index};
use spoor_model::{InstanceId, PlayerId, Window, WorldId};
use spoor_paths::Filter;
use spoor_runtime::Problem;

use super::{
    Holder, Part, PlaceParts, RecordView,
    scan::{Sink, with_neighbours},
};
use crate::{
    limits::Turn,
    reading::{
        debut::{Debut, hash},
        history::Reader,
        instances::{InstanceFacts, Spans, widen_at},
        objects::CONCURRENT_READS,
        source::{Place, Source},
        worlds::{touched, with_times},
    },
};

/// The records of every dataset, for the surfaces that they show an instance to have.
pub struct RecordSurfaces(Vec<RecordView>);

impl Reader {
    /// Those at the places of a filter, at any time.
    pub async fn record_surfaces(&self, filter: &Filter) -> Result<RecordSurfaces, Problem> {
        let always = Filter { window: Window::ALL, world: None, ..filter.clone() };
        let views =
            Vec::from_iter(DatasetId::all().map(|dataset| Box::pin(self.find_records(dataset, always.clone(), true))));
        try_join_all(views).await.map(RecordSurfaces)
    }
}

impl RecordSurfaces {
    /// See [`RecordView::with_withdrawn`].
    pub fn with_withdrawn(self) -> Self {
        Self(self.0.into_iter().map(RecordView::with_withdrawn).collect())
    }

    /// Adds the surfaces whose records overlap one of `windows` to the instances and their worlds, or widens them.
    pub async fn add_to(
        &self,
        windows: &[Window],
        instances: &mut BTreeMap<InstanceId, InstanceFacts>,
    ) -> Result<(), Problem> {
        for view in &self.0 {
            for place in &view.places {
                let Some(facts) = instances.get_mut(&place.instance) else { continue };
                let Some(span) = view.span(place, Window::ALL).await? else { continue };
                let mut is_listed = facts.surfaces.iter().any(|listed| listed.surface == place.surface);
                for window in windows {
                    is_listed = is_listed || view.span(place, *window).await?.is_some();
                }
                if !is_listed || view.is_only_cleared(place).await? {
                    continue;
                }
                widen(&mut facts.surfaces, place, span);
                let runs = with_times(&facts.worlds);
                for (at, span) in view.spans_in(place, &runs).await? {
                    widen(&mut facts.worlds[at].surfaces, place, span);
                }
            }
        }
        Ok(())
    }
}

fn widen(spans: &mut Vec<SurfaceSpan>, place: &PlaceParts, Window { from_ms, to_ms }: Window) {
    match spans.binary_search_by(|span| span.surface.cmp(&place.surface)) {
        Ok(at) => (spans[at].from_ms, spans[at].to_ms) = (spans[at].from_ms.min(from_ms), spans[at].to_ms.max(to_ms)),
        Err(at) => spans.insert(at, SurfaceSpan { surface: place.surface.clone(), from_ms, to_ms }),
    }
}

impl RecordView {
    /// The time of the first record of each of these players who has one. It is exact only if the view's window has no
    /// start, and it takes no notice of a box.
    pub async fn first_times(
        &self,
        turn: &mut Turn<'_>,
        players: &[PlayerId],
    ) -> Result<BTreeMap<PlayerId, i64>, Problem> {
        let shown = &self.sieve.shown;
        let is_shown = |player: &&PlayerId| {
            shown.privacy.shows_name(player.as_str()) && shown.filter.player.as_ref().is_none_or(|only| only == *player)
        };
        let mut firsts = HashMap::from_iter(players.iter().filter(is_shown).map(|it| (hash(it), (it, i64::MAX))));
        let mut parts = Vec::from_iter(self.places.iter().flat_map(|place| &place.parts));
        parts.sort_by_key(|part| part.window.from_ms);
        for (done, group) in parts.chunks(CONCURRENT_READS).enumerate() {
            if firsts.values().all(|(_, first_ms)| *first_ms <= group[0].window.from_ms) {
                break;
            }
            turn.afford_segments((done * CONCURRENT_READS + group.len()) as u64).await?;
            let read = try_join_all(group.iter().map(|part| self.debuts(part))).await?;
            for Debut { player, backfill, time_ms } in read.iter().flat_map(|times| times.iter()) {
                if let Some((_, first_ms)) = firsts.get_mut(player)
                    && *time_ms <= self.view.window().to_ms
                    && backfill.is_none_or(|backfill| !shown.withdrawn.contains(&backfill))
                {
                    *first_ms = (*time_ms).min(*first_ms);
                }
            }
        }
        let found = firsts.into_values().filter(|(_, first_ms)| *first_ms < i64::MAX);
        Ok(found.map(|(player, first_ms)| (player.clone(), first_ms)).collect())
    }

    /// Gives `visit` the players who have records in the window, the latest first and some of them often, until it breaks.
    pub async fn find_players(
        &self,
        mut turn: Option<&mut Turn<'_>>,
        mut visit: impl FnMut(&PlayerId) -> ControlFlow<()>,
    ) -> Result<(), Problem> {
        let mut parts = Vec::from_iter(self.places.iter().flat_map(|place| &place.parts));
        parts.sort_by_key(|part| Reverse(part.window.to_ms));
        for (done, group) in parts.chunks(CONCURRENT_READS).enumerate() {
            if let Some(turn) = &mut turn {
                turn.afford_segments((done * CONCURRENT_READS + group.len()) as u64).await?;
            }
            let indexes = self.indexes(group).await?;
            for (part, index) in group.iter().zip(&indexes) {
                let entries = index.iter().flat_map(|index| &index.entries);
                let shown = entries.filter(|entry| self.shown_time(part, entry, self.view.window()).is_some());
                if shown.filter_map(|entry| entry.player.as_ref()).try_for_each(&mut visit).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    async fn debuts(&self, part: &Part) -> Result<Arc<[Debut]>, Problem> {
        let (objects, window) = (&self.view.objects, self.view.window());
        if let Holder::Store(segment) = &part.holder
            && part.erasures.is_empty()
            && window.from_ms <= part.window.from_ms
        {
            return match objects.cache.record_debuts(segment).await {
                Ok(times) => Ok(times),
                Err(error) => objects.pass_over(error).map(|lacks| lacks.all_of(segment)).map(|()| Arc::default()),
            };
        }
        let first = |entry: &Entry| {
            Some(Debut::new(entry.player.as_ref()?, entry.backfill, self.shown_time(part, entry, window)?.from_ms))
        };
        Ok(self.index(part).await?.iter().flat_map(|index| &index.entries).filter_map(first).collect())
    }

    /// Whether a dataset of state has never put anything there. A game clears all of its surfaces, used or not.
    async fn is_only_cleared(&self, place: &PlaceParts) -> Result<bool, Problem> {
        if self.dataset().state().is_none() {
            return Ok(false);
        }
        for part in &place.parts {
            let has_put = if self.sieve.shown.has_time(part.window) {
                self.index(part).await?.is_some_and(|index| index.blocks.iter().any(|block| block.bounds.is_some()))
            } else {
                self.survey(place, part.window).await?.has_location
            };
            if has_put {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// From a place's first shown record to its last, as far as that lies `within` a time.
    async fn span(&self, place: &PlaceParts, within: Window) -> Result<Option<Window>, Problem> {
        let span = self.span_of(place, Vec::from_iter(&place.parts), within, None).await?;
        self.with_pages(place, Vec::from_iter(&place.pages), within, span).await
    }

    /// Widens a span by what some of the place's pages have. Only those that could widen it are opened.
    async fn with_pages(
        &self,
        place: &PlaceParts,
        mut pages: Vec<&Source>,
        within: Window,
        mut span: Option<Window>,
    ) -> Result<Option<Window>, Problem> {
        // The last one first, after which they go in order.
        let last = pages.pop();
        for page in last.into_iter().chain(pages) {
            let Some(own) = page.segment.window.intersection(within) else { continue };
            if span.is_some_and(|span| span.covers(own)) {
                continue;
            } else if !self.sieve.shown.leaves_out_some()
                && own == page.segment.window
                && page.unopened.as_ref().is_some_and(|it| it.index.is_none())
                && self.pending_for(&page.segment).is_empty()
            {
                span = Some(span.map_or(own, |span| span.union(own)));
            } else {
                let parts = self.parts_in(page, within).await?;
                span = self.span_of(place, Vec::from_iter(&parts), within, span).await?;
            }
        }
        Ok(span)
    }

    /// The same within each run that has a record, without going through all the parts for each.
    async fn spans_in(&self, place: &PlaceParts, runs: &[(WorldId, Window)]) -> Result<Spans, Problem> {
        let (mut spans, mut by_run) = (self.spans_of(place, &place.parts, runs).await?, BTreeMap::<_, Vec<_>>::new());
        for page in &place.pages {
            let own = touched(runs, page.segment.window);
            if own.len() == 1 {
                by_run.entry(own.start).or_default().push(page);
            } else if !own.is_empty() {
                let parts = self.parts_in(page, Window::ALL).await?;
                for (at, span) in self.spans_of(place, &parts, runs).await? {
                    widen_at(&mut spans, at, Some(span));
                }
            }
        }
        for (at, pages) in by_run {
            let span = self.with_pages(place, pages, runs[at].1, spans.get(&at).copied()).await?;
            widen_at(&mut spans, at, span);
        }
        Ok(spans)
    }

    async fn spans_of(&self, place: &PlaceParts, parts: &[Part], runs: &[(WorldId, Window)]) -> Result<Spans, Problem> {
        let is_delayed = self.sieve.shown.privacy.audience.limit_ms().is_some();
        let (mut spans, mut by_run) = (Spans::new(), BTreeMap::<usize, Vec<&Part>>::new());
        for part in parts {
            let own = touched(runs, part.window);
            if own.len() <= 1 || is_delayed {
                own.for_each(|at| by_run.entry(at).or_default().push(part));
            } else if let Some(index) = self.index(part).await? {
                for entry in &index.entries {
                    for at in touched(runs, entry.window) {
                        widen_at(&mut spans, at, self.shown_time(part, entry, runs[at].1));
                    }
                }
            }
        }
        for (at, parts) in by_run {
            let span = self.span_of(place, parts, runs[at].1, None).await?;
            widen_at(&mut spans, at, span);
        }
        Ok(spans)
    }

    /// Widens a span by some of the place's parts.
    async fn span_of(
        &self,
        place: &PlaceParts,
        mut parts: Vec<&Part>,
        within: Window,
        mut span: Option<Window>,
    ) -> Result<Option<Window>, Problem> {
        let audience = &self.sieve.shown.privacy.audience;
        let Some(within) = within.intersection(audience.past()) else { return Ok(span) };
        parts.retain(|part| part.window.overlaps(within));
        // The two ends first, after which the others seldom need a look.
        for part in
            [parts.first(), parts.last()].into_iter().flatten().copied().chain(parts.clone()).collect::<Vec<_>>()
        {
            let own = if span.zip(part.window.intersection(within)).is_some_and(|(span, own)| span.covers(own)) {
                None
            } else if !self.sieve.shown.leaves_out_some() && part.erasures.is_empty() && within.covers(part.window) {
                Some(part.window)
            } else if audience.limit_ms().is_some() && !within.covers(part.window) {
                self.survey(place, part.window.intersection(within).unwrap_or(Window::NEVER)).await?.span
            } else {
                self.index(part).await?.and_then(|index| self.shown_span(part, &index, within))
            };
            span = span.into_iter().chain(own).reduce(Window::union);
        }
        Ok(span)
    }

    /// Reads the records themselves. An entry that was cut at a delay's limit would tell that a newer record exists.
    async fn survey(&self, place: &PlaceParts, window: Window) -> Result<Survey, Problem> {
        let mut parts = Vec::new();
        for page in place.pages.iter().filter(|page| page.may_overlap(with_neighbours(window))) {
            parts.append(&mut self.parts_in(page, with_neighbours(window)).await?);
        }
        parts.extend_from_slice(&place.parts);
        let place =
            PlaceParts { instance: place.instance.clone(), surface: place.surface.clone(), parts, pages: Vec::new() };
        Box::pin(self.scan_of(vec![&place], None, Survey { window, span: None, has_location: false })).await
    }

    fn shown_span(&self, part: &Part, index: &Index, within: Window) -> Option<Window> {
        index.entries.iter().filter_map(|entry| self.shown_time(part, entry, within)).reduce(Window::union)
    }

    /// The part of an entry's time that the audience may know of. An erasure that is under way ends it at its own edge.
    fn shown_time(&self, part: &Part, entry: &Entry, within: Window) -> Option<Window> {
        let name = entry.player.as_ref().map(PlayerId::as_str);
        if !self.sieve.counts(entry) || name.is_some_and(|name| !self.sieve.shown.privacy.shows_name(name)) {
            return None;
        }
        let mut left = entry.window.intersection(within)?;
        for erasure in part.erasures.iter().filter(|erasure| erasure.has_player(name.unwrap_or_default())) {
            let Some(gone) = erasure.window.intersection(left) else { continue };
            match (gone.from_ms == left.from_ms, gone.to_ms == left.to_ms) {
                (true, true) => return None,
                (true, false) => left.from_ms = gone.to_ms + 1,
                (false, true) => left.to_ms = gone.from_ms - 1,
                (false, false) => {}
            }
        }
        Some(left)
    }
}

/// What the records in a window say of their place.
struct Survey {
    window: Window,
    span: Option<Window>,
    has_location: bool,
}

impl Sink for Survey {
    fn window(&self) -> Window {
        self.window
    }

    fn add(&mut self, _: Place<'_>, records: Vec<DatasetRecord>) {
        self.span = records.iter().map(|record| Window::at(record.time_ms)).chain(self.span).reduce(Window::union);
        self.has_location |= records.iter().any(|record| record.location.is_some());
    }
}
