//! Turns rows that are in order into those from which the server builds the paths that they mean.

use super::{legs::Legs, read::Row, spreading::Spreader};

pub struct Shaper {
    legs: Legs,
    spreader: Option<Spreader>,
}

impl Shaper {
    /// Unless positions `may_share_times`, it holds nothing back.
    pub fn new(may_share_times: bool) -> Self {
        Self { legs: Legs::default(), spreader: may_share_times.then(Spreader::default) }
    }

    pub fn add(&mut self, row: Row, out: &mut Vec<Row>) {
        let entry = match row.guessed() {
            Row::Candidate(entry) => entry,
            other => return out.push(other),
        };
        // What an export leaves out is exact, and must not be spread.
        out.extend(self.legs.before(&entry).into_iter().map(Row::Candidate));
        let Some(spreader) = &mut self.spreader else { return out.push(Row::Candidate(entry)) };
        let mut ready = Vec::new();
        spreader.add(entry, &mut ready);
        out.extend(ready.into_iter().map(Row::Candidate));
    }

    /// Gives up what it holds back.
    pub fn flush(&mut self, out: &mut Vec<Row>) {
        let mut ready = Vec::new();
        self.spreader.iter_mut().for_each(|spreader| spreader.flush(&mut ready));
        out.extend(ready.into_iter().map(Row::Candidate));
    }
}
