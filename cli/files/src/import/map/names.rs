//! What the name of a file of tiles or tags says. Both its surface and its force may hold underscores.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, ensure};
use spoor_model::{InstanceId, Surface};
use spoor_terrain::CHUNK_COORDINATES;

use super::tiles::CHUNKS;

pub const TILES_END: &str = ".bin";
pub const TAGS_END: &str = "_chart_tags.json";
pub const USUAL_FORCE: &str = "player";

#[derive(Debug, Clone, PartialEq)]
pub struct Name {
    pub instance: InstanceId,
    /// `<surface>_<force>`.
    middle: String,
    /// The x and y of a file of tiles.
    pub tile: Option<[i32; 2]>,
}

impl Name {
    pub fn of(file_name: &str) -> Result<Self> {
        let (stem, form) = match file_name.strip_suffix(TAGS_END) {
            Some(stem) => (Some((stem, None)), "_chart_tags.json, as in 7_nauvis_player_chart_tags.json"),
            None => (without_tile(file_name), "_<x>_<y>.bin, as in 7_nauvis_player_-1_0.bin"),
        };
        let parts = stem.and_then(|(stem, tile)| Some((stem.split_once('_')?, tile)));
        let parts = parts.filter(|((_, middle), _)| splits(middle).next().is_some());
        let ((instance, middle), tile) =
            parts.with_context(|| format!("its name must be <instance>_<surface>_<force>{form}"))?;
        let is_on_map = |axis: &i32| CHUNK_COORDINATES.contains(&axis.saturating_mul(CHUNKS as i32));
        ensure!(tile.iter().flatten().all(is_on_map), "the x and y in its name lie outside any map");
        let instance = InstanceId::new(instance).map_err(|error| anyhow!("the instance in its name {error}"))?;
        Ok(Self { instance, middle: middle.into(), tile })
    }

    /// Sorts an instance's tiles so that neighbours follow each other, since they share the coarser levels.
    pub fn rank(&self) -> (String, Option<u64>) {
        let bit = |axis: i32, place: u32| u64::from(axis as u32 >> place & 1);
        let woven = |[x, y]: [i32; 2]| (0..32).map(|it| (bit(x, it) | bit(y, it) << 1) << (2 * it)).sum();
        (self.middle.clone(), self.tile.map(woven))
    }
}

fn without_tile(file_name: &str) -> Option<(&str, Option<[i32; 2]>)> {
    let (rest, y) = file_name.strip_suffix(TILES_END)?.rsplit_once('_')?;
    let (stem, x) = rest.rsplit_once('_')?;
    Some((stem, Some([x.parse().ok()?, y.parse().ok()?])))
}

/// Each way to read it as a surface and a force.
fn splits(middle: &str) -> impl Iterator<Item = (&str, &str)> {
    let splits = middle.match_indices('_').map(|(at, _)| (&middle[..at], &middle[at + 1..]));
    splits.filter(|(surface, force)| !surface.is_empty() && !force.is_empty())
}

/// The surfaces and forces that an instance is known to have.
#[derive(Debug)]
pub struct Known {
    pub surfaces: BTreeSet<String>,
    pub forces: BTreeSet<String>,
}

impl Default for Known {
    fn default() -> Self {
        Self { surfaces: BTreeSet::new(), forces: [USUAL_FORCE, "enemy", "neutral"].map(String::from).into() }
    }
}

impl Known {
    /// Learns from a name that can be read in only one way.
    pub fn learn(&mut self, name: &Name) {
        if let [(surface, force)] = Vec::from_iter(splits(&name.middle))[..] {
            self.surfaces.insert(surface.into());
            self.forces.insert(force.into());
        }
    }

    /// A name's surface and force. Where neither is known, the force has no underscore, as the plugin assumes.
    pub fn split(&self, name: &Name) -> Result<(Surface, String)> {
        let rank = |(surface, force): &(&str, &str)| (self.forces.contains(*force), self.surfaces.contains(*surface));
        let (surface, force) = splits(&name.middle).max_by_key(rank).context("its name has no force")?;
        Ok((Surface::new(surface).map_err(|error| anyhow!("the surface in its name {error}"))?, force.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn underscores_go_to_the_surface_unless_other_files_know_better() {
        let mut known = Known::default();
        known.learn(&Name::of("-5_nauvis_red_0_0.bin").unwrap());
        known.forces.insert("team_b".into());
        for (middle, surface, force) in [
            ("my_surface_2_player", "my_surface_2", "player"),
            ("nauvis_orbit_red", "nauvis_orbit", "red"),
            ("nauvis_team_a", "nauvis", "team_a"),
            ("far_away_team_b", "far_away", "team_b"),
            ("far_away_blue", "far_away", "blue"),
        ] {
            let name = Name::of(&format!("-5_{middle}_-1_2.bin")).unwrap();
            assert_eq!((name.instance.as_str(), name.tile), ("-5", Some([-1, 2])));
            assert_eq!(known.split(&name).unwrap(), (surface.parse().unwrap(), force.into()));
        }
    }

    #[test]
    fn a_name_that_lacks_a_part_is_refused() {
        for name in
            ["7_nauvis_0_0.bin", "7_a_b_0_0 (1).bin", "7_a_b_0_99999.bin", "7_a_chart_tags.json", "_a_b_0_0.bin"]
        {
            assert!(Name::of(name).is_err(), "{name}");
        }
    }
}
