//! Tests the rail planner on the demo's terrain, whose shores and factories are less tidy than any that a test draws.

use std::collections::HashSet;

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use spoor_rail::{
    Budget, Direction, Ends, Geometry, Ground, Limits, Line, Mode, Move, NoLine, Patch, PatchId, Planner, Progress,
};

use crate::{
    demo::CLUSTER,
    terrain::{ChunkPlace, Terrain},
};

/// Those of a server.
const LIMITS: Limits = Limits { nodes: 2_000_000, bytes: 32 << 20 };
/// Curves with this many tiles of straight rail between them are separate bends.
const APART: f64 = 20.0;

struct Planet {
    terrain: Terrain,
    charted: HashSet<ChunkPlace>,
    ground: Ground,
}

impl Planet {
    fn patch(&self, id: PatchId) -> Patch {
        let mut rows = [0; _];
        for [right, down] in [[0, 0], [1, 0], [0, 1], [1, 1]] {
            let chunk = [2 * id.x + right as i32, 2 * id.y + down as i32];
            let blocked = if self.charted.contains(&chunk) { self.terrain.paint(chunk, 0).blocked } else { [true; _] };
            for (index, is_blocked) in blocked.into_iter().enumerate() {
                rows[32 * down + index / 32] |= u64::from(is_blocked) << (63 - 32 * right - index % 32);
            }
        }
        rows
    }

    fn plan(&mut self, ends: Ends) -> Result<Line, NoLine> {
        let mut planner = Planner::new(ends, self.ground.clone(), LIMITS);
        loop {
            match planner.step(Budget::default()) {
                Progress::Searching => {}
                Progress::Needs(id) => {
                    let patch = self.patch(id);
                    planner.learn(id, &patch);
                    self.ground.learn(id, &patch);
                }
                Progress::Done(outcome) => return outcome,
            }
        }
    }
}

/// The most curves in a row that each undo the one just before. Changing lanes takes two.
fn longest_zigzag(line: &Line) -> usize {
    let (mut longest, mut run, mut last, mut straight) = (0, 0, Move::Straight, 0.0);
    for (_, piece) in line.pieces() {
        if piece.turn == Move::Straight {
            straight += piece.length;
        } else {
            run = if piece.turn != last && straight < APART { run + 1 } else { 1 };
            (longest, last, straight) = (longest.max(run), piece.turn, 0.0);
        }
    }
    longest
}

#[test]
fn random_lines_on_the_demos_terrain_have_no_run_of_alternating_curves() {
    let terrain = Terrain::new(0, &CLUSTER.instances().next().unwrap().factories[0]);
    let chunks = terrain.charted();
    let mut planet = Planet { terrain, charted: chunks.iter().copied().collect(), ground: Ground::unknown() };
    for geometry in Geometry::all() {
        let (mut rng, mut lines) = (Xoshiro256PlusPlus::seed_from_u64(1), 0);
        while lines < 25 {
            let [from, to] = [(); 2].map(|()| {
                chunks[rng.random_range(0..chunks.len())]
                    .map(|chunk| f64::from(chunk * 32) + rng.random_range(0.0..32.0))
            });
            let [heading, arrival] = [(); 2].map(|()| Direction::new(2 * rng.random_range(0..8)));
            let mode = if lines % 2 == 0 { Mode::Free } else { Mode::Ghost(arrival) };
            match planet.plan(Ends::snap(geometry, from, heading, to, mode).unwrap()) {
                Ok(line) => {
                    assert!(longest_zigzag(&line) <= 2, "{geometry:?} from {} to {}", line.start(), line.end());
                    lines += 1;
                }
                Err(NoLine::StartBlocked | NoLine::StartShutIn | NoLine::GoalBlocked | NoLine::GoalShutIn) => {}
                Err(why) => panic!("{geometry:?} from {from:?} {heading} to {to:?} {mode:?}: {why}"),
            }
        }
    }
}
