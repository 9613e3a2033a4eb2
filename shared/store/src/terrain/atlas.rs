//! The atlas: all of a partition's terrain at one moment, and what is needed to go on from there.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use object_store::{ObjectMeta, path::Path};
use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, Partition, ProducerId, Surface, Window, WorldId, wire::DecodeError};
use spoor_privacy::{Directives, Erasure};
use spoor_terrain::{Bounds, Worlds};

use crate::{Inventory, Link, LogEntry, LogId, ProducerMark, State, names};

/// A partition's terrain. Unlike a commit it is always whole, since the tiles are listed elsewhere. So it is both the
/// entry and the state of its log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Atlas {
    pub partition: Partition,
    #[serde(flatten)]
    pub link: Link,
    /// When the partition's first chunk was accepted. Another time means that its terrain was lost and begun again.
    pub born_ms: Option<i64>,
    /// How far the stream had been read. It only serves to notice a loss: what is folded twice changes nothing.
    pub read: Option<StreamRead>,
    /// The erasures up to this directive have been applied.
    #[serde(rename = "appliedOrders")]
    pub applied_directives: u64,
    /// Of what those up to this directive cover, no byte is left in the store or the stream.
    #[serde(rename = "scrubbedOrders")]
    pub scrubbed_directives: u64,
    /// How far each producer's chunks have been taken.
    pub marks: BTreeMap<ProducerId, ProducerMark>,
    /// Sorted by place.
    pub sheets: Vec<Arc<Sheet>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamRead {
    /// Which life of the stream it is.
    pub epoch: u64,
    /// The last message that was read.
    pub last: u64,
}

/// What has a sheet of its own.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SheetId {
    pub instance: InstanceId,
    pub surface: Surface,
    /// `None` if the instance had named no world yet.
    pub world: Option<WorldId>,
}

/// The pyramid of one place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Sheet {
    #[serde(flatten)]
    pub place: SheetId,
    /// The time of its earliest chunk.
    pub since_ms: i64,
    /// The time of its latest chunk.
    pub updated_ms: i64,
    pub chunks: u64,
    /// Where they are.
    pub bounds: Bounds,
    /// The objects that hold its tiles, oldest first. The last ends with the index.
    pub packs: Vec<Pack>,
    /// The length of that index.
    pub index_bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pack {
    /// It is unique in the store, and holds the number of the atlas that it was written for.
    pub name: String,
    pub bytes: u64,
    /// Its CRC-32.
    pub checksum: u32,
}

impl Sheet {
    /// Changes whenever any of its tiles does.
    pub fn version(&self) -> &str {
        self.packs.last().map_or("", |pack| &pack.name)
    }
}

impl Atlas {
    /// A partition before its first chunk.
    pub fn empty(partition: Partition) -> Self {
        let (link, born_ms, read, applied_directives, scrubbed_directives, marks, sheets) = Default::default();
        Self { partition, link, born_ms, read, applied_directives, scrubbed_directives, marks, sheets }
    }

    pub fn sheet(&self, place: &SheetId) -> Option<&Arc<Sheet>> {
        self.sheets.binary_search_by(|sheet| sheet.place.cmp(place)).ok().map(|found| &self.sheets[found])
    }

    /// The same, unless an erasure that it has not applied may concern it.
    pub fn unerased_sheet(&self, place: &SheetId, directives: &Directives) -> Option<&Arc<Sheet>> {
        let mut later = directives.erasures.iter().filter(|erasure| erasure.number > self.applied_directives);
        let may_be_erased =
            later.any(|erasure| erasure.player.is_none() && erasure.has_place(&place.instance, &place.surface));
        self.sheet(place).filter(|_| !may_be_erased)
    }

    /// Adds a sheet, in place of any other of its place.
    pub fn put(&mut self, sheet: Sheet) {
        match self.sheets.binary_search_by(|known| known.place.cmp(&sheet.place)) {
            Ok(found) => self.sheets[found] = sheet.into(),
            Err(next) => self.sheets.insert(next, sheet.into()),
        }
    }

    pub fn sheets_of(&self, instance: &InstanceId) -> &[Arc<Sheet>] {
        let later = &self.sheets[self.sheets.partition_point(|sheet| sheet.place.instance < *instance)..];
        &later[..later.partition_point(|sheet| sheet.place.instance == *instance)]
    }

    /// An instance's worlds: those that its heartbeats have `reported`, and those that only its chunks have named.
    pub fn worlds(&self, instance: &InstanceId, reported: Vec<(WorldId, i64)>) -> Worlds {
        let (mut worlds, mut sheets) = (Worlds::reported(reported), self.sheets_of(instance).to_vec());
        sheets.sort_by_key(|sheet| sheet.since_ms);
        for sheet in sheets {
            let charted = Window { from_ms: sheet.since_ms, to_ms: sheet.updated_ms };
            sheet.place.world.iter().for_each(|world| worlds.include(world, charted));
        }
        worlds
    }

    /// Where a place's terrain is kept. The first world goes on with the sheet that was begun before it had a name.
    pub fn home_of(&self, place: SheetId, worlds: &Worlds) -> SheetId {
        if place.world.as_ref() != worlds.ids().next() || self.sheet(&place).is_some() {
            return place;
        }
        let unnamed = SheetId { world: None, ..place.clone() };
        if self.sheet(&unnamed).is_some() { unnamed } else { place }
    }

    /// Whether it is `earlier`, or has grown from it.
    pub fn continues(&self, earlier: &Self) -> bool {
        earlier.number() == 0 || self.born_ms == earlier.born_ms && self.link.has_passed(earlier.link.milestone())
    }

    /// Whether one of `erasures` takes a sheet, and has not been applied yet.
    pub fn is_due_for_erasure(&self, place: &SheetId, worlds: &Worlds, erasures: &[Erasure]) -> bool {
        erasures
            .iter()
            .any(|erasure| erasure.number > self.applied_directives && place.is_erased(worlds, erasure, erasures))
    }
}

impl LogEntry for Atlas {
    const MAGIC: &[u8; 4] = b"SPAT";

    fn log(&self) -> LogId {
        LogId::Atlases(self.partition)
    }

    fn link(&self) -> &Link {
        &self.link
    }
}

impl State for Atlas {
    type Entry = Self;

    fn log(&self) -> LogId {
        LogId::Atlases(self.partition)
    }

    fn link(&self) -> &Link {
        &self.link
    }

    fn apply(&mut self, next: &Self) {
        self.link.advance(&next.link);
        *self = next.unchanged(self.link.clone());
    }

    fn snapshot(&self) -> Self {
        self.clone()
    }

    fn unchanged(&self, link: Link) -> Self {
        Self { link, ..self.clone() }
    }

    fn agrees_with(&self, snapshot: &Self) -> bool {
        self == snapshot
    }
}

impl Inventory for Atlas {
    type Item = Sheet;

    const ROOT: &str = names::TERRAIN;

    fn empty(partition: Partition) -> Self {
        Self::empty(partition)
    }

    fn origin(object: &Path) -> Option<(usize, u64)> {
        Some((names::partition_of(object)?.into(), names::pack_number(object)?))
    }

    fn items(&self) -> impl Iterator<Item = &Arc<Sheet>> {
        self.sheets.iter()
    }

    fn paths(&self, sheet: &Sheet) -> Vec<Path> {
        sheet.packs.iter().map(|pack| names::pack(self.partition, &pack.name)).collect()
    }

    fn check(sheet: &Sheet, nth: usize, object: &[u8]) -> Result<(), DecodeError> {
        sheet.packs[nth].check(object)
    }

    fn keeping(&self, keeps: impl Fn(&Sheet) -> bool) -> Self {
        Self { sheets: self.sheets.iter().filter(|sheet| keeps(sheet)).cloned().collect(), ..self.clone() }
    }

    fn needed(&self) -> HashSet<&str> {
        self.sheets.iter().flat_map(|sheet| &sheet.packs).map(|pack| pack.name.as_str()).collect()
    }

    fn folders(&self) -> BTreeSet<Path> {
        [names::packs(self.partition)].into()
    }

    /// The games can send terrain again.
    fn spares(&self, _: &ObjectMeta) -> bool {
        false
    }
}

impl Pack {
    pub(super) fn check(&self, object: &[u8]) -> Result<(), DecodeError> {
        let matches = (object.len() as u64, crc32fast::hash(object)) == (self.bytes, self.checksum);
        if matches { Ok(()) } else { Err(DecodeError::damaged("its size or checksum is not the one in the atlas")) }
    }
}

impl SheetId {
    /// Whether an erasure covers it, given its instance's worlds, alone or with those of `all` that go with it.
    pub fn is_erased(&self, worlds: &Worlds, erasure: &Erasure, all: &[Erasure]) -> bool {
        erasure.has_place(&self.instance, &self.surface) && worlds.is_erased(self.world.as_ref(), erasure, all)
    }
}
