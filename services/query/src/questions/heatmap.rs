//! How much time was spent in each cell of a surface, or how many things were removed or built in it.

use foldhash::HashMap;
use spoor_api::{coverage::Coverage, questions::Heatmap};
use spoor_datasets::actions::Action;
use spoor_model::Window;
use spoor_paths::{Cells, Piece, leg};

use super::{
    actions::Tally,
    scan::{Overflow, Question},
    spread::spread,
};
use crate::reading::{BlockId, Listed, Place};

/// A cell is in a table that is half empty, in a sorted list, and in JSON.
const BYTES_PER_CELL: usize = 100;

pub struct Heat {
    cells: Cells,
    window: Window,
    max_cells: usize,
    blocks: Vec<BlockId>,
    crossings: u64,
    spent_ms: HashMap<[i32; 2], i64>,
}

impl Heat {
    pub fn new(cells: Cells, window: Window, max_cells: usize) -> Self {
        Self { cells, window, max_cells, blocks: Vec::new(), crossings: 0, spent_ms: HashMap::default() }
    }

    pub fn into_map(self, coverage: Coverage) -> Heatmap {
        map(self.cells.side, &self.spent_ms, coverage)
    }
}

impl Question for Heat {
    const ADVICE: &str = "raise `cell`, narrow `from` and `to`, or give `minX`, `minY`, `maxX` and `maxY`";

    fn note(&mut self, listed: &Listed<'_>) {
        let [min, max] = listed.corners();
        if self.cells.touches(min, max) {
            self.blocks.push(listed.block);
            self.crossings += self.cells.crossings(listed.entry.distance, listed.entry.points);
        }
    }

    fn wanted(&mut self) -> Vec<BlockId> {
        std::mem::take(&mut self.blocks)
    }

    fn extra_points(&self) -> u64 {
        self.crossings
    }

    fn memory_bytes(&self, points: usize) -> usize {
        (points + self.crossings as usize).min(self.max_cells) * BYTES_PER_CELL
    }

    fn add(&mut self, _: Place<'_>, piece: &Piece) -> Result<(), Overflow> {
        for points in &piece.legs {
            for pair in leg::cut(points, self.window).windows(2) {
                self.cells.divide(&pair[0], &pair[1], |cell, ms| {
                    // One long line may cross far more cells than are allowed.
                    if self.spent_ms.len() <= self.max_cells {
                        *self.spent_ms.entry(cell).or_default() += ms;
                    }
                });
            }
        }
        check_room(self.spent_ms.len(), self.max_cells)
    }
}

pub struct Things {
    cells: Cells,
    max_cells: usize,
    /// Each cell that an area is spread over is as much work as a point.
    points_left: u64,
    counts: HashMap<[i32; 2], i64>,
}

impl Things {
    pub fn new(cells: Cells, max_cells: usize, max_points: u64) -> Self {
        Self { cells, max_cells, points_left: max_points, counts: HashMap::default() }
    }

    pub fn memory_bytes(&self) -> usize {
        self.counts.len() * BYTES_PER_CELL
    }

    pub fn into_map(self, coverage: Coverage) -> Heatmap {
        map(self.cells.side, &self.counts, coverage)
    }
}

impl Tally for Things {
    const ADVICE: &str = Heat::ADVICE;

    fn add(&mut self, _: Place<'_>, _: i64, action: &Action<'_>) -> Result<(), Overflow> {
        let [x, y] = action.location.point();
        for (cell, count) in spread(action.location.area().unwrap_or([x, y, x, y]), action.count, self.cells.side) {
            let too_much = || Overflow("its areas cover more cells than --query-max-points".into());
            self.points_left = self.points_left.checked_sub(1).ok_or_else(too_much)?;
            let corner = cell.map(|number| f64::from(number) * f64::from(self.cells.side));
            if self.cells.touches(corner, corner) {
                *self.counts.entry(cell).or_default() += i64::from(count);
                check_room(self.counts.len(), self.max_cells)?;
            }
        }
        Ok(())
    }
}

fn check_room(cells: usize, max_cells: usize) -> Result<(), Overflow> {
    if cells > max_cells {
        return Err(Overflow(format!("it fills more cells than --query-max-cells, which is {max_cells}")));
    }
    Ok(())
}

fn map(side: u32, amounts: &HashMap<[i32; 2], i64>, coverage: Coverage) -> Heatmap {
    let corner = |number: i32| i64::from(number) * i64::from(side);
    let mut cells: Vec<_> = amounts.iter().map(|([x, y], amount)| (corner(*x), corner(*y), *amount)).collect();
    cells.sort_unstable_by_key(|(x, y, _)| (*y, *x));
    Heatmap { cell: side, cells, total_ms: amounts.values().sum(), coverage }
}
