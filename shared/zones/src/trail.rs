//! The latest samples of one player or camera, which tell how the next one joins their path.

use std::collections::VecDeque;

use spoor_model::{GameTime, Point, Sample, Surface, Tick};
use spoor_paths::{Rules, leg};

/// How many samples are kept for a late one to be sorted in among.
const KEPT: usize = 8;

/// Of older samples, it keeps only which of the latest slots of this length had any.
const SLOT_MS: i64 = 500;

/// Wall times that are closer than this may be those of arrival, and say nothing of a speed.
const TELLING_MS: i64 = 100;

/// How a point follows the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// On one leg.
    Joined,
    /// After a jump, a hole, a rewind or a step of the clock. They have stayed on, but their way is not known.
    Broken,
    /// They were not on this surface.
    Fresh,
}

/// Where a sample belongs.
#[derive(Debug, Clone, Copy)]
pub enum Step {
    Onward {
        previous: Option<Point>,
        link: Link,
    },
    /// It came after newer ones. These are its neighbours on its leg, as far as they are known.
    Late {
        before: Option<Point>,
        after: Option<Point>,
    },
}

#[derive(Debug, Default)]
pub struct Trail {
    surface: Option<Surface>,
    /// In order, and on that surface. Every sample since the first of them is here.
    points: VecDeque<Point>,
    /// The time of the latest sample that is no longer among them.
    dropped_ms: Option<i64>,
    /// A bit for each slot that has had a sample. The lowest is that of the newest sample.
    slots: u128,
    stray: Option<Box<Stray>>,
    /// When the session was reported to have ended, until a later sample comes.
    ended_ms: Option<i64>,
}

/// The last to arrive of the late samples that did not fit among the kept ones.
#[derive(Debug)]
struct Stray {
    surface: Surface,
    point: Point,
    /// The time of a later sample that has been judged. A straight way past that one would be made up.
    next_ms: i64,
}

impl Trail {
    pub fn head(&self) -> Option<&Point> {
        self.points.back()
    }

    pub fn is_on(&self, surface: &Surface) -> bool {
        self.surface.as_ref() == Some(surface)
    }

    pub fn heap_bytes(&self) -> usize {
        self.points.capacity() * size_of::<Point>() + usize::from(self.stray.is_some()) * size_of::<Stray>()
    }

    /// Takes a sample, and returns it with its clocks settled as a session would settle them.
    pub fn add(&mut self, surface: &Surface, sample: &Sample, rules: &Rules) -> (Point, Step) {
        let &Sample { time_ms, game_time, x, y } = sample;
        let mut point = Point { time_ms, tick: game_time.earliest(time_ms), x, y };
        let joins = |a: &Point, b: &Point| joins(a, b, game_time, rules);
        let mut is_joined = false;
        if let Some(&head) = self.head() {
            if time_ms < head.time_ms && point.tick <= head.tick {
                return (point, self.sort_in(surface, point, joins));
            }
            if head.time_ms - time_ms <= rules.clock_step_ms {
                point.time_ms = time_ms.max(head.time_ms);
                is_joined = point.time_ms - head.time_ms <= rules.timeout_ms && joins(&head, &point);
            }
        }
        (point, self.extend(surface, point, is_joined, rules))
    }

    /// Takes the path's next point, whose way from the one before may be known.
    pub fn extend(&mut self, surface: &Surface, point: Point, is_joined: bool, rules: &Rules) -> Step {
        let previous = self.head().copied();
        let is_set_back = previous.is_some_and(|previous| point.time_ms < previous.time_ms);
        // The report of an end may overtake the last samples before it.
        let has_ended = self.ended_ms.take_if(|ended_ms| *ended_ms < point.time_ms || is_set_back).is_some();
        let link = match previous {
            _ if has_ended || !self.is_on(surface) => Link::Fresh,
            Some(_) if is_joined => Link::Joined,
            Some(previous) if point.time_ms - previous.time_ms <= rules.timeout_ms => Link::Broken,
            _ => Link::Fresh,
        };
        if link == Link::Fresh || is_set_back {
            self.points.clear();
            (self.surface, self.dropped_ms) = (Some(surface.clone()), previous.map(|previous| previous.time_ms));
        }
        let passed = previous.and_then(|previous| u32::try_from(slot(&point) - slot(&previous)).ok());
        self.slots = passed.and_then(|passed| self.slots.checked_shl(passed)).unwrap_or(0) | 1;
        self.make_room();
        self.points.push_back(point);
        Step::Onward { previous, link }
    }

    /// Takes the report that the session has ended. One that comes late ends only the late play before it.
    pub fn end(&mut self, time_ms: i64, accepted_ms: i64, rules: &Rules) {
        let Some(head) = self.head() else { return };
        // An undated report has the time of its arrival, and samples may be dated ahead of that.
        if accepted_ms.min(head.time_ms) - time_ms <= rules.clock_step_ms {
            // Such a report says nothing of where the samples' clock stood, so whatever comes after it is new play.
            let is_dated_alike = (0..=rules.clock_step_ms).contains(&(time_ms - head.time_ms));
            self.ended_ms = Some(if is_dated_alike { time_ms } else { head.time_ms });
        } else {
            self.stray = None;
        }
    }

    fn sort_in(&mut self, surface: &Surface, point: Point, joins: impl Fn(&Point, &Point) -> bool) -> Step {
        let is_among = self.is_on(surface) && self.dropped_ms.is_none_or(|dropped_ms| dropped_ms < point.time_ms);
        let place = self.points.partition_point(|known| known.time_ms <= point.time_ms);
        let after = self.points.get(place).copied().filter(|_| is_among);
        let before = if is_among && place > 0 {
            let before = self.points[place - 1];
            if before != point {
                let dropped = self.make_room();
                self.points.insert(place - dropped, point);
            }
            Some(before)
        } else {
            let mut known = self.dropped_ms.into_iter().chain(self.points.iter().map(|known| known.time_ms));
            let next_ms = known.find(|known_ms| *known_ms > point.time_ms).unwrap_or(point.time_ms);
            let next_ms = self.next_slot_end_ms(&point).map_or(next_ms, |end_ms| end_ms.min(next_ms));
            let stray = self.stray.replace(Box::new(Stray { surface: surface.clone(), point, next_ms }));
            let is_before = |it: &Stray| (it.point.time_ms..=it.next_ms).contains(&point.time_ms);
            stray.filter(|stray| stray.surface == *surface && is_before(stray)).map(|stray| stray.point)
        };
        Step::Late { before: before.filter(|it| joins(it, &point)), after: after.filter(|it| joins(&point, it)) }
    }

    /// The end of the first slot after a point's own that is known to have had a sample.
    fn next_slot_end_ms(&self, point: &Point) -> Option<i64> {
        let newest = slot(self.head()?);
        let age = (0..(newest - slot(point)).min(u128::BITS.into())).rfind(|age| (self.slots >> *age) & 1 == 1)?;
        Some((newest - age + 1) * SLOT_MS - 1)
    }

    /// Returns how many samples it has dropped.
    fn make_room(&mut self) -> usize {
        let is_full = self.points.len() == KEPT;
        if is_full {
            self.dropped_ms = self.points.pop_front().map(|first| first.time_ms);
        }
        usize::from(is_full)
    }
}

fn slot(point: &Point) -> i64 {
    point.time_ms.div_euclid(SLOT_MS)
}

fn joins(a: &Point, b: &Point, game_time: GameTime, rules: &Rules) -> bool {
    // A session spreads the samples of a whole second over it once it has them all. An alert cannot wait for that.
    let tick = match (game_time, b.time_ms - a.time_ms) {
        (GameTime::Second(_), ms @ TELLING_MS..) => Tick::saturating(a.tick.get() + Tick::from_wall_time(ms).get()),
        (GameTime::Second(_), _) => b.tick.max(Tick::saturating(a.tick.get() + Tick::PER_SECOND)),
        _ => b.tick,
    };
    a.tick <= b.tick && leg::joins(a, &Point { tick, ..*b }, rules)
}
