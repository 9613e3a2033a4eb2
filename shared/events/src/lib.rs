//! From a request's body to checked and dated events. Ingest and `spoor send` both validate with this crate, so they
//! cannot disagree. It has no I/O and no clock.
//!
//! `framing` finds the events, `fields` reads the JSON of one, `check` holds it to the limits, and `dating` gives wall
//! time to those that have none.

mod check;
mod dating;
mod event;
mod fault;
mod fields;
mod framing;
mod plain;
mod position;
#[cfg(test)]
mod tests;
mod validator;

pub use event::{Charted, Checked, Recorded, What};
pub use fault::{Cause, Fault, Rejections};
pub use fields::Field;
use spoor_api::time::SENSIBLE_MS;
use spoor_model::InstanceId;
pub use validator::{Valid, Validator};

#[derive(Debug)]
pub struct Parsed<'a> {
    pub instances: Vec<InstanceId>,
    /// The valid events, in order.
    pub events: Vec<Checked<'a>>,
    pub rejections: Rejections,
}

/// Reads a decompressed body that arrived at `arrival_ms`. `instance` is for the events that name none.
/// A `verbatim` one may have every coordinate that can be stored.
pub fn parse<'a>(body: &'a [u8], instance: Option<&InstanceId>, arrival_ms: i64, verbatim: bool) -> Parsed<'a> {
    read(body, instance, arrival_ms, verbatim).dated(arrival_ms)
}

/// The first half of [`parse`], after which the times that the sender gave can still be corrected.
pub fn read<'a>(body: &'a [u8], instance: Option<&InstanceId>, arrival_ms: i64, verbatim: bool) -> Parsed<'a> {
    const TYPICAL_EVENT_BYTES: usize = 100;

    let mut reading = Reading {
        checker: check::Checker::new(instance, arrival_ms, verbatim),
        events: Vec::with_capacity(body.len() / TYPICAL_EVENT_BYTES),
        rejections: Rejections::default(),
        index: 0,
    };
    framing::for_each_event(body, &mut reading);
    Parsed { instances: reading.checker.instances, events: reading.events, rejections: reading.rejections }
}

struct Reading<'r, 'a> {
    checker: check::Checker<'r>,
    events: Vec<Checked<'a>>,
    rejections: Rejections,
    /// Of the next event.
    index: u32,
}

impl<'a> framing::Sink<'a> for Reading<'_, 'a> {
    #[inline(always)]
    fn position(&mut self, position: &position::Position<'a>) -> bool {
        let Some(event) = self.checker.position(self.index, position) else { return false };
        self.events.push(event);
        self.index += 1;
        true
    }

    fn event(&mut self, fields: Result<&mut fields::Fields<'a>, Fault>) {
        match fields.and_then(|fields| self.checker.check(self.index, fields)) {
            Ok(event) => self.events.push(event),
            Err(fault) => self.rejections.add(self.index, &fault),
        }
        self.index += 1;
    }
}

impl Parsed<'_> {
    /// The second half of [`parse`], which gives wall time to the events that have none.
    #[must_use]
    pub fn dated(mut self, arrival_ms: i64) -> Self {
        dating::date(&mut self.events, self.instances.len(), arrival_ms);
        self.events.retain(|event| {
            let is_sensible = event.time_ms >= SENSIBLE_MS.start;
            if !is_sensible {
                self.rejections.add(event.index, &Fault::DatedBack);
            }
            is_sensible
        });
        self
    }
}
