//! What the length of history costs: query's memory, one player's questions, and an erasure.
//!
//! Playing ten million segments would take years. So the product's own code writes the catalog's pages and its index
//! here, and of the segments only those that the questions read.

use std::{fs, path::Path, sync::Arc, time::Instant};

use futures_util::future::join_all;
use spoor_model::{InstanceId, Kind, Partition, Point, Surface, Tick, Window};
use spoor_paths::{
    End, EndReason, Piece, Rules, SessionId, SessionInfo,
    track::{Entry, Excerpt, Excerpted},
};
use spoor_privacy::NameHash;
use spoor_store::{
    Appended, Catalog, Commit, Contents, Indexed, Link, Log, Manifest, NewPart, NewSegment, Page, Row, Run, Segment,
    State, Store, names,
};
use spoor_tests::{Answer, Nats, Service, http_client, now_ms, spoor};
use tempfile::TempDir;

use crate::{
    setting,
    system::syncing_nats,
    table::{Table, percentile, round},
    usage,
};

const PARTITIONS: u16 = 8;
const INSTANCES: usize = 160;

/// A segment begins this often on each instance, and lasts half as long.
const STEP_MS: i64 = 3_600_000;

/// At so many times, each instance has a segment that exists.
const MOMENTS: usize = 6;

/// The players who are asked about. Each has a twentieth of those segments, in all partitions.
const ASKED: usize = 20;

/// The other segments have so many sessions each, of so many players.
const SESSIONS: usize = 4;
const PLAYERS: usize = 100_000;

/// As the compactor leaves them.
const LOOSE: usize = 24;
const PAGE: usize = 1024;
const SHARD_BYTES: u64 = 8 << 20;

/// A store, with a compactor and a query.
struct Past {
    shape: Shape,
    compactor: Service,
    query: Service,
    instances: Vec<InstanceId>,
    _nats: Nats,
    _folder: TempDir,
}

#[derive(Clone, Copy)]
struct Shape {
    /// The segments of each instance.
    length: usize,
    /// Of those that do not exist, one in so many has its rows in the index.
    stride: usize,
    start_ms: i64,
}

pub async fn catalog(table: &Table) {
    let most: usize = setting("SPOOR_BENCH_SEGMENTS", 10_000_000);
    for (segments, stride) in [(1000, 1), (most, 100)] {
        let past = Past::start(segments, stride).await;
        past.press().await;
        let count = past.shape.length * INSTANCES;
        let peak = |service: &Service| usage::peak_mib(service.process.id());
        table.under(format_args!("Query's peak memory, with {count} segments"), peak(&past.query), 256.0, "MiB");
        table.row("The compactor's", format_args!("{} MiB", round(peak(&past.compactor))));
    }

    let past = Past::start(most / 10, 1).await;
    let count = past.shape.length * INSTANCES;
    past.query.get("/v1/instances").await.json(200);
    for (half, what, list) in [(0, "totals", "players"), (1, "journey", "sessions")] {
        let (mut times, mut requests) = (Vec::new(), Vec::new());
        for player in (half..ASKED).step_by(2) {
            let route = [format!("/v1/players?player=asked-{player}"), format!("/v1/players/asked-{player}/journey")];
            let (before, started) = (requests_of(&past.query).await, Instant::now());
            let answer = past.query.get(&route[half]).await.json(200);
            times.push(started.elapsed().as_secs_f64() * 1000.0);
            requests.push(requests_of(&past.query).await - before);
            let rows = answer[list].as_array().expect("a list");
            let sessions = if half == 0 { rows[0]["sessions"].as_u64() } else { Some(rows.len() as u64) };
            assert_eq!((sessions, &answer["partial"]), (Some((INSTANCES * MOMENTS / ASKED) as u64), &false.into()));
        }
        let figure = format!("One player's {what} among {count} segments, asked for the first time, median");
        table.under(figure, percentile(&mut times, 0.5), 100.0, "ms");
        table.under("Its requests to the store", percentile(&mut requests, 0.5), 20.0, "requests");
    }

    let (before, url) = (requests_of(&past.compactor).await, format!("{}/v1/players/asked-0", past.query.url));
    let id = Answer::to(http_client().delete(url)).await.json(202)["id"].clone();
    let is_done = async || past.query.get(&format!("/v1/erasures/{id}")).await.json(200)["state"] == "done";
    spoor_tests::until("the erasure", is_done).await;
    let figure =
        format!("The compactor's requests to erase a player who is in {} of them", INSTANCES * MOMENTS / ASKED);
    table.row(figure, requests_of(&past.compactor).await - before);
}

async fn requests_of(service: &Service) -> f64 {
    service.metric("spoor_store_requests_total").await
}

impl Past {
    async fn start(segments: usize, stride: usize) -> Self {
        let (folder, length) = (TempDir::new().expect("a temporary folder"), (segments / INSTANCES).max(MOMENTS));
        let shape = Shape { length, stride, start_ms: now_ms() - (length as i64 + 1) * STEP_MS };
        let store = Store::open(&folder.path().to_string_lossy()).expect("a store");
        store.begin(&Manifest::new(PARTITIONS)).await.expect("an empty store");
        let (mut instances, mut writers) = (Vec::new(), Vec::new());
        for partition in Partition::all(PARTITIONS) {
            let ids = (1..).map(|id: u32| id.to_string()).filter(|id| Partition::of(id, PARTITIONS) == partition);
            let own: Vec<InstanceId> =
                ids.take(INSTANCES / usize::from(PARTITIONS)).map(|id| id.parse().expect("an id")).collect();
            instances.extend_from_slice(&own);
            let (store, runtime) = (store.clone(), tokio::runtime::Handle::current());
            writers.push(tokio::task::spawn_blocking(move || runtime.block_on(shape.write(store, partition, own))));
        }
        join_all(writers).await.into_iter().for_each(|written| written.expect("a partition"));

        let nats = syncing_nats().await;
        let start = |arguments: &[&str]| {
            let mut command = spoor(arguments);
            command.args(["--nats-url", &nats.url()]).env("SPOOR_STORE", folder.path()).env("SPOOR_LOG", "warn");
            Service::start(command)
        };
        let compactor = start(&["compactor", "--deletion-grace", "1s"]).await;
        let owns_all = async || compactor.metric("spoor_compactor_owned").await == f64::from(PARTITIONS);
        spoor_tests::until("the compactor to own every partition", owns_all).await;
        let query = start(&["query"]).await;
        let is_whole = async || query.get("/v1/backfills").await.json(200)["partial"] == false;
        spoor_tests::until("every partition to answer", is_whole).await;
        Self { shape, compactor, query, instances, _nats: nats, _folder: folder }
    }

    /// Asks questions of every kind at once, about each of the moments.
    async fn press(&self) {
        for moment in 0..MOMENTS {
            let from_ms = self.shape.time_of(self.shape.number_of(moment));
            let (window, instance) = (format!("from={from_ms}&to={}", from_ms + STEP_MS / 2), &self.instances[moment]);
            let answered = [
                "/v1/instances".to_owned(),
                format!("/v1/at?time={}", from_ms + 1000),
                format!("/v1/paths?{window}"),
                format!("/v1/players?{window}"),
                format!("/v1/activity?{window}"),
                format!("/v1/near?instance={instance}&surface=nauvis&x=0&y=0&{window}"),
                format!("/v1/players/asked-{moment}/journey"),
            ];
            let answers = join_all(answered.iter().cycle().take(4 * answered.len()).map(|route| self.query.get(route)));
            // In a long history these are refused, the second only after it has listed an instance's segments.
            let widest = ["/v1/players".to_owned(), format!("/v1/sessions?instance={instance}")];
            let is_refused = [INSTANCES, 1].map(|instances| instances * self.shape.length > 20_000);
            let widest = widest.iter().zip(is_refused).filter(|(_, refused)| *refused || self.shape.length == MOMENTS);
            let widest = join_all(widest.cycle().take(8).map(|(route, _)| self.query.get(route)));
            let (answers, widest) = tokio::join!(answers, widest);
            answers.iter().for_each(|answer| assert_eq!(answer.json(200)["partial"], false));
            widest.iter().for_each(|answer| assert!([200, 422, 503].contains(&answer.status), "{answer:?}"));
        }
    }
}

impl Shape {
    fn number_of(self, moment: usize) -> usize {
        moment * self.length / MOMENTS
    }

    fn time_of(self, number: usize) -> i64 {
        self.start_ms + number as i64 * STEP_MS
    }

    async fn write(self, store: Store, partition: Partition, instances: Vec<InstanceId>) {
        let (root, surface) = (store.folder().expect("a folder"), Surface::new("nauvis").expect("a name"));
        let empty = Catalog::empty(partition).snapshot();
        let link = Link::default().leap_past(self.length as u64);
        let mut snapshot = Commit { link, time_ms: now_ms(), born_ms: Some(now_ms()), ..empty.clone() };
        let (mut rows, mut up_to) = (Vec::new(), String::new());
        for (place, instance) in instances.iter().enumerate() {
            let (mut segments, mut model) = (Vec::with_capacity(self.length), None::<Arc<Segment>>);
            for number in 0..self.length {
                let (from_ms, writer) = (self.time_of(number), place as u64);
                let id = ((partition.index() * INSTANCES + place) * self.length + number) * SESSIONS;
                let segment = if let Some(moment) = (0..MOMENTS).find(|moment| self.number_of(*moment) == number) {
                    let link = Link { number: number as u64 + 1, writer, ..Link::default() };
                    let pieces = [piece(id, &format!("asked-{}", (place + moment) % ASKED), from_ms)];
                    let contents = Contents::Paths(instance, &surface, &pieces);
                    let new = NewSegment::add_to(&mut Commit { link, ..empty.clone() }, contents).expect("a segment");
                    let objects = new.segment.paths().into_iter().zip(new.objects);
                    objects.for_each(|(path, bytes)| put(root, NewPart { path, bytes }));
                    rows.extend(Row::read_all(&store, &new.segment).await.expect("its head").iter().map(Row::packed));
                    model.insert(new.segment).clone()
                } else {
                    let noise = (id as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                    let segment = Arc::new(Segment {
                        name: names::segment(partition, number as u64 + 1, noise >> 11, 0),
                        window: Window { from_ms, to_ms: from_ms + STEP_MS / 2 },
                        first_start_ms: from_ms,
                        first_ended_start_ms: Some(from_ms),
                        // A full one, which is not merged.
                        positions_bytes: (4 << 20) + (noise >> 48),
                        head_checksum: noise as u32,
                        positions_checksum: (noise >> 24) as u32,
                        ..Segment::clone(model.as_ref().expect("the first one exists"))
                    });
                    let sessions = if number % self.stride == 0 { id..id + SESSIONS } else { 0..0 };
                    rows.extend(sessions.map(|id| row(id, &segment).packed()));
                    segment
                };
                if segment.name > up_to {
                    up_to.clone_from(&segment.name);
                }
                segments.push(segment);
            }
            let (paged, loose) = segments.split_at(if self.length < 2 * LOOSE { 0 } else { self.length - LOOSE });
            for segments in paged.chunks(PAGE) {
                Page::add_to(&mut snapshot, segments).expect("a page").into_iter().for_each(|page| put(root, page));
            }
            snapshot.added.extend_from_slice(loose);
            let played = Window { from_ms: self.start_ms, to_ms: self.time_of(self.length) };
            snapshot.instances.entry(instance.clone()).or_default().reported(played);
        }
        rows.sort_unstable_by_key(|row| row.key);
        // The recent rows are as many as they get, so that a question has both of its runs to read.
        let (mut count, every) = (0, (rows.len() / 20_000).max(16));
        let recent = Vec::from_iter(rows.extract_if(.., |_| {
            count += 1;
            count % every == 0
        }));
        put(root, Run::add_to(&mut snapshot, None, &recent).expect("a run"));
        let shards = Run::add_shards_to(&mut snapshot, (0, u32::MAX), &rows, SHARD_BYTES).expect("runs");
        shards.into_iter().for_each(|shard| put(root, shard));
        snapshot.paging.indexed = Some(Indexed { up_to, skipped: Vec::new() });
        assert_eq!(Log::new(store.clone(), partition).install(&snapshot).await.expect("a log"), Appended::Won);
    }
}

/// A whole session.
fn piece(id: usize, player: &str, start_ms: i64) -> Piece {
    let (id, player) = (SessionId((id as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)), player.parse().expect("a name"));
    let point = |time_ms, x| Point { time_ms, tick: Tick::from_wall_time(time_ms), x, y: (id.0 >> 56) as f64 };
    let time_ms = start_ms + STEP_MS / 2;
    Piece {
        session: SessionInfo { id, player, kind: Kind::Player, start_ms, backfill: None },
        offset: 0,
        end: Some(End { time_ms, reason: EndReason::Left }),
        grid: Rules::default().grid(),
        legs: vec![vec![point(start_ms, 0.0), point(time_ms, (id.0 >> 54) as f64)]],
    }
}

/// That of a session in a segment that does not exist.
fn row(id: usize, segment: &Arc<Segment>) -> Row {
    let player = format!("player-{}", id * 7919 % PLAYERS);
    let entry = Entry::of(&piece(id, &player, segment.window.from_ms));
    let excerpt = Arc::new(Excerpt(vec![Excerpted { block: 0, block_points: 2 * SESSIONS, entry }]));
    Row { key: NameHash::of(&player).key(), segment: segment.clone(), reach: segment.window, excerpt }
}

/// Without syncing, which would take most of the time.
fn put(root: &Path, NewPart { path, bytes }: NewPart) {
    let file = root.join(path.as_ref());
    fs::create_dir_all(file.parent().expect("a folder"))
        .and_then(|()| fs::write(file, bytes))
        .expect("room on the disk");
}
