//! How far it is to one place round large obstacles, worked out on a coarse grid.
//!
//! The grid's cells are [`CELL`] tiles wide, and only one that is wholly blocked is in the way. Steps lead from corner
//! to corner in the rails' directions, so between two corners no line is shorter than the grid's way.

use std::{cmp::Reverse, collections::BinaryHeap};

use foldhash::HashMap;

use super::pages::{CELLS, Page, locate};
use crate::{Geometry, Ground, PatchId, cost::Cost};

const CELL: i32 = 8;

/// How much more than a line's length [`Field::distance`] can change along it.
///
/// A place's value is a mean of its cell's corners, which are under 6.25 tiles from it on average. A line has two ends.
pub const BLUR: Cost = Cost(25 * Cost::TILE / 2);

/// The field covers all ways between its two places that are up to this much longer than the shortest.
const LEEWAY: Cost = Cost::tiles(128);

const UNREACHED: i64 = i64::MAX;

/// A corner of the grid, in tiles.
type Corner = [i32; 2];

/// A* from a source to a target, which goes on a little once it is there.
pub struct Field {
    geometry: &'static Geometry,
    source: Corner,
    target: Corner,
    distances: HashMap<Page, Box<[i64; CELLS]>>,
    /// By the length of the whole way through them, and then the furthest first.
    open: BinaryHeap<(Reverse<i64>, i64, Corner)>,
    /// The length of the way to the target, once that is known.
    shortest: Option<Cost>,
}

impl Field {
    pub fn new(geometry: &'static Geometry, source: [i32; 2], target: [i32; 2]) -> Self {
        let [source, target] = [source, target].map(|place| place.map(|tiles| (tiles + CELL / 2) & -CELL));
        let (distances, open) = Default::default();
        let mut field = Self { geometry, source, target, distances, open, shortest: None };
        field.reach(source, 0);
        field
    }

    /// What obstacles add to the way to the target, once that is known.
    pub fn detour(&self) -> Option<Cost> {
        Some(Cost(self.shortest?.0 - self.straight(self.source, self.target)))
    }

    /// Expands one corner, or gives false if the field is complete. The error is a patch that is needed and not known.
    pub fn advance(&mut self, ground: &Ground) -> Result<bool, PatchId> {
        while let Some(&(Reverse(whole), distance, from)) = self.open.peek()
            && whole < self.edge()
        {
            if distance > self.known(from) {
                self.open.pop();
                continue;
            }
            let steps = steps_from(from, self.geometry.table.directions == 16, ground)?;
            self.open.pop();
            if from == self.target {
                self.shortest = Some(Cost(distance));
            }
            steps.for_each(|to| self.reach(to, distance + self.straight(from, to)));
            return Ok(true);
        }
        self.open = BinaryHeap::new();
        Ok(false)
    }

    /// From a place to the source, once the field is complete.
    #[inline]
    pub fn distance(&self, place: [i32; 2]) -> Cost {
        let ([left, top], [right, down]) = (place.map(|tiles| tiles & -CELL), place.map(|tiles| tiles & (CELL - 1)));
        let (first_page, _) = page_of([left, top]);
        let on_first_page = self.distances.get(&first_page);
        let at = |corner| {
            let known = match (page_of(corner), on_first_page) {
                ((page, cell), Some(distances)) if page == first_page => distances[cell],
                _ => self.known(corner),
            };
            // A corner that was not expanded is on no way shorter than those at the edge.
            known.min(self.edge() - self.straight(corner, self.target))
        };
        let mix = |first: i64, second: i64, share: i32| first * i64::from(CELL - share) + second * i64::from(share);
        let row = |y| mix(at([left, y]), at([left + CELL, y]), right);
        Cost(mix(row(top), row(top + CELL), down) / i64::from(CELL * CELL))
    }

    pub fn bytes(&self) -> usize {
        self.distances.len() * size_of::<[i64; CELLS]>()
            + self.distances.capacity() * size_of::<(Page, usize)>()
            + self.open.capacity() * size_of::<(i64, i64, Corner)>()
    }

    fn edge(&self) -> i64 {
        self.shortest.map_or(UNREACHED, |shortest| (shortest + LEEWAY).0)
    }

    fn straight(&self, from: Corner, to: Corner) -> i64 {
        self.geometry.estimate.distance(from, to).0
    }

    #[inline]
    fn known(&self, corner: Corner) -> i64 {
        let (page, cell) = page_of(corner);
        self.distances.get(&page).map_or(UNREACHED, |distances| distances[cell])
    }

    fn reach(&mut self, corner: Corner, distance: i64) {
        let (page, cell) = page_of(corner);
        let known = &mut self.distances.entry(page).or_insert_with(|| Box::new([UNREACHED; CELLS]))[cell];
        if distance < *known {
            *known = distance;
            self.open.push((Reverse(distance + self.straight(corner, self.target)), distance, corner));
        }
    }
}

/// A corner takes the room that a page has for two tiles by two.
fn page_of(corner: Corner) -> (Page, usize) {
    locate(corner.map(|tiles| tiles / (CELL / 2)), 0)
}

/// The corners that are one step away: along the side of an open cell, across it, or across two.
fn steps_from(
    [x, y]: Corner,
    has_half_diagonals: bool,
    ground: &Ground,
) -> Result<impl Iterator<Item = Corner> + use<>, PatchId> {
    let mut steps = [[None; 5]; 4];
    for (steps, [right, down]) in steps.iter_mut().zip([[1, 1], [1, -1], [-1, 1], [-1, -1]]) {
        let corner = |[across, along]: [i32; 2]| [x + across * right * CELL, y + along * down * CELL];
        // The cell that has this as its far corner.
        let is_open = |far| {
            let [x, y] = corner(far);
            Ok(!ground.is_solid([x - right.max(0) * CELL, y - down.max(0) * CELL], CELL)?)
        };
        if is_open([1, 1])? {
            let across_two = |far| Ok((has_half_diagonals && is_open(far)?).then_some(far));
            *steps = [Some([1, 0]), Some([0, 1]), Some([1, 1]), across_two([2, 1])?, across_two([1, 2])?]
                .map(|step| step.map(corner));
        }
    }
    Ok(steps.into_iter().flatten().flatten())
}
