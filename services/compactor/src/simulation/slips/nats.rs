//! A NATS in memory: its key-value bucket, its two streams, and the requests between services.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{
    FutureExt, StreamExt,
    stream::{self, BoxStream},
};
use spoor_bus::{Batch, Board, BusError, ChunkBatch, Cues, Key, Probe, ProbeDone, Revised, Seen, StreamState, Traces};
use spoor_model::Partition;
use tokio::sync::mpsc;

use super::{Sabotage, disk::Wire, is_sabotaged};
use crate::simulation::partition;

#[derive(Clone)]
pub struct Topic<T> {
    pub messages: Vec<T>,
    pub purged: u64,
}

pub struct Data {
    /// Differs in each life of each NATS.
    pub epoch: u64,
    /// See [`StreamState::shared`].
    pub shared: Vec<(u64, u64)>,
    pub entries: BTreeMap<Key, (u64, Bytes)>,
    pub events: Topic<Batch>,
    pub terrain: Topic<ChunkBatch>,
    listeners: Vec<mpsc::UnboundedSender<(Probe, ProbeDone)>>,
}

#[derive(Clone)]
pub struct Nats(Arc<Mutex<Data>>);

/// One process's connection.
#[derive(Clone)]
pub struct Connection {
    pub nats: Nats,
    pub wire: Wire,
}

impl<T> Topic<T> {
    const EMPTY: Self = Self { messages: Vec::new(), purged: 0 };

    pub fn last(&self) -> u64 {
        self.messages.len() as u64
    }

    pub fn waiting(&self) -> &[T] {
        &self.messages[self.purged as usize..]
    }

    pub fn state(&self, epoch: u64) -> StreamState {
        StreamState { epoch, first: self.purged + 1, last: self.last(), ..StreamState::default() }
    }
}

impl Nats {
    pub fn new(epoch: u64) -> Self {
        let (shared, entries, listeners) = Default::default();
        Self(Arc::new(Mutex::new(Data {
            epoch,
            shared,
            entries,
            events: Topic::EMPTY,
            terrain: Topic::EMPTY,
            listeners,
        })))
    }

    pub fn data(&self) -> MutexGuard<'_, Data> {
        self.0.lock().unwrap()
    }

    /// Another NATS, on a copy of its disk.
    pub fn copy(&self) -> Self {
        let Data { epoch, shared, entries, events, terrain, .. } = &*self.data();
        let (shared, entries, events, terrain) = (shared.clone(), entries.clone(), events.clone(), terrain.clone());
        Self(Arc::new(Mutex::new(Data { epoch: *epoch, shared, entries, events, terrain, listeners: Vec::new() })))
    }

    /// It comes back with an empty disk, and its clients connect again.
    pub fn wipe(&self) {
        let data = &mut *self.data();
        (data.events, data.terrain) = (Topic::EMPTY, Topic::EMPTY);
        data.entries.clear();
        data.shared.clear();
        data.epoch += 1;
    }
}

impl Connection {
    pub fn request<T>(&self, request: impl FnOnce(&mut Data) -> T) -> Result<T, BusError> {
        self.wire.request(|| request(&mut self.nats.data())).ok_or_else(|| BusError::Unavailable("a fault".into()))
    }
}

#[async_trait::async_trait]
impl Board for Connection {
    async fn get(&self, key: Key) -> Result<Revised<Bytes>, BusError> {
        let entry = self.request(|data| data.entries.get(&key).cloned())?;
        Ok(Revised { revision: entry.as_ref().map_or(0, |entry| entry.0), value: entry.map(|entry| entry.1) })
    }

    async fn put(&self, key: Key, revision: u64, body: Vec<u8>) -> Result<(), BusError> {
        let is_dropped = match key {
            Key::Commits(_) | Key::Atlases(_) => is_sabotaged(Sabotage::HeadsAreForgotten),
            Key::Directives => is_sabotaged(Sabotage::DirectivesAreNotCopied),
            _ => false,
        };
        self.request(|data| {
            if data.entries.get(&key).map_or(0, |entry| entry.0) != revision {
                return Err(BusError::Unavailable("the entry has changed".into()));
            }
            data.entries.extend((!is_dropped).then(|| (key, (revision + 1, body.into()))));
            Ok(())
        })?
    }

    /// As in a cluster, where news may be lost.
    async fn watch(&self, _: Vec<Key>, poll: Duration) -> Cues {
        stream::repeat(poll).then(tokio::time::sleep).boxed()
    }

    async fn traces(&self) -> Result<Traces, BusError> {
        self.request(|data| {
            let purged = Vec::from_iter((data.events.purged > 0).then(|| (partition(), data.epoch)));
            let is_used = !purged.is_empty() || data.entries.contains_key(&Key::Directives);
            Traces { id: data.epoch, is_used, directives: None, read: purged.clone(), purged }
        })
    }

    async fn fork_stream(&self, _: Partition, nats: u64, _: Seen) -> Result<(), BusError> {
        self.request(|data| {
            if data.epoch != nats && !is_sabotaged(Sabotage::CopyKeepsItsEpoch) {
                data.shared.push((std::mem::replace(&mut data.epoch, nats), data.events.last()));
            }
        })
    }

    async fn probe(&self, probe: Probe) -> bool {
        let (reply, mut replies) = mpsc::unbounded_channel();
        let _ = self.request(move |data| {
            data.listeners.retain(|listener| {
                let reply = reply.clone();
                listener.send((probe, async move { _ = reply.send(()) }.boxed())).is_ok()
            });
        });
        replies.recv().await.is_some()
    }

    async fn probes(&self) -> Result<BoxStream<'static, (Probe, ProbeDone)>, BusError> {
        let (listener, mut probes) = mpsc::unbounded_channel();
        self.nats.data().listeners.push(listener);
        Ok(stream::poll_fn(move |context| probes.poll_recv(context)).boxed())
    }
}
