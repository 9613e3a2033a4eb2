//! The times in which a player was on, and nobody knows where they went.

use std::collections::{BTreeMap, HashMap};

use spoor_model::{Kind, PlayerId, Point, Window};
use spoor_paths::{EndReason, Piece, SessionId};

use crate::reading::{BlockId, Listed};

/// A player whose session timed out, and who is back within this time, is taken not to have left.
const LONGEST_MS: i64 = 600_000;

/// A player who is back within this many tiles has stood still, as in a paused game.
const STILL_TILES: f64 = 0.5;

/// The first or the last point of a session, and its time.
type Edge = (SessionId, i64);

/// Such points by their times, with the blocks that hold them.
type Edges = BTreeMap<i64, (SessionId, BlockId)>;

#[derive(Default)]
pub struct Holes {
    blocks: Vec<BlockId>,
    /// Where each player's sessions timed out, and then where they began.
    edges: HashMap<PlayerId, [Edges; 2]>,
    /// From a time-out to the next session.
    breaks: Vec<[Edge; 2]>,
    points: HashMap<Edge, Option<Point>>,
    found: Vec<Window>,
}

impl Holes {
    /// The times whose sessions decide whether there is a hole in `window`.
    pub fn bearing_on(window: Window) -> Window {
        Window { from_ms: window.from_ms.saturating_sub(LONGEST_MS), to_ms: window.to_ms.saturating_add(LONGEST_MS) }
    }

    /// An index of version 1 does not say which pieces have holes. Those are found only in pieces that are read anyway.
    pub fn note(&mut self, &Listed { entry, block, .. }: &Listed<'_>, window: Window) {
        if entry.has_hole == Some(true) && entry.window.overlaps(window) {
            self.blocks.push(block);
        }
        if entry.session.kind == Kind::Player {
            let [timeouts, starts] = self.edges.entry(entry.session.player.clone()).or_default();
            if entry.end.is_some_and(|end| end.reason == EndReason::Timeout) {
                timeouts.insert(entry.window.to_ms, (entry.session.id, block));
            }
            if entry.window.from_ms == entry.session.start_ms {
                starts.insert(entry.window.from_ms, (entry.session.id, block));
            }
        }
    }

    pub fn wanted(&mut self, window: Window) -> Vec<BlockId> {
        for [timeouts, starts] in std::mem::take(&mut self.edges).into_values() {
            for (from_ms, (before, last_block)) in timeouts {
                if let Some((&to_ms, &(after, first_block))) = starts.range(from_ms + 1..=from_ms + LONGEST_MS).next()
                    && window.overlaps(Window { from_ms, to_ms })
                {
                    let edges = [(before, from_ms), (after, to_ms)];
                    self.blocks.extend([last_block, first_block]);
                    self.points.extend(edges.map(|edge| (edge, None)));
                    self.breaks.push(edges);
                }
            }
        }
        std::mem::take(&mut self.blocks)
    }

    pub fn add(&mut self, piece: &Piece) {
        self.found.extend(piece.holes());
        for point in [piece.points().next(), piece.points().next_back()].into_iter().flatten() {
            self.points.entry((piece.session.id, point.time_ms)).and_modify(|wanted| *wanted = Some(*point));
        }
    }

    /// In no order, and some may lie outside the window.
    pub fn found(mut self) -> Vec<Window> {
        for [before, after] in self.breaks {
            if self.points[&before].zip(self.points[&after]).is_none_or(|(a, b)| a.distance(&b) > STILL_TILES) {
                self.found.push(Window { from_ms: before.1, to_ms: after.1 });
            }
        }
        self.found
    }
}
