//! Each player's totals. They come from indexes, and a piece is read only for a last place, or if the window cuts it.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use spoor_api::{
    coverage::Coverage,
    questions::{Player, Players},
};
use spoor_model::{InstanceId, PlayerId, Point, Surface, Window};
use spoor_paths::{EndReason, Piece, Rules, SessionId, leg};

use super::{
    cursor::Cursor,
    distance::{distance_if_cut, to_hundredths},
    scan::{Overflow, Question},
};
use crate::reading::{BlockId, Listed, Place};

pub struct PlayerList {
    window: Window,
    now_ms: i64,
    first: Option<PlayerId>,
    limit: usize,
    players: BTreeMap<PlayerId, Totals>,
    next: Option<PlayerId>,
    /// Whether each session that a compactor still holds is open.
    open: HashMap<SessionId, bool>,
}

struct Totals {
    seen: Window,
    played_ms: i64,
    distance: f64,
    sessions: HashSet<SessionId>,
    cut: Vec<BlockId>,
    /// The piece in which they were last seen.
    latest: (Recency, BlockId),
    /// Where that was, and how their name was spelled there.
    place: Option<(PlayerId, InstanceId, Surface, Point)>,
}

/// Sorts pieces by when they end. A session that begins as another ends is the later one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Recency {
    /// False for what only a clock that was ahead has put last.
    is_credible: bool,
    last_seen_ms: i64,
    session: Cursor,
    offset: u64,
}

impl PlayerList {
    pub fn new(window: Window, first: Option<PlayerId>, limit: usize, now_ms: i64) -> Self {
        Self { window, now_ms, first, limit, players: BTreeMap::new(), next: None, open: HashMap::default() }
    }

    pub fn page(self, coverage: Coverage) -> Players {
        let players = self.players.into_values().filter_map(|totals| {
            let (player_id, instance_id, surface, point) = totals.place?;
            Some(Player {
                player_id,
                online: self.open.get(&totals.latest.0.session.id) == Some(&true),
                first_seen_ms: totals.seen.from_ms,
                last_seen_ms: totals.latest.0.last_seen_ms,
                instance_id,
                surface,
                x: point.x,
                y: point.y,
                played_ms: totals.played_ms,
                distance: to_hundredths(totals.distance),
                sessions: totals.sessions.len() as u64,
            })
        });
        Players { players: players.collect(), coverage, next: self.next.map(|next| next.to_string()) }
    }
}

impl Question for PlayerList {
    const NEEDS_ENDS: bool = true;

    fn note(&mut self, &Listed { entry, is_stored, block, .. }: &Listed<'_>) {
        let (session, player) = (&entry.session, &entry.session.player);
        if !is_stored || self.open.contains_key(&session.id) {
            *self.open.entry(session.id).or_insert(true) &= entry.end.is_none();
        }
        let on_page = self.first.as_ref().is_none_or(|first| first <= player)
            && self.next.as_ref().is_none_or(|next| player < next);
        let Some(seen) = self.window.intersection(entry.window).filter(|_| on_page) else { return };

        let was_set_back = entry.end.is_some_and(|end| matches!(end.reason, EndReason::ClockStep | EndReason::Rewind));
        let is_credible = session.start_ms <= self.now_ms + Rules::default().timeout_ms
            && !(was_set_back && entry.window.to_ms > self.now_ms);
        let latest = (
            Recency { is_credible, last_seen_ms: seen.to_ms, session: Cursor::of(session), offset: entry.offset },
            block,
        );
        let totals = self.players.entry(player.clone()).or_insert_with(|| Totals {
            seen,
            played_ms: 0,
            distance: 0.0,
            sessions: HashSet::default(),
            cut: Vec::new(),
            latest,
            place: None,
        });
        totals.seen = totals.seen.union(seen);
        totals.played_ms += seen.to_ms - seen.from_ms;
        totals.sessions.insert(session.id);
        totals.latest = totals.latest.max(latest);
        if self.window.covers(entry.window) {
            totals.distance += entry.distance;
        } else {
            totals.cut.push(block);
        }
        if self.players.len() > self.limit {
            self.next = self.players.pop_last().map(|(player, _)| player);
        }
    }

    fn wanted(&mut self) -> Vec<BlockId> {
        self.players.values().flat_map(|totals| totals.cut.iter().chain([&totals.latest.1])).copied().collect()
    }

    /// Each player is held twice, and written once.
    fn memory_bytes(&self, _: usize) -> usize {
        self.players.len() * 800
    }

    fn add(&mut self, place: Place<'_>, piece: &Piece) -> Result<(), Overflow> {
        let Some(totals) = self.players.get_mut(&piece.session.player) else { return Ok(()) };
        totals.distance += distance_if_cut(piece, self.window);
        let (latest, _) = totals.latest;
        if latest.session.id == piece.session.id && piece.window().overlaps(Window::at(latest.last_seen_ms)) {
            let so_far = Window { to_ms: latest.last_seen_ms, ..Window::ALL };
            let last = piece.legs.iter().rev().find_map(|points| leg::cut(points, so_far).pop());
            totals.place =
                last.map(|point| (piece.session.player.clone(), place.instance.clone(), place.surface.clone(), point));
        }
        Ok(())
    }
}
