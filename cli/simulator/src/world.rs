//! A simulated cluster at play. It has no I/O and no clock, and the same seeds always give the same events.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use spoor_api::events::{Action, Heartbeat, Position, Posted, SessionEnd};
use spoor_model::{Kind, Tick};

use super::{
    cluster::{Cluster, Instance},
    factory::PLANETS,
    player::{Player, Report, STEP_TICKS, STEPS_PER_SECOND},
};

pub const STEP_MS: i64 = 1000 / STEPS_PER_SECOND as i64;
const HEARTBEAT_STEPS: u64 = 10 * STEPS_PER_SECOND as u64;
/// Game time starts from wall time modulo this, so that one run's ticks follow on from the last one's.
const SAVE_LIFETIME_MS: i64 = 90 * 86_400_000;

#[derive(Debug)]
pub struct World {
    instances: Vec<Instance>,
    players: Vec<Player>,
    names: Vec<String>,
    first_tick: u64,
    steps: u64,
}

impl World {
    /// The cluster at `start_ms`. Each `story` has the same players do different things on the same maps.
    pub fn new(cluster: Cluster, story: u64, start_ms: i64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(!cluster.seed);
        let instances = Vec::from_iter(cluster.instances());
        let players =
            Vec::from_iter(cluster.names().enumerate().map(|(index, name)| {
                Player::new(name, index % instances.len(), &instances, rng.random::<u64>() ^ story)
            }));
        Self { instances, players, names: cluster.names().collect(), first_tick: tick_at(start_ms), steps: 0 }
    }

    fn tick(&self) -> u64 {
        self.first_tick + self.steps * STEP_TICKS
    }

    /// Plays the next step, which happens at `time_ms`.
    pub fn step(&mut self, time_ms: i64, mut emit: impl FnMut(&Posted)) {
        let tick = self.tick();
        let mut reports = Vec::new();
        for player in &mut self.players {
            player.step(&self.instances, &self.names, &mut reports);
            for report in reports.drain(..) {
                emit(&describe(&player.name, &self.instances[player.instance], report, time_ms, tick));
            }
        }
        if self.steps.is_multiple_of(HEARTBEAT_STEPS) {
            let mut online = vec![0; self.instances.len()];
            for player in &self.players {
                online[player.instance] += u32::from(player.online);
            }
            for (instance, online) in self.instances.iter().zip(online) {
                emit(&Posted::Heartbeat(Heartbeat {
                    instance_id: Some(instance.id.clone()),
                    time_ms: Some(time_ms),
                    instance_name: Some(instance.name.clone()),
                    world_id: Some(instance.world_id.clone()),
                    online: Some(online),
                    actions: Some(true),
                    ..Heartbeat::default()
                }));
            }
        }
        self.steps += 1;
    }

    /// Everyone leaves.
    pub fn close(self, time_ms: i64, mut emit: impl FnMut(&Posted)) {
        for player in self.players.iter().filter(|player| player.online) {
            let instance = &self.instances[player.instance];
            emit(&describe(&player.name, instance, Report::SessionEnd(Kind::Player), time_ms, self.tick()));
        }
    }
}

/// The game time at which play that begins at `time_ms` begins.
pub fn tick_at(time_ms: i64) -> u64 {
    Tick::from_wall_time(time_ms % SAVE_LIFETIME_MS).get()
}

/// A report as an event.
pub fn describe(player: &str, instance: &Instance, report: Report, time_ms: i64, tick: u64) -> Posted {
    let (player_id, instance_id) = (player.to_owned(), Some(instance.id.clone()));
    let (time_ms, tick) = (Some(time_ms), Some(tick));
    match report {
        Report::Position { kind, planet, place } => {
            // The game keeps positions in 256ths of a tile.
            let [x, y] = place.map(|tiles| (tiles * 256.0).round() / 256.0);
            let (surface, kind) = (PLANETS[planet].to_owned(), Some(kind));
            Posted::Position(Position { player_id, instance_id, surface, x, y, tick, sec: None, time_ms, kind })
        }
        Report::SessionEnd(kind) => {
            Posted::SessionEnd(SessionEnd { player_id, instance_id, time_ms, kind: Some(kind) })
        }
        Report::Deed { planet, deed } => Posted::Action(Action {
            player_id,
            instance_id,
            surface: PLANETS[planet].to_owned(),
            action: deed.action.to_owned(),
            target: Some(deed.target.to_owned()),
            count: Some(deed.count),
            x: deed.place[0],
            y: deed.place[1],
            area: deed.area(),
            owner: deed.owner,
            remote: deed.remote.then_some(true),
            tick,
            time_ms,
        }),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, HashSet};

    use serde_json::Value;

    use super::*;

    fn play(seed: u64, minutes: i64) -> Vec<Value> {
        let mut world = World::new(Cluster { players: 8, instances: 3, seed }, 0, 0);
        let mut events = Vec::new();
        let mut keep = |event: &Posted| events.push(serde_json::to_value(event).unwrap());
        for time_ms in (0..minutes * 60_000).step_by(STEP_MS as usize) {
            world.step(time_ms, &mut keep);
        }
        world.close(minutes * 60_000, keep);
        events
    }

    #[test]
    fn a_seed_decides_everything() {
        assert_eq!(play(1, 1), play(1, 1));
        assert_ne!(play(1, 1), play(2, 1));
    }

    #[test]
    fn players_build_more_than_they_remove_and_remove_mostly_their_own() {
        let events = play(3, 30);
        assert!(events.iter().filter(|it| it["type"] == "heartbeat").all(|it| it["actions"] == true));
        let sum = |counts: fn(&Value) -> bool| -> u64 {
            events
                .iter()
                .filter(|it| it["type"] == "action" && counts(it))
                .map(|it| it["count"].as_u64().unwrap())
                .sum()
        };
        let (built, removed) = (sum(|it| it["action"] == "built"), sum(|it| it["action"] != "built"));
        let own = sum(|it| it["owner"] == it["playerId"]);
        assert!(built > removed && removed > own && own > removed * 4 / 5, "{built} {removed} {own}");
        assert!(sum(|it| it["remote"] == true) > 0);
    }

    #[test]
    fn players_are_sampled_as_the_game_samples_them_and_all_leave() {
        let events = play(3, 60);
        let mut last = HashMap::new();
        let mut places = HashSet::new();
        for event in events.iter().filter(|event| event["kind"] == "player") {
            let before = last.remove(&event["playerId"]);
            if event["type"] == "sessionEnd" {
                assert!(before.is_some(), "{event} ends no session");
                continue;
            }
            last.insert(&event["playerId"], event);
            places.insert((&event["playerId"], &event["instanceId"], &event["surface"]));
            let Some(before) = before else { continue };
            assert_eq!(before["instanceId"], event["instanceId"]);
            let change = |field: &str| event[field].as_f64().unwrap() - before[field].as_f64().unwrap();
            let tiles = change("x").hypot(change("y"));
            assert!(change("tick") <= if tiles > 0.0 { 15.0 } else { 300.0 }, "{before} {event}");
            assert!(tiles < 18.1 || before["surface"] != event["surface"], "{before} {event}");
        }
        assert!(last.is_empty());
        assert!(places.len() > 12, "players travel");
        assert!(events.iter().any(|event| event["kind"] == "camera"));
    }
}
