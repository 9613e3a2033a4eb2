//! Where on its surface a record lies, on the game's grid of 1/256 tile.

use spoor_model::{
    MAX_COORDINATE,
    wire::{Cursor, DecodeError, put_int},
};

const STEPS_PER_TILE: f64 = 256.0;

/// A point, and perhaps an area, which need not hold the point.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location {
    pub(crate) point: [i32; 2],
    pub(crate) area: Option<Area>,
}

/// A box with its edges: left, top, right and bottom.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Area(pub(crate) [i32; 4]);

impl Location {
    /// The nearest on the grid. The error is the reason for which a sender's event is rejected.
    pub fn new(point: [f64; 2], area: Option<[f64; 4]>) -> Result<Self, &'static str> {
        let is_on_map = |tiles: &f64| tiles.abs() <= MAX_COORDINATE;
        let steps = |tiles: f64| (tiles * STEPS_PER_TILE).round() as i32;
        match area {
            _ if !point.iter().all(is_on_map) => Err("x and y must be numbers from -8388607 to 8388607"),
            Some(edges) if !edges.iter().all(is_on_map) => Err("area must have numbers from -8388607 to 8388607"),
            Some([left, top, right, bottom]) if left > right || top > bottom => {
                Err("area is inverted: it must be left, top, right and bottom, with left <= right and top <= bottom")
            }
            _ => Ok(Self { point: point.map(steps), area: area.map(|edges| Area(edges.map(steps))) }),
        }
    }

    /// In tiles.
    pub fn point(&self) -> [f64; 2] {
        self.point.map(tiles)
    }

    /// Left, top, right and bottom, in tiles.
    pub fn area(&self) -> Option<[f64; 4]> {
        self.area.map(|area| area.0.map(tiles))
    }

    /// Whether its point or its area touches a box.
    pub fn touches(&self, other: Area) -> bool {
        Area::at(self.point).overlaps(other) || self.area.is_some_and(|area| area.overlaps(other))
    }

    /// Whether its point or its area touches a circle.
    pub fn touches_circle(&self, [x, y]: [f64; 2], radius: f64) -> bool {
        [Area::at(self.point)].into_iter().chain(self.area).any(|area| {
            let [left, top, right, bottom] = area.0.map(tiles);
            let (dx, dy) = ((left - x).max(x - right).max(0.0), (top - y).max(y - bottom).max(0.0));
            dx * dx + dy * dy <= radius * radius
        })
    }

    /// The smallest box round both.
    pub(crate) fn bounds(&self) -> Area {
        self.area.into_iter().fold(Area::at(self.point), Area::union)
    }

    /// Appends it as it travels on the bus. Whether it has an area is for the caller to note.
    pub fn put(&self, out: &mut Vec<u8>) {
        let edges = self.area.iter().flat_map(|area| &area.0);
        self.point.iter().chain(edges).for_each(|steps| put_int(out, (*steps).into()));
    }

    /// What [`Self::put`] wrote.
    pub fn read(input: &mut Cursor, has_area: bool) -> Result<Self, DecodeError> {
        Ok(Self { point: read_steps(input)?, area: has_area.then(|| read_steps(input).map(Area)).transpose()? })
    }
}

impl Area {
    /// All of the grid that lies within left, top, right and bottom, in tiles. They may be infinite.
    pub fn within([left, top, right, bottom]: [f64; 4]) -> Self {
        let ([left, top], [right, bottom]) = (
            [left, top].map(|tiles| (tiles * STEPS_PER_TILE).ceil() as i32),
            [right, bottom].map(|tiles| (tiles * STEPS_PER_TILE).floor() as i32),
        );
        Self([left, top, right, bottom])
    }

    pub fn overlaps(self, Self(other): Self) -> bool {
        let Self(own) = self;
        own[0] <= other[2] && other[0] <= own[2] && own[1] <= other[3] && other[1] <= own[3]
    }

    pub(crate) fn union(self, Self(other): Self) -> Self {
        let Self(own) = self;
        Self([own[0].min(other[0]), own[1].min(other[1]), own[2].max(other[2]), own[3].max(other[3])])
    }

    fn at([x, y]: [i32; 2]) -> Self {
        Self([x, y, x, y])
    }
}

fn tiles(steps: i32) -> f64 {
    f64::from(steps) / STEPS_PER_TILE
}

pub(crate) fn read_steps<const N: usize>(input: &mut Cursor) -> Result<[i32; N], DecodeError> {
    let mut all = [0; N];
    for steps in &mut all {
        *steps = i32::try_from(input.int()?).map_err(|_| DecodeError::damaged("a coordinate is out of range"))?;
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_point_or_the_area_must_touch_and_the_space_between_them_does_not_count() {
        let location = Location::new([0.5, 0.0], Some([10.0, 10.0, 20.0, 20.0])).unwrap();
        let circles = [([0.5, 3.0], 3.0), ([23.0, 24.0], 5.0), ([23.0, 24.0], 4.99), ([5.0, 5.0], 1.0)];
        assert_eq!(circles.map(|(centre, radius)| location.touches_circle(centre, radius)), [true, true, false, false]);
        let boxes =
            [[f64::MIN, 0.0, 0.5, 0.0], [20.0, 20.0, 30.0, 30.0], [20.001, 0.0, 30.0, 30.0], [1.0, 1.0, 9.0, 9.0]];
        assert_eq!(boxes.map(|edges| location.touches(Area::within(edges))), [true, true, false, false]);
    }
}
