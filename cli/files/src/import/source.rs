//! Reads a file, a part at a time.

use std::{fs::File, path::Path};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressBarIter};
use spoor_client::output::count;
use spoor_model::{InstanceId, Surface};

use super::{
    events::Players,
    parts::{Divider, Part},
    ranges::Ranges,
};
use crate::{layout, tally::Tally};

pub struct Source {
    pub instance: InstanceId,
    pub surface: Surface,
    pub ranges: Ranges<ProgressBarIter<File>>,
    pub players: Players,
    /// `None` once the file is read.
    divider: Option<Divider>,
    has_records: bool,
}

impl Source {
    /// Reads its first `length` bytes, so that every reading sees the same while Clusterio is still appending.
    pub fn open(path: &Path, length: u64, bar: &ProgressBar) -> Result<Self> {
        let (instance, surface) = layout::place(&path.file_name().unwrap_or_default().to_string_lossy())?;
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        let (ranges, divider) = (Ranges::new(bar.wrap_read(File::open(path)?), length), Some(Divider::default()));
        Ok(Self { instance, surface, ranges, players: Players::default(), divider, has_records: false })
    }

    pub fn next_part(&mut self) -> Result<Option<Part>> {
        let Some(divider) = &mut self.divider else { return Ok(None) };
        // A range is far shorter than a part, so it completes at most one.
        let mut part = None;
        while part.is_none() {
            let goes_on = self.ranges.next(|record| {
                self.has_records = true;
                if let Some(completed) = self.players.step(record).and_then(|(name, step)| divider.push(name, step)) {
                    part = Some(completed);
                }
            });
            if !goes_on.context("cannot read it to the end")? {
                let damaged = self.ranges.damage.bytes;
                ensure!(self.has_records || damaged == 0, "there is no sound record in its {}", count(damaged, "byte"));
                return Ok(self.divider.take().map(|mut divider| divider.finish()));
            }
        }
        Ok(part)
    }

    /// Gives `take` the positions of each part.
    pub fn tally(mut self, mut take: impl FnMut(Tally)) -> Result<()> {
        while let Some(part) = self.next_part()? {
            let mut tally = Tally::default();
            let positions = part.steps().filter(|(_, step)| step.place.is_some());
            positions.for_each(|(name, step)| tally.add(self.instance.as_str(), name, step.time_ms));
            take(tally);
        }
        Ok(())
    }
}
