//! Draws sheets again: reads the tiles that their new chunks touch, folds, and writes those that changed.

use std::{
    io,
    sync::{Arc, LazyLock},
};

use bytes::Bytes;
use futures_util::future::try_join_all;
use metrics::counter;
use spoor_runtime::Pool;
use spoor_store::{
    State, StoreError,
    terrain::{Atlases, NewPack, Packer, Sheet, SheetId, TileIndex, TileRef},
};
use spoor_terrain::{Chunk, Fold, Plan, Step};

use super::round::Round;
use crate::instruments::TERRAIN_WRITTEN;

/// A square map has this many tiles with six million chunks, which is more than the game can hold.
const MAX_TILES: usize = 1 << 17;

/// Tiles that are read together, and then drawn in one turn.
const STRIDE: usize = 16;

/// Drawing takes one core at most, and gives way, so that a flood of chunks leaves the machine to positions.
static THREAD: LazyLock<Pool> = LazyLock::new(|| Pool::background("terrain-draw", 1));

type StoredTile = (TileRef, Bytes);

/// What goes to the drawing thread and back.
struct Easel {
    atlases: Atlases,
    before: Option<Arc<Sheet>>,
    fold: Fold,
    packer: Packer,
}

/// Puts the round's changes in its atlas, once their packs are in the store.
///
/// A damaged sheet is left as it is. Drawing over it would hide the damage from `verify`, and the next backup would
/// then replace the sound copy.
pub async fn redraw(round: &mut Round<'_>, atlases: &Atlases) -> io::Result<()> {
    for (place, chunks) in std::mem::take(&mut round.changes) {
        let count = chunks.len() as u64;
        match fold(round, atlases, place, chunks).await {
            Err(error) if error.get_ref().and_then(|cause| cause.downcast_ref()).is_some_and(StoreError::is_damage) => {
                tracing::error!(%error, chunks = count, "dropping chunks whose terrain is damaged");
                round.tally.damaged += count;
            }
            folded => folded?,
        }
    }
    Ok(())
}

async fn fold(round: &mut Round<'_>, atlases: &Atlases, place: SheetId, chunks: Vec<Chunk>) -> io::Result<()> {
    let before = round.atlas.sheet(&place).cloned();
    let index = index(atlases, before.as_deref()).await.map_err(io::Error::other)?;
    let earlier = before.iter().flat_map(|sheet| [sheet.since_ms, sheet.updated_ms]);
    let times = chunks.iter().map(|chunk| chunk.time_ms).chain(earlier);
    let (since_ms, updated_ms) = times.fold((i64::MAX, 0), |(first, last), time| (time.min(first), time.max(last)));
    let (count, bounds) = (chunks.len() as u64, before.as_ref().map(|sheet| sheet.bounds));
    let Plan { bounds, steps, refused } = Plan::new(&index.0, bounds, chunks, MAX_TILES);
    let packs = before.as_ref().map(|sheet| sheet.packs.clone()).unwrap_or_default();
    let packer = Packer::new(round.atlas.number(), rand::random(), packs, index.clone());
    let mut easel = Easel { atlases: atlases.clone(), before, fold: Fold::default(), packer };
    let mut steps = steps.into_iter();
    while steps.len() > 0 {
        let stride: Vec<_> = steps.by_ref().take(STRIDE).collect();
        let reads = stride.iter().map(|step| stored(atlases, easel.before.as_deref(), index.0.get(&step.id).copied()));
        let stored = try_join_all(reads).await?;
        let drawing = THREAD.run(move || easel.draw(&stride, stored).map(|full| (easel, full)));
        let (returned, full) = drawing.await.map_err(io::Error::other)??;
        easel = returned;
        write(atlases, full).await?;
    }
    let Easel { before, fold, mut packer, .. } = easel;

    round.tally.over_limit += refused;
    round.tally.damaged += fold.damaged;
    round.tally.folded += count - refused - fold.damaged;
    let Some(bounds) = bounds.filter(|_| packer.has_changed()) else { return Ok(()) };
    tidy(atlases, &mut packer).await?;
    let (last, packs, index_bytes) = packer.finish();
    write(atlases, vec![last]).await?;
    let chunks = before.map_or(0, |sheet| sheet.chunks) + fold.new_chunks;
    round.atlas.put(Sheet { place, since_ms, updated_ms, chunks, bounds, packs, index_bytes });
    Ok(())
}

async fn index(atlases: &Atlases, sheet: Option<&Sheet>) -> Result<TileIndex, StoreError> {
    let Some(sheet) = sheet else { return Ok(TileIndex::default()) };
    atlases.read_index(sheet).await?.ok_or_else(|| atlases.missing(sheet, None))
}

async fn stored(atlases: &Atlases, sheet: Option<&Sheet>, tile: Option<TileRef>) -> io::Result<Option<StoredTile>> {
    let Some((sheet, tile)) = sheet.zip(tile) else { return Ok(None) };
    let bytes = atlases.read_tile(sheet, tile).await;
    let bytes = bytes.and_then(|bytes| bytes.ok_or_else(|| atlases.missing(sheet, Some(tile))));
    Ok(Some((tile, bytes.map_err(io::Error::other)?)))
}

async fn tidy(atlases: &Atlases, packer: &mut Packer) -> io::Result<()> {
    for pack in packer.wasteful() {
        match atlases.read_pack(&pack).await {
            Ok(Some(object)) => write(atlases, packer.empty(&pack, &object)).await?,
            Err(error) if !error.is_damage() => return Err(io::Error::other(error)),
            // It stays listed, for `verify` to name.
            Ok(None) | Err(_) => {}
        }
    }
    Ok(())
}

async fn write(atlases: &Atlases, packs: Vec<NewPack>) -> io::Result<()> {
    for pack in packs {
        counter!(TERRAIN_WRITTEN).increment(atlases.write_pack(pack).await.map_err(io::Error::other)?);
    }
    Ok(())
}

impl Easel {
    fn draw(&mut self, steps: &[Step], stored: Vec<Option<StoredTile>>) -> io::Result<Vec<NewPack>> {
        let mut full = Vec::new();
        for (step, stored) in steps.iter().zip(stored) {
            let before = self.before.as_ref().zip(stored).map(|(sheet, (tile, bytes))| {
                tile.decode(&bytes).map_err(|cause| io::Error::other(self.atlases.damaged_tile(sheet, tile, cause)))
            });
            if let Some(tile) = self.fold.step(step, before.transpose()?) {
                full.extend(self.packer.add(step.id, &tile.encode()?, tile.fingerprint()));
            }
        }
        Ok(full)
    }
}
