//! What a share shows: one circle of one surface, in one window.
//!
//! A share's requests get an [`Exhibit`] and never a reader, so nothing reaches them that was not cut here first.

mod ground;
mod stays;

use std::collections::{BTreeMap, HashSet};

use axum::http::StatusCode;
use spoor_api::{actions::Actions, coverage::Coverage, questions::Gap, terrain::Area};
use spoor_bus::Detail;
use spoor_datasets::actions::Action;
use spoor_model::{InstanceId, InstanceName, Kind, PlayerId, Surface, Window};
use spoor_paths::{Circle, Filter};
use spoor_runtime::{Problem, now_ms};
pub use stays::Stay;

use self::{ground::Frame, stays::Stays};
use crate::{
    limits::{Reservation, Turn, compute},
    questions::{
        actions::{ActionFilter, Tally, Words},
        gaps,
        scan::{self, Overflow},
    },
    reading::{Place, Reader, RecordCursor, WantedTerrain},
};

/// The most changes of the ground that playback tells apart.
const GROUND_CHANGES: usize = 40;

/// First charting is no change, so the ground is also shown anew this many times in the window.
const GROUND_STEPS: i64 = 8;

/// History within a share.
pub struct Exhibit {
    /// It shows no hidden player, whatever the share's maker may see.
    reader: Reader,
    pub instance: InstanceId,
    pub surface: Surface,
    circle: Circle,
    window: Window,
    player: Option<PlayerId>,
}

/// Which of a share's actions are wanted.
pub struct WantedActions {
    pub words: Option<Words>,
    /// Only those whose point is in this too.
    pub circle: Circle,
    pub first: Option<RecordCursor>,
    pub limit: usize,
}

/// How much a share shows.
pub struct Census {
    circle: Circle,
    pub players: HashSet<PlayerId>,
    pub actions: u64,
    pub actions_left_out: u64,
}

impl Exhibit {
    pub fn new(reader: &Reader, (instance, surface): (InstanceId, Surface), circle: Circle, window: Window) -> Self {
        let reader = reader.with_hidden(false).expect("any audience may do without the hidden players");
        Self { reader, instance, surface, circle, window, player: None }
    }

    pub fn circle(&self) -> Circle {
        self.circle
    }

    /// The part of it that a question is about. One that misses it is refused, since to find nobody would mislead.
    pub fn narrowed(self, asked: Filter) -> Result<Self, Problem> {
        if asked.world.is_some() {
            return Err(outside());
        }
        let is_here = asked.has_place(&self.instance, &self.surface);
        let window = self.window.intersection(asked.window).filter(|_| is_here && asked.kind != Some(Kind::Camera));
        Ok(Self { window: window.ok_or_else(outside)?, player: asked.player, ..self })
    }

    pub async fn instance_name(&self) -> Result<Option<InstanceName>, Problem> {
        let view = self.reader.view(Filter { window: Window::NEVER, ..self.filter() }, Detail::Outline).await?;
        Ok(view.instances().remove(&self.instance).and_then(|facts| facts.name))
    }

    /// Every stay in the circle, in order, and the memory that they take.
    pub async fn stays(&self, turn: &mut Turn<'_>) -> Result<(Vec<Stay>, Coverage, Reservation), Problem> {
        let view = self.reader.view(Filter { kind: Some(Kind::Player), ..self.filter() }, Detail::Track).await?;
        let (stays, view, reservation) = scan::run(view, turn, Stays::new(self.circle, self.window)).await?;
        Ok((compute(move || stays.joined()).await?, view.coverage(), reservation))
    }

    /// When the instance was not watched. Holes in paths are left out, since those may be of players elsewhere.
    pub async fn gaps(&self) -> Result<Vec<Gap>, Problem> {
        Ok(gaps::find(&self.reader, &self.filter(), now_ms()).await?.with(Vec::new()))
    }

    /// A page of the actions whose point is in the circle. An area that reaches out of it is left off.
    pub async fn actions(&self, wanted: WantedActions, turn: &mut Turn<'_>) -> Result<Actions, Problem> {
        let unwatched = gaps::of_actions(&self.reader, &self.filter(), now_ms()).await?;
        let centred_in = vec![self.circle, wanted.circle];
        let filter = ActionFilter { words: wanted.words, circle: Some(self.circle), centred_in, ..Default::default() };
        let view = filter.view(&self.reader, self.filter()).await?;
        let (mut actions, next) = view.page(turn, wanted.first, wanted.limit).await?;
        for action in &mut actions {
            action.area = action.area.filter(|area| encloses(self.circle, *area));
        }
        let (gaps, next) = (gaps::listed(unwatched, BTreeMap::new()), next.map(|next| next.to_string()));
        Ok(Actions { actions, gaps, coverage: view.records.coverage(), next })
    }

    /// It takes as much work as showing the share does, so a share that is too large is refused to its maker.
    pub async fn census(&self, turn: &mut Turn<'_>) -> Result<Census, Problem> {
        let players = self.stays(turn).await?.0.into_iter().map(|stay| stay.player).collect();
        let touching = ActionFilter { circle: Some(self.circle), ..ActionFilter::default() };
        let census = Census { circle: self.circle, players, actions: 0, actions_left_out: 0 };
        touching.view(&self.reader, self.filter()).await?.add_up(turn, census).await
    }

    /// Where the picture of the ground lies.
    pub fn ground_area(&self) -> Area {
        Frame::around(self.circle).area()
    }

    /// When that picture may differ from the one before.
    pub async fn ground_times(&self) -> Vec<i64> {
        let (Window { from_ms, to_ms }, Circle { x, y, radius }) = (self.window, self.circle);
        let wanted = self.terrain_at(i64::MAX);
        // Terrain that cannot be read must not cost the paths. The picture's own route says what is wrong.
        let changes = self.reader.changes(&wanted, spoor_terrain::Circle { x, y, radius }, self.window).await;
        let rows = compute(move || changes.map(|it| it.rows(GROUND_CHANGES)).unwrap_or_default()).await;
        let steps = (0..=GROUND_STEPS).map(|step| from_ms + (to_ms - from_ms) * step / GROUND_STEPS);
        let mut times = Vec::from_iter(rows.into_iter().flatten().map(|(row, _)| row.to_ms).chain(steps));
        times.sort_unstable();
        times.dedup();
        times
    }

    /// The ground in the circle as a PNG, at a time in the window or else at its end. It is blank if only a later one is kept.
    pub async fn ground(&self, time_ms: Option<i64>) -> Result<Vec<u8>, Problem> {
        let time_ms = time_ms.unwrap_or(self.window.to_ms);
        if !self.window.overlaps(Window::at(time_ms)) {
            return Err(outside());
        }
        let (frame, mut tiles) = (Frame::around(self.circle), Vec::new());
        let sheet = self.reader.terrain(&self.terrain_at(time_ms)).await?.sheet;
        if let Some(sheet) = sheet.filter(|sheet| !sheet.may_show_later_than(self.window.to_ms)) {
            for id in frame.tiles() {
                tiles.push((id, sheet.still(id, time_ms).await?.tile));
            }
        }
        compute(move || frame.png(&tiles))
            .await?
            .map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))
    }

    fn filter(&self) -> Filter {
        let (instance, surface) = (Some(self.instance.clone()), Some(self.surface.clone()));
        Filter { instance, surface, player: self.player.clone(), window: self.window, ..Filter::ALL }
    }

    fn terrain_at(&self, time_ms: i64) -> WantedTerrain {
        WantedTerrain { instance: self.instance.clone(), surface: self.surface.clone(), world: None, time_ms }
    }
}

impl Tally for Census {
    const ADVICE: &str = stays::ADVICE;

    fn add(&mut self, _: Place<'_>, _: i64, action: &Action<'_>) -> Result<(), Overflow> {
        let point = action.location.point();
        if self.circle.touches(point, point) {
            self.actions += 1;
            self.players.insert(action.player.clone());
        } else {
            self.actions_left_out += 1;
        }
        Ok(())
    }
}

/// The same for whatever lies outside, so that it tells nothing of what is there.
pub fn outside() -> Problem {
    let detail = "this link shows only one circle of one surface in one window, without cameras; \
                  GET /v1/evidence says which";
    Problem::new(StatusCode::FORBIDDEN, detail)
}

/// Whether all of a box is in a circle.
fn encloses(circle: Circle, [left, top, right, bottom]: [f64; 4]) -> bool {
    [[left, top], [right, top], [left, bottom], [right, bottom]]
        .into_iter()
        .all(|corner| circle.touches(corner, corner))
}
