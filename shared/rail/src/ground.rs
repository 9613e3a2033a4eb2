//! Where a rail cannot be built, as bitmaps.

use foldhash::HashMap;

use crate::{Piece, RailEnd, footprint::Footprint};

const SIDE: i32 = PatchId::SIDE;

/// A square of ground, row by row. A set bit is a blocked tile, and the highest bit is the leftmost.
pub type Patch = [u64; SIDE as usize];

/// A patch's coordinates. Its top left tile is at these times [`Self::SIDE`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct PatchId {
    pub x: i32,
    pub y: i32,
}

impl PatchId {
    /// The tiles along a patch's side.
    pub const SIDE: i32 = 64;
}

#[derive(Debug, Clone)]
pub struct Ground {
    patches: HashMap<PatchId, Box<Patch>>,
    /// Whether all that has no patch is blocked. `None` if that has to be asked.
    elsewhere: Option<bool>,
}

impl Ground {
    /// Nothing is in the way.
    pub fn open() -> Self {
        Self { patches: HashMap::default(), elsewhere: Some(false) }
    }

    /// Nothing is known yet. The planner asks for each patch as its search gets there.
    pub fn unknown() -> Self {
        Self { patches: HashMap::default(), elsewhere: None }
    }

    /// A picture whose top left tile is (0, 0).
    pub fn drawn([width, height]: [u16; 2], is_outside_blocked: bool, is_blocked: impl Fn(u16, u16) -> bool) -> Self {
        let tile = |x: i32, y: i32| match x < width.into() && y < height.into() {
            true => is_blocked(x as u16, y as u16),
            false => is_outside_blocked,
        };
        let row = |id: PatchId, y: i32| (0..SIDE).fold(0, |row, x| row << 1 | u64::from(tile(id.x * SIDE + x, y)));
        let patch = |id: PatchId| (id, Box::new(std::array::from_fn(|y| row(id, id.y * SIDE + y as i32))));
        let patches_along = |tiles: u16| 0..i32::from(tiles.div_ceil(SIDE as u16));
        let ids = patches_along(height).flat_map(|y| patches_along(width).map(move |x| PatchId { x, y }));
        Self { patches: ids.map(patch).collect(), elsewhere: Some(is_outside_blocked) }
    }

    /// Adds to [`Self::unknown`]. What is known stays as it is, because results that rest on it are kept.
    pub fn learn(&mut self, id: PatchId, patch: &Patch) {
        if self.elsewhere.is_none() {
            self.patches.entry(id).or_insert_with(|| Box::new(*patch));
        }
    }

    /// Whether a piece cannot be built. The error is a patch to [`Self::learn`] before asking again.
    pub fn blocks(&self, piece: &Piece, from: RailEnd) -> Result<bool, PatchId> {
        self.collides(&piece.footprint, from)
    }

    /// Drops what can be asked for again.
    pub(crate) fn forget(&mut self) {
        if self.elsewhere.is_none() {
            *self = Self::unknown();
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.patches.len() * size_of::<Patch>() + self.patches.capacity() * size_of::<(PatchId, Box<Patch>)>()
    }

    /// The error is the same patch, if it is not known.
    pub(crate) fn patch(&self, id: PatchId) -> Result<&Patch, PatchId> {
        let elsewhere = || self.elsewhere.map(|is_blocked| if is_blocked { &[u64::MAX; _] } else { &[0; _] });
        self.patches.get(&id).map(|patch| &**patch).or_else(elsewhere).ok_or(id)
    }

    /// Whether every tile of a square is blocked. It must lie on one patch, which is the error if it is not known.
    pub(crate) fn is_solid(&self, [left, top]: [i32; 2], side: i32) -> Result<bool, PatchId> {
        let patch = self.patch(PatchId { x: left.div_euclid(SIDE), y: top.div_euclid(SIDE) })?;
        let columns = u64::MAX << (SIDE - side) >> left.rem_euclid(SIDE);
        Ok(patch[top.rem_euclid(SIDE) as usize..][..side as usize].iter().all(|row| row & columns == columns))
    }

    /// The error is a patch that is needed and not known.
    pub(crate) fn collides(&self, footprint: &Footprint, from: RailEnd) -> Result<bool, PatchId> {
        let (left, top, height) = (from.x + footprint.left, from.y + footprint.top, footprint.rows.len() as i32);
        let patches_along = |first: i32, tiles: i32| first.div_euclid(SIDE)..(first + tiles - 1).div_euclid(SIDE) + 1;
        for y in patches_along(top, height) {
            for x in patches_along(left, footprint.width) {
                let patch = self.patch(PatchId { x, y })?;
                let (right_by, down_by) = (left - x * SIDE, top - y * SIDE);
                let shifted = |row: u64| if right_by < 0 { row << -right_by } else { row >> right_by };
                let mut rows =
                    footprint.rows[(-down_by).max(0) as usize..].iter().zip(&patch[down_by.max(0) as usize..]);
                if rows.any(|(&row, blocked)| shifted(row) & blocked != 0) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
