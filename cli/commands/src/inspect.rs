//! `spoor inspect`: a stored object as NDJSON. What is sound is printed before any damage is reported.

use std::{
    fs,
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use spoor_client::output::is_broken_pipe;
use spoor_datasets::Records;
use spoor_model::{InstanceId, Kind, PlayerId, Surface};
use spoor_paths::{
    EndReason, Piece, SessionId, positions,
    track::{self, Index},
};
use spoor_store::{Commit, DirectiveEntry, LogEntry, ZoneEntry, terrain::Atlas};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A .positions, .track or .records file, a commit, an atlas, a directive or a change of zones, told apart by
    /// content. `-` is standard input
    file: PathBuf,
}

/// A piece of a `.track` file, in the shape of a session from `/v1/paths`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PieceLine<'a> {
    session_id: SessionId,
    player_id: &'a PlayerId,
    instance_id: &'a InstanceId,
    surface: &'a Surface,
    kind: Kind,
    start_ms: i64,
    end_ms: Option<i64>,
    end_reason: Option<EndReason>,
    /// How many of the session's points lie in earlier pieces.
    offset: u64,
    legs: Vec<Vec<(i64, u64, f64, f64)>>,
}

impl<'a> PieceLine<'a> {
    fn new(index: &'a Index, piece: &'a Piece) -> Self {
        let legs = piece.legs.iter().map(|leg| leg.iter().map(|at| (at.time_ms, at.tick.get(), at.x, at.y)).collect());
        Self {
            session_id: piece.session.id,
            player_id: &piece.session.player,
            instance_id: &index.instance,
            surface: &index.surface,
            kind: piece.session.kind,
            start_ms: piece.session.start_ms,
            end_ms: piece.end.map(|end| end.time_ms),
            end_reason: piece.end.map(|end| end.reason),
            offset: piece.offset,
            legs: legs.collect(),
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let name = args.file.display();
    let object = read(&args.file).with_context(|| format!("cannot read {name}"))?;
    let mut out = BufWriter::new(io::stdout().lock());
    let printed = print(&object, &mut out);
    match out.flush().map_err(Into::into).and(printed) {
        Err(error) if is_broken_pipe(&error) => Ok(()),
        result => result.context(name.to_string()),
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    if path != Path::new("-") {
        return fs::read(path);
    }
    let mut object = Vec::new();
    io::stdin().read_to_end(&mut object)?;
    Ok(object)
}

fn print(object: &[u8], out: &mut impl Write) -> Result<()> {
    match object {
        _ if object.starts_with(track::MAGIC) => print_track(object, out),
        _ if object.starts_with(Records::MAGIC) => print_records(object, out),
        _ if object.starts_with(Commit::MAGIC) => {
            print_line(&Commit::decode(object).context("the commit at byte 0 cannot be read")?, out)
        }
        _ if object.starts_with(Atlas::MAGIC) => {
            print_line(&Atlas::decode(object).context("the atlas at byte 0 cannot be read")?, out)
        }
        _ if object.starts_with(DirectiveEntry::MAGIC) => {
            print_line(&DirectiveEntry::decode(object).context("the directive at byte 0 cannot be read")?, out)
        }
        _ if object.starts_with(ZoneEntry::MAGIC) => print_zones(object, out),
        // `.positions` has no magic number, but it starts with a record type.
        [] | [0..=2, ..] => positions::decode(object).try_for_each(|record| print_line(&record?, out)),
        _ => bail!("byte 0 starts neither a .positions file, a .track file, an atlas, a directive nor a commit"),
    }
}

fn print_line(line: &impl Serialize, out: &mut impl Write) -> Result<()> {
    serde_json::to_writer(&mut *out, line).map_err(io::Error::from)?;
    Ok(out.write_all(b"\n")?)
}

/// Its zones are shown as the API shows them, without their webhooks' URLs.
fn print_zones(object: &[u8], out: &mut impl Write) -> Result<()> {
    let entry = ZoneEntry::decode(object).context("the change of zones at byte 0 cannot be read")?;
    let mut line = serde_json::to_value(&entry)?;
    let shown = entry.change.put.iter().map(|zone| spoor_api::zones::Zone::from(&**zone));
    line["change"]["put"] = serde_json::to_value(Vec::from_iter(shown))?;
    print_line(&line, out)
}

/// Each block has a checksum of its own, so those after a damaged one are still printed.
fn print_track(object: &[u8], out: &mut impl Write) -> Result<()> {
    let index = Index::decode(object).context("the index at byte 0 cannot be read")?;
    let mut first_damage = None;
    for block in &index.blocks {
        let bytes = object.get(block.range.start as usize..block.range.end as usize);
        let bytes = bytes.ok_or_else(|| anyhow!("the file ends at byte {}", object.len()));
        match bytes.and_then(|bytes| Ok(block.decode(bytes)?)) {
            Ok(pieces) => pieces.iter().try_for_each(|piece| print_line(&PieceLine::new(&index, piece), out))?,
            Err(error) => {
                first_damage
                    .get_or_insert(error.context(format!("the block at byte {} is damaged", block.range.start)));
            }
        }
    }
    match first_damage {
        Some(error) => Err(error),
        None if index.object_bytes() < object.len() as u64 => {
            bail!("the file goes on after its last block, at byte {}", index.object_bytes())
        }
        None => Ok(()),
    }
}

/// The same for records, each as the event that was posted.
fn print_records(object: &[u8], out: &mut impl Write) -> Result<()> {
    let index = spoor_datasets::Index::decode(object).context("the index at byte 0 cannot be read")?;
    let mut first_damage = None;
    for block in &index.blocks {
        match block.within(object).and_then(|bytes| index.decode_block(block, bytes, |_, _, _| true)) {
            Ok(records) => {
                for record in &records {
                    print_line(&index.dataset.event(&index.instance, &index.surface, record)?, out)?;
                }
            }
            Err(error) => {
                first_damage.get_or_insert(anyhow!("the block at byte {} is damaged: {error}", block.range.start));
            }
        }
    }
    if index.object_bytes() < object.len() as u64 {
        first_damage.get_or_insert(anyhow!("the file goes on after its last block, at byte {}", index.object_bytes()));
    }
    first_damage.map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use spoor_model::{Point, Tick};
    use spoor_paths::{Rules, SessionInfo, positions::Record};

    use super::*;

    fn inspect(object: &[u8]) -> (Vec<String>, Option<String>) {
        let mut out = Vec::new();
        let error = print(object, &mut out).err().map(|error| format!("{error:#}"));
        (String::from_utf8(out).unwrap().lines().map(String::from).collect(), error)
    }

    #[test]
    fn the_records_before_a_torn_one_are_printed() {
        let file = positions::encode([
            Record::SessionStart { t_ms: 5, player_id: 1, name: "ada" },
            Record::SessionEnd { t_ms: 6, player_id: 1 },
        ]);
        let (lines, error) = inspect(&file[..file.len() - 1]);
        assert_eq!(lines, [r#"{"type":"sessionStart","tMs":5,"playerId":1,"name":"ada"}"#]);
        assert!(error.unwrap().contains("byte 11"));
    }

    #[test]
    fn a_damaged_block_costs_only_itself() {
        let session = SessionInfo {
            id: SessionId(1),
            player: "ada".parse().unwrap(),
            kind: Kind::Player,
            start_ms: 0,
            backfill: None,
        };
        let leg = (0..5000).map(|n| Point { time_ms: n, tick: Tick::saturating(n as u64), x: 1.0, y: 2.0 }).collect();
        let piece = Piece { session, offset: 0, end: None, grid: Rules::default().grid(), legs: vec![leg] };
        let mut object = track::encode(&"7".parse().unwrap(), &"nauvis".parse().unwrap(), &[piece]).unwrap();
        assert!(matches!(inspect(&object.bytes), (lines, None) if lines.len() == 2));

        let start = object.index.blocks[0].range.start as usize;
        object.bytes[start] ^= 1;
        let (lines, error) = inspect(&object.bytes);
        assert_eq!(lines.len(), 1);
        assert!(error.unwrap().contains(&format!("byte {start}")));
    }
}
