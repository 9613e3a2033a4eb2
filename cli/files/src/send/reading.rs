//! What a file was read as: for the user to check, and to tell one reading of the same rows from another.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use ring::digest;
use spoor_model::{InstanceId, PlayerId, Tick};

use super::{
    candidate::Candidate,
    source::hex,
    trail::{Step, Trail},
};
use crate::tally::Tally;

/// Fewer positions may have the same ticks by chance.
const TELLING_POSITIONS: u64 = 16;

pub struct Reading {
    instance: InstanceId,
    digest: digest::Context,
    /// Whose the first position is, and when.
    opening: String,
    /// Of every position's player and tick, while the game's own ticks are the only clock.
    ticks: Option<digest::Context>,
    pub positions: u64,
    pub tally: Tally,
    /// Apart from the positions, since they are not compared with the server's paths.
    actions: Tally,
    /// Of the bodies whose positions have ticks.
    pub trails: BTreeMap<InstanceId, BTreeMap<PlayerId, Trail>>,
}

impl Reading {
    /// `instance` is that of the events that name none.
    pub fn new(instance: InstanceId) -> Self {
        let mut digest = digest::Context::new(&digest::SHA256);
        digest.update(format!("{instance}\n").as_bytes());
        let (ticks, (opening, positions, tally, actions, trails)) = (Some(digest.clone()), Default::default());
        Self { instance, digest, opening, ticks, positions, tally, actions, trails }
    }

    /// Takes the next event that is to be sent, and its wall time.
    pub fn add(&mut self, entry: &Candidate, time_ms: i64) {
        self.digest.update(entry.json.as_bytes());
        self.digest.update(&time_ms.to_le_bytes());
        let (Ok(facts), Some(_)) = (&entry.facts, entry.line) else { return };
        let Some(player) = &facts.player else { return };
        let instance = facts.instance.as_ref().unwrap_or(&self.instance);
        if facts.is_action {
            self.actions.add(instance.as_str(), player.as_str(), time_ms);
        }
        let Some(place) = facts.place else { return };
        self.tally.add(instance.as_str(), player.as_str(), time_ms);
        if self.positions == 0 {
            self.opening = format!("{player} {time_ms}");
        }
        // A clock that starts with the recording is the same in any two of one length.
        let has_begun = |tick: &Tick| self.positions > 0 || tick.second() > 1;
        match (&mut self.ticks, facts.tick.filter(has_begun).filter(|_| facts.time_ms.is_none())) {
            (Some(ticks), Some(tick)) => {
                ticks.update(player.as_str().as_bytes());
                ticks.update(&tick.get().to_le_bytes());
            }
            _ => self.ticks = None,
        }
        self.positions += 1;
        if let Some(tick) = facts.tick.filter(|_| !facts.camera) {
            let trail = self.trails.entry(instance.clone()).or_default().entry(player.clone()).or_default();
            trail.add(Step { time_ms, tick, place });
        }
    }

    /// The line that tells whose actions were read, where and when, unless there were none.
    pub fn describe_actions(&self, zone: &TimeZone) -> Option<String> {
        Some(format!("Read actions of {}.", self.actions.in_words(zone)?))
    }

    /// Eight digits that change with the events, whether by a flag, the machine's zone, the file's date or a release.
    pub fn hash(&self) -> String {
        hex(self.digest.clone().finish())[..8].into()
    }

    /// Eight digits that change with the first position's player and time.
    pub fn opening(&self) -> String {
        hex(digest::digest(&digest::SHA256, self.opening.as_bytes()))[..8].into()
    }

    /// Twelve digits that stay the same when the places of a log without wall times are corrected.
    pub fn ticks(&self) -> Option<String> {
        self.ticks.clone().filter(|_| self.positions >= TELLING_POSITIONS).map(|it| hex(it.finish())[..12].into())
    }
}
