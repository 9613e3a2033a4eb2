//! `<instance>_<surface>.positions`: a surface's objects and open sessions, joined into the file that Clusterio reads.

use std::sync::Arc;

use axum::http::StatusCode;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use spoor_bus::Detail;
use spoor_model::{InstanceId, Kind, Surface, Window, WorldId};
use spoor_paths::{
    End, EndReason, Filter, Piece, leg,
    positions::{self, JoinError, Joiner},
};
use spoor_runtime::Problem;
use spoor_store::Segment;

use super::{
    history::Reader,
    problems::store_problem,
    shown::{ShownBlocks, runs},
    source::Source,
    view::View,
};
use crate::limits::compute;

const READ_AHEAD: usize = 2;

/// The length of a position in the file.
const RECORD_BYTES: usize = 17;

pub struct PositionsFile {
    /// Some recent data could not be reached.
    pub partial: bool,
    view: Arc<View>,
    parts: Vec<Part>,
}

#[derive(Clone)]
enum Part {
    Stored(Arc<Segment>),
    Uncommitted(Bytes),
    /// A source that has no object of its own, or one with play that does not count, and about how long it gets.
    Shown(Source, usize),
}

impl PositionsFile {
    pub async fn find(
        reader: &Reader,
        instance: &InstanceId,
        surface: &Surface,
        world: Option<WorldId>,
    ) -> Result<Self, Problem> {
        let (instance, kind) = (Some(instance.clone()), Some(Kind::Player));
        let mut filter = Filter { instance, surface: Some(surface.clone()), kind, ..Filter::ALL };
        let mut view = reader.view(filter.clone(), Detail::Positions).await?;
        let spellings = view.segments().map(|it| &it.surface).chain(view.tail_objects().map(|it| &it.surface));
        let spellings = Vec::from_iter(spellings.cloned());
        // A file is of one surface as it is stored.
        if spellings.iter().any(|it| it != surface) {
            (filter.surface, filter.is_surface_exact) = (Some(surface.among(&spellings).clone()), true);
            view = reader.view(filter.clone(), Detail::Positions).await?;
        }
        filter.world = world;
        let counted = reader.view(filter.clone(), Detail::Outline).await?.counted_once(Window::ALL, None).await?;
        let mut parts = Vec::new();
        if filter.world.is_none() && counted.shown.replaced.is_empty() && counted.withdrawn().is_empty() {
            parts.extend(view.segments().filter(|segment| segment.positions_bytes > 0).cloned().map(Part::Stored));
            parts.extend(view.tail_objects().map(|object| Part::Uncommitted(object.bytes.clone())));
        } else {
            view = match counted.detail {
                Detail::Track => counted,
                _ => reader.view(filter, Detail::Track).await?.counted_once(Window::ALL, None).await?,
            };
            for source in view.sources().iter().filter(|source| source.may_overlap(view.window())) {
                let index = view.index(source).await?;
                let players = index.index.entries().filter(|entry| entry.session.kind == Kind::Player).count();
                let is_cut = !view.window().covers(source.segment.reach());
                if source.in_memory.is_some() || is_cut || index.entries().count() < players {
                    let bytes = index.entries().map(|listed| (listed.entry.points + 2) * RECORD_BYTES).sum();
                    parts.push(Part::Shown(source.clone(), bytes));
                } else if source.segment.positions_bytes > 0 {
                    parts.push(Part::Stored(source.segment.clone()));
                }
            }
        }
        refuse_damage(&view)?;
        Ok(Self { partial: view.is_partial(), view: Arc::new(view), parts })
    }

    /// The file, an object at a time. Each call reads it anew and gives the same bytes.
    pub fn chunks(&self) -> impl Stream<Item = Result<Bytes, Problem>> + Send + use<> {
        let (view, mut joiner, privacy) = (self.view.clone(), Joiner::default(), self.view.shown.privacy.clone());
        let objects = stream::iter(self.parts.clone()).map(move |part| read(view.clone(), part)).buffered(READ_AHEAD);
        objects.map(move |object| {
            let (mut object, mut chunk) = (object?, Vec::new());
            if privacy.hides_someone() {
                let shown = |name: &str| privacy.shows_name(name);
                object = positions::merge([&object[..]], 0, shown).map_err(join_problem)?.into();
            }
            joiner.append(&object, &mut chunk).map_err(join_problem)?;
            Ok(chunk.into())
        })
    }

    /// About the file's length: joining takes out only repeats and hidden players.
    pub fn stored_bytes(&self) -> usize {
        self.parts.iter().map(Part::len).sum()
    }

    /// The most that [`chunks`](Self::chunks) holds: what it has read ahead, and an object in its three forms.
    pub fn working_bytes(&self) -> usize {
        let largest = self.parts.iter().map(Part::len).max().unwrap_or(0);
        let uncommitted = self.view.tail_objects().map(|object| object.bytes.len()).sum::<usize>();
        (READ_AHEAD * largest).min(self.stored_bytes()) + 2 * largest + uncommitted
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

impl Part {
    fn len(&self) -> usize {
        match self {
            Self::Stored(segment) => segment.positions_bytes as usize,
            Self::Uncommitted(object) => object.len(),
            Self::Shown(_, bytes) => *bytes,
        }
    }
}

async fn read(view: Arc<View>, part: Part) -> Result<Bytes, Problem> {
    let source = match part {
        Part::Stored(segment) => return view.objects.cache.store.read_positions(&segment).await.map_err(store_problem),
        Part::Uncommitted(object) => return Ok(object),
        Part::Shown(source, _) => source,
    };
    let (runs, mut read) = (runs(view.index(&source).await?.entries().map(|listed| listed.block)), Vec::new());
    for run in &runs {
        read.push(view.blocks(run).await?);
    }
    refuse_damage(&view)?;
    let window = view.window();
    let encode = move || {
        let pieces = read.iter().flat_map(ShownBlocks::decode).collect::<Result<Vec<_>, _>>()?.concat();
        let pieces = Vec::from_iter(pieces.into_iter().filter_map(|piece| within(piece, window)));
        Ok(positions::encode_pieces(&pieces).map_err(|error| join_problem(error.into()))?.into())
    };
    compute(encode).await?
}

/// As much of a piece as lies in a world's time. A session that reaches over its edge begins or ends there.
fn within(mut piece: Piece, window: Window) -> Option<Piece> {
    piece.session.start_ms = piece.session.start_ms.max(window.from_ms);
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

fn join_problem(error: JoinError) -> Problem {
    match error {
        JoinError::TooManyNames(limit) => Problem::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            format_args!("{limit}, and this surface has had more: use /v1/paths"),
        ),
        other => Problem::new(StatusCode::INTERNAL_SERVER_ERROR, other),
    }
}
