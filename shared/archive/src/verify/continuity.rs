//! Whether the pieces of each session fit together. It has no I/O.

use std::sync::Arc;

use spoor_format::track::Entry;
use spoor_track::SessionId;

use super::Fault;
use crate::Segment;

/// Which of a session's points a piece holds.
pub struct Span {
    session: SessionId,
    first: u64,
    last: u64,
    ends: bool,
    to_ms: i64,
    segment: Arc<Segment>,
}

impl Span {
    pub fn of(entry: &Entry, segment: &Arc<Segment>) -> Self {
        Self {
            session: entry.session.id,
            first: entry.offset,
            last: entry.offset.saturating_add(entry.points.saturating_sub(1) as u64),
            ends: entry.end.is_some(),
            to_ms: entry.window.to_ms,
            segment: segment.clone(),
        }
    }
}

#[derive(Default)]
pub struct Joined {
    pub sessions: u64,
    pub points: u64,
    pub faults: Vec<Fault>,
}

/// Takes all the pieces of one instance and surface. A session may lack its beginning, which retention cuts.
pub fn join(mut spans: Vec<Span>) -> Joined {
    // Retention takes a segment at a time, so an old piece can outlast the next in a segment that also has newer ones.
    // But it leaves no segment that lies wholly before its limit.
    let maybe_expired_ms = spans.iter().map(|span| span.segment.window.to_ms).min().unwrap_or_default();
    spans.sort_unstable_by_key(|span| (span.session, span.first, span.last, span.ends));
    let mut joined = Joined::default();
    for session in spans.chunk_by(|one, other| one.session == other.session) {
        joined.sessions += 1;
        joined.points += 1 + session.iter().map(|span| span.last - span.first).sum::<u64>();
        for (before, span) in session.iter().zip(&session[1..]) {
            let problem = if span.first < before.last || before.ends {
                "overlaps its piece"
            } else if span.first > before.last && before.to_ms >= maybe_expired_ms {
                "lacks the points since its piece"
            } else {
                continue;
            };
            let problem = format_args!("session {} {problem} in {}", span.session, before.segment.name);
            joined.faults.push(Fault::new(span.segment.track_path(), problem));
        }
    }
    joined
}
