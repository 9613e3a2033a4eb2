//! Everyone's paths in a few seconds, for fanout to play.

use std::collections::BTreeMap;

use spoor_bus::{ReplayQuestion, ReplayedSession};
use spoor_model::Window;
use spoor_paths::{Piece, Rules, SessionId, leg};

use super::scan::{Overflow, Question};
use crate::reading::{BlockId, Listed, Place};

/// A session with the points of a few seconds, held once and written once.
const SESSION_BYTES: usize = 4096;

pub struct Excerpt {
    asked: ReplayQuestion,
    blocks: Vec<BlockId>,
    sessions: BTreeMap<SessionId, ReplayedSession>,
}

impl Excerpt {
    pub fn new(asked: ReplayQuestion) -> Self {
        Self { asked, blocks: Vec::new(), sessions: BTreeMap::new() }
    }

    /// The time to look through. It reaches back because the latest sample of an open session is always in the past.
    pub fn window(&self) -> Window {
        Window { from_ms: self.asked.window.from_ms.saturating_sub(Rules::default().timeout_ms), ..self.asked.window }
    }

    pub fn into_sessions(self) -> Vec<ReplayedSession> {
        self.sessions.into_values().filter(|session| !session.legs.is_empty()).collect()
    }
}

impl Question for Excerpt {
    const ADVICE: &str = "name fewer instances in --public-instances";

    fn note(&mut self, &Listed { entry, place, block, .. }: &Listed<'_>) {
        let is_asked = self.asked.instances.as_ref().is_none_or(|instances| instances.contains(place.instance));
        let has_room = self.sessions.len() < self.asked.max_sessions || self.sessions.contains_key(&entry.session.id);
        if is_asked && has_room {
            let session = self.sessions.entry(entry.session.id).or_insert_with(|| ReplayedSession {
                player: entry.session.player.clone(),
                instance: place.instance.clone(),
                surface: place.surface.clone(),
                start_ms: entry.session.start_ms,
                end: None,
                legs: Vec::new(),
            });
            session.end = session.end.or(entry.end.map(|end| (end.time_ms, end.reason)));
            self.blocks.push(block);
        }
    }

    fn wanted(&mut self) -> Vec<BlockId> {
        std::mem::take(&mut self.blocks)
    }

    fn memory_bytes(&self, _: usize) -> usize {
        self.sessions.len() * SESSION_BYTES
    }

    fn add(&mut self, _: Place<'_>, piece: &Piece) -> Result<(), Overflow> {
        let Some(session) = self.sessions.get_mut(&piece.session.id) else { return Ok(()) };
        let window = self.asked.window;
        let before = piece.legs.iter().filter_map(|points| points.last()).rfind(|last| last.time_ms < window.from_ms);
        session.legs.extend(before.map(|last| vec![*last]));
        session.legs.extend(piece.legs.iter().map(|points| leg::cut(points, window)).filter(|cut| !cut.is_empty()));
        Ok(())
    }
}
