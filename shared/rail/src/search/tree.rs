//! One half of a search: the cheapest ways that are known from its roots, and the ends still to be expanded.

use std::{cmp::Reverse, collections::BinaryHeap};

use foldhash::HashMap;

use super::pages::{CELLS, Page, locate};
use crate::{Direction, Geometry, Move, Piece, RailEnd, cost::Cost};

/// What is known of one end. From the highest bit: its cost, the piece that led to it, and whether it was expanded.
#[derive(Clone, Copy, PartialEq)]
struct Label(i64);

impl Label {
    const UNREACHED: Self = Self(i64::MAX - 1);
    /// No piece has this index.
    const ROOT: u8 = u8::MAX;

    fn new(cost: Cost, piece: u8) -> Self {
        Self(cost.0 << 9 | i64::from(piece) << 1)
    }

    fn cost(self) -> Cost {
        Cost(self.0 >> 9)
    }

    fn piece(self) -> u8 {
        (self.0 >> 1) as u8
    }

    fn is_expanded(self) -> bool {
        self.0 & 1 == 1
    }
}

/// An open end below its priority, as one number, which a heap compares fastest.
///
/// Over open ground many ends have one priority. The furthest goes first, so that only one of their lines is tried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ranked(i128);

impl Ranked {
    const TIE_BITS: u32 = 20;

    fn new(priority: i64, cost: Cost, RailEnd { x, y, direction }: RailEnd) -> Self {
        let rank = priority << Self::TIE_BITS | ((1 << Self::TIE_BITS) - 1 - cost.0 / Cost::TILE).max(0);
        let end = u64::from(x as u32) << 32 | u64::from((y as u32) << 4 | u32::from(direction.sixteenths()));
        Self(i128::from(rank) << 64 | i128::from(end))
    }

    fn priority(self) -> i64 {
        (self.0 >> (64 + Self::TIE_BITS)) as i64
    }

    fn end(self) -> RailEnd {
        RailEnd { x: (self.0 >> 32) as i32, y: self.0 as i32 >> 4, direction: Direction::new(self.0 as u8) }
    }
}

/// No cost depends on the goal, so a tree can be kept, and grown on towards another. An expanded end that is reached
/// more cheaply is opened again.
#[derive(Default)]
pub struct Tree {
    /// A layer for each class of end.
    labels: HashMap<Page, Box<[Label; CELLS]>>,
    /// An end that was reached again more cheaply is in here twice. The dearer entry is passed over.
    open: BinaryHeap<Reverse<Ranked>>,
    pub expanded: u64,
}

impl Tree {
    /// The cost of the cheapest known way to an end.
    #[inline]
    pub fn cost(&self, end: RailEnd) -> Option<Cost> {
        Some(self.label(end)).filter(|label| *label != Label::UNREACHED).map(Label::cost)
    }

    /// Records a cheaper way to an end, whose last piece is `by`.
    #[inline]
    pub fn reach(&mut self, end: RailEnd, cost: Cost, by: Option<&Piece>, priority: i64) {
        *self.label_mut(end) = Label::new(cost, by.map_or(Label::ROOT, Piece::index));
        // Doubling would take half of a server's limit of memory at once.
        if self.open.len() == self.open.capacity() {
            self.open.reserve_exact(self.open.len() / 4 + CELLS);
        }
        self.open.push(Reverse(Ranked::new(priority, cost, end)));
    }

    /// No open end has a lower priority. `None` if there are none.
    pub fn floor(&self) -> Option<i64> {
        self.open.peek().map(|Reverse(entry)| entry.priority())
    }

    /// The open end with the lowest priority, and its cost.
    pub fn next(&mut self) -> Option<(RailEnd, Cost)> {
        loop {
            let end = self.open.peek()?.0.end();
            match self.label(end) {
                label if label.is_expanded() => self.open.pop(),
                label => return Some((end, label.cost())),
            };
        }
    }

    /// Takes what [`Self::next`] gave as expanded.
    pub fn close_next(&mut self) {
        if let Some(Reverse(entry)) = self.open.pop() {
            self.label_mut(entry.end()).0 |= 1;
            self.expanded += 1;
        }
    }

    /// Gives every open end a new priority.
    pub fn reorder(&mut self, priority: impl Fn(RailEnd, Cost) -> i64) {
        let mut open = std::mem::take(&mut self.open).into_vec();
        open.retain_mut(|Reverse(entry)| {
            let (end, label) = (entry.end(), self.label(entry.end()));
            *entry = Ranked::new(priority(end, label.cost()), label.cost(), end);
            !label.is_expanded()
        });
        self.open = open.into();
    }

    /// The moves of the way to an end, last first.
    pub fn moves_back(&self, geometry: &Geometry, mut end: RailEnd) -> impl Iterator<Item = Move> {
        std::iter::from_fn(move || {
            let piece = geometry.piece_at(self.label(end).piece())?;
            end = piece.start(end);
            Some(piece.turn)
        })
    }

    pub fn bytes(&self) -> usize {
        self.labels.len() * size_of::<[Label; CELLS]>()
            + self.labels.capacity() * size_of::<(Page, usize)>()
            + self.open.capacity() * size_of::<Ranked>()
    }

    #[inline(always)]
    fn label(&self, end: RailEnd) -> Label {
        let (page, cell) = locate([end.x, end.y], end.class() as u8);
        self.labels.get(&page).map_or(Label::UNREACHED, |labels| labels[cell])
    }

    #[inline(always)]
    fn label_mut(&mut self, end: RailEnd) -> &mut Label {
        let (page, cell) = locate([end.x, end.y], end.class() as u8);
        &mut self.labels.entry(page).or_insert_with(|| Box::new([Label::UNREACHED; CELLS]))[cell]
    }
}
