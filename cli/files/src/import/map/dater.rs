//! Dates the records of one file. A reloaded save repeats game seconds, and then only the file's order tells which
//! run a record is of: it is the earliest that has its second, and leaves a run for each fall that is still to come.

use spoor_model::Tick;

use super::clock::{Clock, Fit};

/// The plugin saves every 5 s, and the records of one save are in any order.
const DISORDER: i64 = 10;
/// Further falls are dated without looking ahead.
const MAX_ASCENTS: usize = 1 << 16;

/// The first and the last game second of each part of a file in which they do not fall.
#[derive(Debug, Default)]
pub struct Ascents(Vec<(i64, i64)>);

impl Ascents {
    pub fn add(&mut self, tick: Tick) {
        let (game, has_room) = (second(tick), self.0.len() < MAX_ASCENTS);
        match self.0.last_mut() {
            Some((_, last)) if !(has_room && falls(*last, game)) => *last = game,
            _ => self.0.push((game, game)),
        }
    }

    /// The file's first game second and its highest, unless it has no record.
    pub fn span(&self) -> Option<(i64, i64)> {
        Some((self.0.first()?.0, self.0.iter().map(|(first, last)| *first.max(last)).max()?))
    }
}

fn second(tick: Tick) -> i64 {
    (tick.get() / Tick::PER_SECOND) as i64
}

fn falls(from: i64, to: i64) -> bool {
    to + DISORDER < from
}

pub struct Dater<'a> {
    clock: &'a Clock,
    /// The latest wall second.
    limit: i64,
    /// The latest runs in which each ascent that is still to come can begin and end. The next is last.
    ahead: Vec<(usize, usize)>,
    run: usize,
    last_run: usize,
    /// The game second and the time of the record before.
    before: Option<(i64, i64)>,
    /// The records whose time the positions leave open.
    pub guesses: u64,
}

impl<'a> Dater<'a> {
    pub fn new(clock: &'a Clock, ascents: &Ascents, limit: i64) -> Self {
        let latest = |bound: usize, game| (0..=bound).max_by_key(|run| clock.fit(*run, game)).unwrap_or(bound);
        let mut ahead = Vec::<(usize, usize)>::new();
        for (first, last) in ascents.0.iter().rev() {
            let end = latest(ahead.last().map_or(clock.runs(), |(next, _)| *next).saturating_sub(1), *last);
            ahead.push((latest(end, *first), end));
        }
        Self { clock, limit, ahead, run: 0, last_run: 0, before: None, guesses: 0 }
    }

    /// The wall time of the next record. It is never before the last one's, so the file's end is the present.
    pub fn date(&mut self, tick: Tick) -> i64 {
        let (clock, game) = (self.clock, second(tick));
        let (mut lowest, mut highest) = (self.run, self.last_run);
        if self.before.is_none_or(|(before, _)| falls(before, game)) {
            lowest += usize::from(self.before.is_some());
            (highest, self.last_run) = self.ahead.pop().unwrap_or((highest, highest));
        }
        let runs = (lowest..=highest.max(lowest)).filter(|run| *run < clock.runs());
        let mut seen = runs.clone().filter(|run| clock.fit(*run, game) == Fit::Seen);
        let possible = || runs.clone().find(|run| clock.fit(*run, game) == Fit::Possible);
        self.run = seen.next().or_else(possible).unwrap_or(self.run);

        let (wall, is_guess) = clock.date(self.run, game, self.limit);
        let own_ms = wall * 1000 + (tick.get() % Tick::PER_SECOND * 1000 / Tick::PER_SECOND) as i64;
        let time_ms = self.before.map_or(own_ms, |(_, before_ms)| own_ms.max(before_ms));
        self.guesses += u64::from(is_guess || seen.next().is_some() || time_ms - own_ms > DISORDER * 1000);
        self.before = Some((game, time_ms));
        time_ms
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::clock::tests::{T, clock},
        *,
    };

    /// The seconds after `T`, and how many are guesses.
    fn dated(clock: &Clock, seconds: &[u32]) -> (Vec<i64>, u64) {
        let mut ascents = Ascents::default();
        seconds.iter().for_each(|game| ascents.add(Tick::from_second(*game)));
        let mut dater = Dater::new(clock, &ascents, T + 100_000);
        (seconds.iter().map(|game| dater.date(Tick::from_second(*game)) / 1000 - T).collect(), dater.guesses)
    }

    #[test]
    fn the_order_of_a_file_tells_which_run_a_repeated_second_is_of() {
        let clock = clock(&[(0, 0, 1000), (5000, 800, 1000)]);
        assert_eq!(dated(&clock, &[100, 900, 850, 1500]), (vec![100, 900, 5050, 5700], 0));
        assert_eq!(dated(&clock, &[100, 1500]), (vec![100, 5700], 0));
        assert_eq!(dated(&clock, &[900]), (vec![900], 1), "it may be of either");
        assert_eq!(dated(&clock, &[1200, 850]), (vec![1200, 5050], 1), "the game ran on after everyone had left");
    }

    #[test]
    fn a_new_map_takes_only_what_the_old_one_cannot_have() {
        let clock = clock(&[(0, 10_000, 1000), (5000, 0, 500)]);
        assert_eq!(dated(&clock, &[100, 200]).0, [5100, 5200]);
        assert_eq!(dated(&clock, &[100, 10_500, 200]).0, [-9900, 500, 5200]);
    }

    #[test]
    fn time_never_runs_backwards_within_a_file() {
        let clock = clock(&[(0, 0, 1000)]);
        assert_eq!(dated(&clock, &[104, 101, 900, 300, 950]), (vec![104, 104, 900, 900, 950], 1));
    }
}
