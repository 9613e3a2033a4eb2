//! What the directives leave of an alert.

use spoor_model::Window;
use spoor_privacy::{Directives, Erasure, Mode};
use spoor_zones::Alert;

/// An alert, with the time at which its event was accepted.
#[derive(Debug, Clone, PartialEq)]
pub struct Fired {
    pub alert: Alert,
    pub accepted_ms: i64,
}

impl Fired {
    /// A stored alert does not tell a delay that was too short to be late, so this may be that much early.
    pub fn stored(alert: Alert) -> Self {
        Self { accepted_ms: alert.time_ms.saturating_add(alert.late_ms.unwrap_or(0)), alert }
    }
}

/// A hidden player's alert is stored like their path, for moderators to see.
pub fn may_store(alert: &Alert, accepted_ms: i64, directives: &Directives) -> bool {
    let Alert { instance, surface, player, time_ms, .. } = alert;
    let covers = |erasure: &Erasure| {
        let came_before = accepted_ms <= erasure.ordered_ms
            && erasure.has_place(instance, surface)
            && erasure.window.overlaps(Window::at(*time_ms));
        (came_before || erasure.covers_late(instance, *time_ms))
            && erasure.player.is_none_or(|hash| hash.means(player.as_str()))
    };
    directives.mode_of(player.as_str()) != Mode::Untracked && !directives.erasures.iter().any(covers)
}

pub fn may_send(alert: &Alert, accepted_ms: i64, directives: &Directives) -> bool {
    !directives.conceals(&alert.player) && may_store(alert, accepted_ms, directives)
}
