//! What each player did, counted by action, target and owner.

use std::cmp::Reverse;

use foldhash::HashMap;
use spoor_api::actions::{MAX_TARGETS, TargetCount};
use spoor_datasets::actions::{Action, REMOVALS};
use spoor_model::PlayerId;

use super::{actions::Tally, scan::Overflow};
use crate::reading::Place;

/// What a count takes with its key and its names, in a table that is half empty.
pub const BYTES_PER_COUNT: usize = 320;

pub struct Targets {
    /// By the action, the target and the folded owner in one text, so that finding a count allocates nothing.
    players: HashMap<PlayerId, HashMap<Box<str>, TargetCount>>,
    takes_anyone: bool,
    room: usize,
    key: String,
}

impl Targets {
    /// It holds up to `room` counts in all.
    pub fn of_anyone(room: usize) -> Self {
        Self { players: HashMap::default(), takes_anyone: true, room, key: String::new() }
    }

    /// The same for these players alone.
    pub fn of(players: impl Iterator<Item = PlayerId>, room: usize) -> Self {
        let players = players.map(|player| (player, HashMap::default())).collect();
        Self { players, takes_anyone: false, ..Self::of_anyone(room) }
    }

    /// The ones that a player's row lists.
    pub fn take(&mut self, player: &PlayerId) -> Vec<TargetCount> {
        let mut counts = Vec::from_iter(self.players.remove(player).unwrap_or_default().into_values());
        counts.sort_by_cached_key(|TargetCount { action, target, owner, count }| {
            (!REMOVALS.contains(&action.as_str()), Reverse(*count), action.clone(), target.clone(), owner.clone())
        });
        counts.truncate(MAX_TARGETS);
        counts
    }
}

impl Tally for Targets {
    const ADVICE: &str = "lower `limit`, narrow `from` and `to`, or give an `action`";

    fn add(&mut self, _: Place<'_>, _: i64, action: &Action<'_>) -> Result<(), Overflow> {
        let Action { player, action, target, count, owner, .. } = *action;
        let counts = match self.players.get_mut(player) {
            Some(counts) => counts,
            None if self.takes_anyone => self.players.entry(player.clone()).or_default(),
            None => return Ok(()),
        };
        self.key.clear();
        // No name has a control character.
        self.key.extend([action, "\n", target.unwrap_or_default(), "\n", owner.map_or("", PlayerId::folded)]);
        if let Some(known) = counts.get_mut(self.key.as_str()) {
            known.count += u64::from(count);
            return Ok(());
        }
        let full = || Overflow("its players have too many different targets".into());
        self.room = self.room.checked_sub(1).ok_or_else(full)?;
        let (action, target) = (action.into(), target.map(String::from));
        counts.insert(
            self.key.as_str().into(),
            TargetCount { action, target, owner: owner.cloned(), count: count.into() },
        );
        Ok(())
    }
}
