//! Turns input into events, in whatever form it was saved. Nothing here does I/O or reads a clock.
//!
//! `text` decodes the bytes, and a `format` cuts the text into records. Unless a record already is an event as the API
//! spells it, `respell` builds one from its values.

mod action;
mod advice;
mod column;
mod date;
mod field;
mod format;
mod habits;
mod number;
mod object;
mod player;
mod problem;
mod respell;
mod tag;
#[cfg(test)]
mod tests;
mod text;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use spoor_events::{Fault, Field, Validator};

use self::{
    column::Column,
    format::{Chosen, Found, Saved},
    habits::Notation,
    respell::Respeller,
    text::Text,
};
pub use self::{
    habits::{Habits, Options},
    problem::Problem,
    text::RowStart,
};
use super::candidate::{ACTION, Candidate, TAG};

/// How far a row may lie from the one before it, and still be taken to go on from it.
const ONWARD_MS: Range<i64> = -120_000..1_800_000;
/// So many positions without a wall time are searched for one.
const SEARCHED_ROWS: u32 = 100;

/// What a stretch of the input gives.
#[derive(Debug)]
pub enum Row {
    Candidate(Candidate),
    /// A line that holds no event, and why.
    Unreadable(u64, Problem),
    /// Something that was assumed, for the user to check.
    Remark(String),
    /// Why the positions that have no wall time may have one after all, and the flag that would find it.
    Undated(String),
    /// An event whose local time happens twice, as the clocks go back.
    Repeated(Box<Repeated>),
}

impl Row {
    /// The row as far as the rows before it settle it, for where there is no looking ahead.
    pub fn guessed(self) -> Self {
        let Self::Repeated(row) = self else { return self };
        let guess = row.guess;
        row.settle(guess)
    }
}

/// An event with two wall times to choose from.
#[derive(Debug)]
pub struct Repeated {
    pub earlier: Candidate,
    pub later_ms: i64,
    /// Whether the later one goes on from the row before it, if either does.
    guess: Option<bool>,
    line: u64,
    problem: Problem,
}

impl Repeated {
    pub fn settle(mut self, is_later: Option<bool>) -> Row {
        let Some(is_later) = is_later else { return Row::Unreadable(self.line, self.problem) };
        if is_later {
            self.earlier.move_to(self.later_ms);
        }
        Row::Candidate(self.earlier)
    }
}

/// What the rows so far have shown about the input. With a [`RowStart`], it lets another reader go on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    form: Saved,
    habits: Habits,
    #[serde(default)]
    last_ms: Option<i64>,
}

impl From<Habits> for Memory {
    /// For reading an input again from its start, so that late rows settle early ones.
    fn from(habits: Habits) -> Self {
        Self { form: Saved::Unknown, habits, last_ms: None }
    }
}

/// Give it bytes, and it gives the rows that they complete.
pub struct Reader {
    text: Text,
    format: Chosen,
    notation: Notation,
    /// The topics that have had their one remark.
    remarked: Vec<&'static str>,
    /// The last row's wall time.
    last_ms: Option<i64>,
    /// How many more positions are to be searched for a wall time.
    searches: u32,
}

impl Reader {
    /// For input that goes on from `place`.
    pub fn new(options: &Options, memory: Memory, place: RowStart) -> Self {
        let (text, format) = (Text::new(options.named_encoding(), place), Chosen::resume(memory.form));
        let searches = if options.columns.iter().any(Column::denies_time) { 0 } else { SEARCHED_ROWS };
        let notation = Notation::new(options, memory.habits);
        Self { text, format, notation, remarked: Vec::new(), last_ms: memory.last_ms, searches }
    }

    /// No bytes at all mean that the input has ended.
    pub fn read(&mut self, bytes: &[u8], now_ms: i64) -> Result<Vec<Row>, Problem> {
        let Self { text, format, notation, remarked, last_ms, searches } = self;
        text.push(bytes);
        let undecodable = text.has_replaced.then(|| notation.options.undecodable(text.encoding()));
        let (mut rows, mut validator, options) = (Vec::new(), Validator::new(now_ms), notation.options.clone());
        format.read(text, &options, &mut |line, record| {
            let record = match record {
                Ok(record) => record,
                Err(problem) => return rows.push(Row::Unreadable(line, problem)),
            };
            let mut respeller = Respeller::new(notation);
            let mut entry = entry(line, &record, &mut respeller, &mut validator, now_ms);
            if let Some(problem) = &undecodable {
                let is_damaged = |entry: &Candidate| entry.json.contains(char::REPLACEMENT_CHARACTER);
                if record.contains(char::REPLACEMENT_CHARACTER) || entry.iter().flatten().any(is_damaged) {
                    entry = Err(problem.clone());
                }
            }
            match entry.iter().flatten().next().map(|entry| &entry.facts) {
                Some(Ok(facts)) if *searches > 0 && facts.is_position() && facts.time_ms.is_none() => {
                    let advice = advice::undated(&values(&record), facts.tick.is_some(), &options, now_ms);
                    *searches = if advice.is_some() { 0 } else { *searches - 1 };
                    rows.extend(advice.map(|advice| Row::Undated(format!("line {line}: {advice}"))));
                }
                Some(Err(fault)) if !remarked.contains(&"flags") => {
                    let advice = advice::mending(fault, || values(&record), &options, now_ms);
                    respeller.remarks.extend(advice.map(|advice| ("flags", advice)));
                }
                _ => {}
            }
            for (topic, remark) in respeller.remarks {
                if !remarked.contains(&topic) {
                    remarked.push(topic);
                    rows.push(Row::Remark(format!("line {line}: {remark}")));
                }
            }
            match entry {
                Ok(entry) => rows.extend(entry.map(|entry| onward(line, entry, respeller.repeat, last_ms))),
                Err(problem) => rows.push(Row::Unreadable(line, problem)),
            }
        })?;
        Ok(rows)
    }

    /// Whether the input is of a kind in which another reader can go on after a row.
    pub fn can_resume(&self) -> bool {
        !matches!(self.format, Chosen::Json(_)) && self.text.encoding().is_ascii_compatible()
    }

    /// What another reader needs to go on after the bytes so far. Ask after a line break: `None` if it ends no row.
    pub fn pause(&self) -> Option<(RowStart, Memory)> {
        Some((self.text.place()?, Memory { form: self.format.save()?, habits: self.habits(), last_ms: self.last_ms }))
    }

    pub fn habits(&self) -> Habits {
        self.notation.habits
    }
}

/// The row of an event that follows one at `last_ms`, which it moves on.
fn onward(line: u64, entry: Candidate, repeat: Option<(i64, Problem)>, last_ms: &mut Option<i64>) -> Row {
    let (Some(earlier_ms), Some((later_ms, problem))) = (entry.time_ms(), repeat) else {
        *last_ms = entry.time_ms().or(*last_ms);
        return Row::Candidate(entry);
    };
    let goes_on = |time_ms: &i64| last_ms.is_some_and(|last_ms| ONWARD_MS.contains(&(time_ms - last_ms)));
    let time_ms = [earlier_ms, later_ms].into_iter().find(goes_on);
    *last_ms = time_ms.or(*last_ms);
    Row::Repeated(Repeated { earlier: entry, later_ms, guess: time_ms.map(|it| it == later_ms), line, problem }.into())
}

/// A record's columns or keys, with their values.
fn values(record: &Found) -> Vec<advice::Value> {
    match record {
        Found::Object(json, _) => object::values(json),
        Found::Cells { cells, .. } => cells.iter().map(|cell| (cell.name.into(), cell.text.into())).collect(),
        Found::Lacking(_) | Found::Remark(..) => Vec::new(),
    }
}

/// The event in a record, if it is meant as one.
fn entry(
    line: u64,
    record: &Found,
    respeller: &mut Respeller,
    validator: &mut Validator,
    now_ms: i64,
) -> Result<Option<Candidate>, Problem> {
    let options = &respeller.notation.options;
    match *record {
        Found::Lacking(ref values) => return Err(Problem::Ambiguous(advice::for_header(values, options, now_ms))),
        Found::Remark(topic, ref remark) => {
            respeller.remarks.push((topic, remark.clone()));
            return Ok(None);
        }
        Found::Cells { ref cells, point_is_usual } => respeller.set_cells(cells, point_is_usual)?,
        Found::Object(json, Some(event_type)) => {
            respeller.set_type(event_type)?;
            object::read(json, respeller)?;
        }
        Found::Object(json, None) if object::is_untyped_action(json) => {
            respeller.set_text(field::Field::Type, "type", ACTION)?;
            object::read(json, respeller)?;
        }
        Found::Object(json, None) if object::is_untyped_tag(json) => {
            respeller.set_text(field::Field::Type, "type", TAG)?;
            object::read(json, respeller)?;
        }
        Found::Object(json, None) => {
            let entry = Candidate::new(Some(line), json.into(), validator);
            let needs_respelling = match &entry.facts {
                _ if !options.columns.is_empty() => true,
                Err(Fault::Missing(Field::Player)) if options.player.is_some() => true,
                Ok(facts) => facts.has_other_keys && object::has_alias(json),
                // No spelling mends these, though the value may stand under another key.
                Err(Fault::Missing(Field::Player) | Fault::Name(..) | Fault::Layer(..)) => object::has_alias(json),
                Err(_) => true,
            };
            if !needs_respelling {
                return Ok(Some(entry));
            }
            object::read(json, respeller)?;
        }
    }
    Ok(Some(Candidate::new(Some(line), respeller.finish()?, validator)))
}
