//! The store's terrain, behind caches of atlases and of tile indexes.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use quick_cache::sync::Cache;
use spoor_bus::Bus;
use spoor_model::{InstanceId, Partition, WorldId};
use spoor_runtime::Problem;
use spoor_store::{
    State, Store,
    terrain::{Atlas, Atlases, Sheet, TileIndex, TileRef},
};
use spoor_terrain::{Tile, TileId};
use tokio::{sync::Mutex, time::Instant};

use super::problems::store_problem;
use crate::caches::{ByteCache, BytesOf};

/// However many tiles are asked for, the store is asked for news, and an owner for worlds, this often at most.
pub const FRESH_FOR: Duration = Duration::from_secs(2);

/// Room for the largest index that there can be.
const INDEX_CACHE_BYTES: u64 = 12 << 20;

/// A tile as it is stored. Decoding it is work for another thread.
pub struct StoredTile {
    bytes: bytes::Bytes,
    tile: TileRef,
    sheet: Arc<Sheet>,
    atlases: Atlases,
}

impl StoredTile {
    pub fn decode(&self) -> Result<Tile, Problem> {
        let damaged = |cause| store_problem(self.atlases.damaged_tile(&self.sheet, self.tile, cause));
        self.tile.decode(&self.bytes).map_err(damaged)
    }
}

pub struct TerrainCache {
    partitions: Vec<AtlasCache>,
    /// The worlds that instances have reported, by instance and by period of [`FRESH_FOR`].
    pub worlds: Cache<(InstanceId, i64), Vec<(WorldId, i64)>>,
    /// By the version of their sheets, so they are never stale.
    indexes: ByteCache<String, Arc<TileIndex>>,
}

/// One partition's atlases, and the newest that has been seen.
struct AtlasCache {
    atlases: Atlases,
    newest: Mutex<Option<(Arc<Atlas>, Instant)>>,
}

impl TerrainCache {
    pub fn new(bus: &Bus, store: &Store) -> Self {
        let cache =
            |partition| AtlasCache { atlases: Atlases::new(store.clone(), partition), newest: Mutex::default() };
        let index_bytes = BytesOf(|version: &String, index: &Arc<TileIndex>| {
            version.len() + (index.0.len() + 16) * size_of::<(TileId, TileRef)>() * 5 / 4
        });
        Self {
            partitions: bus.partitions().map(cache).collect(),
            worlds: Cache::new(256),
            // A low estimate keeps the cache in one piece, so that a large index fits.
            indexes: Cache::with_weighter(32, INDEX_CACHE_BYTES, index_bytes),
        }
    }

    pub fn clear(&self) {
        self.worlds.clear();
        self.indexes.clear();
    }

    /// The atlas of an instance's partition, no older than [`FRESH_FOR`].
    pub async fn recent_atlas(&self, instance: &InstanceId) -> Result<Arc<Atlas>, Problem> {
        self.partition_of(instance).atlas(FRESH_FOR).await
    }

    /// The recent atlas of an instance's partition, or those of all. One that cannot be read is left out, since damaged
    /// terrain must not take the list of instances with it. The terrain's own routes report it.
    pub async fn readable_atlases(&self, instance: Option<&InstanceId>) -> Vec<Arc<Atlas>> {
        let caches =
            instance.map_or(&self.partitions[..], |instance| std::slice::from_ref(self.partition_of(instance)));
        join_all(caches.iter().map(|cache| cache.atlas(FRESH_FOR))).await.into_iter().flatten().collect()
    }

    /// The atlas of an instance's partition as the store has it now.
    pub async fn latest_atlas(&self, instance: &InstanceId) -> Result<Arc<Atlas>, Problem> {
        self.partition_of(instance).atlas(Duration::ZERO).await
    }

    pub async fn index(&self, sheet: &Sheet) -> Result<Arc<TileIndex>, Problem> {
        let cache = self.partition_of(&sheet.place.instance);
        let read = async {
            match cache.atlases.read_index(sheet).await.map_err(store_problem)? {
                Some(index) => Ok(Arc::new(index)),
                None => Err(cache.explain_missing(sheet, None).await),
            }
        };
        self.indexes.get_or_insert_async(sheet.version(), read).await
    }

    pub async fn read(&self, sheet: &Arc<Sheet>, tile: TileRef) -> Result<StoredTile, Problem> {
        let cache = self.partition_of(&sheet.place.instance);
        match cache.atlases.read_tile(sheet, tile).await.map_err(store_problem)? {
            Some(bytes) => Ok(StoredTile { bytes, tile, sheet: sheet.clone(), atlases: cache.atlases.clone() }),
            None => Err(cache.explain_missing(sheet, Some(tile)).await),
        }
    }

    fn partition_of(&self, instance: &InstanceId) -> &AtlasCache {
        &self.partitions[Partition::of(instance.as_str(), self.partitions.len() as u16).index()]
    }
}

impl AtlasCache {
    async fn atlas(&self, max_age: Duration) -> Result<Arc<Atlas>, Problem> {
        let mut newest = self.newest.lock().await;
        let (asked, log) = (Instant::now(), self.atlases.log());
        let atlas = match newest.clone() {
            Some((atlas, read)) if read.elapsed() < max_age => return Ok(atlas),
            Some((atlas, _)) if log.head().await.map_err(store_problem)? == atlas.number() => atlas,
            Some((atlas, _)) => Arc::new(log.refresh(Atlas::clone(&atlas)).await.map_err(store_problem)?),
            None => Arc::new(log.load().await.map_err(store_problem)?),
        };
        *newest = Some((atlas.clone(), asked));
        Ok(atlas)
    }

    async fn explain_missing(&self, sheet: &Sheet, tile: Option<TileRef>) -> Problem {
        match self.atlas(Duration::ZERO).await {
            Ok(atlas) if atlas.sheet(&sheet.place).is_some_and(|latest| latest.version() == sheet.version()) => {
                store_problem(self.atlases.missing(sheet, tile))
            }
            Ok(_) => Problem::unavailable("the terrain has just changed; try again"),
            Err(problem) => problem,
        }
    }
}
