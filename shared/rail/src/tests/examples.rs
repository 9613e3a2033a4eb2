//! Plans whose right answers can be worked out by hand.

use super::*;

/// Water in a ring about (100, 100).
fn moat() -> Ground {
    Ground::drawn([200; 2], false, |x, y| (20..24).contains(&x.abs_diff(100).max(y.abs_diff(100))))
}

#[test]
fn a_hundred_straight_rails_take_thirteen_bytes() {
    for geometry in Geometry::all() {
        let line = plan(ends(geometry, "1,0,n", "1,-200,n"), Ground::open()).unwrap();
        assert_eq!((letters(&line), line.length(), line.rail_items()), ("S".repeat(100), 200.0, 100));
        assert_eq!(line.code(), "AAAAAAAAAAAAAAAAAA==");
    }
}

#[test]
fn a_right_angle_is_built_as_in_the_game() {
    let line = plan(ends(modern(), "1,0,n", "14,-13,e"), Ground::open()).unwrap();
    assert_eq!((letters(&line).as_str(), line.rail_items(), line.code().as_str()), ("RRRR", 12, "/w=="));
    let line = plan(ends(legacy(), "1,0,n", "-10,-11,w"), Ground::open()).unwrap();
    assert_eq!((letters(&line).as_str(), line.rail_items(), line.code().as_str()), ("LSL", 9, "kA=="));
}

#[test]
fn a_wrong_path_code_is_named() {
    let start = ends(legacy(), "1,0,n", "1,0").start();
    let read = |start, pieces, code| Line::from_code(legacy(), start, pieces, code).unwrap_err().to_string();
    assert_eq!(read(start, 3, "k!=="), "the path code is not base64");
    assert_eq!(read(start, 2, "kA=="), "the path code does not hold exactly 2 pieces");
    assert_eq!(read(start, 9, "AA=="), "the path code does not hold exactly 9 pieces");
    assert_eq!(read(start, 0, "AA=="), "the path code does not hold exactly 0 pieces");
    assert_eq!(read(start, 2, "oA=="), "the path code turns at -2,-7,nw, in a way that these rails cannot");
    assert_eq!(read(RailEnd { x: 0, ..start }, 0, ""), "no rail can start at 0,0,n");
    assert_eq!(read(RailEnd { x: i32::MAX, ..start }, 0, ""), "no rail can start at 2147483647,0,n");
}

#[test]
fn ends_are_snapped_to_the_nearest_place_for_their_direction() {
    let snapped = |from, to| Some(ends(modern(), from, to)).map(|ends| (ends.start().to_string(), ends.goal)).unwrap();
    assert_eq!(snapped("0,0,e", "-200,0,e"), ("0,1,e".into(), [-200, 1]));
    assert_eq!(snapped("0.9,-2.2,n", "6.2,6.7,ne"), ("1,-2,n".into(), [7, 7]));
    assert_eq!(snapped("2,3,nnw", "5,8"), ("2,3,nnw".into(), [5, 8]));
    let snap = |geometry, x| Ends::snap(geometry, [x, 0.0], Direction::new(1), [0.0; 2], Mode::Free);
    assert_eq!(snap(legacy(), 0.0), Err(BadEnd::NoSuchDirection("legacy", Direction::new(1))));
    assert_eq!([f64::NAN, -1e7].map(|x| snap(modern(), x)), [Err(BadEnd::OffTheMap), Err(BadEnd::OffTheMap)]);
}

#[test]
fn a_free_end_takes_the_best_direction_and_manual_building_lays_the_first_pieces() {
    let free = ends(modern(), "1,0,n", "80,-61");
    let line = plan(free, Ground::open()).unwrap();
    let fixed =
        free.arrivals().map(|end| plan(ends(modern(), "1,0,n", &end.to_string()), Ground::open()).unwrap().cost());
    assert_eq!(Some(line.cost()), fixed.min());

    let manual = Ends::snap(modern(), [1.0, 0.0], Direction::new(0), [80.0, -61.0], Mode::Manual).unwrap();
    assert_eq!(plan(manual, Ground::open()).unwrap().moves(), &line.moves()[..Mode::MANUAL_PIECES]);
}

#[test]
fn a_free_end_beside_where_a_straight_or_a_bend_ends_goes_there() {
    for (geometry, start) in Geometry::all().iter().flat_map(|g| g.pieces().map(move |piece| (g, piece.from))) {
        for turn in Move::ALL {
            let mut line = Line { geometry, start, moves: Vec::new() };
            while line.moves.len() < 4 && geometry.piece(line.end(), turn).is_some() {
                line.moves.push(turn);
                for [right, down] in [[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5]] {
                    let to = format!("{},{}", f64::from(line.end().x) + right, f64::from(line.end().y) + down);
                    let planned = plan(ends(geometry, &start.to_string(), &to), Ground::open()).unwrap();
                    let is_straight = planned.moves().iter().all(|turn| *turn == Move::Straight);
                    let is_as_good = is_straight || turn != Move::Straight && planned.cost() <= line.cost();
                    assert!(is_as_good, "{geometry:?} from {start} to {to}: {}", letters(&planned));
                }
            }
        }
    }
    let end = |geometry| plan(ends(geometry, "0,1,e", "9,1"), Ground::open()).unwrap().end();
    assert_eq!(end(legacy()).to_string(), "10,1,e");
    assert_eq!([end(modern()).x, end(modern()).y], [9, 1], "an end that is on the grid stays where it is");
}

#[test]
fn a_line_may_cross_itself() {
    // Two lanes cross at (20, 60), with no room to turn there. They meet again in a field to the north-east.
    let is_free =
        |x: u16, y: u16| (20..22).contains(&x) || (60..62).contains(&y) || x >= 20 && y < 62 && (x > 30 || y < 50);
    let line =
        plan(ends(modern(), "21,90,n", "2,61,w"), Ground::drawn([80, 100], true, |x, y| !is_free(x, y))).unwrap();
    let over_the_crossing = line.pieces().filter(|(from, piece)| piece.position(*from) == [21, 61]);
    assert_eq!(Vec::from_iter(over_the_crossing.map(|(from, _)| from.direction.to_string())), ["n", "w"]);
}

#[test]
fn a_line_does_not_come_back_over_its_own_rails() {
    // A lane leads north to a field. The only way to turn is there, so the way back needs a lane of its own.
    let field = |lane: std::ops::Range<u16>| move |x: u16, y: u16| y >= 70 && !lane.contains(&x);
    let (ends, is_wall) = (ends(modern(), "41,90,n", "41,100,s"), field(40..42));
    let is_blocked = |[x, y]: [i32; 2]| !(0..80).contains(&x) || !(0..110).contains(&y) || is_wall(x as u16, y as u16);
    assert!(dijkstra::cheapest(ends, is_blocked).unwrap().runs_over_itself());
    assert_eq!(plan(ends, Ground::drawn([80, 110], true, field(40..42))), Err(NoLine::RunsOverItself));

    let beside = super::ends(modern(), "41,90,n", "43,100,s");
    let line = plan(beside, Ground::drawn([80, 110], true, field(40..44))).unwrap();
    assert_eq!((line.end().to_string().as_str(), line.runs_over_itself()), ("43,100,s", false));
}

#[test]
fn a_loop_may_end_where_it_began() {
    for geometry in Geometry::all() {
        let line = plan(ends(geometry, "1,0,n", "1,0,s"), Ground::open()).unwrap();
        let rails = Vec::from_iter(line.pieces().map(|(from, piece)| (piece.kind, piece.position(from))));
        assert_eq!(rails.len(), std::collections::HashSet::<_>::from_iter(&rails).len());
        assert_eq!(line.end(), line.start().reversed());
    }
}

#[test]
fn a_blocked_or_shut_in_end_is_told_quickly() {
    let answer = |from, to| {
        let mut planner = Planner::new(ends(modern(), from, to), moat(), LIMITS);
        (finish(&mut planner).unwrap_err(), planner.work().nodes)
    };
    assert_eq!(answer("121,100,n", "5001,0,n"), (NoLine::StartBlocked, 0));
    assert_eq!(answer("5001,0,n", "121,100"), (NoLine::GoalBlocked, 0));
    assert_eq!(answer("101,100,n", "5001,0,n"), (NoLine::StartShutIn, 0));
    assert_eq!(answer("5001,0,n", "101,100"), (NoLine::GoalShutIn, 0));
}

#[test]
fn a_step_keeps_to_its_budget_and_a_search_to_its_limits() {
    let far = ends(modern(), "1,0,n", "900,701,w");
    let mut planner = Planner::new(far, Ground::open(), Limits { nodes: 1000, ..LIMITS });
    assert_eq!((planner.step(Budget::default()), planner.work().nodes), (Progress::Searching, 200));
    assert_eq!((planner.step(Budget(7)), planner.work().nodes), (Progress::Searching, 207));
    assert_eq!((finish(&mut planner), planner.work().nodes), (Err(NoLine::TooManyNodes), 1000));

    let mut planner = Planner::new(far, Ground::open(), Limits { bytes: 200_000, ..LIMITS });
    assert_eq!(finish(&mut planner), Err(NoLine::TooMuchMemory));
    assert!(planner.bytes() < 400_000);
    // What an earlier goal filled is not held against the next.
    planner.aim(ends(modern(), "1,0,n", "1,-20,n"));
    assert_eq!(letters(&finish(&mut planner).unwrap()), "S".repeat(10));
}

#[test]
fn a_kept_search_finds_what_a_new_one_finds_within_the_same_limits() {
    let near = ends(modern(), "1,0,n", "200,151,w");
    let mut fresh = Planner::new(near, Ground::open(), LIMITS);
    let cost = finish(&mut fresh).unwrap().cost();
    let earlier = ["-9000,-7001,w", "-40,-301,w", "-90,61,e", "300,-1,n", "201,150,s", "150,301,e"];
    for (to, bytes) in earlier.into_iter().flat_map(|to| [(to, fresh.bytes()), (to, LIMITS.bytes)]) {
        let limits = Limits { nodes: fresh.work().nodes + 1, bytes };
        let mut kept = Planner::new(ends(modern(), "1,0,n", to), Ground::open(), limits);
        let _ = finish(&mut kept);
        kept.aim(near);
        assert_eq!(finish(&mut kept).map(|line| line.cost()), Ok(cost), "after {to}");
    }
}

/// What it takes to plan for the second ends: after the first, and afresh.
fn work_after(first: Ends, second: Ends, ground: &Ground) -> [Work; 2] {
    let [mut kept, mut fresh] = [first, second].map(|ends| Planner::new(ends, ground.clone(), LIMITS));
    finish(&mut kept).unwrap();
    let before = kept.work();
    kept.aim(second);
    assert_eq!(finish(&mut kept).unwrap().cost(), finish(&mut fresh).unwrap().cost());
    let Work { nodes, collision_tests } = kept.work();
    [Work { nodes: nodes - before.nodes, collision_tests: collision_tests - before.collision_tests }, fresh.work()]
}

#[test]
fn a_goal_that_moves_a_little_in_a_forest_reuses_the_starts_tree_and_most_collision_tests() {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let is_tree = |x: u16, y: u16| (30..500).contains(&x) && mix(mix(u64::from(x) << 16 | u64::from(y))) >> 58 == 0;
    let (first, second) = (ends(modern(), "10,61,e", "520,141,e"), ends(modern(), "10,61,e", "522,145,e"));
    let [moved, afresh] = work_after(first, second, &Ground::drawn([530, 200], true, is_tree));
    assert!(moved.nodes < afresh.nodes && moved.collision_tests * 5 <= afresh.collision_tests, "{moved:?} {afresh:?}");
}

#[test]
fn a_goal_that_moves_far_costs_little_more_than_afresh() {
    let (first, second) = (ends(modern(), "1,0,n", "1500,-551,e"), ends(modern(), "1,0,n", "-700,-1000,n"));
    let [moved, afresh] = work_after(first, second, &Ground::open());
    assert!(moved.nodes < 2 * afresh.nodes, "{moved:?} against {afresh:?}");
}

#[test]
fn a_river_between_two_large_lands_is_told_without_searching_them() {
    let river = Ground::drawn([1300; 2], true, |x, y| (x + y / 3).abs_diff(866) < 2);
    let mut planner = Planner::new(ends(modern(), "550,651,e", "750,651,e"), river, LIMITS);
    assert_eq!(finish(&mut planner), Err(NoLine::Unreachable));
    assert!(planner.work().nodes < 100_000, "{:?}", planner.work());
}

#[test]
fn on_open_ground_a_line_turns_round_onto_any_lane_beside_its_own() {
    for (geometry, x, y) in
        Geometry::all().iter().flat_map(|g| [(g, 3, 0), (g, 3, 30), (g, 1, -40), (g, -1, -8), (g, 1, 60)])
    {
        let line = plan(ends(geometry, "1,0,n", &format!("{x},{y},s")), Ground::open());
        assert_eq!(line.map(|line| line.runs_over_itself()), Ok(false), "{geometry:?} to {x},{y}");
    }
}

#[test]
fn where_the_shortest_line_overlaps_itself_a_longer_one_is_found() {
    // From the field in the north there are two lanes south, and the goal is at the foot of the start's own.
    let is_wall = |x: u16, y: u16| (70..130).contains(&y) && !(40..42).contains(&x) && !(110..112).contains(&x);
    let is_blocked = |[x, y]: [i32; 2]| !(0..130).contains(&x) || !(0..200).contains(&y) || is_wall(x as u16, y as u16);
    let ends = ends(modern(), "41,100,n", "41,160,s");
    let shortest = dijkstra::cheapest(ends, is_blocked).unwrap();
    let line = plan(ends, Ground::drawn([130, 200], true, is_wall)).unwrap();
    assert_eq!((shortest.runs_over_itself(), line.runs_over_itself()), (true, false));
    assert!(line.pieces().any(|(from, _)| (from.x, from.y) == (111, 100)) && line.end() == shortest.end());
}
