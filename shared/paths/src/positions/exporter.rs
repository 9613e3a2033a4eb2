//! Writes the `.positions` file of `spoor export` and of the download, from which import builds the same sessions and
//! legs again.
//!
//! Whole seconds can hide a jump, or make one of a fast ride, so each point is first read as import will read it.

use foldhash::HashMap;
use spoor_model::{PlayerId, Point, Tick};

use super::{
    Record,
    seconds::{Clocks, SAMPLES_PER_SECOND},
    writer::{Ids, TooManyNames},
};
use crate::{Piece, Rules, SessionId, fill, leg};

/// One file, written a session or a piece at a time.
#[derive(Default)]
pub struct Exporter {
    ids: Ids,
    /// By player, the session whose last piece had no end, and the offset of the piece that would continue it.
    unfinished: HashMap<u16, (SessionId, u64, Writing)>,
}

/// A session that has been started in the file.
struct Writing {
    start_ms: u32,
    player_id: u16,
    reading: Reading,
    last: Point,
}

#[derive(Clone, Copy)]
struct Reading {
    clocks: Clocks,
    last: Option<Point>,
}

impl Exporter {
    /// Appends a whole session.
    pub fn session(&mut self, player: &PlayerId, legs: &[Vec<Point>], out: &mut Vec<u8>) -> Result<(), TooManyNames> {
        let Some(first) = legs.iter().flatten().next() else { return Ok(()) };
        let mut writing = Writing::start(player, self.ids.of(player.as_str())?, *first, out);
        writing.legs(player, legs, out);
        writing.end(out);
        Ok(())
    }

    /// Appends a piece. If it follows on from its player's last one, the file holds the two as one session.
    pub fn piece(&mut self, piece: &Piece, out: &mut Vec<u8>) -> Result<(), TooManyNames> {
        let Some(first) = piece.points().next() else { return Ok(()) };
        let (session, player) = (piece.session.id, &piece.session.player);
        let player_id = self.ids.of(player.as_str())?;
        let mut writing = match self.unfinished.remove(&player_id) {
            Some((id, offset, writing)) if (id, offset) == (session, piece.offset) => writing,
            _ => Writing::start(player, player_id, *first, out),
        };
        writing.legs(player, &piece.legs, out);
        match piece.end {
            Some(_) => writing.end(out),
            None => {
                _ = self.unfinished.insert(player_id, (session, piece.offset + piece.point_count() as u64 - 1, writing))
            }
        }
        Ok(())
    }
}

impl Writing {
    /// Writes the start and the first point.
    fn start(player: &PlayerId, player_id: u16, first: Point, out: &mut Vec<u8>) -> Self {
        let start_ms = first.time_ms as u32;
        let reading = Reading { clocks: Clocks::starting(start_ms), last: None };
        let mut writing = Self { start_ms, player_id, reading, last: first };
        writing.start_record(player).write(out);
        writing.point(first, out);
        writing
    }

    /// Writes all but the first point, which is the one that was written last.
    fn legs(&mut self, player: &PlayerId, legs: &[Vec<Point>], out: &mut Vec<u8>) {
        let points =
            legs.iter().flat_map(|leg| fill::unbroken(leg.iter().copied(), Rules::default().verbatim()).enumerate());
        for (index, (point, _)) in points.skip(1) {
            let last = self.last;
            match (index, self.reading.would_break_at(point)) {
                (0, false) if point.tile() != last.tile() => {
                    self.start_record(player).write(out);
                    self.reading.clocks.jump();
                    if point.tick.second() > last.tick.second() {
                        self.point(Point { tick: last.tick, ..point }, out);
                    }
                }
                (1.., true) => {
                    let ticks = point.tick.get().saturating_sub(last.tick.get());
                    let steps = ticks.div_ceil(Tick::PER_SECOND / SAMPLES_PER_SECOND);
                    fill::between(last, point, steps).for_each(|point| self.point(point, out));
                }
                _ => {}
            }
            self.point(point, out);
        }
    }

    fn point(&mut self, point: Point, out: &mut Vec<u8>) {
        self.reading.read(point);
        self.last = point;
        Record::position(&point, self.player_id).write(out);
    }

    fn start_record<'a>(&self, player: &'a PlayerId) -> Record<'a> {
        Record::SessionStart { t_ms: self.start_ms, player_id: self.player_id, name: player.as_str() }
    }

    fn end(self, out: &mut Vec<u8>) {
        Record::SessionEnd { t_ms: self.last.time_ms as u32, player_id: self.player_id }.write(out);
    }
}

impl Reading {
    fn read(&mut self, point: Point) -> Point {
        let (time_ms, tick) = self.clocks.date((point.time_ms / 1000) as u32, point.tick.second());
        let [x, y] = point.tile().map(f64::from);
        *self.last.insert(Point { time_ms, tick, x, y })
    }

    fn would_break_at(mut self, point: Point) -> bool {
        let is_two = |pair: [Point; 2]| {
            pair[1].tick < pair[0].tick || leg::split(&pair, &Rules::default().verbatim()).count() == 2
        };
        self.last.is_some_and(|last| is_two([last, self.read(point)]))
    }
}
