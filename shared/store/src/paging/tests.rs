//! The golden page and run, and what damage to their bytes comes to.

use spoor_model::{Kind, Partition, Point, Tick, Window};
use spoor_paths::{Piece, Rules, SessionId, SessionInfo, track};
use spoor_privacy::NameHash;

use super::*;
use crate::{Catalog, Commit, LogEntry, State, names};

const NOW: i64 = 1_790_000_000_000;

const COMMIT: &[u8] = include_bytes!("../../golden/v2.paging.commit");
const PAGE: &[u8] = include_bytes!("../../golden/v1.page");
const RUN: &[u8] = include_bytes!("../../golden/v1.players");

/// What the golden files hold: every field.
fn row() -> Row {
    let session = SessionInfo {
        id: SessionId(5),
        player: "Ada".parse().unwrap(),
        kind: Kind::Camera,
        start_ms: NOW - 9,
        backfill: std::num::NonZeroU64::new(77).map(spoor_model::BackfillKey),
    };
    let legs = vec![vec![Point { time_ms: NOW, tick: Tick::saturating(60), x: 1.5, y: -2.0 }]];
    let entry = track::Entry::of(&Piece { session, offset: 3, end: None, grid: Rules::default().grid(), legs });
    let segment = Segment {
        name: names::segment(Partition::of("7", 1), 2, 99, 0),
        dataset: None,
        instance: "7".parse().unwrap(),
        surface: "a/b".parse().unwrap(),
        window: Window { from_ms: NOW, to_ms: NOW + 1 },
        first_start_ms: NOW - 9,
        first_ended_start_ms: Some(NOW - 8),
        bytes: 1,
        head_bytes: 2,
        head_checksum: 3,
        positions_bytes: 4,
        positions_checksum: 5,
        record_bytes: Some(6),
        folded_ms: Some(7),
        first_commit: Some(1),
    };
    let excerpt = track::Excerpt(vec![track::Excerpted { block: 2, block_points: 40, entry }]).into();
    Row { key: NameHash::of("ada").key(), reach: segment.reach(), segment: segment.into(), excerpt }
}

fn catalog() -> Catalog {
    let mut catalog = Catalog::empty(Partition::of("7", 1));
    catalog.apply(&Commit::decode(COMMIT).unwrap());
    catalog
}

#[test]
fn the_golden_page_and_run_open() {
    let (catalog, row) = (catalog(), row());
    let (page, index) = (catalog.pages().next().unwrap(), catalog.index());
    assert_eq!(page.decode(PAGE).unwrap(), std::slice::from_ref(&row.segment));
    assert!(page.may_have(&row.segment.path()) && index.indexed.has_passed(&row.segment.name));
    assert_eq!(index.rows(index.frames_of(&[row.key])[0].0, RUN, &[row.key]).unwrap(), [row]);
}

#[test]
fn a_changed_byte_a_lost_end_and_another_object_are_noticed() {
    let catalog = catalog();
    let page = catalog.pages().next().unwrap();
    for at in 0..PAGE.len() {
        let mut changed = PAGE.to_vec();
        changed[at] ^= 1;
        assert!(page.decode(&changed).is_err() && page.decode(&PAGE[..at]).is_err(), "{at}");
    }
    assert!(page.decode(RUN).unwrap_err().is_damage());
}
