//! `<instance>_<surface>.positions`: a surface's paths as the file that Clusterio reads, written as `spoor export` does.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use spoor_bus::Detail;
use spoor_model::{InstanceId, Kind, Surface, Window, WorldId};
use spoor_paths::{
    End, EndReason, Filter, Piece, leg,
    positions::{Exporter, TooManyNames},
};
use spoor_runtime::Problem;

use super::{
    history::Reader,
    shown::{Run, ShownBlocks, runs},
    view::View,
};
use crate::limits::compute;

const READ_AHEAD: usize = 2;

/// The length of a position in the file.
const RECORD_BYTES: usize = 17;
/// A long stretch gets a position about this often.
const FILL_MS: i64 = 56_000;
/// About the most that one run of blocks becomes in the file.
const RUN_BYTES: usize = 2 << 20;

pub struct PositionsFile {
    /// Some recent data could not be reached.
    pub partial: bool,
    view: Arc<View>,
    runs: Arc<[Run]>,
    likely_bytes: usize,
}

impl PositionsFile {
    pub async fn find(
        reader: &Reader,
        instance: &InstanceId,
        surface: &Surface,
        world: Option<WorldId>,
    ) -> Result<Self, Problem> {
        let (instance, kind) = (Some(instance.clone()), Some(Kind::Player));
        let mut filter = Filter { instance, surface: Some(surface.clone()), kind, world, ..Filter::ALL };
        let mut view = reader.view(filter.clone(), Detail::Track).await?;
        let spellings = Vec::from_iter(view.sources().iter().map(|source| source.segment.surface.clone()));
        // A file is of one surface as it is stored.
        if spellings.iter().any(|it| it != surface) {
            (filter.surface, filter.is_surface_exact) = (Some(surface.among(&spellings).clone()), true);
            view = reader.view(filter, Detail::Track).await?;
        }
        let view = view.counted_once(Window::ALL, None).await?;
        let (mut all_runs, mut likely_bytes) = (Vec::new(), 0);
        for source in view.sources().iter().filter(|source| source.may_overlap(view.window())) {
            let index = view.index(source).await?;
            all_runs.extend(runs(index.entries().map(|listed| listed.block)));
            for entry in index.entries().map(|listed| listed.entry) {
                let added = ((entry.window.to_ms - entry.window.from_ms) / FILL_MS) as usize;
                likely_bytes += (entry.points + added + 2) * RECORD_BYTES;
            }
        }
        refuse_damage(&view)?;
        Ok(Self { partial: view.is_partial(), view: Arc::new(view), runs: all_runs.into(), likely_bytes })
    }

    /// The file, a run of blocks at a time. Each call reads it anew and gives the same bytes.
    pub fn chunks(&self) -> impl Stream<Item = Result<Bytes, Problem>> + Send + use<> {
        let (view, runs, window) = (self.view.clone(), self.runs.clone(), self.view.window());
        let exporter = Arc::new(Mutex::new(Exporter::default()));
        let reads = stream::iter(0..runs.len()).map(move |number| read(view.clone(), runs.clone(), number));
        reads.buffered(READ_AHEAD).and_then(move |blocks| write(blocks, window, exporter.clone()))
    }

    /// About the file's length.
    pub fn likely_bytes(&self) -> usize {
        self.likely_bytes
    }

    /// About the most that [`chunks`](Self::chunks) holds: the tails, what it has read ahead, and one run in two forms.
    pub fn working_bytes(&self) -> usize {
        let uncommitted = self.view.tail_objects().map(|object| object.bytes.len()).sum::<usize>();
        (READ_AHEAD + 2) * self.likely_bytes.min(RUN_BYTES) + uncommitted
    }

    /// The whole file, unless it is longer than `limit`.
    pub async fn up_to(&self, limit: usize) -> Result<Option<Vec<u8>>, Problem> {
        let (mut file, mut chunks) = (Vec::new(), std::pin::pin!(self.chunks()));
        while let Some(chunk) = chunks.try_next().await? {
            file.extend_from_slice(&chunk);
            if file.len() > limit {
                return Ok(None);
            }
        }
        Ok(Some(file))
    }

    /// Reads it all to find its length, and any fault that could not be reported in the middle of a download.
    pub async fn measure(&self) -> Result<u64, Problem> {
        self.chunks().try_fold(0, |length, chunk| std::future::ready(Ok(length + chunk.len() as u64))).await
    }
}

async fn read(view: Arc<View>, runs: Arc<[Run]>, number: usize) -> Result<ShownBlocks, Problem> {
    let blocks = view.blocks(&runs[number]).await?;
    refuse_damage(&view).map(|()| blocks)
}

async fn write(blocks: ShownBlocks, window: Window, exporter: Arc<Mutex<Exporter>>) -> Result<Bytes, Problem> {
    let encode = move || {
        let (mut exporter, mut chunk) = (exporter.lock().expect("a panic ends the download"), Vec::new());
        for pieces in blocks.decode() {
            for piece in pieces?.into_iter().filter_map(|piece| within(piece, window)) {
                exporter.piece(&piece, &mut chunk).map_err(too_many_names)?;
            }
        }
        Ok(chunk.into())
    };
    compute(encode).await?
}

/// As much of a piece as lies in a world's time. A session that reaches over its edge begins or ends there.
fn within(mut piece: Piece, window: Window) -> Option<Piece> {
    let goes_on = piece.window().to_ms > window.to_ms;
    piece.legs = piece.legs.iter().filter_map(|points| leg::part(points, window)).collect();
    let time_ms = piece.legs.last()?.last()?.time_ms;
    if goes_on {
        piece.end = Some(End { time_ms, reason: EndReason::Timeout });
    }
    Some(piece)
}

/// The file cannot say that it lacks a part, and nothing has checked such a part against the erasures.
fn refuse_damage(view: &View) -> Result<(), Problem> {
    let detail = "part of this surface's history cannot be read: run spoor repair, or use /v1/paths for the rest";
    view.coverage().unreadable().next().map_or(Ok(()), |_| Err(Problem::new(StatusCode::INTERNAL_SERVER_ERROR, detail)))
}

fn too_many_names(limit: TooManyNames) -> Problem {
    let detail = format_args!("{limit}, and this surface has had more: use /v1/paths");
    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
}
