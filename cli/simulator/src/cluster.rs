//! What a simulated cluster is made of: its instances and their maps, and its players' names.

use clap::builder::RangedU64ValueParser;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::factory::{Factory, PLANETS};

const INSTANCE_NAMES: [&str; 8] =
    ["Main Bus", "Iron Works", "Science Park", "Oil Fields", "Copper Coast", "Rail Yard", "Circuit City", "Spaceport"];
const PLAYER_NAMES: &str = "ada bo cogsworth dana emil fern gearhead hiro ines juno kaya lena milo noor otto pia quill \
    railfan sana tomas uma vik wren xeno yara zed beltsy sprocket mira anders lumen priya spaghetti kenji odile \
    flux tariq greta nix ravi";

/// The size of a cluster, and the seed of its maps.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Cluster {
    /// How many players there are. A few are offline at any time
    #[arg(long, default_value_t = 40, value_parser = RangedU64ValueParser::<usize>::new().range(1..=1_000_000))]
    pub players: usize,
    /// How many game servers they play on
    #[arg(long, default_value_t = 4, value_parser = RangedU64ValueParser::<usize>::new().range(1..=10_000))]
    pub instances: usize,
    /// The same seed gives the same maps and the same moves
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

/// One game server.
#[derive(Debug)]
pub struct Instance {
    pub id: String,
    pub name: String,
    pub world_id: String,
    /// One for each of [`PLANETS`].
    pub factories: Vec<Factory>,
}

/// The names in turn, numbered from the second time round.
fn nth_name(names: &[&str], index: usize, separator: &str) -> String {
    match (names[index % names.len()], index / names.len()) {
        (name, 0) => name.to_owned(),
        (name, round) => format!("{name}{separator}{}", round + 1),
    }
}

impl Cluster {
    /// Its instances. Each is the same in a cluster of any size.
    pub fn instances(self) -> impl Iterator<Item = Instance> {
        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        (0..self.instances).map(move |index| {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(seeds.random());
            Instance {
                id: (index + 1).to_string(),
                name: nth_name(&INSTANCE_NAMES, index, " "),
                world_id: format!("{:08x}", rng.random::<u32>()),
                factories: (0..PLANETS.len()).map(|planet| Factory::new(planet, &mut rng)).collect(),
            }
        })
    }

    /// Its players' names.
    pub fn names(self) -> impl Iterator<Item = String> {
        let names = Vec::from_iter(PLAYER_NAMES.split(' '));
        (0..self.players).map(move |index| nth_name(&names, index, ""))
    }
}
