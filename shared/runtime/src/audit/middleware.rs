//! Records each request with the status of its answer.

use std::sync::Arc;

use axum::{
    RequestExt,
    body::Body,
    extract::{MatchedPath, RawPathParams, Request, State},
    http::{StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures_util::TryStreamExt;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use spoor_api::{ELSEWHERE, actions, csv};

use super::{
    log::AuditLog,
    request::{Visit, is_reading, is_recorded},
};
use crate::{Claims, Params, Presented, Problem, now_ms};

/// Any other method is recorded as `OTHER`, so that a caller cannot make up text for the log.
const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];

/// A longer body is not looked into. So a route that acts on its body says in an [`AuditNote`] what it has done.
const MAX_BODY_BYTES: usize = 16 << 10;

/// What a route adds to its entry, as an extension of its answer.
#[derive(Debug, Clone, Default)]
pub struct AuditNote {
    /// Whom the request has proved to be, if it came without a token.
    pub caller: Option<Claims>,
    /// They take the place of what was given under these names.
    pub parameters: Vec<(&'static str, String)>,
}

impl AuditNote {
    /// Tells which token was made.
    pub fn made(claims: &Claims) -> Self {
        let scopes = Vec::from_iter(claims.scopes.iter().map(ToString::to_string)).join(",");
        let instances = Vec::from_iter(claims.instances.iter().map(ToString::to_string)).join(",");
        let expires_ms = claims.expires_s.map(|seconds| seconds.saturating_mul(1000).to_string()).unwrap_or_default();
        let name = claims.name.clone().unwrap_or_default();
        let mut parameters = vec![
            ("tokenId", claims.id.clone()),
            ("name", name),
            ("scopes", scopes),
            ("instances", instances),
            ("expiresMs", expires_ms),
        ];
        if let Some(share) = &claims.share {
            parameters.extend([
                ("instance", share.instance.to_string()),
                ("surface", share.surface.to_string()),
                ("x", share.x.to_string()),
                ("y", share.y.to_string()),
                ("radius", share.radius.to_string()),
                ("fromMs", share.from_ms.to_string()),
                ("toMs", share.to_ms.to_string()),
            ]);
        }
        parameters.retain(|(_, value)| !value.is_empty());
        Self { caller: None, parameters }
    }
}

/// The middleware. It goes by the route's pattern, and leaves the log among the extensions of a recorded route's request.
pub(crate) async fn record(State(log): State<AuditLog>, mut request: Request, next: Next) -> Response {
    let method = METHODS.into_iter().find(|it| *it == request.method().as_str()).unwrap_or("OTHER");
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    if !is_recorded(method, route) {
        return next.run(request).await;
    }
    let route = route.to_owned();
    request.extensions_mut().insert(log.clone());
    if !log.records(method) {
        return next.run(request).await;
    } else if let Err(problem) = log.check_room(method) {
        return problem.into_response();
    }
    let visit = Visit { time_ms: now_ms(), caller: None, method, route, given: given(&mut request).await };
    if is_reading(method) {
        return answer(log, visit, Arc::default(), request, next).await;
    }

    let body = Arc::<Mutex<Vec<u8>>>::default();
    let seen = Arc::clone(&body);
    let request = request.map(|unread| {
        Body::from_stream(unread.into_data_stream().inspect_ok(move |bytes| {
            let mut seen = seen.lock();
            let room = MAX_BODY_BYTES - seen.len();
            seen.extend_from_slice(&bytes[..bytes.len().min(room)]);
        }))
    });
    // In a task of its own, or a caller could make a change and hang up before it is recorded.
    let answered = tokio::spawn(answer(log, visit, body, request, next)).await;
    answered.unwrap_or_else(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error).into_response())
}

async fn answer(log: AuditLog, mut visit: Visit, body: Arc<Mutex<Vec<u8>>>, request: Request, next: Next) -> Response {
    // `spoor export` downloads through the routes from which a map plays.
    let is_command = request.headers().get(header::USER_AGENT).is_some_and(|it| it.as_bytes().starts_with(b"spoor/"));
    let is_export = is_command && ["/v1/paths", actions::PATH].contains(&visit.route.as_str());
    let mut response = next.run(request).await;
    let note = response.extensions_mut().remove::<AuditNote>().unwrap_or_default();
    let media_type = response.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let format = media_type.is_some_and(|it| it.starts_with(csv::MEDIA_TYPE)).then_some("csv");
    let format = format.or(is_export.then_some("json")).map(|format| ("format", format.to_owned()));
    visit.given.splice(..0, note.parameters.into_iter().chain(format).map(|(name, value)| (name.to_owned(), value)));
    visit.given.extend(fields(&body.lock()));
    let presented = response.extensions().get::<Presented>();
    visit.caller = note.caller.or_else(|| presented.map(|Presented(claims)| Claims::clone(claims)));
    log.record(&visit, response.status().as_u16()).await;
    response
}

/// Those of the path come first, since the first value of a name counts.
async fn given(request: &mut Request) -> Vec<(String, String)> {
    let path = request.extract_parts::<RawPathParams>().await.ok();
    let in_path = path.iter().flatten().map(|(name, value)| (name.to_owned(), value.to_owned()));
    let in_query = Params::parse(request.uri().query().unwrap_or_default()).unwrap_or_default().into_given();
    let (elsewhere, in_path): (Vec<_>, Vec<_>) = in_path.partition(|(_, value)| value == ELSEWHERE);
    [in_path, in_query, elsewhere].concat()
}

/// The fields of a JSON object that are no objects themselves.
fn fields(body: &[u8]) -> Vec<(String, String)> {
    let text = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    };
    let field = |(name, value): (String, Value)| match &value {
        Value::Array(items) => Some((name, Vec::from_iter(items.iter().filter_map(text)).join(","))),
        _ => Some((name, text(&value)?)),
    };
    serde_json::from_slice::<Map<String, Value>>(body).unwrap_or_default().into_iter().filter_map(field).collect()
}
