//! Leaves out of an answer what has been ordered erased and is not yet rewritten.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use bytes::Bytes;
use spoor_bus::Tail;
use spoor_model::{InstanceId, Partition, Surface};
use spoor_paths::{Filter, Piece, track};
use spoor_privacy::{Directives, Erasure};
use spoor_runtime::Problem;
use spoor_store::{Catalog, Erasing, Segment, Stage};

use super::{
    audience::Audience,
    listing::{Listing, takes_all},
    objects::ObjectReader,
    room::Room,
    source::Source,
};
use crate::limits::compute;

/// What one question may rewrite of one partition for itself. A larger one waits for the owner to do it.
const MAX_READ_BYTES: u64 = 8 << 20;

/// What stands in for a segment, by its name. `None` if nothing is left of it.
pub type StandIns = HashMap<String, Option<Source>>;

/// The erasures that a partition has not finished rewriting, each with the latest rank of segment that it covers.
/// One that its owner has not come to yet covers everything, the tail too.
pub fn pending<'a>(directives: &'a Directives, catalog: &'a Catalog, partitions: u16) -> Vec<(&'a Erasure, u64)> {
    let unseen = directives.erasures.iter().filter(|erasure| {
        !catalog.erasures().contains_key(&erasure.number)
            && erasure
                .instance
                .as_ref()
                .is_none_or(|instance| Partition::of(instance.as_str(), partitions) == catalog.partition())
    });
    let rewriting = catalog.erasures().values().filter_map(|Erasing { erasure, stage }| match stage {
        Stage::Rewriting { commit } => Some((erasure, *commit)),
        _ => None,
    });
    rewriting.chain(unseen.map(|erasure| (erasure, u64::MAX))).collect()
}

/// One question's view of the erasures.
pub struct Eraser<'a> {
    pub objects: &'a ObjectReader,
    pub room: &'a Room,
    pub audience: &'a Audience,
    pub directives: &'a Directives,
    pub filter: &'a Filter,
    pub partitions: u16,
    pub stand_ins: StandIns,
    /// Instances of which not even the name may be shown.
    pub instances: Vec<InstanceId>,
}

impl Eraser<'_> {
    /// Notes the instances that are erased as a whole, and that the catalog still names.
    pub fn erase_names(&mut self, catalog: &Catalog) {
        let unseen =
            pending(self.directives, catalog, self.partitions).into_iter().filter(|(_, last)| *last == u64::MAX);
        self.instances.extend(unseen.filter_map(|(erasure, _)| erasure.whole_instance().cloned()));
    }

    /// Erases from the tail in place, and finds stand-ins for the catalog's segments.
    pub async fn erase(&mut self, listing: &mut Listing, tail: Option<&mut Tail>) -> Result<(), Problem> {
        let catalog = listing.catalog.clone();
        let pending = pending(self.directives, &catalog, self.partitions);
        if pending.is_empty() {
            return Ok(());
        }
        let covering = |instance: &InstanceId, surface: &Surface, rank: u64| -> Vec<&Erasure> {
            pending
                .iter()
                .filter(|(erasure, last)| rank <= *last && erasure.has_place(instance, surface))
                .map(|(erasure, _)| *erasure)
                .collect()
        };
        if let Some(tail) = tail {
            for object in &mut tail.objects {
                let erasures = covering(&object.instance, &object.surface, u64::MAX);
                if !erasures.is_empty() {
                    let (index, pieces) = track::decode(&object.bytes).map_err(Problem::unavailable)?;
                    object.bytes = left_of(&index, pieces, &erasures)?;
                }
            }
            tail.objects.retain(|object| !object.bytes.is_empty());
        }
        listing.erasures = pending.iter().map(|(erasure, last)| ((*erasure).clone(), *last)).collect();
        let mut segments = BTreeMap::new();
        for erasure in &listing.erasures {
            let suspects = self.suspects(listing, erasure).await?;
            segments.extend(suspects.into_iter().map(|segment| (segment.name.clone(), segment)));
        }
        let mut read_bytes = 0;
        for segment in segments.into_values() {
            let erasures = covering(&segment.instance, &segment.surface, segment.rank());
            if listing.erasures.iter().any(|erasure| takes_all(erasure, &segment, segment.rank())) {
                self.stand_ins.insert(segment.name.clone(), None);
                continue;
            }
            let index = self.objects.index(&Source::stored(&segment)).await?;
            if index
                .entries()
                .any(|entry| erasures.iter().any(|erasure| entry.session.is_touched_by(erasure, entry.window.to_ms)))
            {
                read_bytes += segment.bytes;
                if read_bytes > MAX_READ_BYTES {
                    return Err(Problem::unavailable(
                        "an erasure is being applied to this surface; try again in a moment",
                    ));
                }
                let pieces = match self.objects.cache.store.read_blocks(&segment, &index.blocks).await {
                    Ok(pieces) => pieces,
                    Err(error) => {
                        self.objects.pass_over(error)?.all_of(&segment);
                        continue;
                    }
                };
                let erasures: Vec<_> = erasures.into_iter().cloned().collect();
                let left = compute(move || left_of(&index, pieces, &erasures.iter().collect::<Vec<_>>())).await??;
                self.stand_ins
                    .insert(segment.name.clone(), (!left.is_empty()).then(|| Source::in_memory(&left)).transpose()?);
            }
        }
        Ok(())
    }

    /// The question's segments that one of its erasures may change, but for the loose ones and the pages that any
    /// of them takes whole.
    async fn suspects(&self, asked: &Listing, (erasure, last): &(Erasure, u64)) -> Result<Vec<Arc<Segment>>, Problem> {
        let is_suspect = |segment: &Segment| {
            segment.rank() <= *last
                && erasure.has_place(&segment.instance, &segment.surface)
                && erasure.window.overlaps(segment.reach())
                && self.filter.window.overlaps(segment.reach())
                && self.audience.has_segment(segment)
        };
        let (catalog, claim) = (&asked.catalog, self.room.claim());
        let mut listing = match erasure.player.filter(|hash| !hash.is_of_one_spelling()) {
            Some(hash) if self.filter.window.from_ms <= self.filter.window.to_ms => {
                Listing::of_players(catalog.clone(), &[hash.key()], (None, self.filter), self.objects, &claim).await?
            }
            _ => Listing::of(catalog.clone()),
        };
        listing.erasures = asked.erasures.clone();
        let mut sources = listing.sources(None, self.filter, self.filter.window);
        if listing.is_in_order() {
            // The index gives the question its segments even if their page cannot be read.
            let own = asked.sources(None, self.filter, self.filter.window);
            sources.extend(own.into_iter().filter(|source| source.excerpt.is_some()));
        }
        sources.retain(|source| is_suspect(&source.segment));
        Ok(self.objects.open(sources, is_suspect, &claim).await?.into_iter().map(|source| source.segment).collect())
    }
}

/// The `.track` object after some erasures, or no bytes if nothing is left.
fn left_of(index: &track::Index, mut pieces: Vec<Piece>, erasures: &[&Erasure]) -> Result<Bytes, Problem> {
    for erasure in erasures {
        pieces = pieces.into_iter().flat_map(|piece| piece.without(erasure)).collect();
    }
    if pieces.is_empty() {
        return Ok(Bytes::new());
    }
    Ok(track::encode(&index.instance, &index.surface, &pieces).map_err(Problem::unavailable)?.bytes.into())
}
