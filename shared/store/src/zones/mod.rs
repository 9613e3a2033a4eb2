//! The zones in the store. They have a log like any other, whose entries put and remove whole zones.

mod salvage;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, Partition, stable_hash};
use spoor_zones::{Zone, ZoneName};

pub use self::salvage::SalvagedZones;
use crate::{Link, Log, LogEntry, LogId, State, Store, random_id};

/// What a zone takes in JSON besides its texts, roughly.
const BYTES_BESIDES_TEXTS: usize = 256;

/// The zones as of one entry.
#[derive(Debug, Clone, Default)]
pub struct ZoneLog {
    link: Link,
    zones: BTreeMap<ZoneName, Arc<Zone>>,
    scrubbed: u64,
    /// Sums of `zones`, so that no change has to go through them all: each instance's count and digest, and their size.
    instances: BTreeMap<InstanceId, (isize, u64)>,
    bytes: usize,
}

/// What one entry does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ZoneChange {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub put: Vec<Arc<Zone>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<ZoneName>,
    /// See [`ZoneLog::scrubbed`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scrubbed: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ZoneEntry {
    #[serde(flatten)]
    pub link: Link,
    pub change: ZoneChange,
}

impl Log<ZoneLog> {
    pub fn zones(store: Store) -> Self {
        Self { store, id: LogId::Zones, empty: ZoneLog::default() }
    }
}

impl ZoneLog {
    /// The most that all zones together may take, which keeps a snapshot readable.
    pub const MAX_BYTES: usize = 64 << 20;

    pub fn zones(&self) -> &BTreeMap<ZoneName, Arc<Zone>> {
        &self.zones
    }

    /// No object of the log has a name that the erasures among the first so many directives have taken.
    pub fn scrubbed(&self) -> u64 {
        self.scrubbed
    }

    /// About what all zones take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// About what one takes.
    pub fn bytes_of(zone: &Zone) -> usize {
        let own = [zone.name.as_str(), zone.instance.as_str(), zone.surface.as_str()].into_iter();
        let url = zone.webhook.iter().map(|webhook| webhook.url());
        let texts = own.chain(url).chain(zone.except().iter().map(|player| player.as_str()));
        BYTES_BESIDES_TEXTS + texts.map(|text| text.len() + 3).sum::<usize>()
    }

    /// For each partition that has zones, a number that changes with them.
    pub fn digests(&self, partitions: u16) -> BTreeMap<Partition, u64> {
        let mut digests = BTreeMap::new();
        for (instance, (_, digest)) in &self.instances {
            *digests.entry(Partition::of(instance.as_str(), partitions)).or_default() ^= digest;
        }
        digests
    }

    pub fn next(&self, change: ZoneChange, branch: u64) -> ZoneEntry {
        ZoneEntry { link: self.link.next(random_id(), branch), change }
    }

    /// A snapshot holds every zone, so they come less often as the zones grow in number. A start then reads more entries.
    pub fn wants_snapshot(&self) -> bool {
        self.number().is_multiple_of((self.zones.len() as u64 / 32).next_power_of_two().clamp(64, 512))
    }

    fn put(&mut self, zone: &Arc<Zone>) {
        self.remove(&zone.name);
        self.count(zone, 1);
        self.zones.insert(zone.name.clone(), zone.clone());
    }

    fn remove(&mut self, name: &ZoneName) {
        if let Some(zone) = self.zones.remove(name) {
            self.count(&zone, -1);
        }
    }

    fn count(&mut self, zone: &Zone, sign: isize) {
        let (count, digest) = self.instances.entry(zone.instance.clone()).or_default();
        // Each change gives a zone a later `since_ms`, except that of an erasure, which shortens `except`.
        let excepted = (zone.except().len() as u64).to_le_bytes();
        *digest ^= stable_hash(&[zone.name.as_str().as_bytes(), &zone.since_ms.to_le_bytes(), &excepted]);
        *count += sign;
        if *count == 0 {
            self.instances.remove(&zone.instance);
        }
        self.bytes = self.bytes.saturating_add_signed(sign * Self::bytes_of(zone) as isize);
    }
}

impl LogEntry for ZoneEntry {
    const MAGIC: &[u8; 4] = b"SPZN";

    fn log(&self) -> LogId {
        LogId::Zones
    }

    fn link(&self) -> &Link {
        &self.link
    }
}

impl State for ZoneLog {
    type Entry = ZoneEntry;

    fn log(&self) -> LogId {
        LogId::Zones
    }

    fn link(&self) -> &Link {
        &self.link
    }

    fn apply(&mut self, ZoneEntry { link, change }: &ZoneEntry) {
        self.link.advance(link);
        change.removed.iter().for_each(|name| self.remove(name));
        change.put.iter().for_each(|zone| self.put(zone));
        self.scrubbed = change.scrubbed.unwrap_or(self.scrubbed);
    }

    fn snapshot(&self) -> ZoneEntry {
        let (put, scrubbed) = (self.zones.values().cloned().collect(), Some(self.scrubbed));
        ZoneEntry { link: self.link.clone(), change: ZoneChange { put, removed: Vec::new(), scrubbed } }
    }

    fn unchanged(&self, link: Link) -> ZoneEntry {
        ZoneEntry { link, change: ZoneChange::default() }
    }

    fn agrees_with(&self, snapshot: &Self) -> bool {
        (&self.zones, self.scrubbed) == (&snapshot.zones, snapshot.scrubbed)
    }
}
