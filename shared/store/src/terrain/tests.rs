use std::sync::Arc;

use spoor_model::{Partition, Window};
use spoor_privacy::{Directive, Directives, Erasure};
use spoor_terrain::{
    Bounds, Chunk, Facts, HEAD, Head, Inflater, Layer, Limits, Still, Tile, TileId, Wanted, Worlds, encode_blocked,
    encode_colors,
};

use super::*;
use crate::{Appended, LogEntry, State, Store, names};

pub struct Inline;

impl Worker for Inline {
    async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> std::io::Result<T> {
        Ok(work())
    }
}

pub fn atlases() -> Atlases {
    Atlases::new(Store::new(Arc::new(object_store::memory::InMemory::new())), Partition::of("7", 1))
}

pub fn place(world: Option<&str>) -> SheetId {
    let world = world.map(|world| world.parse().unwrap());
    SheetId { instance: "7".parse().unwrap(), surface: "nauvis".parse().unwrap(), world }
}

fn tile(x: i32) -> TileId {
    TileId { level: 0, x, y: 0 }
}

pub fn chunk(x: i32, y: i32, time_ms: i64, color: impl Fn(usize) -> u16) -> Chunk {
    let mut inflater = Inflater::default();
    let colors = inflater.check(Layer::Colors, &encode_colors(&std::array::from_fn(color))).unwrap();
    let blocked = inflater.check(Layer::Blocked, &encode_blocked(&std::array::from_fn(|pixel| pixel % 3 == 0))).ok();
    Chunk { x, y, time_ms, colors, blocked }
}

async fn whole(atlases: &Atlases, sheet: &Sheet, part: &PartRef) -> Vec<u8> {
    atlases.read_ranges(&sheet.packs[part.pack].name, &[part.range()]).await.unwrap().unwrap()
}

pub async fn head(atlases: &Atlases, sheet: &Sheet, index: &SheetIndex, id: TileId) -> Head {
    let Some(part) = index.parts.get(&(id, HEAD)) else { return Head::empty(id) };
    Head::decode(id, &whole(atlases, sheet, part).await).unwrap()
}

pub async fn read(atlases: &Atlases, sheet: &Sheet, index: &SheetIndex, id: TileId, wanted: &Wanted) -> Vec<u8> {
    let Some(part) = index.parts.get(&(id, wanted.part)) else { return Vec::new() };
    atlases.read_ranges(&sheet.packs[part.pack].name, &part.within(&wanted.ranges)).await.unwrap().unwrap()
}

pub async fn still(atlases: &Atlases, sheet: &Sheet, index: &SheetIndex, id: TileId, time_ms: i64) -> Still {
    let head = head(atlases, sheet, index, id.region()).await;
    let wanted = head.wanted_at(id, time_ms);
    assert!(wanted.ranges.len() <= 1);
    let read = read(atlases, sheet, index, id.region(), &wanted).await;
    (0..Still::SHARES).fold(Still::default(), |all, share| all.and(&head.still(id, time_ms, &read, share).unwrap()))
}

/// Erases some windows and adds some chunks, with short reels.
async fn edit(atlases: &Atlases, sheet: Option<&Sheet>, erased: &[Window], chunks: Vec<Chunk>) -> Edited {
    let (before, writer) = (sheet.cloned().map(Arc::new), crate::random_id());
    let mut editor = Editor::open(atlases, &Inline, before, (Target::Store(1), writer)).await.unwrap();
    editor.limits = Limits { reel_weight: 60, tail_bytes: 300 };
    editor.erase(erased).await.unwrap();
    editor.add(chunks).await.unwrap();
    editor.finish(place(Some("a81f"))).await.unwrap()
}

/// A chunk at the origin in which one more pixel is white at each time.
fn growing(time_ms: i64) -> Chunk {
    chunk(0, 0, time_ms, |pixel| if (pixel as i64) < time_ms { 0xffff } else { 0 })
}

/// Commits a round in which these regions' heads get these bytes.
async fn round(atlases: &Atlases, tiles: &[(TileId, Vec<u8>)]) -> Atlas {
    let mut state = atlases.log().load().await.unwrap();
    let mut atlas = state.unchanged(state.link.next(state.number(), 1));
    let (packs, index) = match atlas.sheets.first() {
        Some(sheet) => (sheet.packs.clone(), atlases.read_index(sheet).await.unwrap().unwrap()),
        None => Default::default(),
    };
    let mut packer = Packer::new(atlas.number(), 1, packs, index);
    let mut full = Vec::new();
    for (id, bytes) in tiles {
        packer.index.regions.insert(*id, Facts::NONE);
        packer.put((*id, HEAD), bytes);
        full.extend(packer.take_full());
    }
    for pack in packer.wasteful() {
        full.extend(packer.empty(&pack, &atlases.read_pack(&pack).await.unwrap().unwrap()));
    }
    let (last, packs, index_bytes) = packer.finish();
    for pack in full.into_iter().chain([last]) {
        atlases.write_pack(pack).await.unwrap();
    }
    let bounds = Bounds { left: -1, top: 2, right: -1, bottom: 2 };
    let (place, stored_past, behind) = (place(Some("a81f")), None, None);
    atlas.put(Sheet { place, since_ms: 5, updated_ms: 5, chunks: 1, bounds, packs, index_bytes, stored_past, behind });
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
        assert_eq!(whole(&atlases, sheet, &index.parts[&(id, HEAD)]).await, bytes);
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
async fn the_golden_atlas_and_pack_of_version_1_open_and_become_a_first_state() {
    let (atlases, atlas) = (atlases(), Atlas::decode(include_bytes!("../../golden/v1.atlas")).unwrap());
    let sheet = atlas.sheet(&place(Some("a81f"))).unwrap();
    assert_eq!((atlas.read, atlas.marks["host"].mark.sequence), (Some(StreamRead { epoch: 9, last: 4 }), 3));
    let pack = include_bytes!("../../golden/v1.tiles").as_slice().into();
    atlases.store.create(&atlases.path(&sheet.packs[0]), pack).await.unwrap();
    let stored = atlases.read_index(sheet).await.unwrap().unwrap().parts[&(tile(-1), HEAD)];
    let stored = Tile::decode(&whole(&atlases, sheet, &stored).await).unwrap();

    let sent = edit(&atlases, None, &[], vec![chunk(-1, 2, 5, |pixel| pixel as u16)]).await;
    let expected = still(&atlases, &sent.sheet.unwrap(), &sent.index, tile(-1), 5).await.tile;
    assert!(stored.rgba() == expected.rgba() && stored.blocked() == expected.blocked());
    let Edited { sheet: Some(converted), index, .. } = edit(&atlases, Some(sheet), &[], Vec::new()).await else {
        panic!()
    };
    assert!(still(&atlases, &converted, &index, tile(-1), 0).await.tile == expected);
    assert_eq!((converted.past(), converted.updated_ms), (sheet.past(), 5));
}

#[tokio::test]
async fn a_first_state_is_no_history_until_an_earlier_change_is_known() {
    let sheet = edit(&atlases(), None, &[], vec![growing(10)]).await.sheet.unwrap();
    let released = Sheet { since_ms: 10, updated_ms: 90, stored_past: None, ..sheet };
    assert_eq!(released.history_from_ms(), 90);
    for (changed_ms, from_ms) in [(100, 90), (40, 40)] {
        let stored_past = Some(Past { changed_ms: Some(changed_ms), ..released.past() });
        assert_eq!(Sheet { stored_past, ..released.clone() }.history_from_ms(), from_ms);
    }
}

#[tokio::test]
async fn the_golden_sheet_and_pack_of_version_2_open() {
    let atlases = atlases();
    let chunks =
        (0..40).map(growing).chain([chunk(-9, 40, 7, |pixel| pixel as u16), Chunk { time_ms: 50, ..growing(39) }]);
    let Edited { sheet: Some(made), index: own, .. } = edit(&atlases, None, &[], chunks.collect()).await else {
        panic!()
    };
    let atlas = Atlas::decode(include_bytes!("../../golden/v2.past.atlas")).unwrap();
    let (sheet, pack) = (&atlas.sheets[0], include_bytes!("../../golden/v2.tiles").as_slice().into());
    atlases.store.create(&atlases.path(&sheet.packs[0]), pack).await.unwrap();
    let index = atlases.read_index(sheet).await.unwrap().unwrap();
    assert_eq!((&index.regions, sheet.past().seen), (&own.regions, Window { from_ms: 0, to_ms: 50 }));
    for (level, time_ms) in [(0, 3), (0, 33), (1, 60), (3, 39), (16, 60)] {
        for id in [tile(0), TileId::of_chunk(-9, 40)].map(|id| id.at_level(level)) {
            let expected = still(&atlases, &made, &own, id, time_ms).await.tile;
            assert!(still(&atlases, sheet, &index, id, time_ms).await.tile == expected, "{id:?} at {time_ms}");
        }
    }
}

#[tokio::test]
async fn a_chunk_that_is_sent_again_takes_bounded_room_and_the_same_event_none() {
    let (atlases, again) = (atlases(), |time_ms: i64| Chunk { time_ms: time_ms * time_ms, ..growing(1) });
    let first = edit(&atlases, None, &[], vec![again(1)]).await.sheet.unwrap();
    let repeated = edit(&atlases, Some(&first), &[], vec![again(1)]).await;
    assert_eq!((repeated.written_bytes, repeated.sheet.as_ref()), (0, Some(&first)));

    let sighted = edit(&atlases, Some(&first), &[], (2..3000).map(again).collect()).await.sheet.unwrap();
    assert!(sighted.bytes() < first.bytes() + 600, "{} bytes have become {}", first.bytes(), sighted.bytes());
    assert_eq!((sighted.past().version, sighted.updated_ms), (first.past().version, 1));
    let late = edit(&atlases, Some(&sighted), &[], vec![Chunk { time_ms: 5_000_000, ..growing(9) }]).await;
    let present = still(&atlases, &late.sheet.unwrap(), &late.index, tile(0), i64::MAX).await;
    assert_eq!(present.holds.from_ms, 2999 * 2999);
}

#[tokio::test]
async fn a_late_chunk_rewrites_one_reel_and_an_erasure_leaves_no_replaced_byte() {
    let atlases = atlases();
    let first = edit(&atlases, None, &[], (0..400).map(|nth| growing(2 * nth)).collect()).await;
    let late = edit(&atlases, first.sheet.as_ref(), &[], vec![growing(301)]).await;
    let reels = |edited: &Edited| {
        let ids = edited.index.parts.keys().filter(|(id, part)| id.level == 2 && *part != HEAD);
        std::collections::BTreeSet::from_iter(ids.copied())
    };
    assert!(reels(&first).len() > 9);
    assert_eq!(reels(&late).difference(&reels(&first)).count(), 1);

    let erased = edit(&atlases, late.sheet.as_ref(), &[Window { from_ms: 100, to_ms: 700 }], Vec::new()).await;
    assert!(reels(&erased).len() < reels(&first).len() / 2);
    let (sheet, live) = (erased.sheet.unwrap(), erased.index.parts.values().map(|part| part.length).sum::<u64>());
    assert_eq!(sheet.bytes(), live + sheet.index_bytes + 5 * sheet.packs.len() as u64);
}

#[tokio::test]
async fn an_edit_in_memory_writes_nothing_and_keeps_to_its_size() {
    let atlases = atlases();
    let sheet = edit(&atlases, None, &[], (0..9).map(growing).collect()).await.sheet.map(Arc::new);
    let erase = async |most| {
        let mut editor = Editor::open(&atlases, &Inline, sheet.clone(), (Target::Memory(most), 1)).await?;
        editor.erase(&[Window::at(8)]).await?;
        editor.finish(place(None)).await
    };
    let edited = erase(1 << 20).await.unwrap();
    assert_eq!((edited.written_bytes, edited.draft.is_some(), edited.sheet.unwrap().updated_ms), (0, true, 7));
    assert!(matches!(erase(9).await, Err(EditError::TooLarge)));
}

#[tokio::test]
async fn a_backups_sheet_is_taken_with_the_erasures_that_it_has_yet_to_meet() {
    let (atlases, place) = (atlases(), place(Some("a81f")));
    let mut backup = Atlas::empty(atlases.partition);
    backup.put(edit(&atlases, None, &[], (1..9).map(growing).collect()).await.sheet.unwrap());
    let taken = |window| {
        let (mut directives, instance) = (Directives::default(), Some(place.instance.clone()));
        let erasure = Erasure { number: 1, ordered_ms: 99, player: None, instance, surface: None, window };
        directives.apply(Directive::Erase(erasure));
        let (sheet, own) =
            (backup.unerased_sheet(&place, &directives)?, Atlas { applied_directives: 1, ..backup.clone() });
        Some(own.due_in(&sheet, &Worlds::default(), &directives.erasures))
    };
    assert_eq!([taken(Window::at(5)), taken(Window::ALL)], [Some(vec![Window::at(5)]), None]);
}
