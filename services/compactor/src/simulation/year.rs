//! A year of play, to show what does not grow with a cluster's age.

use std::sync::Arc;

use futures_util::StreamExt;
use object_store::{ObjectStore, memory::InMemory};
use spoor_bus::{Heartbeat, StreamState};
use spoor_paths::Rules;
use spoor_store::Log;

use super::{
    store::{FaultyStore, Line},
    *,
};
use crate::{
    state::{PartitionState, Policy},
    upkeep::{Sizes, UpkeepPolicy},
};

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;
const START_MS: i64 = 20_000 * DAY_MS;
const SESSIONS_A_DAY: i64 = 8;
const POINTS_A_SESSION: u64 = 10;

/// What a month cost, and what the store was like at its end.
#[derive(Debug)]
struct Month {
    requests: usize,
    most_start_up_requests: usize,
    most_start_up_bytes: u64,
    most_segments: usize,
    objects: usize,
}

/// Two surfaces each see a session every three hours.
async fn play(months: i64, retention_ms: Option<i64>) -> (Vec<Month>, Vec<Piece>, usize) {
    let objects = Arc::new(InMemory::new());
    let counted = FaultyStore::new(&objects, Line::default());
    let (store, movers) = (counted.store(), [mover("ada", "nauvis"), mover("bo", "gleba")]);
    let upkeep = UpkeepPolicy {
        interval_ms: 60_000,
        grace_ms: HOUR_MS,
        retention_ms,
        audit_retention_ms: None,
        sizes: Sizes::keeping_loose(Sizes::USUAL_LOOSE),
    };
    let policy = Policy {
        rules: Rules::default(),
        flush_interval_ms: 0,
        piece_after_ms: HOUR_MS,
        memory_bytes: 1 << 20,
        listed_whole: 0,
        upkeep,
    };
    let mut state = PartitionState::new(Catalog::empty(partition()), policy, START_MS);
    state.opened(&StreamState { epoch: 1, first: 1, last: 0, ..StreamState::default() }, Some(1), START_MS);

    let mut report = Vec::new();
    for month in 0..months {
        let mut cost =
            Month { requests: 0, most_start_up_requests: 0, most_start_up_bytes: 0, most_segments: 0, objects: 0 };
        for round in month * 30 * SESSIONS_A_DAY..(month + 1) * 30 * SESSIONS_A_DAY {
            let (from_ms, now_ms) = (START_MS + round * 3 * HOUR_MS, START_MS + (round + 1) * 3 * HOUR_MS);
            let mut events: Vec<_> = (0..180).map(|minute| heartbeat(from_ms + minute * 60_000)).collect();
            for (who, mover) in movers.iter().enumerate() {
                events.extend(
                    (0..POINTS_A_SESSION)
                        .map(|step| zigzag(who, from_ms, step))
                        .chain([leave(mover, from_ms + POINTS_A_SESSION as i64 * 250)]),
                );
            }
            state.apply(round as u64 + 1, &[batch(now_ms, &movers, events)], now_ms);
            while let Some(draft) = state.draft(false, round as u64, now_ms) {
                let Written { commit, findings } = write(&store, draft).await.unwrap();
                state.committed(&commit, findings);
                cost.most_segments = cost.most_segments.max(state.catalog().places().map(<[_]>::len).sum());
                if commit.link.number % 64 == 0 {
                    Log::new(store.clone(), partition()).snapshot(state.catalog()).await.unwrap();
                    Log::new(store.clone(), partition()).sweep(state.catalog()).await.unwrap();
                } else if commit.link.number % 64 == 63 {
                    // Just before a snapshot, a start has the most to read.
                    let starting = FaultyStore::new(&objects, Line::default());
                    assert_eq!(&Log::new(starting.store(), partition()).load().await.unwrap(), state.catalog());
                    let line = starting.line.lock().unwrap();
                    cost.most_start_up_requests = cost.most_start_up_requests.max(line.requests);
                    cost.most_start_up_bytes = cost.most_start_up_bytes.max(line.bytes_read);
                }
            }
        }
        cost.requests = std::mem::take(&mut counted.line.lock().unwrap().requests);
        cost.objects = objects.list(None).count().await;
        println!("month {:2}: {cost:?}", month + 1);
        report.push(cost);
    }
    let (pieces, positions) = read_all(&store, state.catalog()).await.unwrap();
    (report, pieces, positions)
}

pub fn heartbeat(time_ms: i64) -> Event {
    let instance = "7".parse().unwrap();
    Event::Heartbeat(Box::new(Heartbeat {
        instance,
        time_ms,
        name: None,
        world: None,
        online: None,
        spool_age_ms: None,
        dropped: None,
        actions: false,
    }))
}

#[tokio::test]
async fn the_twelfth_month_costs_what_the_second_did() {
    let (months, pieces, positions) = play(12, None).await;
    let (early, late) = (&months[1], &months[11]);
    assert_eq!(late.most_start_up_requests, early.most_start_up_requests);
    assert!(late.most_start_up_bytes <= early.most_start_up_bytes * 5 / 4);
    assert!(late.requests <= early.requests * 5 / 4);
    assert!(late.most_segments <= early.most_segments * 2 && late.objects <= 250);

    let points = 2 * 360 * SESSIONS_A_DAY as usize * POINTS_A_SESSION as usize;
    assert_eq!((pieces.iter().map(Piece::point_count).sum::<usize>(), positions), (points, points));
}

#[tokio::test]
async fn retention_removes_the_old_from_both_formats_and_nothing_newer() {
    let (_, pieces, positions) = play(2, Some(10 * DAY_MS)).await;
    let ages: Vec<_> =
        pieces.iter().flat_map(Piece::points).map(|point| START_MS + 60 * DAY_MS - point.time_ms).collect();
    assert_eq!(ages.len(), positions);
    assert!(ages.iter().all(|age| *age <= 11 * DAY_MS));
    let kept = 2 * 10 * SESSIONS_A_DAY as usize * POINTS_A_SESSION as usize;
    assert_eq!(ages.iter().filter(|age| **age <= 10 * DAY_MS).count(), kept);
}
