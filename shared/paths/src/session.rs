//! An open session: it buffers samples, settles their clocks, and gives them up as simplified pieces.

use serde::{Deserialize, Serialize};

use spoor_model::{GameTime, Point, Sample, Tick, Window};

use crate::{End, EndReason, Grid, Piece, Rules, SessionInfo, leg, simplify};

/// Samples of one whole second are held back until it is over. A paused game's second never is, so they are
/// settled anyway once there are this many.
const MAX_UNSETTLED: usize = 600;

/// How much of a session has been given up as pieces. With the samples since then, it rebuilds the session.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    /// The last point of the last piece, and so the first of the next.
    pub boundary: Point,
    /// How many kept points come before it.
    pub offset: u64,
}

/// One player's stay on one surface of one instance, while it lasts.
#[derive(Debug, Clone)]
pub struct Session {
    info: SessionInfo,
    progress: Option<Progress>,
    /// The boundary, if there is one, and every sample since. The last `unsettled` share a whole second, and wait
    /// at its start until it is known how many there are.
    points: Vec<Point>,
    unsettled: usize,
}

impl Session {
    /// A session with no samples yet, or none since `progress`.
    pub fn new(info: SessionInfo, progress: Option<Progress>) -> Self {
        Self { info, progress, points: progress.map(|progress| progress.boundary).into_iter().collect(), unsettled: 0 }
    }

    pub fn info(&self) -> &SessionInfo {
        &self.info
    }

    /// `None` until the first piece is cut.
    pub fn progress(&self) -> Option<Progress> {
        self.progress
    }

    /// Samples that are in no piece yet.
    pub fn buffered(&self) -> usize {
        self.points.len() - usize::from(self.progress.is_some())
    }

    /// How many of the latest samples wait for their second to end. A cut leaves them behind.
    pub fn unsettled(&self) -> usize {
        self.unsettled
    }

    pub fn heap_bytes(&self) -> usize {
        self.points.capacity() * size_of::<Point>()
    }

    /// From the first sample to the latest.
    pub fn window(&self) -> Window {
        let from_ms = self.info.start_ms;
        Window { from_ms, to_ms: self.points.last().map_or(from_ms, |point| point.time_ms) }
    }

    /// Why `sample` cannot belong to this session, if it cannot.
    pub fn ends_before(&self, sample: &Sample, same_surface: bool, rules: &Rules) -> Option<EndReason> {
        let Some(last) = self.points.last() else { return (!same_surface).then_some(EndReason::SurfaceChange) };
        let rewound = match sample.game_time {
            GameTime::Tick(tick) => tick < last.tick,
            GameTime::Second(second) => second < last.tick.second(),
            GameTime::Unknown => false,
        };
        // The time-out comes first, because a compactor that saw the silence as it happened would have said so.
        if sample.time_ms - last.time_ms > rules.timeout_ms {
            Some(EndReason::Timeout)
        } else if rewound {
            Some(EndReason::Rewind)
        } else if !same_surface {
            Some(EndReason::SurfaceChange)
        } else if last.time_ms - sample.time_ms > rules.clock_step_ms {
            Some(EndReason::ClockStep)
        } else {
            None
        }
    }

    /// Adds a sample. A clock that runs backwards is clamped.
    pub fn push(&mut self, sample: &Sample) {
        let last = self.points.last().copied();
        let time_ms = last.map_or(sample.time_ms, |last| sample.time_ms.max(last.time_ms));
        let tick = sample.game_time.earliest(time_ms).max(last.map_or(Tick::default(), |last| last.tick));
        let point = Point { time_ms, tick, x: sample.x, y: sample.y };

        let whole_second = matches!(sample.game_time, GameTime::Second(_));
        let same_second = whole_second && last.is_some_and(|last| last.tick.second() == tick.second());
        if !same_second || self.unsettled == MAX_UNSETTLED {
            self.settle(Some(&point));
        }
        self.points.push(point);
        self.unsettled += usize::from(whole_second);
    }

    /// Settles the samples that wait for their second to end, as if it had.
    pub fn end_second(&mut self) {
        self.settle(None);
    }

    /// Gives up the settled samples as a piece, and keeps the last as the start of the next.
    pub fn cut(&mut self, rules: &Rules) -> Option<Piece> {
        if self.buffered() == self.unsettled {
            return None;
        }
        let last = self.points.len() - self.unsettled - 1;
        let piece = self.piece(&self.points[..=last], rules);
        self.progress =
            Some(Progress { boundary: self.points[last], offset: piece.offset + piece.point_count() as u64 - 1 });
        self.points = self.points[last..].to_vec();
        Some(piece)
    }

    /// Ends the session, and gives up the rest. `None` if it never had a sample.
    pub fn finish(mut self, reason: EndReason, rules: &Rules) -> Option<Piece> {
        self.settle(None);
        let end = End { time_ms: self.points.last()?.time_ms, reason };
        Some(Piece { end: Some(end), ..self.piece(&self.points, rules) })
    }

    /// What is buffered of `window`, simplified as it stands, or the nearest sample if none of it is.
    pub fn view(&self, window: Window, rules: &Rules) -> Option<Piece> {
        let mut range = leg::reach(&self.points, window);
        let first_unsettled = self.points.len() - self.unsettled;
        let unsettled = if range.end > first_unsettled { self.unsettled } else { 0 };
        if unsettled > 0 {
            range = range.start.min(first_unsettled)..self.points.len();
        }
        let mut points = self.points[range.clone()].to_vec();
        let settled = points.len() - unsettled;
        spread(&mut points[settled..], None);
        let mut piece = (!points.is_empty()).then(|| self.piece(&points, rules))?;
        piece.offset += range.start as u64;
        Some(piece)
    }

    /// The first and the latest buffered sample alone, which tell the time that it covers at no cost.
    pub fn outline(&self, rules: &Rules) -> Option<Piece> {
        Some(Piece { legs: vec![vec![*self.points.first()?], vec![*self.points.last()?]], ..self.piece(&[], rules) })
    }

    fn settle(&mut self, next: Option<&Point>) {
        let first = self.points.len() - std::mem::take(&mut self.unsettled);
        spread(&mut self.points[first..], next);
    }

    fn piece(&self, points: &[Point], rules: &Rules) -> Piece {
        let grid = rules.grid();
        let off_grid = rules.keep_all && points.iter().any(|point| grid.snap(*point) != *point);
        let grid = if off_grid { Grid::FINEST } else { grid };
        let kept = |leg: &[Point]| if rules.keep_all { leg.to_vec() } else { simplify(leg, rules, grid) };
        Piece {
            session: self.info.clone(),
            offset: self.progress.map_or(0, |progress| progress.offset),
            end: None,
            grid,
            legs: leg::split(points, rules).map(kept).collect(),
        }
    }
}

/// Spreads samples evenly over the second that they share, without passing the `next` sample on either clock.
/// Those that share a wall time too were dated by that second, so their wall times move along.
fn spread(second: &mut [Point], next: Option<&Point>) {
    let count = second.len() as u64;
    if count < 2 {
        return;
    }
    let start = Tick::from_second(second[0].tick.second()).get();
    let (mut latest_ms, last_tick) =
        next.map_or((spoor_model::MAX_TIME_MS, Tick::MAX), |next| (next.time_ms, next.tick));
    for (place, point) in (0..).zip(second.iter_mut()) {
        point.tick = Tick::saturating(start + place * Tick::PER_SECOND / count).max(point.tick).min(last_tick);
    }
    for same_time in second.chunk_by_mut(|a, b| a.time_ms == b.time_ms).rev() {
        let first = same_time[0];
        for point in same_time {
            point.time_ms = (first.time_ms + point.tick.millis_since(first.tick)).min(latest_ms);
        }
        latest_ms = first.time_ms;
    }
}
