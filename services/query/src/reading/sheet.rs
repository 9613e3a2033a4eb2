//! Reads one sheet: its tiles at any time, and its events.

use std::{collections::HashSet, ops::Range, sync::Arc};

use bytes::Bytes;
use futures_util::future::try_join_all;
use spoor_model::{Window, wire::DecodeError};
use spoor_runtime::Problem;
use spoor_store::terrain::{PartId, Past, Sheet, SheetId, SheetIndex, joined};
use spoor_terrain::{Bounds, Changes, Circle, Facts, HEAD, Head, Still, Tile, TileId};

use super::{atlases::Draft, history::History};
use crate::limits::compute;

/// A sheet without anything that an erasure covers. It keeps its world's own id to itself, since that may hold the
/// map's seed.
#[derive(Clone)]
pub struct ShownSheet {
    pub chunks: u64,
    pub bounds: Bounds,
    pub since_ms: i64,
    pub updated_ms: i64,
    pub past: Past,
    sheet: Arc<Sheet>,
    /// Its index and its last pack, if those are not in the store.
    draft: Option<(Arc<SheetIndex>, Bytes)>,
    history: Arc<History>,
}

/// Tells the sheets of different places apart, in a cache.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SheetKey(SheetId);

impl ShownSheet {
    pub(super) fn stored(sheet: Arc<Sheet>, history: Arc<History>) -> Self {
        let Sheet { chunks, bounds, since_ms, updated_ms, .. } = *sheet;
        Self { chunks, bounds, since_ms, updated_ms, past: sheet.past(), sheet, draft: None, history }
    }

    pub(super) fn drafted(Draft { sheet, index, pack }: Draft, history: Arc<History>) -> Self {
        Self { draft: Some((index, pack)), ..Self::stored(sheet, history) }
    }

    pub fn key(&self) -> SheetKey {
        SheetKey(self.sheet.place.clone())
    }

    pub fn history_from_ms(&self) -> i64 {
        self.sheet.history_from_ms()
    }

    /// The regions of chunks. A sheet of version 0.1 has none.
    pub async fn regions(&self) -> Result<Vec<(TileId, Facts)>, Problem> {
        Ok(self.index().await?.finest().collect())
    }

    /// A checksum that changes with anything in a tile's history. `None` if it was never charted.
    pub async fn checksum(&self, id: TileId) -> Result<Option<u32>, Problem> {
        let index = self.index().await?;
        let parts = self.sources(id).into_iter().filter_map(|id| index.parts.get(&(id, HEAD)));
        Ok(parts.map(|part| part.checksum).reduce(|all, one| all.rotate_left(1) ^ one))
    }

    /// It takes at most three requests to the store: for the index, a head, and one range of a reel.
    pub async fn still(&self, id: TileId, time_ms: i64) -> Result<Still, Problem> {
        if self.sheet.stored_past.is_none() {
            let tiles = self.sources(id).into_iter().map(|id| self.decode(id, move |it| Ok((id, Tile::decode(it)?))));
            let tiles = try_join_all(Vec::from_iter(tiles)).await?.into_iter().flatten().collect();
            let tile = compute(move || Tile::overview(id.level, tiles)).await?;
            return Ok(Still { tile, ..Still::default() });
        }
        let Some(head) = self.head(id.region()).await? else { return Ok(Still::default()) };
        let wanted = head.wanted_at(id, time_ms);
        let (read, pack) = self.read((id.region(), wanted.part), &wanted.ranges).await?;
        let read = Arc::new(read);
        let shares = (0..Still::SHARES).map(|share| {
            let (head, read) = (head.clone(), read.clone());
            compute(move || head.still(id, time_ms, &read, share))
        });
        let shares: Result<Vec<_>, _> = try_join_all(Vec::from_iter(shares)).await?.into_iter().collect();
        let shares = shares.map_err(|cause| self.history.terrain.damaged(&self.sheet.place, pack, cause))?;
        Ok(shares.iter().fold(Still::default(), Still::and))
    }

    /// Adds what changed in a circle during some windows.
    pub async fn changes(&self, mut changes: Changes, circle: Circle, windows: &[Window]) -> Result<Changes, Problem> {
        for (id, facts) in self.regions().await?.into_iter().filter(|(id, _)| circle.touches(*id)) {
            let windows = Arc::<[_]>::from_iter(windows.iter().filter_map(|it| it.intersection(facts.changed)));
            let Some(head) = self.head(id).await? else { continue };
            for wanted in head.wanted_within(&windows, Some(circle)) {
                let (head, windows, part, ranges) = (head.clone(), windows.clone(), wanted.part, wanted.ranges.clone());
                let add = move |read: &[u8]| changes.add(&head, &wanted, read, &windows).map(|()| changes);
                changes = self.work_on((id, part), &ranges, add).await?;
            }
        }
        Ok(changes)
    }

    /// How many places have a chunk in some windows.
    pub(super) async fn chunks_within(&self, windows: &[Window]) -> Result<u64, Problem> {
        let (index, mut count, windows) = (self.index().await?, 0, Arc::<[_]>::from(windows));
        let own = windows.clone();
        let counts = move |time_ms| own.iter().any(|window| window.overlaps(Window::at(time_ms)));
        for id in Vec::from_iter(index.first_tiles()) {
            let tile = self.decode(id, Tile::decode).await?.unwrap_or_default();
            count += tile.chunk_times().filter(|(_, time_ms)| counts(*time_ms)).count() as u64;
        }
        for (id, facts) in self.regions().await? {
            if windows.iter().any(|window| window.covers(facts.seen)) {
                count += facts.cells;
            } else if windows.iter().any(|window| window.overlaps(facts.seen))
                && let Some(head) = self.head(id).await?
            {
                let mut places = HashSet::new();
                for wanted in head.wanted_within(&windows, None) {
                    let (head, counts, part, ranges) =
                        (head.clone(), counts.clone(), wanted.part, wanted.ranges.clone());
                    let add = move |read: &[u8]| head.chunks_sent(&wanted, read, counts, &mut places).map(|()| places);
                    places = self.work_on((id, part), &ranges, add).await?;
                }
                count += places.len() as u64;
            }
        }
        Ok(count)
    }

    /// What a tile is made of: its region. In a sheet of version 0.1, its picture or up to four at the pyramid's top.
    fn sources(&self, id: TileId) -> Vec<TileId> {
        if self.sheet.stored_past.is_some() {
            vec![id.region()]
        } else if id.level <= self.bounds.top_level() {
            vec![id]
        } else {
            self.bounds.top_tiles().filter(|top| top.at_level(id.level) == id).collect()
        }
    }

    async fn index(&self) -> Result<Arc<SheetIndex>, Problem> {
        match &self.draft {
            Some((index, _)) => Ok(index.clone()),
            None => self.history.terrain.index(&self.sheet).await,
        }
    }

    async fn head(&self, id: TileId) -> Result<Option<Arc<Head>>, Problem> {
        let Some(&part) = self.index().await?.parts.get(&(id, HEAD)) else { return Ok(None) };
        let key = (self.sheet.packs[part.pack].name.clone(), part.range());
        let read = async {
            let head = self.decode(id, move |stored| Head::decode(id, stored)).await?;
            Ok::<_, Problem>(Arc::new(head.unwrap_or_else(|| Head::empty(id))))
        };
        self.history.terrain.heads.get_or_insert_async(&key, read).await.map(Some)
    }

    /// A region's head or a tile of version 0.1, if there is one.
    async fn decode<T: Send + 'static>(
        &self,
        id: TileId,
        decode: impl FnOnce(&[u8]) -> Result<T, DecodeError> + Send + 'static,
    ) -> Result<Option<T>, Problem> {
        let Some(&part) = self.index().await?.parts.get(&(id, HEAD)) else { return Ok(None) };
        let check = move |read: &[u8]| part.check(read).and_then(decode);
        self.work_on((id, HEAD), std::slice::from_ref(&(0..part.length)), check).await.map(Some)
    }

    /// Hands some ranges of a part to another thread, and blames their pack if they do not decode.
    async fn work_on<T: Send + 'static>(
        &self,
        id: PartId,
        ranges: &[Range<u64>],
        work: impl FnOnce(&[u8]) -> Result<T, DecodeError> + Send + 'static,
    ) -> Result<T, Problem> {
        let (read, pack) = self.read(id, ranges).await?;
        compute(move || work(&read))
            .await?
            .map_err(|cause| self.history.terrain.damaged(&self.sheet.place, pack, cause))
    }

    /// Some ranges of a part, and the name of its pack.
    async fn read(&self, id: PartId, ranges: &[Range<u64>]) -> Result<(Vec<u8>, &str), Problem> {
        let (terrain, part) = (&self.history.terrain, self.index().await?.parts.get(&id).copied());
        let pack = part.map_or(self.sheet.index_name(), |part| &self.sheet.packs[part.pack].name);
        let read = match (part, &self.draft) {
            (None, _) => Vec::new(),
            (Some(part), Some((_, last))) if pack == self.sheet.index_name() => joined(last, &part.within(ranges)),
            (Some(part), _) => terrain.read(&self.sheet.place, pack, &part.within(ranges)).await?,
        };
        Ok((read, pack))
    }
}
