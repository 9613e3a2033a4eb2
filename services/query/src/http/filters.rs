//! The parameters that the history routes share.

use std::{ops::RangeInclusive, str::FromStr};

use spoor_api::live::Kinds;
use spoor_model::{Kind, Window};
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem, now_ms};

const DEFAULT_LIMIT: usize = 1000;
const MAX_LIMIT: usize = 10_000;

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
    let now_ms = now_ms();
    let from_ms = params.take_start("from", now_ms)?.unwrap_or(i64::MIN);
    let to_ms = params.take_time("to", now_ms)?.unwrap_or(i64::MAX);
    if from_ms > to_ms {
        return Err(Problem::bad_request(format_args!("`from` ({from_ms}) is after `to` ({to_ms})")));
    }
    let world = params.take("world")?;
    if world.is_some() && place.instance.is_none() {
        return Err(Problem::bad_request("`world` needs `instance`, since each instance has worlds of its own"));
    }
    Ok(Filter { window: Window { from_ms, to_ms }, world, ..place })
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
