//! Delivers parcels, and tells the user what became of their rows.

use std::{
    collections::HashSet,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Result;
use jiff::tz::TimeZone;
use spoor_client::{output, producer::Producer};
use spoor_events::Validator;
use spoor_model::InstanceId;
use spoor_runtime::now_ms;

use super::{
    args::DEFAULT_INSTANCE, candidate::Candidate, parcel::Parcel, reading::Reading, source::Rows, timeline::Timeline,
};

/// Further rejections are only counted.
const LISTED_REJECTIONS: u64 = 100;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

/// The account of one run of `spoor send`.
pub struct Courier {
    /// What to call the input.
    name: String,
    accepted: u64,
    /// Those of the accepted rows that are actions.
    actions: u64,
    rejected: u64,
    /// Rows that a player's erasure keeps out. They are no fault of the file's.
    erased: u64,
    /// Whether rows without an instance are still worth a remark.
    mention_instance: bool,
    mention_clocks: bool,
    last_progress: Instant,
    /// What was read and how much of it was new, for the summary.
    pub report: Vec<String>,
    /// Collects the events that an erasure keeps out, if it is there.
    pub kept_out: Option<Reading>,
}

impl Courier {
    pub fn new(name: String, instance_given: bool) -> Self {
        Self {
            name,
            accepted: 0,
            actions: 0,
            rejected: 0,
            erased: 0,
            mention_instance: !instance_given,
            mention_clocks: true,
            last_progress: Instant::now(),
            report: Vec::new(),
            kept_out: None,
        }
    }

    /// Returns once every row is durable or has been reported.
    pub async fn deliver(&mut self, producer: &mut Producer, parcel: &Parcel) -> Result<()> {
        producer.estimated = parcel.is_estimated;
        producer.skipped += parcel.unreadable.len();
        let mut answer = producer.deliver(&parcel.batch).await?;
        self.remark_on(parcel);
        let indexes = answer.take_erased();
        if let Some(kept_out) = &mut self.kept_out {
            let mut validator = Validator::new(now_ms());
            for &index in indexes.iter().filter(|index| **index < parcel.batch.len()) {
                let json = String::from_utf8_lossy(&parcel.batch.body(index..index + 1)).trim_end().into();
                let entry = Candidate::new(parcel.batch.line(index), json, &mut validator);
                kept_out.add(&entry, entry.time_ms().unwrap_or_default());
            }
        }
        let refused = HashSet::<_>::from_iter(answer.rejected.iter().map(|it| it.index).chain(indexes.iter().copied()));
        self.actions += parcel.actions.iter().filter(|index| !refused.contains(*index)).count() as u64;
        let added = indexes.into_iter().filter(|index| parcel.batch.line(*index).is_none()).count();
        let erased = answer.erased.saturating_sub(added);
        if erased > 0 && self.erased == 0 {
            let advice = match parcel.is_estimated {
                true => "These rows may be from before that. If they are later play, give their date with --start",
                false => "If their rows are later play, the clock that dated them is slow",
            };
            output::note(format_args!("{}: a player has been erased, and is not stored again. {advice}.", self.name));
        }
        self.erased += erased as u64;

        // The events that were added to the input have no line, and are not the user's concern.
        let mut rejections = Vec::from_iter(parcel.unreadable.iter().map(|(line, reason)| (*line, reason)));
        rejections.extend(answer.rejected.iter().filter_map(|it| Some((parcel.batch.line(it.index)?, &it.reason))));
        rejections.sort();
        let rows =
            (0..parcel.batch.len()).filter_map(|index| parcel.batch.line(index)).count() + parcel.unreadable.len();
        self.accepted += rows.saturating_sub(rejections.len() + answer.more_rejected + erased) as u64;
        for (line, reason) in rejections {
            self.reject(line, reason);
        }
        self.rejected += answer.more_rejected as u64;

        if self.last_progress.elapsed() >= PROGRESS_INTERVAL {
            self.last_progress = Instant::now();
            output::note(format_args!("{} accepted and {} rejected so far", self.accepted, self.rejected));
        }
        Ok(())
    }

    /// `--check`: reads as sending would, validates as the server would, and prints a summary of its own.
    pub async fn check(mut self, mut input: Rows, mut timeline: Timeline, instance: InstanceId) -> Result<ExitCode> {
        let mut reading = Reading::new(instance);
        while let Some(rows) = input.recv().await {
            let mut parcel = Parcel::default();
            for row in rows? {
                let Some(entry) = parcel.read(row) else { continue };
                reading.add(&entry, timeline.date(&entry));
                let Some(line) = entry.line else { continue };
                self.actions += u64::from(entry.is_action());
                match entry.facts {
                    Ok(_) => self.accepted += 1,
                    Err(fault) => parcel.unreadable.push((line, fault.to_string())),
                }
            }
            self.remark_on(&parcel);
            parcel.unreadable.iter().for_each(|(line, reason)| self.reject(*line, reason));
        }
        let (sound, Self { name, rejected, .. }) = (self.accepted_in_words(), self);
        output::result(format_args!("{name}: {sound} would be sent, {rejected} rejected. Nothing was sent"));
        let zone = TimeZone::system();
        reading.tally.describe(&zone).into_iter().chain(reading.describe_actions(&zone)).for_each(output::result);
        Ok(if rejected == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn accepted_in_words(&self) -> String {
        let actions = (self.actions > 0).then(|| format!(" (with {})", output::count(self.actions, "action")));
        output::count(self.accepted, "event") + &actions.unwrap_or_default()
    }

    fn reject(&mut self, line: u64, reason: &str) {
        if self.rejected < LISTED_REJECTIONS {
            output::note(format_args!("{}: line {line}: {reason}", self.name));
        } else if self.rejected == LISTED_REJECTIONS {
            output::note(format_args!("{}: further rejected rows are counted but not listed", self.name));
        }
        self.rejected += 1;
    }

    fn remark_on(&mut self, parcel: &Parcel) {
        for remark in &parcel.remarks {
            output::note(format_args!("{}: {remark}", self.name));
        }
        if parcel.lacks_instance && std::mem::take(&mut self.mention_instance) {
            output::note(format_args!(
                "Rows that name no instance go to the instance \"{DEFAULT_INSTANCE}\". Choose another with --instance."
            ));
        }
        if parcel.lacks_clocks && std::mem::take(&mut self.mention_clocks) {
            output::note("Some positions have no timeMs, tick or sec, so they share the time of the row before them.");
        }
    }

    /// Prints the summary. Any rejected row makes the command fail.
    pub fn finish(self) -> ExitCode {
        let (accepted, Self { name, rejected, erased, report, .. }) = (self.accepted_in_words(), self);
        output::result(format_args!("{name}: {accepted} accepted, {rejected} rejected"));
        report.iter().for_each(output::result);
        if erased > 0 {
            let rows = output::count(erased, "row");
            output::result(format_args!("{rows} not stored, because a player's erasure covers them."));
        }
        if rejected == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
