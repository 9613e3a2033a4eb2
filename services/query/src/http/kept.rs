//! The latest answers to a question that every open map repeats, for those who ask again with an `ETag`.

use std::time::{Duration, Instant};

use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use quick_cache::sync::Cache;
use serde::Serialize;
use spoor_model::stable_hash;
use spoor_runtime::Problem;

use super::etag;
use crate::caches::{ByteCache, BytesOf};

const CACHE_BYTES: u64 = 8 << 20;
const ENTRY_BYTES: usize = 256;

/// A busy cluster changes all the time, so any number of maps share one answer for this long.
const FRESH_FOR: Duration = Duration::from_secs(2);

/// Damage shows only when something is read, so even an answer that nothing has outdated is made again after this.
const HOLDS_FOR: Duration = Duration::from_secs(300);

/// By who asked what.
pub struct KeptAnswers(ByteCache<String, Kept>);

#[derive(Clone)]
pub struct Kept {
    json: Bytes,
    /// It is of the text, so it is the same on every replica and tells nothing that the text does not.
    tag: u64,
    began: Instant,
    /// How far history had come before it was read.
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

    pub fn get(&self, key: &str) -> Option<Kept> {
        self.0.get(key)
    }

    pub fn keep(&self, key: String, kept: Kept) {
        self.0.insert(key, kept);
    }

    pub fn clear(&self) {
        self.0.clear();
    }
}

impl Kept {
    pub fn new(answer: &impl Serialize, began: Instant, progress: Option<u64>) -> Result<Self, Problem> {
        let json = serde_json::to_vec(answer).map_err(|it| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, it))?;
        Ok(Self { tag: stable_hash(&[&json]), json: json.into_boxed_slice().into(), began, progress })
    }

    pub fn is_fresh(&self) -> bool {
        self.began.elapsed() < FRESH_FOR
    }

    pub fn holds_at(&self, progress: Option<u64>) -> bool {
        progress.is_some() && progress == self.progress && self.began.elapsed() < HOLDS_FOR
    }

    pub fn respond(self, request: &HeaderMap) -> Response {
        let tag = format!("{:016x}", self.tag);
        // It is weak, since the text may be compressed.
        let headers = [(header::ETAG, format!("W/\"{tag}\"")), (header::CACHE_CONTROL, "no-store".into())];
        if etag::is_known(request, &tag) {
            return (StatusCode::NOT_MODIFIED, headers).into_response();
        }
        (headers, [(header::CONTENT_TYPE, "application/json")], self.json).into_response()
    }
}
