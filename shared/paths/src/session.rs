//! An open session: it buffers samples, settles their clocks, and gives them up as simplified pieces.

use serde::{Deserialize, Serialize};

use spoor_model::{GameTime, Point, Sample, Tick, Window};

use crate::{End, EndReason, PackedPiece, Piece, Rules, SessionInfo, buffer::Buffer};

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

/// One player's stay on one surface of one instance, while it lasts. A clone shares all but its latest samples.
#[derive(Debug, Clone)]
pub struct Session {
    info: SessionInfo,
    progress: Option<Progress>,
    /// The boundary, if there is one, and every settled sample since.
    settled: Buffer,
    /// The samples after those. They share a whole second, and wait at its start until it is known how many there are.
    unsettled: Vec<Point>,
    /// Samples that belong before the last settled one. They are sorted in all at once, when the path is needed.
    late: Vec<Point>,
}

impl Session {
    /// A session with no samples yet, or none since `progress`.
    pub fn new(info: SessionInfo, progress: Option<Progress>) -> Self {
        let settled = progress.map(|progress| progress.boundary).into_iter().collect();
        Self { info, progress, settled, unsettled: Vec::new(), late: Vec::new() }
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
        self.settled.samples().len() + self.unsettled.len() + self.late.len() - usize::from(self.progress.is_some())
    }

    /// How many of the latest samples wait for their second to end. A cut leaves them behind.
    pub fn unsettled(&self) -> usize {
        self.unsettled.len()
    }

    pub fn heap_bytes(&self) -> usize {
        self.settled.heap_bytes() + (self.unsettled.capacity() + self.late.capacity()) * size_of::<Point>()
    }

    /// From the first sample to the latest.
    pub fn window(&self) -> Window {
        let from_ms = self.info.start_ms;
        Window { from_ms, to_ms: self.last().map_or(from_ms, |point| point.time_ms) }
    }

    /// Likewise from the first that it holds, which after a restart may not be dated as its start is.
    pub fn buffered_window(&self) -> Window {
        Window { from_ms: self.first().map_or(self.info.start_ms, |point| point.time_ms), ..self.window() }
    }

    /// Why `sample` cannot belong to this session, if it cannot.
    pub fn ends_before(&self, sample: &Sample, same_surface: bool, rules: &Rules) -> Option<EndReason> {
        let Some(last) = self.last() else { return (!same_surface).then_some(EndReason::SurfaceChange) };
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
        let last = self.last().filter(|last| sample.time_ms < last.time_ms)?;
        let (time_ms, tick) = (sample.time_ms, sample.game_time.earliest(sample.time_ms));
        let is_late = !matches!(sample.game_time, GameTime::Second(_)) && tick <= last.tick;
        is_late.then_some(Point { time_ms, tick, x: sample.x, y: sample.y })
    }

    /// Whether a late sample repeats a buffered one, or fits among them on both clocks.
    fn has_room_for(&self, late: &Point, sample: &Sample, rules: &Rules) -> bool {
        let samples = self.settled.samples();
        let place = samples.count_before(late.time_ms + 1);
        let around = samples.get(place.saturating_sub(2)..samples.len().min(place + 2));
        let (before, after) = around.split_at(place.min(2));
        let (Some(next), 0) = (after.first(), self.unsettled.len()) else { return false };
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
            && self.unsettled.is_empty()
            && self.progress.is_none_or(|progress| progress.boundary.time_ms <= late.time_ms)
        {
            self.info.start_ms = self.info.start_ms.min(late.time_ms);
            if self.count_before(late.time_ms) == self.count_before(late.time_ms + 1) {
                self.late.push(late);
            }
            return;
        }
        let last = self.last().copied();
        let time_ms = last.map_or(sample.time_ms, |last| sample.time_ms.max(last.time_ms));
        let tick = sample.game_time.earliest(time_ms).max(last.map_or(Tick::default(), |last| last.tick));
        let point = Point { time_ms, tick, x: sample.x, y: sample.y };

        let whole_second = matches!(sample.game_time, GameTime::Second(_));
        let same_second = whole_second && last.is_some_and(|last| last.tick.second() == tick.second());
        if !self.unsettled.is_empty() && (!same_second || self.unsettled.len() == MAX_UNSETTLED) {
            self.settle(Some(&point));
        }
        if whole_second { self.unsettled.push(point) } else { self.settled.push(point) }
    }

    /// Does the part of simplifying that no further sample in order can change, so that views need not. It makes no
    /// difference to a piece. The rules must be the same in every call on a session.
    pub fn simplify_ahead(&mut self, rules: &Rules) {
        if self.late.is_empty() {
            self.settled.simplify_ahead(rules);
        }
    }

    /// Moves a session that has given up no piece to another wall time. Ticks that only follow wall time move too.
    pub fn redate(&mut self, by_ms: i64, has_game_time: bool) {
        let mut settled = self.settled.to_vec();
        for point in settled.iter_mut().chain(&mut self.unsettled).chain(&mut self.late) {
            point.time_ms += by_ms;
            if !has_game_time {
                point.tick = Tick::from_wall_time(point.time_ms);
            }
        }
        let times = settled.iter().chain(&self.unsettled).chain(&self.late).map(|point| point.time_ms);
        self.info.start_ms = times.min().unwrap_or(self.info.start_ms);
        self.settled = settled.into_iter().collect();
    }

    /// Settles the samples that wait for their second to end, as if it had.
    pub fn end_second(&mut self) {
        self.settle(None);
    }

    /// Gives up the settled samples as a piece, and keeps the last as the start of the next.
    pub fn cut(&mut self, rules: &Rules) -> Option<PackedPiece> {
        if self.buffered() == self.unsettled.len() {
            return None;
        }
        let (piece, boundary) = self.whole(rules)?;
        self.progress = Some(Progress { boundary, offset: piece.offset + piece.point_count() as u64 - 1 });
        self.settled = Buffer::from_iter([boundary]);
        self.unsettled.shrink_to_fit();
        Some(piece)
    }

    /// Ends the session, and gives up the rest. `None` if it never had a sample.
    pub fn finish(mut self, reason: EndReason, rules: &Rules) -> Option<PackedPiece> {
        self.settle(None);
        let (mut piece, last) = self.whole(rules)?;
        piece.end = Some(End { time_ms: last.time_ms, reason });
        Some(piece)
    }

    /// For an end that comes after samples of the next session: gives up what lies up to `time_ms` as the session that
    /// has ended, and goes on as the next. `None` if that is not within what is buffered.
    pub fn divide(&mut self, time_ms: i64) -> Option<Self> {
        self.sort_in();
        let count = Some(self.count_before(time_ms.saturating_add(1))).filter(|count| *count > 0)?;
        let start_ms = self.get(count)?.time_ms;
        self.settle(None);
        let id = self.info.id.derived(start_ms as u64);
        let next = Self::new(SessionInfo { id, start_ms, ..self.info.clone() }, None);
        let mut points = self.settled.to_vec();
        let settled = points.drain(count..).collect();
        self.settled = points.into_iter().collect();
        Some(std::mem::replace(self, Self { settled, ..next }))
    }

    /// What is buffered of `window`, simplified as it stands, or the nearest sample if none of it is. Like
    /// [`reach`](crate::leg::reach), it has the first sample on or beyond each edge.
    pub fn view(&self, window: Window, rules: &Rules) -> Option<Piece> {
        if !self.late.is_empty() {
            let mut sorted = self.clone();
            sorted.sort_in();
            return sorted.view(window, rules);
        }
        let around = |time_ms: i64| (self.count_before(time_ms), self.count_before(time_ms.saturating_add(1)));
        let ((inside, past_from), (before_to, beyond)) = (around(window.from_ms), around(window.to_ms));
        let mut range =
            inside.saturating_sub(usize::from(inside == past_from))..beyond + usize::from(before_to == beyond);
        let (settled, mut unsettled) = (self.settled.samples().len(), Vec::new());
        if range.end > settled {
            unsettled.clone_from(&self.unsettled);
            spread(&mut unsettled, None);
            range = range.start.min(settled)..settled;
        }
        if range.is_empty() && unsettled.is_empty() {
            return None;
        }
        let offset = self.offset() + range.start as u64;
        Some(Piece { offset, ..self.settled.piece(&self.info, range, &unsettled, rules).unpack() })
    }

    /// The first and the latest buffered sample alone, which tell the time that it covers at no cost.
    pub fn outline(&self, rules: &Rules) -> Option<Piece> {
        let first = self.first().into_iter().chain(self.late.iter().copied()).min_by_key(|point| point.time_ms)?;
        let legs = vec![vec![first], vec![*self.last()?]];
        Some(Piece { session: self.info.clone(), offset: self.offset(), end: None, grid: rules.grid(), legs })
    }

    fn offset(&self) -> u64 {
        self.progress.map_or(0, |progress| progress.offset)
    }

    fn first(&self) -> Option<Point> {
        self.settled.samples().first().or(self.unsettled.first().copied())
    }

    fn last(&self) -> Option<&Point> {
        self.unsettled.last().or(self.settled.samples().last())
    }

    fn get(&self, index: usize) -> Option<Point> {
        match index.checked_sub(self.settled.samples().len()) {
            Some(index) => self.unsettled.get(index).copied(),
            None => self.settled.samples().get(index..index + 1).pop(),
        }
    }

    /// How many samples are from before a wall time, without the late ones.
    fn count_before(&self, time_ms: i64) -> usize {
        self.settled.samples().count_before(time_ms) + self.unsettled.partition_point(|point| point.time_ms < time_ms)
    }

    /// The settled samples as a piece, and the last of them.
    fn whole(&mut self, rules: &Rules) -> Option<(PackedPiece, Point)> {
        self.sort_in();
        self.settled.simplify_ahead(rules);
        let (last, count) = (*self.settled.samples().last()?, self.settled.samples().len());
        let mut piece = self.settled.piece(&self.info, 0..count, &[], rules);
        piece.offset = self.offset();
        Some((piece, last))
    }

    fn sort_in(&mut self) {
        if self.late.is_empty() {
            return;
        }
        let (mut late, mut points) = (std::mem::take(&mut self.late), self.settled.to_vec());
        late.sort_by_key(|point| point.time_ms);
        late.dedup_by_key(|point| point.time_ms);
        points.append(&mut late);
        points.sort_by_key(|point| point.time_ms);
        // Each fitted among the others, but two of them need not agree.
        points.iter_mut().fold(Tick::default(), |tick, point| {
            point.tick = point.tick.max(tick);
            point.tick
        });
        self.settled = points.into_iter().collect();
    }

    fn settle(&mut self, next: Option<&Point>) {
        spread(&mut self.unsettled, next);
        self.unsettled.drain(..).for_each(|point| self.settled.push(point));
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
