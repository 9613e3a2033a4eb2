//! Tells the user what became of each file, and sums it up.

use std::{fmt::Display, path::Path, process::ExitCode};

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use spoor_client::output::{self, count};

use super::upload::{Failure, Report};

/// The account of one run of `spoor import`.
pub struct Account<'a> {
    bar: &'a ProgressBar,
    totals: Totals,
    /// Whether something that was asked for is missing, though no file has failed.
    pub is_lacking: bool,
}

#[derive(Default)]
struct Totals {
    imported: u64,
    failed: u64,
    passed_over: u64,
    positions: u64,
    chunks: u64,
    tags: u64,
    skipped: u64,
    rejected: u64,
}

impl<'a> Account<'a> {
    pub fn new(bar: &'a ProgressBar) -> Self {
        Self { bar, totals: Totals::default(), is_lacking: false }
    }

    pub fn note(&self, line: impl Display) {
        self.bar.suspend(|| output::note(line));
    }

    /// For a file that is not meant to be imported.
    pub fn pass_over(&mut self, path: &Path, why: impl Display) {
        self.totals.passed_over += 1;
        self.note(format_args!("{}: passed over: {why}", path.display()));
    }

    /// For one that is meant to be, and cannot be.
    pub fn fail(&mut self, path: &Path, why: impl Display) {
        self.totals.failed += 1;
        self.note(format_args!("{}: not imported: {why:#}", path.display()));
    }

    /// Takes what became of a file that was to be sent. It fails if the server did.
    pub fn add(&mut self, path: &Path, outcome: Result<Report, Failure>) -> Result<()> {
        match outcome {
            Ok(report) => {
                let totals = &mut self.totals;
                totals.imported += 1;
                totals.positions += report.positions;
                totals.chunks += report.chunks;
                totals.tags += report.tags;
                totals.skipped += report.damage.bytes;
                totals.rejected += report.rejected;
                report.remarks().iter().for_each(|remark| self.note(format_args!("{}: {remark}", path.display())));
            }
            Err(Failure::File(error)) => self.fail(path, error),
            Err(Failure::Server(error)) => {
                bail!("{error:#}. The import stopped at {}, and is safe to run again", path.display())
            }
        }
        Ok(())
    }

    /// Prints the summary. A file that failed or an event that was rejected makes the command fail.
    pub fn finish(self) -> ExitCode {
        let Totals { imported, failed, passed_over, positions, chunks, tags, skipped, rejected } = self.totals;
        let kinds = [(positions, "position"), (chunks, "chunk"), (tags, "tag change")];
        let mut kinds = Vec::from_iter(kinds.into_iter().filter(|it| it.0 > 0).map(|(sum, noun)| count(sum, noun)));
        let last = kinds.pop().unwrap_or_else(|| count(0, "position"));
        let all = if kinds.is_empty() { last } else { format!("{} and {last}", kinds.join(", ")) };

        let mut summary = format!("Imported {all} from {}", count(imported, "file"));
        let losses = [(skipped, "byte", "skipped"), (rejected, "event", "rejected"), (failed, "file", "failed")];
        for (number, noun, fate) in losses.into_iter().filter(|(number, ..)| *number > 0) {
            summary += &format!("; {} {fate}", count(number, noun));
        }
        output::result(summary + ".");
        if passed_over > 0 {
            output::result(format_args!("Passed over {}.", count(passed_over, "file")));
        }
        if failed + rejected == 0 && !self.is_lacking { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
