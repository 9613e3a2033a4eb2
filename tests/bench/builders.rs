//! A seeded game server whose players come and go, and build and mine in bursts all over one factory.

use std::io::Write;

use rand::{RngExt, SeedableRng, rngs::StdRng};

/// The players of the whole cluster, and those who are on one server at a time.
const PLAYERS: usize = 3000;
const ONLINE: usize = 6;
const FACTORY_RADIUS: i32 = 600;

/// Of the ticks between two actions.
const MEAN_GAP: f64 = 496.0;
const GAP_DEVIATION: f64 = 1900.0;

const TIERS: [&str; 4] = ["", "fast-", "express-", "turbo-"];
const THINGS: [&str; 24] = [
    "transport-belt",
    "inserter",
    "underground-belt",
    "medium-electric-pole",
    "assembling-machine",
    "pipe",
    "splitter",
    "straight-rail",
    "tree",
    "stone-wall",
    "electric-mining-drill",
    "steel-furnace",
    "pipe-to-ground",
    "solar-panel",
    "accumulator",
    "steel-chest",
    "rail-signal",
    "gun-turret",
    "chemical-plant",
    "roboport",
    "beacon",
    "small-lamp",
    "decider-combinator",
    "oil-refinery",
];

/// Each with its share in a hundred, and whether its target has an owner.
const DEEDS: [(&str, u32, bool); 11] = [
    ("built", 46, false),
    ("mined", 25, true),
    ("deconstructed", 8, true),
    ("rotated", 7, true),
    ("pasted", 5, true),
    ("upgraded", 2, true),
    ("cancelled", 2, true),
    ("used", 2, false),
    ("destroyed", 1, true),
    ("died", 1, false),
    ("looted", 1, true),
];

pub struct Builders {
    id: usize,
    pub written: u64,
    start_ms: i64,
    tick: i64,
    online: [Builder; ONLINE],
    random: StdRng,
}

#[derive(Clone, Copy)]
struct Builder {
    number: usize,
    tile: [i32; 2],
    deed: usize,
    thing: (usize, usize),
    is_remote: bool,
}

impl Builders {
    /// It starts early enough for `count` actions to be over by `end_ms`.
    pub fn new(id: usize, count: u64, end_ms: i64) -> Self {
        let ticks = count as f64 * MEAN_GAP + 5.0 * GAP_DEVIATION * (count as f64).sqrt();
        let mut random = StdRng::seed_from_u64(id as u64);
        let online = [(); ONLINE].map(|()| Builder::new(id, &mut random));
        Self { id, written: 0, start_ms: end_ms - ticks as i64 * 50 / 3, tick: 0, online, random }
    }

    pub fn time_ms(&self) -> i64 {
        self.start_ms + self.tick * 50 / 3
    }

    /// Someone who is on.
    pub fn player(&self) -> String {
        format!("player{}", self.online[0].number)
    }

    /// The next `count` actions, as NDJSON.
    pub fn actions(&mut self, count: u64) -> Vec<u8> {
        let mut body = Vec::with_capacity(count as usize * 256);
        (0..count).for_each(|_| self.act(&mut body).expect("a body in memory"));
        self.written += count;
        body
    }

    fn act(&mut self, body: &mut Vec<u8>) -> std::io::Result<()> {
        let gap = match self.random.random_range(0..100) {
            0..70 => 10..90,
            70..95 => 90..600,
            _ => 600..14_400,
        };
        self.tick += self.random.random_range(gap);
        // The plugin dates an action as it reads it from the game.
        let time_ms = self.time_ms() + self.random.random_range(0..30);
        let Self { id, tick, online, random, .. } = self;
        let builder = &mut online[random.random_range(0..ONLINE)];
        builder.go_on(*id, random);

        let (Builder { number, tile, thing: (tier, thing), .. }, (action, _, is_owned)) =
            (*builder, DEEDS[builder.deed]);
        let is_off_grid = matches!(action, "used" | "died" | "looted");
        let [x, y] = tile.map(|tile| {
            f64::from(tile)
                + if is_off_grid {
                    f64::from(random.random_range(0..256)) / 256.0
                } else {
                    0.5 * f64::from(thing as u8 % 3 < 2)
                }
        });
        write!(body, r#"{{"type":"action","instanceId":"{id}","surface":"nauvis","playerId":"player{number}","#)?;
        write!(body, r#""action":"{action}","target":"{}{}","x":{x},"y":{y},"#, TIERS[tier], THINGS[thing])?;
        if !is_off_grid && random.random_ratio(3, 10) {
            let [width, height] = [40, 12].map(|most| 1 + skewed(random, most) as i32);
            let (left, top) = (tile[0] - random.random_range(0..width), tile[1] - random.random_range(0..height));
            let count = random.random_range(2..=(width * height).max(2));
            write!(body, r#""count":{count},"area":[{left},{top},{},{}],"#, left + width, top + height)?;
        }
        if is_owned && random.random_ratio(4, 5) {
            let owner = if random.random_bool(0.5) { number } else { regular(*id, random) };
            write!(body, r#""owner":"player{owner}","#)?;
        }
        let remote = if builder.is_remote { r#""remote":true,"# } else { "" };
        writeln!(body, r#"{remote}"tick":{},"timeMs":{time_ms}}}"#, *tick + 216_000)
    }
}

impl Builder {
    fn new(id: usize, random: &mut StdRng) -> Self {
        Self { number: regular(id, random), tile: [0; 2], deed: 0, thing: (0, 0), is_remote: false }
    }

    fn go_on(&mut self, id: usize, random: &mut StdRng) {
        if random.random_ratio(1, 200) {
            *self = Self::new(id, random);
        } else if random.random_ratio(1, 25) {
            self.tile = [(); 2].map(|()| random.random_range(-FACTORY_RADIUS..FACTORY_RADIUS));
            self.is_remote = random.random_ratio(1, 4);
        }
        self.tile = self.tile.map(|tile| tile + random.random_range(-8..=8));
        if random.random_bool(0.5) {
            let drawn: u32 = random.random_range(0..100);
            let share_up_to = |last: usize| DEEDS[..=last].iter().map(|(_, share, _)| share).sum::<u32>();
            self.deed = (0..DEEDS.len()).find(|last| drawn < share_up_to(*last)).unwrap_or(0);
            self.thing = (skewed(random, TIERS.len()), skewed(random, THINGS.len()));
        }
    }
}

/// A player of a server. Each has a few hundred, whom it shares with others, and some come far more often.
fn regular(id: usize, random: &mut StdRng) -> usize {
    (id * 19 + skewed(random, 300)) % PLAYERS
}

/// A number below `count`, and mostly a small one.
fn skewed(random: &mut StdRng, count: usize) -> usize {
    (random.random::<f64>().powi(3) * count as f64) as usize
}
