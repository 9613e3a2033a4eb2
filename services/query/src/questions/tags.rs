//! The tags of a surface at one time.

use std::sync::Arc;

use axum::http::StatusCode;
use spoor_api::tags::{self as api, Tags};
use spoor_datasets::{
    DatasetRecord, State,
    tags::{DATASET, Tag},
};
use spoor_model::{InstanceId, Surface, Window, WorldId};
use spoor_paths::Filter;
use spoor_runtime::Problem;

use crate::{
    limits::Turn,
    reading::{Place, Reader, View},
};

/// A world of an instance, and the times for which it ran. An instance that has named none has one without a name.
pub struct World {
    pub id: Option<WorldId>,
    pub runs: Vec<Window>,
}

impl World {
    /// The one that is `asked` for, or else those that ran in a window, of which there is at least one.
    pub fn find(
        view: &View,
        instance: &InstanceId,
        all: &[(WorldId, Window)],
        asked: Option<&WorldId>,
        window: Window,
    ) -> Result<Vec<Self>, Problem> {
        if asked.is_some() {
            let runs =
                view.runs_of(&Filter { instance: Some(instance.clone()), world: asked.cloned(), ..Filter::ALL })?;
            let id = all.iter().find(|(_, run)| runs.contains(run)).map(|(id, _)| id.clone());
            return Ok(vec![Self { id, runs }]);
        }
        let mut worlds = Vec::<Self>::new();
        for (id, _) in all.iter().filter(|(_, run)| run.overlaps(window)) {
            if worlds.iter().all(|known| known.id.as_ref() != Some(id)) {
                let runs = all.iter().filter(|(own, _)| own == id).map(|(_, run)| *run).collect();
                worlds.push(Self { id: Some(id.clone()), runs });
            }
        }
        Ok(if worlds.is_empty() { vec![Self { id: None, runs: vec![Window::ALL] }] } else { worlds })
    }
}

/// The answer without its list, and the state to make that of. The present is the time `i64::MAX`.
pub async fn standing(
    reader: &Reader,
    turn: &mut Turn<'_>,
    (instance, surface): (InstanceId, Surface),
    asked: Option<WorldId>,
    time_ms: i64,
) -> Result<(Tags, Arc<State>), Problem> {
    let filter = Filter { instance: Some(instance.clone()), surface: Some(surface.clone()), ..Filter::ALL };
    let records = reader.records(DATASET, filter).await?;
    let (view, moment) = (records.view(), Window::at(time_ms));
    let World { id, runs } =
        World::find(view, &instance, &view.world_runs(&instance), asked.as_ref(), moment)?.remove(0);
    let surface = surface.among(records.places_with_state().map(|place| place.surface));

    // A world that is asked for by name stays as it was left while others run.
    let holds = runs.iter().copied().find(|run| run.overlaps(moment) && asked.is_none()).unwrap_or(Window::ALL);
    let (mut state, mut until_ms) = (Arc::default(), holds.to_ms.checked_add(1));
    if let Some(story) = records.story(Place { instance: &instance, surface }, &runs) {
        state = story.state_at(turn, time_ms).await?;
        if time_ms < holds.to_ms {
            until_ms = story.first_ms(turn, Window { from_ms: time_ms + 1, ..holds }).await?.or(until_ms);
        }
    }
    let State { since_ms, is_truncated: truncated, .. } = *state;
    let since_ms = since_ms.max(Some(holds.from_ms).filter(|from_ms| *from_ms > i64::MIN));
    Ok((Tags { world_id: id, tags: Vec::new(), since_ms, until_ms, truncated, coverage: records.coverage() }, state))
}

/// A record that puts a tag, as an answer lists it.
pub fn listed(record: &DatasetRecord, names_author: bool) -> Result<api::Tag, Problem> {
    let tag = Tag::of(record).map_err(|error| {
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, format_args!("a stored tag cannot be read: {error}"))
    })?;
    Ok(api::Tag {
        tag_id: tag.id.into(),
        x: tag.point[0],
        y: tag.point[1],
        text: tag.text.into(),
        label: tag.label(),
        icon: tag.icon.map(String::from),
        player_id: record.other.clone().filter(|_| names_author),
        time_ms: record.time_ms,
    })
}
