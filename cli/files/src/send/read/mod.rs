//! Turns input into events, in whatever form it was saved. Nothing here does I/O or reads a clock.
//!
//! `text` decodes the bytes, and a `format` cuts the text into records. Unless a record already is an event as the API
//! spells it, `respell` builds one from its values.

mod date;
mod field;
mod format;
mod habits;
mod number;
mod object;
mod problem;
mod respell;
#[cfg(test)]
mod tests;
mod text;

use serde::{Deserialize, Serialize};
use spoor_events::{Fault, Field, Validator};

use self::{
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
use super::candidate::Candidate;

/// What a stretch of the input gives.
#[derive(Debug)]
pub enum Row {
    Candidate(Candidate),
    /// A line that holds no event, and why.
    Unreadable(u64, Problem),
    /// Something that was assumed, for the user to check.
    Remark(String),
}

/// What the rows so far have shown about the input. With a [`RowStart`], it lets another reader go on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    form: Saved,
    habits: Habits,
}

impl From<Habits> for Memory {
    /// For reading an input again from its start, so that late rows settle early ones.
    fn from(habits: Habits) -> Self {
        Self { form: Saved::Unknown, habits }
    }
}

/// Give it bytes, and it gives the rows that they complete.
pub struct Reader {
    text: Text,
    format: Chosen,
    notation: Notation,
    /// The topics that have had their one remark.
    remarked: Vec<&'static str>,
}

impl Reader {
    /// For input that goes on from `place`.
    pub fn new(options: &Options, memory: Memory, place: RowStart) -> Self {
        let (text, format) = (Text::new(options.named_encoding(), place), Chosen::resume(memory.form));
        Self { text, format, notation: Notation::new(options, memory.habits), remarked: Vec::new() }
    }

    /// No bytes at all mean that the input has ended.
    pub fn read(&mut self, bytes: &[u8], now_ms: i64) -> Result<Vec<Row>, Problem> {
        let Self { text, format, notation, remarked } = self;
        text.push(bytes);
        let undecodable = text.has_replaced.then(|| notation.options.undecodable(text.encoding()));
        let (mut rows, mut validator) = (Vec::new(), Validator::new(now_ms));
        format.read(text, &mut |line, record| {
            let mut respeller = Respeller::new(notation);
            let entry = record.and_then(|record| match &undecodable {
                Some(problem) if record.contains(char::REPLACEMENT_CHARACTER) => Err(problem.clone()),
                _ => entry(line, record, &mut respeller, &mut validator),
            });
            for (topic, remark) in respeller.remarks {
                if !remarked.contains(&topic) {
                    remarked.push(topic);
                    rows.push(Row::Remark(format!("line {line}: {remark}")));
                }
            }
            rows.extend(
                entry.transpose().map(|it| it.map_or_else(|problem| Row::Unreadable(line, problem), Row::Candidate)),
            );
        })?;
        Ok(rows)
    }

    /// Whether the input is of a kind in which another reader can go on after a row.
    pub fn can_resume(&self) -> bool {
        !matches!(self.format, Chosen::Json(_)) && self.text.encoding().is_ascii_compatible()
    }

    /// What another reader needs to go on after the bytes so far. Ask after a line break: `None` if it ends no row.
    pub fn pause(&self) -> Option<(RowStart, Memory)> {
        Some((self.text.place()?, Memory { form: self.format.save()?, habits: self.habits() }))
    }

    pub fn habits(&self) -> Habits {
        self.notation.habits
    }
}

/// The event in a record, if it is meant as one.
fn entry(
    line: u64,
    record: Found,
    respeller: &mut Respeller,
    validator: &mut Validator,
) -> Result<Option<Candidate>, Problem> {
    match record {
        Found::Remark(topic, remark) => {
            respeller.remarks.push((topic, remark));
            return Ok(None);
        }
        Found::Cells { cells, point_is_usual } => respeller.set_cells(&cells, point_is_usual)?,
        Found::Object(json, Some(event_type)) => {
            respeller.set_type(event_type)?;
            object::read(json, respeller)?;
        }
        Found::Object(json, None) => {
            let entry = Candidate::new(line, json.into(), validator);
            let needs_respelling = match &entry.facts {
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
    Ok(Some(Candidate::new(line, respeller.finish()?, validator)))
}
