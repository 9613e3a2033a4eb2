//! A record, and what privacy leaves of it.

use spoor_model::{PlayerId, Window};
use spoor_privacy::Erasure;

/// One event of a dataset. Its instance and surface are those of whatever holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DatasetRecord {
    pub time_ms: i64,
    /// Whose it is. It is hidden and erased with them.
    pub player: Option<PlayerId>,
    /// A second player whom it names. When they are hidden or erased, the record stays without their name.
    pub other: Option<PlayerId>,
    /// The dataset's own fields, in its own form. No player's name belongs here, since privacy cannot see it.
    pub payload: Vec<u8>,
}

impl DatasetRecord {
    pub const MAX_PAYLOAD_BYTES: usize = 4096;

    /// What is left of it without some players.
    pub fn without_players(self, mut is_gone: impl FnMut(&PlayerId) -> bool) -> Option<Self> {
        if self.player.as_ref().is_some_and(&mut is_gone) {
            return None;
        }
        Some(Self { other: self.other.filter(|other| !is_gone(other)), ..self })
    }

    /// What an erasure leaves of it, at a place that the erasure concerns.
    pub fn without(self, erasure: &Erasure) -> Option<Self> {
        match erasure.player {
            _ if !erasure.window.overlaps(Window::at(self.time_ms)) => Some(self),
            Some(_) => self.without_players(|player| erasure.has_player(player.as_str())),
            None => None,
        }
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.payload.capacity()
    }
}
