//! Receives bodies within the limits of size and of the memory that all requests share. The server limits their time.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody},
    http::StatusCode,
};
use futures_util::StreamExt;
use spoor_api::events::MAX_BODY_BYTES;
use spoor_runtime::{Pace, Problem};
use tokio::time::{Instant, timeout};

use crate::budget::{Budget, Share};

/// Leaves room for the framing of a body that is compressed but no smaller for it.
const MAX_WIRE_BYTES: usize = MAX_BODY_BYTES + (64 << 10);
/// This much may arrive without room, like what the connection buffers, since there may be room for it once it is whole.
const UNCHARGED_BYTES: usize = 64 << 10;
/// How far an upload may lag while the budget is crowded.
const CROWDED_LAG: Duration = Duration::from_secs(2);
/// How often a stalled upload looks at the budget.
const LOOK_AGAIN: Duration = Duration::from_millis(500);
/// A refused body is still read this far. Closing on a producer that is writing would hide the status from it.
const MAX_DISCARDED_BYTES: usize = 256 << 20;

pub(crate) fn too_large() -> Problem {
    let detail = format!("the body is over {} MiB after decompression; split the batch", MAX_BODY_BYTES >> 20);
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
}

/// Reads a whole body. It is charged as it arrives, so a producer that stalls holds only what it has sent, and only
/// until others may need it.
pub(crate) async fn receive(body: Body, budget: &Arc<Budget>) -> Result<(Bytes, Share), Problem> {
    let mut received = Ok((Vec::new(), budget.share()));
    let (stated, mut whole) = (body.size_hint().exact(), None);
    let mut chunks = body.into_data_stream();
    let (mut length, mut pace) = (0, Pace::new(Instant::now()));
    while length <= MAX_DISCARDED_BYTES {
        match timeout(LOOK_AGAIN, chunks.next()).await {
            Ok(None) => break,
            Ok(Some(Err(error))) => {
                return received.and(Err(Problem::bad_request(format!("the body broke off: {error}"))));
            }
            Ok(Some(Ok(chunk))) => {
                length += chunk.len();
                pace.advance(chunk.len(), Instant::now());
                if length > MAX_WIRE_BYTES {
                    received = Err(too_large());
                } else if let Ok((bytes, share)) = &mut received {
                    if !share.grow_arriving(length) && length > UNCHARGED_BYTES {
                        received = Err(budget.refuse());
                    } else if length > UNCHARGED_BYTES && stated == Some(chunk.len() as u64) {
                        // It needs no copy. A small one would keep the connection's far larger buffer in use.
                        whole = Some(chunk);
                    } else {
                        bytes.extend_from_slice(&chunk);
                    }
                }
            }
            Err(_) => {}
        }
        if budget.is_crowded() && pace.behind_since.elapsed() > CROWDED_LAG {
            return received.and_then(|_| Err(budget.give_up()));
        }
    }
    let (bytes, mut share) = received?;
    share.grow_to(length)?;
    Ok((whole.unwrap_or_else(|| bytes.into()), share))
}

#[cfg(test)]
mod tests {
    use std::io;

    use futures_util::stream;

    use super::*;
    use crate::budget::tests::fill;

    async fn spaces(bytes: usize, budget: &Arc<Budget>) -> Result<(Bytes, Share), StatusCode> {
        receive(vec![b' '; bytes].into(), budget).await.map_err(|problem| problem.status)
    }

    #[tokio::test]
    async fn requests_are_refused_while_others_hold_the_memory() {
        let budget = Budget::new(0);
        let held = [spaces(MAX_BODY_BYTES, &budget).await.unwrap(), spaces(MAX_BODY_BYTES, &budget).await.unwrap()];
        assert_eq!(spaces(4 << 20, &budget).await.err(), Some(StatusCode::TOO_MANY_REQUESTS));
        drop(held);
        assert_eq!(spaces(4 << 20, &budget).await.unwrap().0.len(), 4 << 20);
    }

    #[tokio::test]
    async fn a_small_body_passes_however_many_have_stalled() {
        let budget = Budget::new(0);
        let _stalled = fill(&budget, 0);
        assert!(spaces(UNCHARGED_BYTES, &budget).await.is_ok());
    }

    #[tokio::test]
    async fn an_endless_body_is_too_large() {
        let chunk = Bytes::from(vec![b' '; 1 << 20]);
        let body = Body::from_stream(stream::repeat_with(move || io::Result::Ok(chunk.clone())));
        assert_eq!(receive(body, &Budget::new(0)).await.err(), Some(too_large()));
    }

    #[tokio::test]
    async fn a_body_that_breaks_off_or_stalls_in_a_crowd_gives_no_events() {
        let budget = Budget::new(0);
        let _crowd = fill(&budget, MAX_BODY_BYTES);
        let start = || stream::iter([io::Result::Ok("{}")]);
        let stalled = Body::from_stream(start().chain(stream::pending()));
        let broken = Body::from_stream(start().chain(stream::iter([Err(io::ErrorKind::ConnectionReset.into())])));
        for (body, status) in [(stalled, StatusCode::REQUEST_TIMEOUT), (broken, StatusCode::BAD_REQUEST)] {
            let problem = receive(body, &budget).await.err().unwrap();
            assert_eq!(problem.status, status);
        }
    }
}
