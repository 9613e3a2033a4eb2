//! Begins, cuts and ends sessions, and keeps count of them and of their memory.

use std::collections::BTreeMap;

use spoor_bus::{BatchHeader, Mover};
use spoor_model::{BackfillKey, InstanceId, Sample, Surface, stable_hash};
use spoor_paths::{EndReason, PackedPiece, Rules, Session, SessionId, SessionInfo};
use spoor_store::StreamPlace;

use super::open::{Arrival, Open};
use crate::state::unwritten::Unwritten;

/// A session is cut at this many samples, so that no one simplification holds up the partition.
const MAX_BUFFERED: usize = 1 << 16;

/// What has happened, for the metrics.
#[derive(Debug, Default)]
pub struct Tally {
    pub samples: u64,
    pub duplicates: u64,
    pub samples_simplified: u64,
    pub points_kept: u64,
    pub ended: BTreeMap<&'static str, u64>,
}

/// Where sessions go when they are cut or ended. It is apart from the lanes so that both can be borrowed.
#[derive(Debug)]
pub struct Output {
    pub rules: Rules,
    pub unwritten: Unwritten,
    pub tally: Tally,
    pub open: usize,
    pub buffered_bytes: usize,
    /// No open session was last heard earlier, and none has an unwritten sample that was accepted earlier. These spare
    /// most ticks a look at every session.
    pub heard_since_ms: i64,
    pub accepted_since_ms: i64,
}

impl Output {
    /// The id comes from the first sample's place in the stream, so it is the same when that is read again.
    pub fn begin(
        &mut self,
        epoch: u64,
        place: StreamPlace,
        mover: &Mover,
        sample: &Sample,
        header: &BatchHeader,
    ) -> Open {
        let backfill = header.backfill.as_ref().map(|id| BackfillKey::of(id, &mover.instance));
        let numbers = [epoch, place.sequence, place.index.into(), sample.time_ms as u64].map(u64::to_le_bytes);
        let id = SessionId(stable_hash(&[numbers.as_flattened(), mover.instance.as_str().as_bytes()]));
        let info =
            SessionInfo { id, player: mover.player.clone(), kind: mover.kind, start_ms: sample.time_ms, backfill };
        self.open += 1;
        Open::new(Session::new(info, None), mover.surface.clone(), header.verbatim, None, 0)
    }

    pub fn push(&mut self, instance: &InstanceId, open: &mut Open, sample: &Sample, arrival: Arrival, now_ms: i64) {
        self.tally.samples += 1;
        self.buffer(open, sample, arrival);
        open.heard_ms = now_ms;
        self.heard_since_ms = self.heard_since_ms.min(now_ms);
        if open.session.buffered() >= MAX_BUFFERED {
            self.cut(instance, open);
        }
    }

    pub fn buffer(&mut self, open: &mut Open, sample: &Sample, arrival: Arrival) {
        open.push(sample, arrival, &self.rules);
        self.accepted_since_ms = self.accepted_since_ms.min(arrival.accepted_ms);
        self.recount(open);
    }

    pub fn cut(&mut self, instance: &InstanceId, open: &mut Open) {
        let samples = open.session.buffered();
        let piece = open.cut(&self.rules);
        self.recount(open);
        self.keep(instance, &open.surface, piece, samples - open.session.buffered());
    }

    pub fn end(&mut self, instance: &InstanceId, open: Open, reason: EndReason) {
        self.open -= 1;
        self.buffered_bytes -= open.counted_bytes;
        *self.tally.ended.entry(reason.as_str()).or_default() += 1;
        let (samples, rules) = (open.session.buffered(), open.rules(&self.rules));
        self.keep(instance, &open.surface, open.session.finish(reason, &rules), samples);
    }

    /// Ends a session as the game reported at `time_ms`. A report that is late ends only the play before it, and what
    /// goes on is returned.
    pub fn end_at(
        &mut self,
        instance: &InstanceId,
        mut open: Open,
        reason: EndReason,
        time_ms: i64,
        accepted_ms: i64,
    ) -> Option<Open> {
        let (last_ms, is_past) = (open.session.window().to_ms, accepted_ms - time_ms > self.rules.clock_step_ms);
        // Live, such a report is of a later session, and this one is a late part of the play before it.
        let is_of_later_play =
            is_past && open.session.info().backfill.is_none() && time_ms - last_ms > self.rules.timeout_ms;
        // An undated report has the time of its arrival, and samples may be dated ahead of that.
        if !is_past || last_ms - time_ms <= self.rules.clock_step_ms {
            self.end(instance, open, if is_of_later_play { EndReason::Timeout } else { reason });
            return None;
        }
        let ended = open.session.divide(time_ms);
        self.recount(&mut open);
        if let Some(ended) = ended {
            self.open += 1;
            self.end(instance, Open::new(ended, open.surface.clone(), open.verbatim, None, 0), reason);
            // A replay could not tell the samples of the two apart, so it must need neither's.
            self.cut(instance, &mut open);
        }
        Some(open)
    }

    fn recount(&mut self, open: &mut Open) {
        let bytes = open.session.heap_bytes();
        self.buffered_bytes = self.buffered_bytes + bytes - std::mem::replace(&mut open.counted_bytes, bytes);
    }

    fn keep(&mut self, instance: &InstanceId, surface: &Surface, piece: Option<PackedPiece>, samples: usize) {
        let Some(piece) = piece else { return };
        self.tally.samples_simplified += samples as u64;
        self.tally.points_kept += piece.point_count() as u64;
        self.unwritten.add_piece(instance, surface, piece);
    }
}
