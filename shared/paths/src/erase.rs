//! Cutting a path by time: what an erasure leaves of it, and what a repair takes of it.

use spoor_model::Window;
use spoor_privacy::Erasure;

use crate::{End, EndReason, Grid, Piece, SessionInfo, leg};

impl SessionInfo {
    /// Whether an erasure changes a piece of this session that reaches to `to_ms`, given that it concerns the place.
    pub fn is_touched_by(&self, erasure: &Erasure, to_ms: i64) -> bool {
        erasure.window.overlaps(Window { from_ms: self.start_ms, to_ms }) && erasure.has_player(self.player.as_str())
    }
}

impl Piece {
    /// What an erasure leaves of it, at a place that it concerns. A session ends where the window begins, and what follows
    /// the window becomes a session of its own, so each piece can be decided alone, and deciding it twice changes nothing.
    pub fn without(self, erasure: &Erasure) -> Vec<Self> {
        if !self.session.is_touched_by(erasure, self.window().to_ms) {
            return vec![self];
        }
        let before = Window { from_ms: i64::MIN, to_ms: erasure.window.from_ms.saturating_sub(1) };
        let after = Window { from_ms: erasure.window.to_ms.saturating_add(1), to_ms: i64::MAX };
        let part = |window| {
            let legs: Vec<_> = self.legs.iter().filter_map(|points| leg::part(points, window)).collect();
            // The points on the window's edges lie between the lines of the piece's own grid.
            let grid = if self.window().overlaps(erasure.window) { Grid::FINEST } else { self.grid };
            (!legs.is_empty()).then(|| Piece { session: self.session.clone(), legs, grid, ..self })
        };
        let before = part(before)
            .map(|part| Piece { end: Some(End { time_ms: part.window().to_ms, reason: EndReason::Erased }), ..part });
        let after = part(after).map(|mut part| {
            part.offset += (self.point_count() - part.point_count()) as u64;
            part.session.id = self.session.id.derived(erasure.number);
            part.session.start_ms = after.from_ms;
            part
        });
        before.into_iter().chain(after).collect()
    }

    /// What is left of a whole session without some times, which are in order. Each part is a session of its own.
    pub fn outside(self, times: &[Window]) -> Vec<Self> {
        let window = self.window();
        if !times.iter().any(|time| time.overlaps(window)) {
            return vec![self];
        }
        let starts = [i64::MIN].into_iter().chain(times.iter().map(|time| time.to_ms + 1));
        let ends = times.iter().map(|time| time.from_ms - 1).chain([i64::MAX]);
        let parts = starts.zip(ends).filter_map(|(from_ms, to_ms)| self.apart(Window { from_ms, to_ms }));
        parts
            .map(|part| if part.window().to_ms == window.to_ms { Self { end: self.end, ..part } } else { part })
            .collect()
    }

    /// Its part within a window as a whole session of its own, whose id depends only on its own and on its start.
    pub fn apart(&self, window: Window) -> Option<Self> {
        let legs: Vec<_> = self.legs.iter().filter_map(|points| leg::part(points, window)).collect();
        let (start_ms, time_ms) = (legs.first()?.first()?.time_ms, legs.last()?.last()?.time_ms);
        let id = self.session.id.derived(start_ms as u64);
        let end =
            self.end.filter(|_| time_ms == self.window().to_ms).unwrap_or(End { time_ms, reason: EndReason::Timeout });
        let session = SessionInfo { id, start_ms, ..self.session.clone() };
        Some(Self { session, offset: 0, end: Some(end), grid: Grid::FINEST, legs })
    }
}

#[cfg(test)]
mod tests {
    use spoor_privacy::NameHash;

    use spoor_model::Point;

    use super::*;
    use crate::{Rules, SessionId};
    use spoor_model::{Kind, Tick};

    fn walk() -> Piece {
        let point = |second: u32| Point {
            time_ms: i64::from(second) * 1000,
            tick: Tick::from_second(second),
            x: f64::from(second) * 6.0,
            y: 0.0,
        };
        let session = SessionInfo {
            id: SessionId(1),
            player: "ada".parse().unwrap(),
            kind: Kind::Player,
            start_ms: 10_000,
            backfill: None,
        };
        let end = Some(End { time_ms: 40_000, reason: EndReason::Left });
        Piece { session, offset: 0, end, grid: Rules::default().grid(), legs: vec![[10, 20, 30, 40].map(point).into()] }
    }

    fn erasure(player: &str, window: Window) -> Erasure {
        Erasure {
            number: 1,
            ordered_ms: 50_000,
            player: Some(NameHash::of(player)),
            instance: None,
            surface: None,
            window,
        }
    }

    #[test]
    fn a_window_splits_a_session_and_leaves_the_path_up_to_its_edges() {
        let erasure = erasure("ada", Window { from_ms: 21_001, to_ms: 24_999 });
        for limit in [2, 9] {
            let left: Vec<_> = walk().split(limit).into_iter().flat_map(|piece| piece.without(&erasure)).collect();
            assert!(left.iter().all(|piece| piece.clone().without(&erasure) == [piece.clone()]));
            let (before, after): (Vec<_>, Vec<_>) =
                left.into_iter().partition(|piece| piece.session.id == SessionId(1));
            assert_eq!(before.last().unwrap().end, Some(End { time_ms: 21_000, reason: EndReason::Erased }));
            assert_eq!((after[0].session.start_ms, after.last().unwrap().end), (25_000, walk().end));
            let xs = |pieces| {
                Piece::join(pieces).iter().map(|leg| leg.iter().map(|point| point.x).collect()).collect::<Vec<Vec<_>>>()
            };
            assert_eq!((xs(before), xs(after)), (vec![vec![60.0, 120.0, 126.0]], vec![vec![150.0, 180.0, 240.0]]));
        }
    }

    #[test]
    fn all_time_leaves_nothing_of_the_player_and_all_of_another() {
        assert_eq!(walk().without(&erasure("ada", Window::ALL)), []);
        assert_eq!(walk().without(&erasure("bo", Window::ALL)), [walk()]);
    }
}
