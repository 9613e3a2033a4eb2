//! A seeded player who walks, turns, stands, and now and then is frozen by an autosave.

use std::f64::consts::FRAC_PI_4;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::{Sample, now_ms};

const TICKS_PER_SAMPLE: u64 = 15;

/// An endless walk, sampled four times a game second. The player's name is the seed, so a failure that
/// names the player can be repeated.
pub struct Walker {
    /// The latest sample. A test changes it to teleport the player or to move a clock.
    pub at: Sample,
    random: StdRng,
    step: [f64; 2],
    steps_left: u32,
}

impl Walker {
    /// A player on `nauvis` whose walk began a day ago: too late to be live, and with room for a long past.
    pub fn new(player: &str, instance: &str) -> Self {
        let seed = player.bytes().fold(0u64, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
        let mut random = StdRng::seed_from_u64(seed);
        let at = Sample {
            player_id: player.into(),
            instance_id: instance.into(),
            surface: "nauvis".into(),
            kind: None,
            x: random.random_range(-300..300).into(),
            y: random.random_range(-300..300).into(),
            tick: 216_000,
            time_ms: now_ms() - 86_400_000,
        };
        Self { at, random, step: [0.0; 2], steps_left: 0 }
    }

    /// `count` players, dealt out over the instances `1` to `instances`.
    pub fn crowd(count: usize, instances: usize) -> Vec<Self> {
        (0..count).map(|n| Self::new(&format!("player{n}"), &(1 + n % instances).to_string())).collect()
    }

    /// The next `count` samples of every walker, taking turns as they would on a server.
    pub fn walk_all(walkers: &mut [Self], count: usize) -> Vec<Sample> {
        (0..count * walkers.len()).map(|turn| walkers[turn % walkers.len()].sample()).collect()
    }

    /// The events that end every walker's session.
    pub fn leave_all(walkers: &[Self]) -> Vec<Value> {
        walkers.iter().map(Self::leave).collect()
    }

    /// Moves the wall clock to the present, so that what follows is live.
    pub fn catch_up(&mut self) {
        self.at.time_ms = now_ms();
    }

    /// The next `count` samples.
    pub fn walk(&mut self, count: usize) -> Vec<Sample> {
        (0..count).map(|_| self.sample()).collect()
    }

    /// The event that ends the session here.
    pub fn leave(&self) -> Value {
        self.at.session_end()
    }

    /// The next sample.
    pub fn sample(&mut self) -> Sample {
        if self.steps_left == 0 {
            self.change_course();
        }
        self.steps_left -= 1;
        // The game keeps positions in 1/256 tile.
        self.at.x = ((self.at.x + self.step[0]) * 256.0).round() / 256.0;
        self.at.y = ((self.at.y + self.step[1]) * 256.0).round() / 256.0;
        self.at.tick += TICKS_PER_SAMPLE;
        let freeze_ms = if self.random.random_bool(0.01) { 1_500 } else { 0 };
        self.at.time_ms += self.random.random_range(233..=267) + freeze_ms;
        self.at.clone()
    }

    fn change_course(&mut self) {
        let tiles_per_tick = [0.0, 0.15, 0.15, 0.24, 0.5][self.random.random_range(0..5)];
        let angle = f64::from(self.random.random_range(0..8)) * FRAC_PI_4;
        self.step = [angle.cos(), angle.sin()].map(|share| share * tiles_per_tick * TICKS_PER_SAMPLE as f64);
        self.steps_left = self.random.random_range(1..16);
    }
}
