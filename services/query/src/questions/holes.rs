//! The times in which a player was on, and nobody knows where they went.

use std::collections::{BTreeMap, HashMap};

use spoor_model::{Kind, PlayerId, Point, Window};
use spoor_paths::{EndReason, Piece, Rules, SessionId};

use crate::reading::{BlockId, Listed};

/// A player whose session timed out or changed surface, and who is back within this time, is taken not to have left.
const LONGEST_MS: i64 = 600_000;

/// A player who is back within this many tiles has stood still, as in a paused game.
const STILL_TILES: f64 = 0.5;

/// The first or the last point of a session, and its time.
type Edge = (SessionId, i64);

/// What is known of such a point without reading it.
#[derive(Clone, Copy)]
struct Site {
    block: BlockId,
    /// Whether it is on the surface that is asked about.
    is_here: bool,
}

/// One player's sessions, on every surface.
#[derive(Default)]
struct Edges {
    /// Where they broke off, each with the earliest time at which the next may begin.
    ends: Vec<(Edge, Site, i64)>,
    starts: BTreeMap<i64, Vec<(SessionId, Site)>>,
}

#[derive(Default)]
pub struct Holes {
    blocks: Vec<BlockId>,
    edges: HashMap<PlayerId, Edges>,
    /// From the end of a session to the next, where both are on the surface.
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
    pub fn note(&mut self, &Listed { entry, block, .. }: &Listed<'_>, is_here: bool, window: Window) {
        if is_here && entry.has_hole == Some(true) && entry.window.overlaps(window) {
            self.blocks.push(block);
        }
        if entry.session.kind == Kind::Player {
            let Edges { ends, starts } = self.edges.entry(entry.session.player.clone()).or_default();
            let (site, last) = (Site { block, is_here }, (entry.session.id, entry.window.to_ms));
            match entry.end.map(|end| end.reason) {
                Some(EndReason::Timeout) => ends.push((last, site, entry.window.to_ms + 1)),
                // The first sample on the next surface may be dated with the last on this one, or just before.
                Some(EndReason::SurfaceChange) => ends.push((last, site, entry.session.start_ms)),
                _ => {}
            }
            if entry.window.from_ms == entry.session.start_ms {
                starts.entry(entry.window.from_ms).or_default().push((entry.session.id, site));
            }
        }
    }

    pub fn wanted(&mut self, window: Window) -> Vec<BlockId> {
        for Edges { ends, starts } in std::mem::take(&mut self.edges).into_values() {
            for ((before, from_ms), last, earliest_ms) in ends {
                let mut later = starts.range(earliest_ms..).flat_map(|(ms, all)| all.iter().map(move |it| (*ms, *it)));
                let Some((to_ms, (after, first))) = later.find(|(_, (id, _))| *id != before) else { continue };
                let (hole, length_ms) = (Window { from_ms, to_ms }, to_ms - from_ms);
                if length_ms <= Rules::default().gap_ms || length_ms > LONGEST_MS || !window.overlaps(hole) {
                    continue;
                }
                if last.is_here && first.is_here {
                    let edges = [(before, from_ms), (after, to_ms)];
                    self.blocks.extend([last.block, first.block]);
                    self.points.extend(edges.map(|edge| (edge, None)));
                    self.breaks.push(edges);
                } else if last.is_here || first.is_here {
                    self.found.push(hole);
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
