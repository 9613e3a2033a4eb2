//! Counts every answer that waits for its reader, and sends it a chunk at a time from a task of its own. The task can
//! give up on a client that has stalled, and so free the answer, its compressor and its room.

use std::{io, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody, to_bytes},
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use metrics::Counter;
use spoor_runtime::{Grant, Problem};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
    time::{error::Elapsed, timeout},
};
use tokio_util::sync::CancellationToken;

use super::service::Service;
use crate::limits::{Berth, Outbox, Reservation};

/// A connection holds no more of an answer than this, so an answer that is no longer needs no other room.
const CHUNK_BYTES: usize = 16 << 10;

/// A shorter answer is compressed at once, since its compressor would be larger than itself.
const SHORT_BYTES: usize = 1 << 20;

/// What a zstd stream takes at its fastest level. Gzip takes less.
const COMPRESSOR_BYTES: usize = 3 << 19;

/// The longest that an answer may take to send.
pub const LONGEST: Duration = Duration::from_secs(12 * 60);

/// Half of a question's usual timeout, so that those which wait for a stalled client's memory still get it.
pub const LONGEST_STALL: Duration = Duration::from_secs(15);

/// When to give up on a client.
#[derive(Clone)]
pub struct Patience {
    pub longest_stall: Duration,
    pub cut_off: Counter,
}

/// The memory of a response's body, and what has been reserved for it.
#[derive(Clone)]
struct Held(usize, Arc<Reservation>);

/// The length of a body that is all there, before it is compressed.
#[derive(Clone)]
struct Whole(usize);

/// Notes that a response has a body of `bytes` in memory, and keeps that much reserved until it is sent.
pub fn holding(mut response: Response, mut reservation: Reservation, bytes: usize) -> Response {
    reservation.shrink_to(bytes + COMPRESSOR_BYTES);
    response.extensions_mut().insert(Held(bytes, Arc::new(reservation)));
    response
}

/// Like [`holding`], for a body that is all there.
pub fn holding_whole(response: Response, reservation: Reservation) -> Response {
    let bytes = response.body().size_hint().lower() as usize;
    holding(response, reservation, bytes)
}

/// The layer inside compression, which hides a body's length.
pub async fn weigh(mut response: Response) -> Response {
    if let Some(bytes) = response.body().size_hint().exact() {
        response.extensions_mut().insert(Whole(bytes as usize));
    }
    response
}

/// The layer outside compression. Every route's answer passes it, so that none can be left out of the budget.
pub async fn deliver(
    State((service, patience)): State<(Arc<Service>, Patience)>,
    request: Request,
    next: Next,
) -> Response {
    // A route that needs no scope has no grant, and is open to anyone.
    let service = match request.extensions().get::<Grant>() {
        Some(grant) => service.answering(grant),
        None => service.anonymous.as_ref().unwrap_or(&service).clone(),
    };
    let response = next.run(request).await;
    hand_over(response, &service.budget.outbox, patience).await
}

async fn hand_over(response: Response, outbox: &Outbox, patience: Patience) -> Response {
    let (mut head, mut body) = response.into_parts();
    let whole_bytes = head.extensions.remove::<Whole>().map(|whole| whole.0);
    let (held_bytes, reservation) = head.extensions.remove::<Held>().map(|held| (held.0, held.1)).unzip();
    let mut bytes = whole_bytes.or(held_bytes).unwrap_or(0);
    let reservation = reservation.filter(|reservation| bytes >= SHORT_BYTES && reservation.may_last());
    if head.headers.contains_key(header::CONTENT_ENCODING) {
        if whole_bytes.is_some() && bytes < SHORT_BYTES {
            match to_bytes(body, usize::MAX).await {
                Ok(compressed) => (bytes, body) = (compressed.len(), Body::from(compressed)),
                Err(error) => return Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error).into_response(),
            }
        } else {
            bytes += COMPRESSOR_BYTES;
        }
    }
    if let Some(length) = body.size_hint().exact() {
        if length <= CHUNK_BYTES as u64 {
            return Response::from_parts(head, body);
        }
        head.headers.insert(header::CONTENT_LENGTH, length.into());
    }

    let (lost, (sender, receiver)) = (CancellationToken::new(), mpsc::unbounded_channel());
    let room = match reservation {
        Some(reservation) => Room::Reserved(reservation),
        None => match outbox.admit(bytes + CHUNK_BYTES, lost.clone(), patience.longest_stall) {
            Some(berth) => Room::Lent(berth),
            None => return Problem::unavailable("too many large answers are being read: try again").into_response(),
        },
    };
    let client = Client { sender, ready: Semaphore::new(1).into(), longest_stall: patience.longest_stall, room };
    tokio::spawn(async move {
        let sent = lost.run_until_cancelled(timeout(LONGEST, feed(body, client))).await;
        if !matches!(sent, Some(Ok(Ok(())))) {
            patience.cut_off.increment(1);
        }
    });
    // An error breaks the connection, so that a client cannot take a part for the whole.
    let chunks = stream::try_unfold(receiver, |mut receiver| async {
        let chunk = receiver.recv().await.ok_or_else(|| io::Error::other("the answer was cut off"))?;
        io::Result::Ok(chunk.map(|chunk| (chunk, receiver)))
    });
    Response::from_parts(head, Body::from_stream(chunks))
}

enum Room {
    Reserved(Arc<Reservation>),
    Lent(Berth),
}

/// A copy, since a slice in the connection's buffer would keep all of its frame alive. The server drops it once the
/// kernel has it, and only then gets the next. So its buffer never fills, and it sees at once that an answer is cut off.
struct Chunk {
    bytes: Vec<u8>,
    _ready: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

struct Client {
    /// `None` ends a body that is whole.
    sender: mpsc::UnboundedSender<Option<Bytes>>,
    /// Its one permit goes with each chunk.
    ready: Arc<Semaphore>,
    longest_stall: Duration,
    room: Room,
}

impl Client {
    /// False if it has hung up. A stall is an error only once another question needs the memory.
    async fn send(&mut self, bytes: &[u8]) -> Result<bool, Elapsed> {
        let mut patience = self.longest_stall;
        let ready = loop {
            match timeout(patience, self.ready.clone().acquire_owned()).await {
                Ok(ready) => break ready.ok(),
                Err(stalled) if matches!(&self.room, Room::Reserved(it) if it.is_wanted()) => return Err(stalled),
                Err(_) => patience = patience.min(Duration::from_secs(1)),
            }
        };
        if let Room::Lent(berth) = &mut self.room {
            berth.renew();
        }
        Ok(self.sender.send(Some(Bytes::from_owner(Chunk { bytes: bytes.to_vec(), _ready: ready }))).is_ok())
    }
}

/// It fails only if the client stalls.
async fn feed(body: Body, mut client: Client) -> Result<(), Elapsed> {
    let mut frames = body.into_data_stream();
    while let Some(frame) = frames.next().await {
        let Ok(frame) = frame else { return Ok(()) };
        for chunk in frame.chunks(CHUNK_BYTES) {
            if !client.send(chunk).await? {
                return Ok(());
            }
        }
    }
    // Nobody is left to tell if the client has hung up.
    let _ = client.sender.send(None);
    Ok(())
}

#[cfg(test)]
mod tests {
    use futures_util::TryStreamExt;

    use super::*;
    use crate::limits::Memory;

    const BYTES: usize = 4 << 20;

    async fn sent(response: Response, outbox: &Outbox, longest_stall: Duration) -> Body {
        let patience = Patience { longest_stall, cut_off: Counter::noop() };
        hand_over(weigh(response).await, outbox, patience).await.into_body()
    }

    async fn answer(memory: &Memory, longest_stall: Duration) -> Body {
        let response = holding_whole(Response::new(vec![7; BYTES].into()), memory.reserve(BYTES).await);
        sent(response, &Outbox::new(0), longest_stall).await
    }

    async fn read(body: Body) -> Result<Vec<u8>, axum::Error> {
        body.into_data_stream().map_ok(|chunk| chunk.to_vec()).try_concat().await
    }

    #[tokio::test]
    async fn a_client_may_pause_while_nobody_needs_its_memory() {
        let memory = Memory::new(BYTES as u32);
        let paused = answer(&memory, Duration::ZERO).await;
        tokio::time::sleep(Duration::from_millis(5)).await;
        assert_eq!(read(paused).await.unwrap().len(), BYTES);
    }

    #[tokio::test]
    async fn a_stalled_client_is_cut_off_and_its_memory_goes_to_the_next() {
        let memory = Memory::new(BYTES as u32);
        let stalled = answer(&memory, Duration::from_millis(1)).await;
        let next = answer(&memory, LONGEST).await;
        assert_eq!(read(next).await.unwrap(), vec![7; BYTES]);
        assert!(read(stalled).await.is_err());
    }

    #[tokio::test]
    async fn an_answer_without_a_reservation_is_counted_and_makes_way_at_once() {
        let outbox = Outbox::new(300_000);
        let unreserved = async || sent(Response::new(vec![7; 100_000].into()), &outbox, LONGEST).await;
        let (stalled, paused, next) = (unreserved().await, unreserved().await, unreserved().await);
        assert_eq!(read(next).await.unwrap().len(), 100_000);
        assert_eq!(read(paused).await.unwrap().len(), 100_000);
        assert!(read(stalled).await.is_err());
    }
}
