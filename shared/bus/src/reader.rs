//! Reads a partition's stream in order, from a place that the reader chooses.
//!
//! Nothing is acknowledged, and the consumer on the server is disposable: on any doubt the reader makes a new one
//! at the next sequence it needs.
//!
//! A quiet stream has to be told from a lost one. On a single server, the consumer lasts as long as the connection, so
//! one [echo](crate::echo) does that for all partitions. In a cluster, each pull ends after a second instead.

use std::time::{Duration, SystemTime};

use async_nats::{
    Message, StatusCode, Subscriber,
    jetstream::consumer::{AckPolicy, DeliverPolicy, pull},
};
use futures_util::{StreamExt, stream::BoxStream};
use spoor_model::{Partition, wire::DecodeError};
use spoor_runtime::pause_after;
use tokio::time::{Instant, sleep};

use crate::{
    Batch, Bus, BusError, Seen, StreamState,
    batch::BatchDecoder,
    connection::LONGEST_PAUSE,
    echo::{ECHO_EVERY, Echoes},
    subjects::{self, Topic},
};

/// One pull bounds what waits in this process. It is renewed when it is used up or has expired.
const PULL_MESSAGES: u32 = 512;
/// It has room for the largest message that NATS takes.
pub const PULL_BYTES: usize = (1 << 20) + (64 << 10);
const SHORT_PULL: Duration = Duration::from_secs(1);
/// A server whose JetStream has stopped or hangs still echoes. Only the end of a pull shows that, and it has to do so
/// before the silence is taken for the players'.
const LONG_PULL: Duration = Duration::from_secs(30);
/// How much later than expected the server may say something.
const LATENESS: Duration = Duration::from_secs(2);
/// A stream with one copy has no replica that could fall behind, so it is asked only whether it has been given more.
const ONE_COPY_EVERY: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub enum Read {
    /// It has begun, or begun again after trouble.
    Opened {
        /// The stream at that moment.
        stream: StreamState,
        /// The stream was created again or has lost its end: from this sequence on it holds other messages than
        /// those that were seen. Reading goes on here at the latest.
        restarted_at: Option<u64>,
    },
    Message {
        /// Its place in the stream.
        sequence: u64,
        /// When NATS stored it, by its own clock.
        stored_ns: i64,
        /// Its batches. After [`DecodeError::Newer`] the caller must stop, and not skip it.
        batch: Result<Vec<Batch>, DecodeError>,
        /// No later message was waiting when this one was sent.
        caught_up: bool,
    },
    /// There is nothing more for now. This comes about once a second on a stream that is quiet or has been caught up with.
    Idle,
    /// NATS cannot be read. The reader keeps trying.
    Unavailable(BusError),
}

struct Reader {
    bus: Bus,
    partition: Partition,
    /// It leaves backfills out.
    is_live: bool,
    /// The first message wanted is the first that was stored at or after this time, or else that with this sequence.
    since_ms: Option<i64>,
    sequence: u64,
    seen: Seen,
    decoder: BatchDecoder,
    consumer: Option<Consumer>,
    failures: usize,
}

struct Consumer {
    pull_subject: String,
    inbox: String,
    deliveries: Subscriber,
    delivered: u64,
    pulls: u64,
    /// How long each pull lasts.
    expires: Duration,
    echoes: Echoes,
    /// See [`Bus::connections`].
    connections: u64,
    /// All that the server had sent by then has been handed on.
    current_at: Instant,
    /// When it last pulled or was sent anything.
    active_at: Instant,
    /// Messages and bytes that the current pull may still bring.
    credit: u32,
    room: usize,
    /// The server has said that it has more.
    has_pending: bool,
    empty: bool,
    /// Up to here, the stream is known to hold nothing more for this consumer.
    level: u64,
    /// The last pull brought nothing, although the stream's leader had more.
    lagging: bool,
    /// When the stream was last found to have one copy, unless it has several.
    alone_at: Option<Instant>,
}

impl Bus {
    /// Reads every batch for ever, so that a jump in the sequence is a gap. It begins at `sequence`, or earlier if the
    /// stream no longer holds what was `seen` of it. The stream is safe to poll in `select!`.
    pub fn read_all(&self, partition: Partition, sequence: u64, seen: Seen) -> BoxStream<'static, Read> {
        Reader { sequence, seen, ..Reader::new(self.clone(), partition) }.into_stream()
    }

    /// Likewise, but without backfills, and from the messages that were stored at or after a Unix millisecond.
    pub fn read_live(&self, partition: Partition, since_ms: i64) -> BoxStream<'static, Read> {
        Reader { is_live: true, since_ms: Some(since_ms), ..Reader::new(self.clone(), partition) }.into_stream()
    }
}

impl Reader {
    fn new(bus: Bus, partition: Partition) -> Self {
        let (seen, decoder) = Default::default();
        Self { bus, partition, is_live: false, since_ms: None, sequence: 0, seen, decoder, consumer: None, failures: 0 }
    }

    fn into_stream(self) -> BoxStream<'static, Read> {
        futures_util::stream::unfold(self, async |mut reader| Some((reader.next().await, reader))).boxed()
    }

    async fn next(&mut self) -> Read {
        let read = match self.consumer.take() {
            Some(mut consumer) => self.receive(&mut consumer).await.inspect(|_| self.consumer = Some(consumer)),
            None => self.subscribe().await,
        };
        self.failures = if read.is_ok() { 0 } else { self.failures + 1 };
        read.unwrap_or_else(Read::Unavailable)
    }

    async fn subscribe(&mut self) -> Result<Read, BusError> {
        sleep(pause_after(self.failures, LONGEST_PAUSE)).await;
        let (topic, connections) = (Topic::Events(self.partition), self.bus.connections());
        let stream = self.bus.stream_state(topic).await?;
        let (mut sequence, mut seen) = (self.sequence, Seen { epoch: stream.epoch, ..self.seen });
        let restarted_at =
            if self.since_ms.is_none() { self.bus.divergence(topic, &stream, self.seen).await? } else { None };
        if let Some(first_new) = restarted_at {
            (sequence, seen.last) = (sequence.min(first_new), first_new - 1);
        }
        let config = pull::Config {
            deliver_policy: match self.since_ms {
                None => DeliverPolicy::ByStartSequence { start_sequence: sequence.max(1) },
                Some(time_ms) => DeliverPolicy::ByStartTime {
                    start_time: (SystemTime::UNIX_EPOCH + Duration::from_millis(time_ms.max(0) as u64)).into(),
                },
            },
            filter_subject: if self.is_live { subjects::events(self.partition, false) } else { String::new() },
            ack_policy: AckPolicy::None,
            memory_storage: true,
            num_replicas: 1,
            inactive_threshold: Duration::from_secs(30),
            ..pull::Config::default()
        };
        let name = topic.stream();
        let consumer = self.bus.jetstream.create_consumer_on_stream(config, &name).await?;
        if self.bus.stream_state(topic).await?.epoch != stream.epoch {
            return Err(BusError::unavailable("the stream was created again just now"));
        }
        let inbox = self.bus.client.new_inbox();
        self.consumer = Some(Consumer {
            pull_subject: format!("$JS.API.CONSUMER.MSG.NEXT.{name}.{}", consumer.cached_info().name),
            deliveries: self.bus.client.subscribe(format!("{inbox}.*")).await?,
            inbox,
            delivered: 0,
            pulls: 0,
            expires: if self.bus.is_lossless() && !stream.is_replicated { LONG_PULL } else { SHORT_PULL },
            echoes: self.bus.echoes(),
            connections,
            current_at: Instant::now(),
            active_at: Instant::now(),
            credit: 0,
            room: 0,
            has_pending: consumer.cached_info().num_pending > 0,
            empty: consumer.cached_info().num_pending == 0,
            level: if self.since_ms.is_some() { stream.last } else { sequence.saturating_sub(1) },
            lagging: false,
            alone_at: None,
        });
        (self.sequence, self.seen) = (sequence, seen);
        Ok(Read::Opened { stream, restarted_at })
    }

    async fn receive(&mut self, consumer: &mut Consumer) -> Result<Read, BusError> {
        if std::mem::take(&mut consumer.empty) {
            return Ok(Read::Idle);
        }
        loop {
            if consumer.credit == 0 {
                consumer.pull(&self.bus).await?;
            }
            // An echo counts only once all that came before it has been taken.
            let message = tokio::select! {
                biased;
                message = consumer.deliveries.next() => message.ok_or_else(silent)?,
                echoed = consumer.echoes.changed() => {
                    echoed.map_err(|_| silent())?;
                    if consumer.is_quiet(&self.bus)? {
                        return Ok(Read::Idle);
                    }
                    continue;
                }
            };
            consumer.active_at = Instant::now();
            let Some(status) = message.status else { return self.deliver(consumer, &message) };
            if message.subject.rsplit('.').next().and_then(|pull| pull.parse().ok()) != Some(consumer.pulls) {
                continue;
            }
            let description = message.description.as_deref().unwrap_or_default();
            match status {
                StatusCode::TIMEOUT => {
                    // The server says how much of the pull was left. If it differs, a message was lost on the way.
                    let left = message.headers.as_ref().and_then(|headers| headers.get("Nats-Pending-Messages"));
                    if left.is_some_and(|left| left.as_str().parse() != Ok(consumer.credit)) {
                        return Err(BusError::unavailable("a delivery was lost"));
                    }
                    consumer.has_pending = false;
                    let brought_nothing = std::mem::take(&mut consumer.credit) == PULL_MESSAGES;
                    let may_lag = consumer.expires == SHORT_PULL;
                    if may_lag && brought_nothing && consumer.alone_at.is_none_or(|at| at.elapsed() >= ONE_COPY_EVERY) {
                        self.compare_with_leader(consumer).await?;
                    }
                    if consumer.is_recent() && !consumer.lagging {
                        return Ok(Read::Idle);
                    }
                }
                _ if description.contains("MaxBytes") => consumer.credit = 0,
                _ => return Err(BusError::unavailable(format_args!("the consumer is gone ({status} {description})"))),
            }
        }
    }

    /// A consumer reads from one replica, and one that has fallen out of its cluster looks like a quiet stream.
    async fn compare_with_leader(&self, consumer: &mut Consumer) -> Result<(), BusError> {
        let stream = self.bus.stream_state(Topic::Events(self.partition)).await?;
        let last = match self.is_live {
            _ if stream.last <= consumer.level || stream.first > stream.last => 0,
            false => stream.last,
            true => self.bus.last_live(self.partition).await?,
        };
        if last <= consumer.level {
            (consumer.level, consumer.lagging) = (consumer.level.max(stream.last), false);
            consumer.alone_at = (!stream.is_replicated).then(Instant::now);
        } else if std::mem::replace(&mut consumer.lagging, true) {
            return Err(BusError::unavailable("the replica that was being read has fallen behind"));
        }
        Ok(())
    }

    fn deliver(&mut self, consumer: &mut Consumer, message: &Message) -> Result<Read, BusError> {
        let delivery = message.reply.as_deref().and_then(Delivery::parse);
        let Delivery { sequence, stored_ns, pending, .. } = delivery
            .filter(|delivery| delivery.count == consumer.delivered + 1)
            .ok_or_else(|| BusError::unavailable("a delivery was lost"))?;
        consumer.delivered += 1;
        (consumer.level, consumer.lagging) = (consumer.level.max(sequence), false);
        // A pull whose bytes are used up exactly ends without a word.
        consumer.room = consumer.room.saturating_sub(message.length);
        consumer.credit = if consumer.room == 0 { 0 } else { consumer.credit.saturating_sub(1) };
        consumer.has_pending = pending > 0;
        (self.seen.last, self.seen.stored_ns) = (self.seen.last.max(sequence), self.seen.stored_ns.max(stored_ns));
        (self.since_ms, self.sequence) = (None, sequence + 1);
        let caught_up = pending == 0 && consumer.is_recent();
        Ok(Read::Message { sequence, stored_ns, batch: self.decoder.decode_all(&message.payload), caught_up })
    }
}

fn silent() -> BusError {
    BusError::unavailable("the stream went silent")
}

impl Consumer {
    /// False if the pull's replies have waited here, as in a frozen process, and say nothing about the stream now.
    fn is_recent(&self) -> bool {
        self.current_at.elapsed() < 2 * ECHO_EVERY
    }

    /// Whether the latest echo shows that the stream has nothing more. It fails if the consumer may be lost.
    fn is_quiet(&mut self, bus: &Bus) -> Result<bool, BusError> {
        let sent = (*self.echoes.borrow()).filter(|_| bus.connections() == self.connections).ok_or_else(silent)?;
        let patience = LATENESS + if self.has_pending { SHORT_PULL } else { self.expires };
        if sent > self.active_at + patience {
            return Err(silent());
        }
        if self.expires == SHORT_PULL || self.has_pending || sent < self.current_at {
            return Ok(false);
        }
        self.current_at = sent;
        Ok(self.is_recent())
    }

    async fn pull(&mut self, bus: &Bus) -> Result<(), BusError> {
        bus.check_connected()?;
        self.pulls += 1;
        (self.current_at, self.active_at) = (Instant::now(), Instant::now());
        (self.credit, self.room) = (PULL_MESSAGES, PULL_BYTES);
        let expires = self.expires.as_nanos();
        let request = format!(r#"{{"batch":{PULL_MESSAGES},"max_bytes":{PULL_BYTES},"expires":{expires}}}"#);
        let reply = format!("{}.{}", self.inbox, self.pulls);
        Ok(bus.client.publish_with_reply(self.pull_subject.clone(), reply, request.into()).await?)
    }
}

/// What JetStream says about a message in its reply subject.
#[derive(Debug, PartialEq, Eq)]
struct Delivery {
    sequence: u64,
    count: u64,
    stored_ns: i64,
    pending: u64,
}

impl Delivery {
    /// `$JS.ACK.[<domain>.<account>.]<stream>.<consumer>.<deliveries>.<sequence>.<count>.<time>.<pending>[.…]`
    fn parse(reply: &str) -> Option<Self> {
        let skip = if reply.split('.').count() == 9 { 5 } else { 7 };
        let mut numbers = reply.split('.').skip(skip).map(str::parse::<u64>);
        let mut next = || numbers.next()?.ok();
        Some(Self { sequence: next()?, count: next()?, stored_ns: next()? as i64, pending: next()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dead_consumer_is_noticed_before_a_player_who_reports_rarely_times_out() {
        let rules = spoor_paths::Rules::default();
        assert!(((LONG_PULL + LATENESS + ECHO_EVERY).as_millis() as i64) < rules.timeout_ms - rules.gap_ms);
    }

    #[test]
    fn both_forms_of_the_reply_subject_are_understood() {
        let expected = Some(Delivery { sequence: 17, count: 3, stored_ns: 1_790_000_000_000_000_000, pending: 5 });
        assert_eq!(Delivery::parse("$JS.ACK.S.c.1.17.3.1790000000000000000.5"), expected);
        assert_eq!(Delivery::parse("$JS.ACK._.hash.S.c.1.17.3.1790000000000000000.5.token"), expected);
        assert_eq!(Delivery::parse("_INBOX.x"), None);
    }
}
