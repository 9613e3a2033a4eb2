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
    /// Samples that belong before the last of `points`. They are sorted in all at once, when the path is needed.
    late: Vec<Point>,
}

impl Session {
    /// A session with no samples yet, or none since `progress`.
    pub fn new(info: SessionInfo, progress: Option<Progress>) -> Self {
        let points = progress.map(|progress| progress.boundary).into_iter().collect();
        Self { info, progress, points, unsettled: 0, late: Vec::new() }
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
        self.points.len() + self.late.len() - usize::from(self.progress.is_some())
    }

    /// How many of the latest samples wait for their second to end. A cut leaves them behind.
    pub fn unsettled(&self) -> usize {
        self.unsettled
    }

    pub fn heap_bytes(&self) -> usize {
        (self.points.capacity() + self.late.capacity()) * size_of::<Point>()
    }

    /// From the first sample to the latest.
    pub fn window(&self) -> Window {
        let from_ms = self.info.start_ms;
        Window { from_ms, to_ms: self.points.last().map_or(from_ms, |point| point.time_ms) }
    }

    /// Likewise from the first that it holds, which after a restart may not be dated as its start is.
    pub fn buffered_window(&self) -> Window {
        Window { from_ms: self.points.first().map_or(self.info.start_ms, |point| point.time_ms), ..self.window() }
    }

    /// Why `sample` cannot belong to this session, if it cannot.
    pub fn ends_before(&self, sample: &Sample, same_surface: bool, rules: &Rules) -> Option<EndReason> {
        let Some(last) = self.points.last() else { return (!same_surface).then_some(EndReason::SurfaceChange) };
        let rewound = match sample.game_time {
            GameTime::Tick(tick) => tick < last.tick,
            GameTime::Second(second) => second < last.tick.second(),
            GameTime::Unknown => false,
        };
        let late = self.as_late(sample);
        if same_surface && !rules.keep_all && late.is_some_and(|late| self.has_room_for(&late, sample, rules)) {
            return None;
        }
        // The time-out comes first, because a compactor that saw the silence as it happened would have said so.
        if sample.time_ms - last.time_ms > rules.timeout_ms {
            Some(EndReason::Timeout)
        } else if late.is_some_and(|late| late.tick < last.tick && sample.game_time != GameTime::Unknown)
            && !rules.keep_all
        {
            // Both clocks agree that the sample is old, which says nothing of how this session ended.
            Some(EndReason::Timeout)
        } else if rewound {
            Some(EndReason::Rewind)
        } else if !same_surface {
            Some(EndReason::SurfaceChange)
        } else if late.is_some() || last.time_ms - sample.time_ms > rules.clock_step_ms {
            Some(EndReason::ClockStep)
        } else {
            None
        }
    }

    /// The sample as a point, if it is from before the latest by wall time, and the game's time does not deny that.
    fn as_late(&self, sample: &Sample) -> Option<Point> {
        let last = self.points.last().filter(|last| sample.time_ms < last.time_ms)?;
        let (time_ms, tick) = (sample.time_ms, sample.game_time.earliest(sample.time_ms));
        let is_late = !matches!(sample.game_time, GameTime::Second(_)) && tick <= last.tick;
        is_late.then_some(Point { time_ms, tick, x: sample.x, y: sample.y })
    }

    /// Whether a late sample repeats a buffered one, or fits among them on both clocks.
    fn has_room_for(&self, late: &Point, sample: &Sample, rules: &Rules) -> bool {
        let (before, after) = self.points.split_at(self.points.partition_point(|point| point.time_ms <= late.time_ms));
        let (Some(next), 0) = (after.first(), self.unsettled) else { return false };
        let Some(previous) = before.last() else {
            let is_near = self.info.start_ms - late.time_ms <= rules.timeout_ms;
            return self.progress.is_none() && is_near && late.tick <= next.tick;
        };
        if previous.time_ms == late.time_ms {
            return previous == late;
        }
        // Without ticks, only a hole tells a late sample from one whose clock was set back.
        let steps = [before.last_chunk(), after.first_chunk()].into_iter().flatten();
        let step_ms = steps.map(|[a, b]| b.time_ms - a.time_ms).min().unwrap_or_default();
        let is_hole = (next.time_ms - previous.time_ms) * 2 > step_ms * 3;
        (previous.tick..=next.tick).contains(&late.tick) && (is_hole || sample.game_time != GameTime::Unknown)
    }

    /// Adds a sample that does not [end it](Self::ends_before). A late one takes its place, a repeat changes nothing,
    /// and a wall clock that runs backwards while the game's goes on is clamped.
    pub fn push(&mut self, sample: &Sample) {
        if let Some(late) = self.as_late(sample)
            && self.unsettled == 0
            && self.progress.is_none_or(|progress| progress.boundary.time_ms <= late.time_ms)
        {
            self.info.start_ms = self.info.start_ms.min(late.time_ms);
            if self.points.binary_search_by_key(&late.time_ms, |point| point.time_ms).is_err() {
                self.late.push(late);
            }
            return;
        }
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

    /// Moves a session that has given up no piece to another wall time. Ticks that only follow wall time move too.
    pub fn redate(&mut self, by_ms: i64, has_game_time: bool) {
        for point in self.points.iter_mut().chain(&mut self.late) {
            point.time_ms += by_ms;
            if !has_game_time {
                point.tick = Tick::from_wall_time(point.time_ms);
            }
        }
        let times = self.points.iter().chain(&self.late).map(|point| point.time_ms);
        self.info.start_ms = times.min().unwrap_or(self.info.start_ms);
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
        self.sort_in();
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
        self.sort_in();
        let end = End { time_ms: self.points.last()?.time_ms, reason };
        Some(Piece { end: Some(end), ..self.piece(&self.points, rules) })
    }

    /// For an end that comes after samples of the next session: gives up what lies up to `time_ms` as the session that
    /// has ended, and goes on as the next. `None` if that is not within what is buffered.
    pub fn divide(&mut self, time_ms: i64) -> Option<Self> {
        self.sort_in();
        let count = self.points.partition_point(|point| point.time_ms <= time_ms);
        let start_ms = self.points.get(count).filter(|_| count > 0)?.time_ms;
        self.settle(None);
        let id = self.info.id.derived(start_ms as u64);
        let next = Self::new(SessionInfo { id, start_ms, ..self.info.clone() }, None);
        let points = self.points.split_off(count);
        Some(std::mem::replace(self, Self { points, ..next }))
    }

    /// What is buffered of `window`, simplified as it stands, or the nearest sample if none of it is.
    pub fn view(&self, window: Window, rules: &Rules) -> Option<Piece> {
        if !self.late.is_empty() {
            let mut sorted = self.clone();
            sorted.sort_in();
            return sorted.view(window, rules);
        }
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
        let first = self.points.iter().take(1).chain(&self.late).min_by_key(|point| point.time_ms)?;
        Some(Piece { legs: vec![vec![*first], vec![*self.points.last()?]], ..self.piece(&[], rules) })
    }

    fn sort_in(&mut self) {
        if self.late.is_empty() {
            return;
        }
        let mut late = std::mem::take(&mut self.late);
        late.sort_by_key(|point| point.time_ms);
        late.dedup_by_key(|point| point.time_ms);
        self.points.append(&mut late);
        self.points.sort_by_key(|point| point.time_ms);
        // Each fitted among the others, but two of them need not agree.
        self.points.iter_mut().fold(Tick::default(), |tick, point| {
            point.tick = point.tick.max(tick);
            point.tick
        });
    }

    fn settle(&mut self, next: Option<&Point>) {
        let first = self.points.len() - std::mem::take(&mut self.unsettled);
        spread(&mut self.points[first..], next);
    }

    fn piece(&self, points: &[Point], rules: &Rules) -> Piece {
        let grid = rules.grid();
        let off_grid = rules.keep_all && points.iter().any(|point| grid.snap(*point) != *point);
        let grid = if off_grid { Grid::FINEST } else { grid };
        let kept = |leg: &[Point]| {
            if rules.keep_all {
                leg.to_vec()
            } else {
                between_holes(leg).flat_map(|run| simplify(run, rules, grid)).collect()
            }
        };
        Piece {
            session: self.info.clone(),
            offset: self.progress.map_or(0, |progress| progress.offset),
            end: None,
            grid,
            legs: leg::split(points, rules).map(kept).collect(),
        }
    }
}

/// Divides a leg where samples are missing, so that the ends of each hole are kept and a later delivery can fill it.
fn between_holes(leg: &[Point]) -> impl Iterator<Item = &[Point]> {
    let ticks = |after: usize| Some(leg.get(after.checked_add(1)?)?.tick.get() - leg[after].tick.get());
    let is_hole = move |after: &usize| {
        let usual = [after.wrapping_sub(1), after + 1].into_iter().filter_map(ticks).min();
        ticks(*after).zip(usual).is_some_and(|(hole, usual)| hole > Tick::PER_SECOND.max(3 * usual))
            && !leg[*after].same_place(&leg[after + 1])
    };
    let ends = (0..leg.len()).filter(is_hole).map(|after| after + 1).chain([leg.len()]);
    ends.scan(0, |start, end| Some(&leg[std::mem::replace(start, end)..end]))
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
