use super::*;
use crate::{Format, MAX_EXCEPT, Webhook, ZoneName};

#[test]
fn a_bad_zone_is_refused_with_the_cause() {
    for (changes, cause) in [
        (json!({"area": [10, 0, 5, 9]}), "`area` is inverted: it is [minX, minY, maxX, maxY], but minX (10) is over"),
        (json!({"area": [0, 9, 5, 0]}), "minY (9) is over maxY (0)"),
        (json!({"area": [0, 0, 0, 9]}), "`area` is empty"),
        (json!({"area": [0, 0, 1e9, 9]}), "`area` must have numbers from -8388607 to 8388607"),
        (json!({"on": ["enter", "leave"]}), "`on` has the unknown trigger \"leave\": the triggers are enter, camera"),
        (json!({"on": []}), "`on` must list at least one"),
        (json!({"minCount": 0}), "`minCount` must be a whole number from 1 to 1000000"),
        (json!({"minCount": 1_000_001}), "`minCount` must be"),
        (json!({"except": vec!["ada"; MAX_EXCEPT + 1]}), "`except` must have at most 200 names"),
        (json!({"except": [""]}), "`except` has a name that must be 1 to 255 bytes long"),
        (json!({"playedUnder": "2"}), "`playedUnder` cannot be used: expected a number and a unit"),
        (json!({"playedUnder": "0s"}), "`playedUnder` must be over 0"),
        (json!({"cooldown": "-5m"}), "`cooldown` cannot be used"),
        (json!({"cooldown": "8d"}), "`cooldown` must be at most 7d"),
        (json!({"cooldown": "1s".repeat(40)}), "`cooldown` must be at most 64 bytes long"),
        (json!({"instanceId": ""}), "`instanceId` must be 1 to 64 bytes long"),
        (json!({"instanceId": "spoor:audit"}), "`instanceId` is that of the audit log"),
        (json!({"surface": "a\nb"}), "`surface` must not contain control characters"),
    ] {
        let error = reactor(changes).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    for bad in ["", ".", "..", " a", "a\tb", &"é".repeat(33)] {
        assert_eq!(ZoneName::new(bad).map_err(|error| error.field), Err("name"), "{bad:?}");
    }
}

#[test]
fn a_zone_is_saved_whole_and_its_url_shows_nowhere_else() {
    let mut zone =
        reactor(json!({"minCount": 3, "except": ["Zoë"], "playedUnder": "2h", "cooldown": "5 min"})).unwrap();
    zone.webhook = Some(Webhook::new("http://127.0.0.1:1/secret", None).unwrap());
    assert_eq!(serde_json::from_value::<Zone>(json!(zone)).unwrap(), zone);
    assert_eq!(zone.definition().cooldown.as_deref(), Some("5 min"));
    assert!(!format!("{zone:?}").contains("secret"));

    let long = format!("http://127.0.0.1/secret{}", "a".repeat(2048));
    for bad in ["secret", "ftp://127.0.0.1/secret", "http://", "http://127.0.0.1/a secret", "http://[secret]/", &long] {
        let error = Webhook::new(bad, None).unwrap_err();
        assert!(error.field == "webhook.url" && !error.to_string().contains("secret"), "{error}");
    }
}

#[test]
fn a_webhook_has_the_format_that_is_given_or_else_that_of_its_host() {
    let format = |host, given| Webhook::new(&format!("https://{host}/x"), given).map(|webhook| webhook.format()).ok();
    assert_eq!(format("canary.discord.com", None), Some(Format::Discord));
    assert_eq!(format("discord.com.invalid", None), Some(Format::Json));
    assert_eq!(format("127.0.0.1", Some("discord")), Some(Format::Discord));
    assert_eq!(format("127.0.0.1", Some("slack")), None);
}

#[test]
fn played_under_spares_only_those_who_are_known_to_have_played_that_long() {
    let zone = reactor(json!({"playedUnder": "2h"})).unwrap();
    assert_eq!([None, Some(7_199_999), Some(7_200_000)].map(|played_ms| zone.spares(played_ms)), [false, false, true]);
    assert!(!reactor(json!({})).unwrap().spares(Some(i64::MAX)));
}
