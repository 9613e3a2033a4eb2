//! Wakes a replica that has rested, before it answers.

use std::sync::Arc;

use axum::{
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use spoor_api::{revisions, status};
use spoor_runtime::{Grant, Problem};

use super::service::Service;

/// The middleware. The directives that it finds also count for the token of this very request.
pub async fn wake(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    // A route without a grant reads nothing. Revisions show nobody, and an open map asks for them each second.
    if let Some(grant) = request.extensions().get::<Grant>().filter(|_| route != revisions::PATH) {
        let deployment = &service.admin.deployment;
        match deployment.wake().await {
            // The status has to tell of a store that is away.
            Err(error) if route != status::PATH => return Problem::unavailable(error).into_response(),
            _ => {}
        }
        if let Some(refusal) = deployment.directives().current().ok().and_then(|it| grant.refuse_revoked(&it.tokens)) {
            return refusal;
        }
    }
    next.run(request).await
}
