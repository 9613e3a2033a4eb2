//! Decides whether an event may be recorded. It reads only the event's envelope, so it holds for every type of event.

use foldhash::HashMap;
use spoor_model::Envelope;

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
}

impl<'d> Screen<'d> {
    /// A screen that has met nobody.
    pub fn new(directives: &'d Directives) -> Self {
        Self { directives, standings: HashMap::default() }
    }

    /// Why the event must be dropped, if it must. One player's directive is enough, whoever else the event names.
    #[inline]
    pub fn withholds(&mut self, envelope: &Envelope<'_, impl AsRef<str>>) -> Option<Withheld> {
        if self.directives.modes.is_empty() && self.directives.erasures.is_empty() {
            return None;
        }
        envelope.players.iter().map(AsRef::as_ref).find_map(|player| match self.standings.get(player) {
            Some(standing) => standing.withholds(envelope.time_ms),
            None => {
                let standing = Standing::of(player, self.directives);
                self.standings.entry(player.to_owned()).or_insert(standing).withholds(envelope.time_ms)
            }
        })
    }
}

/// What the directives say of one player.
#[derive(Debug)]
struct Standing<'d> {
    hash: NameHash,
    untracked: bool,
    erasures: Vec<&'d Erasure>,
}

impl<'d> Standing<'d> {
    fn of(player: &str, directives: &'d Directives) -> Self {
        let hash = NameHash::of(player);
        let erasures = directives.erasures.iter().filter(|erasure| erasure.player == Some(hash)).collect();
        Self { hash, untracked: directives.mode(hash) == Mode::Untracked, erasures }
    }

    fn withholds(&self, time_ms: i64) -> Option<Withheld> {
        if self.untracked {
            return Some(Withheld::Untracked);
        }
        self.erasures.iter().any(|erasure| erasure.covers_late(self.hash, time_ms)).then_some(Withheld::Erased)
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
        assert_eq!([withholds(&["bo", "ada"]), withholds(&["ada"])], [Some(Withheld::Untracked); 2]);
    }
}
