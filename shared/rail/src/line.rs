//! A line of rails: a start, and the moves from there.

use crate::{Geometry, Move, Piece, RailEnd, cost::Cost};

/// Each of its moves is one that the geometry has.
#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub(crate) geometry: &'static Geometry,
    pub(crate) start: RailEnd,
    pub(crate) moves: Vec<Move>,
}

impl Line {
    pub fn geometry(&self) -> &'static Geometry {
        self.geometry
    }

    pub fn start(&self) -> RailEnd {
        self.start
    }

    pub fn end(&self) -> RailEnd {
        self.pieces().last().map_or(self.start, |(from, piece)| piece.end(from))
    }

    /// One for each piece.
    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    /// Each piece, with the end that it starts from.
    pub fn pieces(&self) -> impl Iterator<Item = (RailEnd, &'static Piece)> {
        self.moves.iter().scan(self.start, |at, &turn| {
            let piece = self.geometry.piece(*at, turn)?;
            Some((std::mem::replace(at, piece.end(*at)), piece))
        })
    }

    /// In tiles, along the rails.
    pub fn length(&self) -> f64 {
        self.pieces().fold(0.0, |length, (_, piece)| length + piece.length)
    }

    pub fn rail_items(&self) -> u32 {
        self.pieces().map(|(_, piece)| piece.items).sum()
    }

    pub(crate) fn cost(&self) -> Cost {
        self.pieces().fold(Cost::default(), |cost, (_, piece)| cost + piece.cost)
    }
}
