//! Each kind of upkeep has work on a surface of its own, and the store fails every request about one of them.

use std::sync::Arc;

use object_store::memory::InMemory;
use spoor_bus::StreamState;
use spoor_model::Window;
use spoor_paths::Rules;
use spoor_privacy::{Erasure, NameHash};
use spoor_store::Stage;

use super::{
    store::{FaultyStore, Line},
    *,
};
use crate::{
    state::{PartitionState, Policy},
    upkeep::{Sizes, UpkeepPolicy},
};

const NOW_MS: i64 = 100_000;
const SURFACES: [&str; 4] = ["to-erase", "to-cut", "to-merge", "to-delete"];

/// The surfaces whose upkeep is left undone.
async fn undone(failing: Option<&'static str>) -> Vec<&'static str> {
    let faulty = FaultyStore::new(&Arc::new(InMemory::new()), Line::default());
    let upkeep = UpkeepPolicy {
        interval_ms: 100,
        grace_ms: 0,
        retention_ms: Some(NOW_MS / 2),
        audit_retention_ms: None,
        sizes: Sizes::keeping_loose(Sizes::USUAL_LOOSE),
    };
    let rules = Rules::default();
    let policy =
        Policy { rules, flush_interval_ms: 0, piece_after_ms: NOW_MS, memory_bytes: 1 << 20, listed_whole: 0, upkeep };
    let mut state = PartitionState::new(Catalog::empty(partition()), policy, NOW_MS);
    state.opened(&StreamState { epoch: 1, first: 1, last: 0, ..StreamState::default() }, Some(1), NOW_MS);

    let session = |player, surface, from_ms, steps| {
        let mover = mover(player, surface);
        let events = (0..steps).map(|step| zigzag(0, from_ms, step)).chain([leave(&mover, from_ms)]).collect();
        batch(NOW_MS, &[mover], events)
    };
    let mut messages = vec![session("ada", "to-erase", 90_000, 4), session("bo", "to-cut", 40_000, 80)];
    messages.extend((0..8).map(|nth| session("cy", "to-merge", 80_000 + nth * 1000, 4)));
    messages.push(session("dee", "to-delete", 1000, 4));
    let (player, surface) = (Some(NameHash::of("ada")), "to-erase".parse().ok());
    let erasure = Erasure { number: 1, ordered_ms: NOW_MS, player, instance: None, surface, window: Window::ALL };
    messages.push(batch(NOW_MS, &[], vec![Event::Erase(erasure.into())]));
    for (sequence, message) in (1..).zip(messages) {
        state.apply(sequence, &[message], NOW_MS);
        let written = write(&faulty.store(), state.draft(true, sequence, NOW_MS).unwrap()).await.unwrap();
        state.committed(&written.commit, written.findings);
    }

    faulty.line.lock().unwrap().failing = failing;
    for round in 1..20 {
        if let Some(draft) = state.draft(false, 0, NOW_MS + round * 100) {
            let written = write(&faulty.store(), draft).await.unwrap();
            state.committed(&written.commit, written.findings);
        }
    }
    let catalog = state.catalog();
    let on = |surface| catalog.places().flatten().filter(move |segment| segment.surface.as_str() == surface);
    let are_undone = [
        matches!(catalog.erasures()[&1].stage, Stage::Rewriting { .. }),
        on("to-cut").any(|segment| segment.window.from_ms < NOW_MS / 2),
        on("to-merge").count() > 1,
        catalog.referenced().any(|segment| segment.surface.as_str() == "to-delete"),
    ];
    SURFACES.into_iter().zip(are_undone).filter_map(|(surface, is_undone)| is_undone.then_some(surface)).collect()
}

#[tokio::test]
async fn a_kind_of_upkeep_that_keeps_failing_does_not_stop_the_others() {
    for failing in SURFACES.map(Some).into_iter().chain([None]) {
        assert_eq!(undone(failing).await, Vec::from_iter(failing));
    }
}
