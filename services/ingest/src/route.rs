//! `POST /v1/events`: receives a request, and has it taken as one post or as several.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use spoor_api::events::{GENERATIONS_HEADER, JOINT_QUERY};
use spoor_runtime::{Grant, Post, Problem, now_ms};

use crate::{
    body,
    encoding::Encoding,
    joint,
    request::Head,
    taking::{Arrived, Ingest, take},
};

pub(crate) async fn post_events(
    State(ingest): State<Arc<Ingest>>,
    Extension(grant): Extension<Grant>,
    request: Request,
) -> Result<Response, Problem> {
    // The body comes first even if the request is doomed, since a producer that is still writing may miss the answer.
    let (began_ms, (request, body)) = (now_ms(), request.into_parts());
    let (mut body, mut share) = body::receive(body, &ingest.budget).await?;
    ingest.meters.received_bytes.increment(body.len() as u64);
    let mut head = Head { allowed: grant.instances().map(<[_]>::to_vec), ..Head::read(&request, began_ms, now_ms())? };
    let post = request.extensions.get::<Arc<Post>>().map(Arc::as_ref);
    if request.uri.query() == Some(JOINT_QUERY) {
        return Ok(Json(joint::take(&ingest, body, share, head, post, &grant).await?).into_response());
    }
    if let Some(text) = head.encoding.decode_small(&body) {
        share.grow_to(text.len())?;
        (body, head.encoding) = (text.into(), Encoding::Identity);
    }
    let asks_generations = request.headers.get(GENERATIONS_HEADER).is_some_and(|value| value == "true");
    let (status, answer) =
        take(&ingest, Arrived { body, share, head, asks_generations, post, due: None }, &grant).await?;
    Ok((status, Json(answer)).into_response())
}
