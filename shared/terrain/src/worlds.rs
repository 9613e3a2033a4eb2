//! The worlds of one instance through time, as its heartbeats and its chunks have named them.

use spoor_model::{Window, WorldId};
use spoor_privacy::Erasure;

/// Heartbeats say which world runs. Chunks do only for an instance whose heartbeats name none, so that a chunk from
/// another save never ends the world that is being played.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Worlds {
    /// Each world and when it began, oldest first. The first also stands for all time before it.
    timeline: Vec<(WorldId, i64)>,
    is_reported: bool,
    /// Those that are not on the timeline, with the times of their chunks.
    others: Vec<(WorldId, Window)>,
}

impl Worlds {
    /// Those that heartbeats have reported, oldest first.
    pub fn reported(timeline: Vec<(WorldId, i64)>) -> Self {
        Self { is_reported: !timeline.is_empty(), timeline, others: Vec::new() }
    }

    /// Notes that chunks from a stretch of time have named a world.
    pub fn include(&mut self, world: &WorldId, charted: Window) {
        if let Some((_, known)) = self.others.iter_mut().find(|(known, _)| known == world) {
            *known = known.union(charted);
        } else if !self.contains(world) && self.is_reported {
            self.others.push((world.clone(), charted));
        } else if !self.contains(world) {
            self.timeline.insert(self.begun_by(charted.from_ms), (world.clone(), charted.from_ms));
        }
    }

    pub fn contains(&self, world: &WorldId) -> bool {
        self.all().any(|known| known == world)
    }

    /// Those on the timeline, and then the others.
    pub fn all(&self) -> impl Iterator<Item = &WorldId> + Clone {
        self.ids().chain(self.others.iter().map(|(known, _)| known))
    }

    /// The timeline, oldest first. One comes twice if an old save was loaded again.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = &WorldId> + Clone {
        self.timeline.iter().map(|(world, _)| world)
    }

    /// The first that a heartbeat has named.
    pub fn first_reported(&self) -> Option<&WorldId> {
        self.ids().next().filter(|_| self.is_reported)
    }

    /// The one that was running at a time, unless none is known.
    pub fn at(&self, time_ms: i64) -> Option<&WorldId> {
        self.ids().nth(self.begun_by(time_ms).saturating_sub(1))
    }

    /// The stretch around a time for which the world that ran then did so.
    pub fn run_at(&self, time_ms: i64) -> Window {
        let mut runs = self.runs(self.at(time_ms)).into_iter();
        runs.find(|run| run.overlaps(Window::at(time_ms))).unwrap_or(Window::ALL)
    }

    /// From a world's first start to its last end.
    pub fn lifetime(&self, world: Option<&WorldId>) -> Window {
        self.runs(world).into_iter().fold(Window::NEVER, Window::union)
    }

    /// The times for which a world ran, in order. `None` is the one from before any had a name, which is the first.
    pub fn runs(&self, world: Option<&WorldId>) -> Vec<Window> {
        let world = world.or(self.ids().next());
        let stretch = |place: usize| Window {
            from_ms: if place == 0 { i64::MIN } else { self.timeline[place].1 },
            to_ms: self.timeline.get(place + 1).map_or(i64::MAX, |(_, next_ms)| next_ms - 1),
        };
        let stretches = self.ids().enumerate().map(|(place, known)| (known, stretch(place)));
        let all = stretches.chain(self.others.iter().map(|(known, charted)| (known, *charted)));
        let own = Vec::from_iter(all.filter(|(known, _)| Some(*known) == world).map(|(_, window)| window));
        if own.is_empty() { vec![Window::ALL] } else { own }
    }

    /// Whether an erasure takes the whole of a world, and so all of its chunks, however they are dated. One that came
    /// back is erased by a directive for each run, which are among `all`.
    pub fn is_erased(&self, world: Option<&WorldId>, erasure: &Erasure, all: &[Erasure]) -> bool {
        let is_covered = |run: &Window| {
            let so_far = Window { from_ms: run.from_ms.max(0), to_ms: run.to_ms.min(erasure.ordered_ms) };
            let mut together = all.iter().filter(|other| other.goes_with(erasure)).chain([erasure]);
            together.any(|erasure| erasure.window.covers(so_far))
        };
        erasure.player.is_none() && self.runs(world).iter().all(is_covered)
    }

    fn begun_by(&self, time_ms: i64) -> usize {
        self.timeline.partition_point(|(_, since_ms)| *since_ms <= time_ms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids() -> [WorldId; 3] {
        ["a", "b", "c"].map(|id| id.parse().unwrap())
    }

    fn reported(starts: [(&WorldId, i64); 3]) -> Worlds {
        Worlds::reported(starts.map(|(world, since_ms)| (world.clone(), since_ms)).into())
    }

    fn erasure(from_ms: i64, to_ms: i64) -> Erasure {
        let window = Window { from_ms, to_ms };
        Erasure { number: 1, ordered_ms: 500, player: None, instance: None, surface: None, window }
    }

    #[test]
    fn without_heartbeats_a_time_belongs_to_the_world_whose_chunks_had_begun() {
        let (mut worlds, [a, b, c]) = (Worlds::default(), ids());
        assert_eq!(worlds.at(5), None);
        [(&a, 100), (&c, 300), (&b, 200), (&a, 900)]
            .into_iter()
            .for_each(|(id, ms)| worlds.include(id, Window::at(ms)));
        assert_eq!([0, 199, 200, 999].map(|time_ms| worlds.at(time_ms).unwrap()), [&a, &a, &b, &c]);
    }

    #[test]
    fn a_world_that_only_chunks_name_ends_none_that_was_reported() {
        let [real, stray, _] = ids();
        let mut worlds = Worlds::reported(vec![(real.clone(), 100)]);
        [200, 250].into_iter().for_each(|time_ms| worlds.include(&stray, Window::at(time_ms)));
        assert_eq!(
            (worlds.at(999), worlds.ids().next_back(), worlds.contains(&stray)),
            (Some(&real), Some(&real), true)
        );
        assert_eq!(
            [&real, &stray].map(|id| worlds.lifetime(Some(id))),
            [Window::ALL, Window { from_ms: 200, to_ms: 250 }]
        );
    }

    #[test]
    fn an_erasure_takes_the_worlds_that_it_covers_from_beginning_to_end() {
        let [a, b, c] = ids();
        let worlds = reported([(&a, 100), (&b, 200), (&c, 300)]);
        let taken = |from_ms, to_ms| {
            [None, Some(&a), Some(&b), Some(&c)].map(|world| worlds.is_erased(world, &erasure(from_ms, to_ms), &[]))
        };
        assert_eq!(taken(0, 500), [true; 4]);
        assert_eq!(taken(i64::MIN, 250), [true, true, false, false]);
        assert_eq!(taken(200, 299), [false, false, true, false]);
        assert_eq!(taken(301, i64::MAX), [false; 4]);

        let loaded_again = reported([(&a, 100), (&b, 200), (&a, 300)]);
        assert_eq!(
            [300, 0].map(|from_ms| loaded_again.is_erased(Some(&a), &erasure(from_ms, 500), &[])),
            [false, true]
        );
        let runs = [erasure(i64::MIN, 199), erasure(300, i64::MAX)];
        assert_eq!([&a, &b].map(|world| loaded_again.is_erased(Some(world), &runs[1], &runs)), [true, false]);
    }
}
