//! Where everyone was at one moment.

use std::collections::BTreeMap;

use spoor_api::live::Position;
use spoor_model::{InstanceId, Kind, PlayerId, Window};
use spoor_paths::{Piece, Rules, SessionId, leg};

use super::scan::{Overflow, Question};
use crate::reading::{BlockId, Listed, Place};

/// An instance reports a player who is there at least this often, even one who stands still.
const REPORT_GAP_MS: i64 = 15_000;

/// How far the clocks of two instances may differ.
const JITTER_MS: i64 = 2000;

pub struct Positions {
    time_ms: i64,
    /// Each session's last piece that begins by then.
    latest: BTreeMap<SessionId, Latest>,
    found: BTreeMap<SessionId, Position>,
}

struct Latest {
    /// A session's last piece may be the shared point alone, so the end breaks a tie.
    rank: (u64, usize, bool),
    /// The session had not ended before the moment.
    present: bool,
    start_ms: i64,
    block: BlockId,
}

impl Positions {
    pub fn new(time_ms: i64) -> Self {
        Self { time_ms, latest: BTreeMap::new(), found: BTreeMap::new() }
    }

    /// The time to look through. It reaches back because the latest sample of an open session is always in the past.
    pub fn window(&self) -> Window {
        Window { from_ms: self.time_ms.saturating_sub(Rules::default().timeout_ms), to_ms: self.time_ms }
    }

    pub fn by_name(self) -> Vec<Position> {
        let mut found = Vec::from_iter(&self.found);
        found.sort_by_key(|(_, position)| &position.player_id);
        let players = found.chunk_by(|(_, a), (_, b)| a.player_id == b.player_id);
        let present = players.flat_map(|own| own.iter().filter(|(_, position)| !self.is_left_behind(position, own)));
        let mut positions: Vec<_> = present.map(|(_, position)| Position::clone(position)).collect();
        fn mover(position: &Position) -> (&PlayerId, Kind, &InstanceId) {
            (&position.player_id, position.kind, &position.instance_id)
        }
        // Two sessions have the moment if one ends as the next begins, or a wall clock was set back.
        positions.sort_by(|a, b| mover(a).cmp(&mover(b)).then((b.time_ms, b.tick).cmp(&(a.time_ms, a.tick))));
        positions.dedup_by(|a, b| mover(a) == mover(b));
        positions
    }

    /// Whether a session is held only for want of a `sessionEnd`, while its player has gone on to another instance. A
    /// session that ran alongside must outlast it by more than a report's gap, since both may be reporting the player.
    fn is_left_behind(&self, held: &Position, others: &[(&SessionId, &Position)]) -> bool {
        held.time_ms < self.time_ms
            && others.iter().filter(|(_, other)| other.instance_id != held.instance_id).any(|(id, other)| {
                let came_after = self.latest.get(id).is_some_and(|it| it.start_ms > held.time_ms - JITTER_MS);
                other.time_ms > held.time_ms + if came_after { 0 } else { REPORT_GAP_MS }
            })
    }
}

impl Question for Positions {
    const ADVICE: &str = "give an `instance`, a `surface` or a `player`";

    fn note(&mut self, &Listed { entry, block, .. }: &Listed<'_>) {
        let rank = (entry.offset, entry.points, entry.end.is_some());
        if self.latest.get(&entry.session.id).is_none_or(|known| known.rank < rank) {
            let present = entry.end.is_none() || self.time_ms <= entry.window.to_ms;
            self.latest.insert(entry.session.id, Latest { rank, present, start_ms: entry.session.start_ms, block });
        }
    }

    fn wanted(&mut self) -> Vec<BlockId> {
        self.latest.retain(|_, latest| latest.present);
        self.latest.values().map(|latest| latest.block).collect()
    }

    /// Each position is held twice, and written once.
    fn memory_bytes(&self, _: usize) -> usize {
        self.latest.len() * 600
    }

    fn add(&mut self, place: Place<'_>, piece: &Piece) -> Result<(), Overflow> {
        let Some(latest) = self.latest.get(&piece.session.id) else { return Ok(()) };
        let on_path = piece.legs.iter().rev().find_map(|points| leg::at_time(points, self.time_ms));
        let is_latest = latest.rank.0 == piece.offset && piece.end.is_none();
        let last_sample = piece.points().next_back().filter(|last| is_latest && last.time_ms < self.time_ms);
        if let Some(point) = on_path.or(last_sample.copied()) {
            let position = Position {
                player_id: piece.session.player.clone(),
                instance_id: place.instance.clone(),
                surface: place.surface.clone(),
                x: point.x,
                y: point.y,
                sec: point.tick.second(),
                tick: point.tick,
                time_ms: point.time_ms,
                kind: piece.session.kind,
            };
            self.found.insert(piece.session.id, position);
        }
        Ok(())
    }
}
