//! Finds a surface's terrain. What has been ordered erased is not found, whether or not it is still in the store.

use std::sync::Arc;

use spoor_bus::Detail;
use spoor_model::{InstanceId, Surface, Window, WorldId};
use spoor_paths::Filter;
use spoor_privacy::Erasure;
use spoor_runtime::{Problem, now_ms};
use spoor_store::terrain::{Sheet, SheetId, TileIndex, TileRef};
use spoor_terrain::Bounds;

use super::{
    atlases::{FRESH_FOR, StoredTile},
    history::{History, Reader},
    worlds,
};

/// The terrain that a request is about.
#[derive(Debug, Clone)]
pub struct WantedTerrain {
    pub instance: InstanceId,
    pub surface: Surface,
    /// An id or `latest`, which is the default.
    pub world: Option<WorldId>,
}

pub struct FoundTerrain {
    /// As the audience knows it.
    pub world: Option<WorldId>,
    pub sheet: Option<ShownSheet>,
}

/// A sheet that no erasure covers. It keeps its world's own id to itself, since that may hold the map's seed.
pub struct ShownSheet {
    pub chunks: u64,
    pub bounds: Bounds,
    pub updated_ms: i64,
    sheet: Arc<Sheet>,
    history: Arc<History>,
}

/// Tells the sheets of different places apart, in a cache.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SheetKey(SheetId);

impl Reader {
    pub async fn terrain(&self, wanted: &WantedTerrain) -> Result<FoundTerrain, Problem> {
        let WantedTerrain { instance, surface, world } = wanted.clone();
        let (atlas, naming) = (self.history.terrain.recent_atlas(&instance).await?, self.naming());
        let worlds = atlas.worlds(&instance, self.reported_worlds(&instance).await?);
        let world =
            world.filter(worlds::is_named).map(|world| naming.find(&instance, &world, worlds.all())).transpose()?;
        let world = world.or_else(|| worlds.ids().next_back()).cloned();
        let surface = surface.among(atlas.sheets_of(&instance).iter().map(|sheet| &sheet.place.surface)).clone();
        let place = atlas.home_of(SheetId { instance, surface, world: world.clone() }, &worlds);
        let is_erased = atlas.is_due_for_erasure(&place, &worlds, &self.privacy()?.directives.erasures);
        let sheet = atlas.sheet(&place).filter(|_| !is_erased).map(|sheet| ShownSheet {
            chunks: sheet.chunks,
            bounds: sheet.bounds,
            updated_ms: sheet.updated_ms,
            sheet: sheet.clone(),
            history: self.history.clone(),
        });
        Ok(FoundTerrain { world: world.map(|world| naming.shown(&world)), sheet })
    }

    /// How many of the stored chunks some erasures that go together would take, that no earlier one has.
    pub async fn chunks_under(&self, erasures: &[Erasure]) -> Result<u64, Problem> {
        let [erasure @ Erasure { instance: Some(instance), .. }, ..] = erasures else { return Ok(0) };
        let (atlas, directives) = (self.history.terrain.latest_atlas(instance).await?, self.privacy()?.directives);
        let worlds = atlas.worlds(instance, self.reported_worlds(instance).await?);
        let taken = atlas.sheets_of(instance).iter().filter(|sheet| {
            sheet.place.is_erased(&worlds, erasure, erasures)
                && !atlas.is_due_for_erasure(&sheet.place, &worlds, &directives.erasures)
        });
        Ok(taken.map(|sheet| sheet.chunks).sum())
    }

    /// A new world reaches the catalog only minutes later, so this asks the partition's owner too.
    async fn reported_worlds(&self, instance: &InstanceId) -> Result<Vec<(WorldId, i64)>, Problem> {
        let ask = async {
            let nothing = Filter { instance: Some(instance.clone()), window: Window::NEVER, ..Filter::ALL };
            let log = self.view(nothing, Detail::Outline).await?.logs().remove(instance);
            Ok(log.unwrap_or_default().worlds.timeline())
        };
        let period = now_ms() / FRESH_FOR.as_millis() as i64;
        self.history.terrain.worlds.get_or_insert_async(&(instance.clone(), period), ask).await
    }
}

impl ShownSheet {
    pub fn key(&self) -> SheetKey {
        SheetKey(self.sheet.place.clone())
    }

    /// It changes whenever a tile does.
    pub fn version(&self) -> &str {
        self.sheet.version()
    }

    pub async fn index(&self) -> Result<Arc<TileIndex>, Problem> {
        self.history.terrain.index(&self.sheet).await
    }

    /// A tile from its index.
    pub async fn read(&self, tile: TileRef) -> Result<StoredTile, Problem> {
        self.history.terrain.read(&self.sheet, tile).await
    }
}
