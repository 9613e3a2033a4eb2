//! The one judge of every end-to-end test: is what Spoor serves what it acknowledged?
//!
//! It interpolates by itself and knows only the public promises:
//! - every sample lies within 0.15 tile of a served leg, at its tick;
//! - a moving player's wall time is recovered within 250 ms;
//! - every served point is a sample that was sent;
//! - nothing is served twice.

use std::collections::{BTreeMap, HashSet};

use crate::{Point, Sample, Session};

/// The promised distance between a sample and the served path, in tiles.
pub const EPSILON: f64 = 0.15;
/// The promised error of a moving player's wall time.
pub const CLOCK_TOLERANCE_MS: f64 = 250.0;

/// Forgives the last bits of floating-point arithmetic.
const ROUNDING: f64 = 1e-9;

/// How close the served paths came to breaking the promises.
#[derive(Debug, Default, Clone, Copy)]
pub struct Fit {
    /// The largest distance of a sample from its path.
    pub worst_tiles: f64,
    /// The largest error of a moving player's wall time.
    pub worst_ms: f64,
    /// The number of points served.
    pub points: usize,
}

/// What one player, or one camera, sent and got back on one surface.
#[derive(Default)]
struct Trail<'a> {
    samples: Vec<&'a Sample>,
    legs: Vec<&'a [Point]>,
}

/// Judges `served` against all of the `acknowledged` samples, which are in the order of sending.
pub fn check(acknowledged: &[Sample], served: &[Session]) -> Result<Fit, String> {
    check_within(EPSILON, acknowledged, served)
}

/// Like [`check`], for paths that were asked for with a coarser tolerance.
pub fn check_within(tiles: f64, acknowledged: &[Sample], served: &[Session]) -> Result<Fit, String> {
    let mut trails = BTreeMap::<[&str; 4], Trail>::new();
    for sample in acknowledged {
        let kind = sample.kind.as_deref().unwrap_or("player");
        trails.entry([&sample.player_id, &sample.instance_id, &sample.surface, kind]).or_default().samples.push(sample);
    }
    let mut ids = HashSet::new();
    for session in served {
        if !ids.insert(&session.session_id) {
            return Err(format!("session {} is served twice", session.session_id));
        }
        check_shape(session).map_err(|fault| format!("session {} {fault}", session.session_id))?;
        let who = [&session.player_id, &session.instance_id, &session.surface, &session.kind].map(String::as_str);
        trails.entry(who).or_default().legs.extend(session.legs.iter().map(Vec::as_slice));
    }
    let mut fit = Fit::default();
    for (who, trail) in &trails {
        trail.check_points(tiles, &mut fit).map_err(|fault| format!("{who:?}: {fault}"))?;
        trail.check_samples(tiles, &mut fit).map_err(|fault| format!("{who:?}: {fault}"))?;
    }
    Ok(fit)
}

fn check_shape(session: &Session) -> Result<(), String> {
    if session.legs.is_empty() || session.legs.iter().any(Vec::is_empty) {
        return Err("has no points, or a leg without any".into());
    }
    for pair in session.legs.iter().flat_map(|leg| leg.windows(2)) {
        if pair[1].tick <= pair[0].tick || pair[1].time_ms < pair[0].time_ms {
            return Err(format!("has a point twice or out of order: {pair:?}"));
        }
    }
    Ok(())
}

impl Trail<'_> {
    fn check_points(&self, tiles: f64, fit: &mut Fit) -> Result<(), String> {
        let mut by_tick = self.samples.clone();
        by_tick.sort_by_key(|sample| sample.tick);
        for point in self.legs.iter().copied().flatten() {
            let candidates = &by_tick[by_tick.partition_point(|sample| sample.tick < point.tick)..];
            let sent = candidates.iter().take_while(|sample| sample.tick == point.tick).any(|sample| {
                (point.x - sample.x).hypot(point.y - sample.y) <= tiles + ROUNDING
                    && ((point.time_ms - sample.time_ms).abs() as f64) <= CLOCK_TOLERANCE_MS
            });
            if !sent {
                return Err(format!("{point:?} is served but was never sent"));
            }
            fit.points += 1;
        }
        Ok(())
    }

    fn check_samples(&self, tiles: f64, fit: &mut Fit) -> Result<(), String> {
        for (index, sample) in self.samples.iter().enumerate() {
            let errors: Vec<_> = self.legs.iter().filter_map(|leg| error_on(leg, sample)).collect();
            let close: Vec<_> = errors.iter().filter(|(distance, _)| *distance <= tiles + ROUNDING).collect();
            let &(distance, clock_ms) = match (close.as_slice(), errors.first()) {
                ([only], _) => *only,
                ([], None) => return Err(format!("{sample:?} is lost")),
                ([], Some((distance, _))) => return Err(format!("{sample:?} is {distance} tiles off the path")),
                _ => return Err(format!("{sample:?} is served twice")),
            };
            fit.worst_tiles = fit.worst_tiles.max(distance);
            // A coarser tolerance promises distances only.
            if tiles <= EPSILON && self.is_moving(index) {
                if clock_ms > CLOCK_TOLERANCE_MS + ROUNDING {
                    return Err(format!("the wall time of {sample:?} is {clock_ms} ms off"));
                }
                fit.worst_ms = fit.worst_ms.max(clock_ms);
            }
        }
        Ok(())
    }

    fn is_moving(&self, index: usize) -> bool {
        let here = self.samples[index];
        let neighbours = &self.samples[index.saturating_sub(1)..self.samples.len().min(index + 2)];
        neighbours.iter().any(|other| (other.x, other.y) != (here.x, here.y))
    }
}

/// The distance and the clock error of `sample` against `leg`, if the leg covers it on both clocks.
/// Ticks alone would not do: they repeat after a rewind.
fn error_on(leg: &[Point], sample: &Sample) -> Option<(f64, f64)> {
    let (first, last, slack) = (leg.first()?, leg.last()?, CLOCK_TOLERANCE_MS as i64);
    if !(first.tick..=last.tick).contains(&sample.tick)
        || !(first.time_ms - slack..=last.time_ms + slack).contains(&sample.time_ms)
    {
        return None;
    }
    let next = leg.partition_point(|point| point.tick < sample.tick);
    let (from, to) = (leg[next.saturating_sub(1)], leg[next]);
    let share =
        if from.tick == to.tick { 0.0 } else { (sample.tick - from.tick) as f64 / (to.tick - from.tick) as f64 };
    let (x, y) = (from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share);
    let clock_ms = (from.time_ms - sample.time_ms) as f64 + (to.time_ms - from.time_ms) as f64 * share;
    Some(((x - sample.x).hypot(y - sample.y), clock_ms.abs()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Walker;

    /// Nine samples along a straight line, which two points describe.
    fn straight_walk() -> Vec<Sample> {
        let at = Walker::new("ada", "7").at;
        let sample = |n: i64| Sample { x: n as f64, y: 0.0, tick: n as u64 * 15, time_ms: n * 250, ..at.clone() };
        (0..9).map(sample).collect()
    }

    fn session(id: &str, samples: &[Sample], kept: &[usize]) -> Session {
        let point = |&n: &usize| {
            let Sample { time_ms, tick, x, y, .. } = samples[n];
            Point { time_ms, tick, x, y }
        };
        Session {
            session_id: id.into(),
            player_id: "ada".into(),
            instance_id: "7".into(),
            surface: "nauvis".into(),
            kind: "player".into(),
            start_ms: 0,
            end_ms: None,
            end_reason: None,
            legs: vec![kept.iter().map(point).collect()],
        }
    }

    #[track_caller]
    fn assert_fault(sent: &[Sample], served: &[Session], expected: &str) {
        let fault = check(sent, served).unwrap_err();
        assert!(fault.contains(expected), "{fault}");
    }

    #[test]
    fn a_faithful_simplification_passes() {
        let mut sent = straight_walk();
        sent[4].y = 0.15;
        sent[5].time_ms += 250;
        let fit = check(&sent, &[session("a", &sent, &[0, 8])]).unwrap();
        assert_eq!((fit.worst_tiles, fit.worst_ms, fit.points), (0.15, 250.0, 2));
    }

    #[test]
    fn a_sample_beside_the_path_fails() {
        let mut sent = straight_walk();
        sent[4].y = 0.151;
        assert_fault(&sent, &[session("a", &sent, &[0, 8])], "tiles off");
    }

    #[test]
    fn a_sample_on_the_path_at_the_wrong_tick_fails() {
        let mut sent = straight_walk();
        sent[4].x = sent[3].x;
        assert_fault(&sent, &[session("a", &sent, &[0, 8])], "tiles off");
    }

    #[test]
    fn a_wrong_wall_time_fails_only_in_motion() {
        let mut sent = straight_walk();
        sent[4].time_ms += 251;
        assert_fault(&sent, &[session("a", &sent, &[0, 8])], "ms off");
        sent.iter_mut().for_each(|sample| sample.x = 0.0);
        check(&sent, &[session("a", &sent, &[0, 8])]).unwrap();
    }

    #[test]
    fn a_lost_sample_fails() {
        let sent = straight_walk();
        assert_fault(&sent, &[session("a", &sent, &[0, 7])], "is lost");
        assert_fault(&sent, &[], "is lost");
    }

    #[test]
    fn a_point_that_was_never_sent_fails() {
        let sent = straight_walk();
        assert_fault(&sent[..8], &[session("a", &sent, &[0, 8])], "never sent");
        assert_fault(&[], &[session("a", &sent, &[0, 8])], "never sent");
    }

    #[test]
    fn anything_served_twice_fails() {
        let sent = straight_walk();
        assert_fault(&sent, &[session("a", &sent, &[0, 4]), session("b", &sent, &[4, 8])], "twice");
        assert_fault(&sent, &[session("a", &sent, &[0, 4]), session("a", &sent, &[5, 8])], "twice");
        assert_fault(&sent, &[session("a", &sent, &[0, 4, 4, 8])], "twice");
    }
}
