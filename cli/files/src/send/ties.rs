//! Orders the positions that share a time in a file that had to be sorted. Such a file may have them backwards or
//! shuffled too, so ticks decide, or else the path that joins up with the positions before or after them.

use std::collections::{BTreeMap, HashMap};

use super::candidate::{Candidate, Track, distance};

/// The search for a path takes the square of their number. It allows for a minute at 60 Hz.
const MAX_SEARCHED: usize = 3600;
/// A place from longer ago tells nothing.
const MAX_AGE_MS: i64 = 60_000;

/// The events of one time, in the file's order.
#[derive(Default)]
pub struct Moment {
    pub time_ms: i64,
    /// With their runs, which differ where the file had others of the track between them.
    positions: BTreeMap<Track, Vec<(u64, Candidate)>>,
    others: Vec<Candidate>,
    count: usize,
}

impl Moment {
    pub fn at(time_ms: i64) -> Self {
        Self { time_ms, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn add(&mut self, entry: Candidate, run: Option<u64>) {
        self.count += 1;
        match entry.track().zip(run) {
            Some((track, run)) => self.positions.entry(track).or_default().push((run, entry)),
            None => self.others.push(entry),
        }
    }
}

/// Holds each moment back until it has seen the next.
#[derive(Default)]
pub struct Ties {
    held: Moment,
    last: HashMap<Track, (i64, [f64; 2])>,
}

impl Ties {
    /// Takes a moment, and gives the events of the one before it.
    pub fn next(&mut self, moment: Moment) -> Vec<Candidate> {
        let Moment { time_ms, positions, others, .. } = std::mem::replace(&mut self.held, moment);
        let mut events = Vec::new();
        for (track, mut rows) in positions {
            let before = self.last.get(&track).filter(|(last_ms, _)| time_ms - last_ms <= MAX_AGE_MS).map(|it| it.1);
            let after =
                self.held.positions.get(&track).map_or(&rows[..1], |rows| &rows[..rows.len().min(MAX_SEARCHED)]);
            let (has_neighbour, after) =
                (before.is_some() || self.held.positions.contains_key(&track), Vec::from_iter(after.iter().map(place)));
            // The lower, the likelier it is that the path starts there.
            let cost = |row: &(u64, Candidate)| match before {
                Some(before) => distance(before, place(row)),
                None => -after.iter().map(|it| distance(*it, place(row))).fold(f64::MAX, f64::min),
            };
            let (first, last) = (&rows[0], &rows[rows.len() - 1]);
            if first.0 != last.0 && rows.len() <= MAX_SEARCHED {
                bring_forward(&mut rows, cost);
                for index in 1..rows.len() {
                    let from = place(&rows[index - 1]);
                    bring_forward(&mut rows[index..], |row| distance(from, place(row)));
                }
            } else if has_neighbour && cost(last) < cost(first) {
                rows.reverse();
            }
            rows.sort_by_key(|(_, entry)| entry.facts.as_ref().ok().and_then(|facts| facts.tick));
            self.last.insert(track, (time_ms, place(&rows[rows.len() - 1])));
            events.extend(rows.into_iter().map(|(_, entry)| entry));
        }
        events.extend(others);
        events
    }
}

fn place((_, entry): &(u64, Candidate)) -> [f64; 2] {
    entry.place().unwrap_or_default()
}

fn bring_forward<T>(rows: &mut [T], cost: impl Fn(&T) -> f64) {
    let cheapest = rows.iter().map(cost).enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
    rows.swap(0, cheapest.map_or(0, |(index, _)| index));
}
