//! What the same work costs with no Spoor in it: parsing the JSON, and having NATS store the bytes.

use std::hint::black_box;

use async_nats::jetstream::{self, stream::Config};
use futures_util::future::join_all;
use serde::Deserialize;

use crate::{system::syncing_nats, usage::cpu_seconds};

const STREAMS: u32 = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only the cost of filling the fields is of interest")]
struct Position<'a> {
    instance_id: &'a str,
    player_id: &'a str,
    surface: &'a str,
    x: f64,
    y: f64,
    tick: u64,
    time_ms: i64,
}

/// CPU seconds for serde_json to read a million such events into a struct that borrows from them.
pub fn json(body: &[u8]) -> f64 {
    let (before, mut events) = (cpu_seconds(std::process::id()), 0);
    while events < 2_000_000 {
        let positions = serde_json::Deserializer::from_slice(body).into_iter::<Position<'_>>();
        for position in positions {
            black_box(position.expect("a position"));
            events += 1;
        }
    }
    (cpu_seconds(std::process::id()) - before) * 1e6 / events as f64
}

/// CPU seconds of NATS and its client for acknowledged publishes that nobody reads. Each publisher sends `messages`
/// of `bytes`.
pub async fn publishes(publishers: u32, messages: u32, bytes: usize) -> f64 {
    let nats = syncing_nats().await;
    let jetstream = jetstream::new(nats.connect().await);
    for stream in 0..STREAMS {
        jetstream
            .create_stream(Config { name: format!("floor{stream}"), ..Config::default() })
            .await
            .expect("a stream");
    }
    let cpu = || cpu_seconds(nats.process.id()) + cpu_seconds(std::process::id());
    let before = cpu();
    join_all((0..publishers).map(async |publisher| {
        for _ in 0..messages {
            let sent = jetstream.publish(format!("floor{}", publisher % STREAMS), vec![1; bytes].into()).await;
            sent.expect("a connection").await.expect("an acknowledgement");
        }
    }))
    .await;
    cpu() - before
}
