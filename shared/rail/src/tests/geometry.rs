//! The tables, against what is known of the game.

use std::{collections::BTreeSet, io::Read};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::*;

#[test]
fn each_geometry_has_the_games_entities_directions_and_prices() {
    let summary = |geometry: &Geometry| {
        let prices = BTreeSet::from_iter(geometry.pieces().map(|piece| (piece.entity, piece.items)));
        let facings = |entity| BTreeSet::from_iter(geometry.pieces().filter(|p| p.entity == entity).map(|p| p.facing));
        let directions = BTreeSet::from_iter(geometry.pieces().map(|piece| piece.from.direction)).len();
        let rows = prices.into_iter().map(|(entity, items)| format!("{entity} {items} {:?}", facings(entity)));
        (directions, Vec::from_iter(rows))
    };
    let rows = [
        "curved-rail-a 3 {0, 2, 4, 6, 8, 10, 12, 14}",
        "curved-rail-b 3 {0, 2, 4, 6, 8, 10, 12, 14}",
        "half-diagonal-rail 2 {0, 2, 4, 6}",
        "straight-rail 1 {0, 2, 4, 6}",
    ];
    assert_eq!(summary(modern()), (16, rows.map(String::from).into()));
    let rows = ["curved-rail 4 {0, 1, 2, 3, 4, 5, 6, 7}", "straight-rail 1 {0, 1, 2, 3, 5, 7}"];
    assert_eq!(summary(legacy()), (8, rows.map(String::from).into()));
}

#[test]
fn every_piece_leads_on_and_is_the_same_rail_when_driven_back() {
    for (geometry, piece) in Geometry::all().iter().flat_map(|geometry| geometry.pieces().map(move |p| (geometry, p))) {
        let (from, back_from) = (piece.from, piece.to.reversed());
        let back = geometry.piece(back_from, piece.turn.reversed()).unwrap();
        assert!(geometry.is_on_grid(piece.to));
        assert_eq!((back.end(back_from), back.kind), (from.reversed(), piece.kind));
        assert_eq!((back.position(back_from), back.facing), (piece.position(from), piece.facing));
        assert_eq!(Vec::from_iter(back.tiles(back_from)), Vec::from_iter(piece.tiles(from)));
    }
}

#[test]
fn a_piece_costs_its_length_and_its_bend_and_no_estimate_falls_by_more() {
    for (geometry, piece) in Geometry::all().iter().flat_map(|geometry| geometry.pieces().map(move |p| (geometry, p))) {
        let bend = if piece.turn == Move::Straight { 0.0 } else { 128.0 / f64::from(geometry.table.directions) };
        let beyond = piece.cost.0 as f64 / cost::Cost::TILE as f64 - piece.length - bend;
        assert!(beyond.abs() < if bend == 0.0 { 1e-4 } else { 0.5 }, "{piece:?}");

        let arrivals = Direction::all().step_by(16 / usize::from(geometry.table.directions)).map(Some).chain([None]);
        for arrival in arrivals {
            for goal in (-14..=14).flat_map(|x| (-14..=14).map(move |y| [x, y])) {
                let estimate = |at: RailEnd| {
                    geometry.estimate.distance([at.x, at.y], goal) + geometry.estimate.bends(at, goal, arrival)
                };
                assert!(estimate(piece.from) <= piece.cost + estimate(piece.to), "{piece:?} to {goal:?} {arrival:?}");
            }
        }
    }
}

#[test]
fn a_curve_covers_the_tiles_that_its_box_reaches_into() {
    let start = ends(modern(), "1,0,n", "1,0").start();
    let tiles = BTreeSet::from_iter(modern().piece(start, Move::Right).unwrap().tiles(start));
    let row = |y| String::from_iter((0..3).map(|x| if tiles.contains(&[x, y]) { '#' } else { '.' }));
    assert_eq!((Vec::from_iter((-6..1).map(row)).join(" ").as_str(), tiles.len()), (".#. ### ### ### ##. ##. .#.", 15));
}

#[test]
fn a_footprint_collides_with_exactly_its_own_tiles_across_the_edges_of_patches() {
    for piece in Geometry::all().iter().flat_map(Geometry::pieces) {
        let from = RailEnd { x: piece.from.x - 2, y: piece.from.y + 2, ..piece.from };
        let tiles = BTreeSet::from_iter(piece.tiles(from));
        for [x, y] in (-11..11).flat_map(|x| (-8..13).map(move |y| [x, y])) {
            let mut ground = Ground::unknown();
            let mut patch = [0; 64];
            patch[(y & 63) as usize] = 1 << (63 - (x & 63));
            ground.learn(PatchId { x: x >> 6, y: y >> 6 }, &patch);
            [[0, 0], [0, -1], [-1, 0], [-1, -1]]
                .into_iter()
                .for_each(|[x, y]| ground.learn(PatchId { x, y }, &[0; 64]));
            assert_eq!(ground.collides(&piece.footprint, from), Ok(tiles.contains(&[x, y])));
        }
    }
}

#[test]
fn a_blueprint_has_the_entities_and_the_version_of_its_geometry() {
    let read = |geometry, to| {
        let string = plan(ends(geometry, "1,0,n", to), Ground::open()).unwrap().blueprint();
        let (deflated, mut text) = (BASE64_STANDARD.decode(string.strip_prefix('0').unwrap()).unwrap(), String::new());
        flate2::read::ZlibDecoder::new(&deflated[..]).read_to_string(&mut text).unwrap();
        let blueprint = &serde_json::from_str::<Value>(&text).unwrap()["blueprint"];
        let row =
            |e: &Value| json!([e["entity_number"], e["name"], e["position"]["x"], e["position"]["y"], e["direction"]]);
        (
            blueprint["version"].as_u64().unwrap() >> 32,
            Value::from_iter(blueprint["entities"].as_array().unwrap().iter().map(row)),
        )
    };
    let (a, b) = ("curved-rail-a", "curved-rail-b");
    let turn = json!([[1, a, 1, -2, 0], [2, b, -1, -7, 0], [3, b, -5, -11, 6], [4, a, -10, -13, 6]]);
    assert_eq!(read(modern(), "-12,-13,w"), (2 << 16, turn));
    let turn = json!([[1, "curved-rail", 0, -4, 0], [2, "straight-rail", -3, -7, 1], [3, "curved-rail", -6, -10, 3]]);
    assert_eq!(read(legacy(), "-10,-11,w"), (1 << 16 | 1, turn));
}

/// Then a line's tiles are all joined side by side, which the flood relies on.
#[test]
fn every_piece_covers_three_of_the_four_tiles_about_each_end_or_the_two_ahead() {
    for piece in Geometry::all().iter().flat_map(Geometry::pieces) {
        let (RailEnd { x, y, direction }, tiles) = (piece.from, BTreeSet::from_iter(piece.tiles(piece.from)));
        let covered =
            [[x - 1, y - 1], [x, y - 1], [x - 1, y], [x, y]].iter().filter(|tile| tiles.contains(*tile)).count();
        assert!(covered >= if direction.sixteenths() % 4 == 0 { 2 } else { 3 }, "{piece:?}");
    }
}
