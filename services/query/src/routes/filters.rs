//! The parameters that the history routes share.

use spoor_api::live::Kinds;
use spoor_runtime::{Params, Problem, now_ms};
use spoor_track::{Filter, Kind, Window};

/// `instance`, `surface`, `from` and `to`.
pub fn place_and_time(params: &mut Params) -> Result<Filter, Problem> {
    let now_ms = now_ms();
    let (instance, surface) = (params.take("instance")?, params.take("surface")?);
    let from_ms = params.take_time("from", now_ms)?.unwrap_or(i64::MIN);
    let to_ms = params.take_time("to", now_ms)?.unwrap_or(i64::MAX);
    if from_ms > to_ms {
        return Err(Problem::bad_request(format_args!("`from` ({from_ms}) is after `to` ({to_ms})")));
    }
    Ok(Filter { instance, surface, window: Window { from_ms, to_ms }, ..Filter::ALL })
}

/// Those, with `player` and `kind`. Cameras are left out unless they are asked for.
pub fn sessions(params: &mut Params) -> Result<Filter, Problem> {
    let place_and_time = place_and_time(params)?;
    let player = params.take("player")?;
    let kind = match params.take("kind")?.unwrap_or_default() {
        Kinds::Player => Some(Kind::Player),
        Kinds::Camera => Some(Kind::Camera),
        Kinds::All => None,
    };
    Ok(Filter { player, kind, ..place_and_time })
}
