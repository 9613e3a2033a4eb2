//! What many zones cost while many players move among them, and how soon a webhook hears of an alert.

use std::{collections::HashMap, time::Instant};

use futures_util::future::try_join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use spoor_store::{Appended, Log, Store, ZoneChange, ZoneLog};
use spoor_tests::{Answer, Api, Webhook, now_ms, until};
use spoor_zones::{Definition, Zone, ZoneName};
use tokio::time::{Duration, interval};

use crate::{
    game::{Game, Habit},
    load::{self, Producer},
    setting,
    system::{Shape, System},
    table::{Table, percentile, round},
    usage,
};

/// Of players, and of zones.
const PER_INSTANCE: usize = 100;

/// Each scout walks into a zone once, and is timed.
const SCOUT_EVERY: Duration = Duration::from_millis(50);

pub async fn zones(table: &Table) {
    let (zones, players) = (setting("SPOOR_BENCH_ZONES", 10_000_usize), setting("SPOOR_BENCH_PLAYERS", 10_000_usize));
    let (seconds, instances) = (setting("SPOOR_BENCH_ZONES_SECONDS", 20), players.div_ceil(PER_INSTANCE));
    let (system, hook) = (System::start(Shape::USUAL).await, Webhook::start().await);
    let api = Api::new(&system.ingests[0].url, &system.fanout.url, &system.query.url);

    let zones = zones.max(instances);
    store_zones(&system, zones - instances, instances).await;
    let mut puts = Vec::new();
    for instance in 1..=instances {
        let zone = json!({
            "instanceId": instance.to_string(), "surface": "nauvis", "area": [5000, 5000, 5020, 5020], "on": ["enter"],
            "webhook": {"url": hook.url, "format": "json"},
        });
        let began = Instant::now();
        Answer::to(api.http.put(format!("{}/v1/zones/scouts{instance}", api.query)).json(&zone)).await.json(200);
        puts.push(began.elapsed().as_secs_f64() * 1000.0);
    }
    table.row("Putting one more zone, median", format_args!("{} ms", round(percentile(&mut puts, 0.5))));
    until("every zone to be watched", async || system.alerts.metric("spoor_alerts_zones").await == zones as f64).await;

    let games = Game::cluster(instances, players.min(PER_INSTANCE), Habit::Running, now_ms());
    let mut producers = Producer::all(&system, games);
    // The first seconds open the connections, and fire for those who begin inside a zone.
    load::play(&mut producers, 3).await;
    let fired = async || system.alerts.metric("spoor_alerts_fired_total").await;
    let process = system.alerts.process.id();
    let (fired_before, cpu_before, began) = (fired().await, usage::cpu_seconds(process), Instant::now());
    let scouting = async {
        let mut turns = interval(SCOUT_EVERY);
        let count = (seconds * 1000 / SCOUT_EVERY.as_millis() as u64) as usize;
        let mut posts = Vec::new();
        for number in 0..count {
            turns.tick().await;
            let (api, name, instance) = (api.clone(), format!("scout{number}"), (1 + number % instances).to_string());
            posts.push(tokio::spawn(async move {
                let posted = Instant::now();
                api.send(&[
                    json!({"playerId": name, "instanceId": instance, "surface": "nauvis", "x": 5010, "y": 5010}),
                ])
                .await;
                (name, posted)
            }));
        }
        let posted = try_join_all(posts).await.expect("every scout to be taken");
        HashMap::<_, _>::from_iter(posted)
    };
    let ((), mut posted) = tokio::join!(load::play(&mut producers, seconds), scouting);
    let elapsed = began.elapsed().as_secs_f64();
    let percent = (usage::cpu_seconds(process) - cpu_before) * 100.0 / elapsed;
    let figure =
        format!("The service's CPU for {zones} zones and {} moving players", instances * players.min(PER_INSTANCE));
    table.under(figure, percent, 5.0, "% of a core");
    table.row("Alerts a second", round((fired().await - fired_before) / elapsed));
    table.row("Its peak memory", format_args!("{} MiB", round(usage::peak_mib(process))));

    let mut delays = Vec::new();
    until("every scout's alert", async || {
        for call in hook.calls() {
            let posted = call.body["playerId"].as_str().and_then(|name| posted.remove(name));
            delays.extend(posted.map(|posted| (call.at - posted).as_secs_f64() * 1000.0));
        }
        posted.is_empty()
    })
    .await;
    table.row("From POST to webhook, median", format_args!("{} ms", round(percentile(&mut delays, 0.5))));
    table.under("From POST to webhook, p99", percentile(&mut delays, 0.99), 1000.0, "ms");
}

/// Zones that lie where the players run, and only list their alerts. Each PUT waits for the disk, so they are written as
/// the first entry of their log instead, which query finds with the next change.
async fn store_zones(system: &System, count: usize, instances: usize) {
    let mut random = StdRng::seed_from_u64(1);
    let zone = |number: usize| {
        let [x, y] = [(); 2].map(|()| f64::from(random.random_range(-600..600)));
        let definition = Definition {
            instance_id: (1 + number % instances).to_string(),
            surface: "nauvis".into(),
            area: [x, y, x + 20.0, y + 20.0],
            on: ["enter", "camera", "removal"].map(String::from).into(),
            min_count: None,
            except: Vec::new(),
            played_under: None,
            cooldown: Some("5m".into()),
        };
        let name = ZoneName::new(&format!("zone{number}")).expect("a name");
        Zone::new(name, &definition, None, now_ms()).expect("a zone").into()
    };
    let change = ZoneChange { put: (0..count).map(zone).collect(), removed: Vec::new(), scrubbed: Some(0) };
    let store = Store::open(&system.folder.path().display().to_string()).expect("the store");
    let appended = Log::zones(store).append(&ZoneLog::default().next(change, 1)).await;
    assert_eq!(appended.expect("room in the store"), Appended::Won);
}
