//! Ends by a shore, and rails that are there already.

use super::*;

/// Water from x = 100 to 199, and from y = 0 to 299.
fn lake() -> Ground {
    Ground::drawn([200, 300], false, |x, _| x >= 100)
}

#[test]
fn a_start_that_faces_water_is_blamed_and_the_ways_out_are_told() {
    for geometry in Geometry::all() {
        let mut planner = Planner::new(ends(geometry, "94,151,e", "300.5,151.5"), lake(), LIMITS);
        assert_eq!(finish(&mut planner), Err(NoLine::StartShutIn));
        let open = planner.open_headings([94.0, 151.0]).unwrap();
        assert!(open.len() >= 5, "{open:?}");
        for heading in open {
            assert!(plan(ends(geometry, &format!("94,151,{heading}"), "300.5,151.5"), lake()).is_ok(), "{heading}");
        }
        assert_eq!(plan(ends(geometry, "0,151,e", "206,151,e"), lake()), Err(NoLine::GoalShutIn));
        assert_eq!(letters(&plan(ends(geometry, "94,151,e", "98,151,e"), lake()).unwrap()), "SS");
    }
}

#[test]
fn a_line_crosses_laid_rails_but_does_not_run_along_them() {
    for geometry in Geometry::all() {
        let open = |from, to| plan(ends(geometry, from, to), Ground::open()).unwrap();
        let (along, across) = (open("60,1,e", "100,1,e"), open("81,-40,s", "81,40,s"));
        let mut planner = Planner::new(ends(geometry, "0,1,e", "160,1,e"), Ground::open(), LIMITS);
        planner.steer_round(&[open("-20,1,e", "0,1,e"), across]);
        assert_eq!(letters(&finish(&mut planner).unwrap()), "S".repeat(80));

        planner.steer_round(std::slice::from_ref(&along));
        let line = finish(&mut planner).unwrap();
        assert!(line.pieces().all(|(from, _)| from.y != 1 || !(60..=100).contains(&from.x)), "{}", letters(&line));
        let work = planner.work();
        planner.steer_round(&[along]);
        assert_eq!((finish(&mut planner), planner.work()), (Ok(line), work));
    }
}

#[test]
fn a_line_is_checked_against_other_ground() {
    let line = plan(ends(modern(), "0,151,e", "300,151,e"), Ground::open()).unwrap();
    let first_blocked = |ground: Ground| {
        let blocked: Result<Vec<_>, _> = line.pieces().map(|(from, piece)| ground.blocks(piece, from)).collect();
        blocked.map(|blocked| blocked.iter().position(|is_blocked| *is_blocked))
    };
    assert_eq!([Ground::open(), lake()].map(first_blocked), [Ok(None), Ok(Some(50))]);
    assert_eq!(first_blocked(Ground::unknown()), Err(PatchId { x: 0, y: 2 }));
}
