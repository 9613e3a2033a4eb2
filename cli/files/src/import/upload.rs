//! Sends one file of positions. A part's requests are always the same, so the server drops those that it has had before.

use std::{path::Path, time::Duration};

use anyhow::Result;
use indicatif::ProgressBar;
use spoor_api::events::Answer;
use spoor_client::{batch::Batch, output::count, producer::Producer, server::Server};
use spoor_model::{BackfillId, InstanceId};

use super::{parts::Part, ranges::Damage, source::Source};
use crate::tally::{Comparison, Tally};

/// Even with the longest names, so many stay within the limit of a body. Changing this would store every file again
/// in part.
const EVENTS_PER_REQUEST: usize = 4000;

pub enum Failure {
    /// The other files may still be fine.
    File(anyhow::Error),
    Server(anyhow::Error),
}

/// What became of a file.
#[derive(Debug, Default)]
pub struct Report {
    pub positions: u64,
    pub chunks: u64,
    pub tags: u64,
    /// The records whose wall time is an estimate.
    pub guesses: u64,
    pub rejected: u64,
    pub first_reason: Option<String>,
    pub erased: u64,
    pub damage: Damage,
    /// What else its owner should know.
    pub notes: Vec<String>,
}

pub struct Uploader<'a> {
    pub server: &'a Server,
    pub patience: Duration,
    pub bar: &'a ProgressBar,
    /// Whether the server has answered for any file, so that a refusal is an outage and not a wrong address.
    pub reached: bool,
    /// It is told of the positions that an erasure has kept out.
    pub comparison: Comparison,
}

impl Uploader<'_> {
    pub async fn upload(&mut self, path: &Path, length: u64) -> Result<Report, Failure> {
        let mut source = Source::open(path, length, self.bar).map_err(Failure::File)?;
        let mut report = Report::default();
        while let Some(part) = source.next_part().map_err(Failure::File)? {
            self.send(&part, &source, &mut report).await.map_err(Failure::Server)?;
        }
        if source.players.unnamed > 0 {
            let positions = count(source.players.unnamed, "position");
            report.notes.push(format!("the file gives no name for {positions}; look for \"unknown player\""));
        }
        Ok(Report { damage: source.ranges.damage, ..report })
    }

    /// The sender of one backfill.
    pub fn producer(&self, instance: &InstanceId, id: &BackfillId) -> Result<Producer> {
        let producer = Producer::new(self.server, id.producer_for(rand::random()))?
            .with_parameter("instance", instance.as_str())
            .with_parameter("backfill", id.as_str())
            .with_patience(self.patience);
        Ok(if self.reached { producer.resuming(0) } else { producer })
    }

    async fn send(
        &mut self,
        part: &Part,
        Source { instance, surface, .. }: &Source,
        report: &mut Report,
    ) -> Result<()> {
        let mut producer = self.producer(instance, &part.id(instance, surface)?)?.with_parameter("verbatim", "true");
        let mut steps = part.steps();
        for sequence in 0.. {
            let (mut batch, mut positions) = (Batch::default(), Vec::new());
            for (name, step) in steps.by_ref().take(EVENTS_PER_REQUEST) {
                batch.push(&step.event(name, surface));
                positions.push(step.place.is_some().then_some((name, step.time_ms)));
            }
            if batch.is_empty() {
                break;
            }
            let mut answer = producer.deliver_whole(Some(sequence), &batch).await?;
            let mut kept_out = Tally::default();
            for (name, time_ms) in answer.take_erased().into_iter().filter_map(|it| positions.get_mut(it)?.take()) {
                kept_out.add(instance.as_str(), name, time_ms);
            }
            self.comparison.keep_out(&kept_out);
            report.add(answer, positions.iter().map(Option::is_some).collect());
            self.reached = true;
        }
        Ok(())
    }
}

impl Report {
    fn add(&mut self, answer: Answer, mut is_position: Vec<bool>) {
        for rejection in &answer.rejected {
            is_position.get_mut(rejection.index).into_iter().for_each(|counts| *counts = false);
        }
        self.positions += is_position.into_iter().map(u64::from).sum::<u64>();
        self.add_refusals(answer);
    }

    /// Takes an answer from which the erased events have been taken.
    pub fn add_refusals(&mut self, answer: Answer) {
        self.erased += answer.erased as u64;
        self.rejected += (answer.rejected.len() + answer.more_rejected) as u64;
        self.first_reason = self.first_reason.take().or(answer.rejected.into_iter().next().map(|it| it.reason));
    }

    /// What its owner should know.
    pub fn remarks(&self) -> Vec<String> {
        let Damage { bytes, listed } = &self.damage;
        let stretch =
            |(offset, length): &(u64, u64)| format!("skipped {} at byte {offset}", count(*length, "damaged byte"));
        let mut remarks: Vec<_> = listed.iter().map(stretch).collect();
        let unlisted = bytes - listed.iter().map(|(_, length)| length).sum::<u64>();
        if unlisted > 0 {
            remarks.push(format!("skipped {} further on", count(unlisted, "damaged byte")));
        }
        remarks.extend(self.notes.iter().cloned());
        if self.erased > 0 {
            remarks.push(format!("{} not stored, because a player's erasure covers them", count(self.erased, "event")));
        }
        if let Some(reason) = &self.first_reason {
            remarks.push(format!("{} rejected, the first because {reason}", count(self.rejected, "event")));
        }
        remarks
    }
}
