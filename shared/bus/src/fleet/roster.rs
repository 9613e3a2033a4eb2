//! The pulses of one partition's instances. They are kept in the key-value bucket, so that they outlast every service.

use std::{cmp::Reverse, collections::BTreeMap};

use futures_util::{StreamExt, stream, stream::BoxStream};
use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, Partition};
use spoor_privacy::Erasure;

use super::Pulse;
use crate::{Bus, BusError, Key, Revised, subjects};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roster(pub BTreeMap<InstanceId, Pulse>);

impl Roster {
    /// Even with the longest names, this many fit a message.
    pub const MAX: usize = 512;

    /// Adds all that `other` knows.
    pub fn absorb(&mut self, other: &Self) {
        for (instance, pulse) in &other.0 {
            self.0.entry(instance.clone()).or_default().absorb(pulse);
        }
    }

    /// Makes room by forgetting the dismissed first, and then those that were heard longest ago.
    pub fn trim(&mut self) {
        if self.0.len() > Self::MAX {
            let mut all = Vec::from_iter(std::mem::take(&mut self.0));
            all.sort_by_key(|(_, pulse)| Reverse((pulse.is_active(), pulse.heard_ms)));
            self.0.extend(all.into_iter().take(Self::MAX));
        }
    }

    /// Forgets the instances that have been erased whole, and not heard since.
    pub fn erase(&mut self, erasures: &[Erasure]) {
        for (instance, erasure) in erasures.iter().filter_map(|erasure| Some((erasure.whole_instance()?, erasure))) {
            let Some(pulse) = self.0.get_mut(instance) else { continue };
            pulse.name.take_if(|(named_ms, _)| *named_ms <= erasure.ordered_ms);
            if pulse.heard_ms.is_some_and(|heard_ms| heard_ms <= erasure.ordered_ms) {
                self.0.remove(instance);
            }
        }
    }

    /// What goes into the bucket. Strangers do not, so that a caller without a token can leave nothing there.
    pub fn to_share(&self) -> Self {
        let known = self.0.iter().filter(|(_, pulse)| !pulse.is_stranger());
        Self(known.map(|(instance, pulse)| (instance.clone(), pulse.to_share())).collect())
    }

    /// Notes that the bucket has what this roster was when it was `sent`.
    pub fn settle(&mut self, sent: &Self) {
        for (instance, sent) in sent.0.iter().filter(|(_, pulse)| !pulse.is_stranger()) {
            self.0.get_mut(instance).into_iter().for_each(|pulse| pulse.settle(sent));
        }
    }
}

impl Bus {
    pub async fn roster(&self, partition: Partition) -> Result<Revised<Roster>, BusError> {
        self.board().read(Key::Roster(partition)).await
    }

    /// Writes a roster if it is still at this revision. See [`crate::Board::put`].
    pub async fn put_roster(&self, partition: Partition, revision: u64, roster: &Roster) -> Result<(), BusError> {
        self.board().write(Key::Roster(partition), revision, roster).await
    }

    /// Gives a partition whenever a service sets out to write its roster. It never ends.
    pub async fn roster_changes(&self) -> BoxStream<'static, Partition> {
        let mut all = vec![stream::pending().boxed()];
        for partition in self.partitions() {
            let writes = self.client.subscribe(subjects::key(Key::Roster(partition))).await;
            all.push(stream::iter(writes).flatten().map(move |_| partition).boxed());
        }
        stream::select_all(all).boxed()
    }
}

#[cfg(test)]
mod tests {
    use spoor_model::Heartbeat;

    use super::*;
    use crate::fleet::Refusal;

    #[test]
    fn a_full_roster_fits_a_message_and_gives_up_the_dismissed_before_the_oldest() {
        let id = |number: usize| InstanceId::new(&format!("{number:\">64}")).unwrap();
        let (now_ms, most, version) = (1_790_000_000_000, Some(u64::MAX), "v".repeat(64));
        let mut roster = Roster::default();
        for number in 0..Roster::MAX + 2 {
            let (mut pulse, name) = (Pulse::heard_at(now_ms + number as i64), "\"".repeat(255).parse().ok());
            let (instance, online, spool_age_ms, dropped) = (id(number), most, most, most);
            let beat =
                Heartbeat { instance, time_ms: 0, name, world: None, online, spool_age_ms, dropped, actions: true };
            pulse.heartbeat(&beat, now_ms);
            pulse.version = Some((now_ms, version.clone()));
            pulse.refusal =
                Some(Refusal { time_ms: now_ms, status: 401, version: Some(version.clone()), spool_age_ms });
            pulse.dismissed_ms = pulse.heard_ms.filter(|_| number == 100);
            roster.0.insert(id(number), pulse);
        }
        roster.trim();
        assert_eq!([0, 1, 100].map(|number| roster.0.contains_key(&id(number))), [false, true, false]);
        assert!(serde_json::to_vec(&roster).unwrap().len() < 900 << 10);
    }
}
