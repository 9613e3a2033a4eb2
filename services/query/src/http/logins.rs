//! The routes by which someone without a token gets one, by logging in at a provider.

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::{DefaultBodyLimit, Path, State, rejection::PathRejection},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use spoor_api::logins::{BEGIN_ROUTE, LoginToken, Logins, PATH, TOKEN_ROUTE};
use spoor_login::{Admitted, Failure};
use spoor_runtime::{Access, AuditNote, Claims, Params, Problem, now_ms};

use super::{
    bodies::{Body, unstored, whole},
    service::Service,
};

/// Some providers' codes have a few thousand characters.
const MAX_BODY_BYTES: usize = 16 << 10;

type Provider = Result<Path<String>, PathRejection>;

pub fn routes() -> Router<Arc<Service>> {
    Router::new()
        .route(PATH, get(list))
        .route(BEGIN_ROUTE, post(begin))
        .route(TOKEN_ROUTE, post(finish).layer(DefaultBodyLimit::max(MAX_BODY_BYTES)))
}

async fn list(State(service): State<Arc<Service>>, params: Params) -> Result<Response, Problem> {
    params.finish()?;
    Ok(unstored(Logins { logins: service.logins.list() }))
}

async fn begin(State(service): State<Arc<Service>>, provider: Provider, params: Params) -> Result<Response, Problem> {
    params.finish()?;
    Ok(unstored(service.logins.begin(&id_of(provider)?).await.map_err(problem)?))
}

async fn finish(
    State(service): State<Arc<Service>>,
    Extension(access): Extension<Arc<Access>>,
    provider: Provider,
    params: Params,
    body: Body,
) -> Result<Response, Problem> {
    params.finish()?;
    let body = whole(body)?;
    // Serde's own message could repeat a secret from the body.
    let returned = serde_json::from_slice(&body).map_err(|_| {
        Problem::bad_request(
            "the body must be a JSON object with the texts `ticket`, `code`, `state` and perhaps `issuer`",
        )
    })?;
    let admitted = match service.logins.finish(&id_of(provider)?, returned).await {
        Ok(admitted) => admitted,
        Err(failure) => return Ok(refusal(failure)),
    };
    let Admitted { name, scopes, instances, lifetime } = admitted;
    let expires_s = Some(now_ms() / 1000 + lifetime.as_secs() as i64);
    let claims = Claims { name: Some(name.clone()), instances, expires_s, ..Claims::new(scopes) };
    let barred = || refusal(Failure::NotAdmitted { name: name.clone(), reason: "your access has been revoked".into() });
    if service.admin.is_barred(&name).await? {
        return Ok(barred());
    }
    let (claims, token) = service.admin.issue(&access, claims).await?;
    // A token is dated after any revocation of its name, so one that came since the check would not cover it.
    if service.admin.is_barred(&name).await? {
        service.admin.revoke_id(&claims.id).await?;
        return Ok(barred());
    }
    let note = AuditNote { caller: Some(claims.clone()), ..AuditNote::made(&claims) };
    Ok((Extension(note), unstored(LoginToken { token })).into_response())
}

/// It tells the audit log who was turned away, if the provider has vouched for a name.
fn refusal(failure: Failure) -> Response {
    let mut note = AuditNote::default();
    if let Failure::NotAdmitted { name, .. } = &failure {
        note.parameters.push(("account", name.clone()));
    }
    (Extension(note), problem(failure)).into_response()
}

fn id_of(provider: Provider) -> Result<String, Problem> {
    provider.map(|Path(id)| id).map_err(|_| problem(Failure::NoProvider))
}

fn problem(failure: Failure) -> Problem {
    let status = match failure {
        Failure::NoProvider => StatusCode::NOT_FOUND,
        Failure::Stale(_) => StatusCode::BAD_REQUEST,
        Failure::NotAdmitted { .. } => StatusCode::FORBIDDEN,
        Failure::Provider(_) => StatusCode::BAD_GATEWAY,
    };
    Problem::new(status, failure)
}
