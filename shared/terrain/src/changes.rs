//! Questions about the events of a stretch of time: when a place changed, and which chunks were sent.

use std::collections::HashSet;

use spoor_model::{Window, wire::DecodeError};

use crate::{
    Head, TileId, Wanted,
    cell::{self, COLOR, Ink, SIDE},
    region::{STRIPS, each},
    track::Track,
};

/// Moments this close to a row's first belong to it.
const ROW_MS: i64 = 2000;

/// Past this many moments, near ones are joined at once.
const MAX_MOMENTS: usize = 1 << 17;

/// In the game's tiles.
#[derive(Debug, Clone, Copy)]
pub struct Circle {
    pub x: f64,
    pub y: f64,
    pub radius: f64,
}

/// When the tiles in a circle changed colour, and how many did.
#[derive(Debug)]
pub struct Changes {
    circle: Circle,
    moments: Vec<(Window, u64)>,
}

impl Circle {
    /// Whether it reaches into a tile of the pyramid.
    pub fn touches(self, id: TileId) -> bool {
        self.reaches((id.x, id.y), f64::from(256 << id.level))
    }

    /// The same for one square of a grid.
    fn reaches(self, (x, y): (i32, i32), side: f64) -> bool {
        let away = |own: f64, at: i32| own - own.clamp(f64::from(at) * side, (f64::from(at) + 1.0) * side);
        away(self.x, x).hypot(away(self.y, y)) <= self.radius
    }

    /// For each pixel of a chunk whose centre is in it, the bits of its colour.
    fn mask(self, (x, y): (i32, i32)) -> cell::Cell {
        std::array::from_fn(|pixel| {
            let east = f64::from(x * SIDE as i32) + (pixel % SIDE) as f64 + 0.5 - self.x;
            let south = f64::from(y * SIDE as i32) + (pixel / SIDE) as f64 + 0.5 - self.y;
            if east * east + south * south <= self.radius * self.radius { COLOR } else { 0 }
        })
    }
}

impl Head {
    /// The reels of a region of chunks that have events in some windows, with the strips that a circle touches.
    pub fn wanted_within(&self, windows: &[Window], circle: Option<Circle>) -> Vec<Wanted> {
        let is_near = |nth: &usize| {
            let (x, y) = self.place(*nth, 0);
            circle.is_none_or(|circle| circle.touches(TileId::of_chunk(x, y)))
        };
        let strips = (0..STRIPS).filter(is_near).fold(0, |strips, nth| strips | 1 << nth);
        let reels = (0..self.reels.len()).filter(|reel| windows.iter().any(|window| window.overlaps(self.span(*reel))));
        reels.map(|reel| self.want(reel, strips)).collect()
    }

    /// Adds the places of the chunks that have an event whose time counts.
    pub fn chunks_sent(
        &self,
        wanted: &Wanted,
        read: &[u8],
        counts: impl Fn(i64) -> bool,
        places: &mut HashSet<(i32, i32)>,
    ) -> Result<(), DecodeError> {
        self.each_track(wanted, read, |place, track| {
            places.extend(track.entries().any(|(time_ms, _)| time_ms >= 0 && counts(time_ms)).then_some(place));
        })
    }

    fn each_track(
        &self,
        wanted: &Wanted,
        read: &[u8],
        mut visit: impl FnMut((i32, i32), &Track),
    ) -> Result<(), DecodeError> {
        let stored = self.strips(wanted, read)?;
        for nth in each(wanted.strips) {
            let tracks = self.tracks(wanted.reel, nth, stored[nth])?;
            tracks.iter().enumerate().for_each(|(slot, track)| visit(self.place(nth, slot), track));
        }
        Ok(())
    }
}

impl Changes {
    pub fn new(circle: Circle) -> Self {
        Self { circle, moments: Vec::new() }
    }

    /// Adds the changes in some windows, from one of the reels that were [wanted](Head::wanted_within).
    pub fn add(&mut self, head: &Head, wanted: &Wanted, read: &[u8], windows: &[Window]) -> Result<(), DecodeError> {
        head.each_track(wanted, read, |place, track| {
            if track.ends.is_empty() || !self.circle.reaches(place, SIDE as f64) {
                return;
            }
            let (mask, mut cell) = (self.circle.mask(place), track.start());
            for (time_ms, change) in track.entries() {
                let moment = Window::at(time_ms);
                // First charting is no change.
                if cell[0] == 0 || !windows.iter().any(|window| window.overlaps(moment)) {
                    cell::apply(&mut cell, change, Ink::Set);
                    continue;
                }
                let before = cell;
                cell::apply(&mut cell, change, Ink::Set);
                let pixels = before.iter().zip(&cell).zip(&mask);
                let tiles =
                    pixels.fold(0_u32, |sum, ((old, new), mask)| sum.wrapping_add(((old ^ new) & mask != 0).into()));
                self.moments.extend((tiles > 0).then_some((moment, tiles.into())));
            }
            if self.moments.len() > MAX_MOMENTS {
                self.join(1, MAX_MOMENTS / 2);
            }
        })
    }

    /// At most `limit` stretches, oldest first, each with its count of tiles.
    pub fn rows(mut self, limit: usize) -> Vec<(Window, u64)> {
        self.join(ROW_MS, limit.max(1));
        self.moments
    }

    /// Joins the moments within `span_ms` of a row's first, and doubles that until few enough are left.
    fn join(&mut self, mut span_ms: i64, limit: usize) {
        self.moments.sort_by_key(|(window, _)| window.from_ms);
        loop {
            self.moments.dedup_by(|(later, more), (row, tiles)| {
                let belongs = later.from_ms - row.from_ms <= span_ms || later.from_ms <= row.to_ms;
                if belongs {
                    (*row, *tiles) = (row.union(*later), *tiles + *more);
                }
                belongs
            });
            if self.moments.len() <= limit {
                return;
            }
            span_ms = span_ms.saturating_mul(2);
        }
    }
}
