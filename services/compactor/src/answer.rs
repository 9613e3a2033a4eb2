//! Unpacks, encodes and sends the answer to a question about a partition's tail, away from the owner's loop.

use std::io;

use spoor_bus::{Request, Tail, TailObject};
use spoor_paths::track;
use spoor_store::Contents;

use crate::{
    memory::{self, ENCODING},
    state::Unwritten,
};

/// Fills `tail` with what is unwritten, and sends it. If that fails, query says that its answer is partial.
pub async fn send(request: Request, tail: Tail, unwritten: Unwritten) {
    let sent = async {
        let objects =
            if unwritten.is_empty() { Vec::new() } else { memory::on(&ENCODING, move || encode(&unwritten)).await?? };
        Tail { objects, ..tail }.send(&request).await.map_err(io::Error::other)
    };
    if let Err(error) = sent.await {
        tracing::warn!(%error, "cannot answer a question about open sessions");
    }
}

fn encode(unwritten: &Unwritten) -> io::Result<Vec<TailObject>> {
    unwritten.encode_segments(|contents| {
        let (instance, surface, bytes) = match contents {
            Contents::Paths(instance, surface, pieces) => {
                (instance, surface, track::encode(instance, surface, pieces)?.bytes)
            }
            Contents::Records(records) => (&records.instance, &records.surface, records.encode()?),
        };
        Ok(TailObject { instance: instance.clone(), surface: surface.clone(), bytes: bytes.into() })
    })
}
