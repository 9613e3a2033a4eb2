//! Edits one sheet's history: reads the parts that an edit reaches, has them revised, and packs the results.
//!
//! Regions of chunks are revised first, a few at a time. What follows from that for the coarser levels is gathered, and
//! added there in the same way. So memory grows neither with the sheet nor with its history.

use std::{collections::BTreeMap, io, ops::Range, sync::Arc};

use futures_util::future::try_join_all;
use spoor_model::{Window, wire::DecodeError};
use spoor_terrain::{
    Chunk, Edit, Facts, HEAD, Head, Input, Limits, Part, Revised, Revision, RevisionError, Tile, TileId,
};
use tokio::sync::Mutex;

use super::{Atlases, NewPack, Packer, PartId, Past, Sheet, SheetId, SheetIndex};
use crate::StoreError;

/// A square map has this many regions with 16 million chunks, which is more than the game can hold.
const MAX_REGIONS: usize = 1 << 14;

/// Regions that are read together.
const STRIDE: usize = 4;

/// The most chunks that one revision adds. Each may take 4 KiB, however small it came.
const MAX_ADDED: usize = 4096;

/// Past this many inputs, the coarser levels take them before more regions are revised.
const MAX_GATHERED: usize = 1 << 15;

/// Runs computation off the threads that do I/O.
pub trait Worker: Sync {
    fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = io::Result<T>> + Send;
}

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the edit is too large to be held in memory")]
    TooLarge,
}

/// Where an editor's packs go.
#[derive(Debug, Clone, Copy)]
pub enum Target {
    /// Into the store, for the atlas with this number.
    Store(u64),
    /// Nowhere. They are one pack of at most this size, which [`Edited::draft`] hands out.
    Memory(usize),
}

#[derive(Debug, Default)]
pub struct Edited {
    /// `None` if nothing is left of it.
    pub sheet: Option<Sheet>,
    pub index: SheetIndex,
    /// The sheet's last pack, if it is new and has not been written.
    pub draft: Option<bytes::Bytes>,
    /// Chunks that were left out, because they would need more regions than are allowed.
    pub refused: u64,
    /// Chunks that did not inflate, although they did when they were accepted.
    pub damaged: u64,
    pub written_bytes: u64,
}

pub struct Editor<'a, W> {
    atlases: &'a Atlases,
    worker: &'a W,
    target: Target,
    pub limits: Limits,
    before: Option<Arc<Sheet>>,
    /// It stays locked while a pack is written, so that nothing looks for that in the store too early.
    packer: Mutex<(Packer, Edited)>,
    first_until_ms: Option<i64>,
    folded_ms: Option<i64>,
    /// The earliest time at which a picture is no longer as it was.
    differs_ms: Option<i64>,
    has_changed: bool,
    has_erased: bool,
    has_folded: bool,
}

impl<'a, W: Worker> Editor<'a, W> {
    /// `writer` tells its packs and versions from those of any other edit.
    pub async fn open(
        atlases: &'a Atlases,
        worker: &'a W,
        before: Option<Arc<Sheet>>,
        (target, writer): (Target, u64),
    ) -> Result<Self, EditError> {
        let (mut packs, mut index, past) = (Vec::new(), SheetIndex::default(), before.as_deref().map(Sheet::past));
        if let Some(sheet) = &before {
            index = atlases.read_index(sheet).await?.ok_or_else(|| atlases.missing(sheet.index_name()))?;
            packs.clone_from(&sheet.packs);
        }
        let atlas = if let Target::Store(number) = target { number } else { 0 };
        let mut editor = Self {
            atlases,
            worker,
            target,
            limits: Limits::default(),
            packer: Mutex::new((Packer::new(atlas, writer, packs, index), Edited::default())),
            first_until_ms: past.as_ref().and_then(|past| past.first_until_ms),
            folded_ms: past.and_then(|past| past.folded_ms),
            before,
            differs_ms: None,
            has_changed: false,
            has_erased: false,
            has_folded: false,
        };
        if editor.before.as_ref().is_some_and(|sheet| sheet.stored_past.is_none()) {
            editor.convert().await?;
        }
        Ok(editor)
    }

    /// Removes the events in some windows.
    pub async fn erase(&mut self, windows: &[Window]) -> Result<(), EditError> {
        let is_reached = |(_, facts): &(_, Facts)| windows.iter().any(|window| window.overlaps(facts.seen));
        let regions = Vec::from_iter(self.index().finest().filter(is_reached));
        self.has_erased |= !windows.is_empty();
        self.revise_all(regions.into_iter().map(|(id, _)| (id, Edit::Erase(windows.to_vec()))).collect()).await
    }

    /// Of chunks with one place and time, the last counts.
    pub async fn add(&mut self, chunks: Vec<Chunk>) -> Result<(), EditError> {
        let (packer, edited) = self.packer.get_mut();
        let (mut count, mut regions) = (packer.index.finest().count(), BTreeMap::<_, Vec<_>>::new());
        for input in chunks.into_iter().map(Input::from) {
            let id = input.region();
            let is_new = !packer.index.regions.contains_key(&id) && !regions.contains_key(&id);
            if is_new && count >= MAX_REGIONS {
                edited.refused += 1;
            } else {
                count += usize::from(is_new);
                regions.entry(id).or_default().push(input);
            }
        }
        while !regions.is_empty() {
            let some = |inputs: &mut Vec<Input>| Edit::Add(inputs.drain(..inputs.len().min(MAX_ADDED)).collect());
            let edits = regions.iter_mut().map(|(id, inputs)| (*id, some(inputs))).collect();
            self.revise_all(edits).await?;
            regions.retain(|_, inputs| !inputs.is_empty());
        }
        Ok(())
    }

    /// Makes a first state of all that is before `before_ms`, if there is a change before `due_ms`.
    pub async fn fold(&mut self, due_ms: i64, before_ms: i64) -> Result<(), EditError> {
        if self.index().finest().all(|(_, facts)| facts.changed.from_ms >= due_ms) {
            return Ok(());
        }
        let regions = self.index().regions.iter().filter(|(_, facts)| facts.changed.from_ms < before_ms);
        let edits = regions.map(|(id, _)| (*id, Edit::Fold(before_ms))).collect();
        self.revise_all(edits).await?;
        self.has_folded = true;
        self.folded_ms = self.folded_ms.max(Some(before_ms));
        self.first_until_ms = self.first_until_ms.max(Some(before_ms - 1));
        Ok(())
    }

    pub async fn finish(mut self, place: SheetId) -> Result<Edited, EditError> {
        let facts = self.index().finest().map(|(_, facts)| facts).fold(Facts::NONE, Facts::and);
        let mut sheet = self.before.as_deref().filter(|_| facts.cells > 0).cloned();
        if let Some(bounds) = facts.bounds.filter(|_| self.has_changed || self.has_erased) {
            self.tidy().await?;
            let (last, packs, index_bytes) = self.packer.get_mut().0.finish();
            let past = self.past(facts, &last.name);
            match self.target {
                Target::Store(_) => write(self.atlases, &mut self.packer.get_mut().1, [last]).await?,
                Target::Memory(_) => self.packer.get_mut().1.draft = Some(last.bytes),
            }
            // A first state hides when its chunks came, so those times are carried on.
            let began_ms = sheet.as_ref().map_or(i64::MAX, |before| before.since_ms);
            let is_cut = self.has_erased && self.folded_ms.is_none();
            let since_ms = if is_cut { facts.seen.from_ms } else { facts.seen.from_ms.min(began_ms) };
            let updated_ms = sheet.as_ref().map_or(i64::MAX, |before| before.updated_ms).min(facts.seen.to_ms);
            let updated_ms = facts.changed.to_ms.max(updated_ms.min(self.first_until_ms.unwrap_or(i64::MIN)));
            let (chunks, stored_past, behind) = (facts.cells, Some(past), None);
            sheet =
                Some(Sheet { place, since_ms, updated_ms, chunks, bounds, packs, index_bytes, stored_past, behind });
        }
        let (packer, edited) = self.packer.into_inner();
        Ok(Edited { sheet, index: packer.index, ..edited })
    }

    fn past(&self, facts: Facts, new_version: &str) -> Past {
        let before = self.before.as_deref();
        let is_late = |differs_ms| self.has_erased || before.is_some_and(|it| differs_ms < it.past().seen.to_ms);
        let kept = |has_changed: bool| before.filter(|_| !has_changed && !self.has_folded).map(Sheet::past);
        Past {
            version: kept(self.differs_ms.is_some()).map_or(new_version.to_owned(), |past| past.version),
            revision: kept(self.differs_ms.is_some_and(is_late)).map_or(new_version.to_owned(), |past| past.revision),
            seen: facts.seen,
            changed_ms: Some(facts.changed.from_ms).filter(|_| facts.changed != Window::NEVER),
            first_until_ms: self.first_until_ms,
            folded_ms: self.folded_ms,
        }
    }

    fn index(&mut self) -> &SheetIndex {
        &self.packer.get_mut().0.index
    }

    /// Makes first states of the tiles that version 0.1 stored.
    async fn convert(&mut self) -> Result<(), EditError> {
        let (mut tiles, mut gathered) = (Vec::from_iter(self.index().first_tiles()), Vec::new());
        tiles.sort_by_key(|id| id.region());
        // The coarser pictures have ids that regions need.
        self.packer.get_mut().0.index.parts.retain(|(id, _), _| id.level == 0);
        for tiles in tiles.chunk_by(|a, b| a.region() == b.region()) {
            let reads =
                tiles.iter().map(|&id| self.decode(id, move |stored| Ok(Tile::decode(stored)?.first_states(id))));
            let inputs = try_join_all(Vec::from_iter(reads)).await?.into_iter().flatten().flatten().collect();
            tiles.iter().for_each(|id| self.packer.get_mut().0.put((*id, HEAD), &[]));
            self.revise_some(vec![(tiles[0].region(), Edit::Add(inputs))], &mut gathered).await?;
            self.pass_on(&mut gathered, MAX_GATHERED).await?;
        }
        self.pass_on(&mut gathered, 0).await?;
        self.differs_ms = None;
        Ok(())
    }

    /// Each edit is of another region.
    async fn revise_all(&mut self, edits: Vec<(TileId, Edit)>) -> Result<(), EditError> {
        let (mut edits, mut gathered) = (edits.into_iter(), Vec::new());
        while edits.len() > 0 {
            self.revise_some(edits.by_ref().take(STRIDE).collect(), &mut gathered).await?;
            self.pass_on(&mut gathered, MAX_GATHERED).await?;
        }
        self.pass_on(&mut gathered, 0).await
    }

    /// Takes what has been gathered through all coarser levels, if it is more than `most`.
    async fn pass_on(&mut self, gathered: &mut Vec<Input>, most: usize) -> Result<(), EditError> {
        if gathered.len() <= most {
            return Ok(());
        }
        while !gathered.is_empty() {
            let mut regions = BTreeMap::<_, Vec<_>>::new();
            gathered.drain(..).for_each(|input| regions.entry(input.region()).or_default().push(input));
            while !regions.is_empty() {
                let some = std::iter::from_fn(|| regions.pop_first()).take(STRIDE);
                let edits = some.map(|(id, inputs)| (id, Edit::Add(inputs))).collect();
                self.revise_some(edits, gathered).await?;
            }
        }
        Ok(())
    }

    async fn revise_some(&mut self, edits: Vec<(TileId, Edit)>, gathered: &mut Vec<Input>) -> Result<(), EditError> {
        let revisions = Vec::from_iter(edits.into_iter().map(|(id, edit)| self.revise(id, edit)));
        for (id, Revised { head, above, differs_ms, damaged }) in try_join_all(revisions).await? {
            gathered.extend(above);
            self.differs_ms = self.differs_ms.into_iter().chain(differs_ms).min();
            self.packer.get_mut().1.damaged += damaged;
            let Some((head, facts)) = head else { continue };
            let regions = &mut self.packer.get_mut().0.index.regions;
            _ = if facts.cells > 0 { regions.insert(id, facts) } else { regions.remove(&id) };
            self.has_changed = true;
            self.put(id, vec![head]).await?;
        }
        Ok(())
    }

    async fn revise(&self, id: TileId, edit: Edit) -> Result<(TileId, Revised), EditError> {
        let head = self.decode(id, move |stored| Head::decode(id, stored)).await?.unwrap_or_else(|| Head::empty(id));
        let mut revision = Revision::new(head, edit, self.first_until_ms, self.limits);
        while let Some(wanted) = revision.wanted() {
            let (read, pack) = self.read((id, wanted.part), &wanted.ranges).await?;
            let (parts, returned) = self.worker.run(move || (revision.step(&wanted, &read), revision)).await?;
            revision = returned;
            match parts {
                Ok(parts) => self.put(id, parts).await?,
                Err(RevisionError::Unreadable(cause)) => return Err(self.atlases.damaged(&pack, cause).into()),
                Err(RevisionError::Encoding(error)) => return Err(error.into()),
            }
        }
        Ok((id, revision.finish()))
    }

    /// A region's head or a tile of version 0.1, if there is one.
    async fn decode<T: Send + 'static>(
        &self,
        id: TileId,
        decode: impl FnOnce(&[u8]) -> Result<T, DecodeError> + Send + 'static,
    ) -> Result<Option<T>, EditError> {
        let Some(part) = self.packer.lock().await.0.index.parts.get(&(id, HEAD)).copied() else { return Ok(None) };
        let (read, pack) = self.read((id, HEAD), std::slice::from_ref(&(0..part.length))).await?;
        let decoded = self.worker.run(move || part.check(&read).and_then(decode)).await?;
        Ok(Some(decoded.map_err(|cause| self.atlases.damaged(&pack, cause))?))
    }

    /// Some ranges of a part, and the name of its pack.
    async fn read(&self, id: PartId, ranges: &[Range<u64>]) -> Result<(Vec<u8>, String), EditError> {
        let (pack, ranges) = {
            let (packer, _) = &*self.packer.lock().await;
            let Some(part) = packer.index.parts.get(&id) else { return Ok(Default::default()) };
            let Some(pack) = packer.packs.get(part.pack) else {
                return Ok((super::joined(&packer.filling, &part.within(ranges)), String::new()));
            };
            (pack.name.clone(), part.within(ranges))
        };
        let read = self.atlases.read_ranges(&pack, &ranges).await?;
        Ok((read.ok_or_else(|| self.atlases.missing(&pack))?, pack))
    }

    async fn put(&self, id: TileId, parts: Vec<Part>) -> Result<(), EditError> {
        let (packer, edited) = &mut *self.packer.lock().await;
        for (number, stored) in parts {
            packer.put((id, number), &stored);
            match self.target {
                Target::Store(_) => write(self.atlases, edited, packer.take_full()).await?,
                Target::Memory(most) if packer.filling.len() > most => return Err(EditError::TooLarge),
                Target::Memory(_) => {}
            }
        }
        Ok(())
    }

    /// Empties the packs that waste room. After an erasure or a fold, no replaced byte may be left in any.
    async fn tidy(&mut self) -> Result<(), EditError> {
        let ((packer, edited), Target::Store(_)) = (self.packer.get_mut(), self.target) else { return Ok(()) };
        let must_scrub = self.has_erased || self.has_folded;
        write(self.atlases, edited, must_scrub.then(|| packer.close())).await?;
        for pack in if must_scrub { packer.stained() } else { packer.wasteful() } {
            let object = self.atlases.read_pack(&pack).await;
            match object.and_then(|object| object.ok_or_else(|| self.atlases.missing(&pack.name))) {
                Ok(object) => write(self.atlases, edited, packer.empty(&pack, &object)).await?,
                // It stays listed, for `verify` to name.
                Err(error) if error.is_damage() && !self.has_erased => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

async fn write(
    atlases: &Atlases,
    edited: &mut Edited,
    packs: impl IntoIterator<Item = NewPack>,
) -> Result<(), StoreError> {
    for pack in packs {
        edited.written_bytes += atlases.write_pack(pack).await?;
    }
    Ok(())
}
