//! Lets ingest hear of every post of events that is refused, even by the guard in front of it.

use std::sync::{Arc, OnceLock};

use axum::{
    extract::{Request, State},
    http::{Method, StatusCode, header},
    middleware::Next,
    response::Response,
};
use spoor_api::events::{INSTANCE_HEADER, PATH, PRODUCER_HEADER, SKIPPED_HEADER, SPOOL_AGE_HEADER};
use spoor_model::InstanceId;

use crate::Params;

const MAX_VERSION_BYTES: usize = 64;

/// What the head of a post of live events says of its sender. None of it is proved, and what cannot be read is left out.
/// The route finds it among the request's extensions, in an [`Arc`].
#[derive(Debug, Default)]
pub struct Post {
    /// An id, or a display name.
    pub instance: Option<InstanceId>,
    /// The first word of `User-Agent`.
    pub version: Option<String>,
    pub spool_age_ms: Option<u64>,
    /// The rows that its sender could not read.
    pub skipped: u32,
    /// Whether it has a token or a producer's id, which a stray request from the internet lacks.
    pub is_deliberate: bool,
    /// The instances of its events, once the route has read them.
    pub instances: OnceLock<Vec<InstanceId>>,
}

type Listener = Box<dyn Fn(&Post, StatusCode) + Send + Sync>;

/// Whom to tell of refused posts. Clones share it.
#[derive(Clone, Default)]
pub struct RefusedPosts(Arc<OnceLock<Listener>>);

impl RefusedPosts {
    /// A process has one ingest, so only the first call has an effect.
    pub fn tell(&self, listener: impl Fn(&Post, StatusCode) + Send + Sync + 'static) {
        let _ = self.0.set(Box::new(listener));
    }
}

impl Post {
    fn of(request: &Request) -> Option<Self> {
        if request.method() != Method::POST || request.uri().path() != PATH {
            return None;
        }
        let mut params = Params::parse(request.uri().query().unwrap_or_default()).unwrap_or_default();
        if params.value_mut("backfill").is_some() {
            return None;
        }
        let text = |name: &str| str::from_utf8(request.headers().get(name)?.as_bytes()).ok();
        let is_plain = |word: &&str| {
            word.len() <= MAX_VERSION_BYTES && word.chars().all(|c| c.is_ascii_alphanumeric() || "./_+-".contains(c))
        };
        let version = text(header::USER_AGENT.as_str()).and_then(|agent| agent.split_whitespace().next());
        let instance = text(INSTANCE_HEADER).or(params.value_mut("instance").map(|given| given.as_str()));
        Some(Self {
            instance: instance.and_then(|given| given.parse().ok()),
            version: version.filter(is_plain).map(str::to_owned),
            spool_age_ms: text(SPOOL_AGE_HEADER).and_then(|age| age.parse().ok()),
            skipped: text(SKIPPED_HEADER).and_then(|count| count.parse().ok()).unwrap_or(0),
            is_deliberate: text(header::AUTHORIZATION.as_str()).or(text(PRODUCER_HEADER)).is_some(),
            instances: OnceLock::new(),
        })
    }
}

/// The middleware. It stands outside the guard.
pub(crate) async fn watch(State(refused): State<RefusedPosts>, mut request: Request, next: Next) -> Response {
    let Some(listener) = refused.0.get() else { return next.run(request).await };
    let Some(post) = Post::of(&request).map(Arc::new) else { return next.run(request).await };
    request.extensions_mut().insert(Arc::clone(&post));
    let response = next.run(request).await;
    if !response.status().is_success() {
        listener(&post, response.status());
    }
    response
}
