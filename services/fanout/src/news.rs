//! Which of a batch's events are news: they are no retry, and no later request has told of the same player.

use std::borrow::Cow;

use foldhash::HashMap;
use spoor_bus::{Batch, Event, Indexed, Marks};
use spoor_model::{InstanceId, Novelty, PlayerId};

use crate::online::Online;

/// Past this many ends in a partition, a late request may bring back those who end next, until they time out.
const MAX_ENDS: usize = 65_536;

#[derive(Debug, Default)]
pub struct News {
    marks: Marks,
    /// When each player left, or each instance stopped, so that a late request brings nobody back.
    ended: HashMap<(InstanceId, Option<PlayerId>), i64>,
}

impl News {
    /// The events that are news, and how many of the others were seen before.
    pub fn admit<'a>(&mut self, batch: &'a Batch, online: &Online) -> (Cow<'a, [Indexed]>, usize) {
        let novelty = self.marks.admit(batch);
        let mut records = batch.unseen(novelty);
        let repeated = batch.records.len() - records.len();
        if matches!(novelty, Novelty::Late | Novelty::Doubtful) {
            // The times that ingest gave are those of the late arrival, and tell nothing.
            let is_dated =
                batch.header.retry.as_ref().and_then(|retry| retry.fingerprint).is_some_and(|it| it.is_dated);
            records.to_mut().retain(|record| {
                let (instance, player) = match &record.event {
                    Event::Position { mover, .. } => {
                        (&batch.movers[*mover].instance, Some(&batch.movers[*mover].player))
                    }
                    Event::SessionEnd { instance, player, .. } => (instance, Some(player)),
                    Event::InstanceStop { instance, .. } => (instance, None),
                    Event::Heartbeat(_) => return false,
                    Event::Erase(_) | Event::Dataset(_) => return true,
                };
                let ends = [None, player].map(|player| self.ended.get(&(instance.clone(), player.cloned())).copied());
                let latest_ms = ends.into_iter().flatten().chain(online.latest_ms(instance, player)).max();
                latest_ms.is_none_or(|latest_ms| is_dated && latest_ms <= record.time_ms())
            });
        }
        for record in &*records {
            let who = match &record.event {
                Event::SessionEnd { instance, player, .. } => (instance.clone(), Some(player.clone())),
                Event::InstanceStop { instance, .. } => (instance.clone(), None),
                _ => continue,
            };
            if self.ended.len() < MAX_ENDS || self.ended.contains_key(&who) {
                self.ended.insert(who, record.time_ms().min(batch.header.accepted_ms));
            }
        }
        (records, repeated)
    }

    /// What is dated before `time_ms` is too late to be shown anyway.
    pub fn forget_before(&mut self, time_ms: i64) {
        self.ended.retain(|_, ended_ms| *ended_ms >= time_ms);
    }
}
