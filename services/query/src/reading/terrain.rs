//! Finds a surface's terrain. What has been ordered erased is not found, whether or not it is still in the store.

use std::sync::Arc;

use spoor_bus::Detail;
use spoor_model::{InstanceId, Surface, Window, WorldId};
use spoor_paths::Filter;
use spoor_privacy::Erasure;
use spoor_runtime::{Problem, now_ms};
use spoor_store::terrain::{Atlas, Sheet, SheetId};
use spoor_terrain::{Changes, Circle, Worlds};

use super::{atlases::FRESH_FOR, audience::Audience, history::Reader, sheet::ShownSheet, worlds};

/// The terrain that a request is about.
#[derive(Debug, Clone)]
pub struct WantedTerrain {
    pub instance: InstanceId,
    pub surface: Surface,
    /// An id or `latest`. The default is the world that ran at the time.
    pub world: Option<WorldId>,
    /// `i64::MAX` for the present.
    pub time_ms: i64,
}

pub struct FoundTerrain {
    /// As the audience knows it.
    pub world: Option<WorldId>,
    pub sheet: Option<ShownSheet>,
    /// The stretch around the time in which the instance ran one world.
    pub run: Window,
}

/// An instance's terrain, as it is stored.
struct Stored {
    atlas: Arc<Atlas>,
    /// Up to the present, which decides where a sheet is kept and what an erasure takes.
    worlds: Worlds,
}

impl Reader {
    pub async fn terrain(&self, wanted: &WantedTerrain) -> Result<FoundTerrain, Problem> {
        let (stored, worlds) = self.stored_and_worlds(&wanted.instance).await?;
        let world = self.named_world(wanted, &worlds)?.or(worlds.at(wanted.time_ms));
        let sheet = self.sheet_of(&stored, wanted, world).await?;
        let run = worlds.run_at(wanted.time_ms);
        Ok(FoundTerrain { world: world.map(|world| self.naming().shown(world)), sheet, run })
    }

    /// When a circle changed within a window: in the wanted world, or else in whichever ran.
    pub async fn changes(&self, wanted: &WantedTerrain, circle: Circle, window: Window) -> Result<Changes, Problem> {
        let (stored, worlds) = self.stored_and_worlds(&wanted.instance).await?;
        let (named, mut changes) = (self.named_world(wanted, &worlds)?, Changes::new(circle));
        let mut meant = Vec::from_iter(worlds.ids().map(Some));
        meant.sort();
        meant.dedup();
        for world in if named.is_some() || meant.is_empty() { vec![named] } else { meant } {
            let runs = if named.is_some() { vec![Window::ALL] } else { worlds.runs(world) };
            let windows = Vec::from_iter(runs.into_iter().filter_map(|run| run.intersection(window)));
            if !windows.is_empty()
                && let Some(sheet) = self.sheet_of(&stored, wanted, world).await?
            {
                changes = sheet.changes(changes, circle, &windows).await?;
            }
        }
        Ok(changes)
    }

    /// In how many places some erasures that go together would take a stored chunk, that no earlier one has.
    pub async fn chunks_under(&self, erasures: &[Erasure]) -> Result<u64, Problem> {
        let [Erasure { instance: Some(instance), .. }, ..] = erasures else { return Ok(0) };
        let atlas = self.history.terrain.latest_atlas(instance).await?;
        let (worlds, mut count) = (atlas.worlds(instance, self.reported_worlds(instance).await?), 0);
        for sheet in atlas.sheets_of(instance) {
            let windows = sheet.erased_by(erasures.iter(), &worlds, erasures);
            if !windows.is_empty()
                && let Some(shown) = self.show(&atlas, &worlds, sheet).await?
            {
                count += shown.chunks_within(&windows).await?;
            }
        }
        Ok(count)
    }

    /// The worlds are those that the audience knows of.
    async fn stored_and_worlds(&self, instance: &InstanceId) -> Result<(Stored, Worlds), Problem> {
        self.audience.refuse(instance)?;
        let atlas = self.history.terrain.recent_atlas(instance).await?;
        let reported = self.reported_worlds(instance).await?;
        let known = atlas.worlds_until(instance, reported.clone(), self.past().to_ms);
        Ok((Stored { worlds: atlas.worlds(instance, reported), atlas }, known))
    }

    fn named_world<'a>(&self, wanted: &WantedTerrain, worlds: &'a Worlds) -> Result<Option<&'a WorldId>, Problem> {
        match &wanted.world {
            Some(world) if worlds::is_named(world) => {
                self.naming().find(&wanted.instance, world, worlds.all()).map(Some)
            }
            Some(_) => Ok(worlds.ids().next_back()),
            None => Ok(None),
        }
    }

    async fn sheet_of(
        &self,
        Stored { atlas, worlds }: &Stored,
        WantedTerrain { instance, surface, .. }: &WantedTerrain,
        world: Option<&WorldId>,
    ) -> Result<Option<ShownSheet>, Problem> {
        let shown = Vec::from_iter(atlas.sheets_of(instance).iter().filter(|sheet| self.audience.has_sheet(sheet)));
        let surface = surface.among(shown.iter().map(|sheet| &sheet.place.surface)).clone();
        let place = atlas.home_of(SheetId { instance: instance.clone(), surface, world: world.cloned() }, worlds);
        match atlas.sheet(&place) {
            Some(sheet) => self.show(atlas, worlds, sheet).await,
            None => self.privacy().map(|_| None),
        }
    }

    /// The sheet as it will be once the compactor has applied the erasures that have been ordered.
    async fn show(&self, atlas: &Atlas, worlds: &Worlds, sheet: &Arc<Sheet>) -> Result<Option<ShownSheet>, Problem> {
        let (erased, history) = (atlas.due_in(sheet, worlds, &self.privacy()?.directives.erasures), &self.history);
        Ok(match erased[..] {
            _ if !self.audience.has_sheet(sheet) => None,
            [] => Some(ShownSheet::stored(sheet.clone(), self)),
            [Window::ALL] => None,
            _ => {
                let draft = history.terrain.draft(sheet, &erased).await?;
                draft.filter(|it| self.audience.has_sheet(&it.sheet)).map(|draft| ShownSheet::drafted(draft, self))
            }
        })
    }

    /// A new world reaches the catalog only minutes later, so this asks the partition's owner too. All audiences share
    /// the answer, so it is not delayed.
    async fn reported_worlds(&self, instance: &InstanceId) -> Result<Vec<(WorldId, i64)>, Problem> {
        let ask = async {
            let nothing = Filter { instance: Some(instance.clone()), window: Window::NEVER, ..Filter::ALL };
            let reader = self.history.reader(Audience::PUBLIC);
            let view = reader.view(nothing, Detail::Outline).await?;
            Ok(view.log_of(instance).unwrap_or_default().worlds.timeline())
        };
        let period = now_ms() / FRESH_FOR.as_millis() as i64;
        self.history.terrain.worlds.get_or_insert_async(&(instance.clone(), period), ask).await
    }
}
