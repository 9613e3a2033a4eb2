//! A page: the catalog's entries for some settled segments of one dataset, instance and surface.

use std::{io, sync::Arc};

use object_store::path::Path;
use serde::{Deserialize, Serialize};
use spoor_model::{
    Window,
    wire::{Cursor, DecodeError},
};
use spoor_privacy::Erasure;

use super::part::{NewPart, Part, bodies, put_frame};
use crate::{Commit, Segment, Store, StoreError, names};

/// What the commits say of a page: enough to pass it over.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    /// Its segments as if they were one, of the first one's rank. The name and the length are the page's own.
    pub outline: Arc<Segment>,
    pub count: usize,
    /// When the segment ends that ends first.
    pub first_end_ms: i64,
    pub last_rank: u64,
    /// The least and the greatest of its segments' names.
    pub names: (String, String),
}

impl Page {
    /// Has `commit` add a page of some segments of one group, which are in order. Without any, there is none.
    pub fn add_to(commit: &mut Commit, segments: &[Arc<Segment>]) -> io::Result<Option<NewPart>> {
        let Some(first) = segments.first() else { return Ok(None) };
        let name = names::page(commit.partition, commit.link.number, commit.link.writer, commit.paging.pages.len());
        let (mut body, mut bytes) = (Vec::new(), Vec::new());
        first.put_group(&mut body);
        segments.iter().for_each(|segment| segment.put(&mut body));
        put_frame(&mut bytes, &name, &body)?;

        let all = || segments.iter();
        let outline = Segment {
            name,
            dataset: first.dataset,
            instance: first.instance.clone(),
            surface: first.surface.clone(),
            window: all().map(|it| it.window).fold(first.window, Window::union),
            first_start_ms: all().map(|it| it.first_start_ms).fold(first.first_start_ms, i64::min),
            first_ended_start_ms: all().filter_map(|it| it.first_ended_start_ms).min(),
            bytes: bytes.len() as u64,
            head_bytes: 0,
            head_checksum: 0,
            positions_bytes: 0,
            positions_checksum: 0,
            record_bytes: None,
            folded_ms: None,
            first_commit: all().map(|it| it.rank()).min(),
        };
        let names = || all().map(|it| &it.name);
        let page = Self {
            outline: Arc::new(outline),
            count: segments.len(),
            first_end_ms: all().map(|it| it.window.to_ms).fold(i64::MAX, i64::min),
            last_rank: all().map(|it| it.rank()).fold(0, u64::max),
            names: (names().fold(&first.name, Ord::min).clone(), names().fold(&first.name, Ord::max).clone()),
        };
        let path = page.part().path();
        commit.paging.pages.push(Arc::new(page));
        Ok(Some(NewPart { path, bytes: bytes.into() }))
    }

    pub fn name(&self) -> &str {
        &self.outline.name
    }

    pub fn part(&self) -> Part {
        let Segment { instance, surface, name, bytes, .. } = &*self.outline;
        Part { object: names::segment_object(instance, surface, name, names::PAGE).into(), bytes: *bytes }
    }

    /// Its segments in order, from what [`Part::read`] gave.
    pub fn decode(&self, object: &[u8]) -> Result<Vec<Arc<Segment>>, StoreError> {
        decode(self.name(), object).map_err(|cause| self.part().unreadable(cause))
    }

    pub async fn read(&self, store: &Store) -> Result<Vec<Arc<Segment>>, StoreError> {
        self.decode(&self.part().read(store).await?)
    }

    /// Whether it may list the segment of this name, which is in its folder.
    pub fn may_list(&self, name: &str) -> bool {
        (self.names.0.as_str()..=self.names.1.as_str()).contains(&name)
    }

    /// Whether an object may be that of one of its segments.
    pub fn may_have(&self, object: &Path) -> bool {
        self.may_list(names::stem(object))
            && object.parent() == Some(names::folder(&self.outline.instance, &self.outline.surface))
    }

    /// Whether a page that no commit lists tells of a time and place that an erasure has taken. No page names a player.
    pub(crate) fn is_touched(name: &str, object: &[u8], erasure: &Erasure) -> Result<bool, DecodeError> {
        let is_touched = |it: &Arc<Segment>| {
            erasure.has_place(&it.instance, &it.surface)
                && [it.window.from_ms, it.window.to_ms].iter().any(|ms| erasure.window.overlaps(Window::at(*ms)))
        };
        Ok(erasure.player.is_none() && decode(name, object)?.iter().any(is_touched))
    }
}

fn decode(name: &str, object: &[u8]) -> Result<Vec<Arc<Segment>>, DecodeError> {
    let mut segments = Vec::new();
    for body in bodies(name, object)? {
        let input = &mut Cursor::new(&body);
        let group = Segment::read_group(input)?;
        while !input.rest().is_empty() {
            segments.push(Arc::new(Segment::read(input, |_| Ok(group.clone()))?));
        }
    }
    Ok(segments)
}
