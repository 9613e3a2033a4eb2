//! An open session, and where in the stream its unwritten samples begin.

use spoor_model::{GameTime, Sample, Surface};
use spoor_paths::{PackedPiece, Rules, Session};
use spoor_store::StreamPlace;

const LONGEST_SECOND_MS: i64 = 3000;
/// Ingest is sure of a wrong clock within this time.
const LONGEST_DOUBT_MS: i64 = 60_000;

/// A sample's place in the stream, and when it was accepted.
#[derive(Debug, Clone, Copy)]
pub struct Arrival {
    pub place: StreamPlace,
    pub accepted_ms: i64,
    /// What ingest took off its time.
    pub corrected_ms: i64,
}

#[derive(Debug)]
pub struct Open {
    pub session: Session,
    pub surface: Surface,
    /// Whether the request that opened it asked for every sample to be kept as it is.
    pub verbatim: bool,
    /// When the owner last read a sample of it.
    pub heard_ms: i64,
    pub first_unwritten: Option<Arrival>,
    /// The first of the samples that a cut would leave behind.
    first_unsettled: Option<Arrival>,
    /// How much of the partition's count of bytes is this session's.
    pub counted_bytes: usize,
}

impl Open {
    pub fn new(
        session: Session,
        surface: Surface,
        verbatim: bool,
        first_unwritten: Option<Arrival>,
        heard_ms: i64,
    ) -> Self {
        Self { session, surface, verbatim, heard_ms, first_unwritten, first_unsettled: None, counted_bytes: 0 }
    }

    /// What the partition's rules mean for this session.
    pub fn rules(&self, usual: &Rules) -> Rules {
        if self.verbatim { usual.verbatim() } else { *usual }
    }

    /// Ingest corrects a clock only once it is sure. If this is the first such sample, and the session began with the
    /// requests that made it sure, those are corrected too. Call it before anything else is done with a sample.
    pub fn follow_correction(&mut self, sample: &Sample, Arrival { corrected_ms, .. }: Arrival) {
        let is_whole = self.session.progress().is_none() && self.session.buffered() > 0;
        let Some(first) =
            self.first_unwritten.as_mut().filter(|first| is_whole && corrected_ms != 0 && first.corrected_ms == 0)
        else {
            return;
        };
        first.corrected_ms = corrected_ms;
        let (window, given_ms) = (self.session.buffered_window(), sample.time_ms + corrected_ms);
        let ahead_ms = window.from_ms - first.accepted_ms;
        if (window.to_ms..=window.from_ms + LONGEST_DOUBT_MS).contains(&given_ms)
            && (ahead_ms - corrected_ms).abs() < ahead_ms.abs()
        {
            self.session.redate(-corrected_ms, sample.game_time != GameTime::Unknown);
        }
    }

    pub fn push(&mut self, sample: &Sample, arrival: Arrival, rules: &Rules) {
        if self.session.buffered() == 0 {
            self.first_unwritten = Some(arrival);
        }
        self.session.push(sample);
        self.session.simplify_ahead(&self.rules(rules));
        if self.session.unsettled() == 1 {
            self.first_unsettled = Some(arrival);
        }
    }

    /// A second that has lasted this long belongs to a paused game or a silent player, and must not pin the stream.
    pub fn stop_waiting(&mut self, now_ms: i64) {
        if self.first_unsettled.is_some_and(|first| now_ms - first.accepted_ms > LONGEST_SECOND_MS) {
            self.session.end_second();
        }
    }

    pub fn cut(&mut self, rules: &Rules) -> Option<PackedPiece> {
        let piece = self.session.cut(&self.rules(rules));
        self.first_unwritten = self.first_unsettled.filter(|_| self.session.unsettled() > 0);
        piece
    }
}
