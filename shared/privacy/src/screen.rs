//! Decides whether an event may be recorded. It reads only the event's envelope, so it holds for every type of event.

use foldhash::HashMap;
use spoor_model::{Envelope, InstanceId};

use crate::{Directives, Erasure, Mode, NameHash};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Withheld {
    /// It names an untracked player.
    Untracked,
    /// It arrives late, from a time of which a player's history has been erased.
    Erased,
}

/// Holds events against the directives. Hashing a name costs more than reading an event, so a screen remembers each
/// name that it meets. Keep one for a batch of events and no longer.
#[derive(Debug)]
pub struct Screen<'d> {
    directives: &'d Directives,
    standings: HashMap<String, Standing<'d>>,
    estimated: bool,
}

impl<'d> Screen<'d> {
    /// A screen that has met nobody.
    pub fn new(directives: &'d Directives) -> Self {
        Self { directives, standings: HashMap::default(), estimated: false }
    }

    /// Says whether the events may be of any time before the one that they are dated.
    #[must_use]
    pub fn estimated(self, estimated: bool) -> Self {
        Self { estimated, ..self }
    }

    /// Why the event must be dropped, if it must. One player's directive is enough, whoever else the event names.
    #[inline]
    pub fn withholds(&mut self, envelope: &Envelope<'_, impl AsRef<str>>) -> Option<Withheld> {
        if self.directives.modes.is_empty() && self.directives.erasures.is_empty() {
            return None;
        }
        envelope.players.iter().map(AsRef::as_ref).find_map(|player| match self.standings.get(player) {
            Some(standing) => standing.withholds(envelope.instance, envelope.time_ms, self.estimated),
            None => {
                let standing = Standing::of(player, self.directives);
                self.standings.entry(player.to_owned()).or_insert(standing).withholds(
                    envelope.instance,
                    envelope.time_ms,
                    self.estimated,
                )
            }
        })
    }
}

/// What the directives say of one player.
#[derive(Debug)]
struct Standing<'d> {
    untracked: bool,
    erasures: Vec<&'d Erasure>,
}

impl<'d> Standing<'d> {
    fn of(player: &str, directives: &'d Directives) -> Self {
        let of_players = || directives.erasures.iter().filter_map(|erasure| Some((erasure.player?, erasure)));
        let with_spellings = of_players().any(|(hash, _)| hash.is_of_one_spelling());
        let hashes = Vec::from_iter(of_players().take(1).flat_map(|_| NameHash::all_of(player, with_spellings)));
        let erasures = of_players().filter(|(hash, _)| hashes.contains(hash)).map(|(_, erasure)| erasure).collect();
        Self { untracked: directives.mode_of(player) == Mode::Untracked, erasures }
    }

    fn withholds(&self, instance: &InstanceId, time_ms: i64, estimated: bool) -> Option<Withheld> {
        if self.untracked {
            return Some(Withheld::Untracked);
        }
        let covers = |erasure: &&Erasure| {
            let latest_ms = if estimated { erasure.ordered_ms.min(erasure.window.to_ms) } else { time_ms };
            erasure.covers_late(instance, time_ms.min(latest_ms))
        };
        self.erasures.iter().any(covers).then_some(Withheld::Erased)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Directive;

    #[test]
    fn an_event_is_withheld_for_any_of_the_players_that_it_names() {
        let mut directives = Directives::default();
        directives.apply(Directive::Privacy { player: NameHash::of("ada"), mode: Mode::Untracked });
        let (mut screen, instance) = (Screen::new(&directives), "1".parse().unwrap());
        let mut withholds = |players| screen.withholds(&Envelope::<&str> { instance: &instance, time_ms: 0, players });
        assert_eq!([withholds(&[]), withholds(&["bo"])], [None, None]);
        assert_eq!([withholds(&["bo", "ada"]), withholds(&["Ada"])], [Some(Withheld::Untracked); 2]);
    }
}
