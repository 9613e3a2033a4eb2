//! A joint request: the posts of several producers, such as a host's instances, which share the cost of one request.
//!
//! Each post is taken as if it had come alone, and has its own answer. So it may be repeated either way.

use std::{borrow::Cow, fmt::Display, time::Duration};

use axum::{body::Bytes, http::StatusCode};
use foldhash::HashSet;
use futures_util::future::join_all;
use memchr::memchr;
use spoor_api::events::{JointAnswer, MAX_JOINT_BYTES, MAX_JOINT_POSTS, PostAnswer, PostHead};
use spoor_bus::Retry;
use spoor_runtime::{Grant, Post, Problem, now_ms};
use tokio::time::timeout_at;

use crate::{
    budget::Share,
    encoding::Encoding,
    request::Head,
    taking::{self, Arrived, Ingest},
};

/// A post that takes longer gets 503, so that one partition's trouble does not hold up the instances of the others.
const PATIENCE: Duration = Duration::from_secs(2);

struct Part<'a> {
    head: PostHead,
    retry: Retry,
    events: &'a [u8],
}

/// `head` and `sender` are what the request's own headers say.
pub(crate) async fn take(
    ingest: &Ingest,
    body: Bytes,
    mut share: Share,
    head: Head,
    sender: Option<&Post>,
    grant: &Grant,
) -> Result<JointAnswer, Problem> {
    let (due, next_ms) = ingest.publisher.on_beat();
    let text = inflate(head.encoding, body)?;
    // The posts lie in this text, so their own shares cover only the batches that are made of them.
    share.grow_to(text.len())?;
    let posts = split(&text)?.into_iter().map(async |Part { head: own, retry, events }| {
        let post = Post {
            instance: own.instance.and_then(|given| given.parse().ok()),
            version: sender.and_then(|sender| sender.version.clone()),
            spool_age_ms: own.spool_age_ms,
            is_deliberate: true,
            ..Post::default()
        };
        let mut head = Head { encoding: Encoding::Identity, ..head.clone() };
        head.header.retry = Some(retry);
        let (body, share, asks_generations) = (text.slice_ref(events), ingest.budget.share(), own.generations);
        let arrived = Arrived { body, share, head, asks_generations, post: Some(&post), due: Some(due) };
        let taking = taking::take(ingest, arrived, grant);
        let slow = |_| Err(Problem::unavailable("NATS is slow to take this post; keep the batch and try again"));
        let answer = match timeout_at(due + PATIENCE, taking).await.unwrap_or_else(slow) {
            Ok((status, answer)) => PostAnswer { status: status.as_u16(), answer: Some(answer), detail: None },
            Err(problem) => {
                PostAnswer { status: problem.status.as_u16(), answer: None, detail: Some(problem.to_string()) }
            }
        };
        if answer.status != StatusCode::OK {
            ingest.book.refused(&post, answer.status, now_ms());
        }
        answer
    });
    Ok(JointAnswer { posts: join_all(posts).await, next_ms })
}

fn inflate(encoding: Encoding, body: Bytes) -> Result<Bytes, Problem> {
    if body.len() > MAX_JOINT_BYTES {
        return Err(too_large());
    }
    match encoding.start_of(&body, MAX_JOINT_BYTES + 1).map_err(Problem::bad_request)? {
        text if text.len() > MAX_JOINT_BYTES => Err(too_large()),
        Cow::Owned(text) => Ok(text.into()),
        Cow::Borrowed(text) => Ok(body.slice_ref(text)),
    }
}

fn too_large() -> Problem {
    let limits = format!("{MAX_JOINT_POSTS} posts and {} MiB", MAX_JOINT_BYTES >> 20);
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format_args!("a joint request holds up to {limits}; send fewer posts"))
}

/// All of the posts, or none: past a head that is wrong, nothing tells where the next begins.
fn split(mut text: &[u8]) -> Result<Vec<Part<'_>>, Problem> {
    let (mut parts, mut producers) = (Vec::new(), HashSet::default());
    while !text.trim_ascii_start().is_empty() {
        if parts.len() == MAX_JOINT_POSTS {
            return Err(too_large());
        }
        let number = parts.len();
        let wrong = |why: &dyn Display| {
            Problem::bad_request(format_args!(
                "the head of post {number} is wrong, so none was taken: {why:.200}",
                why = why.to_string()
            ))
        };
        let start = text.trim_ascii_start();
        let (line, rest) = start.split_at(memchr(b'\n', start).map_or(start.len(), |end| end + 1));
        let head: PostHead = serde_json::from_slice(line).map_err(|error| wrong(&error))?;
        let (events, rest) = rest.split_at_checked(head.bytes).ok_or_else(|| wrong(&"`bytes` is more than follows"))?;
        let producer = head.producer.parse().map_err(|error| wrong(&format_args!("`producer`: {error}")))?;
        let retry = Retry { producer, sequence: head.sequence, fingerprint: None };
        // Posts are taken side by side, and a producer's must stay in order.
        if !producers.insert(retry.producer.clone()) {
            return Err(wrong(&"its producer has an earlier post in this request"));
        }
        parts.push(Part { head, retry, events });
        text = rest;
    }
    Ok(parts)
}
