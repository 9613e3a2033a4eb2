//! `spoor rail plan`: the rail planner, with no server.

mod obstacles;
mod refusal;

use std::{path::PathBuf, str::FromStr};

use anyhow::{Context, Result};
use clap::builder::BoolishValueParser;
use serde::Serialize;
use spoor_api::rail::Line;
use spoor_client::{
    output::{self, count},
    units,
};
use spoor_rail::{Budget, Direction, Ends, Geometry, Ground, Limits, Mode, Planner, Progress};

/// The node limit comes first, unless it is raised a long way.
const MAX_BYTES: usize = 1 << 30;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Find a short line with few bends between two ends, and print its blueprint
    Plan(Args),
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where the line starts, and the way a train moves there: n, nne, ne and so on
    #[arg(long, value_name = "X,Y,DIR", allow_hyphen_values = true)]
    from: Spot,
    /// Where it ends. Without a direction, it arrives in whichever suits the line
    #[arg(long, value_name = "X,Y[,DIR]", allow_hyphen_values = true)]
    to: Spot,
    /// Lay only the first five pieces, as when building by hand. --to must have no direction
    #[arg(long, value_parser = BoolishValueParser::new())]
    manual: bool,
    /// The game's rails: 2.0, or legacy for 1.1
    #[arg(long, value_name = "NAME", default_value = "2.0", value_parser = Geometry::named)]
    geometry: &'static Geometry,
    /// A picture in which a dark pixel blocks its tile, with (0, 0) at the top left
    #[arg(long, value_name = "PNG")]
    obstacles: Option<PathBuf>,
    /// Treat all that is outside the picture as blocked
    #[arg(long, requires = "obstacles", value_parser = BoolishValueParser::new())]
    stay_inside: bool,
    /// Give up after trying this many places for a rail
    #[arg(long, value_name = "N", default_value = "10000000", value_parser = units::count::<u32>)]
    max_nodes: u32,
    /// Print JSON
    #[arg(long, value_parser = BoolishValueParser::new())]
    json: bool,
}

/// An end as the user gave it.
#[derive(Debug, Clone, Copy)]
struct Spot {
    place: [f64; 2],
    direction: Option<Direction>,
}

impl FromStr for Spot {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.splitn(3, ',');
        let mut coordinate = || parts.next()?.trim().parse().ok();
        let place = coordinate().zip(coordinate()).ok_or("it must be two numbers and a direction, as in 1,-20,ne")?;
        let direction = parts.next().map(Direction::from_str).transpose()?;
        Ok(Self { place: place.into(), direction })
    }
}

#[derive(Serialize)]
struct Plan {
    #[serde(flatten)]
    line: Line,
    snapped: bool,
}

/// Prints the blueprint, and on standard error what it holds.
pub fn run(Command::Plan(args): Command) -> Result<()> {
    let heading = args.from.direction.context("--from needs a direction, as in 1,-20,ne")?;
    let mode = Mode::new(args.to.direction, args.manual)?;
    let ends = Ends::snap(args.geometry, args.from.place, heading, args.to.place, mode)?;
    let start = ends.start();
    note_snap("start", args.from.place, &[[start.x, start.y]]);
    note_snap("end", args.to.place, &Vec::from_iter(ends.goals()));
    let read = |path: &PathBuf| {
        obstacles::read(path, args.stay_inside)
            .with_context(|| format!("cannot read obstacles from {}", path.display()))
    };
    let ground = args.obstacles.as_ref().map_or(Ok(Ground::open()), read)?;

    let mut planner = Planner::new(ends, ground, Limits { nodes: args.max_nodes.into(), bytes: MAX_BYTES });
    let line = loop {
        if let Progress::Done(line) = planner.step(Budget::default()) {
            break line.map_err(|why| refusal::explain(why, &args, &mut planner))?;
        }
    };
    let plan = Plan { line: Line::from(&line), snapped: ends.were_snapped };
    if args.json {
        output::result(serde_json::to_string(&plan)?);
    } else {
        let (pieces, rails) = (count(line.moves().len() as u64, "piece"), count(line.rail_items().into(), "rail item"));
        output::note(format_args!("From {start} to {}: {:.1} tiles, {pieces}, {rails}.", line.end(), line.length()));
        output::result(plan.line.blueprint);
    }
    Ok(())
}

fn note_snap(name: &str, [x, y]: [f64; 2], places: &[[i32; 2]]) {
    let to = match places {
        [place] if place.map(f64::from) == [x, y] => return,
        [[x, y]] => format!("{x},{y}"),
        _ => "the best corner of its tile".to_owned(),
    };
    output::note(format_args!("The {name} {x},{y} is off the rail grid, and was snapped to {to}."));
}
