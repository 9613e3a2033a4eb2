//! Seeded questions, checked by stepping along the raw samples.

use std::collections::{BTreeMap, BTreeSet};

use rand::prelude::*;
use serde_json::Value;
use spoor_tests::{Sample, Serve, Walker, until};

use super::{HERE, T, ask, pages};

const SAMPLE_MS: i64 = 250;
const STEP_MS: i64 = 10;
const ROUNDS: usize = 12;
const PER_ROUND: usize = 25;
const LAST_MS: i64 = T + SAMPLE_MS * (ROUNDS * PER_ROUND - 1) as i64;
/// ε, and what the fastest walker covers in the millisecond to which times are rounded.
const SLACK: f64 = 0.2;

/// One player's samples. Their clock has no jitter, so that ε holds by wall time too.
struct Walk(Vec<Sample>);

impl Walk {
    fn new(player: &str, random: &mut StdRng) -> Self {
        let mut walker = Walker::new(player, "7");
        let samples = (T..=LAST_MS).step_by(SAMPLE_MS as usize).map(|time_ms| {
            if time_ms == T || random.random_bool(0.02) && walker.at.x.abs() > 60.0 {
                // A jump, to the far side of where the others are.
                (walker.at.x, walker.at.y) = (-20.0 * walker.at.x.signum(), random.random_range(-20..20).into());
            }
            Sample { time_ms, ..walker.sample() }
        });
        Self(samples.collect())
    }

    /// `None` in the middle of a jump.
    fn at(&self, time_ms: i64) -> Option<[f64; 2]> {
        let place = ((time_ms - T) / SAMPLE_MS) as usize;
        let a = &self.0[place];
        if a.time_ms == time_ms {
            return Some([a.x, a.y]);
        }
        let (b, share) = (&self.0[place + 1], (time_ms - a.time_ms) as f64 / SAMPLE_MS as f64);
        (apart([a.x, a.y], [b.x, b.y]) < 60.0).then_some([a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share])
    }

    /// The middle of each step of a window that is not part of a jump.
    fn steps(&self, [from, to]: [i64; 2]) -> impl Iterator<Item = (i64, [f64; 2])> {
        (from + STEP_MS / 2..to).step_by(STEP_MS as usize).filter_map(|time_ms| Some((time_ms, self.at(time_ms)?)))
    }

    fn is(&self, item: &Value) -> bool {
        item["playerId"] == self.0[0].player_id
    }
}

fn apart(a: [f64; 2], b: [f64; 2]) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

fn place(item: &Value) -> [f64; 2] {
    ["x", "y"].map(|axis| item[axis].as_f64().unwrap())
}

async fn check_near(spoor: &Serve, walks: &[Walk], window: [i64; 2], centre: [f64; 2], radius: f64) {
    let ([from, to], [x, y]) = (window, centre);
    let path = format!("/v1/near?{HERE}&from={from}&to={to}&x={x}&y={y}&radius={radius}");
    let visits = pages(spoor, &path, "visits").await;
    assert_eq!(pages(spoor, &format!("{path}&limit=2"), "visits").await, visits);
    assert!(visits.is_sorted_by_key(|visit| visit["enterMs"].as_i64()), "{path}");
    for walk in walks {
        let own = || visits.iter().filter(|visit| walk.is(visit));
        let times = |visit: &Value| ["enterMs", "closestMs", "exitMs"].map(|field| visit[field].as_i64().unwrap());
        let distance = |time_ms| walk.at(time_ms).map_or(f64::INFINITY, |at| apart(at, centre));
        for time_ms in (from..=to).step_by(STEP_MS as usize) {
            match own().find(|visit| (times(visit)[0]..=times(visit)[2]).contains(&time_ms)) {
                Some(visit) => {
                    let allowed = visit["distance"].as_f64().unwrap() - SLACK..=radius + SLACK;
                    assert!(allowed.contains(&distance(time_ms)), "{path}: not so at {time_ms}: {visit}");
                }
                None => assert!(distance(time_ms) > radius - SLACK, "{path}: missed a visit at {time_ms}"),
            }
        }
        for visit in own() {
            let [enter, closest, exit] = times(visit);
            assert!([from, enter, closest, exit, to].is_sorted(), "{path}: {visit}");
            assert!((distance(closest) - visit["distance"].as_f64().unwrap()).abs() <= SLACK, "{path}: {visit}");
            assert!(enter == from || distance(enter - 1) > radius - SLACK, "{path}: split at {visit}");
        }
    }
}

async fn check_heatmap(spoor: &Serve, walks: &[Walk], window: [i64; 2], side: i64) {
    let path = format!("/v1/heatmap?{HERE}&from={}&to={}&cell={side}", window[0], window[1]);
    let heatmap = ask(spoor, &path).await;
    let cells: Vec<(i64, i64, i64)> = serde_json::from_value(heatmap["cells"].clone()).unwrap();
    // The least and most time in each cell: a step near an edge may count on either side.
    let (mut bounds, mut total_ms) = (BTreeMap::<_, [i64; 2]>::new(), 0);
    for (_, [x, y]) in walks.iter().flat_map(|walk| walk.steps(window)) {
        let corners =
            |tiles: f64| [-2.0, 2.0].map(|far| ((tiles + far * SLACK).floor() as i64).div_euclid(side) * side);
        let near: BTreeSet<_> = corners(x).into_iter().flat_map(|x| corners(y).map(|y| (x, y))).collect();
        for cell in &near {
            let [least, most] = bounds.entry(*cell).or_default();
            (*least, *most) = (*least + STEP_MS * i64::from(near.len() == 1), *most + STEP_MS);
        }
        total_ms += STEP_MS;
    }
    assert_eq!(heatmap["totalMs"], total_ms, "{path}");
    assert_eq!(cells.iter().map(|cell| cell.2).sum::<i64>(), total_ms, "{path}");
    assert!(cells.iter().all(|(x, y, _)| bounds.contains_key(&(*x, *y))), "{path}");
    for (corner, [least, most]) in bounds {
        let ms = cells.iter().find(|cell| (cell.0, cell.1) == corner).map_or(0, |cell| cell.2);
        assert!((least..=most).contains(&ms), "{path}: {corner:?} has {ms}, and not {least} to {most}");
    }
}

async fn check_players(spoor: &Serve, walks: &[Walk], [from, to]: [i64; 2], online: bool) {
    let players = pages(spoor, &format!("/v1/players?from={from}&to={to}&limit=3"), "players").await;
    let positions = pages(spoor, &format!("/v1/at?time={to}"), "positions").await;
    assert_eq!(players.len(), walks.len());
    for (walk, player) in walks.iter().zip(&players) {
        assert!(walk.is(player) && player["online"] == online, "{player}");
        let figures =
            ["firstSeenMs", "lastSeenMs", "playedMs", "sessions"].map(|field| player[field].as_i64().unwrap());
        assert_eq!(figures, [from, to, to - from, 1], "{player}");
        let last = walk.at(to).or(walk.at(to - (to - T) % SAMPLE_MS)).unwrap();
        assert!(apart(place(player), last) <= SLACK, "{player}");
        match (walk.at(to), positions.iter().find(|position| walk.is(position))) {
            (Some(at), Some(position)) => assert!(apart(place(position), at) <= SLACK, "{position}"),
            (expected, found) => assert!(expected.is_none() && found.is_none(), "{expected:?} {found:?} at {to}"),
        }

        let step =
            |(time_ms, _)| apart(walk.at(time_ms - STEP_MS / 2).unwrap(), walk.at(time_ms + STEP_MS / 2).unwrap());
        let tiles: f64 = walk.steps([from, to]).map(step).sum();
        assert!((player["distance"].as_f64().unwrap() - tiles).abs() <= 0.5 + tiles / 100.0, "{player}: {tiles}");
        let path = format!("/v1/players/{}/journey?from={from}&to={to}", walk.0[0].player_id);
        let [session] = &pages(spoor, &path, "sessions").await[..] else { panic!("{path} has not one session") };
        assert!((session["distance"].as_f64().unwrap() - tiles).abs() <= 0.5 + tiles / 100.0, "{session}: {tiles}");
        assert_eq!([session["startMs"].as_i64(), session["endMs"].as_i64()], [Some(T), (!online).then_some(LAST_MS)]);
    }
}

async fn check(spoor: &Serve, walks: &[Walk], random: &mut StdRng, online: bool) {
    for round in 0..6 {
        let mut window = [(); 2].map(|()| T + STEP_MS * random.random_range(0..=(LAST_MS - T) / STEP_MS));
        window.sort_unstable();
        let window = if round == 0 { [T, LAST_MS] } else { window };
        let visited = walks[round % walks.len()].0.choose(random).unwrap();
        check_near(spoor, walks, window, [visited.x + 1.0, visited.y], random.random_range(2.0..90.0)).await;
        check_heatmap(spoor, walks, window, random.random_range(3..40)).await;
        check_players(spoor, walks, window, online).await;
    }
}

/// Checks the answers while the sessions are open, and again when they are stored.
async fn agree(seed: u64, in_pieces: bool) {
    let restless = ["--piece-after", "1ms", "--flush-interval", "1ms", "--upkeep-interval", "1ms", "--partitions", "1"];
    let spoor = Serve::start(if in_pieces { &restless } else { &[] }).await;
    let mut random = StdRng::seed_from_u64(seed);
    let walks: Vec<_> = (0..4).map(|count| Walk::new(&format!("seed{seed}-{count}"), &mut random)).collect();
    let mut sent = Vec::new();
    for round in 0..ROUNDS {
        let samples: Vec<_> =
            walks.iter().flat_map(|walk| &walk.0[round * PER_ROUND..][..PER_ROUND]).cloned().collect();
        let stored = spoor.objects("track").len();
        spoor.api.send(&samples).await;
        sent.extend(samples);
        until("a piece", async || !in_pieces || spoor.objects("track").len() > stored).await;
    }
    let merged = async || !in_pieces || spoor.service.metric("spoor_compactor_segments_removed_total").await > 0.0;
    until("a merge", merged).await;
    spoor.api.verify(&sent).await;
    check(&spoor, &walks, &mut random, true).await;

    spoor.api.send(&walks.iter().map(|walk| walk.0.last().unwrap().session_end()).collect::<Vec<_>>()).await;
    spoor.api.verify_ended(&sent).await;
    spoor.until_stored(walks.len()).await;
    check(&spoor, &walks, &mut random, false).await;
}

#[tokio::test]
async fn answers_agree_with_the_samples_of_whole_sessions() {
    agree(1, false).await;
}

#[tokio::test]
async fn answers_agree_with_the_samples_of_pieces_and_merged_segments() {
    agree(2, true).await;
}
