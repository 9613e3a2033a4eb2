//! Round trips, damage and the golden files.
//!
//! A golden file is what a released version wrote. Files are added, and never written again.

use proptest::{prelude::*, sample::Index as Place, test_runner::RngSeed};
use spoor_model::{Kind, MAX_COORDINATE, Point, Tick, wire::DecodeError};

use crate::{
    End, EndReason, Grid, Piece, SessionId, SessionInfo,
    positions::{self, Record},
    track,
};

fn piece(id: u64, player: &str, legs: Vec<Vec<Point>>, reason: Option<EndReason>) -> Piece {
    let start_ms = legs[0][0].time_ms;
    let session = SessionInfo {
        id: SessionId(id),
        player: player.parse().unwrap(),
        kind: Kind::Player,
        start_ms,
        backfill: None,
    };
    let end = reason.map(|reason| End { time_ms: legs.concat().last().unwrap().time_ms, reason });
    Piece { session, offset: 0, end, grid: Grid::new(3).unwrap(), legs }
}

fn point(time_ms: i64, tick: u64, x: f64, y: f64) -> Point {
    Point { time_ms: 1_790_000_000_000 + time_ms, tick: Tick::saturating(tick), x, y }
}

/// What the golden files hold: every end reason, a camera, two legs, a later piece, and enough points to compress.
fn golden_pieces() -> Vec<Piece> {
    use EndReason::*;
    let walk =
        (0..200).map(|i| point(i * 250 + i % 3, 600 + i as u64 * 15, (i % 17) as f64 / 8.0, -i as f64)).collect();
    let far = vec![point(60_000, 4200, MAX_COORDINATE, -MAX_COORDINATE)];
    let mut pieces = vec![piece(u64::MAX, "ada", vec![walk, far], None)];
    for (i, reason) in (1..).zip([Left, SurfaceChange, InstanceStop, Rewind, ClockStep, Timeout]) {
        pieces.push(piece(i as u64, "Zoë 工場", vec![vec![point(i * 1000, 7, 0.5, -0.5)]], Some(reason)));
    }
    pieces[1].session.kind = Kind::Camera;
    pieces[2].offset = 41;
    pieces[2].session.start_ms -= 5000;
    pieces
}

fn encode_track(pieces: &[Piece]) -> Vec<u8> {
    track::encode(&"7".parse().unwrap(), &"nauvis".parse().unwrap(), pieces).unwrap().bytes
}

fn pieces() -> impl Strategy<Value = Vec<Piece>> {
    let step = (0..5000_i64, prop_oneof![Just(15), 0..100_000_u64], -MAX_COORDINATE..MAX_COORDINATE, -9.0..9.0);
    let legs = prop::collection::vec(prop::collection::vec(step, 1..20), 1..4);
    prop::collection::vec((legs, "[a-zé ]{1,9}", 0..=10_u8, any::<bool>()), 1..6).prop_map(|sessions| {
        let (mut time_ms, mut tick) = (0, 0);
        let sessions = (0..).zip(sessions).map(|(id, (legs, player, halvings, ended))| {
            let mut next = |(millis, ticks, x, y)| {
                (time_ms, tick) = (time_ms + millis, tick + ticks);
                point(time_ms, tick, x, y)
            };
            let legs = legs.into_iter().map(|leg| leg.into_iter().map(&mut next).collect()).collect();
            Piece { grid: Grid::new(halvings).unwrap(), ..piece(id, &player, legs, ended.then_some(EndReason::Left)) }
        });
        sessions.collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_track_comes_back_rounded_to_its_grid_and_within_its_bounds(mut pieces in pieces()) {
        let (index, decoded) = track::decode(&encode_track(&pieces)).unwrap();
        for Piece { legs, grid, .. } in &mut pieces {
            legs.iter_mut().flatten().for_each(|point| *point = grid.snap(*point));
        }
        prop_assert_eq!(&decoded, &pieces);
        for (entry, piece) in index.entries().zip(&pieces) {
            let within = |axis: usize, value| (entry.bounds.min[axis].into()..=entry.bounds.max[axis].into()).contains(&value);
            prop_assert!(piece.points().all(|point| within(0, point.x) && within(1, point.y)));
            prop_assert_eq!(entry.window, piece.window());
        }
    }

    #[test]
    fn a_changed_or_cut_track_is_refused(pieces in pieces(), place: Place, flip in 1..=255_u8) {
        let mut object = encode_track(&pieces);
        let place = place.index(object.len());
        prop_assert!(track::decode(&object[..place]).is_err());
        object[place] ^= flip;
        prop_assert!(track::decode(&object).is_err());
    }

    #[test]
    fn a_damaged_head_with_a_good_checksum_gives_an_error_or_sound_legs(pieces in pieces(), place: Place, byte: u8) {
        let mut object = encode_track(&pieces);
        let sealed = track::Index::decode(&object).unwrap().head_bytes as usize - 4;
        object[9 + place.index(sealed - 9)] = byte;
        let checksum = crc32fast::hash(&object[..sealed]);
        object[sealed..sealed + 4].copy_from_slice(&checksum.to_le_bytes());
        for piece in track::decode(&object).map_or(Vec::new(), |(_, pieces)| pieces) {
            prop_assert!(piece.legs.iter().all(|leg| !leg.is_empty()));
            prop_assert!(piece.points().is_sorted_by_key(|point| point.time_ms));
        }
    }

    #[test]
    fn whatever_decodes_as_positions_encodes_back_unchanged(pieces in pieces(), place: Place, byte: u8) {
        let mut file = positions::encode_pieces(&pieces).unwrap();
        prop_assert!(positions::decode(&file).all(|record| record.is_ok()));
        let place = place.index(file.len());
        file[place] = byte;
        let sound = positions::decode(&file).find_map(Result::err).map_or(file.len(), |error| error.offset);
        prop_assert_eq!(positions::encode(positions::decode(&file).flatten()), &file[..sound]);
    }
}

#[test]
fn a_session_exports_the_same_in_pieces_as_whole() {
    let walk = (0..6).map(|i| point(i * 100_000, i as u64 * 6000, (i * 50) as f64, (i % 2) as f64)).collect();
    let whole = piece(1, "ada", vec![walk, vec![point(500_250, 30_015, 330.0, 0.0)]], Some(EndReason::Left));
    let mut expected = Vec::new();
    positions::Exporter::default().session(&whole.session.player, &whole.legs, &mut expected).unwrap();
    for limit in 2..8 {
        let (mut exporter, mut file) = (positions::Exporter::default(), Vec::new());
        whole.split(limit).iter().for_each(|part| exporter.piece(part, &mut file).unwrap());
        assert_eq!(file, expected, "in pieces of {limit}");
    }
}

#[test]
fn a_long_piece_is_spread_over_blocks_that_decode_alone() {
    let leg: Vec<_> = (0..10_000).map(|i| point(i * 250, i as u64 * 15, (i % 5) as f64, 0.0)).collect();
    let object = encode_track(&[piece(1, "ada", vec![leg.clone()], Some(EndReason::Left))]);
    let (index, pieces) = track::decode(&object).unwrap();
    assert_eq!(index.blocks.len(), 3);
    let range = &index.blocks[1].range;
    assert_eq!(index.blocks[1].decode(&object[range.start as usize..range.end as usize]).unwrap(), pieces[1..2]);
    assert_eq!(Piece::join(pieces), [leg]);
}

#[test]
fn an_index_tells_a_hole_from_a_jump() {
    for (time_ms, has_hole) in [(250, false), (45_000, true)] {
        let legs = vec![vec![point(0, 0, 0.0, 0.0)], vec![point(time_ms, 15, 900.0, 0.0)]];
        let index = track::Index::decode(&encode_track(&[piece(1, "ada", legs, None)])).unwrap();
        assert_eq!(index.blocks[0].entries[0].has_hole, Some(has_hole));
    }
}

#[test]
fn the_golden_track_of_version_1_opens() {
    let (index, pieces) = track::decode(include_bytes!("../golden/v1.track")).unwrap();
    assert_eq!((index.instance.as_str(), index.surface.as_str()), ("7", "nauvis"));
    assert_eq!(pieces, golden_pieces());
}

#[test]
fn the_golden_track_of_version_2_opens_with_its_backfills() {
    let mut pieces = golden_pieces();
    pieces[0].session.backfill = "ffffffffffffffff".parse().ok();
    pieces[3].session.backfill = "0000000000000abc".parse().ok();
    let (index, decoded) = track::decode(include_bytes!("../golden/v2.track")).unwrap();
    assert_eq!(decoded, pieces);
    assert!(index.entries().all(|entry| entry.has_hole == Some(false)));
}

#[test]
fn the_golden_positions_are_what_is_written() {
    assert_eq!(positions::encode_pieces(&golden_pieces()).unwrap(), include_bytes!("../golden/v1.positions"));
}

#[test]
fn a_newer_track_is_told_from_a_damaged_one() {
    let mut object = encode_track(&golden_pieces());
    object[4] = 3;
    assert_eq!(track::decode(&object), Err(DecodeError::newer_version(3, 2)));
}

#[test]
fn records_have_the_bytes_that_clusterio_reads() {
    let records = [
        Record::SessionStart { t_ms: 0x0102_0304, player_id: 1, name: "é" },
        Record::Position { t_sec: 5, sec: 6, x: -2, y: 0x7f_ffff, player_id: 1 },
        Record::SessionEnd { t_ms: 7, player_id: 1 },
    ];
    let start: &[u8] = &[1, 1, 2, 3, 4, 0, 1, 2, 0xc3, 0xa9];
    let position = &[0, 0, 0, 0, 5, 0, 0, 0, 6, 0xff, 0xff, 0xfe, 0x7f, 0xff, 0xff, 0, 1];
    assert_eq!(positions::encode(records), [start, position, &[2, 0, 0, 0, 7, 0, 1]].concat());
}

#[test]
fn a_file_is_refused_at_the_65536th_name() {
    let pieces: Vec<_> =
        (0..65_536).map(|i| piece(i, &i.to_string(), vec![vec![point(0, 0, 0.0, 0.0)]], None)).collect();
    assert!(positions::encode_pieces(&pieces[1..]).is_ok());
    assert_eq!(positions::encode_pieces(&pieces), Err(positions::TooManyNames));
    let mut exporter = positions::Exporter::default();
    assert_eq!(pieces.iter().position(|piece| exporter.piece(piece, &mut Vec::new()).is_err()), Some(65_535));
}
