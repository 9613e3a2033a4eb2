//! How a leg's time divides among the square cells that it crosses.

use spoor_model::Point;

/// A rectangle of cells. Cell `[0, 0]` has its north-west corner at the origin, and owns its north and west edges.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cells {
    /// A cell's side, in tiles.
    pub side: u32,
    first: [i32; 2],
    last: [i32; 2],
}

impl Cells {
    /// The cells of `side` tiles, which is at least 1, that touch the box between two corners.
    pub fn covering(side: u32, min: [f64; 2], max: [f64; 2]) -> Self {
        let number = |tiles: f64| (tiles / f64::from(side)).floor() as i32;
        Self { side, first: min.map(number), last: max.map(number) }
    }

    /// Whether any of them touches the box between two corners.
    pub fn touches(self, min: [f64; 2], max: [f64; 2]) -> bool {
        let other = Self::covering(self.side, min, max);
        (0..2).all(|axis| self.first[axis] <= other.last[axis] && other.first[axis] <= self.last[axis])
    }

    /// About the most cell edges that a path of this length and this many points can cross here.
    pub fn crossings(self, tiles: f64, points: usize) -> u64 {
        let across: u64 = (0..2).map(|axis| u64::from(self.last[axis].abs_diff(self.first[axis]))).sum();
        ((tiles * std::f64::consts::SQRT_2 / f64::from(self.side)) as u64).min(across * points as u64)
    }

    /// Tells `spend` each cell that the straight line from `a` to `b` crosses, and the milliseconds in it.
    /// The moments of crossing are rounded, and not the stays, so no time is lost or gained.
    pub fn divide(self, a: &Point, b: &Point, mut spend: impl FnMut([i32; 2], i64)) {
        let side = f64::from(self.side);
        let (start, step) = ([a.x, a.y], [b.x - a.x, b.y - a.y]);
        // Shares are of the way from `a` to `b`.
        let share_at_edge = |axis: usize, edge: f64| (edge * side - start[axis]) / step[axis];
        let number = |axis: usize, share: f64| ((start[axis] + step[axis] * share) / side).floor() as i32;
        let has = |axis: usize, number: i32| (self.first[axis]..=self.last[axis]).contains(&number);

        let (mut share, mut end) = (0.0_f64, 1.0_f64);
        for axis in [0, 1] {
            if step[axis] != 0.0 {
                let [low, high] =
                    [self.first[axis].into(), f64::from(self.last[axis]) + 1.0].map(|edge| share_at_edge(axis, edge));
                (share, end) = (share.max(low.min(high)), end.min(low.max(high)));
            } else if !has(axis, number(axis, 0.0)) {
                return;
            }
        }

        let millis = |share: f64| ((b.time_ms - a.time_ms) as f64 * share).round() as i64;
        let mut cell = [0, 1].map(|axis| number(axis, share).max(self.first[axis]).min(self.last[axis]));
        while share < end {
            let leaves = [0, 1].map(|axis| match step[axis] {
                0.0 => f64::INFINITY,
                step => share_at_edge(axis, f64::from(cell[axis]) + f64::from(step > 0.0)),
            });
            let axis = usize::from(leaves[1] < leaves[0]);
            let next = leaves[axis].clamp(share, end);
            if millis(next) > millis(share) {
                spend(cell, millis(next) - millis(share));
            }
            cell[axis] += step[axis].signum() as i32;
            share = next;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use spoor_model::Tick;

    fn second(cells: Cells, from: [f64; 2], to: [f64; 2]) -> Vec<([i32; 2], i64)> {
        let point = |time_ms, [x, y]: [f64; 2]| Point { time_ms, tick: Tick::saturating(0), x, y };
        let mut spent = Vec::new();
        cells.divide(&point(0, from), &point(1000, to), |cell, millis| spent.push((cell, millis)));
        spent
    }

    #[test]
    fn time_is_divided_where_the_line_crosses_edges_and_corners() {
        let all = Cells::covering(10, [f64::MIN; 2], [f64::MAX; 2]);
        assert_eq!(second(all, [15.0, 0.0], [-5.0, 0.0]), [([1, 0], 250), ([0, 0], 500), ([-1, 0], 250)]);
        assert_eq!(second(all, [10.0, 10.0], [-10.0, -10.0]), [([0, 0], 500), ([-1, -1], 500)]);
        assert_eq!(second(all, [-0.5, 10.0], [-0.5, 10.0]), [([-1, 1], 1000)]);
    }

    #[test]
    fn time_outside_the_rectangle_is_left_out() {
        let two = Cells::covering(10, [3.0, 3.0], [12.0, 4.0]);
        assert_eq!(second(two, [50.0, 5.0], [-50.0, 5.0]), [([1, 0], 100), ([0, 0], 100)]);
        assert_eq!(second(two, [50.0, 10.0], [-50.0, 10.0]), []);
        assert_eq!(second(two, [30.0, 0.0], [40.0, 5.0]), []);
    }
}
