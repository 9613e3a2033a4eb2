//! What holds for every plan, on random maps.

use std::{collections::HashSet, hash::BuildHasher};

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::search::{Advance, Collisions, Flood, Search};

/// More than one patch each way, and little enough for Dijkstra.
const SIDE: u16 = 76;

/// Trees and ponds, each as left, top and size, inside a fence.
#[derive(Debug, Clone)]
struct Map(Vec<[i32; 3]>);

impl Map {
    fn tiles(&self) -> impl Fn([i32; 2]) -> bool + use<> {
        let mut blocked = vec![[false; SIDE as usize + 8]; SIDE as usize + 8];
        for &[left, top, size] in &self.0 {
            (top..top + size).for_each(|y| blocked[y as usize][left as usize..][..size as usize].fill(true));
        }
        move |[x, y]| {
            !(0..SIDE.into()).contains(&x) || !(0..SIDE.into()).contains(&y) || blocked[y as usize][x as usize]
        }
    }

    fn ground(&self) -> Ground {
        let is_blocked = self.tiles();
        Ground::drawn([SIDE; 2], true, |x, y| is_blocked([x.into(), y.into()]))
    }
}

fn maps() -> impl Strategy<Value = Map> {
    let obstacle = (0..i32::from(SIDE), 0..i32::from(SIDE), prop_oneof![4 => Just(1), 1 => 2..8]);
    prop::collection::vec(obstacle.prop_map(|(left, top, size)| [left, top, size]), 0..24).prop_map(Map)
}

/// A start, and several goals for it.
fn journeys() -> impl Strategy<Value = Vec<Ends>> {
    let place = || [14.0..f64::from(SIDE - 14), 14.0..f64::from(SIDE - 14)];
    let goals = prop::collection::vec((place(), prop::option::weighted(0.7, 0..16_u8)), 3);
    (any::<bool>(), place(), 0..16_u8, goals).prop_map(|(is_legacy, from, heading, goals)| {
        let geometry = if is_legacy { legacy() } else { modern() };
        let direction = |sixteenths: u8| Direction::new(if is_legacy { sixteenths & !1 } else { sixteenths });
        let mode = |arrival: Option<u8>| arrival.map(direction).map_or(Mode::Free, Mode::Ghost);
        let ends = |(to, arrival)| Ends::snap(geometry, from, direction(heading), to, mode(arrival)).unwrap();
        goals.into_iter().map(ends).collect()
    })
}

/// Maps that are wide enough for a survey, with lakes between the ends and a wall that is too thin for it to see.
#[test]
fn a_search_that_surveys_its_lakes_is_as_cheap_as_dijkstras_also_when_the_goal_has_moved() {
    let mut surveyed = 0;
    for seed in 0..12 {
        let mut draws = 0;
        let mut random = |range: std::ops::Range<i32>| {
            draws += 1;
            range.start + (foldhash::quality::FixedState::with_seed(seed).hash_one(draws) % range.len() as u64) as i32
        };
        let lakes = [(); 3].map(|()| [random(95..165), random(70..130), random(30..55)]);
        let wall = [random(60..200), random(0..150)];
        let is_blocked = |[x, y]: [i32; 2]| {
            let is_fence = !(0..260).contains(&x) || !(0..200).contains(&y);
            let is_wall = x == wall[0] && (wall[1]..wall[1] + 50).contains(&y);
            is_fence || is_wall || lakes.iter().any(|[a, b, radius]| (x - a).pow(2) + (y - b).pow(2) < radius.pow(2))
        };
        let (geometry, from) = (&Geometry::all()[seed as usize % 2], format!("20,{},e", random(60..140)));
        let goals = [format!("230,{},e", random(90..110)), format!("235.5,{}.5", random(90..110))];
        let mut collisions = Collisions::new(Ground::drawn([260, 200], true, |x, y| is_blocked([x.into(), y.into()])));
        let mut search = Search::new(ends(geometry, &from, &goals[0]), Vec::new());
        for ends in goals.map(|to| ends(geometry, &from, &to)) {
            search.move_goal(ends);
            let line = loop {
                if let Advance::Finished(line) = search.advance(&mut collisions).unwrap() {
                    break line;
                }
            };
            let cheapest = dijkstra::cheapest(ends, is_blocked);
            assert_eq!(line.as_ref().map(Line::cost), cheapest.as_ref().map(Line::cost), "{ends:?}");
            surveyed += usize::from(line.is_some() && search.is_surveyed());
        }
    }
    assert!(surveyed >= 16, "only {surveyed} of the 24 searches had a survey");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(113), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_plan_is_connected_free_of_collisions_and_as_cheap_as_dijkstras(map in maps(), journeys in journeys()) {
        let (ends, is_blocked) = (journeys[0], map.tiles());
        let (planned, cheapest) = (plan(ends, map.ground()), dijkstra::cheapest(ends, &is_blocked));
        if let Ok(line) = &planned {
            let (mut at, mut rails) = (ends.start(), HashSet::new());
            for &turn in line.moves() {
                let piece = ends.geometry.piece(at, turn).unwrap();
                prop_assert!(!piece.tiles(at).any(&is_blocked), "the piece at {} collides", at);
                prop_assert!(rails.insert((piece.entity, piece.facing, piece.position(at))), "{} is laid twice", at);
                at = piece.end(at);
            }
            prop_assert!(ends.arrivals().any(|arrival| arrival == at), "it ends at {}", at);
            prop_assert!(!line.runs_over_itself());
        }
        match (planned, cheapest) {
            (planned, Some(cheapest)) if !cheapest.runs_over_itself() => {
                prop_assert_eq!(planned.map(|line| line.cost()), Ok(cheapest.cost()));
            }
            (Ok(line), Some(cheapest)) => prop_assert!(line.cost() >= cheapest.cost()),
            (Err(why), Some(_)) => prop_assert_eq!(why, NoLine::RunsOverItself),
            (planned, None) => prop_assert!(
                !matches!(planned, Ok(_) | Err(NoLine::RunsOverItself | NoLine::TooManyNodes | NoLine::TooMuchMemory)), "{:?}", planned
            ),
        }
    }

    #[test]
    fn a_plan_costs_the_same_when_the_goal_has_moved(map in maps(), journeys in journeys(), cut_short in 0..400_u32) {
        let mut planner = Planner::new(journeys[0], map.ground(), LIMITS);
        planner.step(Budget(cut_short));
        for ends in [journeys[1], journeys[2], journeys[0]] {
            planner.aim(ends);
            let (moved, afresh) = (finish(&mut planner), plan(ends, map.ground()));
            prop_assert_eq!(moved.map(|line| line.cost()), afresh.map(|line| line.cost()));
        }
    }

    #[test]
    fn ground_that_is_learned_on_the_way_gives_the_same_plan(map in maps(), journeys in journeys()) {
        let planned = finish_learning(&mut Planner::new(journeys[0], Ground::unknown(), LIMITS), map.tiles());
        prop_assert_eq!(planned, plan(journeys[0], map.ground()));
    }

    #[test]
    fn the_flood_says_cut_off_exactly_when_no_free_tiles_join_the_ends(journeys in journeys(), seed: u64, percent in 20..50_u64) {
        let is_blocked = |[x, y]: [i32; 2]| {
            let noise = foldhash::quality::FixedState::with_seed(seed).hash_one([x, y]);
            x.min(y) < 0 || x.max(y) >= 140 || noise % 100 < percent
        };
        let about = |[x, y]: [i32; 2]| vec![[x - 1, y - 1], [x, y - 1], [x - 1, y], [x, y]];
        let (ends, mut wet) = (journeys[0], HashSet::new());
        let mut open = about([ends.start().x, ends.start().y]);
        while let Some(tile @ [x, y]) = open.pop() {
            if !is_blocked(tile) && wet.insert(tile) {
                open.extend([[x - 1, y], [x + 1, y], [x, y - 1], [x, y + 1]]);
            }
        }
        let (mut flood, ground) = (Flood::new(ends), Ground::drawn([140; 2], true, |x, y| is_blocked([x.into(), y.into()])));
        let is_cut_off = (0..5000).any(|_| flood.advance(&ground).unwrap());
        prop_assert_eq!(is_cut_off, !ends.goals().flat_map(about).any(|tile| wet.contains(&tile)));
    }

    #[test]
    fn the_path_code_changes_no_line(journeys in journeys(), choices in prop::collection::vec(0..6_usize, 0..200)) {
        let (geometry, start) = (journeys[0].geometry, journeys[0].start());
        let mut line = Line { geometry, start, moves: Vec::new() };
        for choice in choices {
            let pieces = Vec::from_iter(geometry.pieces_from(line.end()));
            line.moves.push(pieces[choice % pieces.len()].turn);
        }
        prop_assert_eq!(Line::from_code(geometry, start, line.moves().len(), &line.code()), Ok(line));
    }

    #[test]
    fn no_path_code_panics(journeys in journeys(), pieces: usize, code in "[A-Za-z0-9+/=]{0,12}") {
        let read = Line::from_code(journeys[0].geometry, journeys[0].start(), pieces >> (pieces % 64), &code);
        prop_assert!(read.is_err() || read.is_ok_and(|line| line.code() == code));
    }
}
