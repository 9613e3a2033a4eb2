//! What an atlas says of the terrain of one place.

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, Surface, Window, WorldId, wire::DecodeError};
use spoor_privacy::Erasure;
use spoor_terrain::{Bounds, Worlds};

/// What has a sheet of its own.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SheetId {
    pub instance: InstanceId,
    pub surface: Surface,
    /// `None` if the instance had named no world yet.
    pub world: Option<WorldId>,
}

/// The history of one place's pyramid.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Sheet {
    #[serde(flatten)]
    pub place: SheetId,
    /// The time of its earliest chunk.
    pub since_ms: i64,
    /// The time of the latest chunk that changed it.
    pub updated_ms: i64,
    pub chunks: u64,
    /// Where they are.
    pub bounds: Bounds,
    /// The objects that hold its parts, oldest first. The last ends with the index.
    pub packs: Vec<Pack>,
    /// The length of that index.
    pub index_bytes: u64,
    /// Without it, the sheet is as version 0.1 stored it: one picture of each tile. Its first edit converts it.
    #[serde(rename = "past", default, skip_serializing_if = "Option::is_none")]
    pub stored_past: Option<Past>,
    /// It has met only the erasures up to this directive, since it was damaged or has come from a backup.
    #[serde(rename = "appliedOrders", default, skip_serializing_if = "Option::is_none")]
    pub behind: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Past {
    /// Changes whenever any tile does, at any time.
    pub version: String,
    /// The same, but not for a chunk that is the latest.
    pub revision: String,
    /// From its first event to its last.
    pub seen: Window,
    /// The time of its first change, other than a first state.
    pub changed_ms: Option<i64>,
    /// No first state is of an event after this.
    pub first_until_ms: Option<i64>,
    /// Retention has made a first state of what is before this.
    pub folded_ms: Option<i64>,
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
    /// The name of the pack that holds its index.
    pub fn index_name(&self) -> &str {
        self.packs.last().map_or("", |pack| &pack.name)
    }

    /// All of a sheet of version 0.1 is a first state.
    pub fn past(&self) -> Past {
        self.stored_past.clone().unwrap_or_else(|| Past {
            version: self.index_name().to_owned(),
            revision: self.index_name().to_owned(),
            seen: Window { from_ms: self.since_ms, to_ms: self.updated_ms },
            changed_ms: None,
            first_until_ms: Some(self.updated_ms),
            folded_ms: None,
        })
    }

    /// From when on it tells how things were. A first state only stands in for the time before.
    pub fn history_from_ms(&self) -> i64 {
        let past = self.past();
        let first_ms = past.first_until_ms.map(|until_ms| until_ms.min(past.changed_ms.unwrap_or(until_ms)));
        [first_ms, past.folded_ms].into_iter().flatten().fold(self.since_ms, i64::max)
    }

    pub fn bytes(&self) -> u64 {
        self.packs.iter().map(|pack| pack.bytes).sum()
    }

    /// The same, for a restore or a repair that takes it from a backup. Its past is no longer what readers have seen.
    #[must_use]
    pub fn brought_back(&self) -> Self {
        let stored_past = self.stored_past.clone().map(|past| Past { revision: format!("{}r", past.version), ..past });
        Self { stored_past, ..self.clone() }
    }

    /// The windows of it that `some` erasures take, given its instance's worlds and `all` erasures. It is
    /// [`Window::ALL`] alone if they leave nothing.
    pub fn erased_by<'a>(
        &self,
        some: impl Iterator<Item = &'a Erasure>,
        worlds: &Worlds,
        all: &[Erasure],
    ) -> Vec<Window> {
        let mut windows = Vec::new();
        for erasure in some.filter(|erasure| self.place.is_concerned(erasure)) {
            let seen = self.past().seen;
            if erasure.window.covers(seen) || worlds.is_erased(self.place.world.as_ref(), erasure, all) {
                return vec![Window::ALL];
            }
            windows.extend(erasure.window.intersection(seen));
        }
        windows
    }
}

impl Pack {
    pub(super) fn check(&self, object: &[u8]) -> Result<(), DecodeError> {
        let matches = (object.len() as u64, crc32fast::hash(object)) == (self.bytes, self.checksum);
        if matches { Ok(()) } else { Err(DecodeError::damaged("its size or checksum is not the one in the atlas")) }
    }
}

impl SheetId {
    /// Whether an erasure takes its chunk of some time, alone or with those of `all` that go with it.
    pub fn is_erased_at(&self, time_ms: i64, worlds: &Worlds, erasure: &Erasure, all: &[Erasure]) -> bool {
        self.is_concerned(erasure)
            && (erasure.window.overlaps(Window::at(time_ms)) || worlds.is_erased(self.world.as_ref(), erasure, all))
    }

    fn is_concerned(&self, erasure: &Erasure) -> bool {
        erasure.player.is_none() && erasure.has_place(&self.instance, &self.surface)
    }
}
