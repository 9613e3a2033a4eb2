//! What stands on a surface at one time, in a dataset of state.
//!
//! That is the sum of all earlier records, and every open map asks for it every few seconds. So the state at the end
//! of each object is cached, under a digest of all that it was made of, and a question reads on from the latest of
//! those. A late record, a merge or a directive changes the digests, so nothing has to be invalidated.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use spoor_datasets::{DatasetRecord, State};
use spoor_model::Window;
use spoor_runtime::Problem;

use super::{
    Holder, Part, PlaceParts, RecordView,
    scan::{Sink, with_neighbours},
};
use crate::{limits::Turn, reading::source::Place};

/// The records of one surface in one world.
pub struct Story<'a> {
    view: &'a RecordView,
    place: &'a PlaceParts,
    /// The times for which the world ran, in order.
    runs: Arc<[Window]>,
}

impl RecordView {
    /// Those that have records, in order. Only a dataset of state may tell, since its records are nobody's.
    pub fn places_with_state(&self) -> impl Iterator<Item = Place<'_>> {
        let places = self.places.iter().filter(|_| self.sieve.dataset.state().is_some());
        places.map(|place| Place { instance: &place.instance, surface: &place.surface })
    }

    /// `None` for any other place than those. The view must be of all time, and of no one world or player.
    pub fn story(&self, place: Place<'_>, runs: &[Window]) -> Option<Story<'_>> {
        let number = self.places_with_state().position(|known| known == place)?;
        Some(Story { view: self, place: &self.places[number], runs: runs.into() })
    }
}

impl Story<'_> {
    pub async fn state_at(&self, turn: &mut Turn<'_>, time_ms: i64) -> Result<Arc<State>, Problem> {
        let time_ms = time_ms.min(self.view.view.reader.past().to_ms);
        let (cache, stops) = (&self.view.view.objects.cache.states, self.stops(time_ms));
        let known = stops
            .iter()
            .enumerate()
            .rev()
            .find_map(|(nth, (end_ms, digest))| Some((nth + 1, end_ms + 1, cache.get(digest)?)));
        let (passed, mut from_ms, mut state) = known.unwrap_or((0, i64::MIN, Arc::default()));
        for &(to_ms, digest) in &stops[passed..] {
            state = self.advanced(turn, state, Window { from_ms, to_ms }).await?;
            if self.view.coverage().unreadable().next().is_none() {
                cache.insert(digest, state.clone());
            }
            from_ms = to_ms + 1;
        }
        self.advanced(turn, state, Window { from_ms, to_ms: time_ms }).await
    }

    /// The time of the first record in a window.
    pub async fn first_ms(&self, turn: &mut Turn<'_>, window: Window) -> Result<Option<i64>, Problem> {
        Ok(self.view.scan_of(vec![self.place], Some(turn), First { window, found_ms: None }).await?.found_ms)
    }

    /// Passes the records of a window to `add`, in order, on another thread.
    pub async fn fold<S: Send + 'static>(
        &self,
        turn: &mut Turn<'_>,
        window: Window,
        sum: S,
        add: impl FnMut(&mut S, &DatasetRecord) + Send + 'static,
    ) -> Result<S, Problem> {
        let within = self.runs.iter().filter_map(|run| run.intersection(window)).reduce(Window::union);
        let has_records = |window: &Window| self.place.parts.iter().any(|part| part.window.overlaps(*window));
        let Some(window) = within.filter(has_records) else { return Ok(sum) };
        let sink = InRuns { window, runs: self.runs.clone(), sum, add };
        Ok(self.view.scan_of(vec![self.place], Some(turn), sink).await?.sum)
    }

    async fn advanced(&self, turn: &mut Turn<'_>, state: Arc<State>, window: Window) -> Result<Arc<State>, Problem> {
        let Some(dataset) = self.view.sieve.dataset.state() else { return Ok(state) };
        let add = move |state: &mut Arc<State>, record: &DatasetRecord| Arc::make_mut(state).apply(dataset, record);
        let mut state = self.fold(turn, window, state, add).await?;
        Arc::get_mut(&mut state).into_iter().for_each(State::end_moment);
        Ok(state)
    }

    /// The ends of the objects up to a time, in order, each with the digest of the state then.
    fn stops(&self, time_ms: i64) -> Vec<(i64, u64)> {
        let (PlaceParts { instance, surface, parts, .. }, sieve) = (self.place, &self.view.sieve);
        let (mut digest, privacy) = (DefaultHasher::new(), &sieve.shown.privacy);
        (sieve.dataset, instance, surface, &sieve.shown.withdrawn).hash(&mut digest);
        privacy.hides_someone().then_some(privacy.directives.revision()).hash(&mut digest);

        let mut ends = Vec::from_iter(parts.iter().map(|part| part.window.to_ms).filter(|end_ms| *end_ms <= time_ms));
        ends.sort_unstable();
        ends.dedup();
        let mut parts = Vec::from_iter(parts);
        parts.sort_by_key(|part| part.window.from_ms);
        let mut parts = parts.into_iter().peekable();
        let stop = |end_ms: i64| {
            while let Some(part) = parts.next_if(|it| it.window.from_ms <= with_neighbours(Window::at(end_ms)).to_ms) {
                part.hash_into(&mut digest);
            }
            let mut own = digest.clone();
            end_ms.hash(&mut own);
            // Which records are copies depends on those that follow, and a delay may hold some of those back.
            privacy.audience.limit_ms().filter(|ms| *ms < with_neighbours(Window::at(end_ms)).to_ms).hash(&mut own);
            for run in self.runs.iter().filter(|run| run.from_ms <= end_ms) {
                (run.from_ms, run.to_ms.min(end_ms)).hash(&mut own);
            }
            (end_ms, own.finish())
        };
        ends.into_iter().map(stop).collect()
    }
}

impl Part {
    fn hash_into(&self, digest: &mut impl Hasher) {
        match &self.holder {
            Holder::Store(segment) => (&segment.name, segment.head_checksum).hash(digest),
            Holder::Tail(_, object) => object.hash(digest),
        }
        Vec::from_iter(self.erasures.iter().map(|erasure| erasure.number)).hash(digest);
    }
}

struct InRuns<S, F> {
    window: Window,
    runs: Arc<[Window]>,
    sum: S,
    add: F,
}

impl<S: Send + 'static, F: FnMut(&mut S, &DatasetRecord) + Send + 'static> Sink for InRuns<S, F> {
    fn window(&self) -> Window {
        self.window
    }

    fn add(&mut self, _: Place<'_>, records: Vec<DatasetRecord>) {
        let is_in_runs = |record: &&DatasetRecord| self.runs.iter().any(|run| run.overlaps(Window::at(record.time_ms)));
        records.iter().filter(is_in_runs).for_each(|record| (self.add)(&mut self.sum, record));
    }
}

struct First {
    window: Window,
    found_ms: Option<i64>,
}

impl Sink for First {
    fn window(&self) -> Window {
        if self.found_ms.is_some() { Window::NEVER } else { self.window }
    }

    fn appetite(&self) -> usize {
        1
    }

    fn add(&mut self, _: Place<'_>, records: Vec<DatasetRecord>) {
        self.found_ms = self.found_ms.or(records.first().map(|record| record.time_ms));
    }
}
