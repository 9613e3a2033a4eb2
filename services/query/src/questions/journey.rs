//! Sessions in order, of one player or of all. Only a piece that an edge of the window cuts is read.

use std::collections::BTreeMap;

use spoor_api::{
    coverage::Coverage,
    questions::{Journey, JourneySession, SessionTotals, Sessions},
};
use spoor_model::{PlayerId, Window};
use spoor_paths::Piece;

use super::{
    cursor::Cursor,
    distance::{distance_if_cut, to_hundredths},
    scan::{Overflow, Question},
};
use crate::reading::{BlockId, Listed, Place};

pub struct Stays {
    window: Window,
    first: Cursor,
    limit: usize,
    stays: BTreeMap<Cursor, Stay>,
    /// Those on the pages before this one, and on those after it.
    other_pages: [BTreeMap<Cursor, Stay>; 2],
}

struct Stay {
    player: PlayerId,
    session: JourneySession,
    /// How much of the window it has.
    seen: Option<Window>,
    played_ms: i64,
    cut: Vec<BlockId>,
}

impl Stays {
    pub fn new(window: Window, first: Cursor, limit: usize) -> Self {
        Self { window, first, limit, stays: BTreeMap::new(), other_pages: Default::default() }
    }

    pub fn page(self, coverage: Coverage) -> Sessions {
        let totals = |Stay { player, session, seen, played_ms, .. }| {
            let Window { from_ms: first_seen_ms, to_ms: last_seen_ms } = seen?;
            let session = JourneySession { distance: to_hundredths(session.distance), ..session };
            Some(SessionTotals { player_id: player, session, first_seen_ms, last_seen_ms, played_ms })
        };
        let next = self.other_pages[1].keys().next().map(ToString::to_string);
        Sessions { sessions: self.stays.into_values().filter_map(totals).collect(), coverage, next }
    }

    /// The page, and the sessions before it and after it.
    pub fn journey(self, coverage: Coverage) -> (Journey, [Vec<JourneySession>; 2]) {
        let others = self.other_pages.each_ref().map(|stays| stays.values().map(|it| it.session.clone()).collect());
        let Sessions { sessions, coverage, next } = self.page(coverage);
        (Journey { sessions: sessions.into_iter().map(|totals| totals.session).collect(), coverage, next }, others)
    }
}

impl Question for Stays {
    const NEEDS_ENDS: bool = true;

    fn note(&mut self, &Listed { entry, place, block, .. }: &Listed<'_>) {
        let stay = self.stays.entry(Cursor::of(&entry.session)).or_insert_with(|| {
            let session = JourneySession {
                session_id: entry.session.id,
                instance_id: place.instance.clone(),
                surface: place.surface.clone(),
                kind: entry.session.kind,
                start_ms: entry.session.start_ms,
                end_ms: None,
                end_reason: None,
                distance: 0.0,
                removed: None,
                built: None,
            };
            Stay { player: entry.session.player.clone(), session, seen: None, played_ms: 0, cut: Vec::new() }
        });
        if let Some(end) = entry.end {
            (stay.session.end_ms, stay.session.end_reason) = (Some(end.time_ms), Some(end.reason));
        }
        let Some(seen) = self.window.intersection(entry.window) else { return };
        stay.seen = Some(stay.seen.map_or(seen, |so_far| so_far.union(seen)));
        stay.played_ms += seen.to_ms - seen.from_ms;
        if self.window.covers(entry.window) {
            stay.session.distance += entry.distance;
        } else {
            stay.cut.push(block);
        }
    }

    fn wanted(&mut self) -> Vec<BlockId> {
        self.stays.retain(|_, stay| stay.seen.is_some());
        let mut page = self.stays.split_off(&self.first);
        let next = page.keys().nth(self.limit).copied();
        let after = next.map(|next| page.split_off(&next)).unwrap_or_default();
        self.other_pages = [std::mem::replace(&mut self.stays, page), after];
        self.stays.values().flat_map(|stay| &stay.cut).copied().collect()
    }

    /// Each session is held twice, and one of this page is written too.
    fn memory_bytes(&self, _: usize) -> usize {
        self.stays.len() * 800 + self.other_pages.iter().map(BTreeMap::len).sum::<usize>() * 400
    }

    fn add(&mut self, _: Place<'_>, piece: &Piece) -> Result<(), Overflow> {
        if let Some(stay) = self.stays.get_mut(&Cursor::of(&piece.session)) {
            stay.session.distance += distance_if_cut(piece, self.window);
        }
        Ok(())
    }
}
