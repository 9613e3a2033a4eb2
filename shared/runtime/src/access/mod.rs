//! Access control. One guard stands in front of every route of every service.

mod claims;
mod grant;
mod known;
mod origin;
mod reach;
mod refusal;
mod settings;
#[cfg(test)]
mod tests;
mod token;

use std::{io, sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    body::{Body, HttpBody},
    extract::{MatchedPath, Request, State},
    http::{HeaderMap, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use spoor_api::access::{BEARER_SUBPROTOCOL, Permissions, Scope, needs_token, scopes_for_request, takes_share};
use tokio::time::timeout;

pub(crate) use self::refusal::register_metrics;
pub use self::{
    claims::{Claims, Handle, Share},
    grant::{Ended, Grant},
    known::KnownTokens,
    reach::Reach,
    settings::Access,
    token::{Secret, WeakSecret},
};
use self::{refusal::Refusal, settings::Signed};
use crate::now_ms;

/// How long the body of a refused request is read and thrown away.
const DISCARD_FOR: Duration = Duration::from_secs(1);

/// Among the extensions of every answer to a token with a good signature, even if that token was refused.
#[derive(Debug, Clone)]
pub struct Presented(pub Arc<Claims>);

/// The token in `Authorization`, or in a subprotocol, which is the only header that a browser's WebSocket can set.
fn presented_token(headers: &HeaderMap) -> Option<&str> {
    let text = |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    // Another scheme, such as Basic, is meant for a proxy in front.
    let bearer = text(header::AUTHORIZATION).filter_map(|value| value.split_once(' '));
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    let offered = text(header::SEC_WEBSOCKET_PROTOCOL).flat_map(|list| list.split(','));
    bearer.chain(offered.filter_map(|protocol| protocol.trim().strip_prefix(BEARER_SUBPROTOCOL))).next()
}

/// The caller's token, if they have one and it means something here.
fn identify(access: &Access, headers: &HeaderMap) -> Result<Option<Signed>, Refusal> {
    if access.is_open() {
        return origin::check(headers).map(|()| None);
    }
    presented_token(headers).map(|token| access.verify(token)).transpose()
}

/// Lets in a caller who has one of the scopes that a guarded route needs.
async fn admit(
    access: &Arc<Access>,
    token: Option<Signed>,
    route: &str,
    needed: &[Scope],
    now_ms: i64,
) -> Result<Grant, Refusal> {
    if let Some(token) = &token {
        access.check(&token.claims, now_ms).await?;
    }
    let grant = Grant { access: access.clone(), token };
    if grant.share().is_some() {
        return if takes_share(route) { Ok(grant) } else { Err(Refusal::Share) };
    }
    if !needed.iter().any(|scope| grant.allows(*scope)) {
        return Err(grant.refusal(needed.first().copied().unwrap_or(Scope::Admin)));
    }
    if needs_token(route) && !grant.sees_actions() { Err(grant.refusal(Scope::History)) } else { Ok(grant) }
}

/// The middleware. It goes by the route's pattern, so no spelling of a path gets around it.
pub(crate) async fn guard(State(access): State<Arc<Access>>, mut request: Request, next: Next) -> Response {
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let route = matched.as_ref().map_or("", MatchedPath::as_str);
    request.extensions_mut().insert(access.clone());
    let mut presented = None;
    let admitted = match scopes_for_request(route, request.method().is_safe()) {
        [] if access.is_open() && route == "/metrics" => origin::check(request.headers()).map(|()| None),
        [] => Ok(None),
        needed => match identify(&access, request.headers()) {
            Ok(token) => {
                presented = token.as_ref().map(|token| Presented(token.claims.clone()));
                admit(&access, token, route, needed, now_ms()).await.map(Some)
            }
            Err(refusal) => Err(refusal),
        },
    };
    let mut response = match admitted {
        Ok(None) => next.run(request).await,
        Ok(Some(grant)) => {
            request.extensions_mut().insert(grant.clone());
            // The answer to a change is short, and an admin who revokes their own token must still get it.
            let is_reading = request.method().is_safe();
            next.run(request).await.map(|body| if is_reading { until_revoked(body, grant) } else { body })
        }
        Err(refusal) => {
            // A sender that is still writing would see a broken pipe in place of the answer.
            let mut body = request.into_body().into_data_stream();
            let _ = timeout(DISCARD_FOR, async { while let Some(Ok(_)) = body.next().await {} }).await;
            refusal.into_response()
        }
    };
    if let Some(presented) = presented {
        response.extensions_mut().insert(presented);
    }
    response
}

/// Breaks off a streamed answer when its token is revoked. The error keeps it from passing for a whole one.
fn until_revoked(body: Body, grant: Grant) -> Body {
    if grant.claims().is_none() || body.size_hint().exact().is_some() {
        return body;
    }
    let mut chunks = body.into_data_stream().take_until(Box::pin(async move { grant.revoked().await }));
    Body::from_stream(stream::poll_fn(move |context| {
        let revoked = || Err(axum::Error::new(io::Error::other(Ended::Revoked.reason())));
        chunks.poll_next_unpin(context).map(|chunk| chunk.or_else(|| chunks.take_result().map(|()| revoked())))
    }))
}

/// `GET /v1/access`.
pub(crate) async fn permissions(
    State(demo_report): State<Option<String>>,
    Extension(grant): Extension<Grant>,
) -> impl IntoResponse {
    let reach = grant.reach_of(&[Scope::Live, Scope::History]);
    let differs = |scope: &Scope| {
        let other = grant.reach(*scope);
        grant.allows(*scope) && (other.delay != reach.delay || other.instances != reach.instances)
    };
    let permissions = Permissions {
        scopes: Scope::ALL.into_iter().filter(|scope| grant.allows(*scope)).collect(),
        token_id: grant.token_id().map(str::to_owned),
        name: grant.name().map(str::to_owned),
        expires_ms: grant.claims().and_then(Claims::expires_ms),
        sign_in: !grant.access().is_open(),
        actions: grant.sees_actions(),
        instances: reach.instances.as_ref().map(|instances| instances.iter().map(ToString::to_string).collect()),
        delay_ms: reach.delay.as_millis() as i64,
        cameras: reach.cameras,
        public_scopes: [Scope::Live, Scope::History].into_iter().filter(differs).collect(),
        demo_report,
    };
    ([(header::CACHE_CONTROL, "no-store")], Json(permissions))
}
