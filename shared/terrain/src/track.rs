//! What became of one cell during one reel.

use spoor_model::Window;

use crate::cell::{self, BLANK, Cell, Ink, PIXELS};

/// A first state stands for all earlier time. So its entry is dated this much before its event, ahead of all others.
pub const FIRST: i64 = -1 << 62;

/// How many sightings in a row are kept: the earliest ones, and the latest.
const MAX_SIGHTINGS: usize = 32;

/// What it costs a reader to replay an entry, and a whole cell, counted in strokes.
const ENTRY_WEIGHT: usize = 2;
const WHOLE_WEIGHT: usize = 400;

/// Each entry is a time and a change for [`cell::apply`]. An empty change is a *sighting*: the chunk was sent again as
/// it was. That matters once an earlier chunk arrives late, since it ends that one's time.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Track {
    /// The cell before the first entry, unless it was uncharted.
    pub key: Option<Box<Cell>>,
    /// The entries' rising times, and where their changes end in `words`.
    pub ends: Vec<(i64, usize)>,
    pub words: Vec<u32>,
}

impl Track {
    pub fn entries(&self) -> impl Iterator<Item = (i64, &[u32])> {
        let mut start = 0;
        self.ends.iter().map(move |&(time_ms, end)| (time_ms, &self.words[std::mem::replace(&mut start, end)..end]))
    }

    pub fn push(&mut self, time_ms: i64, change: &[u32]) {
        self.words.extend_from_slice(change);
        self.ends.push((time_ms, self.words.len()));
    }

    pub fn append(&mut self, later: &Self) {
        later.entries().for_each(|(time_ms, change)| self.push(time_ms, change));
    }

    pub fn is_empty(&self) -> bool {
        self.key.is_none() && self.ends.is_empty()
    }

    pub fn start(&self) -> Cell {
        self.key.as_deref().copied().unwrap_or(BLANK)
    }

    /// The cell after the last entry.
    pub fn end(&self, ink: Ink) -> Cell {
        let mut cell = self.start();
        self.entries().for_each(|(_, change)| cell::apply(&mut cell, change, ink));
        cell
    }

    /// From its first event to its last.
    pub fn seen(&self) -> Window {
        span(self.entries().map(|(time_ms, _)| time_ms))
    }

    /// The same without sightings.
    pub fn changed(&self) -> Window {
        span(self.entries().filter(|(_, change)| !change.is_empty()).map(|(time_ms, _)| time_ms))
    }

    /// The weight of each entry. First charting has none, since no reel can do without one picture of the cell.
    pub fn weights(&self) -> impl Iterator<Item = (i64, usize)> {
        let weigh =
            |change: &[u32]| if change.len() == PIXELS { WHOLE_WEIGHT } else { ENTRY_WEIGHT + change.len() / 2 };
        self.entries().skip(self.key.is_none().into()).map(move |(time_ms, change)| (time_ms, weigh(change)))
    }

    /// Takes away the entries from a time on, and gives them no key.
    pub fn split_off(&mut self, from_ms: i64) -> Self {
        let (kept, mut later) = (self.ends.partition_point(|(time_ms, _)| *time_ms < from_ms), Self::default());
        self.entries().skip(kept).for_each(|(time_ms, change)| later.push(time_ms, change));
        self.ends.truncate(kept);
        self.words.truncate(self.words.len() - later.words.len());
        later
    }

    /// The same with a key, so that they stand alone.
    pub fn cut_off(&mut self, from_ms: i64, ink: Ink) -> Self {
        let later = self.split_off(from_ms);
        Self { key: (!self.is_empty()).then(|| self.end(ink).into()), ..later }
    }

    /// Drops the sightings from a time on that are too many.
    pub fn thin(&mut self, from_ms: i64) {
        let (mut kept, mut in_a_row) = (Vec::<(i64, usize)>::with_capacity(self.ends.len()), 0);
        for &(time_ms, end) in &self.ends {
            in_a_row = if end == kept.last().map_or(0, |(_, end)| *end) { in_a_row + 1 } else { 0 };
            kept.pop_if(|(last_ms, _)| in_a_row > MAX_SIGHTINGS && *last_ms >= from_ms);
            kept.push((time_ms, end));
        }
        self.ends = kept;
    }
}

fn span(times: impl Iterator<Item = i64>) -> Window {
    times.filter(|time_ms| *time_ms >= 0).map(Window::at).fold(Window::NEVER, Window::union)
}
