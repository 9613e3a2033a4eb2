//! Replays a region's history up to one time.

use spoor_model::{Window, wire::DecodeError};

use crate::{
    Facts, Head, Tile, TileId, Wanted,
    cell::{self, BLANK, SIDE},
    region::{self, each},
    strip::{self, TRACKS},
};

/// A tile at one time.
pub struct Still {
    pub tile: Tile,
    /// The tile looks like this throughout. It may do so for longer, if a change was too small to show at its level.
    pub holds: Window,
    /// Of the cells that are charted in it, without their times.
    pub charted: Facts,
}

impl Default for Still {
    /// That of a tile which is never charted.
    fn default() -> Self {
        Self { tile: Tile::default(), holds: Window::ALL, charted: Facts::NONE }
    }
}

impl Still {
    /// So many threads can work on one, each on a share of its strips.
    pub const SHARES: u32 = 2;

    /// Joins two shares.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.tile.add(&other.tile);
        let holds = self.holds.intersection(other.holds).unwrap_or(Window::NEVER);
        Self { tile: self.tile, holds, charted: self.charted.and(other.charted) }
    }
}

impl Head {
    /// What [`Head::still`] needs for one of this region's tiles. It is at most one range.
    pub fn wanted_at(&self, id: TileId, time_ms: i64) -> Wanted {
        let levels = id.level % 3;
        let first = region::strip_of(id.x << levels, id.y << levels);
        self.want(self.reel_at(time_ms), u16::MAX >> (16 - (1 << (2 * levels))) << first)
    }

    /// One of the [shares](Still::SHARES) of a tile. `read` is what was [wanted](Head::wanted_at).
    pub fn still(&self, id: TileId, time_ms: i64, read: &[u8], share: u32) -> Result<Still, DecodeError> {
        let (time_ms, levels) = (time_ms.max(0), id.level % 3);
        let (wanted, side, ink) = (self.wanted_at(id, time_ms), SIDE >> levels, region::ink(id.level));
        let (stored, mut still, mut cells) = (self.strips(&wanted, read)?, Still::default(), vec![BLANK; TRACKS]);
        let (mut changes, has_tail) = (Vec::new(), self.is_last(wanted.reel) && self.tail.from_ms <= time_ms);
        // Like a chessboard's squares, so that the shares are about even wherever the changes are.
        for nth in each(wanted.strips).filter(|nth| (nth & 3).count_ones() % Still::SHARES == share) {
            let (mut charted, mut changed_ms) = (0_u64, i64::MIN);
            let mut paint = |slot: usize, entry_ms: Option<i64>, change: &[u32]| {
                if charted >> slot & 1 == 0 {
                    (charted, cells[slot]) = (charted | 1 << slot, BLANK);
                }
                cell::apply(&mut cells[slot], change, ink);
                changed_ms = changed_ms.max(entry_ms.filter(|_| !change.is_empty()).unwrap_or(i64::MIN));
            };
            for stored in [stored[nth]].into_iter().chain(has_tail.then_some(&self.tail_strips[nth][..])) {
                changes.extend(strip::replay(stored, time_ms, &mut paint)?);
            }
            let others = self.reels.iter().chain([&self.tail]).map(|reel| reel.strips[nth].changed);
            changes.extend(others.filter(|it| *it != Window::NEVER).flat_map(|it| [it.from_ms, it.to_ms]));
            changes.extend((changed_ms >= 0).then_some(changed_ms));
            for (slot, cell) in cells.iter().enumerate().filter(|(slot, _)| charted >> slot & 1 == 1) {
                let (x, y) = self.place(nth, slot);
                let [left, top] = [x, y].map(|at| (at * side as i32).rem_euclid(Tile::SIDE as i32) as usize);
                match levels {
                    0 => still.tile.put(left, top, side, cell),
                    _ => still.tile.put(left, top, side, &cell::shrunk(cell, levels)),
                }
                still.charted = still.charted.with_cell((x, y));
            }
        }
        let (earlier, later): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change_ms| *change_ms <= time_ms);
        let to_ms = later.into_iter().min().map_or(i64::MAX, |change_ms| change_ms - 1);
        Ok(Still { holds: Window { from_ms: earlier.into_iter().max().unwrap_or(i64::MIN), to_ms }, ..still })
    }
}
