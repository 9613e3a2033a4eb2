//! `GET /v1/instances/{instance}/surfaces/{surface}/terrain`, and the tiles and changes beside it.

use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use spoor_api::{
    access::Scope,
    terrain::{Area, Change, Changes, MAX_LISTED, MAX_RADIUS, Terrain, TileVersion, Tiles},
};
use spoor_model::Window;
use spoor_paths::Filter;
use spoor_runtime::{Params, Problem, now_ms};
use spoor_terrain::{Bounds, Circle, Facts, MAX_LEVEL, TileId};

use super::{
    bodies::unstored,
    caller::Caller,
    etag,
    filters::{self, DEFAULT_RADIUS},
    path_names::{Names, names},
};
use crate::{
    limits::compute,
    reading::{FoundTerrain, ShownSheet, WantedTerrain},
    terrain::{Glance, Pictures},
};

/// Tiles of one request that are replayed at once.
const CONCURRENT: usize = 4;

pub async fn summary(caller: Caller, params: Params) -> Result<Response, Problem> {
    let wanted = wanted_at(&caller, params)?;
    if let Some(refusal) = refusal(&caller, &wanted) {
        return Ok(refusal);
    }
    let answer = async {
        let FoundTerrain { world, sheet, .. } = caller.reader.terrain(&wanted).await?;
        let charted = match sheet {
            Some(sheet) => charted(&caller.service.pictures, &sheet, wanted.time_ms).await?,
            None => Terrain::default(),
        };
        Ok(unstored(Terrain { world_id: world, ..charted }))
    };
    caller.service.budget.in_time(answer).await
}

pub async fn tile(
    caller: Caller,
    path: Names<(String, String, String, String, String)>,
    params: Params,
    request: HeaderMap,
) -> Result<Response, Problem> {
    let (_, _, z, x, file) = names(path)?;
    let (id, wanted) = (tile_id(&z, &x, &file)?, wanted_at(&caller, params)?);
    if let Some(refusal) = refusal(&caller, &wanted) {
        return Ok(refusal);
    }
    let answer = async {
        let (sheet, pictures) = (caller.reader.terrain(&wanted).await?.sheet, &caller.service.pictures);
        let glance = pictures.glance(sheet.as_ref(), id, wanted.time_ms).await?;
        let (version, quoted) = (glance.version(), format!("\"{}\"", glance.version()));
        let is_known = etag::is_known(&request, if version.is_empty() { &quoted } else { &version });
        let headers = [(header::ETAG, quoted), (header::CACHE_CONTROL, "private, no-cache".to_owned())];
        if is_known {
            return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
        }
        let png = pictures.png(sheet.as_ref(), (id, wanted.time_ms), glance).await?;
        Ok((headers, [(header::CONTENT_TYPE, "image/png")], png).into_response())
    };
    caller.service.budget.in_time(answer).await
}

pub async fn list(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let (ids, wanted) = (tile_range(&mut params)?, wanted_at(&caller, params)?);
    if let Some(refusal) = refusal(&caller, &wanted) {
        return Ok(refusal);
    }
    let answer = async {
        let FoundTerrain { world, sheet, run } = caller.reader.terrain(&wanted).await?;
        let glances = glances(&caller.service.pictures, sheet.as_ref(), ids.clone(), wanted.time_ms).await?;
        let row = |(id, glance): (&TileId, Glance)| TileVersion {
            x: id.x,
            y: id.y,
            version: glance.version(),
            since_ms: Some(glance.holds.from_ms.max(run.from_ms)).filter(|since_ms| *since_ms > i64::MIN),
            until_ms: glance.holds.to_ms.min(run.to_ms).checked_add(1),
        };
        Ok(unstored(Tiles { world_id: world, tiles: ids.iter().zip(glances).map(row).collect() }))
    };
    caller.service.budget.in_time(answer).await
}

pub async fn changes(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let (x, y) = (filters::tiles(&mut params, "x")?, filters::tiles(&mut params, "y")?);
    let radius = filters::number(&mut params, "radius", 0.0..=MAX_RADIUS, "must be a number from 0 to 1024")?;
    let (instance, surface) = caller.in_path.place();
    let place = Filter { instance: Some(instance.clone()), ..Filter::ALL };
    let (Filter { window, world, .. }, limit) = (filters::time_at(place, &mut params)?, filters::limit(&mut params)?);
    params.finish()?;
    let circle = Circle { x: required(x, "x")?, y: required(y, "y")?, radius: radius.unwrap_or(DEFAULT_RADIUS) };
    let wanted = WantedTerrain { instance, surface, world, time_ms: i64::MAX };
    let answer = async {
        let changes = caller.reader.changes(&wanted, circle, window).await?;
        let rows = compute(move || changes.rows(limit)).await?.into_iter();
        let row = |(Window { from_ms, to_ms }, tiles)| Change { from_ms, to_ms, tiles };
        Ok(unstored(Changes { changes: rows.map(row).collect() }))
    };
    caller.service.budget.limited(answer).await
}

/// The present terrain of the route's surface.
pub fn wanted(caller: &Caller, mut params: Params) -> Result<WantedTerrain, Problem> {
    let world = params.take("world")?;
    params.finish()?;
    let (instance, surface) = caller.in_path.place();
    Ok(WantedTerrain { instance, surface, world, time_ms: i64::MAX })
}

fn wanted_at(caller: &Caller, mut params: Params) -> Result<WantedTerrain, Problem> {
    let time_ms = params.take_time("time", now_ms())?.unwrap_or(i64::MAX);
    Ok(WantedTerrain { time_ms, ..wanted(caller, params)? })
}

/// The scope `live` shows only the present.
fn refusal(caller: &Caller, wanted: &WantedTerrain) -> Option<Response> {
    caller.grant.refuse(Scope::History).filter(|_| wanted.time_ms < i64::MAX)
}

/// The index says all about a region that has not changed since the time. The others are replayed.
async fn charted(pictures: &Pictures, sheet: &ShownSheet, time_ms: i64) -> Result<Terrain, Problem> {
    let (facts, version) = match sheet.whole_at(time_ms) {
        Some(whole) => whole,
        None => {
            let (done, later) = sheet.regions_at(time_ms).await?;
            let replayed = glances(pictures, Some(sheet), later, time_ms).await?;
            let then = replayed.into_iter().map(|it| Facts { changed: Window::at(it.holds.from_ms), ..it.charted });
            let facts = then.fold(done, Facts::and);
            let version = (facts.cells > 0).then(|| format!("{}-{}", sheet.revision(), facts.changed.to_ms.max(0)));
            (facts, version.unwrap_or_default())
        }
    };
    Ok(Terrain {
        world_id: None,
        chunks: facts.cells,
        bounds: facts.bounds.map(area),
        updated_ms: (facts.cells > 0).then_some(facts.changed.to_ms.max(sheet.since_ms)),
        version,
        history_from_ms: Some(sheet.history_from_ms()),
        history_version: sheet.revision(),
    })
}

async fn glances(
    pictures: &Pictures,
    sheet: Option<&ShownSheet>,
    ids: Vec<TileId>,
    time_ms: i64,
) -> Result<Vec<Glance>, Problem> {
    stream::iter(ids).map(|id| pictures.glance(sheet, id, time_ms)).buffered(CONCURRENT).try_collect().await
}

fn tile_id(z: &str, x: &str, file: &str) -> Result<TileId, Problem> {
    let y =
        file.strip_suffix(".png").ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "a tile's path ends with .png"))?;
    let level = z.parse().ok().filter(|level| *level <= MAX_LEVEL);
    let level =
        level.ok_or_else(|| Problem::bad_request(format_args!("`z` must be a whole number from 0 to {MAX_LEVEL}")))?;
    let coordinate = |name: &str, text: &str| {
        text.parse().map_err(|_| Problem::bad_request(format_args!("`{name}` must be a whole number of 32 bits")))
    };
    Ok(TileId { level, x: coordinate("x", x)?, y: coordinate("y", y)? })
}

/// Row by row.
fn tile_range(params: &mut Params) -> Result<Vec<TileId>, Problem> {
    let level = required(filters::number(params, "z", 0..=MAX_LEVEL, "must be a whole number from 0 to 16")?, "z")?;
    let mut edge =
        |name| required(filters::number(params, name, i32::MIN..=i32::MAX, "must be a whole number of 32 bits")?, name);
    let (left, top, right, bottom) = (edge("minX")?, edge("minY")?, edge("maxX")?, edge("maxY")?);
    if left > right || top > bottom {
        return Err(Problem::bad_request("`minX` and `minY` must not be over `maxX` and `maxY`"));
    }
    let ids = (top..=bottom).flat_map(|y| (left..=right).map(move |x| TileId { level, x, y }));
    let ids = Vec::from_iter(ids.take(MAX_LISTED + 1));
    if ids.len() > MAX_LISTED {
        return Err(Problem::bad_request(format_args!("the range has over {MAX_LISTED} tiles; ask for it in parts")));
    }
    Ok(ids)
}

fn required<T>(value: Option<T>, name: &str) -> Result<T, Problem> {
    value.ok_or_else(|| Problem::bad_request(format_args!("parameter `{name}` is required")))
}

fn area(Bounds { left, top, right, bottom }: Bounds) -> Area {
    Area { left: left * 32, top: top * 32, right: (right + 1) * 32, bottom: (bottom + 1) * 32 }
}
