//! Reads one sheet: its tiles at any time, and its events.

use std::{collections::HashSet, ops::Range, sync::Arc};

use bytes::Bytes;
use futures_util::future::try_join_all;
use spoor_model::{Window, wire::DecodeError};
use spoor_runtime::Problem;
use spoor_store::terrain::{PartId, Sheet, SheetId, SheetIndex, joined};
use spoor_terrain::{Changes, Circle, Facts, HEAD, Head, Still, Tile, TileId};

use super::{
    atlases::Draft,
    audience::Audience,
    history::{History, Reader},
};
use crate::limits::compute;

/// A sheet without anything that an erasure covers, or that is newer than its audience's delay. It keeps its world's
/// own id to itself, since that may hold the map's seed.
#[derive(Clone)]
pub struct ShownSheet {
    /// The time of its earliest chunk.
    pub since_ms: i64,
    audience: Audience,
    sheet: Arc<Sheet>,
    /// Its index and its last pack, if those are not in the store.
    draft: Option<(Arc<SheetIndex>, Bytes)>,
    history: Arc<History>,
}

/// Tells the sheets of different places apart, in a cache.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SheetKey(SheetId);

impl ShownSheet {
    pub(super) fn stored(sheet: Arc<Sheet>, reader: &Reader) -> Self {
        let Reader { audience, history, .. } = reader.clone();
        Self { since_ms: sheet.since_ms, audience, sheet, draft: None, history }
    }

    pub(super) fn drafted(Draft { sheet, index, pack }: Draft, reader: &Reader) -> Self {
        Self { draft: Some((index, pack)), ..Self::stored(sheet, reader) }
    }

    pub fn key(&self) -> SheetKey {
        SheetKey(self.sheet.place.clone())
    }

    /// The time that is shown for one that is asked for.
    pub fn shown_time(&self, time_ms: i64) -> i64 {
        time_ms.min(self.audience.past().to_ms)
    }

    /// The time for which a tile [holds](Still::holds), without telling of a change after the limit.
    pub fn shown_stretch(&self, holds: Window) -> Window {
        if holds.to_ms < self.audience.past().to_ms { holds } else { Window { to_ms: i64::MAX, ..holds } }
    }

    /// The limit, if it holds back a change. The present then changes without a new [checksum](Self::checksum).
    pub fn held_back_from(&self) -> Option<i64> {
        self.audience.limit_ms().filter(|limit_ms| *limit_ms < self.sheet.updated_ms)
    }

    /// How far back its history goes.
    pub fn history_from_ms(&self) -> i64 {
        self.shown_time(self.sheet.history_from_ms())
    }

    /// Whether a first state, which stands for all earlier time, may show how things were after a time.
    pub fn may_show_later_than(&self, time_ms: i64) -> bool {
        self.sheet.past().first_until_ms > Some(time_ms)
    }

    /// Changes when its past is rewritten.
    pub fn revision(&self) -> String {
        self.audience.period().map_or_else(|| self.sheet.past().revision, |period| period.to_string())
    }

    /// What is charted and its version, if it has not changed since a time. Whether it has is news in itself, so a
    /// delayed audience goes by [`Self::regions_at`] wherever there are regions.
    pub fn whole_at(&self, time_ms: i64) -> Option<(Facts, String)> {
        let (sheet, past) = (&self.sheet, self.sheet.past());
        let is_whole = match self.audience.limit_ms() {
            Some(_) => sheet.stored_past.is_none(),
            None => time_ms >= sheet.updated_ms || past.changed_ms.is_none(),
        };
        let changed = Window::at(sheet.updated_ms);
        is_whole.then_some((
            Facts { cells: sheet.chunks, bounds: Some(sheet.bounds), changed, ..Facts::NONE },
            past.version,
        ))
    }

    /// What the regions have that have not changed since a time, and the others, which have to be replayed.
    pub async fn regions_at(&self, time_ms: i64) -> Result<(Facts, Vec<TileId>), Problem> {
        let (done, later): (Vec<_>, Vec<_>) =
            self.regions().await?.into_iter().partition(|(_, facts)| facts.changed.to_ms <= self.shown_time(time_ms));
        let done = done.into_iter().map(|(_, facts)| Facts { seen: Window::NEVER, ..facts });
        Ok((done.fold(Facts::NONE, Facts::and), later.into_iter().map(|(id, _)| id).collect()))
    }

    /// The regions of chunks. A sheet of version 0.1 has none.
    async fn regions(&self) -> Result<Vec<(TileId, Facts)>, Problem> {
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
        let time_ms = self.shown_time(time_ms);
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
            let shown = |window: &Window| window.intersection(facts.changed)?.intersection(self.audience.past());
            let windows = Arc::<[_]>::from_iter(windows.iter().filter_map(shown));
            let Some(head) = self.head(id).await? else { continue };
            for wanted in head.wanted_within(&windows, Some(circle)) {
                let (head, windows, part, ranges) = (head.clone(), windows.clone(), wanted.part, wanted.ranges.clone());
                let add = move |read: &[u8]| changes.add(&head, &wanted, read, &windows).map(|()| changes);
                changes = self.work_on((id, part), &ranges, add).await?;
            }
        }
        Ok(changes)
    }

    /// How many places have a chunk in some windows. It is for erasures, and takes no notice of a delay.
    pub(super) async fn chunks_within(&self, windows: &[Window]) -> Result<u64, Problem> {
        if windows == [Window::ALL] {
            return Ok(self.sheet.chunks);
        }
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
        } else if id.level <= self.sheet.bounds.top_level() {
            vec![id]
        } else {
            self.sheet.bounds.top_tiles().filter(|top| top.at_level(id.level) == id).collect()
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
