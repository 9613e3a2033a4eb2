use spoor_zones::Definition;

use super::*;
use crate::{Appended, names};

fn log() -> Log<ZoneLog> {
    Log::zones(Store::new(Arc::new(object_store::memory::InMemory::new())))
}

/// `+a` puts the zone `a`, and `-a` removes it.
async fn change(log: &Log<ZoneLog>, changes: &str) -> ZoneLog {
    let (mut state, branch) = (log.load().await.unwrap(), random_id());
    for (sign, name) in changes.split(' ').map(|word| word.split_at(1)) {
        let (instance_id, surface, on) = (name.into(), "nauvis".into(), vec!["enter".into()]);
        let definition = Definition { instance_id, surface, area: [0.0, 0.0, 1.0, 1.0], on, ..Definition::default() };
        let zone = Zone::new(name.parse().unwrap(), &definition, None, 1).unwrap();
        let (put, removed) = if sign == "+" { (vec![zone.into()], vec![]) } else { (vec![], vec![zone.name]) };
        let entry = state.next(ZoneChange { put, removed, scrubbed: Some(7) }, branch);
        assert_eq!(log.append(&entry).await.unwrap(), Appended::Won);
        state.apply(&entry);
    }
    state
}

/// The zones after a repair, and whether it has found them all. `None` if none was needed.
async fn mended(log: &Log<ZoneLog>, held: &ZoneLog) -> Option<(String, bool)> {
    let salvaged = log.salvage(held).await.unwrap()?;
    assert_eq!(log.install(&salvaged.snapshot).await.unwrap(), Appended::Won);
    assert!(log.salvage(held).await.unwrap().is_none(), "it is sound now, and the backup can follow it");
    let state = log.load().await.unwrap();
    assert_eq!(state.scrubbed(), 0);
    Some((state.zones().keys().map(ZoneName::as_str).collect(), salvaged.is_whole))
}

#[tokio::test]
async fn a_backup_fills_in_for_lost_entries_and_later_changes_stay() {
    // The backup has the first three entries.
    let cases: [(&[u64], bool, _); 7] = [
        (&[], true, None),
        (&[2], true, Some(("bde", true))),
        (&[2], false, Some(("de", false))),
        (&[4], true, Some(("be", false))),
        (&[3, 4, 5, 6], true, Some(("bc", true))),
        (&[1, 2, 3, 4, 5, 6], true, Some(("bc", true))),
        (&[1, 3, 5], true, Some(("bcde", false))),
    ];
    for (lost, has_backup, expected) in cases {
        let log = log();
        let held = change(&log, "+c +b +c").await;
        change(&log, "+d -c +e").await;
        log.store.delete(lost.iter().map(|number| names::entry(log.id, *number)).collect()).await.unwrap();
        let found = mended(&log, &if has_backup { held } else { ZoneLog::default() }).await;
        assert_eq!(found, expected.map(|(zones, is_whole)| (zones.to_owned(), is_whole)), "without {lost:?}");
    }
}

#[tokio::test]
async fn a_log_that_was_begun_again_keeps_its_zones_beside_the_backups() {
    let (held, log) = (change(&log(), "+a +b").await, log());
    change(&log, "+b +c +d -d").await;
    assert_eq!(mended(&log, &held).await, Some(("abc".into(), true)));
}

#[tokio::test]
async fn the_sums_depend_on_the_zones_and_not_on_how_they_came() {
    let (direct, winding) = (change(&log(), "+a +b").await, change(&log(), "+c +b +a +b -c").await);
    assert_eq!((direct.digests(64), direct.bytes()), (winding.digests(64), winding.bytes()));
    assert!(change(&log(), "+a -a").await.digests(64).is_empty());
}

#[test]
fn the_golden_entry_opens() {
    let ZoneEntry { link, change } = ZoneEntry::decode(include_bytes!("../../golden/v2.zones")).unwrap();
    let expected = serde_json::json!({
        "instanceId": "7", "surface": "nauvis", "area": [100.0, -50.5, 180.0, 20.0], "on": ["enter", "camera", "removal"],
        "minCount": 2, "except": ["Cy"], "playedUnder": "2h", "cooldown": "5m",
    });
    let [zone] = &change.put[..] else { panic!("{change:?}") };
    assert_eq!((link.number, zone.name.as_str(), serde_json::json!(zone.definition())), (1, "reactor", expected));
    assert_eq!(zone.webhook, spoor_zones::Webhook::new("https://hooks.invalid/1/secret", Some("discord")).ok());
    assert_eq!(change.scrubbed, Some(0));
}
