//! `spoor files`: what has been sent or imported, and undoing it.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use reqwest::Method;
use spoor_api::backfills::{Backfill, BackfillState, Backfills, PATH};
use spoor_client::{
    history::{History, why_partial},
    output,
    server::Server,
};

use super::{
    table::{safe, table},
    wording,
};

/// The parts of one import follow each other more closely than this.
const BETWEEN_PARTS_MS: i64 = 60_000;

const PAGE: usize = 10_000;

/// The arguments of `spoor files`.
#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Take a file's paths and actions out of every answer, until it is sent again
    Undo {
        /// Its key or its name, as `spoor files` lists them
        #[arg(value_name = "KEY|NAME")]
        file: String,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Debug, clap::Args)]
struct Common {
    /// Print JSON, with an entry for each instance and each part of an import
    #[arg(long, value_parser = BoolishValueParser::new())]
    json: bool,
    #[command(flatten)]
    server: Server,
}

/// The backfills of one file, of which there is at least one.
type File<'a> = Vec<&'a Backfill>;

/// Lists the files, or undoes one.
pub async fn run(args: Args) -> Result<()> {
    let (wanted, Common { json, server }) = match args.command {
        Some(Command::Undo { file, common }) => (Some(file), common),
        None => (None, args.common),
    };
    let history = History::new(&server)?;
    let mut all: Backfills = history.whole(PATH, &[("limit", PAGE.to_string())]).await?;
    // One that was sent again meanwhile may be in two pages.
    all.backfills = all.backfills.into_iter().rev().unique_by(|backfill| backfill.key).collect();
    all.backfills.reverse();
    let files = files(&all.backfills);
    let Some(wanted) = wanted else {
        wording::warn_if_partial(&all.coverage);
        if json {
            return wording::json(&all);
        }
        output::result(listing(files.iter()));
        return Ok(());
    };

    ensure!(!all.coverage.partial, "nothing was undone, since the list is partial: {}", why_partial(&all.coverage));
    let (file, mut backfills) = (choose(&files, &wanted)?, Vec::new());
    for backfill in file {
        let path = format!("{PATH}/{}", backfill.key);
        let undone = history.call(Method::DELETE, &path, &[], None).await;
        backfills
            .push(undone.with_context(|| format!("it may be undone in part; run `spoor files undo {}`", file[0].key))?);
    }
    if json {
        return wording::json(&Backfills { backfills, coverage: all.coverage, next: None });
    }
    let (name, instances) = (safe(name(file[0])), safe(&instances(file)));
    output::result(format_args!("{name} no longer counts on instance {instances}. Sending it again brings it back."));
    Ok(())
}

fn name(backfill: &Backfill) -> &str {
    backfill.file_name.as_deref().unwrap_or(backfill.backfill_id.as_str())
}

fn instances(file: &File) -> String {
    file.iter().map(|backfill| backfill.instance_id.as_str()).sorted().dedup().join(", ")
}

/// A sent file has one id on all of its instances. An import has one for each part, and each ends later than the last.
fn files(backfills: &[Backfill]) -> Vec<File<'_>> {
    let (mut files, mut latest) = (Vec::<File>::new(), HashMap::new());
    for backfill in backfills {
        let id = backfill.backfill_id.as_str();
        let imported = backfill.file_name.as_deref().filter(|_| id.starts_with("import-"));
        let place = latest.entry(imported.ok_or(id)).or_insert(files.len());
        let goes_on = |file: &File| {
            let (first, last) = (file[0], file[file.len() - 1]);
            let is_next_part = first.from_ms != backfill.from_ms && last.to_ms < backfill.to_ms;
            imported.is_none() || is_next_part && backfill.sent_ms - last.sent_ms < BETWEEN_PARTS_MS
        };
        if !files.get(*place).is_some_and(goes_on) {
            *place = files.len();
            files.push(Vec::new());
        }
        files[*place].push(backfill);
    }
    files
}

/// A name means the one file of that name that is not undone yet.
fn choose<'a, 'b>(files: &'a [File<'b>], wanted: &str) -> Result<&'a File<'b>> {
    let is_it = |it: &&Backfill| it.key.to_string() == wanted || [name(it), it.backfill_id.as_str()].contains(&wanted);
    let is_its_path = |it: &&Backfill| wanted.rsplit('/').next() == it.file_name.as_deref();
    let named = files.iter().filter(|file| file.iter().any(|it| is_it(it) || is_its_path(it))).collect_vec();
    let left = named.iter().filter(|file| file.iter().any(|it| it.state != BackfillState::Undone)).collect_vec();
    match (&left[..], named.last()) {
        ([only], _) => Ok(only),
        ([], Some(undone)) => Ok(undone),
        ([], None) => bail!("no file has the key or the name {}\n{}", safe(wanted), listing(files.iter())),
        _ => bail!("several files are called {}; give one's key\n{}", safe(wanted), listing(named.into_iter())),
    }
}

fn listing<'a>(files: impl ExactSizeIterator<Item = &'a File<'a>>) -> String {
    if files.len() == 0 {
        return "No file has been sent or imported.".into();
    }
    let row = |file: &File| {
        let states = file.iter().map(|it| match it.state {
            BackfillState::Counts => "counts",
            BackfillState::Replaced => "replaced",
            BackfillState::Undone => "undone",
        });
        [
            file[0].key.to_string(),
            name(file[0]).into(),
            instances(file),
            wording::time(file.iter().map(|it| it.from_ms).fold(i64::MAX, i64::min)),
            wording::time(file.iter().map(|it| it.to_ms).fold(i64::MIN, i64::max)),
            wording::time(file.iter().map(|it| it.sent_ms).fold(i64::MIN, i64::max)),
            states.sorted().dedup().join(", partly "),
        ]
    };
    table(["KEY", "FILE", "INSTANCE", "FROM", "TO", "SENT", "STATE"], &[], files.map(row))
}

#[cfg(test)]
mod tests {
    use spoor_model::BackfillKey;

    use super::*;

    #[test]
    fn the_parts_of_an_import_are_one_file_and_another_export_is_another() {
        let part = |id: &str, from_ms| {
            let (backfill_id, instance_id) = (id.parse().unwrap(), "7".parse().unwrap());
            let (key, file_name) = (BackfillKey::of(&backfill_id, &instance_id), Some("7_nauvis.positions".into()));
            let state = BackfillState::Counts;
            Backfill { key, instance_id, backfill_id, file_name, sent_ms: 0, from_ms, to_ms: from_ms + 5, state }
        };
        let parts = [part("import-a", 0), part("import-b", 10), part("import-c", 0)];
        let files = files(&parts);
        assert_eq!(choose(&files, &parts[1].key.to_string()).unwrap(), &[&parts[0], &parts[1]]);
        let error = choose(&files, "old/7_nauvis.positions").unwrap_err().to_string();
        assert!(error.starts_with("several") && error.contains(&parts[2].key.to_string()), "{error}");
    }
}
