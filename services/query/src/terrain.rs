//! Draws the map's tiles as PNG, and keeps the latest.

use axum::http::StatusCode;
use bytes::Bytes;
use futures_util::future::try_join_all;
use spoor_model::stable_hash;
use spoor_runtime::Problem;
use spoor_store::terrain::TileRef;
use spoor_terrain::{Tile, TileId};
use tokio::sync::Semaphore;

use crate::{
    caches::{ByteCache, BytesOf, CacheMeters},
    limits::compute,
    reading::{SheetKey, ShownSheet, StoredTile},
};

const CACHE_BYTES: u64 = 12 << 20;
/// What a picture takes beyond its bytes: the cache's own entry, and its names.
const OVERHEAD: usize = 512;

/// Pictures have turns of their own, so that a map which is being dragged about keeps no question waiting.
const MAX_DRAWING: usize = 8;
const MAX_WAITING: usize = 512;

/// What a tile is made of: one that is stored, up to four above the pyramid's top, or none where nothing is charted.
pub struct Picture {
    id: TileId,
    sheet: Option<ShownSheet>,
    parts: Vec<(TileId, TileRef)>,
}

impl Picture {
    pub async fn of(sheet: Option<ShownSheet>, id: TileId) -> Result<Self, Problem> {
        let Some(sheet) = sheet else { return Ok(Self { id, sheet, parts: Vec::new() }) };
        let ids = if id.level <= sheet.bounds.top_level() {
            vec![id]
        } else {
            sheet.bounds.top_tiles().filter(|top| top.at_level(id.level) == id).collect()
        };
        let index = sheet.index().await?;
        let parts: Vec<_> = ids.into_iter().filter_map(|id| Some((id, *index.0.get(&id)?))).collect();
        Ok(Self { id, sheet: Some(sheet).filter(|_| !parts.is_empty()), parts })
    }

    /// It is the same for as long as the picture is, and needs no tile to be read.
    pub fn tag(&self) -> u64 {
        let words = self.parts.iter().flat_map(|(id, tile)| {
            [self.id.level.into(), id.level.into(), id.x as u32, id.y as u32, tile.fingerprint].map(u32::to_le_bytes)
        });
        stable_hash(&[words.collect::<Vec<_>>().as_flattened()])
    }
}

pub struct Pictures {
    drawn: ByteCache<(Option<SheetKey>, u64), Bytes>,
    drawing: Semaphore,
    waiting: Semaphore,
    meters: CacheMeters,
}

impl Pictures {
    pub fn new() -> Self {
        Self {
            drawn: ByteCache::with_weighter(256, CACHE_BYTES, BytesOf(|_, png: &Bytes| png.len() + OVERHEAD)),
            drawing: Semaphore::new(MAX_DRAWING),
            waiting: Semaphore::new(MAX_WAITING),
            meters: CacheMeters::register("tile"),
        }
    }

    pub fn clear(&self) {
        self.drawn.clear();
    }

    pub async fn png(&self, picture: &Picture) -> Result<Bytes, Problem> {
        let _place = self.waiting.try_acquire().map_err(|_| Problem::unavailable("too many tiles are waiting"))?;
        let key = (picture.sheet.as_ref().map(ShownSheet::key), picture.tag());
        let mut missed = false;
        let draw = async {
            missed = true;
            let _turn = self.drawing.acquire().await;
            let mut reads = Vec::new();
            if let Some(sheet) = &picture.sheet {
                reads.extend(picture.parts.iter().map(|(_, tile)| sheet.read(*tile)));
            }
            let parts = picture.parts.iter().map(|(id, _)| *id).collect::<Vec<_>>();
            let (level, parts) = (picture.id.level, parts.into_iter().zip(try_join_all(reads).await?).collect());
            compute(move || draw(level, parts)).await?
        };
        let png = self.drawn.get_or_insert_async(&key, draw).await;
        self.meters.count((!missed).into(), missed.into());
        png
    }
}

fn draw(level: u8, parts: Vec<(TileId, StoredTile)>) -> Result<Bytes, Problem> {
    let parts = parts.iter().map(|(id, stored)| Ok((*id, stored.decode()?))).collect::<Result<_, Problem>>()?;
    let png = encode(&Tile::overview(level, parts));
    png.map(Bytes::from).map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))
}

fn encode(tile: &Tile) -> Result<Vec<u8>, png::EncodingError> {
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, Tile::SIDE as u32, Tile::SIDE as u32);
    encoder.set_color(png::ColorType::Rgba);
    // A chart has few colours in runs, which deflate finds best when they are left as they are.
    encoder.set_deflate_compression(png::DeflateCompression::Level(3));
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&tile.rgba())?;
    writer.finish()?;
    png.shrink_to_fit();
    Ok(png)
}
