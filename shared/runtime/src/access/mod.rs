//! Access control. One guard stands in front of every route of every service.

mod origin;
mod refusal;
#[cfg(test)]
mod tests;
mod token;

use std::{collections::HashSet, sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    extract::{MatchedPath, Request, State},
    http::{HeaderMap, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use spoor_api::access::{BEARER_SUBPROTOCOL, Permissions, Scope, needs_token, scopes_for};
use spoor_model::InstanceId;
pub use token::{Claims, Secret, WeakSecret};
use tokio::time::{sleep, timeout};

use self::refusal::Refusal;
pub(crate) use self::refusal::register_metrics;
use crate::now_ms;

/// How long the body of a refused request is read and thrown away.
const DISCARD_FOR: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Default)]
pub struct Access {
    /// The current secret, and during a rotation the one before. With none, everything is open, on loopback only.
    pub secrets: Vec<Secret>,
    /// What anyone may do.
    pub anonymous: Vec<Scope>,
    /// The ids of tokens that no longer count.
    pub revoked: HashSet<String>,
    /// The report that a demo invites its callers to investigate.
    pub demo_report: Option<String>,
}

/// What the caller of a guarded route may do. Handlers find it among the request's extensions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    anonymous: Vec<Scope>,
    token: Option<Claims>,
    needs_tokens: bool,
}

impl Access {
    /// Whether everything is open, because there is no secret.
    pub fn is_open(&self) -> bool {
        self.secrets.is_empty()
    }

    /// Lets in a caller that has one of the `needed` scopes.
    fn admit(&self, headers: &HeaderMap, needed: &[Scope], now_ms: i64) -> Result<Grant, Refusal> {
        if self.is_open() {
            origin::check(headers)?;
            return Ok(Grant { anonymous: Scope::ALL.into(), token: None, needs_tokens: false });
        }
        let token = presented_token(headers).map(|token| self.verify(token, now_ms)).transpose()?;
        let grant = Grant { anonymous: self.anonymous.clone(), token, needs_tokens: true };
        match needed.first() {
            _ if needed.iter().any(|scope| grant.allows(*scope)) => Ok(grant),
            Some(scope) if grant.token.is_some() => Err(Refusal::Scope(*scope)),
            _ => Err(Refusal::Missing),
        }
    }

    fn verify(&self, token: &str, now_ms: i64) -> Result<Claims, Refusal> {
        let claims = self.secrets.iter().find_map(|secret| secret.verify(token)).ok_or(Refusal::Invalid)?;
        if self.revoked.contains(&claims.id) {
            Err(Refusal::Revoked(claims.id))
        } else if claims.expires_s.is_some_and(|expires_s| expires_s <= now_ms / 1000) {
            Err(Refusal::Expired(claims.id))
        } else {
            Ok(claims)
        }
    }
}

impl Grant {
    pub fn allows(&self, scope: Scope) -> bool {
        let scopes = self.token.iter().flat_map(|token| &token.scopes);
        scopes.chain(&self.anonymous).any(|held| held.includes(scope))
    }

    /// Actions name who did what, so anonymous scopes do not reach them, unless the server is open.
    pub fn sees_actions(&self) -> bool {
        !self.needs_tokens || self.token.iter().flat_map(|token| &token.scopes).any(|it| it.includes(Scope::History))
    }

    /// Why the caller may not see actions, if they may not.
    fn refusal_of_actions(&self) -> Option<Refusal> {
        let refusal = if self.token.is_some() { Refusal::Scope(Scope::History) } else { Refusal::Missing };
        Some(refusal).filter(|_| !self.sees_actions())
    }

    /// The answer that refuses actions to the caller, for a route that tells of them only if it is asked to.
    pub fn refuse_actions(&self) -> Option<Response> {
        self.refusal_of_actions().map(Refusal::into_response)
    }

    /// The answer that refuses a caller who lacks a scope, for a route that needs it only for some questions.
    pub fn refuse(&self, scope: Scope) -> Option<Response> {
        let refusal = if self.token.is_some() { Refusal::Scope(scope) } else { Refusal::Missing };
        (!self.allows(scope)).then(|| refusal.into_response())
    }

    /// Whether a caller without a token has this scope, as on a server without a secret.
    pub fn allows_anyone(&self, scope: Scope) -> bool {
        self.anonymous.iter().any(|held| held.includes(scope))
    }

    /// The only instances that the caller may post events for, if it is limited.
    pub fn instances(&self) -> Option<&[InstanceId]> {
        let token = self.token.as_ref().filter(|_| !self.anonymous.contains(&Scope::Ingest))?;
        Some(token.instances.as_slice()).filter(|instances| !instances.is_empty())
    }

    pub fn token_id(&self) -> Option<&str> {
        self.token.as_ref().map(|token| token.id.as_str())
    }

    /// When the caller's token expires. Whatever outlasts a request must end then.
    fn expires_ms(&self) -> Option<i64> {
        self.token.as_ref()?.expires_s.map(|seconds| seconds.saturating_mul(1000))
    }

    /// Resolves when the caller's token expires, which may be never.
    pub async fn expiry(&self) {
        match self.expires_ms() {
            Some(expires_ms) => sleep(Duration::from_millis(expires_ms.saturating_sub(now_ms()).max(0) as u64)).await,
            None => std::future::pending().await,
        }
    }
}

/// The token in `Authorization`, or in a subprotocol, which is the only header that a browser's WebSocket can set.
fn presented_token(headers: &HeaderMap) -> Option<&str> {
    let text = |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    // Another scheme, such as Basic, is meant for a proxy in front.
    let bearer = text(header::AUTHORIZATION).filter_map(|value| value.split_once(' '));
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    let offered = text(header::SEC_WEBSOCKET_PROTOCOL).flat_map(|list| list.split(','));
    bearer.chain(offered.filter_map(|protocol| protocol.trim().strip_prefix(BEARER_SUBPROTOCOL))).next()
}

/// The middleware. It goes by the route's pattern, so no spelling of a path gets around it.
pub(crate) async fn guard(State(access): State<Arc<Access>>, mut request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let admitted = match scopes_for(route) {
        [] if access.is_open() && route == "/metrics" => origin::check(request.headers()),
        [] => Ok(()),
        needed => {
            let needs_token = needs_token(route);
            access.admit(request.headers(), needed, now_ms()).and_then(|grant| {
                let refusal = grant.refusal_of_actions().filter(|_| needs_token);
                request.extensions_mut().insert(grant);
                refusal.map_or(Ok(()), Err)
            })
        }
    };
    match admitted {
        Ok(()) => next.run(request).await,
        Err(refusal) => {
            // A sender that is still writing would see a broken pipe in place of the answer.
            let mut body = request.into_body().into_data_stream();
            let _ = timeout(DISCARD_FOR, async { while let Some(Ok(_)) = body.next().await {} }).await;
            refusal.into_response()
        }
    }
}

/// `GET /v1/access`.
pub(crate) async fn permissions(
    State(demo_report): State<Option<String>>,
    Extension(grant): Extension<Grant>,
) -> impl IntoResponse {
    let permissions = Permissions {
        scopes: Scope::ALL.into_iter().filter(|scope| grant.allows(*scope)).collect(),
        token_id: grant.token_id().map(str::to_owned),
        expires_ms: grant.expires_ms(),
        sign_in: grant.needs_tokens,
        actions: grant.sees_actions(),
        demo_report,
    };
    ([(header::CACHE_CONTROL, "no-store")], Json(permissions))
}
