//! The names by which an asker knows worlds, and the time that a world stands for.
//!
//! The game's side of version 0.1 named a world `<seed>-<tick>`, and a save keeps its name. The seed would tell a
//! player where everything lies, so below `admin` such a world has a public id instead. That is a keyed hash, since a
//! plain one of 32 bits could be searched for.

use std::ops::Range;

use axum::http::StatusCode;
use spoor_api::history::World;
use spoor_model::{InstanceId, InstanceLog, Window, WorldId};
use spoor_paths::Filter;
use spoor_privacy::NameHash;
use spoor_runtime::Problem;
use spoor_terrain::Worlds;

const LATEST: &str = "latest";

/// How worlds are named to one asker.
pub struct Naming {
    /// The deployment's.
    pub secret: String,
    pub knows_seeds: bool,
}

impl Naming {
    /// The public id, if the world's own holds a seed.
    fn public(&self, world: &WorldId) -> Option<WorldId> {
        let is_number = |text: &str| text.parse::<u64>().is_ok_and(|number| number.to_string() == text);
        let (seed, tick) = world.as_str().split_once('-')?;
        if !(is_number(seed) && is_number(tick) && seed.parse::<u32>().is_ok()) {
            return None;
        }
        let hash = String::from(NameHash::of_spelling(&format!("{} {world}", self.secret)));
        format!("w{}", &hash[..12]).parse().ok()
    }

    /// What the asker is told.
    pub fn shown(&self, world: &WorldId) -> WorldId {
        self.public(world).filter(|_| !self.knows_seeds).unwrap_or_else(|| world.clone())
    }

    /// An instance's worlds, as the asker is told of them. Their surfaces are left for others to fill in.
    pub fn worlds(&self, log: &InstanceLog) -> Vec<World> {
        let timeline = log.worlds.timeline();
        let ends = timeline.iter().skip(1).map(|(_, from_ms)| Some(*from_ms)).chain([None]);
        let world = |((id, from_ms), to_ms): (&(_, i64), _)| {
            let public_id = self.public(id).filter(|_| self.knows_seeds);
            World {
                world_id: self.shown(id),
                public_id,
                from_ms: *from_ms,
                to_ms,
                surfaces: Vec::new(),
                charted: Vec::new(),
            }
        };
        timeline.iter().zip(ends).map(world).collect()
    }

    /// The one of an instance's `known` worlds that the asker means. A guess at a seed is never confirmed.
    pub fn find<'a>(
        &self,
        instance: &InstanceId,
        asked: &WorldId,
        mut known: impl Iterator<Item = &'a WorldId> + Clone,
    ) -> Result<&'a WorldId, Problem> {
        let all = known.clone();
        known.find(|world| self.shown(world) == *asked || self.public(world).as_ref() == Some(asked)).ok_or_else(|| {
            let known: Vec<_> = all.map(|world| format!("`{}`", self.shown(world))).collect();
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            let detail = format_args!("instance `{instance}` has no world `{asked}`; it has reported {known}");
            Problem::new(StatusCode::NOT_FOUND, detail)
        })
    }

    /// The parts of the filter's window in which its world ran, in order. `log` is its instance's.
    pub fn runs(&self, filter: &Filter, log: Option<&InstanceLog>) -> Result<Vec<Window>, Problem> {
        let (Some(instance), Some(world)) = (&filter.instance, &filter.world) else { return Ok(vec![filter.window]) };
        let worlds = Worlds::reported(log.map(|log| log.worlds.timeline()).unwrap_or_default());
        let meant =
            if is_named(world) { Some(self.find(instance, world, worlds.ids())?) } else { worlds.ids().next_back() };
        Ok(worlds.runs(meant).into_iter().filter_map(|run| filter.window.intersection(run)).collect())
    }
}

/// Each of an instance's worlds with the time of its run. The first also has all time before it.
pub fn with_times(worlds: &[World]) -> Vec<(WorldId, Window)> {
    let run = |(place, world): (usize, &World)| {
        let from_ms = if place == 0 { i64::MIN } else { world.from_ms };
        (world.world_id.clone(), Window { from_ms, to_ms: world.to_ms.map_or(i64::MAX, |next_ms| next_ms - 1) })
    };
    worlds.iter().enumerate().map(run).collect()
}

/// The places of those among the runs of [`with_times`] that a window touches.
pub fn touched(runs: &[(WorldId, Window)], window: Window) -> Range<usize> {
    let first = runs.partition_point(|(_, run)| run.to_ms < window.from_ms);
    first..runs.partition_point(|(_, run)| run.from_ms <= window.to_ms)
}

/// Whether it is an id, and not the word for the latest.
pub fn is_named(world: &WorldId) -> bool {
    world.as_str() != LATEST
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_id_with_a_seed_gets_a_public_one_which_differs_between_deployments() {
        let public =
            |secret: &str, id: &str| Naming { secret: secret.into(), knows_seeds: false }.public(&id.parse().unwrap());
        for id in ["a81f", "2026-01", "1790000000000-5", "7-x", "1-2-3"] {
            assert_eq!(public("one", id), None, "{id}");
        }
        for id in ["0-0", "4294967295-216000"] {
            assert!(public("one", id).is_some() && public("one", id) != public("other", id), "{id}");
        }
    }
}
