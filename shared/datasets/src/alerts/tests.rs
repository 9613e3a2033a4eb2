use super::*;
use crate::{Records, drop_copies};

#[test]
fn alerts_with_one_id_count_once_whatever_else_they_say() {
    let alert = |id, time_ms, late_ms| {
        let payload = Payload { id, zone: "reactor", trigger: "enter", count: None, late_ms };
        payload.record(time_ms, "ada".parse().unwrap(), Location::new([1.0, 2.0], None).ok())
    };
    let mut records = vec![alert(1, 5, None), alert(2, 5, None), alert(1, 5, None), alert(1, 9, Some(12_000))];
    drop_copies(DATASET, &mut records);
    assert_eq!(records, [alert(1, 5, None), alert(2, 5, None)]);
}

#[test]
fn the_golden_object_of_version_1_opens() {
    let Records { dataset, records, .. } = Records::decode(include_bytes!("../../golden/v1.alerts.records")).unwrap();
    let read = |record| Payload::of(record).map(|it| (it.zone, it.trigger, it.count, it.late_ms.is_some())).unwrap();
    let expected = [("reactor", "removal", Some(14), true), ("reactor", "enter", None, false)];
    assert_eq!((dataset, Vec::from_iter(records.iter().map(read))), (DATASET, expected.into()));
    assert_eq!(DATASET.id_of(&records[0]), Some(0x611c_4c02_ac87_293b));
}
