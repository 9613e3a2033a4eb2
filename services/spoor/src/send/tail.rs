//! Reads a growing file parcel by parcel, from a bookmark that can be saved.
//!
//! The bookmark is saved before each parcel is sent. After a crash it yields the same parcel under the same number,
//! which the server keeps once.

use std::{fs::File, io};

use anyhow::{Result, ensure};
use ring::digest;
use serde::{Deserialize, Serialize};
use spoor_track::InstanceId;

use super::{
    parcel::Parcel,
    recording::start_for_end_at_last_write,
    rows::{Place, Rows},
    source::{Piece, hex},
    timeline::Timeline,
};
use crate::producer::Producer;

/// This much of what lies before a place tells whether the file is still the same.
const FINGERPRINT_BYTES: u64 = 4096;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Mark {
    place: Place,
    fingerprint: String,
}

fn fingerprint(file: &File, offset: u64) -> io::Result<String> {
    let mut piece = Piece::new(file, offset.saturating_sub(FINGERPRINT_BYTES)..offset);
    Ok(hex(digest::digest(&digest::SHA256, piece.chunk()?)))
}

/// A timeline, and the offset up to which it dates rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Dating {
    timeline: Timeline,
    until: u64,
}

/// How far a file has been sent.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bookmark {
    pub producer: String,
    pub sequence: u64,
    sent: Option<Mark>,
    /// The end of a parcel that the server may or may not have.
    in_flight: Option<Mark>,
    dating: Option<Dating>,
}

impl Bookmark {
    /// The start of a file. Without a timeline, whatever is found in the file ends at the time it was written.
    pub fn new(timeline: Option<Timeline>) -> Self {
        let dating = timeline.map(|timeline| Dating { timeline, until: u64::MAX });
        Self { producer: Producer::fresh_id("follow"), sequence: 0, sent: None, in_flight: None, dating }
    }

    /// Whether `file` still holds what has been read from it.
    pub fn fits(&self, file: &File) -> io::Result<bool> {
        match self.in_flight.as_ref().or(self.sent.as_ref()) {
            Some(mark) => Ok(fingerprint(file, mark.place.offset)? == mark.fingerprint),
            None => Ok(true),
        }
    }

    /// The start of the file that took this one's place. A timeline from `--start` goes on.
    pub fn restart(&mut self) {
        *self = Self::new(self.dating.take().filter(|dating| dating.until == u64::MAX).map(|dating| dating.timeline));
    }

    /// The next complete rows, and the bookmark that holds once they are delivered. Save `self` before sending them.
    pub fn next(&mut self, file: &File, instance: InstanceId) -> Result<Option<(Parcel, Self)>> {
        let from = self.sent.as_ref().map_or(Place::default(), |mark| mark.place);
        let length = file.metadata()?.len();
        if length <= from.offset {
            return Ok(None);
        }
        let mut dating = match self.dating.clone() {
            Some(dating) => dating,
            None => {
                let start_ms = start_for_end_at_last_write(file, from, length, instance.clone())?;
                Dating { timeline: Timeline::new(start_ms, instance), until: length }
            }
        };
        let dating_before = dating.clone();
        let end = self.in_flight.as_ref().map_or(length.min(dating.until), |mark| mark.place.offset);

        let mut content = Piece::new(file, from.offset..end);
        let mut rows = Rows::resuming(from);
        let mut parcel = Parcel::default();
        let mut to = from;
        // The end is never announced to `rows`, so a line that is still being written waits for the next call.
        while !parcel.is_full()
            && let chunk @ [_, ..] = content.chunk()?
        {
            rows.push(chunk);
            while let Some(row) = rows.next() {
                parcel.add(&row, Some(&mut dating.timeline));
                to = rows.place();
            }
            ensure!(!rows.spans_lines(), "--follow needs UTF-8 text with one event on each line");
        }
        let dating_goes_on = dating.until == u64::MAX || parcel.is_full() || end < length.min(dating.until);
        if to == from {
            self.dating.take_if(|_| !dating_goes_on);
            return Ok(None);
        }
        let mark = Mark { place: to, fingerprint: fingerprint(file, to.offset)? };
        (self.in_flight, self.dating) = (Some(mark.clone()), Some(dating_before));
        let after = Self {
            producer: self.producer.clone(),
            sequence: self.sequence + parcel.batch.len() as u64,
            sent: Some(mark),
            in_flight: None,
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
        let (parcel, after) = bookmark.next(file, InstanceId::new("7").unwrap()).unwrap()?;
        Some((parcel.batch.body(0..parcel.batch.len()), parcel.batch.line(0), after))
    }

    #[test]
    fn a_line_waits_until_it_is_complete() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"{\"timeMs\":1}\r\n{\"timeMs\"").unwrap();
        let (body, _, mut bookmark) = next(&mut Bookmark::new(None), &file).unwrap();
        assert_eq!(body, "{\"timeMs\":1}\n");
        assert!(next(&mut bookmark, &file).is_none());
        file.write_all(b":2}\n").unwrap();
        let (body, line, bookmark) = next(&mut bookmark, &file).unwrap();
        assert_eq!((&body[..], line, bookmark.sequence), (&b"{\"timeMs\":2}\n"[..], Some(2), 2));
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
