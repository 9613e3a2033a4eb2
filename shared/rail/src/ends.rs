//! What is asked for: two ends, put onto the rail grid.

use crate::{Direction, Geometry, RailEnd};

/// The edge of the game's largest map.
pub(crate) const EDGE: i32 = 1_000_000;

/// How a line arrives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Ghost planning: in this direction.
    Ghost(Direction),
    /// In whichever direction makes it cheapest.
    Free,
    /// Manual building: as [`Self::Free`], but only the first [`Self::MANUAL_PIECES`] are laid.
    Manual,
}

impl Mode {
    /// About as far as a player can reach.
    pub const MANUAL_PIECES: usize = 5;

    /// From the end's direction, if one is given, and whether building is by hand.
    pub fn new(arrival: Option<Direction>, is_manual: bool) -> Result<Self, BadEnd> {
        match (arrival, is_manual) {
            (Some(_), true) => Err(BadEnd::NotFree),
            (Some(direction), false) => Ok(Self::Ghost(direction)),
            (None, true) => Ok(Self::Manual),
            (None, false) => Ok(Self::Free),
        }
    }

    fn allows(self, direction: Direction) -> bool {
        !matches!(self, Self::Ghost(wanted) if wanted != direction)
    }
}

/// No rail can end there.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadEnd {
    #[error("an end must be within ±{EDGE} tiles, the edge of the game's map")]
    OffTheMap,
    /// The geometry lacks the direction.
    #[error("{0} rails never point {1}: use n, ne, e, se, s, sw, w or nw")]
    NoSuchDirection(&'static str, Direction),
    /// Manual building was asked for, and a direction too.
    #[error("in manual building the end's direction is free, so leave it out")]
    NotFree,
}

/// A start and a goal that are on a geometry's grid.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ends {
    pub(crate) geometry: &'static Geometry,
    start: RailEnd,
    /// Where it leads: the first of [`Self::goals`].
    pub(crate) goal: [i32; 2],
    /// The line may end at any corner of the tile whose top left is `goal`.
    is_loose: bool,
    pub(crate) mode: Mode,
    /// Whether either had to be moved.
    pub were_snapped: bool,
}

impl Ends {
    /// Moves each end that is off the grid to the nearest place where a rail can end in its direction.
    ///
    /// Where that is free, the search chooses among the corners of the goal's tile. Each corner suits only some
    /// directions, so the nearest could take a loop to reach while the next lies straight ahead.
    pub fn snap(
        geometry: &'static Geometry,
        from: [f64; 2],
        heading: Direction,
        to: [f64; 2],
        mode: Mode,
    ) -> Result<Self, BadEnd> {
        let ([x, y], goal) = (nearest(geometry, from, Mode::Ghost(heading))?, nearest(geometry, to, mode)?);
        let were_snapped = [[x, y], goal].map(|place| place.map(f64::from)) != [from, to];
        let start = RailEnd { x, y, direction: heading };
        let exact = Self { geometry, start, goal, is_loose: false, mode, were_snapped };
        if goal.map(f64::from) == to || matches!(mode, Mode::Ghost(_)) {
            return Ok(exact);
        }
        Ok(Self { goal: to.map(|coordinate| coordinate.floor() as i32), is_loose: true, ..exact })
    }

    pub fn start(&self) -> RailEnd {
        self.start
    }

    /// The one place where it may end, or the four corners of a tile.
    pub fn goals(&self) -> impl Iterator<Item = [i32; 2]> + use<> {
        let [x, y] = self.goal;
        [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]].into_iter().take(if self.is_loose { 4 } else { 1 })
    }

    /// Whether they ask for the same line.
    pub(crate) fn are_like(self, other: Self) -> bool {
        Self { were_snapped: other.were_snapped, ..self } == other
    }

    pub(crate) fn starting_at(self, start: RailEnd) -> Self {
        Self { start, ..self }
    }

    pub(crate) fn arriving_at(self, goal: RailEnd) -> Self {
        Self { goal: [goal.x, goal.y], is_loose: false, mode: Mode::Ghost(goal.direction), ..self }
    }

    /// Each way of being at the goal.
    pub(crate) fn arrivals(&self) -> impl Iterator<Item = RailEnd> {
        let ends = self.goals().flat_map(|[x, y]| Direction::all().map(move |direction| RailEnd { x, y, direction }));
        ends.filter(|end| self.mode.allows(end.direction) && self.geometry.is_on_grid(*end))
    }
}

pub(crate) fn nearest(geometry: &Geometry, place: [f64; 2], mode: Mode) -> Result<[i32; 2], BadEnd> {
    if !place.iter().all(|coordinate| coordinate.abs() <= EDGE.into()) {
        return Err(BadEnd::OffTheMap);
    }
    // Halves go the same way everywhere, so two ends that are in line stay in line.
    let round = |to: f64, remainder: i32| ((to - f64::from(remainder)) / 2.0 + 0.5).floor() as i32 * 2 + remainder;
    let distance = |[x, y]: [i32; 2]| (f64::from(x) - place[0]).hypot(f64::from(y) - place[1]);
    let ends = geometry.pieces().map(|piece| piece.from).filter(|end| mode.allows(end.direction));
    let places = ends.map(|end| [round(place[0], end.x), round(place[1], end.y)]);
    places.min_by(|a, b| distance(*a).total_cmp(&distance(*b))).ok_or(match mode {
        Mode::Ghost(direction) => BadEnd::NoSuchDirection(geometry.name(), direction),
        Mode::Free | Mode::Manual => BadEnd::OffTheMap,
    })
}
