use std::sync::Arc;

use spoor_model::Partition;
use spoor_terrain::{Bounds, Chunk, Fold, Inflater, Layer, Plan, TileId, Worlds, encode_blocked, encode_colors};

use super::*;
use crate::{Appended, LogEntry, State, Store, names};

fn atlases() -> Atlases {
    Atlases::new(Store::new(Arc::new(object_store::memory::InMemory::new())), Partition::of("7", 1))
}

fn place(world: Option<&str>) -> SheetId {
    let world = world.map(|world| world.parse().unwrap());
    SheetId { instance: "7".parse().unwrap(), surface: "nauvis".parse().unwrap(), world }
}

fn tile(x: i32) -> TileId {
    TileId { level: 0, x, y: 0 }
}

/// Commits a round in which these tiles get these bytes.
async fn round(atlases: &Atlases, tiles: &[(TileId, Vec<u8>)]) -> Atlas {
    let mut state = atlases.log().load().await.unwrap();
    let mut atlas = state.unchanged(state.link.next(state.number(), 1));
    let (packs, index) = match atlas.sheets.first() {
        Some(sheet) => (sheet.packs.clone(), atlases.read_index(sheet).await.unwrap().unwrap()),
        None => Default::default(),
    };
    let mut packer = Packer::new(atlas.number(), 1, packs, index);
    let mut full: Vec<_> = tiles.iter().filter_map(|(id, bytes)| packer.add(*id, bytes, 0)).collect();
    for pack in packer.wasteful() {
        full.extend(packer.empty(&pack, &atlases.read_pack(&pack).await.unwrap().unwrap()));
    }
    let (last, packs, index_bytes) = packer.finish();
    for pack in full.into_iter().chain([last]) {
        atlases.write_pack(pack).await.unwrap();
    }
    let bounds = Bounds { left: -1, top: 2, right: -1, bottom: 2 };
    atlas.put(Sheet { place: place(Some("a81f")), since_ms: 5, updated_ms: 5, chunks: 1, bounds, packs, index_bytes });
    assert_eq!(atlases.log().append(&atlas).await.unwrap(), Appended::Won);
    state.apply(&atlas);
    atlases.log().snapshot(&state).await.unwrap();
    state
}

#[tokio::test]
async fn a_busy_sheet_keeps_few_packs_little_waste_and_every_latest_tile() {
    let (atlases, mut latest) = (atlases(), std::collections::BTreeMap::new());
    for turn in 0..120_u8 {
        let count = if turn == 0 { 300 } else { 2 };
        let tiles: Vec<_> =
            (0..count).map(|nth| (tile((nth + i32::from(turn) * 7) % 300), vec![turn; 20_000])).collect();
        let atlas = round(&atlases, &tiles).await;
        latest.extend(tiles);
        atlases.log().sweep(&atlas).await.unwrap();
        let objects = atlases.store.list_objects(&names::packs(atlases.partition)).await.unwrap();
        assert_eq!(objects.len(), atlas.sheets[0].packs.len());
        assert!(objects.len() < 15 && objects.iter().map(|object| object.size).sum::<u64>() < 2 * 300 * 20_000);
    }
    let sheet = &atlases.log().load().await.unwrap().sheets[0];
    let index = atlases.read_index(sheet).await.unwrap().unwrap();
    for (id, bytes) in latest {
        assert_eq!(atlases.read_tile(sheet, index.0[&id]).await.unwrap().unwrap(), bytes);
    }
}

#[tokio::test]
async fn a_writer_that_slept_neither_wins_nor_sweeps() {
    let atlases = atlases();
    let old = round(&atlases, &[(tile(0), vec![1; 999])]).await;
    round(&atlases, &[(tile(1), vec![2; 999])]).await;
    let newest = round(&atlases, &[(tile(2), vec![3; 999])]).await;
    atlases.log().sweep(&newest).await.unwrap();

    assert_eq!(atlases.log().sweep(&old).await.unwrap(), 0);
    for number in [2, 3] {
        let link = crate::Link { number, writer: 99, ..old.link.clone() };
        assert_eq!(atlases.log().append(&old.unchanged(link)).await.unwrap(), Appended::Lost);
    }
    assert_eq!(atlases.log().load().await.unwrap(), newest);
}

#[tokio::test]
async fn the_first_world_takes_over_the_sheet_from_before_it_had_a_name() {
    let mut atlas = round(&atlases(), &[]).await;
    Arc::make_mut(&mut atlas.sheets[0]).place = place(None);
    let worlds = Worlds::reported(vec![("a".parse().unwrap(), 10), ("b".parse().unwrap(), 20)]);
    assert_eq!(["a", "b"].map(|world| atlas.home_of(place(Some(world)), &worlds)), [place(None), place(Some("b"))]);
}

#[tokio::test]
async fn the_golden_atlas_and_pack_of_version_1_open() {
    let mut inflater = Inflater::default();
    let colors = inflater.check(Layer::Colors, &encode_colors(&std::array::from_fn(|pixel| pixel as u16))).unwrap();
    let blocked = inflater.check(Layer::Blocked, &encode_blocked(&std::array::from_fn(|pixel| pixel % 3 == 0))).ok();
    let plan = Plan::new(&TileIndex::default().0, None, vec![Chunk { x: -1, y: 2, time_ms: 5, colors, blocked }], 99);
    let expected = Fold::default().step(&plan.steps[0], None).unwrap().clone();

    let (atlases, atlas) = (atlases(), Atlas::decode(include_bytes!("../../golden/v1.atlas")).unwrap());
    let sheet = atlas.sheet(&place(Some("a81f"))).unwrap();
    assert_eq!((atlas.read, atlas.marks["host"].mark.sequence), (Some(StreamRead { epoch: 9, last: 4 }), 3));
    let pack = include_bytes!("../../golden/v1.tiles").as_slice().into();
    atlases.store.create(&atlases.path(&sheet.packs[0]), pack).await.unwrap();
    let stored = atlases.read_index(sheet).await.unwrap().unwrap().0[&tile(-1)];
    assert!(stored.decode(&atlases.read_tile(sheet, stored).await.unwrap().unwrap()).unwrap() == expected);
}
