//! Finds out which version of a tile a time has, draws it as PNG, and keeps the latest of both.

use std::sync::Arc;

use axum::http::StatusCode;
use bytes::Bytes;
use quick_cache::sync::Cache;
use spoor_model::{Window, stable_hash};
use spoor_runtime::Problem;
use spoor_terrain::{Facts, Still, Tile, TileId};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    caches::{ByteCache, BytesOf, CacheMeters},
    limits::compute,
    reading::{SheetKey, ShownSheet},
};

const CACHE_BYTES: u64 = 12 << 20;
/// What a picture takes beyond its bytes: the cache's own entry, and its names.
const OVERHEAD: usize = 512;

/// Tiles that have been listed wait here to be asked for. Each takes 145 KiB.
const MAX_REPLAYED: usize = 64;

/// So many tiles have their latest few glances kept.
const MAX_GLANCED: usize = 4096;
const GLANCES_EACH: usize = 8;

/// Pictures have turns of their own, so that a map which is being dragged about keeps no question waiting.
const MAX_DRAWING: usize = 8;
const MAX_WAITING: usize = 512;

/// All that is known of a tile at some time, but its pixels.
#[derive(Clone, Copy)]
pub struct Glance {
    /// It follows from the picture alone. `None` if that is wholly uncharted.
    version: Option<u64>,
    pub holds: Window,
    pub charted: Facts,
}

impl Glance {
    const UNCHARTED: Self = Self { version: None, holds: Window::ALL, charted: Facts::NONE };

    fn of(id: TileId, Still { tile, holds, charted }: &Still) -> Self {
        let words = [id.level.into(), id.x as u32, id.y as u32, tile.fingerprint()].map(u32::to_le_bytes);
        let version = tile.charted().iter().any(|bits| *bits != 0).then(|| stable_hash(&[words.as_flattened()]));
        Self { version, holds: *holds, charted: *charted }
    }

    pub fn version(&self) -> String {
        self.version.map(|version| format!("{version:016x}")).unwrap_or_default()
    }
}

type PictureKey = Option<(SheetKey, u64)>;

pub struct Pictures {
    /// By the checksum of the tile's history, so they are never stale.
    glances: Cache<(SheetKey, TileId, u32), Arc<[Glance]>>,
    replayed: Cache<PictureKey, Arc<Tile>>,
    drawn: ByteCache<PictureKey, Bytes>,
    drawing: Semaphore,
    waiting: Semaphore,
    meters: CacheMeters,
}

impl Pictures {
    pub fn new() -> Self {
        Self {
            glances: Cache::new(MAX_GLANCED),
            replayed: Cache::new(MAX_REPLAYED),
            drawn: ByteCache::with_weighter(256, CACHE_BYTES, BytesOf(|_, png: &Bytes| png.len() + OVERHEAD)),
            drawing: Semaphore::new(MAX_DRAWING),
            waiting: Semaphore::new(MAX_WAITING),
            meters: CacheMeters::register("tile"),
        }
    }

    pub fn clear(&self) {
        self.glances.clear();
        self.replayed.clear();
        self.drawn.clear();
    }

    pub async fn glance(&self, sheet: Option<&ShownSheet>, id: TileId, time_ms: i64) -> Result<Glance, Problem> {
        let Some(sheet) = sheet else { return Ok(Glance::UNCHARTED) };
        let glance = self.undelayed_glance(sheet, id, sheet.shown_time(time_ms)).await?;
        Ok(Glance { holds: sheet.shown_stretch(glance.holds), ..glance })
    }

    /// It is true for every audience, so they share the cache.
    async fn undelayed_glance(&self, sheet: &ShownSheet, id: TileId, time_ms: i64) -> Result<Glance, Problem> {
        let Some(checksum) = sheet.checksum(id).await? else { return Ok(Glance::UNCHARTED) };
        let key = (sheet.key(), id, checksum);
        let known = || self.glances.get(&key).unwrap_or_default();
        if let Some(glance) = known().iter().find(|glance| glance.holds.overlaps(Window::at(time_ms))) {
            return Ok(*glance);
        }
        let _turn = self.turn().await?;
        let still = sheet.still(id, time_ms).await?;
        let glance = Glance::of(id, &still);
        self.glances.insert(key.clone(), [glance].iter().chain(known().iter()).take(GLANCES_EACH).copied().collect());
        let picture = glance.version.map(|version| (sheet.key(), version));
        if picture.is_some() && !self.drawn.contains_key(&picture) {
            self.replayed.insert(picture, still.tile.into());
        }
        Ok(glance)
    }

    /// `glance` is that of the same tile and time.
    pub async fn png(
        &self,
        sheet: Option<&ShownSheet>,
        (id, time_ms): (TileId, i64),
        glance: Glance,
    ) -> Result<Bytes, Problem> {
        let (key, mut missed) = (sheet.map(ShownSheet::key).zip(glance.version), false);
        let draw = async {
            missed = true;
            let _turn = self.turn().await?;
            let tile = match (self.replayed.remove(&key), sheet.filter(|_| key.is_some())) {
                (Some((_, tile)), _) => tile,
                (None, Some(sheet)) => sheet.still(id, time_ms).await?.tile.into(),
                (None, None) => Arc::default(),
            };
            let png = compute(move || encode(&tile)).await?;
            png.map(Bytes::from).map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))
        };
        let png = self.drawn.get_or_insert_async(&key, draw).await;
        self.meters.count((!missed).into(), missed.into());
        png
    }

    async fn turn(&self) -> Result<(SemaphorePermit<'_>, Option<SemaphorePermit<'_>>), Problem> {
        let place = self.waiting.try_acquire().map_err(|_| Problem::unavailable("too many tiles are waiting"))?;
        Ok((place, self.drawing.acquire().await.ok()))
    }
}

fn encode(tile: &Tile) -> Result<Vec<u8>, png::EncodingError> {
    encode_rgba(&tile.rgba(), Tile::SIDE as u32, Tile::SIDE as u32)
}

pub fn encode_rgba(rgba: &[u8], width: u32, height: u32) -> Result<Vec<u8>, png::EncodingError> {
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width, height);
    encoder.set_color(png::ColorType::Rgba);
    // A chart has few colours in runs, which deflate finds best when they are left as they are.
    encoder.set_deflate_compression(png::DeflateCompression::Level(3));
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(rgba)?;
    writer.finish()?;
    png.shrink_to_fit();
    Ok(png)
}
