//! One player or camera that is online, and the decision when viewers hear of it again.

use std::time::Instant;

use spoor_api::live::{Departure, Position};
use spoor_model::Sample;

use crate::{
    config::Config,
    subject::{Subject, Version},
};

/// The newest position of a player or a camera, and what was last broadcast of it.
#[derive(Debug)]
pub struct Presence {
    pub subject: Subject,
    /// The version in which it came to this surface.
    pub arrived: Version,
    /// The newest report. Every frame carries this one, whichever report caused the frame.
    sample: Sample,
    /// The position as JSON, or empty until a frame needs it.
    json: Vec<u8>,
    /// When the newest report was heard.
    pub heard_ms: i64,
    broadcast: Broadcast,
    /// A change too small to go out at once is waiting for its time.
    holding: bool,
}

#[derive(Debug)]
struct Broadcast {
    place: [f64; 2],
    at: Instant,
    version: Version,
}

/// What a report calls for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// Tell the viewers.
    Broadcast,
    /// Call [`Presence::release`] later.
    Hold,
    /// Nothing that is not already arranged.
    Nothing,
}

impl Presence {
    /// An arrival, which is broadcast in `version`.
    pub fn new(subject: Subject, sample: Sample, heard_ms: i64, version: Version, now: Instant) -> Self {
        let broadcast = Broadcast { place: [sample.x, sample.y], at: now, version };
        Self { subject, arrived: version, sample, json: Vec::new(), heard_ms, broadcast, holding: false }
    }

    /// Takes a report from the same surface. `version` is the one that is being written.
    pub fn report(
        &mut self,
        sample: Sample,
        heard_ms: i64,
        version: Version,
        now: Instant,
        config: &Config,
    ) -> Verdict {
        let moved = [self.sample.x, self.sample.y] != [sample.x, sample.y];
        (self.sample, self.heard_ms) = (sample, heard_ms);
        self.json.clear();

        if self.broadcast.version == version {
            // No viewer has seen that broadcast yet, so this report becomes part of it.
            self.note_broadcast(version, now);
            return Verdict::Nothing;
        }
        let [dx, dy] = [sample.x - self.broadcast.place[0], sample.y - self.broadcast.place[1]];
        let wait = if moved || self.holding { config.small_change_after } else { config.refresh_after };
        if dx * dx + dy * dy >= config.move_tiles * config.move_tiles || now >= self.broadcast.at + wait {
            self.note_broadcast(version, now);
            Verdict::Broadcast
        } else if moved && !self.holding {
            self.holding = true;
            Verdict::Hold
        } else {
            Verdict::Nothing
        }
    }

    /// Lets a held change go if its time has come.
    pub fn release(&mut self, version: Version, now: Instant, config: &Config) -> Verdict {
        if !self.holding {
            Verdict::Nothing
        } else if now < self.broadcast.at + config.small_change_after {
            Verdict::Hold
        } else {
            self.note_broadcast(version, now);
            Verdict::Broadcast
        }
    }

    fn note_broadcast(&mut self, version: Version, now: Instant) {
        self.broadcast = Broadcast { place: [self.sample.x, self.sample.y], at: now, version };
        self.holding = false;
    }

    pub fn sample(&self) -> Sample {
        self.sample
    }

    pub fn time_ms(&self) -> i64 {
        self.sample.time_ms
    }

    /// The version of the last broadcast.
    pub fn version(&self) -> Version {
        self.broadcast.version
    }

    /// The position as JSON. It is encoded once, however many frames carry it, and not at all if none does.
    pub fn json(&mut self) -> &[u8] {
        if self.json.is_empty() {
            let Departure { player_id, instance_id, surface, kind } = self.subject.who.clone();
            let Sample { time_ms, game_time, x, y } = self.sample;
            let tick = game_time.earliest(time_ms);
            let position = Position { player_id, instance_id, surface, x, y, sec: tick.second(), tick, time_ms, kind };
            serde_json::to_writer(&mut self.json, &position).expect("a position is plain data");
        }
        &self.json
    }
}
