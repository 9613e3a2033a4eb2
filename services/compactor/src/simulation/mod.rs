//! Deterministic simulations of the real owner, writer and commit log, over a store in memory.
//!
//! One seed decides every event, fault and crash. `SPOOR_SEEDS=0..20000` runs more of them, and `SPOOR_SEEDS=17..18`
//! repeats one.

mod crashes;
mod slips;
mod store;
mod upkeep;
pub mod year;

use spoor_bus::{Batch, BatchHeader, Event, Indexed, Mover};
use spoor_model::{GameTime, Kind, Partition, Sample, Tick};
use spoor_paths::{
    Piece,
    positions::{self, Record as Stored},
    track,
};
use spoor_store::{Appended, Catalog, Inventory, State, Store};

use crate::{
    state::Draft,
    writer::{self, Written},
};

fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("SPOOR_SEEDS").unwrap_or_else(|_| "0..40".into());
    let (first, beyond) = seeds.split_once("..").expect("SPOOR_SEEDS is a range, such as 0..5000");
    first.parse().unwrap()..beyond.parse().unwrap()
}

pub fn partition() -> Partition {
    Partition::of("7", 1)
}

pub fn mover(player: &str, surface: &str) -> Mover {
    let (player, surface) = (player.parse().unwrap(), surface.parse().unwrap());
    Mover { instance: "7".parse().unwrap(), player, surface, kind: Kind::Player }
}

/// A step of a zigzag, so that the simplifier keeps every sample and they can be counted.
pub fn zigzag(mover: usize, start_ms: i64, step: u64) -> Event {
    let time_ms = start_ms + step as i64 * 250;
    let game_time = GameTime::Tick(Tick::from_wall_time(time_ms));
    Event::Position { mover, sample: Sample { time_ms, game_time, x: (step % 2 * 9) as f64, y: 0.0 } }
}

fn leave(mover: &Mover, time_ms: i64) -> Event {
    Event::SessionEnd { instance: mover.instance.clone(), player: mover.player.clone(), kind: Kind::Player, time_ms }
}

pub fn batch(accepted_ms: i64, movers: &[Mover], events: Vec<Event>) -> Batch {
    let records = (0..).zip(events).map(|(index, event)| Indexed { index, event }).collect();
    let header = BatchHeader { accepted_ms, backfill: None, verbatim: false, retry: None, skews: Vec::new() };
    Batch { header, movers: movers.to_vec(), records }
}

/// What the writer does, without its pauses between attempts.
async fn write(store: &Store, draft: Draft) -> Option<Written> {
    let (written, segments) = writer::prepare(store, draft.into()).await.unwrap();
    loop {
        if let Ok(appended) = writer::attempt(store, &written.commit, &segments).await {
            return (appended == Appended::Won).then_some(written);
        }
    }
}

/// Every piece of a catalog, and how many positions its `.positions` objects hold, counting shared boundaries once.
async fn read_all(store: &Store, catalog: &Catalog) -> Result<(Vec<Piece>, usize), Box<dyn std::error::Error>> {
    let (mut pieces, mut count) = (Vec::new(), 0);
    for segments in catalog.places() {
        let mut unfinished = Vec::new();
        for segment in segments {
            pieces.append(&mut track::decode(&catalog.objects_of(segment)[0].read(store).await?)?.1);
            let object = store.read_positions(segment).await?;
            let records = positions::decode(&object).collect::<Result<Vec<_>, _>>()?;
            for piece in records.chunk_by(|_, next| !matches!(next, Stored::SessionStart { .. })) {
                let boundary =
                    |position: &Stored<'_>| positions::encode([piece[0], *position].map(|it| it.renumbered(1)));
                let first = piece.get(1).map(boundary);
                let continued = unfinished.iter().position(|last| Some(last) == first.as_ref());
                count += piece.iter().filter(|record| matches!(record, Stored::Position { .. })).count();
                count -= continued.map(|place| unfinished.swap_remove(place)).iter().count();
                unfinished.extend(piece.last().filter(|last| matches!(last, Stored::Position { .. })).map(boundary));
            }
        }
    }
    Ok((pieces, count))
}
