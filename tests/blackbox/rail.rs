//! `spoor rail plan`.

mod socket;

use std::path::Path;

use serde_json::{Value, json};
use spoor_tests::{Outcome, run};

/// The arguments are separated by spaces.
async fn try_plan(arguments: &str) -> Outcome {
    run(&Vec::from_iter(["rail", "plan"].into_iter().chain(arguments.split(' ')))).await
}

pub async fn plan(arguments: &str) -> Value {
    serde_json::from_str(&try_plan(&format!("{arguments} --json")).await.success()).unwrap()
}

async fn refusal(arguments: &str) -> String {
    let outcome = try_plan(arguments).await;
    assert!(!outcome.status.success() && outcome.stdout.is_empty(), "{arguments} gave {}", outcome.stdout);
    outcome.stderr
}

/// 200 by 100 pixels. `pixel` gives the bytes of each, by whether it is on a wall from (100, 0) to (103, 79).
fn draw_wall(path: &Path, color: png::ColorType, depth: png::BitDepth, pixel: impl Fn(bool) -> &'static [u8]) {
    let mut encoder = png::Encoder::new(std::fs::File::create(path).unwrap(), 200, 100);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if color == png::ColorType::Indexed {
        encoder.set_palette(&[20, 20, 90, 250, 250, 250][..]);
    }
    let is_wall = |index: usize| (100..104).contains(&(index % 200)) && index / 200 < 80;
    let pixels = Vec::from_iter((0..200 * 100).flat_map(|index| pixel(is_wall(index))).copied());
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
}

#[tokio::test]
async fn a_plan_has_the_contracts_fields_and_without_json_only_the_blueprint_is_output() {
    let mut turn = plan("--from -1,0,N --to -14,-17,w").await;
    let blueprint = turn.as_object_mut().unwrap().remove("blueprint").unwrap();
    let expected = json!({
        "geometry": "2.0", "from": {"x": -1, "y": 0, "direction": "n"}, "to": {"x": -14, "y": -17, "direction": "w"},
        "pieces": 6, "moves": turn["moves"], "bits": turn["bits"], "railItems": 14, "length": turn["length"], "snapped": false,
    });
    assert_eq!(turn["moves"].as_str().unwrap().replace('S', ""), "LLLL");
    assert_eq!(turn, expected);
    assert_eq!(try_plan("--from -1,0,n --to -14,-17,w").await.success().trim(), blueprint);

    let legacy = plan("--from 1,0,n --to -10,-11,w --geometry legacy").await;
    assert_eq!([&legacy["moves"], &legacy["bits"], &legacy["railItems"]], [&json!("LSL"), &json!("kA=="), &json!(9)]);
    assert_eq!(plan("--from 0,1,e --to 300,41,e").await["moves"].as_str().unwrap().replace('S', ""), "RL");
    assert_eq!(plan("--from 1,0,n --to 1,-200").await["pieces"], 100);
    assert_eq!(plan("--from 1,0,n --to 1,-200 --manual").await["moves"], "SSSSS");
}

#[tokio::test]
async fn an_end_off_the_grid_is_snapped_and_the_answer_says_so() {
    let outcome = try_plan("--from 0,0.5,e --to 40,1,e --json").await;
    assert_eq!(outcome.stderr.trim(), "The start 0,0.5 is off the rail grid, and was snapped to 0,1.");
    let plan: Value = serde_json::from_str(&outcome.success()).unwrap();
    assert_eq!([&plan["snapped"], &plan["from"]["y"], &plan["length"]], [&json!(true), &json!(1), &json!(40.0)]);

    let free = try_plan("--from 0,1,e --to 12.5,14.5").await;
    assert!(free.stderr.contains("snapped to the best corner of its tile.\nFrom 0,1,e to 13,14,s"), "{}", free.stderr);
}

#[tokio::test]
async fn a_line_goes_round_the_dark_pixels_of_any_kind_of_png() {
    use png::{BitDepth::*, ColorType::*};
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("wall.png");
    let across = format!("--from 20,21,e --to 180,21,e --obstacles {}", path.display());
    let kinds: [(_, _, [&'static [u8]; 2]); 4] = [
        (Grayscale, Eight, [&[255], &[0]]),
        (Grayscale, Sixteen, [&[200, 0], &[30, 255]]),
        (Indexed, Eight, [&[1], &[0]]),
        (Rgba, Eight, [&[0, 0, 0, 0], &[0, 0, 0, 255]]),
    ];
    let mut lengths = Vec::new();
    for (color, depth, pixels) in kinds {
        draw_wall(&path, color, depth, |is_wall| pixels[usize::from(is_wall)]);
        lengths.push(plan(&across).await["length"].as_f64().unwrap());
    }
    // Over the top, which is outside the picture, or else under the wall.
    assert!(lengths.iter().all(|length| *length == lengths[0]) && (165.0..175.0).contains(&lengths[0]), "{lengths:?}");
    assert!(plan(&format!("{across} --stay-inside")).await["length"].as_f64().unwrap() > 200.0);

    let picture = format!("--obstacles {}", path.display());
    assert!(refusal(&format!("--from 101,40,n --to 1,0 {picture}")).await.contains("the start is blocked"));
    assert!(refusal(&format!("--from 1,0,n --to 101,40 {picture}")).await.contains("the end is blocked"));
    assert!(refusal(&format!("--from 1,10,n --to 41,40 {picture} --stay-inside")).await.contains("start is shut in"));
    let facing = refusal(&format!("--from 94,41,e --to 1,0 {picture}")).await;
    assert!(facing.contains("the start is shut in") && facing.contains("Turn --from to n, "), "{facing}");
    let behind = refusal(&format!("--from 0,41,e --to 110,41,e {picture}")).await;
    assert!(behind.contains("the end is shut in") && behind.contains("Leave the direction out of --to"), "{behind}");
    let free = plan(&format!("--from 0,41,e --to 110.5,41.5 {picture}")).await;
    assert!(free["length"].as_f64().unwrap() < 200.0, "{free}");
    let bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
    assert!(refusal(&across).await.contains("wall.png: it is not a whole PNG"));
}

#[tokio::test]
async fn a_wrong_argument_is_named() {
    for (arguments, cause) in [
        ("--from 1,0 --to 1,9", "--from needs a direction"),
        ("--from 1,0,up --to 1,9", "a direction must be one of n, nne"),
        ("--from 1,0,n --to 9", "two numbers"),
        ("--from 1,0,n --to nan,1e99", "within ±1000000"),
        ("--from 1,0,nne --to 1,9 --geometry legacy", "legacy rails never point nne"),
        ("--from 1,0,n --to 1,9 --geometry 3", "2.0 or legacy"),
        ("--from 1,0,n --to 1,9,n --manual", "direction is free"),
        ("--from 1,0,n --to 901,9 --max-nodes 10", "raise --max-nodes"),
        ("--from 1,0,n --to 1,9 --obstacles nothing.png", "nothing.png"),
    ] {
        let said = refusal(arguments).await;
        assert!(said.contains(cause), "{arguments}: {said}");
    }
}
