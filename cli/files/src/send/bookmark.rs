//! Reads a growing file parcel by parcel, from a bookmark that can be saved.
//!
//! The bookmark is saved before each parcel is sent. After a crash it yields the same parcel under the same number,
//! which the server keeps once.

use std::{fs::File, io};

use anyhow::{Result, ensure};
use ring::digest;
use serde::{Deserialize, Serialize};
use spoor_client::producer::Producer;
use spoor_model::InstanceId;
use spoor_runtime::now_ms;

use super::{
    chart::Chart,
    parcel::Parcel,
    read::{Memory, Options, Reader, RowStart},
    source::{Excerpt, hex},
    stretch::{self, Stretch},
    timeline::{Anchors, Timeline},
};

/// This much of what lies before a place tells whether the file is still the same.
const FINGERPRINT_BYTES: u64 = 4096;

/// A place in a file, and what tells that the file is still the same up to there.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Checkpoint {
    place: RowStart,
    fingerprint: String,
}

fn fingerprint(file: &File, offset: u64) -> io::Result<String> {
    let mut piece = Excerpt::new(file, offset.saturating_sub(FINGERPRINT_BYTES)..offset);
    Ok(hex(digest::digest(&digest::SHA256, piece.chunk()?)))
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// A timeline, and the offset up to which it dates rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Dating {
    timeline: Timeline,
    until: u64,
}

/// How far a file has been sent.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bookmark {
    pub producer: String,
    pub sequence: u64,
    sent: Option<Checkpoint>,
    /// The end of a parcel that the server may or may not have.
    in_flight: Option<Checkpoint>,
    dating: Option<Dating>,
    /// What it takes to read on after `sent`.
    #[serde(default)]
    memory: Memory,
    /// The latest time that a row has been given. Later rows were written after it, whatever their ticks say.
    #[serde(default)]
    dated_to_ms: i64,
    /// What dates an action that is written a moment after the rows round it.
    #[serde(default)]
    anchors: Anchors,
    /// How much the file held when it was first seen. Nobody saw those rows being written, so they may be old.
    #[serde(default)]
    backlog: u64,
    /// What is known of the mod's terrain, once the file has had some.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<Chart>,
}

impl Bookmark {
    /// The start of a file. Without a timeline, whatever is found in the file ends at the time it was written.
    pub fn new(timeline: Option<Timeline>) -> Self {
        let dating = timeline.map(|timeline| Dating { timeline, until: u64::MAX });
        Self { producer: Producer::fresh_id("follow"), dating, ..Self::default() }
    }

    /// The same for a file that may hold rows already.
    pub fn with_backlog(self, file: &File) -> io::Result<Self> {
        Ok(Self { backlog: file.metadata()?.len(), ..self })
    }

    /// Whether `file` still holds what has been read from it.
    pub fn fits(&self, file: &File) -> io::Result<bool> {
        match self.in_flight.as_ref().or(self.sent.as_ref()) {
            Some(checkpoint) => Ok(fingerprint(file, checkpoint.place.offset)? == checkpoint.fingerprint),
            None => Ok(true),
        }
    }

    /// The start of the file that took this one's place. A timeline from `--start` goes on.
    pub fn restart(&mut self, file: &File) -> io::Result<()> {
        let timeline = self.dating.take().filter(|dating| dating.until == u64::MAX).map(|dating| dating.timeline);
        let (dated_to_ms, chart) = (self.dated_to_ms, self.chart.take());
        *self = Self { dated_to_ms, chart, ..Self::new(timeline).with_backlog(file)? };
        Ok(())
    }

    /// How much of the file has been delivered.
    pub fn sent_bytes(&self) -> u64 {
        self.sent.as_ref().map_or(0, |checkpoint| checkpoint.place.offset)
    }

    /// A time for events that go between the rows so far and those to come.
    pub fn date_insertion(&mut self, now_ms: i64) -> i64 {
        (self.dated_to_ms, self.anchors) = (self.dated_to_ms.max(now_ms), Anchors::default());
        self.dated_to_ms
    }

    /// The next complete rows, and the bookmark that holds once they are delivered. Save `self` before sending them.
    pub fn next(&mut self, file: &File, instance: InstanceId, options: &Options) -> Result<Option<(Parcel, Self)>> {
        let from = self.sent.as_ref().map_or(RowStart::default(), |checkpoint| checkpoint.place);
        let metadata = file.metadata()?;
        let length = metadata.len();
        if length <= from.offset {
            return Ok(None);
        }
        let unread = Stretch { file, options, from, to: length };
        if self.sent.is_none() && self.in_flight.is_none() {
            self.memory = unread.scan(Memory::default(), |_| Ok(true))?.into();
        }
        let mut dating = match self.dating.clone() {
            Some(dating) => dating,
            None => {
                // Each addition ends when it was written, so neither a pause nor a slow game makes the clock drift.
                let written_ms = stretch::written_ms(&metadata)?.max(self.dated_to_ms);
                let starting =
                    |start_ms| Timeline::new(start_ms, instance.clone()).in_order().after(&self.anchors, written_ms);
                let span_ms = unread.span_ms(self.memory.clone(), starting(0))?;
                let timeline = starting(written_ms - span_ms).estimated(from.offset < self.backlog);
                Dating { timeline: timeline.within(self.dated_to_ms, written_ms), until: length }
            }
        };
        let dating_before = dating.clone();
        let end = self.in_flight.as_ref().map_or(length.min(dating.until), |checkpoint| checkpoint.place.offset);

        let mut content = Excerpt::new(file, from.offset..end);
        let mut reader = Reader::new(options, self.memory.clone(), from);
        let mut parcel = Parcel::default();
        let (mut to, mut memory) = (from, self.memory.clone());
        // The end is never announced to the reader, so a line that is still being written waits for the next call.
        while !parcel.is_full()
            && let chunk @ [_, ..] = content.chunk()?
        {
            // Decoding changes the length of a text, so only line by line can a row's end be told in bytes.
            for line in chunk.split_inclusive(is_line_break) {
                reader.read(line, now_ms())?.into_iter().for_each(|row| parcel.add(row, Some(&mut dating.timeline)));
                if let Some(pause) = reader.pause().filter(|_| line.last().is_some_and(is_line_break)) {
                    (to, memory) = pause;
                }
            }
            ensure!(reader.can_resume(), "--follow takes no UTF-16, and JSON only with one event on each line");
        }
        let dating_goes_on = dating.until == u64::MAX || parcel.is_full() || end < length.min(dating.until);
        if to == from {
            self.dating.take_if(|_| !dating_goes_on);
            return Ok(None);
        }
        parcel.is_estimated &= from.offset < self.backlog;
        let checkpoint = Checkpoint { place: to, fingerprint: fingerprint(file, to.offset)? };
        (self.in_flight, self.dating) = (Some(checkpoint.clone()), Some(dating_before));
        let after = Self {
            producer: self.producer.clone(),
            sequence: self.sequence + parcel.batch.len() as u64,
            sent: Some(checkpoint),
            in_flight: None,
            memory,
            backlog: self.backlog,
            chart: self.chart.clone(),
            dated_to_ms: dating.timeline.window.map_or(self.dated_to_ms, |(_, to_ms)| to_ms),
            anchors: dating.timeline.anchors.clone(),
            dating: dating_goes_on.then_some(dating),
        };
        Ok(Some((parcel, after)))
    }
}

#[cfg(test)]
mod tests {
    use std::{io::Write, os::unix::fs::FileExt};

    use bytes::Bytes;

    use super::*;

    fn next(bookmark: &mut Bookmark, file: &File) -> Option<(Bytes, Option<u64>, Bookmark)> {
        let (parcel, after) = bookmark.next(file, InstanceId::new("7").unwrap(), &Options::default()).unwrap()?;
        let body = if parcel.batch.is_empty() { Bytes::new() } else { parcel.batch.body(0..parcel.batch.len()) };
        Some((body, parcel.batch.line(0), after))
    }

    /// Appends positions by player and tick, or actions for the player `actor`, as if at `written_ms`, and gives the times that they are sent with.
    fn append(bookmark: &mut Bookmark, mut file: &File, rows: &[(&str, u64)], written_ms: u64) -> Vec<i64> {
        for (player, tick) in rows {
            let action = if *player == "actor" { r#""type":"action","action":"mined","# } else { "" };
            writeln!(file, r#"{{{action}"playerId":"{player}","surface":"n","x":0,"y":0,"tick":{tick}}}"#).unwrap();
        }
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_millis(written_ms)).unwrap();
        let (body, _, after) = next(bookmark, file).unwrap();
        *bookmark = after;
        let events = serde_json::Deserializer::from_slice(&body).into_iter::<serde_json::Value>();
        events.map(|event| event.unwrap()["timeMs"].as_i64().unwrap()).collect()
    }

    #[test]
    fn ticks_are_dated_through_a_backlog_a_pause_and_reloads() {
        let (file, mut bookmark) = (tempfile::tempfile().unwrap(), Bookmark::new(None));
        let mut append = |rows: &[_], written_ms| append(&mut bookmark, &file, rows, written_ms);
        // In the backlog, somebody else is the first to join after a reload.
        assert_eq!(
            append(&[("a", 6000), ("a", 6060), ("b", 600), ("b", 660)], 100_000),
            [97_000, 98_000, 99_000, 100_000]
        );
        assert_eq!(append(&[("b", 675)], 100_250), [100_250]);
        assert_eq!(append(&[("b", 690), ("b", 705)], 200_000), [199_750, 200_000], "after a pause");
        assert_eq!(append(&[("b", 60)], 210_000), [210_000], "after an earlier save is loaded");
        assert_eq!(append(&[("b", 60), ("b", 3060), ("b", 6060)], 220_000), [210_000, 215_000, 220_000], "sped up");
    }

    #[test]
    fn an_action_that_is_written_late_is_dated_with_the_positions_at_its_tick() {
        let (file, mut bookmark) = (tempfile::tempfile().unwrap(), Bookmark::new(None));
        let mut append = |rows: &[_], written_ms| append(&mut bookmark, &file, rows, written_ms);
        assert_eq!(append(&[("a", 6000), ("a", 6060)], 100_000), [99_000, 100_000]);
        assert_eq!(append(&[("actor", 6006)], 100_100), [99_100]);
        assert_eq!(append(&[("actor", 6030), ("a", 6075), ("a", 6090)], 100_500), [99_500, 100_250, 100_500]);
        assert_eq!(append(&[("actor", 6120)], 200_000), [200_000], "after a pause");
    }

    #[test]
    fn a_table_keeps_its_header_across_a_restart_and_waits_for_a_closing_quote() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"note;player;surface;x;y;timeMs\n\"one\n").unwrap();
        let (body, _, bookmark) = next(&mut Bookmark::new(None), &file).unwrap();
        assert_eq!(body, "");
        file.write_all(b"two\";ada;n;1,5;2;1790000000007\n").unwrap();
        let mut saved = serde_json::from_slice(&serde_json::to_vec(&bookmark).unwrap()).unwrap();
        let (body, line, _) = next(&mut saved, &file).unwrap();
        assert_eq!(body, "{\"playerId\":\"ada\",\"surface\":\"n\",\"x\":1.5,\"y\":2.0,\"timeMs\":1790000000007}\n");
        assert_eq!(line, Some(2));
    }

    #[test]
    fn a_stored_bookmark_goes_on_in_a_table_of_any_code_page() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"player;surface;x;y\r\nZo\xEB;n;1.234;2\r\n").unwrap();
        let stored = r#"{"producer":"follow-1","sequence":5,"inFlight":null,"dating":null,"datedToMs":0,
            "sent":{"place":{"offset":19,"lines":1,"after_return":true},"fingerprint":""},
            "memory":{"habits":{"dateOrder":"None","decimal":{"For":"Comma"},"utf8":false},"form":{"Table":
                {"separator":59,"columns":[["player","Player"],["surface","Surface"],["x","X"],["y","Y"]]}}}}"#;
        let options = Options { western: true, ..Options::default() };
        let mut bookmark: Bookmark = serde_json::from_str(stored).unwrap();
        let (parcel, after) = bookmark.next(&file, InstanceId::new("7").unwrap(), &options).unwrap().unwrap();
        assert!(parcel.batch.body(0..1).starts_with(r#"{"playerId":"Zoë","surface":"n","x":1234.0,"#.as_bytes()));
        assert_eq!((parcel.batch.line(0), after.sequence), (Some(2), 6));
        assert_eq!(after.sent.unwrap().place.offset, file.metadata().unwrap().len());
    }

    #[test]
    fn a_line_waits_until_it_is_complete() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"{\"timeMs\":1700000000001}\r\n{\"timeMs\"").unwrap();
        let (body, _, mut bookmark) = next(&mut Bookmark::new(None), &file).unwrap();
        assert_eq!(body, "{\"timeMs\":1700000000001}\n");
        assert!(next(&mut bookmark, &file).is_none());
        file.write_all(b":1700000000002}\n").unwrap();
        let (body, line, bookmark) = next(&mut bookmark, &file).unwrap();
        assert_eq!((&body[..], line, bookmark.sequence), (&b"{\"timeMs\":1700000000002}\n"[..], Some(2), 2));
    }

    #[test]
    fn a_parcel_in_flight_is_repeated_exactly_although_the_file_has_grown() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"{\"tick\":1}\n").unwrap();
        let mut bookmark = Bookmark::new(None);
        let (first, ..) = next(&mut bookmark, &file).unwrap();
        file.write_all(b"{\"tick\":2}\n").unwrap();
        let mut saved = serde_json::from_slice(&serde_json::to_vec(&bookmark).unwrap()).unwrap();
        let (again, _, mut after) = next(&mut saved, &file).unwrap();
        assert_eq!(again, first);
        assert_eq!(next(&mut after, &file).unwrap().1, Some(2));
    }

    #[test]
    fn a_file_that_was_written_anew_is_noticed_even_if_it_is_longer() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"{\"tick\":1}\n").unwrap();
        let (.., bookmark) = next(&mut Bookmark::new(None), &file).unwrap();
        assert!(bookmark.fits(&file).unwrap());
        file.write_all_at(b"{\"tick\":2}\n{\"tick\":3}\n", 0).unwrap();
        assert!(!bookmark.fits(&file).unwrap());
    }
}
