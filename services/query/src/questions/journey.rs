//! One player's sessions in order. Only a piece that an edge of the window cuts is read.

use std::collections::BTreeMap;

use spoor_api::{
    coverage::Coverage,
    questions::{Journey, JourneySession},
};
use spoor_model::Window;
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
    next: Option<Cursor>,
}

struct Stay {
    session: JourneySession,
    in_window: bool,
    cut: Vec<BlockId>,
}

impl Stays {
    pub fn new(window: Window, first: Cursor, limit: usize) -> Self {
        Self { window, first, limit, stays: BTreeMap::new(), next: None }
    }

    pub fn page(self, coverage: Coverage) -> Journey {
        let rounded = |Stay { session, .. }| JourneySession { distance: to_hundredths(session.distance), ..session };
        let next = self.next.map(|next| next.to_string());
        Journey { sessions: self.stays.into_values().map(rounded).collect(), coverage, next }
    }
}

impl Question for Stays {
    const NEEDS_ENDS: bool = true;

    fn note(&mut self, &Listed { entry, place, block, .. }: &Listed<'_>) {
        let cursor = Cursor::of(&entry.session);
        if cursor < self.first {
            return;
        }
        let stay = self.stays.entry(cursor).or_insert_with(|| {
            let session = JourneySession {
                session_id: entry.session.id,
                instance_id: place.instance.clone(),
                surface: place.surface.clone(),
                kind: entry.session.kind,
                start_ms: entry.session.start_ms,
                end_ms: None,
                end_reason: None,
                distance: 0.0,
            };
            Stay { session, in_window: false, cut: Vec::new() }
        });
        if let Some(end) = entry.end {
            (stay.session.end_ms, stay.session.end_reason) = (Some(end.time_ms), Some(end.reason));
        }
        stay.in_window |= self.window.overlaps(entry.window);
        if self.window.covers(entry.window) {
            stay.session.distance += entry.distance;
        } else if self.window.overlaps(entry.window) {
            stay.cut.push(block);
        }
    }

    fn wanted(&mut self) -> Vec<BlockId> {
        self.stays.retain(|_, stay| stay.in_window);
        self.next = self.stays.keys().nth(self.limit).copied();
        if let Some(next) = &self.next {
            self.stays.split_off(next);
        }
        self.stays.values().flat_map(|stay| &stay.cut).copied().collect()
    }

    /// Each session is held twice, and written once.
    fn memory_bytes(&self, _: usize) -> usize {
        self.stays.len() * 600
    }

    fn add(&mut self, _: Place<'_>, piece: &Piece) -> Result<(), Overflow> {
        if let Some(stay) = self.stays.get_mut(&Cursor::of(&piece.session)) {
            stay.session.distance += distance_if_cut(piece, self.window);
        }
        Ok(())
    }
}
