//! Deterministic simulations of the real owner, writer and commit log, over a store in memory.
//!
//! One seed decides every event, fault and crash. `SPOOR_SEEDS=0..20000` runs more of them, and `SPOOR_SEEDS=17..18`
//! repeats one.

mod crashes;
mod paging;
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
use spoor_store::{Appended, Catalog, Inventory, Row, State, Store};

use crate::{
    state::Draft,
    upkeep::Sizes,
    writer::{self, Written},
};

fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("SPOOR_SEEDS").unwrap_or_else(|_| "0..40".into());
    let (first, beyond) = seeds.split_once("..").expect("SPOOR_SEEDS is a range, such as 0..5000");
    first.parse().unwrap()..beyond.parse().unwrap()
}

/// Most seeds make pages and the index tiny. The others leave enough segments loose for merges.
fn loose_for(seed: u64) -> usize {
    [1, Sizes::USUAL_LOOSE, 2, 5][seed as usize % 4]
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

pub fn leave(mover: &Mover, time_ms: i64) -> Event {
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

/// The live rows of the index must be those that the heads of its segments give, each where a reader looks for it.
async fn check_index(store: &Store, catalog: &Catalog) -> Result<(), Box<dyn std::error::Error>> {
    let (index, mut found, mut expected) = (catalog.index(), Vec::new(), Vec::new());
    let mut keys = Vec::new();
    for run in index.runs() {
        keys.extend(index.packed_rows(run, &run.part.read(store).await?, |_| true)?.iter().map(|row| row.key));
    }
    for (run, frame) in index.frames_of(&keys) {
        found.append(&mut index.rows(run, &run.read_frame(store, frame).await?, &keys)?);
    }
    for segment in catalog.opened(store).await?.items().filter(|it| index.indexed.has_passed(&it.name)) {
        if !index.indexed.skipped.iter().any(|skipped| skipped.name == segment.name) {
            expected.append(&mut Row::read_all(store, segment).await?);
        }
    }
    [&mut found, &mut expected]
        .into_iter()
        .for_each(|rows| rows.sort_by_key(|row| (row.segment.name.clone(), row.key)));
    if found == expected && found.len() == keys.len() {
        Ok(())
    } else {
        Err("the index is not that of the segments".into())
    }
}

/// Every piece of a catalog, and how many positions its `.positions` objects hold, counting shared boundaries once.
async fn read_all(store: &Store, catalog: &Catalog) -> Result<(Vec<Piece>, usize), Box<dyn std::error::Error>> {
    let (catalog, mut pieces, mut count) = (catalog.opened(store).await?, Vec::new(), 0);
    if let Some((_, fault)) = catalog.unreadable().first() {
        return Err(fault.clone().into());
    }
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
