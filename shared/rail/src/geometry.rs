//! Every piece that can follow every end, made from a table of shapes.

use std::{fmt, sync::LazyLock};

use crate::{
    Direction, Move, RailEnd,
    cost::{Cost, Estimate},
    footprint::Footprint,
    shapes::{self, Shape, Table},
};

static ALL: LazyLock<[Geometry; 2]> = LazyLock::new(|| [&shapes::MODERN, &shapes::LEGACY].map(Geometry::new));

/// The rails of one version of the game.
pub struct Geometry {
    pub(crate) table: &'static Table,
    /// By the class of the end that they start from, and then by move.
    pieces: Vec<Option<Piece>>,
    pub(crate) estimate: Estimate,
}

/// One rail, driven one way. It is given where it is nearest to (0, 0), and repeats every two tiles.
#[derive(Debug)]
pub struct Piece {
    /// Where it starts. Both coordinates are 0 or 1.
    pub from: RailEnd,
    pub to: RailEnd,
    pub turn: Move,
    /// In tiles, along the rail.
    pub length: f64,
    /// How many rail items it takes.
    pub items: u32,
    /// Its name in a blueprint.
    pub entity: &'static str,
    /// Its direction in a blueprint.
    pub facing: u8,
    position: [i32; 2],
    /// The same for both ways over one rail.
    pub(crate) kind: u8,
    pub(crate) cost: Cost,
    pub(crate) footprint: Footprint,
}

impl Piece {
    /// Where it ends, if it starts at `from`.
    pub fn end(&self, from: RailEnd) -> RailEnd {
        let [x, y] = self.moved([self.to.x, self.to.y], from);
        RailEnd { x, y, ..self.to }
    }

    /// Its position in a blueprint, if it starts at `from`.
    pub fn position(&self, from: RailEnd) -> [i32; 2] {
        self.moved(self.position, from)
    }

    /// The tiles that must be free, if it starts at `from`.
    pub fn tiles(&self, from: RailEnd) -> impl Iterator<Item = [i32; 2]> {
        self.footprint.tiles().map(move |[x, y]| [from.x + x, from.y + y])
    }

    /// The inverse of [`Self::end`].
    pub(crate) fn start(&self, to: RailEnd) -> RailEnd {
        RailEnd { x: to.x - self.to.x + self.from.x, y: to.y - self.to.y + self.from.y, ..self.from }
    }

    /// Its place in [`Geometry::piece_at`].
    pub(crate) fn index(&self) -> u8 {
        index(self.from, self.turn) as u8
    }

    fn moved(&self, [x, y]: [i32; 2], from: RailEnd) -> [i32; 2] {
        [x - self.from.x + from.x, y - self.from.y + from.y]
    }
}

fn index(from: RailEnd, turn: Move) -> usize {
    from.class() * Move::ALL.len() + turn as usize
}

impl Geometry {
    /// `2.0`, the default.
    pub fn current() -> &'static Self {
        &ALL[0]
    }

    /// `2.0` and `legacy`.
    pub fn all() -> &'static [Self] {
        &*ALL
    }

    /// The one that [`Self::name`] calls so.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let unknown = || format!("a geometry must be {}", ALL.each_ref().map(Self::name).join(" or "));
        ALL.iter().find(|geometry| geometry.name().eq_ignore_ascii_case(name.trim())).ok_or_else(unknown)
    }

    /// As users write it.
    pub fn name(&self) -> &'static str {
        self.table.name
    }

    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().flatten()
    }

    /// The pieces that can follow an end: at most one for each move, and none if the end is off the grid.
    pub fn pieces_from(&self, from: RailEnd) -> impl Iterator<Item = &Piece> {
        self.pieces[index(from, Move::Straight)..][..Move::ALL.len()].iter().flatten()
    }

    /// The piece that makes a move from an end.
    pub fn piece(&self, from: RailEnd, turn: Move) -> Option<&Piece> {
        self.pieces[index(from, turn)].as_ref()
    }

    /// Whether a rail can end there, in that direction.
    pub fn is_on_grid(&self, end: RailEnd) -> bool {
        self.pieces_from(end).next().is_some()
    }

    pub(crate) fn piece_at(&self, index: u8) -> Option<&Piece> {
        self.pieces.get(usize::from(index))?.as_ref()
    }

    pub(crate) fn new(table: &'static Table) -> Self {
        let mut pieces = Vec::from_iter((0..64 * Move::ALL.len()).map(|_| None));
        let (estimate, mut kinds) = (Estimate::new(table.directions), 0);
        for shape in table.shapes {
            for pose in Pose::all() {
                let ways = pose.pieces(table, &estimate, shape, kinds);
                // A straight rail, mirrored or turned half round, repeats one that the game knows by its first pose.
                if pieces[usize::from(ways[0].index())].is_none() {
                    kinds += 1;
                    for piece in ways {
                        let slot = &mut pieces[usize::from(piece.index())];
                        assert!(slot.replace(piece).is_none(), "two shapes of {} make the same move", table.name);
                    }
                }
            }
        }
        Self { table, estimate, pieces }
    }
}

impl fmt::Debug for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl PartialEq for Geometry {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

/// A way to lay a shape down: mirrored left to right or not, and then turned clockwise.
#[derive(Clone, Copy)]
struct Pose {
    mirrored: bool,
    quarters: u8,
}

impl Pose {
    /// Mirror images come last, so that a shape which needs none has been laid in every way before them.
    fn all() -> impl Iterator<Item = Self> {
        [false, true].into_iter().flat_map(|mirrored| (0..4).map(move |quarters| Self { mirrored, quarters }))
    }

    /// The shape in this pose, driven each way.
    fn pieces(self, table: &Table, estimate: &Estimate, shape: &Shape, kind: u8) -> [Piece; 2] {
        let [first, last] = shape.ends.map(|end| self.end(end));
        let tiles = Vec::from_iter(shape.hitboxes.iter().flat_map(|hitbox| hitbox.tiles()).map(|tile| self.tile(tile)));
        let facing = (shape.facing + 2 * u8::from(self.mirrored) + 4 * self.quarters) % 16;
        [(first, last), (last.reversed(), first.reversed())].map(|(from, to)| {
            let [grid_x, grid_y] = self.point(shape.grid);
            let position = [((grid_x + from.x) & 1) - from.x, ((grid_y + from.y) & 1) - from.y];
            let placed = |end: RailEnd| RailEnd { x: end.x + position[0], y: end.y + position[1], ..end };
            let turn = Move::between(from.direction, to.direction);
            Piece {
                from: placed(from),
                to: placed(to),
                turn,
                length: shape.length,
                items: shape.items,
                entity: shape.entity,
                facing: facing / (16 / table.directions),
                position,
                kind,
                cost: estimate.of_piece(from, to),
                footprint: Footprint::of(&Vec::from_iter(tiles.iter().map(|[x, y]| [x - from.x, y - from.y]))),
            }
        })
    }

    fn point(self, [x, y]: [i32; 2]) -> [i32; 2] {
        (0..self.quarters).fold([if self.mirrored { -x } else { x }, y], |[x, y], _| [-y, x])
    }

    /// A tile turns about its middle, not about the corner that names it.
    fn tile(self, tile: [i32; 2]) -> [i32; 2] {
        self.point(tile.map(|corner| 2 * corner + 1)).map(|middle| middle >> 1)
    }

    fn end(self, end: RailEnd) -> RailEnd {
        let ([x, y], drawn) = (self.point([end.x, end.y]), end.direction.sixteenths());
        RailEnd { x, y, direction: Direction::new(if self.mirrored { 16 - drawn } else { drawn } + 4 * self.quarters) }
    }
}
