//! Reads a surface's terrain as the planner's ground, and notices when what was read has changed.

use std::hash::BuildHasher;

use foldhash::{HashMap, quality::FixedState};
use spoor_rail::{Patch, PatchId, Planner};
use spoor_runtime::Problem;
use spoor_terrain::{Tile, TileId};

use super::planners::THREAD;
use crate::reading::{Reader, ShownSheet, WantedTerrain};

/// The patches along a side of one of the terrain's tiles.
const ACROSS: i32 = Tile::SIDE as i32 / PatchId::SIDE;

/// More than a search can hold by default. Past this many, starting afresh frees the list.
const MAX_TILES: usize = 8192;

/// That of a tile's history, since its version leaves its mask out, and the limit at which a delay cuts that history.
type Checksum = (u32, Option<i64>);

/// What a tile was like when a search was told of it.
#[derive(Clone, Copy, PartialEq)]
struct Seen {
    /// `None` if it has no history.
    checksum: Option<Checksum>,
    /// A hash of the patches.
    obstacles: u64,
}

pub struct GroundReader {
    reader: Reader,
    wanted: WantedTerrain,
    pub allow_uncharted: bool,
    seen: HashMap<TileId, Seen>,
    /// A tile was read twice, and differed.
    has_changed: bool,
}

impl GroundReader {
    pub fn new(reader: Reader, wanted: WantedTerrain) -> Self {
        Self { reader, wanted, allow_uncharted: false, seen: HashMap::default(), has_changed: false }
    }

    /// One for a new search of the same terrain, which has read nothing.
    pub fn afresh(&self, allow_uncharted: bool) -> Self {
        Self { allow_uncharted, ..Self::new(self.reader.renewed(), self.wanted.clone()) }
    }

    pub async fn teach(&mut self, planner: &mut Planner, patch: PatchId) -> Result<(), Problem> {
        self.patches_around(patch).await?.iter().for_each(|(id, patch)| planner.learn(*id, patch));
        Ok(())
    }

    /// The patch, and the others of its tile.
    pub async fn patches_around(&mut self, patch: PatchId) -> Result<Vec<(PatchId, Patch)>, Problem> {
        let id = TileId { level: 0, x: patch.x.div_euclid(ACROSS), y: patch.y.div_euclid(ACROSS) };
        let (seen, patches) = self.read(id).await?;
        self.has_changed |= self.seen.insert(id, seen).is_some_and(|before| before.obstacles != seen.obstacles);
        Ok(patches)
    }

    /// Whether a search over the patches so far still holds. New colours alone, as in a busy factory, do not matter.
    pub async fn is_unchanged(&mut self) -> Result<bool, Problem> {
        self.reader = self.reader.renewed();
        let sheet = self.reader.terrain(&self.wanted).await?.sheet;
        for (id, before) in Vec::from_iter(self.seen.iter().map(|(id, seen)| (*id, *seen))) {
            if checksum(sheet.as_ref(), id).await? == before.checksum {
                continue;
            }
            let (now, _) = self.read(id).await?;
            if now.obstacles != before.obstacles {
                return Ok(false);
            }
            self.seen.insert(id, now);
        }
        Ok(!self.has_changed && self.seen.len() <= MAX_TILES)
    }

    /// The sheet is looked up each time, because the packs of an older one are soon swept.
    async fn read(&self, id: TileId) -> Result<(Seen, Vec<(PatchId, Patch)>), Problem> {
        let allow_uncharted = self.allow_uncharted;
        let sheet = self.reader.terrain(&self.wanted).await?.sheet;
        let checksum = checksum(sheet.as_ref(), id).await?;
        let tile = match sheet.filter(|_| checksum.is_some()) {
            Some(sheet) => sheet.still(id, self.wanted.time_ms).await?.tile,
            None => Tile::default(),
        };
        let survey = move || {
            let patches = patches(id, &tile, allow_uncharted);
            (Seen { checksum, obstacles: FixedState::default().hash_one(&patches) }, patches)
        };
        THREAD.run(survey).await
    }
}

async fn checksum(sheet: Option<&ShownSheet>, id: TileId) -> Result<Option<Checksum>, Problem> {
    match sheet {
        Some(sheet) => Ok(sheet.checksum(id).await?.map(|checksum| (checksum, sheet.held_back_from()))),
        None => Ok(None),
    }
}

fn patches(id: TileId, tile: &Tile, allow_uncharted: bool) -> Vec<(PatchId, Patch)> {
    let [(blocked, _), (charted, _)] = [tile.blocked(), tile.charted()].map(<[u8]>::as_chunks::<8>);
    let row = |x: i32, y: i32| {
        let [blocked, charted] = [blocked, charted].map(|mask| u64::from_be_bytes(mask[(y * ACROSS + x) as usize]));
        if allow_uncharted { blocked } else { blocked | !charted }
    };
    let patch = |x: i32, y: i32| {
        let rows = std::array::from_fn(|line| row(x, y * PatchId::SIDE + line as i32));
        (PatchId { x: id.x * ACROSS + x, y: id.y * ACROSS + y }, rows)
    };
    (0..ACROSS * ACROSS).map(|index| patch(index % ACROSS, index / ACROSS)).collect()
}
