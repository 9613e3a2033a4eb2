//! The stretches of time in which an instance was reporting, and the silences between them.

use crate::Window;

/// Events no further apart than this belong to one stretch.
pub(crate) const GAP_MS: i64 = 60_000;

/// When an instance is known to have been reporting.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reporting {
    /// In order.
    pub stretches: Vec<Window>,
    /// When it was last heard from.
    pub last_heard_ms: i64,
}

impl Reporting {
    /// The times whose events decide whether there is a silence in `window`.
    pub fn bearing_on(window: Window) -> Window {
        Window { from_ms: window.from_ms.saturating_sub(GAP_MS), to_ms: window.to_ms.saturating_add(GAP_MS) }
    }

    pub fn add(&mut self, stretch: Window) {
        join(&mut self.stretches, stretch);
    }

    /// Adds all that `other` knows.
    pub fn absorb(&mut self, other: &Self) {
        other.stretches.iter().for_each(|stretch| self.add(*stretch));
        self.last_heard_ms = self.last_heard_ms.max(other.last_heard_ms);
    }

    /// The parts of `window`, up to now, in which it was not reporting. A window with no start begins at the first report.
    pub fn silences(&self, window: Window, now_ms: i64) -> Vec<Window> {
        let mut silences = Vec::new();
        let mut from_ms =
            self.stretches.first().filter(|_| window.from_ms == i64::MIN).map_or(0, |first| first.from_ms);
        // What a clock has dated in the future does not show that the time until now was silent.
        for stretch in self.stretches.iter().take_while(|stretch| stretch.from_ms <= now_ms.saturating_add(GAP_MS)) {
            silences.push(Window { from_ms, to_ms: stretch.from_ms.min(now_ms) });
            from_ms = stretch.to_ms;
        }
        if now_ms - from_ms > GAP_MS {
            silences.push(Window { from_ms, to_ms: now_ms });
        }
        silences.retain(|silence| silence.from_ms < silence.to_ms.min(window.to_ms) && window.from_ms < silence.to_ms);
        silences.iter().filter_map(|silence| silence.intersection(window)).collect()
    }
}

/// Adds a stretch to a list that is in order, as one with those that are near it.
pub(crate) fn join(stretches: &mut Vec<Window>, stretch: Window) {
    let first = stretches.partition_point(|known| known.to_ms + GAP_MS < stretch.from_ms);
    let beyond = stretches.partition_point(|known| known.from_ms <= stretch.to_ms + GAP_MS);
    let merged = stretches.drain(first..beyond).fold(stretch, Window::union);
    stretches.insert(first, merged);
}
