//! What has been built on a simulated planet: a base, outposts, and the rail loops between them.

use rand::{RngExt, rngs::Xoshiro256PlusPlus};

use super::route::{Place, rounded};

/// The planets of every instance. Players start on the first.
pub const PLANETS: [&str; 4] = ["nauvis", "vulcanus", "fulgora", "gleba"];
/// The site that every loop starts from, and where players land.
pub const BASE: usize = 0;

/// Tiles between the aisles of a site.
const BLOCK: f64 = 24.0;
const CURVE_RADIUS: f64 = 40.0;

/// A grid of machines with aisles between them, around a station.
#[derive(Debug)]
pub struct Site {
    pub station: Place,
    /// Blocks from the station to the edge, east and south.
    reach: [i32; 2],
    /// The tracks that leave from here.
    pub departures: Vec<Track>,
}

/// The rails from one station to the next.
#[derive(Debug)]
pub struct Track {
    pub points: Vec<Place>,
    pub destination: usize,
}

impl Site {
    /// Where two aisles cross, more often near the middle.
    pub fn crossing(&self, rng: &mut Xoshiro256PlusPlus) -> Place {
        [0, 1].map(|axis| {
            let reach = self.reach[axis];
            self.station[axis] + BLOCK * f64::from(rng.random_range(0..=reach) - rng.random_range(0..=reach))
        })
    }
}

/// The sites of one planet.
#[derive(Debug)]
pub struct Factory {
    pub sites: Vec<Site>,
}

impl Factory {
    /// A large factory on the home planet, and a smaller one elsewhere.
    pub fn new(planet: usize, rng: &mut Xoshiro256PlusPlus) -> Self {
        let (loops, reach, blocks) = if planet == 0 { (4, [7, 5], 14..34) } else { (2, [4, 3], 9..20) };
        let mut factory = Self { sites: vec![Site { station: [0.0, 0.0], reach, departures: Vec::new() }] };
        let first = rng.random_range(0..4);
        for [east, south] in [[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]].iter().cycle().skip(first).take(loops)
        {
            let mut length = || BLOCK * f64::from(rng.random_range(blocks.clone()));
            let size = [east * length() * 1.5, south * length()];
            factory.add_loop(size, rng);
        }
        factory
    }

    /// A loop that leaves the base along the main line, serves three outposts, and comes back from the other side.
    fn add_loop(&mut self, [width, height]: Place, rng: &mut Xoshiro256PlusPlus) {
        let back = -width.signum() * BLOCK * f64::from(rng.random_range(3..7));
        let cut = height.abs() * rng.random_range(0.15..0.35);
        let [cut_x, cut_y] = [cut.copysign(width), cut.copysign(height)];
        let stretches = [
            vec![[width - cut_x, 0.0], [width, cut_y], [width, height * rng.random_range(0.55..0.8)]],
            vec![[width, height], [width * rng.random_range(0.35..0.7), height]],
            vec![[back + cut_x, height], [back, height - cut_y], [back, height * 0.5]],
            vec![[back, 0.0], [0.0, 0.0]],
        ];
        let mut from = BASE;
        for mut points in stretches {
            let station = points[points.len() - 1];
            let mut destination = BASE;
            if station != self.sites[BASE].station {
                destination = self.sites.len();
                let reach = [rng.random_range(1..=3), rng.random_range(1..=2)];
                self.sites.push(Site { station, reach, departures: Vec::new() });
            }
            points.insert(0, self.sites[from].station);
            self.sites[from].departures.push(Track { points: rounded(&points, CURVE_RADIUS), destination });
            from = destination;
        }
    }
}
