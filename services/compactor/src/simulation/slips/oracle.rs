//! What has been promised, and what a disk or a stream really holds. Each sample and chunk is known by its time.

use std::collections::{BTreeMap, BTreeSet};

use spoor_bus::Event;
use spoor_model::{InstanceId, Surface};
use spoor_paths::{Piece, track};
use spoor_privacy::{Directives, NameHash};
use spoor_store::{Catalog, Erasing, Inventory, Log, Stage, Store, terrain::Atlases};

use super::{Verdict, disk::Disk, nats::Nats};
use crate::{
    simulation::partition,
    terrain::round::{Reported, Round},
};

pub type Times = BTreeSet<i64>;

/// A sample, or without a player a chunk.
pub struct Item {
    pub player: Option<&'static str>,
    pub instance: InstanceId,
    pub surface: Surface,
}

#[derive(Default)]
pub struct Oracle {
    pub sent: BTreeMap<i64, Item>,
    /// Acknowledged, and not given up by any deliberate step.
    pub owed: Times,
    /// What an erasure covers that was acknowledged.
    pub erased: Times,
    /// The same, and what one covers that failed and so may or may not hold.
    pub unwanted: Times,
    pub hidden: BTreeSet<&'static str>,
}

/// What can be read of a disk.
#[derive(Default)]
pub struct Reading {
    /// With repeats, if it has any.
    pub times: Vec<i64>,
    /// `None` if the commits cannot be read.
    pub catalog: Option<Catalog>,
    pub is_whole: bool,
}

pub fn times_of(pieces: impl IntoIterator<Item = Piece>) -> Vec<i64> {
    let mut sessions = BTreeMap::<_, Vec<_>>::new();
    pieces.into_iter().for_each(|piece| sessions.entry(piece.session.id).or_default().push(piece));
    sessions.into_values().flat_map(|pieces| Piece::join(pieces).concat()).map(|point| point.time_ms).collect()
}

/// What a NATS has not purged.
pub fn waiting(nats: &Nats) -> Times {
    let data = nats.data();
    let samples =
        data.events.waiting().iter().flat_map(|batch| &batch.records).filter_map(|record| match &record.event {
            Event::Position { sample, .. } => Some(sample.time_ms),
            _ => None,
        });
    samples.chain(data.terrain.waiting().iter().map(|batch| batch.accepted_ms)).collect()
}

/// What a query with these directives would show an admin of a disk. Like `erased.rs` there, it leaves out what an erasure
/// has yet to rewrite.
pub async fn read(disk: &Disk, directives: &Directives) -> Reading {
    let store = disk.store();
    let (catalog, atlases) =
        (Log::new(store.clone(), partition()).load().await.ok(), Atlases::new(store.clone(), partition()));
    let (atlas, catalog) = (atlases.log().load().await.ok(), opened(catalog, &store).await);
    let is_listed = catalog.as_ref().is_some_and(|catalog| catalog.unopened().is_empty());
    let (mut is_whole, mut all) = (is_listed && atlas.is_some(), Vec::new());
    for (catalog, segment) in catalog.iter().flat_map(|it| it.places().flatten().map(move |segment| (it, segment))) {
        let Some((_, mut pieces)) =
            catalog.objects_of(segment)[0].read(&store).await.ok().and_then(|it| track::decode(&it).ok())
        else {
            is_whole = false;
            continue;
        };
        for erasure in directives.erasures.iter().filter(|it| it.has_place(&segment.instance, &segment.surface)) {
            let erasure = match catalog.erasures().get(&erasure.number) {
                None => erasure,
                Some(Erasing { erasure, stage: Stage::Rewriting { commit } }) if segment.rank() <= *commit => erasure,
                Some(_) => continue,
            };
            pieces = pieces.into_iter().flat_map(|piece| piece.without(erasure)).collect();
        }
        all.extend(pieces);
    }
    let (mut times, reported) = (times_of(all), Reported::default());
    let shown =
        atlas.map(|atlas| Round::after(&atlas, atlas.link.clone(), directives, &reported, i64::MIN).atlas.sheets);
    for sheet in shown.unwrap_or_default() {
        for pack in &sheet.packs {
            is_whole &= matches!(atlases.read_pack(pack).await, Ok(Some(_)));
        }
        let index = atlases.read_index(&sheet).await.ok().flatten().unwrap_or_default();
        times.extend(index.regions.keys().map(|tile| i64::from(tile.x)));
    }
    Reading { times, catalog, is_whole }
}

async fn opened(catalog: Option<Catalog>, store: &Store) -> Option<Catalog> {
    catalog?.opened(store).await.ok()
}

/// All that a disk holds, whatever has been ordered.
pub async fn stored(disk: &Disk) -> Times {
    read(disk, &Directives::default()).await.times.into_iter().collect()
}

impl Oracle {
    pub fn acknowledge(&mut self, time_ms: i64, item: Item) {
        self.sent.insert(time_ms, item);
        self.owed.insert(time_ms);
    }

    pub fn those(&self, is_meant: impl Fn(&Item) -> bool) -> Times {
        self.sent.iter().filter(|(_, item)| is_meant(item)).map(|(time_ms, _)| *time_ms).collect()
    }

    pub fn give_up(&mut self, times: &Times) {
        self.owed = &self.owed - times;
    }

    pub fn check_kept(&self, kept: &Times) -> Verdict {
        self.none("lost", &self.owed - kept)
    }

    pub fn check_shown(&self, times: &[i64]) -> Verdict {
        let mut seen = Times::new();
        self.none("doubled", times.iter().copied().filter(|time_ms| !seen.insert(*time_ms)).collect())?;
        self.none("shown although erased", &seen & &self.erased)
    }

    pub fn check_hidden(&self, who: &str, directives: &Directives) -> Verdict {
        match self.hidden.iter().find(|player| !directives.modes.contains_key(&NameHash::of(player))) {
            Some(player) => Err(format!("{who} shows {player}, who is hidden").into()),
            None => Ok(()),
        }
    }

    /// Listed or not, no segment may hold what an erasure that is done covers.
    pub fn check_scrubbed(&self, disk: &Disk) -> Verdict {
        let tracks = disk.named(".track").into_iter().filter_map(|(_, bytes)| track::decode(&bytes).ok());
        let times: Times = tracks.flat_map(|(_, pieces)| times_of(pieces)).collect();
        self.none("left on the disk although erased", &times & &self.erased)
    }

    /// An erasure that cuts a path leaves a point on its edge, which was never sent and does not count.
    pub fn none(&self, what: &str, times: Times) -> Verdict {
        let named = |time_ms: &i64| {
            let Item { player, surface, .. } = self.sent.get(time_ms)?;
            Some(format!("{} on {surface} at {time_ms}", player.unwrap_or("a chunk")))
        };
        let named: Vec<_> = times.iter().filter_map(named).collect();
        if named.is_empty() { Ok(()) } else { Err(format!("{what}: {}", named.join(", ")).into()) }
    }
}
