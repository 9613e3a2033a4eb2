//! The atlas: all of a partition's terrain at one moment, and what is needed to go on from there.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use object_store::{ObjectMeta, path::Path};
use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, Partition, ProducerId, Window, WorldId, wire::DecodeError};
use spoor_privacy::{Directives, Erasure};
use spoor_terrain::Worlds;

use super::{Sheet, SheetId};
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

impl Atlas {
    /// A partition before its first chunk.
    pub fn empty(partition: Partition) -> Self {
        let (link, born_ms, read, applied_directives, scrubbed_directives, marks, sheets) = Default::default();
        Self { partition, link, born_ms, read, applied_directives, scrubbed_directives, marks, sheets }
    }

    pub fn sheet(&self, place: &SheetId) -> Option<&Arc<Sheet>> {
        self.sheets.binary_search_by(|sheet| sheet.place.cmp(place)).ok().map(|found| &self.sheets[found])
    }

    /// The same for another atlas to take from this backup, unless an erasure since has left nothing of it. It says if
    /// there are others that it has yet to meet.
    pub fn unerased_sheet(&self, place: &SheetId, directives: &Directives) -> Option<Arc<Sheet>> {
        let sheet = self.sheet(place)?;
        let applied = self.applied_to(sheet);
        let later = directives.erasures.iter().filter(|erasure| erasure.number > applied);
        let is_due = later.clone().any(|it| it.player.is_none() && it.has_place(&place.instance, &place.surface));
        let is_gone = sheet.erased_by(later, &Worlds::default(), &directives.erasures) == [Window::ALL];
        (!is_gone).then(|| Sheet { behind: is_due.then_some(applied), ..sheet.brought_back() }.into())
    }

    /// The directive up to which erasures have been applied to one of its sheets.
    pub fn applied_to(&self, sheet: &Sheet) -> u64 {
        sheet.behind.unwrap_or(self.applied_directives)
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
        self.worlds_until(instance, reported, i64::MAX)
    }

    /// The same as they were known at a time.
    pub fn worlds_until(&self, instance: &InstanceId, mut reported: Vec<(WorldId, i64)>, time_ms: i64) -> Worlds {
        reported.retain(|(_, from_ms)| *from_ms <= time_ms);
        let known = BTreeSet::from_iter(reported.iter().map(|(world, _)| world.clone()));
        let (mut worlds, mut sheets) = (Worlds::reported(reported), self.sheets_of(instance).to_vec());
        sheets.retain(|sheet| sheet.since_ms <= time_ms);
        sheets.sort_by_key(|sheet| sheet.since_ms);
        for sheet in sheets {
            let charted = Window { from_ms: sheet.since_ms, to_ms: sheet.updated_ms.min(time_ms) };
            sheet
                .place
                .world
                .iter()
                .filter(|world| !known.contains(*world))
                .for_each(|world| worlds.include(world, charted));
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

    /// What [`Sheet::erased_by`] gives for those of `erasures` that a sheet has yet to meet.
    pub fn due_in(&self, sheet: &Sheet, worlds: &Worlds, erasures: &[Erasure]) -> Vec<Window> {
        sheet.erased_by(erasures.iter().filter(|erasure| erasure.number > self.applied_to(sheet)), worlds, erasures)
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

    /// Only an atlas tells whose a pack is, so one that none lists is of no use.
    fn spares(&self, _: &ObjectMeta) -> bool {
        false
    }
}
