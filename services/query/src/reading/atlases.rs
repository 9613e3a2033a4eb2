//! The store's terrain, behind caches of atlases, indexes and heads.

use std::{io, ops::Range, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::future::join_all;
use quick_cache::sync::Cache;
use spoor_bus::Bus;
use spoor_model::{InstanceId, Partition, Window, WorldId, stable_hash, wire::DecodeError};
use spoor_runtime::Problem;
use spoor_store::{
    State, Store,
    terrain::{Atlas, Atlases, EditError, Edited, Editor, Sheet, SheetId, SheetIndex, Target, Worker},
};
use spoor_terrain::Head;
use tokio::{sync::Mutex, time::Instant};

use super::problems::store_problem;
use crate::{
    caches::{ByteCache, BytesOf},
    limits::compute,
};

/// However many tiles are asked for, the store is asked for news, and an owner for worlds, this often at most.
pub const FRESH_FOR: Duration = Duration::from_secs(2);

/// Room for the largest index that there can be.
const INDEX_CACHE_BYTES: u64 = 12 << 20;

/// About what each part adds to an index in memory, with its region.
const INDEX_ENTRY_BYTES: usize = 200;

const HEAD_CACHE_BYTES: u64 = 8 << 20;

/// The most that a sheet's pending erasures may rewrite in memory. Past that, it is not shown until they are done.
const DRAFT_BYTES: usize = 12 << 20;
const DRAFT_CACHE_BYTES: u64 = 16 << 20;

/// A sheet from which query itself has cut what is about to be erased.
#[derive(Clone)]
pub struct Draft {
    pub sheet: Arc<Sheet>,
    pub index: Arc<SheetIndex>,
    /// Its last pack, which is not in the store.
    pub pack: Bytes,
}

#[derive(Clone)]
enum Drafted {
    Left(Draft),
    NothingLeft,
    TooLarge,
}

struct Computing;

impl Worker for Computing {
    async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
        compute(work).await.map_err(io::Error::other)
    }
}

pub struct TerrainCache {
    partitions: Vec<AtlasCache>,
    /// The worlds that instances have reported, by instance and by period of [`FRESH_FOR`].
    pub worlds: Cache<(InstanceId, i64), Vec<(WorldId, i64)>>,
    /// By the names of their packs, so they are never stale.
    indexes: ByteCache<String, Arc<SheetIndex>>,
    pub heads: ByteCache<(String, Range<u64>), Arc<Head>>,
    drafts: ByteCache<u64, Drafted>,
    /// One draft is made at a time.
    drafting: Mutex<()>,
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
        let index_bytes = BytesOf(|_, index: &Arc<SheetIndex>| (index.parts.len() + 4) * INDEX_ENTRY_BYTES);
        let draft_bytes = BytesOf(|_, drafted: &Drafted| match drafted {
            Drafted::Left(draft) => draft.pack.len() + draft.index.parts.len() * INDEX_ENTRY_BYTES,
            Drafted::NothingLeft | Drafted::TooLarge => INDEX_ENTRY_BYTES,
        });
        Self {
            partitions: bus.partitions().map(cache).collect(),
            worlds: Cache::new(256),
            // A low estimate keeps the cache in one piece, so that a large index fits.
            indexes: Cache::with_weighter(32, INDEX_CACHE_BYTES, index_bytes),
            heads: Cache::with_weighter(32, HEAD_CACHE_BYTES, BytesOf(|_, head: &Arc<Head>| head.memory_bytes())),
            drafts: Cache::with_weighter(8, DRAFT_CACHE_BYTES, draft_bytes),
            drafting: Mutex::default(),
        }
    }

    pub fn clear(&self) {
        self.worlds.clear();
        self.indexes.clear();
        self.heads.clear();
        self.drafts.clear();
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

    pub async fn index(&self, sheet: &Sheet) -> Result<Arc<SheetIndex>, Problem> {
        let cache = self.partition_of(&sheet.place.instance);
        let read = async {
            match cache.atlases.read_index(sheet).await.map_err(store_problem)? {
                Some(index) => Ok(Arc::new(index)),
                None => Err(cache.explain_missing(&sheet.place, sheet.index_name()).await),
            }
        };
        self.indexes.get_or_insert_async(sheet.index_name(), read).await
    }

    /// Some ranges of one of a sheet's packs, joined.
    pub async fn read(&self, place: &SheetId, pack: &str, ranges: &[Range<u64>]) -> Result<Vec<u8>, Problem> {
        let cache = self.partition_of(&place.instance);
        match cache.atlases.read_ranges(pack, ranges).await.map_err(store_problem)? {
            Some(bytes) => Ok(bytes),
            None => Err(cache.explain_missing(place, pack).await),
        }
    }

    pub fn damaged(&self, place: &SheetId, pack: &str, cause: DecodeError) -> Problem {
        store_problem(self.partition_of(&place.instance).atlases.damaged(pack, cause))
    }

    /// A sheet without the events in some windows, if anything is left. It makes the edit that the compactor will.
    pub async fn draft(&self, sheet: &Arc<Sheet>, erased: &[Window]) -> Result<Option<Draft>, Problem> {
        let cache = self.partition_of(&sheet.place.instance);
        let id = stable_hash(&[sheet.index_name().as_bytes(), format!("{erased:?}").as_bytes()]);
        let edit = async {
            let target = (Target::Memory(DRAFT_BYTES), id);
            let mut editor = Editor::open(&cache.atlases, &Computing, Some(sheet.clone()), target).await?;
            editor.erase(erased).await?;
            editor.finish(sheet.place.clone()).await
        };
        let make = async {
            let _turn = self.drafting.lock().await;
            match Box::pin(edit).await {
                Ok(Edited { sheet: Some(sheet), index, draft: Some(pack), .. }) => {
                    Ok(Drafted::Left(Draft { sheet: sheet.into(), index: index.into(), pack }))
                }
                Ok(_) => Ok(Drafted::NothingLeft),
                Err(EditError::TooLarge) => Ok(Drafted::TooLarge),
                Err(EditError::Store(error)) if cache.lists(&sheet.place, sheet.index_name()).await? => {
                    Err(store_problem(error))
                }
                Err(EditError::Store(_)) => Err(just_changed()),
                Err(EditError::Io(error)) => Err(Problem::unavailable(error)),
            }
        };
        match self.drafts.get_or_insert_async(&id, make).await? {
            Drafted::Left(draft) => Ok(Some(draft)),
            Drafted::NothingLeft => Ok(None),
            Drafted::TooLarge => Err(Problem::unavailable("part of this terrain is being erased; try again")),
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

    /// Whether the latest atlas still has a pack.
    async fn lists(&self, place: &SheetId, pack: &str) -> Result<bool, Problem> {
        let atlas = self.atlas(Duration::ZERO).await?;
        Ok(atlas.sheet(place).is_some_and(|latest| latest.packs.iter().any(|listed| listed.name == pack)))
    }

    async fn explain_missing(&self, place: &SheetId, pack: &str) -> Problem {
        match self.lists(place, pack).await {
            Ok(true) => store_problem(self.atlases.missing(pack)),
            Ok(false) => just_changed(),
            Err(problem) => problem,
        }
    }
}

fn just_changed() -> Problem {
    Problem::unavailable("the terrain has just changed; try again")
}
