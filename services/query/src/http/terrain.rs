//! `GET /v1/instances/{instance}/surfaces/{surface}/terrain`, and the tiles beside it.

use axum::{
    Json,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use spoor_api::terrain::{Area, Terrain};
use spoor_runtime::{Params, Problem};
use spoor_terrain::{Bounds, MAX_LEVEL, TileId};

use super::{
    caller::Caller,
    etag,
    path_names::{Names, names},
};
use crate::{
    reading::{FoundTerrain, WantedTerrain},
    terrain::Picture,
};

pub async fn summary(caller: Caller, params: Params) -> Result<impl IntoResponse, Problem> {
    let wanted = wanted(&caller, params)?;
    let FoundTerrain { world, sheet } = caller.service.budget.in_time(caller.reader.terrain(&wanted)).await?;
    let charted = sheet.map(|sheet| Terrain {
        world_id: None,
        chunks: sheet.chunks,
        bounds: Some(area(sheet.bounds)),
        updated_ms: Some(sheet.updated_ms),
        version: sheet.version().to_owned(),
    });
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(Terrain { world_id: world, ..charted.unwrap_or_default() })))
}

pub async fn tile(
    caller: Caller,
    path: Names<(String, String, String, String, String)>,
    params: Params,
    request: HeaderMap,
) -> Result<Response, Problem> {
    let (_, _, z, x, file) = names(path)?;
    let (id, wanted) = (tile_id(&z, &x, &file)?, wanted(&caller, params)?);
    let answer = async {
        let picture = Picture::of(caller.reader.terrain(&wanted).await?.sheet, id).await?;
        let tag = format!("{:016x}", picture.tag());
        let headers = [(header::ETAG, format!("\"{tag}\"")), (header::CACHE_CONTROL, "private, no-cache".to_owned())];
        if etag::is_known(&request, &tag) {
            return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
        }
        let png = caller.service.pictures.png(&picture).await?;
        Ok((headers, [(header::CONTENT_TYPE, "image/png")], png).into_response())
    };
    caller.service.budget.in_time(answer).await
}

pub fn wanted(caller: &Caller, mut params: Params) -> Result<WantedTerrain, Problem> {
    let world = params.take("world")?;
    params.finish()?;
    let (instance, surface) = caller.in_path.place();
    Ok(WantedTerrain { instance, surface, world })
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

fn area(Bounds { left, top, right, bottom }: Bounds) -> Area {
    Area { left: left * 32, top: top * 32, right: (right + 1) * 32, bottom: (bottom + 1) * 32 }
}
