//! The demo's griefing incident. A newcomer deconstructs two blocks of other players' assemblers from remote view. Next
//! to them, a decoy with a worse name mines even more, all of it their own, and a dozen others walk by.
//!
//! The cast is none of the cluster's usual players, so that nobody is in two places at once.

use spoor_api::{events::Posted, time};
use spoor_model::Kind;

use crate::{
    cluster::Instance,
    deed::Deed,
    player::{CAMERA_GAIT, Report, STEP_TICKS},
    route::{Gait, Route, Spot},
    world::{STEP_MS, describe, tick_at},
};

const MINUTE_MS: i64 = 60_000;
/// The incident is on a multiple of `ROUND_MS`, and at least `AGE_MS` before the first start.
pub const ROUND_MS: i64 = 5 * MINUTE_MS;
pub const AGE_MS: i64 = 40 * MINUTE_MS;
const GRIEFER: &str = "marlow";
const DECOY: &str = "Demolisher";
const PASSERS_BY: [&str; 12] =
    ["aiko", "basil", "cleo", "dmitri", "elsa", "farid", "gus", "hanne", "ivo", "jade", "koen", "lotte"];
const SPAWN: Spot = [0.0, 0.0];
/// In the aisle between the two blocks. Every home base has assemblers in those, and in the two south of them.
const SCENE: Spot = [48.0, 36.0];
const BLOCK_SIZE: Spot = [21.0, 20.0];
/// The middle of each block that is wrecked, and whose it is.
const WRECKED: [(Spot, &str); 2] = [([36.5, 36.0], "ada"), ([60.5, 36.0], "gearhead")];
const IN_A_WRECKED_BLOCK: [(&str, u32); 3] =
    [("assembling-machine-2", 10), ("fast-inserter", 30), ("transport-belt", 120)];
const DECOYS_BLOCKS: [Spot; 2] = [[36.5, 60.0], [60.5, 60.0]];
const IN_A_DECOYS_BLOCK: [(&str, u32); 3] = [("assembling-machine-1", 20), ("inserter", 40), ("transport-belt", 140)];

/// When the incident happens in a demo that is first started at `now_ms`: on a round minute, and long enough ago that
/// the hour around it is over.
pub fn time_before(now_ms: i64) -> i64 {
    now_ms - now_ms % ROUND_MS - AGE_MS
}

/// What a player writes in the chat. It has a date and a zone, so that it stays true whenever and wherever it is read.
pub fn report(instance: &Instance, time_ms: i64) -> String {
    let ([x, y], server) = (SCENE, &instance.name);
    let minute = time::spell(time_ms)[..16].replace('T', " ");
    format!("someone wrecked our assemblers at [gps={x},{y}] on {server} around {minute} UTC, who did that??")
}

/// All that the cast does, from two hours before `time_ms` to half an hour after it, in order.
pub fn events(instance: &Instance, time_ms: i64) -> Vec<Posted> {
    let mut events = Vec::new();
    let mut play = |name: &str, minutes: i64, part: &dyn Fn(&mut Actor)| {
        let time_ms = time_ms + minutes * MINUTE_MS;
        let mut actor = Actor { name, instance, time_ms, place: SPAWN, events: &mut events };
        actor.stand(2);
        part(&mut actor);
        actor.tell(Report::SessionEnd(Kind::Player));
    };
    play(GRIEFER, -3, &grief);
    play(DECOY, -120, &|decoy| work_on_own_blocks(decoy, "built", None));
    play(DECOY, 0, &|decoy| work_on_own_blocks(decoy, "mined", Some(DECOY)));
    for (index, name) in (0..).zip(PASSERS_BY) {
        let aisle = if index % 2 == 0 { 24.0 } else { 48.0 };
        let errand = |walker: &mut Actor| {
            walker.walk(&[[24.0, 0.0], [24.0, aisle], [120.0, aisle]]);
            walker.stand(40);
            walker.walk(&[[72.0, aisle], [72.0, 0.0], SPAWN]);
        };
        play(name, -119 + index, &errand);
        play(name, -15 + 3 * index, &errand);
    }
    events.sort_by_key(|(time_ms, _)| *time_ms);
    events.into_iter().map(|(_, event)| event).collect()
}

/// The griefer never leaves the spawn.
fn grief(griefer: &mut Actor) {
    griefer.stand(240);
    let mut camera = SPAWN;
    for (block, owner) in WRECKED {
        griefer.look(&mut camera, block, 4);
        for things in IN_A_WRECKED_BLOCK {
            griefer.tell(Report::Deed { planet: 0, deed: deed("deconstructed", things, block, Some(owner)) });
        }
        griefer.look(&mut camera, block, 3);
    }
    griefer.tell(Report::SessionEnd(Kind::Camera));
    griefer.stand(20);
}

fn work_on_own_blocks(decoy: &mut Actor, action: &'static str, owner: Option<&str>) {
    decoy.walk(&[[24.0, 0.0], [24.0, 60.0]]);
    for block in DECOYS_BLOCKS {
        decoy.walk(&[block]);
        for things in IN_A_DECOYS_BLOCK {
            decoy.stand(30);
            decoy.tell(Report::Deed { planet: 0, deed: deed(action, things, block, owner) });
        }
    }
    decoy.walk(&[[72.0, 60.0], [72.0, 0.0]]);
}

fn deed(action: &'static str, (target, count): (&'static str, u32), block: Spot, owner: Option<&str>) -> Deed {
    let (owner, remote) = (owner.map(str::to_owned), action == "deconstructed");
    Deed { action, target, count, place: block, size: BLOCK_SIZE, owner, remote }
}

/// One session of one of the cast, on the home planet.
struct Actor<'a> {
    name: &'a str,
    instance: &'a Instance,
    time_ms: i64,
    place: Spot,
    events: &'a mut Vec<(i64, Posted)>,
}

impl Actor<'_> {
    fn tell(&mut self, report: Report) {
        let event = describe(self.name, self.instance, report, self.time_ms, tick_at(self.time_ms));
        self.events.push((self.time_ms, event));
    }

    fn pass(&mut self, ms: i64) {
        self.time_ms += ms;
        self.tell(Report::Position { kind: Kind::Player, planet: 0, place: self.place });
    }

    fn stand(&mut self, seconds: i64) {
        (0..seconds).for_each(|_| self.pass(1000));
    }

    fn walk(&mut self, through: &[Spot]) {
        let mut route = Route::new(self.place, through.to_vec(), Gait::on_foot(0.15));
        while !route.is_finished() {
            route.advance(&mut self.place, STEP_TICKS);
            self.pass(STEP_MS);
        }
    }

    /// Moves the remote view to `sight`, and rests there.
    fn look(&mut self, camera: &mut Spot, sight: Spot, seconds: i64) {
        let mut route = Route::new(*camera, vec![sight], CAMERA_GAIT);
        let mut rest_ms = seconds * 1000;
        while rest_ms > 0 {
            route.advance(camera, STEP_TICKS);
            self.pass(STEP_MS);
            self.tell(Report::Position { kind: Kind::Camera, planet: 0, place: *camera });
            rest_ms -= if route.is_finished() { STEP_MS } else { 0 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{demo::CLUSTER, route::distance, terrain::Terrain};

    const TIME_MS: i64 = 1_790_000_100_000;

    fn home() -> Instance {
        CLUSTER.instances().next().unwrap()
    }

    #[test]
    fn the_report_names_the_place_and_the_time_for_good() {
        assert_eq!(
            report(&home(), time_before(TIME_MS + 12_345)),
            "someone wrecked our assemblers at [gps=48,36] on Main Bus around 2026-09-21 13:35 UTC, who did that??"
        );
    }

    #[test]
    fn the_cast_is_new_and_the_victims_are_not() {
        let usual = Vec::from_iter(CLUSTER.names());
        let is_usual = |name: &str| usual.iter().any(|it| it.eq_ignore_ascii_case(name));
        assert!(![GRIEFER, DECOY].into_iter().chain(PASSERS_BY).any(is_usual));
        assert!(WRECKED.iter().all(|(_, owner)| is_usual(owner)));
    }

    #[test]
    fn the_terrain_shows_a_factory_where_the_griefer_only_looks() {
        let home = home();
        let terrain = Terrain::new(0, &home.factories[0]);
        for block in WRECKED.map(|(block, _)| block).into_iter().chain(DECOYS_BLOCKS) {
            let [x, y] = block.map(|tiles| tiles as i32);
            let is_built =
                |x: i32, y: i32| terrain.paint([x >> 5, y >> 5], 0).blocked[((y & 31) * 32 + (x & 31)) as usize];
            let built = (-10..=10).filter(|east| is_built(x + east, y - 1)).count();
            assert!(built >= 10, "{built} tiles across {block:?}");
        }
        for event in events(&home, TIME_MS) {
            if let Posted::Position(it) = event
                && (it.player_id.as_str(), it.kind) == (GRIEFER, Some(Kind::Player))
            {
                assert!(distance([it.x, it.y], SCENE) > 50.0);
            }
        }
    }
}
