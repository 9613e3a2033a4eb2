//! The visits to a circle on any number of instances.

use std::collections::BTreeMap;

use spoor_model::{InstanceId, Surface, Window};
use spoor_paths::{Circle, Piece};

use super::{
    cursor::Cursor,
    near::{MAX_PARTS, Visits},
    scan::{Overflow, Question},
    suspects::{Suspects, WorldRuns},
};
use crate::reading::{BlockId, Listed, Place};

pub struct Passers {
    surface: Option<Surface>,
    circle: Circle,
    window: Window,
    worlds: WorldRuns,
    visits: BTreeMap<InstanceId, Visits>,
    parts: usize,
}

impl Passers {
    pub fn new(surface: Option<Surface>, circle: Circle, window: Window, worlds: WorldRuns) -> Self {
        Self { surface, circle, window, worlds, visits: BTreeMap::new(), parts: 0 }
    }

    /// The players who came, and the holes in each instance's paths.
    pub fn finish(self) -> Result<(Suspects, BTreeMap<InstanceId, Vec<Window>>), Overflow> {
        let (mut suspects, mut holes) = (Suspects::new(self.worlds), BTreeMap::new());
        for (instance, mut visits) in self.visits {
            holes.insert(instance.clone(), visits.take_holes());
            for (player, surface, passage) in visits.all() {
                suspects.visited(&player, Place { instance: &instance, surface: &surface }, self.circle, passage)?;
            }
        }
        Ok((suspects, holes))
    }
}

impl Question for Passers {
    const ADVICE: &str = Visits::ADVICE;

    fn note(&mut self, listed: &Listed<'_>) {
        let instance = listed.place.instance;
        let visits = self.visits.entry(instance.clone()).or_insert_with(|| {
            let worlds = self.worlds.get(instance).cloned().unwrap_or_default();
            Visits::new(self.surface.clone(), self.circle, self.window, worlds, Cursor::FIRST)
        });
        visits.note(listed);
    }

    fn wanted(&mut self) -> Vec<BlockId> {
        self.visits.values_mut().flat_map(Visits::wanted).collect()
    }

    fn memory_bytes(&self, points: usize) -> usize {
        self.visits.values().next().map_or(0, |any| any.memory_bytes(points))
    }

    fn add(&mut self, place: Place<'_>, piece: &Piece) -> Result<(), Overflow> {
        let Some(visits) = self.visits.get_mut(place.instance) else { return Ok(()) };
        let before = visits.part_count();
        visits.add(place, piece)?;
        self.parts += visits.part_count() - before;
        if self.parts > MAX_PARTS {
            return Err(Overflow(format!("it finds over {MAX_PARTS} visits")));
        }
        Ok(())
    }
}
