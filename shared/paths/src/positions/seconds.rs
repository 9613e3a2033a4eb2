//! How the whole seconds of `.positions` become exact times. Import dates by it, and export foresees what that gives.

use spoor_model::Tick;

use crate::Rules;

/// The minimap plugin samples this many times a second.
pub const SAMPLES_PER_SECOND: u64 = 4;

/// The clocks of one session.
#[derive(Debug, Clone, Copy, Default)]
pub struct Clocks {
    /// The start that waits for its first position, in milliseconds modulo 2³².
    start_ms: Option<u32>,
    /// The wall time and the tick of the last position.
    last: Option<(u64, u64)>,
    /// The wall time of the position before that.
    earlier_ms: Option<u64>,
    jumps: bool,
}

impl Clocks {
    pub fn starting(t_ms: u32) -> Self {
        Self { start_ms: Some(t_ms), ..Self::default() }
    }

    /// The next position takes no game time if it is in the same game second, and so begins a leg.
    pub fn jump(&mut self) {
        self.jumps = true;
    }

    /// Gives a position a place within its second on both clocks, so that playback is smooth.
    pub fn date(&mut self, t_sec: u32, sec: u32) -> (i64, Tick) {
        let (last_ms, last_tick) = self.last.unzip();
        let started_ms = self.start_ms.and_then(|t_ms| in_second(t_ms, t_sec));
        let time_ms = started_ms.unwrap_or_else(|| spread(t_sec, 1000, last_ms));
        let same_tick = last_tick.filter(|tick| self.jumps && tick / Tick::PER_SECOND == u64::from(sec));
        let tick = same_tick.unwrap_or_else(|| spread(sec, Tick::PER_SECOND, last_tick));
        *self = Self { start_ms: None, last: Some((time_ms, tick)), earlier_ms: last_ms, jumps: false };
        (time_ms as i64, Tick::saturating(tick))
    }

    /// Ends the session, and gives the time of its last position, if it has any. That is `t_ms` where it can be.
    pub fn end(&mut self, t_ms: Option<u32>) -> Option<i64> {
        let Self { last, earlier_ms, .. } = std::mem::take(self);
        let (last_ms, timeout_ms) = (last?.0, Rules::default().verbatim().timeout_ms as u64);
        let follows = |end_ms: &u64| earlier_ms.is_some_and(|it| (it..=it + timeout_ms).contains(end_ms));
        Some(t_ms.and_then(|t_ms| in_second(t_ms, (last_ms / 1000) as u32)).filter(follows).unwrap_or(last_ms) as i64)
    }
}

/// The time that milliseconds modulo 2³² mean, if it lies in this second.
fn in_second(t_ms: u32, t_sec: u32) -> Option<u64> {
    // Subtracting modulo 2³² needs no era.
    let millis = t_ms.wrapping_sub(t_sec.wrapping_mul(1000));
    (millis < 1000).then(|| u64::from(t_sec) * 1000 + u64::from(millis))
}

/// The start of a second, or one sampling interval after the `last` sample in it, in ever shorter steps near its end.
fn spread(second: u32, units: u64, last: Option<u64>) -> u64 {
    let start = u64::from(second) * units;
    match last.filter(|last| (start..start + units).contains(last)) {
        Some(last) => last + (units / SAMPLES_PER_SECOND).min((start + units - last) / 2),
        None => start,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const T_SEC: u32 = 1_769_526_523;
    const T_MS: i64 = T_SEC as i64 * 1000;

    #[test]
    fn samples_are_spread_over_their_second_and_never_leave_it() {
        let mut clocks = Clocks::default();
        let dates: Vec<_> = (0..40).map(|_| clocks.date(T_SEC, 10)).map(|(ms, tick)| (ms, tick.get())).collect();
        assert_eq!(dates[..4], [0, 1, 2, 3].map(|n| (T_MS + n * 250, 600 + n as u64 * 15)));
        assert_eq!(dates[39], (T_MS + 999, 659));
    }

    #[test]
    fn a_session_starts_and_ends_at_its_own_milliseconds() {
        let mut clocks = Clocks::starting((T_MS + 952) as u32);
        assert_eq!(clocks.date(T_SEC, 10).0, T_MS + 952);
        assert_eq!({ clocks }.end(Some((T_MS + 990) as u32)), Some(T_MS + 952), "one position has one time");
        clocks.date(T_SEC + 5, 15);
        assert_eq!({ clocks }.end(Some((T_MS + 5700) as u32)), Some(T_MS + 5700));
        assert_eq!(clocks.end(Some((T_MS + 9000) as u32)), Some(T_MS + 5000));
        assert_eq!(clocks.end(None), None);
    }
}
