//! What a file was read as: for the user to check, and to tell one reading of the same bytes from another.

use ring::digest;
use spoor_model::InstanceId;

use super::{candidate::Candidate, source::hex};
use crate::tally::Tally;

pub struct Reading {
    instance: InstanceId,
    digest: digest::Context,
    pub tally: Tally,
}

impl Reading {
    /// `instance` is that of the events that name none.
    pub fn new(instance: InstanceId) -> Self {
        let mut digest = digest::Context::new(&digest::SHA256);
        digest.update(format!("{instance}\n").as_bytes());
        Self { instance, digest, tally: Tally::default() }
    }

    /// Takes the next event that is to be sent, and its wall time.
    pub fn add(&mut self, entry: &Candidate, time_ms: i64) {
        self.digest.update(entry.json.as_bytes());
        self.digest.update(&time_ms.to_le_bytes());
        if let Ok(facts) = &entry.facts
            && let Some(player) = facts.player.as_ref().filter(|_| facts.is_position() && entry.line.is_some())
        {
            self.tally.add(facts.instance.as_ref().unwrap_or(&self.instance).as_str(), player.as_str(), time_ms);
        }
    }

    /// Eight digits that change with the events, whether by a flag, the machine's zone, the file's date or a release.
    pub fn hash(&self) -> String {
        hex(self.digest.clone().finish())[..8].into()
    }
}
