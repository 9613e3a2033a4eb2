//! The parameters that the history routes share.

use std::{ops::RangeInclusive, str::FromStr};

use spoor_api::live::Kinds;
use spoor_model::{Kind, Window, WorldId};
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem, now_ms};

const DEFAULT_LIMIT: usize = 1000;
const MAX_LIMIT: usize = 10_000;

pub const DEFAULT_RADIUS: f64 = 32.0;

/// Far beyond any map, and small enough to be squared.
pub const MAX_TILES: f64 = 1e9;

/// An asker's "now" may be this far ahead of ours.
const CLOCK_SLACK_MS: i64 = 2000;

/// Play that is dated further ahead than this has not happened: its clock was wrong.
const LONGEST_LEAD_MS: i64 = 60_000;

/// `instance` and `surface`.
pub fn place(params: &mut Params) -> Result<Filter, Problem> {
    Ok(Filter { instance: params.take("instance")?, surface: params.take("surface")?, ..Filter::ALL })
}

/// Those, with `from`, `to` and `world`.
pub fn place_and_time(params: &mut Params) -> Result<Filter, Problem> {
    time_at(place(params)?, params)
}

/// Adds `from`, `to` and `world` to a place that is known already.
pub fn time_at(place: Filter, params: &mut Params) -> Result<Filter, Problem> {
    Ok(Filter { window: window(params)?, world: world(&place, params)?, ..place })
}

/// `from` and `to`.
pub fn window(params: &mut Params) -> Result<Window, Problem> {
    let now_ms = now_ms();
    let from_ms = params.take_start("from", now_ms)?.unwrap_or(i64::MIN);
    let to_ms = params.take_time("to", now_ms)?.unwrap_or(i64::MAX);
    if from_ms > to_ms {
        return Err(Problem::bad_request(format_args!("`from` ({from_ms}) is after `to` ({to_ms})")));
    }
    Ok(Window { from_ms, to_ms })
}

pub fn world(place: &Filter, params: &mut Params) -> Result<Option<WorldId>, Problem> {
    let world = params.take("world")?;
    if world.is_some() && place.instance.is_none() {
        return Err(Problem::bad_request("`world` needs `instance`, since each instance has worlds of its own"));
    }
    Ok(world)
}

/// Narrows a filter by `player` and `kind`.
pub fn movers(filter: Filter, params: &mut Params, usual: Kinds) -> Result<Filter, Problem> {
    Ok(Filter { player: params.take("player")?, kind: kind(params, usual)?, ..filter })
}

/// A place, a time and `player`, for a route that counts no cameras.
pub fn players(params: &mut Params) -> Result<Filter, Problem> {
    let place_and_time = place_and_time(params)?;
    Ok(Filter { player: params.take("player")?, kind: Some(Kind::Player), ..place_and_time })
}

pub fn kind(params: &mut Params, usual: Kinds) -> Result<Option<Kind>, Problem> {
    Ok(match params.take("kind")?.unwrap_or(usual) {
        Kinds::Player => Some(Kind::Player),
        Kinds::Camera => Some(Kind::Camera),
        Kinds::All => None,
    })
}

/// The part of a window that has happened. To find nobody in one that is yet to begin would mislead.
pub fn so_far(window: Window, now_ms: i64) -> Result<Window, Problem> {
    if window.from_ms > now_ms + CLOCK_SLACK_MS {
        let [from, now] = [window.from_ms, now_ms].map(spoor_api::time::spell);
        return Err(Problem::bad_request(if window.from_ms > spoor_runtime::now_ms() {
            format!("`from` ({from}) is in the future: it is now {now}")
        } else {
            format!("`from` ({from}) is too recent: this server shows the public nothing after {now}")
        }));
    }
    Ok(Window { to_ms: window.to_ms.min(now_ms + LONGEST_LEAD_MS), ..window })
}

pub fn tiles(params: &mut Params, name: &'static str) -> Result<Option<f64>, Problem> {
    number(params, name, -MAX_TILES..=MAX_TILES, "must be a number of tiles, at most a billion")
}

pub fn radius(params: &mut Params) -> Result<Option<f64>, Problem> {
    match tiles(params, "radius")? {
        Some(..0.0) => Err(Problem::bad_request("parameter `radius`: must be 0 or more")),
        radius => Ok(radius),
    }
}

/// `minX`, `minY`, `maxX` and `maxY`, if any of them is given.
pub fn edges(params: &mut Params) -> Result<Option<[f64; 4]>, Problem> {
    let (min, max) =
        ([tiles(params, "minX")?, tiles(params, "minY")?], [tiles(params, "maxX")?, tiles(params, "maxY")?]);
    let ([left, top], [right, bottom]) =
        (min.map(|it| it.unwrap_or(-MAX_TILES)), max.map(|it| it.unwrap_or(MAX_TILES)));
    if left > right || top > bottom {
        return Err(Problem::bad_request("`minX` and `minY` must not be over `maxX` and `maxY`"));
    }
    Ok(Some([left, top, right, bottom]).filter(|_| [min, max] != [[None; 2]; 2]))
}

/// The most items in a page.
pub fn limit(params: &mut Params) -> Result<usize, Problem> {
    Ok(number(params, "limit", 1..=MAX_LIMIT, "must be a whole number from 1 to 10000")?.unwrap_or(DEFAULT_LIMIT))
}

/// A number in a range, which `rule` puts into words.
pub fn number<T: FromStr + PartialOrd>(
    params: &mut Params,
    name: &'static str,
    range: RangeInclusive<T>,
    rule: &str,
) -> Result<Option<T>, Problem> {
    params.take_with(name, |text| text.parse().ok().filter(|number| range.contains(number)).ok_or(rule))
}
