//! Times the planner's steps against a frame, counts the collision tests that moving the goal saves, and times long
//! lines round water.

#![expect(clippy::disallowed_methods, reason = "a benchmark needs a clock")]

use std::{error::Error, time::Instant};

use spoor_rail::{Budget, Direction, Ends, Geometry, Ground, Limits, Line, Mode, Move, Planner, Progress};

const FRAME_MICROS: f64 = 1e6 / 60.0;
const LIMITS: Limits = Limits { nodes: 5_000_000, bytes: 256 << 20 };
const EAST: Direction = Direction::new(4);
const FORESTS: u64 = 10;
/// Each is where the goal goes next, from where it was.
const NUDGES: [[f64; 2]; 6] = [[4.0, 0.0], [0.0, 4.0], [2.0, -2.0], [-4.0, 2.0], [0.0, -4.0], [2.0, 2.0]];

fn main() -> Result<(), Box<dyn Error>> {
    println!(
        "| Rail planner | Geometry | Nodes a plan | µs a step | p99 | Of a frame | Tests afresh | After a move | Fewer |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for (name, trees_per_mille, lake) in
        [("Forest", 8, 0.0), ("Forest round a lake", 8, 100.0), ("Dense forest", 16, 0.0)]
    {
        for geometry in Geometry::all() {
            let mut tally = Tally::default();
            for seed in 0..FORESTS {
                tally.measure(geometry, &forest(seed, trees_per_mille, lake))?;
            }
            tally.print(name, geometry);
        }
    }
    long_lines()
}

/// Each plan is made within a server's default limits, and is told of the ground as it asks.
fn long_lines() -> Result<(), Box<dyn Error>> {
    let lakes = |all: &'static [[i32; 3]]| {
        move |x: i32, y: i32| all.iter().any(|[a, b, radius]| (x - a).pow(2) + (y - b).pow(2) < radius.pow(2))
    };
    let three = lakes(&[[450, 100, 300], [1050, -200, 280], [1600, 120, 300]]);
    let bay = |x: i32, y: i32| (-200..400).contains(&x) && y.abs() < 400 && (x >= 340 || y.abs() >= 340);
    let (east, south_east) = (Mode::Ghost(EAST), Mode::Ghost(Direction::new(6)));
    let cases: [(_, _, _, &dyn Fn(i32, i32) -> bool); _] = [
        ("Open ground", [2000.0, 461.0], east, &|_, _| false),
        ("A lake, 1,200 tiles", [1200.0, 1.0], east, &lakes(&[[600, 0, 400]])),
        ("A lake, 2,000 tiles", [2000.0, 1.0], east, &lakes(&[[1000, 0, 400]])),
        ("A lake off centre", [2000.0, 301.0], east, &lakes(&[[1500, 150, 400]])),
        ("A lake on a diagonal", [1415.0, 1415.0], south_east, &lakes(&[[700, 720, 400]])),
        ("A free end by the far shore", [2000.5, 1.5], Mode::Free, &lakes(&[[1590, 0, 400]])),
        ("Three lakes", [2000.0, 1.0], east, &three),
        ("Out of a bay", [700.0, 1.0], east, &bay),
    ];
    println!("\n| Long line | Geometry | Curves | Nodes | MiB | ms |\n|---|---|---|---|---|---|");
    for (name, goal, mode, is_blocked) in cases {
        for geometry in Geometry::all() {
            let ends = Ends::snap(geometry, [0.0, 1.0], EAST, goal, mode)?;
            let mut planner = Planner::new(ends, Ground::unknown(), Limits { nodes: 2_000_000, bytes: 32 << 20 });
            let started = Instant::now();
            let line = loop {
                match planner.step(Budget::default()) {
                    Progress::Searching => {}
                    Progress::Needs(id) => {
                        let row = |y| (0..64).fold(0, |row, x| row << 1 | u64::from(is_blocked(id.x * 64 + x, y)));
                        planner.learn(id, &std::array::from_fn(|y| row(id.y * 64 + y as i32)));
                    }
                    Progress::Done(line) => break line,
                }
            };
            let (ms, nodes, mebibytes) = (started.elapsed().as_millis(), planner.work().nodes, planner.bytes() >> 20);
            let curves = line.map_or_else(|why| format!("{why:?}"), |line| curves(&line).to_string());
            println!("| {name} | {geometry:?} | {curves} | {nodes} | {mebibytes} | {ms} |");
        }
    }
    Ok(())
}

fn curves(line: &Line) -> usize {
    line.moves().iter().filter(|turn| **turn != Move::Straight).count()
}

/// Single trees at random, about a round lake, with a clearing at each end.
fn forest(seed: u64, trees_per_mille: u64, lake_radius: f64) -> Ground {
    Ground::drawn([700, 500], true, |x, y| {
        let from = |to_x: f64, to_y: f64| (f64::from(x) - to_x).hypot(f64::from(y) - to_y);
        let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let is_tree = (mix(mix(seed << 32 | u64::from(x) << 16 | u64::from(y))) >> 32) % 1000 < trees_per_mille;
        from(350.0, 250.0) < lake_radius || is_tree && from(100.0, 200.0) > 12.0 && from(600.0, 300.0) > 12.0
    })
}

#[derive(Default)]
struct Tally {
    step_micros: Vec<f64>,
    plans: u64,
    nodes: u64,
    tests_afresh: u64,
    tests_moved: u64,
}

impl Tally {
    fn measure(&mut self, geometry: &'static Geometry, ground: &Ground) -> Result<(), Box<dyn Error>> {
        let ends = |goal| Ends::snap(geometry, [100.0, 200.0], EAST, goal, Mode::Ghost(EAST));
        let mut goal = [600.0, 300.0];
        let mut kept = Planner::new(ends(goal)?, ground.clone(), LIMITS);
        self.finish(&mut kept)?;
        for [x, y] in NUDGES {
            goal = [goal[0] + x, goal[1] + y];
            let (mut fresh, before) = (Planner::new(ends(goal)?, ground.clone(), LIMITS), kept.work().collision_tests);
            kept.aim(ends(goal)?);
            if (self.finish(&mut kept)? - self.finish(&mut fresh)?).abs() > 2.0 {
                return Err("a moved goal gave a line of another cost".into());
            }
            self.plans += 1;
            self.nodes += fresh.work().nodes;
            self.tests_afresh += fresh.work().collision_tests;
            self.tests_moved += kept.work().collision_tests - before;
        }
        Ok(())
    }

    /// Roughly the line's cost, in tiles. Only steps that use their whole budget are timed.
    fn finish(&mut self, planner: &mut Planner) -> Result<f64, Box<dyn Error>> {
        loop {
            let started = Instant::now();
            match planner.step(Budget::default()) {
                Progress::Done(line) => {
                    let line = line?;
                    let bend = if line.geometry() == Geometry::current() { 8.05 } else { 16.4 };
                    return Ok(line.length() + bend * curves(&line) as f64);
                }
                _ => self.step_micros.push(started.elapsed().as_secs_f64() * 1e6),
            }
        }
    }

    fn print(mut self, name: &str, geometry: &Geometry) {
        self.step_micros.sort_by(f64::total_cmp);
        let mean = self.step_micros.iter().sum::<f64>() / self.step_micros.len() as f64;
        let p99 = self.step_micros[self.step_micros.len() * 99 / 100];
        let [nodes, afresh, moved] = [self.nodes, self.tests_afresh, self.tests_moved].map(|total| total / self.plans);
        let (share, fewer) = (100.0 * mean / FRAME_MICROS, self.tests_afresh as f64 / self.tests_moved as f64);
        println!(
            "| {name} | {geometry:?} | {nodes} | {mean:.0} | {p99:.0} | {share:.2}% | {afresh} | {moved} | {fewer:.1}× |"
        );
    }
}
