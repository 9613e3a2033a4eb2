//! Sends an answer in small chunks from a task of its own. The server stops polling a body whose client has stalled,
//! so only a task can give up on that client and free the answer, its compressor and its reservation.

use std::{io, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::State,
    http::header,
    response::Response,
};
use futures_util::{StreamExt, stream};
use metrics::Counter;
use tokio::{
    sync::mpsc,
    time::{error::Elapsed, timeout},
};

use crate::limits::Reservation;

const CHUNK_BYTES: usize = 16 << 10;

/// What a zstd stream takes at its fastest level. Gzip takes less.
pub const COMPRESSOR_BYTES: usize = 3 << 19;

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

/// Notes that a response has a body of `bytes` in memory, and keeps that much reserved until it is sent.
pub fn holding(mut response: Response, mut reservation: Reservation, bytes: usize) -> Response {
    reservation.shrink_to(bytes + COMPRESSOR_BYTES);
    response.extensions_mut().insert(Arc::new(reservation));
    response
}

/// Like [`holding`], for a body that is all there.
pub fn holding_whole(response: Response, reservation: Reservation) -> Response {
    let bytes = response.body().size_hint().lower() as usize;
    holding(response, reservation, bytes)
}

/// The layer outside compression. It takes over the responses that [`holding`] has noted.
pub async fn deliver(State(patience): State<Patience>, mut response: Response) -> Response {
    let Some(reservation) = response.extensions_mut().remove::<Arc<Reservation>>() else { return response };
    if let Some(length) = response.body().size_hint().exact() {
        response.headers_mut().insert(header::CONTENT_LENGTH, length.into());
    }
    response.map(|body| {
        let (sender, receiver) = mpsc::channel(2);
        tokio::spawn(async move {
            let client = Client { sender, longest_stall: patience.longest_stall, reservation };
            if !matches!(timeout(LONGEST, feed(body, &client)).await, Ok(Ok(()))) {
                patience.cut_off.increment(1);
            }
        });
        // An error breaks the connection, so that a client cannot take a part for the whole.
        Body::from_stream(stream::try_unfold(receiver, |mut receiver| async {
            let chunk = receiver.recv().await.ok_or_else(|| io::Error::other("the answer was cut off"))?;
            io::Result::Ok(chunk.map(|chunk| (chunk, receiver)))
        }))
    })
}

struct Client {
    sender: mpsc::Sender<Option<Bytes>>,
    longest_stall: Duration,
    reservation: Arc<Reservation>,
}

impl Client {
    /// False if it has hung up. A stall is an error only once another question needs the memory.
    async fn send(&self, chunk: Option<Bytes>) -> Result<bool, Elapsed> {
        let mut patience = self.longest_stall;
        loop {
            match timeout(patience, self.sender.reserve()).await {
                Ok(room) => return Ok(room.map(|room| room.send(chunk)).is_ok()),
                Err(stalled) if self.reservation.is_wanted() => return Err(stalled),
                Err(_) => patience = patience.min(Duration::from_secs(1)),
            }
        }
    }
}

/// Sends the chunks, and then `None` if the body was whole. It fails only if the client stalls.
async fn feed(body: Body, client: &Client) -> Result<(), Elapsed> {
    let mut frames = body.into_data_stream();
    while let Some(frame) = frames.next().await {
        let Ok(frame) = frame else { return Ok(()) };
        // Copies, since a slice in the connection's buffer would keep all of the frame alive.
        for chunk in frame.chunks(CHUNK_BYTES).map(Bytes::copy_from_slice) {
            if !client.send(Some(chunk)).await? {
                return Ok(());
            }
        }
    }
    client.send(None).await.map(drop)
}

#[cfg(test)]
mod tests {
    use axum::body::to_bytes;

    use super::*;
    use crate::limits::Memory;

    const BYTES: usize = 4 << 20;

    async fn answer(memory: &Memory, longest_stall: Duration) -> Body {
        let response = holding_whole(Response::new(vec![7; BYTES].into()), memory.reserve(BYTES).await);
        deliver(State(Patience { longest_stall, cut_off: Counter::noop() }), response).await.into_body()
    }

    #[tokio::test]
    async fn a_client_may_pause_while_nobody_needs_its_memory() {
        let memory = Memory::new(BYTES as u32);
        let paused = answer(&memory, Duration::ZERO).await;
        tokio::time::sleep(Duration::from_millis(5)).await;
        assert_eq!(to_bytes(paused, BYTES).await.unwrap().len(), BYTES);
    }

    #[tokio::test]
    async fn a_stalled_client_is_cut_off_and_its_memory_goes_to_the_next() {
        let memory = Memory::new(BYTES as u32);
        let stalled = answer(&memory, Duration::from_millis(1)).await;
        let next = answer(&memory, LONGEST).await;
        assert_eq!(to_bytes(next, BYTES).await.unwrap(), vec![7; BYTES]);
        assert!(to_bytes(stalled, BYTES).await.is_err());
    }
}
