//! One simulated player: what they decide to do, and when the game would report it.

use std::collections::VecDeque;

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use spoor_model::{Kind, Tick};

use super::{
    cluster::Instance,
    deed::{Deed, tinker},
    factory::{BASE, Factory, PLANETS, Site},
    route::{Gait, Route, Spot, diagonal_corner},
};

/// Players are sampled once a step.
pub const STEP_TICKS: u64 = 15;
pub const STEPS_PER_SECOND: u32 = (Tick::PER_SECOND / STEP_TICKS) as u32;
/// A player who stands still is reported this often.
const STANDING_REPORT_STEPS: u32 = 5 * STEPS_PER_SECOND;
/// Tiles per tick: bare, and with one to three exoskeletons.
const WALKING_SPEEDS: [f64; 4] = [0.15, 0.195, 0.24, 0.285];
pub const CAMERA_GAIT: Gait = Gait { top_speed: 0.8, acceleration: 0.05 };

/// What the game reports about a player.
#[derive(Debug, Clone, PartialEq)]
pub enum Report {
    Position { kind: Kind, planet: usize, place: Spot },
    SessionEnd(Kind),
    Deed { planet: usize, deed: Deed },
}

#[derive(Debug)]
enum Activity {
    Stand { steps: u32 },
    Tinker { steps: u32 },
    Move(Route),
    RemoteView { planet: usize, place: Spot, route: Route },
    Land { planet: usize },
    Leave,
    Away { steps: u32, next_instance: usize },
}

#[derive(Debug)]
pub struct Player {
    pub name: String,
    pub instance: usize,
    pub online: bool,
    planet: usize,
    /// The site that the player is at, or on the way to.
    site: usize,
    place: Spot,
    on_foot: Gait,
    plans: VecDeque<Activity>,
    steps_unreported: u32,
    rng: Xoshiro256PlusPlus,
    /// Decides what they build and remove, which so has no bearing on where they go.
    deeds: Xoshiro256PlusPlus,
}

impl Player {
    /// A player who is somewhere in the factory already.
    pub fn new(name: String, instance: usize, instances: &[Instance], seed: u64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let planet = if rng.random_bool(0.8) { 0 } else { rng.random_range(1..PLANETS.len()) };
        let sites = &instances[instance].factories[planet].sites;
        let site = if rng.random_bool(0.5) { BASE } else { rng.random_range(0..sites.len()) };
        Self {
            name,
            instance,
            online: false,
            planet,
            site,
            place: sites[site].crossing(&mut rng),
            on_foot: Gait::on_foot(WALKING_SPEEDS[rng.random_range(0..WALKING_SPEEDS.len())]),
            plans: VecDeque::new(),
            steps_unreported: 0,
            rng,
            deeds: Xoshiro256PlusPlus::seed_from_u64(!seed),
        }
    }

    /// Plays one step. The reports belong to the instance that the player is on afterwards.
    pub fn step(&mut self, instances: &[Instance], everyone: &[String], reports: &mut Vec<Report>) {
        if self.plans.is_empty() {
            self.decide(instances);
        }
        let Some(mut activity) = self.plans.pop_front() else { return };
        let mut moved = false;
        let finished = match &mut activity {
            Activity::Stand { steps } => {
                *steps -= 1;
                *steps == 0
            }
            Activity::Tinker { steps } => {
                *steps -= 1;
                if *steps == 0 {
                    reports.extend(self.tinker(everyone, self.planet, self.place, false));
                }
                *steps == 0
            }
            Activity::Move(route) => {
                route.advance(&mut self.place, STEP_TICKS);
                moved = true;
                route.is_finished()
            }
            Activity::RemoteView { planet, place, route } => {
                route.advance(place, STEP_TICKS);
                reports.push(Report::Position { kind: Kind::Camera, planet: *planet, place: *place });
                if route.is_finished() {
                    reports.extend(self.tinker(everyone, *planet, *place, true));
                    reports.push(Report::SessionEnd(Kind::Camera));
                }
                route.is_finished()
            }
            Activity::Land { planet } => {
                (self.planet, self.site, self.place) = (*planet, BASE, [0.0, 0.0]);
                true
            }
            Activity::Leave => {
                reports.extend(std::mem::take(&mut self.online).then_some(Report::SessionEnd(Kind::Player)));
                return;
            }
            Activity::Away { steps: 0, next_instance } => {
                if *next_instance != self.instance {
                    (self.instance, self.planet, self.site, self.place) = (*next_instance, 0, BASE, [0.0, 0.0]);
                }
                true
            }
            Activity::Away { steps, .. } => {
                *steps -= 1;
                return self.plans.push_front(activity);
            }
        };
        if !finished {
            self.plans.push_front(activity);
        }
        // The end of an activity is reported too, or a player who sets off would seem to have crept away earlier.
        self.steps_unreported += 1;
        if moved || finished || !self.online || self.steps_unreported >= STANDING_REPORT_STEPS {
            reports.push(Report::Position { kind: Kind::Player, planet: self.planet, place: self.place });
            (self.online, self.steps_unreported) = (true, 0);
        }
    }

    fn tinker(&mut self, everyone: &[String], planet: usize, place: Spot, remote: bool) -> Option<Report> {
        tinker(&self.name, everyone, place, remote, &mut self.deeds).map(|deed| Report::Deed { planet, deed })
    }

    fn decide(&mut self, instances: &[Instance]) {
        let factories = &instances[self.instance].factories;
        let factory = &factories[self.planet];
        // Players stay longer at the base than at an outpost, and longer on the home planet than on another.
        let trains = if self.site == BASE { 0.12 } else { 0.4 };
        let rockets = if self.planet == 0 { 0.025 } else { 0.15 };
        if self.rng.random_bool(trains) {
            self.take_train(factory);
        } else if self.site == BASE && self.rng.random_bool(rockets) {
            self.take_rocket(&factory.sites[BASE]);
        } else {
            match self.rng.random_range(0..200) {
                0..8 => self.drive(factory),
                8..20 => self.look_around(factories),
                20..24 => self.stand(30, 180),
                24 => self.leave(120, 900, self.instance),
                25 => {
                    let next_instance = self.rng.random_range(0..instances.len());
                    self.leave(3, 10, next_instance);
                }
                _ => self.work(&factory.sites[self.site]),
            }
        }
    }

    fn steps(&mut self, min_seconds: u32, max_seconds: u32) -> u32 {
        self.rng.random_range(min_seconds * STEPS_PER_SECOND..=max_seconds * STEPS_PER_SECOND).max(1)
    }

    fn stand(&mut self, min_seconds: u32, max_seconds: u32) {
        let steps = self.steps(min_seconds, max_seconds);
        self.plans.push_back(Activity::Stand { steps });
    }

    fn travel(&mut self, from: Spot, through: Vec<Spot>, gait: Gait) {
        self.plans.push_back(Activity::Move(Route::new(from, through, gait)));
    }

    /// Mostly along the aisles, and now and then straight across.
    fn walk_to(&mut self, goal: Spot) {
        let from = self.place;
        let corner = match self.rng.random_range(0..7) {
            0 => diagonal_corner(from, goal),
            1..4 => [from[0], goal[1]],
            _ => [goal[0], from[1]],
        };
        self.travel(from, vec![corner, goal], self.on_foot);
    }

    /// Walks to a block, potters about between its machines, and steps back into the aisle.
    fn work(&mut self, site: &Site) {
        let crossing = site.crossing(&mut self.rng);
        self.walk_to(crossing);
        let mut from = crossing;
        for stops_left in (0..self.rng.random_range(1..5)).rev() {
            let spread = if stops_left == 0 { 1.0 } else { 10.0 };
            let to = crossing.map(|middle| middle + self.rng.random_range(-spread..spread));
            self.travel(from, vec![diagonal_corner(from, to), to], self.on_foot);
            let steps = self.steps(0, 7);
            self.plans.push_back(Activity::Tinker { steps });
            from = to;
        }
    }

    fn take_train(&mut self, factory: &Factory) {
        self.walk_to(factory.sites[self.site].station);
        for _ in 0..self.rng.random_range(1..=3) {
            let site = &factory.sites[self.site];
            let track = &site.departures[self.rng.random_range(0..site.departures.len())];
            self.stand(2, 8);
            self.travel(site.station, track.points.clone(), Gait::TRAIN);
            self.site = track.destination;
        }
        self.stand(1, 3);
    }

    /// Drives to a neighbouring site, on the road beside the rails.
    fn drive(&mut self, factory: &Factory) {
        let site = &factory.sites[self.site];
        let track = &site.departures[self.rng.random_range(0..site.departures.len())];
        self.site = track.destination;
        self.walk_to(site.station);
        let mut road = track.road();
        road.push(factory.sites[self.site].station);
        self.travel(site.station, road, Gait::CAR);
        self.stand(1, 4);
    }

    fn take_rocket(&mut self, base: &Site) {
        let silo = base.crossing(&mut self.rng);
        self.walk_to(silo);
        self.stand(10, 25);
        let planet = if self.planet == 0 { self.rng.random_range(1..PLANETS.len()) } else { 0 };
        self.plans.push_back(Activity::Land { planet });
        self.stand(2, 5);
    }

    fn look_around(&mut self, factories: &[Factory]) {
        let planet = self.rng.random_range(0..factories.len());
        let sites = &factories[planet].sites;
        let site = &sites[self.rng.random_range(0..sites.len())];
        let place = site.crossing(&mut self.rng);
        let sights = (0..self.rng.random_range(3..10)).map(|_| site.crossing(&mut self.rng)).collect();
        self.plans.push_back(Activity::RemoteView { planet, place, route: Route::new(place, sights, CAMERA_GAIT) });
    }

    fn leave(&mut self, min_seconds: u32, max_seconds: u32, next_instance: usize) {
        self.stand(1, 5);
        let steps = self.steps(min_seconds, max_seconds);
        self.plans.extend([Activity::Leave, Activity::Away { steps, next_instance }]);
        self.stand(1, 5);
    }
}
