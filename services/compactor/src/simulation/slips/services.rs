//! A running service. Its deployment, owner, writer and terrain schedule are the real ones, and the simulation drives
//! them turn by turn.

use std::{error::Error, future::ready, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::LocalBoxFuture};
use spoor_bus::{ChunkBatch, Read, Seen, StreamState};
use spoor_deployment::{Code, Deployment, Role, Terms};
use spoor_store::{
    Appended, Log, State, Store, random_id,
    terrain::{Atlases, Packer, Sheet, SheetIndex},
};
use spoor_terrain::{Bounds, Facts, HEAD, TileId};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Sabotage,
    disk::{Mount, Wire},
    is_sabotaged,
    nats::{Connection, Nats},
    now_ms,
};
use crate::{
    config::{Config, Tracking},
    owner::{Action, Input, Now, Owner, Purge},
    simulation::{partition, read_all},
    state::Draft,
    terrain::{
        driver::take,
        round::{Reported, Round},
        schedule::Schedule,
    },
    writer::{self, Written},
};

type Outcome = Result<(), Box<dyn Error>>;

pub struct Service {
    pub deployment: Deployment,
    pub connection: Connection,
    store: Store,
    owning: Option<Owning>,
    schedule: Option<Schedule>,
    rewritten: LocalBoxFuture<'static, ()>,
    _keeping: AbortOnDropHandle<()>,
}

/// An owner, and how far its requests have come.
struct Owning {
    owner: Owner,
    /// The life of NATS that it reads, or 0.
    epoch: u64,
    drafted: Option<Arc<Draft>>,
    prepared: Option<(Written, writer::NewObjects)>,
    /// Why a purge has failed in this turn.
    unpurged: Option<String>,
}

fn config() -> Config {
    let ms = Duration::from_millis;
    Config {
        tracking: Tracking { keep_all: true, ..Config::default().tracking },
        flush_interval: Some(ms(0)),
        piece_after: ms(3000),
        memory_budget: 1 << 20,
        // As by default, a commit's messages are purged before the segments that it removed are deleted.
        purge_delay: ms(500),
        deletion_grace: ms(1000),
        snapshot_every: 4,
        upkeep_interval: ms(100),
        sweep_interval: ms(1500),
        retention: None,
        audit_retention: None,
        loose_segments: super::LOOSE.get(),
        terrain_interval: ms(0),
        ..Config::default()
    }
}

fn now() -> Now {
    Now { unix_ms: now_ms(), instant: Instant::now() }
}

/// How a compactor spends a turn.
#[derive(Debug, Clone, Copy)]
pub struct Turn {
    /// Open sessions are written too.
    pub everything: bool,
    /// The commit is prepared, and its request arrives only in the next turn.
    pub is_slow: bool,
}

impl Drop for Service {
    fn drop(&mut self) {
        self.connection.wire.cut();
    }
}

impl Service {
    /// A membership that has yet to join, and its connection to NATS.
    pub fn member(
        role: Role,
        mount: &Mount,
        nats: &Nats,
        wire: Wire,
        accept: Option<Code>,
    ) -> (Deployment, Connection) {
        let (place, connection) = (mount.store(&wire), Connection { nats: nats.clone(), wire });
        (Deployment::new(place, Arc::new(connection.clone()), Terms { role, partitions: 1, accept }), connection)
    }

    pub async fn start(
        role: Role,
        mount: &Mount,
        nats: &Nats,
        wire: Wire,
        accept: Option<Code>,
    ) -> Result<Self, spoor_deployment::Error> {
        let (place, (deployment, connection)) = (mount.store(&wire), Self::member(role, mount, nats, wire, accept));
        loop {
            match deployment.join().await {
                Err(spoor_deployment::Error::Waiting { .. }) => {}
                joined => break joined?,
            }
        }
        let kept = deployment.clone();
        Ok(Self {
            store: if is_sabotaged(Sabotage::NoGate) { place } else { deployment.store() },
            rewritten: deployment.rewritten().boxed_local(),
            _keeping: AbortOnDropHandle::new(tokio::task::spawn_local(async move { kept.keep().await })),
            deployment,
            connection,
            owning: None,
            schedule: None,
        })
    }

    /// The owner reads what it can, gets one tick, and makes at most one commit.
    pub async fn own(&mut self, turn: Turn) -> Outcome {
        self.notice_restore();
        let mut owning = if let Some(owning) = self.owning.take() {
            owning
        } else {
            let owner = Owner::new(self.deployment.load(&self.log()).await?, &config(), 1, random_id, now());
            Owning { owner, epoch: 0, drafted: None, prepared: None, unpurged: None }
        };
        if is_sabotaged(Sabotage::DamageStopsAll) {
            read_all(&self.store, owning.owner.state().catalog()).await?;
        }
        while let Some(read) = owning.next_read(&self.connection.nats) {
            if let Read::Opened { .. } = read {
                // A compactor whose store is refused reads on without the directives.
                let _ = self.deployment.directives().refresh().await;
            }
            self.handle(&mut owning, Input::Read(read)).await?;
        }
        if turn.everything {
            self.handle(&mut owning, Input::Flush).await?;
        }
        self.handle(&mut owning, Input::Tick(None)).await?;

        if let Some(draft) = owning.drafted.take() {
            owning.prepared = Some(writer::prepare(&self.store, draft).await?);
        }
        if let Some((written, segments)) = owning.prepared.take_if(|_| !turn.is_slow) {
            match writer::attempt(&self.store, &written.commit, &segments).await {
                Ok(Appended::Won) => {
                    self.handle(&mut owning, Input::Committed(written.commit.into(), written.findings)).await?
                }
                Ok(Appended::Lost) => return Err("another compactor has committed".into()),
                Err(error) if error.is_transient() => owning.prepared = Some((written, segments)),
                Err(error) => return Err(error.into()),
            }
        }
        self.owning.insert(owning).unpurged.take().map_or(Ok(()), |error| Err(error.into()))
    }

    /// Gives the owner an input, and carries out at once all that it asks for except a write.
    async fn handle(&self, owning: &mut Owning, input: Input) -> Outcome {
        let directives = || self.deployment.directives().current().ok();
        owning.owner.handle(input, directives().as_deref(), now())?;
        while let Some(action) = owning.owner.poll() {
            let ended = match action {
                Action::Write(draft) => {
                    owning.drafted = Some(draft);
                    continue;
                }
                Action::Purge(purge) => Input::Purged(
                    self.purge(purge).await.inspect_err(|error| owning.unpurged = Some(error.to_string())),
                ),
                Action::Rinse { commit, .. } => Input::Rinsed { commit },
                Action::Snapshot(catalog) => self.log().snapshot(&catalog).map(|_| Input::Snapshotted).await,
                Action::Sweep(catalog) => self.log().sweep(&catalog).map(|_| Input::Swept).await,
                Action::Report(_) => continue,
            };
            owning.owner.handle(ended, directives().as_deref(), now())?;
        }
        Ok(())
    }

    async fn purge(&self, Purge { stored, milestone, made, .. }: Purge) -> Result<(), spoor_deployment::Error> {
        self.deployment.before_purge(&self.log(), milestone, made).await?;
        Ok(self.connection.request(|data| {
            if data.epoch == stored.epoch {
                data.events.purged = data.events.purged.max(stored.last);
            }
        })?)
    }

    /// Sweeps and folds terrain, as far as either is due.
    pub async fn fold(&mut self) -> Outcome {
        self.notice_restore();
        let (atlases, deployment) = (Atlases::new(self.store.clone(), partition()), &self.deployment);
        let mut schedule = match self.schedule.take() {
            Some(schedule) => schedule,
            None => Schedule::new(deployment.load(&atlases.log()).await?, &config(), 1, random_id),
        };
        let purge = |seen: Seen| ready(self.connection.request(|data| data.terrain.purged = seen.last));
        take(schedule.sweep(Instant::now()), &atlases, deployment, purge).await?;

        let (batches, stream) =
            self.connection.request(|data| (data.terrain.waiting().to_vec(), data.terrain.state(data.epoch)))?;
        let waiting = Some(stream).filter(|_| !batches.is_empty());
        let (directives, reported) = (deployment.directives().refresh().await?, Reported::default());
        if schedule.is_due(waiting.as_ref(), Some(&directives), Instant::now()) {
            schedule.begin_round(Instant::now());
            let mut round = Round::after(&schedule.atlas, schedule.next_link(), &directives, &reported, i64::MIN);
            draw(&mut round, batches, &atlases).await?;
            let seen = waiting.map(|stream| Seen { epoch: stream.epoch, last: stream.last, stored_ns: 0 });
            take(schedule.end_round(round.atlas, seen, false, &directives), &atlases, deployment, purge).await?;
        }
        self.schedule = Some(schedule);
        Ok(())
    }

    fn log(&self) -> Log {
        Log::new(self.store.clone(), partition())
    }

    fn notice_restore(&mut self) {
        if (&mut self.rewritten).now_or_never().is_some() {
            (self.owning, self.schedule, self.rewritten) = (None, None, self.deployment.rewritten().boxed_local());
        }
    }
}

impl Owning {
    /// What a reader of the stream would say next, if the owner wants to hear it.
    fn next_read(&mut self, nats: &Nats) -> Option<Read> {
        let (data, state) = (nats.data(), self.owner.state());
        if !self.owner.can_read() {
            return None;
        }
        if self.epoch != data.epoch {
            let is_new = self.epoch != 0 || state.catalog().checkpoint().epoch != data.epoch;
            self.epoch = data.epoch;
            let stream = StreamState { shared: data.shared.clone(), ..data.events.state(data.epoch) };
            return Some(Read::Opened { stream, restarted_at: is_new.then_some(1) });
        }
        let sequence = state.position().max(data.events.purged) + 1;
        let batch = data.events.messages.get(sequence as usize - 1)?.clone();
        let (stored_ns, caught_up) = (batch.header.accepted_ms * 1_000_000, sequence == data.events.last());
        Some(Read::Message { sequence, stored_ns, batch: Ok(vec![batch]), caught_up })
    }
}

/// Real drawing takes too long, so each chunk becomes a region of a few bytes.
async fn draw(round: &mut Round<'_>, batches: Vec<ChunkBatch>, atlases: &Atlases) -> Outcome {
    batches.into_iter().for_each(|batch| round.take(batch));
    for (place, edits) in std::mem::take(&mut round.edits) {
        let (packs, index) = match round.atlas.sheet(&place) {
            Some(sheet) => match atlases.read_index(sheet).await {
                Ok(Some(index)) => (sheet.packs.clone(), index),
                Err(error) if !error.is_damage() => return Err(error.into()),
                _ => continue,
            },
            None => (Vec::new(), SheetIndex::default()),
        };
        let mut packer = Packer::new(round.atlas.number(), random_id(), packs, index);
        for id in edits.chunks.iter().map(|chunk| TileId { level: 2, x: chunk.x, y: 0 }) {
            packer.index.regions.insert(id, Facts::NONE);
            packer.put((id, HEAD), b"head");
        }
        let (pack, packs, index_bytes) = packer.finish();
        atlases.write_pack(pack).await?;
        let bounds = Bounds { left: 0, top: 0, right: 0, bottom: 0 };
        let (since_ms, updated_ms, stored_past, behind) = Default::default();
        round.atlas.put(Sheet {
            place,
            since_ms,
            updated_ms,
            chunks: 1,
            bounds,
            packs,
            index_bytes,
            stored_past,
            behind,
        });
    }
    Ok(())
}
