//! Sends one file, so that the server drops whatever it has had of it before.
//!
//! The backfill is named after the file's place and first record, which stay the same when it grows, moves or is
//! copied. A request's number is that of its range, so each event always has the same (sequence, index).

use std::{fs::File, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow};
use indicatif::ProgressBar;
use ring::digest;
use spoor_api::events::{Answer, Posted};
use spoor_client::{batch::Batch, output::count, producer::Producer, server::Server};
use spoor_model::{BackfillId, InstanceId, Surface};
use spoor_paths::positions::encode;

use super::{
    events::Players,
    ranges::{Damage, Ranges},
};
use crate::{layout, tally::Tally};

pub enum Failure {
    /// The other files may still be fine.
    File(anyhow::Error),
    Server(anyhow::Error),
}

/// What became of a file.
#[derive(Debug, Default)]
pub struct Report {
    pub positions: u64,
    pub rejected: u64,
    pub damage: Damage,
    first_reason: Option<String>,
    unnamed: u64,
}

pub struct Uploader<'a> {
    pub server: &'a Server,
    pub patience: Duration,
    pub bar: &'a ProgressBar,
    /// Whether the server has answered for any file, so that a refusal is an outage and not a wrong address.
    pub reached: bool,
}

/// Reads a file without sending it.
pub fn survey(path: &Path, tally: &mut Tally) -> Result<()> {
    let (instance, surface) = layout::place(&path.file_name().unwrap_or_default().to_string_lossy())?;
    let metadata = path.metadata()?;
    anyhow::ensure!(metadata.is_file(), "it is not a regular file");
    let (mut ranges, mut players) = (Ranges::new(File::open(path)?, metadata.len()), Players::new(surface));
    let mut take = |record: spoor_paths::positions::Record<'_>| {
        if let Some(Posted::Position(position)) = players.event(record) {
            tally.add(instance.as_str(), &position.player_id, position.time_ms.unwrap_or_default());
        }
    };
    while ranges.next(&mut take)?.is_some() {}
    Ok(())
}

impl Uploader<'_> {
    pub async fn upload(&mut self, path: &Path) -> Result<Report, Failure> {
        let (instance, surface) =
            layout::place(&path.file_name().unwrap_or_default().to_string_lossy()).map_err(Failure::File)?;
        let mut ranges = self.open(path).map_err(Failure::File)?;
        let mut players = Players::new(surface.clone());
        let mut report = Report::default();
        let (mut first_record, mut producer) = (None, None);
        loop {
            let (mut batch, mut is_position) = (Batch::default(), Vec::new());
            let range = ranges.next(|record| {
                first_record.get_or_insert_with(|| encode([record]));
                if let Some(event) = players.event(record) {
                    batch.push(&event);
                    is_position.push(matches!(event, Posted::Position(_)));
                }
            });
            let Some(sequence) = range.context("cannot read it to the end").map_err(Failure::File)? else { break };
            let Some(first_record) = first_record.as_ref().filter(|_| !is_position.is_empty()) else { continue };
            let producer = match &mut producer {
                Some(producer) => producer,
                None => producer.insert(self.producer(&instance, &surface, first_record).map_err(Failure::Server)?),
            };
            let answer = producer.deliver_whole(Some(sequence), &batch).await.map_err(Failure::Server)?;
            self.reached = true;
            report.add(answer, is_position);
        }

        match &mut producer {
            Some(producer) => end_sessions(producer, &mut players).await.map_err(Failure::Server)?,
            None if first_record.is_none() && ranges.damage.bytes > 0 => {
                let size = count(ranges.damage.bytes, "byte");
                return Err(Failure::File(anyhow!("there is no sound record in its {size}")));
            }
            None => {}
        }
        Ok(Report { damage: ranges.damage, unnamed: players.unnamed, ..report })
    }

    fn open(&self, path: &Path) -> Result<Ranges<indicatif::ProgressBarIter<File>>> {
        let metadata = path.metadata()?;
        anyhow::ensure!(metadata.is_file(), "it is not a regular file");
        Ok(Ranges::new(self.bar.wrap_read(File::open(path)?), metadata.len()))
    }

    fn producer(&self, instance: &InstanceId, surface: &Surface, first_record: &[u8]) -> Result<Producer> {
        let identity = [format!("{instance}\n{surface}\n").as_bytes(), first_record].concat();
        let hash = digest::digest(&digest::SHA256, &identity);
        let hex: String = hash.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        let id = BackfillId::new(&format!("import-{hex}"))?;
        let producer = Producer::new(self.server, id.producer_for(rand::random()))?
            .with_parameter("instance", instance.as_str())
            .with_parameter("backfill", id.as_str())
            .with_parameter("verbatim", "true")
            .with_patience(self.patience);
        Ok(if self.reached { producer.resuming(0) } else { producer })
    }
}

/// These ends have no number, since they would take the indexes of the records that the file has yet to gain.
/// To repeat one does nothing.
async fn end_sessions(producer: &mut Producer, players: &mut Players) -> Result<()> {
    let mut ends = players.ends().peekable();
    while ends.peek().is_some() {
        let mut batch = Batch::default();
        while !batch.is_full()
            && let Some(end) = ends.next()
        {
            batch.push(&end);
        }
        producer.deliver_whole(None, &batch).await?;
    }
    Ok(())
}

impl Report {
    fn add(&mut self, answer: Answer, mut is_position: Vec<bool>) {
        self.rejected += (answer.rejected.len() + answer.more_rejected) as u64;
        for rejection in answer.rejected {
            is_position.get_mut(rejection.index).into_iter().for_each(|counts| *counts = false);
            self.first_reason.get_or_insert(rejection.reason);
        }
        self.positions += is_position.into_iter().map(u64::from).sum::<u64>();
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
        if self.unnamed > 0 {
            let positions = count(self.unnamed, "position");
            remarks.push(format!("the file gives no name for {positions}; look for \"unknown player\""));
        }
        if let Some(reason) = &self.first_reason {
            remarks.push(format!("{} rejected, the first because {reason}", count(self.rejected, "event")));
        }
        remarks
    }
}
