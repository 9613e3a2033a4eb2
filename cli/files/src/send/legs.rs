//! Restores what the CSV of `spoor export` says with its columns `sessionId` and `leg`: that the player went straight
//! from one row to the next however long it took, and where a session ends.

use std::collections::HashMap;

use spoor_api::events::{Position, Posted, SessionEnd};
use spoor_events::Validator;
use spoor_model::{Kind, Point};
use spoor_paths::{Rules, fill};

use super::candidate::{Candidate, Leg, Track};

/// Nobody stays on for a month, so rows that lie further apart have a wrong time, and are not worth a million points.
const MAX_STEP_MS: i64 = 31 * 86_400_000;

/// The last row of each track.
#[derive(Default)]
pub struct Legs(HashMap<Track, (Leg, Point)>);

impl Legs {
    /// The events that have to be sent before `entry`.
    pub fn before(&mut self, entry: &Candidate) -> Vec<Candidate> {
        let row = entry.facts.as_ref().ok().and_then(|facts| {
            let (leg, [x, y]) = (facts.leg.as_deref()?.clone(), facts.place?);
            Some((entry.track()?, leg, Point { time_ms: facts.time_ms?, tick: facts.tick?, x, y }))
        });
        let Some((track, leg, to)) = row else { return Vec::new() };
        let Some((last, from)) = self.0.insert(track.clone(), (leg.clone(), to)) else { return Vec::new() };

        let step_ms = (to.time_ms - from.time_ms).max(to.tick.millis_since(from.tick));
        let (player_id, instance_id) = (track.player.to_string(), track.instance.map(|it| it.to_string()));
        let kind = track.camera.then_some(Kind::Camera);
        let events = if leg.continues(&last) && from.time_ms <= to.time_ms && step_ms <= MAX_STEP_MS {
            let same = Position { player_id, instance_id, surface: leg.surface, kind, ..Position::default() };
            let position = |Point { time_ms, tick, x, y }| {
                Posted::Position(Position { x, y, time_ms: Some(time_ms), tick: Some(tick.get()), ..same.clone() })
            };
            fill::unbroken([from, to], Rules::default())
                .filter(|(_, is_added)| *is_added)
                .map(|it| position(it.0))
                .collect()
        } else if last.session_id != leg.session_id
            && last.surface == leg.surface
            && to.time_ms - from.time_ms <= Rules::default().timeout_ms
        {
            // The server would see no other reason to end it.
            vec![Posted::SessionEnd(SessionEnd { player_id, instance_id, time_ms: Some(from.time_ms), kind })]
        } else {
            Vec::new()
        };
        let mut validator = Validator::new(to.time_ms.max(from.time_ms));
        let json = |event| serde_json::to_string(event).expect("events have only text keys");
        events.iter().map(|event| Candidate::new(None, json(event), &mut validator)).collect()
    }
}
