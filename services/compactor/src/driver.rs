//! Drives a partition's [`Owner`] with the real stream, store and clocks, and passes query's questions to it.

use std::{
    io,
    pin::pin,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures_util::{StreamExt, future::BoxFuture};
use spoor_bus::{BusError, Census, PartitionRevisions, Read, Request, StreamState, Tail, TailQuestion, Topic, Work};
use spoor_deployment::Error;
use spoor_model::Partition;
use spoor_runtime::{next_beat, now_ms};
use spoor_store::{State, random_id};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    answer, beats,
    context::Context,
    instruments::{self, LAG, OWNED, STREAM_FILL},
    owner::{Input, Now, Owner, seen},
    tasks::Tasks,
    terrain::{self, round::Reported},
};

const TICK: Duration = Duration::from_millis(500);
/// An owner with nothing to do ticks this often. Until it has settled, and while terrain waits for it, it also ticks
/// whenever its reader says that the stream is quiet.
const IDLE_TICK: Duration = Duration::from_secs(5);
const SETTLING: Duration = Duration::from_secs(10);
const RESTART_DELAY: Duration = Duration::from_secs(2);

/// How long a stopping owner waits for its last commit. What misses it is still in the stream.
const LAST_COMMIT: Duration = Duration::from_secs(8);

/// How long reading waits for the store to tell of directives that were given while NATS was away.
const DIRECTIVES_PATIENCE: Duration = Duration::from_secs(2);

/// Each keeps the samples that it is about, even if they are written meanwhile.
const CONCURRENT_ANSWERS: usize = 2;

impl Work for Context {
    fn partition(&self) -> Partition {
        self.partition
    }

    fn own(self: Arc<Self>, stop: CancellationToken) -> BoxFuture<'static, ()> {
        self.ready.fail(format_args!("taking up partition {}", self.partition));
        Box::pin(async move { run(&self, &stop).await })
    }

    fn failing_since(&self) -> Option<Instant> {
        *self.failing_since.borrow()
    }
}

/// Owns the partition until `stop`. After any trouble it starts again from the store, which is always safe.
async fn run(context: &Arc<Context>, stop: &CancellationToken) {
    let partition = context.partition;
    tracing::info!(%partition, "taking up the partition");
    context.gauge(OWNED).set(1);
    context.memory.owned.fetch_add(1, Relaxed);
    let (shared, stopped) = (context.clone(), stop.clone());
    let folding = async move { _ = stopped.run_until_cancelled(terrain::driver::run(&shared)).await };
    context.runtime.spawn("terrain", folding);
    if partition.index() == 0 {
        let copying = stop.clone().run_until_cancelled_owned(beats::run(context.clone()));
        context.runtime.spawn("heartbeats", async move { _ = copying.await });
    }
    while !stop.is_cancelled() {
        if let Err(error) = own(context, stop).await {
            tracing::warn!(%partition, %error, "starting the partition again from its last commit");
            context.ready.fail(format_args!("partition {partition}: {error}"));
            // The stream goes on filling, and its alerts must not rest on a loop that is not running.
            context.gauge(LAG).increment(RESTART_DELAY);
            tokio::join!(stop.run_until_cancelled(tokio::time::sleep(RESTART_DELAY)), measure_stream(context));
        }
    }
    context.memory.owned.fetch_sub(1, Relaxed);
    context.stand_by();
}

async fn own(context: &Arc<Context>, stop: &CancellationToken) -> io::Result<()> {
    let Context { partition, bus, deployment, config, .. } = &**context;
    let (log, mut rewritten) = (context.log(), pin!(deployment.rewritten()));
    let loading = async { Ok::<_, Error>((deployment.load(&log).await?, beats::load(&context.store).await?)) };
    let Some(loaded) = stop.run_until_cancelled(loading).await else { return Ok(()) };
    let loaded = loaded.inspect_err(|error| match error {
        Error::Store(error) => context.store_failed(error),
        _ => context.storing.fail(error),
    });
    let (catalog, waiting) = loaded.map_err(io::Error::other)?;
    let checkpoint = catalog.checkpoint();
    let mut stream = bus.read_all(*partition, checkpoint.resume, seen(checkpoint, checkpoint.applied));
    let mut questions = bus.tail_questions(*partition).await.map_err(io::Error::other)?;
    let mut counts = bus.census_questions(*partition).await.map_err(io::Error::other)?;
    let mut doubts = bus.revision_questions(*partition).await.map_err(io::Error::other)?;
    let mut copies = bus.beats_questions(*partition).await.map_err(io::Error::other)?;
    let (mut next_tick, mut is_idle, mut busy_at) = (pin!(sleep_until(Instant::now())), false, Instant::now());
    context.store_works();
    let owner = Owner::new(catalog, config, bus.partition_count(), random_id, now()).with_beats(waiting);
    let mut driver = Driver { context, id: random_id(), owner, tasks: Tasks::default(), answers: JoinSet::new() };

    loop {
        let (reading, answering) = (driver.owner.can_read(), driver.answers.len() < CONCURRENT_ANSWERS);
        let mut is_due = false;
        tokio::select! {
            () = stop.cancelled() => break,
            () = &mut rewritten => return Ok(()),
            Some(read) = stream.next(), if reading => {
                if matches!(read, Read::Opened { .. }) || context.reported.receiver_count() > 0 {
                    busy_at = Instant::now();
                }
                is_due = is_idle && matches!(read, Read::Idle) && busy_at.elapsed() < SETTLING;
                driver.read(read).await?;
            }
            Some((question, request)) = questions.next(), if answering => driver.answer(&question, request),
            Some(((), request)) = counts.next() => driver.tell_census(request),
            Some(((), request)) = doubts.next() => driver.tell_revisions(request),
            Some(((), request)) = copies.next() => driver.tell_beats(request),
            Some(bytes) = driver.answers.join_next() => driver.owner.answering_bytes -= bytes?,
            ended = driver.tasks.next() => driver.handle(ended?)?,
            () = &mut next_tick => is_due = true,
        }
        if is_due || is_idle && !driver.owner.is_idle() {
            driver.tick().await?;
            is_idle = driver.owner.is_idle();
            if !is_idle {
                busy_at = Instant::now();
            }
            next_tick.as_mut().reset(next_beat(if is_idle { IDLE_TICK } else { TICK }));
        }
    }
    // Query must not wait for answers that will not come.
    drop((questions, counts, doubts, copies));
    timeout(LAST_COMMIT, driver.write_everything()).await.unwrap_or_else(|_| {
        tracing::warn!(%partition, "stopping without a last commit; the stream still has what it would have held");
        Ok(())
    })
}

fn now() -> Now {
    Now { unix_ms: now_ms(), instant: Instant::now() }
}

async fn measure_stream(context: &Context) -> Option<StreamState> {
    let stream = context.bus.stream_state(Topic::Events(context.partition)).await.ok()?;
    context.gauge(STREAM_FILL).set(stream.bytes as f64 / stream.max_bytes as f64);
    Some(stream)
}

struct Driver<'a> {
    context: &'a Arc<Context>,
    /// Tells this owner's revisions from those of the one before.
    id: u64,
    owner: Owner,
    tasks: Tasks,
    /// Each ends with the bytes that it held.
    answers: JoinSet<usize>,
}

impl Driver<'_> {
    fn handle(&mut self, input: Input) -> io::Result<()> {
        let directives = self.context.deployment.directives().current().ok();
        self.owner.set_memory(self.context.memory.share());
        self.owner.handle(input, directives.as_deref(), now()).map_err(io::Error::other)?;
        while let Some(action) = self.owner.poll() {
            self.tasks.start(action, self.context);
        }
        Ok(())
    }

    async fn read(&mut self, read: Read) -> io::Result<()> {
        match &read {
            // An erasure that is missed here still comes through the stream.
            Read::Opened { .. } => {
                _ = timeout(DIRECTIVES_PATIENCE, self.context.deployment.directives().refresh()).await
            }
            Read::Unavailable(error @ BusError::Misconfigured(_)) => self.context.runtime.fail(error.clone()),
            _ => {}
        }
        self.handle(Input::Read(read))
    }

    fn answer(&mut self, question: &TailQuestion, request: Request) {
        let (state, writing) = (self.owner.state(), self.owner.writing());
        let (pieces, instances) = state.uncommitted(writing, &question.filter, question.detail);
        let behind = self.owner.is_behind(now_ms());
        let timeout_ms = Some(state.rules().timeout_ms);
        let retention_ms = self.context.config.retention.map(|age| age.as_millis() as i64);
        let tail =
            Tail { commit: state.catalog().number(), behind, timeout_ms, retention_ms, instances, objects: Vec::new() };
        let bytes = pieces.bytes_until_sent();
        self.owner.answering_bytes += bytes;
        self.answers.spawn(async move {
            answer::send(request, tail, pieces).await;
            bytes
        });
    }

    fn tell_census(&mut self, request: Request) {
        self.owner.charted(self.context.sheets.borrow().clone());
        let census = (!self.owner.is_behind(now_ms())).then(|| self.owner.state().census(self.owner.writing()));
        // Ingest asks again before it rejects anything.
        tokio::spawn(async move { _ = Census::send(census, request).await });
    }

    fn tell_revisions(&self, request: Request) {
        let revising = &self.owner.revising;
        let state = self.owner.state();
        let progress = (!self.owner.is_behind(now_ms())).then(|| (state.position(), state.catalog().number()));
        let revisions =
            PartitionRevisions { owner: self.id, progress, all: revising.all.clone(), shown: revising.shown.clone() };
        // Query asks again in a moment if this is lost.
        tokio::spawn(async move { _ = revisions.send(&request).await });
    }

    fn tell_beats(&self, request: Request) {
        // The next round asks again.
        if let Ok(beats) = self.owner.waiting_beats().encode() {
            tokio::spawn(async move { _ = request.tell_beats(&beats).await });
        }
    }

    async fn tick(&mut self) -> io::Result<()> {
        let stream = if self.owner.wants_measurement(now_ms()) { measure_stream(self.context).await } else { None };
        if self.owner.state().has_play() {
            self.context.deployment.stir();
        }
        self.owner.charted(self.context.sheets.borrow().clone());
        self.handle(Input::Tick(stream))?;
        self.context.losses.note_events(self.owner.state().catalog());
        instruments::count_tally(&self.owner.take_tally());
        instruments::show(&self.owner, now_ms(), |name| self.context.gauge(name));
        if self.context.reported.receiver_count() > 0 && !self.owner.state().replaying() {
            let worlds = self.owner.state().worlds(self.owner.writing());
            self.context.reported.send_replace(Reported { as_of_ms: self.owner.listening.fresh_ms, worlds });
        }
        Ok(())
    }

    /// Leaves the store with all that has been read.
    async fn write_everything(&mut self) -> io::Result<()> {
        loop {
            self.handle(Input::Flush)?;
            if self.owner.writing().is_none() {
                return Ok(());
            }
            let ended = self.tasks.next().await?;
            self.handle(ended)?;
        }
    }
}
