use super::*;

fn mined(second: i64, count: i64) -> DatasetRecord {
    action(second * 1000, "mined", count, ([5.0, 0.0], None))
}

/// The second and the count of each alert.
fn fired(changes: Value, records: impl IntoIterator<Item = DatasetRecord>) -> Vec<(i64, u32)> {
    let mut watch = Watch::new(changes);
    records.into_iter().for_each(|record| watch.act(&record));
    watch.alerts.iter().map(|alert| (alert.time_ms / 1000, alert.count.unwrap())).collect()
}

#[test]
fn removals_add_up_over_a_minute_in_any_order() {
    let ten = || json!({"minCount": 10});
    assert_eq!(fired(ten(), [mined(1, 4), mined(30, 4), mined(61, 4)]), [(61, 12)]);
    assert_eq!(fired(ten(), [mined(61, 4), mined(1, 4), mined(30, 4)]), [(61, 12)]);
    assert_eq!(fired(ten(), [mined(1, 4), mined(30, 4), mined(62, 4)]), []);
    assert_eq!(fired(ten(), [mined(1, 5), mined(900, 5), mined(2, 5), mined(901, 5)]), [(901, 10)]);
}

#[test]
fn steady_removing_fires_once_a_minute_unless_the_zone_says_otherwise() {
    let steady = || (0..130).map(|second| mined(second, 1));
    assert_eq!(fired(json!({}), steady()), [(0, 1), (60, 60), (120, 60)]);
    assert_eq!(fired(json!({"cooldown": "0s", "minCount": 50}), steady()), [(49, 50), (99, 50)]);
    assert_eq!(fired(json!({"cooldown": "5m"}), steady()), [(0, 1)]);
}

#[test]
fn more_actions_than_are_kept_still_add_up() {
    let burst = (0..1000).map(|number| action(number * 10, "destroyed", 1, ([5.0, 0.0], None)));
    assert_eq!(fired(json!({"minCount": 1000}), burst), [(9, 1000)]);
}

#[test]
fn a_copy_counts_once_and_a_twin_counts_too() {
    let mut twin = mined(1, 1);
    twin.delivery.twin = 1;
    assert_eq!(fired(json!({"minCount": 2}), [mined(1, 1), mined(1, 1)]), []);
    assert_eq!(fired(json!({"minCount": 2}), [mined(1, 1), twin]), [(1, 2)]);
}

#[test]
fn a_group_counts_whole_if_its_point_or_its_area_touches_and_is_placed_within_the_zone() {
    let mut watch = Watch::new(json!({}));
    watch.act(&action(1000, "built", 9, ([5.0, 0.0], None)));
    watch.act(&action(2000, "mined", 9, ([-5.0, 0.0], Some([11.0, 0.0, 20.0, 9.0]))));
    watch.act(&action(3000, "deconstructed", 9, ([15.0, 4.0], Some([10.0, 0.0, 20.0, 9.0]))));
    let found = Vec::from_iter(watch.alerts.iter().map(|it| (it.time_ms, it.count, it.x, it.y)));
    assert_eq!(found, [(3000, Some(9), 10.0, 4.0)]);
}
