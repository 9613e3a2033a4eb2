//! How much time was spent in each cell of a surface.

use foldhash::HashMap;
use spoor_api::{coverage::Coverage, questions::Heatmap};
use spoor_model::Window;
use spoor_paths::{Cells, Piece, leg};

use super::scan::{Overflow, Question};
use crate::reading::{BlockId, Listed, Place};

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
        let corner = |number: i32| i64::from(number) * i64::from(self.cells.side);
        let mut cells: Vec<_> = self.spent_ms.iter().map(|([x, y], ms)| (corner(*x), corner(*y), *ms)).collect();
        cells.sort_unstable_by_key(|(x, y, _)| (*y, *x));
        Heatmap { cell: self.cells.side, cells, total_ms: self.spent_ms.values().sum(), coverage }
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

    /// A cell is in a table that is half empty, in a sorted list, and in JSON.
    fn memory_bytes(&self, points: usize) -> usize {
        (points + self.crossings as usize).min(self.max_cells) * 100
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
        if self.spent_ms.len() > self.max_cells {
            return Err(Overflow(format!("it fills more cells than --query-max-cells, which is {}", self.max_cells)));
        }
        Ok(())
    }
}
