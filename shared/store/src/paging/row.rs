//! A row of the index: what one segment has of one player.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use spoor_model::{
    PlayerId, Window,
    wire::{Cursor, DecodeError, put_bytes, put_int},
};
use spoor_paths::track::Excerpt;
use spoor_privacy::{Erasure, NameHash};

use crate::{Segment, Store, StoreError};

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    /// See [`NameHash::key`]. Players who share it share their rows.
    pub key: u32,
    pub segment: Arc<Segment>,
    /// From the first start of the player's sessions to their last point, or that of the records which name them.
    pub reach: Window,
    /// The player's entries in a segment of paths. Records have none.
    pub excerpt: Arc<Excerpt>,
}

/// A row as it is stored, which is all that moving it to another run takes.
#[derive(Debug, Clone)]
pub struct PackedRow {
    pub key: u32,
    body: Bytes,
}

impl Row {
    /// Reads a segment's head, and gives a row for each player whom it names.
    pub async fn read_all(store: &Store, segment: &Arc<Segment>) -> Result<Vec<Self>, StoreError> {
        let mut rows = BTreeMap::new();
        let mut add = |player: &PlayerId, reach: Window, excerpted| {
            let key = NameHash::of(player.as_str()).key();
            let new = || Self { key, segment: segment.clone(), reach, excerpt: Arc::default() };
            let row = rows.entry(key).or_insert_with(new);
            row.reach = row.reach.union(reach);
            Arc::make_mut(&mut row.excerpt).0.extend(excerpted);
        };
        if segment.dataset.is_some() {
            for entry in &store.read_record_index(segment).await?.entries {
                entry.player.iter().for_each(|player| add(player, entry.window, None));
            }
        } else {
            for it in store.read_index(segment).await?.excerpted() {
                let (session, window) = (it.entry.session.clone(), it.entry.window);
                add(&session.player, window.union(Window::at(session.start_ms)), Some(it));
            }
        }
        Ok(rows.into_values().collect())
    }

    pub fn packed(&self) -> PackedRow {
        let mut body = Vec::with_capacity(192);
        self.segment.put(&mut body);
        self.segment.put_group(&mut body);
        put_int(&mut body, self.reach.from_ms);
        put_int(&mut body, self.reach.to_ms - self.reach.from_ms);
        self.excerpt.put(&mut body);
        PackedRow { key: self.key, body: body.into() }
    }

    /// Whether the row itself tells of something that an erasure has taken.
    pub(super) fn is_touched(&self, erasure: &Erasure) -> bool {
        let is_dated = [self.reach.from_ms, self.reach.to_ms].iter().any(|ms| erasure.window.overlaps(Window::at(*ms)));
        let is_meant = |hash: NameHash| !hash.is_of_one_spelling() && hash.key() == self.key;
        erasure.has_place(&self.segment.instance, &self.segment.surface)
            && match self.segment.dataset {
                Some(_) => is_dated && erasure.player.is_none_or(is_meant),
                None => self.excerpt.0.iter().any(|it| it.entry.session.is_touched_by(erasure, it.entry.window.to_ms)),
            }
    }
}

impl PackedRow {
    /// The name of its segment.
    pub(super) fn segment(&self) -> &str {
        Cursor::new(&self.body).str().unwrap_or_default()
    }

    /// About what it adds to a run before that is compressed.
    pub fn bytes(&self) -> u64 {
        self.body.len() as u64 + 6
    }

    pub fn unpacked(&self) -> Result<Row, DecodeError> {
        let input = &mut Cursor::new(&self.body);
        let segment = Arc::new(Segment::read(input, Segment::read_group)?);
        let from_ms = input.int()?;
        let reach = Window { from_ms, to_ms: from_ms.saturating_add(input.int()?) };
        Ok(Row { key: self.key, segment, reach, excerpt: Excerpt::read(input)?.into() })
    }

    pub(super) fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.key.to_le_bytes());
        put_bytes(out, &self.body);
    }

    /// Those of a frame's body whose keys are wanted.
    pub(super) fn read_all(frame: &Bytes, wants: impl Fn(u32) -> bool) -> Result<Vec<Self>, DecodeError> {
        let (mut input, mut rows) = (Cursor::new(frame), Vec::new());
        while !input.rest().is_empty() {
            let (key, body) = (u32::from_le_bytes(input.array()?), input.bytes()?);
            rows.extend(wants(key).then(|| Self { key, body: frame.slice_ref(body) }));
        }
        Ok(rows)
    }
}
