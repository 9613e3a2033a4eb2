//! Drops the sound events that an admin's privacy directive keeps out of the stream.

use spoor_events::{Fault, Parsed, What};
use spoor_model::Envelope;
use spoor_privacy::{Directives, Screen, Withheld};

/// Removes the events that must not be recorded. The others keep their indexes. What is erased is rejected, so that
/// its sender knows. Returns the number of untracked players' events, which count as accepted so as to give nobody away.
pub(crate) fn withhold(parsed: &mut Parsed<'_>, directives: &Directives, estimated: bool) -> u64 {
    let (mut screen, mut untracked) = (Screen::new(directives).estimated(estimated), 0);
    let mut of_any_time = Screen::new(directives).estimated(true);
    parsed.events.retain_mut(|event| {
        // A record stays without the name of a second player, since it is not theirs.
        if let What::Record(record) = &mut event.what {
            let (instance, players) = (&parsed.instances[event.instance], record.other.as_slice());
            let screen = if record.is_restated { &mut of_any_time } else { &mut screen };
            if screen.withholds(&Envelope { instance, time_ms: event.time_ms, players }).is_some() {
                record.other = None;
            }
        }
        match screen.withholds(&event.envelope(&parsed.instances)) {
            None => return true,
            Some(Withheld::Untracked) => untracked += 1,
            Some(Withheld::Erased) => parsed.rejections.add(event.index, &Fault::Erased),
        }
        false
    });
    untracked
}

#[cfg(test)]
mod tests {
    use spoor_events::parse;
    use spoor_model::Window;
    use spoor_privacy::{Directive, Erasure, Mode, NameHash};

    use super::*;

    #[test]
    fn only_untracked_players_and_covered_times_are_withheld_and_indexes_stay() {
        let mut directives = Directives::default();
        directives.apply(Directive::Privacy { player: NameHash::of("ada"), mode: Mode::Untracked });
        directives.apply(Directive::Privacy { player: NameHash::of("bo"), mode: Mode::Hidden });
        let (player, window) = (Some(NameHash::of("cy")), Window { from_ms: 1_790_000_002_000, to_ms: i64::MAX });
        directives.apply(Directive::Erase(Erasure {
            number: 3,
            ordered_ms: 1_790_000_004_000,
            player,
            instance: None,
            surface: None,
            window,
        }));
        let body = br#"
            {"playerId":"ada","instanceId":1,"surface":"nauvis","x":0,"y":0}
            {"playerId":"bo","instanceId":1,"surface":"nauvis","x":0,"y":0,"timeMs":1790000003000}
            {"playerId":"cy","instanceId":1,"surface":"nauvis","x":0,"y":0,"timeMs":1790000001999}
            {"playerId":"cy","instanceId":1,"surface":"nauvis","x":0,"y":0,"timeMs":1790000002000,"kind":"camera"}
            {"type":"sessionEnd","playerId":"cy","instanceId":1,"timeMs":1790000004000}
            {"playerId":"cy","instanceId":1,"surface":"nauvis","x":0,"y":0,"timeMs":1790000004001}
            {"type":"instanceStop","instanceId":1}"#;
        let mut parsed = parse(body, None, 1_790_000_005_000, false);
        assert_eq!(withhold(&mut parsed, &directives, false), 1);
        assert_eq!(parsed.rejections.listed.iter().map(|rejection| rejection.index).collect::<Vec<_>>(), [3, 4]);
        assert_eq!(parsed.events.iter().map(|event| event.index).collect::<Vec<_>>(), [1, 2, 5, 6]);

        // An estimate may be too late, but never too early.
        withhold(&mut parsed, &directives, true);
        assert_eq!(parsed.events.iter().map(|event| event.index).collect::<Vec<_>>(), [1, 2, 6]);
    }
}
