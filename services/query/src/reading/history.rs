//! All that has been recorded, and the reader that one audience opens on it.

use std::{collections::BTreeMap, sync::Arc};

use spoor_bus::Bus;
use spoor_deployment::Deployment;
use spoor_model::{InstanceId, Partition, Window};
use spoor_paths::Filter;
use spoor_privacy::{Erasure, NameHash};
use spoor_runtime::{Problem, now_ms};
use spoor_store::{Log, Stage, StoreError};

use super::{
    atlases::TerrainCache, audience::Audience, cache::SegmentCache, catalogs::PartitionCatalog, privacy::PrivacyFilter,
    problems::store_problem, revision_cache::RevisionCache, room::Room, worlds::Naming,
};
use crate::meters::Meters;

/// What a replica's questions share. Without an audience, it tells only how far erasures have come.
pub struct History {
    pub(super) bus: Bus,
    pub(super) catalogs: Vec<PartitionCatalog>,
    pub(super) segments: Arc<SegmentCache>,
    pub(super) room: Room,
    pub(super) terrain: TerrainCache,
    pub(super) revisions: RevisionCache,
    pub(super) meters: Meters,
    deployment: Deployment,
}

/// History as one audience may see it. It consults the directives anew for each read, so it may be kept. A delay's
/// limit stays where it was until the reader is [renewed](Self::renewed).
#[derive(Clone)]
pub struct Reader {
    pub(super) history: Arc<History>,
    pub(super) audience: Audience,
    /// See [`Self::about`].
    players: Option<Arc<[u32]>>,
}

impl History {
    pub fn new(cache_bytes: u64, max_segments: u64, bus: Bus, deployment: Deployment, meters: Meters) -> Self {
        let store = deployment.store();
        let catalog = |partition| PartitionCatalog::new(partition, Log::new(store.clone(), partition));
        Self {
            catalogs: bus.partitions().map(catalog).collect(),
            terrain: TerrainCache::new(&bus, &store),
            segments: Arc::new(SegmentCache::new(store, cache_bytes)),
            room: Room::new(max_segments),
            revisions: RevisionCache::default(),
            meters,
            bus,
            deployment,
        }
    }

    pub fn reader(self: &Arc<Self>, audience: Audience) -> Reader {
        Reader { history: self.clone(), audience, players: None }
    }

    /// Empties the caches, which may hold names and places that have been erased from the store.
    pub fn clear_caches(&self) {
        self.segments.clear();
        self.terrain.clear();
    }

    /// The stage of each erasure that a partition has taken up, by its number. `None` if the catalog is unreadable.
    pub async fn erasure_stages(&self, partition: Partition) -> Result<Option<BTreeMap<u64, Stage>>, Problem> {
        match self.catalogs[partition.index()].refresh().await {
            Ok(catalog) => {
                Ok(Some(catalog.erasures().iter().map(|(number, erasing)| (*number, erasing.stage)).collect()))
            }
            Err(error @ StoreError::Unreadable { .. }) => {
                tracing::error!(%partition, %error, "its erasures count as pending; run spoor repair");
                Ok(None)
            }
            Err(error) => Err(store_problem(error)),
        }
    }

    /// Whether an erasure has yet to be applied to an instance's terrain. Its partition may have stored none so far, so
    /// `waiting_ms` tells when the oldest chunk in the partition's stream was accepted.
    pub async fn has_terrain_to_erase(
        &self,
        instance: &InstanceId,
        erasure: &Erasure,
        waiting_ms: Option<i64>,
    ) -> Result<bool, Problem> {
        let atlas = self.terrain.latest_atlas(instance).await?;
        let is_older = atlas.born_ms.or(waiting_ms).is_some_and(|first_ms| first_ms <= erasure.ordered_ms);
        let mut behind = atlas.sheets_of(instance).iter().filter_map(|sheet| sheet.behind);
        Ok(is_older && atlas.scrubbed_directives < erasure.number || behind.any(|applied| applied < erasure.number))
    }
}

impl Reader {
    /// The same history with or without the hidden players, unless its audience may not see them.
    pub fn with_hidden(&self, hidden: bool) -> Option<Self> {
        Some(Self { audience: self.audience.with_hidden(hidden)?, ..self.clone() })
    }

    /// The same for a search for a few players, which may miss what names none of them, and then reads much less.
    /// With more than one, it is only for the entries of paths, since it may give their pieces twice.
    pub fn about(&self, players: impl IntoIterator<Item = NameHash>) -> Self {
        Self { players: Some(players.into_iter().map(NameHash::key).collect()), ..self.clone() }
    }

    /// The keys of the only players that matter to a question, if there are such.
    pub(super) fn keys_for(&self, filter: &Filter) -> Option<Arc<[u32]>> {
        filter.player.as_ref().map(|player| [NameHash::of(player.as_str()).key()].into()).or(self.players.clone())
    }

    /// Whether history has grown so long that to go through it for some players takes more than to look each up.
    pub async fn has_long_past(&self) -> bool {
        for catalog in &self.history.catalogs {
            if catalog.newest().await.is_ok_and(|catalog| catalog.pages().next().is_some()) {
                return true;
            }
        }
        false
    }

    /// See [`Deployment::wake`].
    pub async fn wake(&self) -> Result<bool, Problem> {
        self.history.deployment.wake().await.map_err(Problem::unavailable)
    }

    /// The same with its limit moved on to the present.
    pub fn renewed(&self) -> Self {
        self.history.reader(self.audience.clone().renewed())
    }

    /// The present, as far as its audience has come.
    pub fn now_ms(&self) -> i64 {
        self.audience.limit_ms().unwrap_or_else(now_ms)
    }

    /// All the time that it shows. Without a delay, that has no end.
    pub fn past(&self) -> Window {
        self.audience.past()
    }

    /// Whether it shows only some instances.
    pub fn is_limited(&self) -> bool {
        self.audience.instances().is_some()
    }

    /// Whether its audience may ask about an instance.
    pub fn has(&self, instance: &InstanceId) -> bool {
        self.audience.has(instance)
    }

    /// Tells whether its audience may know of a player, for names that are kept outside history.
    pub fn shows_names(&self) -> Result<impl Fn(&str) -> bool + use<>, Problem> {
        self.privacy().map(|privacy| move |name: &str| privacy.shows_name(name))
    }

    /// Whether a partition holds any instance that it shows.
    pub(super) fn has_partition(&self, partition: Partition) -> bool {
        let is_there = |instance: &InstanceId| self.history.bus.partition_of(instance.as_str()) == partition;
        self.audience.instances().is_none_or(|instances| instances.iter().any(is_there))
    }

    /// Those of the partitions that a filter can match.
    pub(super) fn catalogs_for(&self, filter: &Filter) -> Vec<&PartitionCatalog> {
        let History { bus, catalogs, .. } = &*self.history;
        match &filter.instance {
            Some(instance) => vec![&catalogs[bus.partition_of(instance.as_str()).index()]],
            None => bus.partitions().filter(|it| self.has_partition(*it)).map(|it| &catalogs[it.index()]).collect(),
        }
    }

    /// It fails while the directives are not known for certain, and then nothing is shown to anyone.
    pub(super) fn privacy(&self) -> Result<PrivacyFilter, Problem> {
        let directives = self.history.deployment.directives().current().map_err(Problem::unavailable)?;
        Ok(PrivacyFilter { audience: self.audience.clone(), directives })
    }

    pub(super) fn naming(&self) -> Naming {
        Naming { secret: self.history.deployment.secret(), knows_seeds: self.audience.is_admin() }
    }
}
