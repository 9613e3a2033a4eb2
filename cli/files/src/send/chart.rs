//! The mod's file of terrain and tags. The mod can neither hear from Spoor nor tell that an older save was loaded, so
//! `--follow` notices both, and sends again what the file says that the save has.
//!
//! The mod names the *pass* of each row, which begins with the whole map, and numbers a pass's rows. The count is in
//! the save, so a number that comes again undoes the rows from that number on.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek},
    ops::Range,
    os::unix::fs::FileExt,
    path::Path,
};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use spoor_client::batch::Batch;

/// No row of the mod's is longer.
const LONGEST_ROW: u64 = 64 << 10;
/// The most chunks, tags and reloads that are held, as a few dozen bytes each.
const MOST_HELD: usize = 8_000_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pass {
    world_id: String,
    pass: u64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    world_id: String,
    pass: u64,
    serial: u64,
    surface: String,
    /// A chunk has none, and nor has the removal of all tags.
    tag_id: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
    #[serde(default)]
    removed: bool,
    /// The surface was deleted, cleared or renamed.
    #[serde(default)]
    gone: bool,
}

impl Row {
    fn of(line: &[u8]) -> Option<Self> {
        str::from_utf8(line)
            .ok()
            .filter(|line| line.contains("\"serial\""))
            .and_then(|it| serde_json::from_str(it).ok())
    }

    fn pass(&self) -> Pass {
        Pass { world_id: self.world_id.clone(), pass: self.pass }
    }
}

/// What a bookmark keeps of the file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chart {
    /// The last that the server has told.
    pub generation: Option<String>,
    /// Whether the [`Present`] has to be sent.
    pub is_due: bool,
    last: Option<(Pass, u64)>,
}

impl Chart {
    /// One that has seen no row yet.
    pub fn begun(generation: Option<String>) -> Self {
        Self { generation, ..Self::default() }
    }

    /// Follows the mod's rows in a batch. The first of them begins the chart.
    pub fn note(chart: &mut Option<Self>, batch: &Batch) {
        if batch.is_empty() {
            return;
        }
        for row in batch.body(0..batch.len()).split(|byte| *byte == b'\n').filter_map(Row::of) {
            let chart = chart.get_or_insert_default();
            let goes_on =
                |(pass, serial): &(Pass, u64)| *pass == row.pass() && row.serial.checked_sub(1) == Some(*serial);
            chart.is_due |= row.serial != 1 && !chart.last.as_ref().is_none_or(goes_on);
            chart.last = Some((row.pass(), row.serial));
        }
    }

    pub fn hear(&mut self, generation: String) {
        self.is_due |= self.generation.as_ref() != Some(&generation);
        self.generation = Some(generation);
    }
}

/// Whether the mod has said beside its file that terrain is off. What an admin then erases must stay erased.
pub fn is_off(file: &Path) -> bool {
    fs::read(file.with_extension("state")).is_ok_and(|state| state == b"off")
}

#[derive(Debug, Default)]
struct Surface {
    /// Whether `tags` are all that it has.
    knows_all_tags: bool,
    tags: BTreeMap<String, Range<u64>>,
    chunks: BTreeMap<(i32, i32), Range<u64>>,
}

#[derive(Debug)]
enum Item {
    RemoveTags(String),
    /// Where the row is.
    Row(Range<u64>),
}

/// What the game has at the end of a file: the latest row of each chunk and tag in the last pass.
#[derive(Debug)]
pub struct Present(std::vec::IntoIter<Item>);

impl Present {
    /// Reads the first `length` bytes, twice.
    pub fn of(file: &File, length: u64) -> Result<Self> {
        // For each pass, where its count fell back and to what. Only those that no later one undid are kept.
        let (mut reloads, mut last) = (BTreeMap::<_, (u64, Vec<(u64, u64)>)>::new(), None);
        let mut held = 0;
        each_row(file, length, |row, place| {
            let key = (row.world_id, row.pass);
            let (serial, falls) = reloads.entry(key.clone()).or_insert((u64::MAX, Vec::new()));
            if row.serial <= *serial {
                falls.retain(|(_, to)| *to < row.serial);
                falls.push((place.start, row.serial));
                held += 1;
            }
            (*serial, last) = (row.serial, Some(key));
            held
        })?;
        let Some((last, (_, falls))) = last.and_then(|last| reloads.remove_entry(&last)) else {
            return Ok(Self(Vec::new().into_iter()));
        };

        let (mut surfaces, mut tagged) = (BTreeMap::<String, Surface>::new(), BTreeSet::new());
        each_row(file, length, |row, place| {
            if row.world_id != last.0 {
                return held;
            }
            if row.tag_id.is_some() {
                held += usize::from(tagged.insert(row.surface.clone()));
            }
            let next_fall = falls.get(falls.partition_point(|(offset, _)| *offset <= place.start));
            if row.pass == last.1 && next_fall.is_none_or(|(_, to)| row.serial < *to) {
                held += usize::from(surfaces.entry(row.surface.clone()).or_default().take(row, place));
            }
            held
        })?;

        // A file that was rotated lacks the beginning of its pass, and so may lack tags that still exist.
        let is_whole = falls.first().is_some_and(|(_, serial)| *serial == 1);
        for name in tagged.into_iter().filter(|_| is_whole) {
            surfaces.entry(name).or_default().knows_all_tags = true;
        }
        let (mut items, mut chunks) = (Vec::new(), Vec::new());
        for (name, surface) in surfaces {
            items.extend(surface.knows_all_tags.then_some(Item::RemoveTags(name)));
            items.extend(surface.tags.into_values().map(Item::Row));
            chunks.extend(surface.chunks.into_values().map(Item::Row));
        }
        items.append(&mut chunks);
        Ok(Self(items.into_iter()))
    }

    /// The next of its events, dated `time_ms`.
    pub fn next_batch(&mut self, file: &File, time_ms: i64) -> Result<Option<Batch>> {
        let mut batch = Batch::default();
        while !batch.is_full()
            && let Some(item) = self.0.next()
        {
            match item {
                Item::RemoveTags(surface) => {
                    batch.push(
                        &json!({"type": "tag", "surface": surface, "removed": true, "all": true, "timeMs": time_ms}),
                    );
                }
                Item::Row(place) => {
                    let mut line = vec![0; (place.end - place.start) as usize];
                    file.read_exact_at(&mut line, place.start)?;
                    let mut event: Map<String, Value> = serde_json::from_slice(&line)?;
                    // With its old tick, it could be taken for a copy of the first delivery.
                    event.remove("tick");
                    event.insert("timeMs".into(), time_ms.into());
                    if event.contains_key("tagId") {
                        event.insert("existing".into(), true.into());
                    }
                    batch.push(&event);
                }
            }
        }
        Ok((!batch.is_empty()).then_some(batch))
    }
}

impl Surface {
    /// Returns whether the row is of a chunk or a tag that it did not have.
    fn take(&mut self, row: Row, place: Range<u64>) -> bool {
        match (row.tag_id, row.x.zip(row.y)) {
            (Some(id), _) if row.removed => _ = self.tags.remove(&id),
            (Some(id), _) => return self.tags.insert(id, place).is_none(),
            (None, _) if row.gone => *self = Self::default(),
            (None, _) if row.removed => (self.knows_all_tags, self.tags) = (true, BTreeMap::new()),
            (None, Some((x, y))) => return self.chunks.insert((x as i32, y as i32), place).is_none(),
            (None, None) => {}
        }
        false
    }
}

/// Gives `visit` each of the mod's rows with its place. It returns how many things it holds.
fn each_row(mut file: &File, length: u64, mut visit: impl FnMut(Row, Range<u64>) -> usize) -> Result<()> {
    file.seek(io::SeekFrom::Start(0))?;
    let (mut reader, mut line, mut offset) = (BufReader::new(file.take(length)), Vec::new(), 0);
    loop {
        line.clear();
        let place = offset..offset + (&mut reader).take(LONGEST_ROW).read_until(b'\n', &mut line)? as u64;
        if place.is_empty() {
            return Ok(());
        }
        offset = place.end;
        if let Some(row) = Row::of(&line) {
            ensure!(
                visit(row, place) <= MOST_HELD,
                "it has too much terrain to send again; empty it, and say /spoor-resend"
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn chunk(pass: u64, serial: u64, x: i32, colors: &str) -> Value {
        json!({"worldId": "w", "pass": pass, "serial": serial, "surface": "n", "x": x, "y": 0, "colors": colors})
    }

    fn tag(serial: u64, surface: &str, id: &str) -> Value {
        json!({"worldId": "w", "pass": 1, "serial": serial, "surface": surface, "tagId": id, "x": 0, "y": 0})
    }

    fn present(rows: &[Value]) -> Vec<String> {
        let mut file = tempfile::tempfile().unwrap();
        rows.iter().for_each(|row| writeln!(file, "{row}").unwrap());
        let mut present = Present::of(&file, file.metadata().unwrap().len()).unwrap();
        let Some(batch) = present.next_batch(&file, 9).unwrap() else { return Vec::new() };
        let name = |event: Value| match event["colors"].as_str().or(event["tagId"].as_str()) {
            Some(name) => name.to_owned(),
            None => format!("clear {}", event["surface"].as_str().unwrap()),
        };
        (0..batch.len()).map(|at| name(serde_json::from_slice(&batch.body(at..at + 1)).unwrap())).collect()
    }

    #[test]
    fn the_present_leaves_out_what_a_reload_undid() {
        let saved = [chunk(1, 1, 0, "old"), tag(2, "n", "mall")];
        let lost = [chunk(1, 3, 0, "lost"), tag(4, "moon", "base"), chunk(1, 5, 1, "lost"), chunk(1, 5, 2, "lost")];
        let rows = [&saved[..], &lost, &[chunk(1, 3, 3, "new")]].concat();
        assert_eq!(present(&rows), ["clear moon", "clear n", "mall", "old", "new"]);
        assert_eq!(present(&rows[1..]), ["mall", "new"], "a rotated file may lack tags");
    }

    #[test]
    fn the_present_has_nothing_of_another_pass_or_a_surface_that_is_gone() {
        assert_eq!(present(&[chunk(1, 1, 0, "red's"), chunk(7, 1, 1, "blue's")]), ["blue's"]);
        let gone = json!({"worldId": "w", "pass": 1, "serial": 2, "surface": "n", "removed": true, "gone": true});
        assert!(present(&[chunk(1, 1, 0, "old"), gone, json!({"serial": "other"})]).is_empty());
    }

    #[test]
    fn it_is_due_after_a_reload_and_in_a_new_generation() {
        let is_due = |rows: &[(u64, u64)], generation: &str| {
            let (mut chart, mut batch) = (Some(Chart::begun(Some("a".into()))), Batch::default());
            rows.iter().for_each(|(pass, serial)| batch.push(&chunk(*pass, *serial, 0, "")));
            Chart::note(&mut chart, &batch);
            let mut chart = chart.unwrap();
            chart.hear(generation.into());
            chart.is_due
        };
        assert!(!is_due(&[(1, 8), (1, 9), (2, 1), (2, 2)], "a"));
        assert!(is_due(&[(1, 8), (1, 8)], "a") && is_due(&[(2, 1), (1, 2)], "a") && is_due(&[], "b"));
    }
}
