//! The map page and its files, which are part of the binary.

use axum::{
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use rust_embed::Embed;
use spoor_runtime::Problem;

/// Nothing inline, and nothing from another host. Framing is allowed, so that a community can embed its map.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";

#[derive(Embed)]
#[folder = "../../web/"]
struct Files;

pub async fn file(uri: Uri, request: HeaderMap) -> Result<Response, Problem> {
    let name = uri.path().strip_prefix("/map/").unwrap_or("index.html");
    let missing = || Problem::new(StatusCode::NOT_FOUND, format_args!("the map has no file {name}"));
    let file = Files::get(name).ok_or_else(missing)?;
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        _ => return Err(missing()),
    };
    let hash: String = file.metadata.sha256_hash()[..12].iter().map(|byte| format!("{byte:02x}")).collect();
    // Weak, because the bytes vary with compression. Browsers ask each time, so an upgrade shows at once.
    let etag = format!("W/\"{hash}\"");
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::ETAG, &etag),
        (header::CACHE_CONTROL, "no-cache"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    if super::etag::is_known(&request, &hash) {
        return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
    }
    Ok((headers, file.data).into_response())
}
