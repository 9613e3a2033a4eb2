//! Lines as a player would build them, over open ground and a long way round water.

use super::*;

/// Those of a server.
const DEFAULT_LIMITS: Limits = Limits { nodes: 2_000_000, bytes: 32 << 20 };

fn curves(line: &Line) -> String {
    letters(line).replace('S', "")
}

/// Round lakes, each as its middle and radius.
fn lakes(all: &'static [[i32; 3]]) -> impl Fn([i32; 2]) -> bool + Copy {
    move |[x, y]| all.iter().any(|[east, south, radius]| (x - east).pow(2) + (y - south).pow(2) < radius.pow(2))
}

#[test]
fn over_open_ground_a_line_has_only_the_bends_that_its_ends_need() {
    for (to, in_modern, in_legacy) in [
        ("300,41,e", "RL", "RL"),
        ("300.5,41.5", "R", "R"),
        ("2000,461,e", "RL", "RL"),
        ("1001,-700,n", "LLLL", "LL"),
        ("-500,301,w", "RRRRRRRRRL", "RRRRRL"),
    ] {
        for (geometry, expected) in [(modern(), in_modern), (legacy(), in_legacy)] {
            let mut planner = Planner::new(ends(geometry, "0,1,e", to), Ground::open(), DEFAULT_LIMITS);
            let line = finish(&mut planner).unwrap();
            assert!(curves(&line).len() <= expected.len(), "{geometry:?} to {to}: {}", letters(&line));
            assert!(planner.work().nodes < 100_000, "{geometry:?} to {to}: {:?}", planner.work());
        }
    }
    assert_eq!(plan(ends(modern(), "0,1,e", "300,41,e"), Ground::open()).unwrap().rail_items(), 151);
    let by_hand = Ends::snap(modern(), [0.0, 1.0], Direction::new(4), [300.5, 41.5], Mode::Manual).unwrap();
    assert_eq!(letters(&plan(by_hand, Ground::open()).unwrap()), "SSSSS");
}

#[test]
fn a_long_line_round_water_takes_few_bends_and_under_half_of_the_default_limits() {
    let check = |from, to, is_blocked: &dyn Fn([i32; 2]) -> bool, most_curves: usize| {
        for geometry in Geometry::all() {
            let mut planner = Planner::new(ends(geometry, from, to), Ground::unknown(), DEFAULT_LIMITS);
            let line = finish_learning(&mut planner, is_blocked);
            let (bends, nodes) = (curves(&line.unwrap()), planner.work().nodes);
            assert!(bends.len() <= most_curves && !bends.contains("LRL"), "{geometry:?} to {to}: {bends}");
            assert!(nodes < DEFAULT_LIMITS.nodes / 2, "{geometry:?} to {to}: {nodes} nodes");
        }
    };
    check("0,1,e", "1200,1,e", &lakes(&[[600, 0, 400]]), 8);
    check("0,1,e", "2000,1,e", &lakes(&[[1000, 0, 400]]), 8);
    check("0,1,e", "2000,1,e", &lakes(&[[450, 100, 300], [1050, -200, 280], [1600, 120, 300]]), 8);
}

#[test]
fn a_free_end_just_past_a_shore_is_reached_along_it() {
    for geometry in Geometry::all() {
        let mut planner = Planner::new(ends(geometry, "0,1,e", "310.5,1.5"), Ground::unknown(), DEFAULT_LIMITS);
        let line = finish_learning(&mut planner, lakes(&[[200, 0, 100]])).unwrap();
        assert!(curves(&line).len() <= 8, "{geometry:?}: {}", letters(&line));
    }
}

#[test]
fn a_goal_that_moves_a_little_behind_a_lake_keeps_the_search() {
    let water = lakes(&[[600, 0, 200]]);
    let [mut kept, mut fresh] =
        ["1200,1,e", "1204,5,e"].map(|to| Planner::new(ends(modern(), "0,1,e", to), Ground::unknown(), DEFAULT_LIMITS));
    finish_learning(&mut kept, water).unwrap();
    let before = kept.work().nodes;
    kept.aim(ends(modern(), "0,1,e", "1204,5,e"));
    let [moved, afresh] = [&mut kept, &mut fresh].map(|planner| finish_learning(planner, water).unwrap().cost());
    assert_eq!(moved, afresh);
    assert!(2 * (kept.work().nodes - before) < fresh.work().nodes, "{before}, {:?}, {:?}", kept.work(), fresh.work());
}
