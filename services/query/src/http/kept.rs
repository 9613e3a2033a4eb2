//! The latest answers to a question that every open map repeats, for those who ask again with an `ETag`.

use std::{
    fmt::Debug,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use quick_cache::sync::Cache;
use serde::Serialize;
use spoor_api::coverage::Coverage;
use spoor_model::stable_hash;
use spoor_runtime::Problem;

use super::etag;
use crate::{
    caches::{ByteCache, BytesOf},
    reading::Reader,
};

const CACHE_BYTES: u64 = 8 << 20;
const ENTRY_BYTES: usize = 256;

/// A busy cluster changes all the time, so any number of maps share one answer for this long.
const FRESH_FOR: Duration = Duration::from_secs(2);

/// Damage shows only when something is read, so even an answer that nothing has outdated is made again after this.
const HOLDS_FOR: Duration = Duration::from_secs(300);

/// By who asked what.
pub struct KeptAnswers(ByteCache<String, Kept>);

#[derive(Clone)]
struct Kept {
    json: Bytes,
    /// It is of the text, so it is the same on every replica and tells nothing that the text does not.
    tag: u64,
    began: Instant,
    /// How far history had come before it was read.
    progress: Option<u64>,
}

/// What came of looking for an answer.
pub enum Lookup {
    Found(Response),
    Missing(Vacancy),
}

/// The place for an answer that is about to be made.
pub struct Vacancy {
    answers: Arc<KeptAnswers>,
    key: String,
    began: Instant,
    progress: Option<u64>,
}

/// An answer that is made anew each time, but is not sent to one who has it.
pub fn tagged(answer: &impl Serialize, request: &HeaderMap) -> Result<Response, Problem> {
    Ok(Kept::new(answer, Instant::now(), None)?.respond(request))
}

impl KeptAnswers {
    pub fn new() -> Self {
        let bytes = BytesOf(|key: &String, kept: &Kept| key.len() + kept.json.len() + ENTRY_BYTES);
        // A low estimate keeps the cache in one piece, so that a large answer fits.
        Self(Cache::with_weighter(32, CACHE_BYTES, bytes))
    }

    /// Only a request with an `ETag` is given an answer that has been kept. `question` is all that the answer depends on,
    /// apart from the reader.
    pub async fn look_up(
        self: &Arc<Self>,
        reader: &Reader,
        question: impl Debug,
        request: &HeaderMap,
    ) -> Result<Lookup, Problem> {
        let (began, key, mut progress) = (Instant::now(), format!("{} {question:?}", reader.sight()?), None);
        if request.contains_key(header::IF_NONE_MATCH) {
            let kept = self.0.get(&key);
            if !kept.as_ref().is_some_and(Kept::is_fresh) {
                progress = reader.progress().await;
            }
            if let Some(kept) = kept.filter(|kept| kept.is_fresh() || kept.holds_at(progress)) {
                return Ok(Lookup::Found(kept.respond(request)));
            }
        }
        Ok(Lookup::Missing(Vacancy { answers: self.clone(), key, began, progress }))
    }

    pub fn clear(&self) {
        self.0.clear();
    }
}

impl Vacancy {
    /// Responds with an answer, and keeps it unless it is partial.
    pub fn fill(self, answer: &impl Serialize, coverage: &Coverage, request: &HeaderMap) -> Result<Response, Problem> {
        let kept = Kept::new(answer, self.began, self.progress)?;
        if !coverage.partial {
            self.answers.0.insert(self.key, kept.clone());
        }
        Ok(kept.respond(request))
    }
}

impl Kept {
    fn new(answer: &impl Serialize, began: Instant, progress: Option<u64>) -> Result<Self, Problem> {
        let json = serde_json::to_vec(answer).map_err(|it| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, it))?;
        Ok(Self { tag: stable_hash(&[&json]), json: json.into_boxed_slice().into(), began, progress })
    }

    fn is_fresh(&self) -> bool {
        self.began.elapsed() < FRESH_FOR
    }

    fn holds_at(&self, progress: Option<u64>) -> bool {
        progress.is_some() && progress == self.progress && self.began.elapsed() < HOLDS_FOR
    }

    fn respond(self, request: &HeaderMap) -> Response {
        let tag = format!("{:016x}", self.tag);
        // It is weak, since the text may be compressed.
        let headers = [(header::ETAG, format!("W/\"{tag}\"")), (header::CACHE_CONTROL, "no-store".into())];
        if etag::is_known(request, &tag) {
            return (StatusCode::NOT_MODIFIED, headers).into_response();
        }
        (headers, [(header::CONTENT_TYPE, "application/json")], self.json).into_response()
    }
}
