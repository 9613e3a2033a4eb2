//! Settles the hour that repeats when the clocks go back, by the order of a file's rows.

use std::collections::HashMap;

use super::{
    candidate::{Candidate, Track},
    read::Row,
};

/// Rows that are this little out of order are taken as in order.
const JITTER_MS: i64 = 2000;
/// A row this near to another, on one reading only, goes on from it.
const NEAR_MS: i64 = 600_000;
const DAY_MS: i64 = 86_400_000;

/// A row in the repeated hour: its place among all such rows, and its two readings.
#[derive(Clone, Copy)]
struct Twice {
    number: u64,
    readings: [i64; 2],
}

/// The rows of a sequence that lie in one repeated hour.
struct Hour {
    first: Twice,
    last: Twice,
    /// The sure times next to them in the file.
    above: Option<i64>,
    below: Option<i64>,
    /// How often the clock's face falls and rises among them, and the row at which it last did.
    turns: [(u64, u64); 2],
}

/// The rows of one track, or of the whole file.
#[derive(Default)]
struct Sequence {
    /// The last row's time, if it was sure.
    sure_ms: Option<i64>,
    face_ms: Option<i64>,
    /// How often the clock's face falls, and rises.
    turns: [u64; 2],
    hours: Vec<Hour>,
}

/// What the order of all rows tells. Give it each row with [`learn`](Self::learn), and then read the file again.
#[derive(Default)]
pub struct Repeats {
    file: Sequence,
    tracks: HashMap<Track, Sequence>,
    count: u64,
}

impl Repeats {
    pub fn learn(&mut self, row: &Row) {
        let (entry, later_ms) = match row {
            Row::Candidate(entry) => (entry, None),
            Row::Repeated(row) => (&row.earlier, Some(row.later_ms)),
            _ => return,
        };
        self.count += u64::from(later_ms.is_some());
        let Some(time_ms) = entry.time_ms() else { return };
        let twice = later_ms.map(|later_ms| Twice { number: self.count, readings: [time_ms, later_ms] });
        self.file.add(time_ms, twice);
        if let Some(track) = entry.track() {
            self.tracks.entry(track).or_default().add(time_ms, twice);
        }
    }

    /// Whether a row has the later of its times. It is the `number`th, from 1, that has two.
    pub fn is_later(&self, entry: &Candidate, number: u64) -> Option<bool> {
        let time_ms = entry.time_ms()?;
        let by_file = self.file.is_later(time_ms, number).filter(|_| self.file.is_in_order());
        by_file.or_else(|| self.tracks.get(&entry.track()?)?.is_later(time_ms, number))
    }
}

impl Hour {
    fn has(&self, time_ms: i64) -> bool {
        (self.first.readings[0] - time_ms).abs() < DAY_MS
    }
}

impl Sequence {
    fn add(&mut self, time_ms: i64, twice: Option<Twice>) {
        // Small steps count only once they add up.
        let face_ms = *self.face_ms.get_or_insert(time_ms);
        let turn = ((time_ms - face_ms).abs() > JITTER_MS).then_some(usize::from(time_ms > face_ms));
        if let Some(turn) = turn {
            self.turns[turn] += 1;
            self.face_ms = Some(time_ms);
        }
        let above = std::mem::replace(&mut self.sure_ms, twice.is_none().then_some(time_ms));
        let Some(twice) = twice else {
            if let Some(hour) = self.hours.last_mut().filter(|_| above.is_none()) {
                hour.below = Some(time_ms);
            }
            return;
        };
        match self.hours.iter_mut().find(|hour| hour.has(time_ms)) {
            Some(hour) => {
                (hour.last, hour.below) = (twice, None);
                turn.into_iter().for_each(|turn| hour.turns[turn] = (hour.turns[turn].0 + 1, twice.number));
            }
            None => {
                self.face_ms = Some(time_ms);
                self.hours.push(Hour { first: twice, last: twice, above, below: None, turns: [(0, 0); 2] });
            }
        }
    }

    /// 1 if the newest rows come first, else 0. It is also the index of the turns that go against the order.
    fn backwards(&self) -> usize {
        usize::from(self.turns[0] > self.turns[1])
    }

    /// Whether nothing but the clocks goes against its order.
    fn is_in_order(&self) -> bool {
        let against = self.backwards();
        self.turns[against] == self.hours.iter().map(|hour| hour.turns[against].0).sum::<u64>()
    }

    fn is_later(&self, time_ms: i64, number: u64) -> Option<bool> {
        let (hour, backwards) = (self.hours.iter().find(|hour| hour.has(time_ms))?, self.backwards());
        match hour.turns[backwards] {
            (1, turn) => Some((number >= turn) != (backwards == 1)),
            // All lie in one pass, which is the one that joins up with the rows around them.
            (0, _) => {
                let is_near = |pass: usize| {
                    let ends = [(hour.above, hour.first), (hour.below, hour.last)];
                    ends.iter().any(|(sure, row)| sure.is_some_and(|it| (it - row.readings[pass]).abs() <= NEAR_MS))
                };
                (is_near(0) != is_near(1)).then(|| is_near(1))
            }
            _ => None,
        }
    }
}
