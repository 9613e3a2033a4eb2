//! The tiles under a piece, worked out once from its collision boxes so that a test is a few ANDs.

#[derive(Debug)]
pub struct Hitbox {
    pub centre: [f64; 2],
    /// Half its width and half its length, before it is turned.
    pub half: [f64; 2],
    /// How far it is turned clockwise.
    pub degrees: f64,
}

impl Hitbox {
    /// The tiles that it reaches into, each by its top left corner.
    pub fn tiles(&self) -> impl Iterator<Item = [i32; 2]> {
        let reach = (self.centre[0].hypot(self.centre[1]) + self.half[0].hypot(self.half[1])).ceil() as i32;
        (-reach..reach).flat_map(move |y| (-reach..reach).map(move |x| [x, y])).filter(|&tile| self.touches(tile))
    }

    /// Two rectangles overlap unless a side of one of them separates them.
    fn touches(&self, [x, y]: [i32; 2]) -> bool {
        let (sin, cos) = self.degrees.to_radians().sin_cos();
        let apart = [f64::from(x) + 0.5 - self.centre[0], f64::from(y) + 0.5 - self.centre[1]];
        [[1.0, 0.0], [0.0, 1.0], [cos, sin], [-sin, cos]].into_iter().all(|axis: [f64; 2]| {
            let along = |[x, y]: [f64; 2]| (x * axis[0] + y * axis[1]).abs();
            let tile = 0.499 * (axis[0].abs() + axis[1].abs());
            along(apart) < tile + self.half[0] * along([cos, sin]) + self.half[1] * along([-sin, cos])
        })
    }
}

/// Tiles as a bitmap, placed relative to the end from which its piece starts.
#[derive(Debug)]
pub struct Footprint {
    pub left: i32,
    pub top: i32,
    pub width: i32,
    /// The highest bit is the leftmost tile.
    pub rows: Vec<u64>,
}

impl Footprint {
    pub fn of(tiles: &[[i32; 2]]) -> Self {
        let [left, top] = [0, 1].map(|axis| tiles.iter().fold(i32::MAX, |least, tile| least.min(tile[axis])));
        let [width, height] = tiles.iter().fold([0, 0], |[w, h], [x, y]| [w.max(x - left + 1), h.max(y - top + 1)]);
        let mut rows = vec![0; height as usize];
        for [x, y] in tiles {
            rows[(y - top) as usize] |= 1 << (63 - (x - left));
        }
        Self { left, top, width, rows }
    }

    pub fn tiles(&self) -> impl Iterator<Item = [i32; 2]> {
        (self.top..).zip(&self.rows).flat_map(move |(y, row)| {
            (0..self.width).filter(move |x| row << x >> 63 == 1).map(move |x| [self.left + x, y])
        })
    }
}
