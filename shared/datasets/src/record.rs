//! A record, and what privacy leaves of it.

use std::sync::Arc;

use spoor_model::{PlayerId, Tick, Window};
use spoor_privacy::Erasure;

use crate::{Delivery, Location};

/// One event of a dataset. Its instance and surface are those of whatever holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DatasetRecord {
    pub time_ms: i64,
    pub tick: Option<Tick>,
    pub location: Option<Location>,
    /// Whose it is. It is hidden and erased with them.
    pub player: Option<PlayerId>,
    /// A second player whom it names. When they are hidden or erased, the record stays without their name.
    /// In a dataset of state, this is its author.
    pub other: Option<PlayerId>,
    /// The dataset's own fields, in its own form. No player's name belongs here, since privacy cannot see it.
    pub payload: Arc<[u8]>,
    pub delivery: Delivery,
}

impl DatasetRecord {
    pub const MAX_PAYLOAD_BYTES: usize = 4096;

    /// Its own size, and the counts and the allocator's header before its payload.
    pub(crate) const BYTES_BESIDES_PAYLOAD: usize = size_of::<Self>() + 32;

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
        Self::BYTES_BESIDES_PAYLOAD + self.payload.len()
    }
}
