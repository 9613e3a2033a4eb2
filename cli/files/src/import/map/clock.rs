//! Pairs an instance's game seconds with wall time, as its `.positions` files show them.
//!
//! A second is dated from the last position before it, at full game speed. What comes later in the files can only cut
//! that short, so a database that has grown gives its old records their old times.

use spoor_api::time::SENSIBLE_MS;

/// Both clocks are cut to whole seconds, so their difference wavers by this much.
const JITTER: i64 = 1;
/// The tolerance doubles with each so many stretches, which bounds the memory for a game that is slow for years.
const STRETCHES_PER_DOUBLING: usize = 1 << 16;
/// Without a position for longer than this, nobody was on.
const ABSENCE: i64 = 60;
/// A standing player is reported every 5 s, so a run goes on a little past its last position.
const FRINGE: i64 = 10;
/// The plugin charts the map when the server starts, which may be a while before the first player joins.
const LEAD: i64 = 3600;

/// A moment on both clocks, in seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub wall: i64,
    pub game: i64,
}

impl Moment {
    fn offset(self) -> i64 {
        self.wall - self.game
    }
}

/// A time in which somebody was on, and the game ran at full speed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stretch {
    from: Moment,
    to: Moment,
}

/// Takes the positions of an instance's files, one file after another.
#[derive(Debug, Default)]
pub struct Stretches(Vec<Stretch>);

impl Stretches {
    pub fn add(&mut self, now: Moment) {
        let tolerance = JITTER << (self.0.len() / STRETCHES_PER_DOUBLING);
        let goes_on = |it: &&mut Stretch| {
            (now.offset() - it.from.offset()).abs() <= tolerance && (0..=ABSENCE).contains(&(now.wall - it.to.wall))
        };
        match self.0.last_mut().filter(goes_on) {
            Some(stretch) => stretch.to = now,
            None => self.0.push(Stretch { from: now, to: now }),
        }
    }

    /// `None` if there was no position.
    pub fn finish(mut self) -> Option<Clock> {
        self.0.sort_unstable();
        let mut runs = Vec::<Run>::new();
        for Stretch { mut from, to } in self.0 {
            let is_reload = |last: Moment| from.wall >= last.wall && from.game + 2 * JITTER < last.game;
            let Some(run) = runs.last_mut().filter(|run| !is_reload(run.last())) else {
                runs.push(Run(vec![Stretch { from, to }]));
                continue;
            };
            // Those of different surfaces overlap, and a search needs both of their ends in order.
            let before = run.0[run.0.len() - 1];
            let behind = (before.from.game - from.game).max(0);
            from = Moment { wall: from.wall + behind, game: from.game + behind };
            run.0.push(Stretch { from, to: to.max(before.to) });
        }
        (!runs.is_empty()).then_some(Clock { runs, is_assumed: false })
    }
}

/// The stretches from one loading of an older save, or of a new map, to the next. There is at least one.
#[derive(Debug)]
struct Run(Vec<Stretch>);

impl Run {
    fn first(&self) -> Moment {
        self.0[0].from
    }

    fn last(&self) -> Moment {
        self.0[self.0.len() - 1].to
    }
}

/// How well a game second fits into a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Impossible,
    /// The game had the time to get there while nobody was on.
    Possible,
    /// It lies between the run's positions.
    Seen,
}

/// The runs of one instance, oldest first. There is at least one.
#[derive(Debug)]
pub struct Clock {
    runs: Vec<Run>,
    /// Whether it is the user's word, and not what positions show.
    is_assumed: bool,
}

impl Clock {
    /// For a game that never paused between two of its seconds, of which the first was at `wall`.
    pub fn steady(wall: i64, first: i64, last: i64) -> Self {
        let (from, to) = (Moment { wall, game: first }, Moment { wall: wall + last - first, game: last });
        Self { runs: vec![Run(vec![Stretch { from, to }])], is_assumed: true }
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    /// The wall time of its first position.
    pub fn start_ms(&self) -> i64 {
        self.runs[0].first().wall * 1000
    }

    /// The latest time for a record of a file that says when it was `written`. A date from before the last position
    /// says nothing about records after that, and may be a copy's.
    pub fn limit(&self, written: i64, now: i64) -> i64 {
        let last = self.runs[self.runs.len() - 1].last().wall;
        if (last..now).contains(&written) && !self.is_assumed { written } else { now.max(last) }
    }

    pub fn fit(&self, run: usize, game: i64) -> Fit {
        let (first, last) = (self.runs[run].first(), self.runs[run].last());
        let (earliest, latest) = self.room(run, i64::MAX);
        if (first.game - if run == 0 { LEAD } else { FRINGE }..=last.game + FRINGE).contains(&game) {
            Fit::Seen
        } else if (earliest..=latest).contains(&(game + if game < first.game { first } else { last }.offset())) {
            Fit::Possible
        } else {
            Fit::Impossible
        }
    }

    /// The first wall second at which a run reached a game second, and whether that is a guess.
    pub fn date(&self, run: usize, game: i64, limit: i64) -> (i64, bool) {
        let (stretches, (earliest, latest)) = (&self.runs[run].0, self.room(run, limit));
        let (before, after) = stretches.split_at(stretches.partition_point(|it| it.from.game < game));
        let Some(before) = before.last() else {
            let first = after[0].from;
            return ((game + first.offset()).max(earliest), first.game - game > ABSENCE);
        };
        let (wall, is_unseen) = (game + before.from.offset(), game - before.to.game > ABSENCE);
        match after.first().map(|it| it.from) {
            Some(next) if next.game == game && before.to.game < game => (next.wall, false),
            Some(next) => (wall.min(next.wall), is_unseen && (next.offset() - before.from.offset()).abs() > ABSENCE),
            None => (wall.min(latest), is_unseen),
        }
    }

    /// The wall seconds that the runs beside it leave to a run.
    fn room(&self, run: usize, limit: i64) -> (i64, i64) {
        let earliest = run.checked_sub(1).map_or(SENSIBLE_MS.start / 1000, |it| self.runs[it].last().wall);
        (earliest, self.runs.get(run + 1).map_or(limit, |it| it.first().wall))
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub const T: i64 = 1_790_000_000;

    /// Each session is its wall time after [`T`], its first game second and its length.
    pub fn clock(sessions: &[(i64, i64, i64)]) -> Clock {
        let mut stretches = Stretches::default();
        for (wall, game, length) in sessions {
            (0..=*length).step_by(5).for_each(|n| stretches.add(Moment { wall: T + wall + n, game: game + n }));
        }
        stretches.finish().unwrap()
    }

    fn dates<const N: usize>(clock: &Clock, seconds: [i64; N]) -> [(i64, bool); N] {
        seconds.map(|game| clock.date(0, game, T + 50_000)).map(|(wall, is_guess)| (wall - T, is_guess))
    }

    #[test]
    fn a_second_is_dated_across_pauses_and_outside_the_sessions() {
        let clock = clock(&[(0, 1000, 100), (9000, 1100, 100), (20_000, 1205, 100), (30_000, 2000, 100)]);
        assert_eq!(dates(&clock, [500, 990, 1000, 1052]), [(-500, true), (-10, false), (0, false), (52, false)]);
        assert_eq!(dates(&clock, [1100, 1101, 1202, 1205]).map(|it| it.0), [100, 9001, 9102, 20_000]);
        assert_eq!(dates(&clock, [1500, 2200, 99_000]), [(20_295, true), (30_200, true), (50_000, true)]);
    }

    #[test]
    fn a_game_that_ran_on_with_nobody_there_needs_no_guess() {
        assert_eq!(dates(&clock(&[(0, 0, 100), (5000, 5000, 100)]), [2000]), [(2000, false)]);
    }

    #[test]
    fn a_slow_game_is_followed_and_a_steady_one_takes_no_room() {
        let [slow, steady] = [2000, 1000].map(|ms_per_second| {
            let mut stretches = Stretches::default();
            let moment = |n: i64| Moment { wall: T + (400 + n * ms_per_second / 4) / 1000, game: n / 4 };
            (0..4000).for_each(|n| stretches.add(moment(n)));
            stretches.finish().unwrap()
        });
        assert!((0..1000).all(|game| (dates(&slow, [game])[0].0 - 2 * game).abs() <= 2));
        assert_eq!((slow.runs(), steady.runs[0].0.len()), (1, 1));
    }

    #[test]
    fn surfaces_share_a_run_and_only_a_reload_ends_it() {
        let clock = clock(&[(0, 0, 1000), (2000, 800, 500), (300, 300, 100), (2100, 900, 50)]);
        assert_eq!((clock.runs(), clock.date(0, 900, T).0 - T, clock.date(1, 900, T).0 - T), (2, 900, 2100));
        assert_eq!([1000, 1900, 2100].map(|game| clock.fit(0, game)), [Fit::Seen, Fit::Possible, Fit::Impossible]);
    }
}
