//! The formats, one to a file. The first line that belongs to one of them decides, once, for the whole input.

mod found;
mod game;
mod json;
mod ndjson;
mod table;

use serde::{Deserialize, Serialize};

pub use self::found::{Cell, Found};
use self::{
    found::{Emit, is_comment},
    json::Json,
    table::{Header, SEPARATORS, Table},
};
use super::{habits::Options, problem::Problem, text::Text};

/// The format of an input, as a bookmark keeps it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub enum Saved {
    #[default]
    Unknown,
    #[serde(rename = "Json")]
    Ndjson,
    GameOutput,
    Table(Header),
}

/// The format that reads an input.
pub enum Chosen {
    /// None so far.
    Unknown(Title),
    Ndjson,
    Json(Json),
    GameOutput,
    Table(Box<Table>),
}

/// The lines that no format has claimed.
#[derive(Default)]
pub struct Title {
    first: Option<u64>,
    /// The line that is most like a header, with the names in it and the values below them.
    header: Option<(u64, Vec<(String, String)>)>,
}

impl Title {
    fn add(&mut self, line: u64, text: &str) {
        self.first.get_or_insert(line);
        let split = |separator| Vec::from_iter(text.split(char::from(separator)).map(|it| it.trim_matches([' ', '"'])));
        let cells = SEPARATORS.into_iter().map(split).max_by_key(Vec::len).unwrap_or_default();
        let are_names = cells.iter().all(|cell| !cell.starts_with(|it: char| it.is_ascii_digit() || it == '-'));
        match &mut self.header {
            Some((above, values)) if *above + 1 == line && !are_names => {
                values.iter_mut().zip(cells).for_each(|((_, value), cell)| *value = cell.into());
            }
            header if are_names && cells.len() > header.as_ref().map_or(1, |(_, values)| values.len()) => {
                *header = Some((line, cells.into_iter().map(|name| (name.into(), String::new())).collect()));
            }
            _ => {}
        }
    }
}

impl Chosen {
    /// The format that begins with a line.
    fn by(line: &str, options: &Options) -> Option<Self> {
        match line.trim() {
            trimmed if json::begins(trimmed) => Some(Self::Json(Json::default())),
            trimmed if trimmed.starts_with('{') => Some(Self::Ndjson),
            trimmed if game::begins(trimmed) => Some(Self::GameOutput),
            _ => Header::find(line, options).map(|header| Self::resume(Saved::Table(header))),
        }
    }

    pub fn resume(saved: Saved) -> Self {
        match saved {
            Saved::Unknown => Self::Unknown(Title::default()),
            Saved::Ndjson => Self::Ndjson,
            Saved::GameOutput => Self::GameOutput,
            Saved::Table(header) => Self::Table(Table::new(header).into()),
        }
    }

    /// What it takes to go on from here, unless that is within a row or an array.
    pub fn save(&self) -> Option<Saved> {
        match self {
            Self::Unknown(_) => Some(Saved::Unknown),
            Self::Ndjson => Some(Saved::Ndjson),
            Self::Json(_) => None,
            Self::GameOutput => Some(Saved::GameOutput),
            Self::Table(table) => table.open.is_none().then(|| Saved::Table(table.header.clone())),
        }
    }

    /// Takes every complete row from `text`. It fails for input that is no text at all.
    pub fn read(&mut self, text: &mut Text, options: &Options, emit: Emit) -> Result<(), Problem> {
        match self {
            Self::Unknown(title) => {
                let Some(format) = choose(text, title, options, emit)? else { return Ok(()) };
                *self = format;
                return self.read(text, options, emit);
            }
            Self::Ndjson => ndjson::read(text, emit),
            Self::Json(json) => json.read(text, emit),
            Self::GameOutput => game::read(text, emit),
            Self::Table(table) => table.read(text, options, emit),
        }
        Ok(())
    }
}

/// Passes over a title, up to the line that begins a format.
fn choose(text: &mut Text, title: &mut Title, options: &Options, emit: Emit) -> Result<Option<Chosen>, Problem> {
    while let Some(line) = text.peek_line() {
        if line.contains('\0') {
            let advice = "save a workbook as CSV, unpack an archive, or add --encoding utf-16le or utf-16be";
            return Err(Problem::Bad(format!("it is not {} text; {advice}", text.encoding().name())));
        }
        if let Some(format) = Chosen::by(line, options) {
            let line = text.line_number();
            let remark = match (&format, title.first) {
                (Chosen::Table(table), _) => text.line().and(table.header.remark()),
                (Chosen::Ndjson, Some(first)) => {
                    Some(Found::Remark("title", format!("the text from line {first} up to here is taken as a title")))
                }
                _ => None,
            };
            remark.into_iter().for_each(|remark| emit(line, Ok(remark)));
            return Ok(Some(format));
        }
        let Some((line, row)) = text.line() else { break };
        match row.map(str::trim) {
            Ok(row) if row.is_empty() || is_comment(row) => {}
            Ok(row) if !(row.contains("\":") && row.ends_with('}')) => title.add(line, row),
            // An event that has lost its beginning is no title.
            row => emit(line, row.map(|row| Found::Object(row, None))),
        }
    }
    if let Some((line, values)) = title.header.take_if(|_| text.has_ended) {
        emit(line, Ok(Found::Lacking(values)));
    } else if let Some(line) = title.first.filter(|_| text.has_ended) {
        let reason = "this is not JSON or game output, and no line is a CSV header such as player,surface,x,y,time";
        emit(line, Err(Problem::Bad(reason.into())));
    }
    // An array may be all on one line, so it cannot wait for a line's end.
    Ok(text.rest().starts_with("[{").then(|| Chosen::Json(Json::default())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::send::read::text::{MAX_ROW_BYTES, RowStart};

    fn split_in_pieces(input: &[u8], size: usize) -> Vec<String> {
        let (mut text, mut format) = (Text::new(None, RowStart::default()), Chosen::Unknown(Title::default()));
        let mut found = Vec::new();
        for piece in input.chunks(size).chain([&[][..]]) {
            text.push(piece);
            let mut emit = |line, record: Result<Found, Problem>| {
                found.push(format!("{line} {}", if let Ok(Found::Object(json, _)) = record { json } else { "!" }));
            };
            format.read(&mut text, &Options::default(), &mut emit).unwrap();
            assert!(text.rest().len() <= MAX_ROW_BYTES);
        }
        found
    }

    /// Also checks that it makes no difference how the input arrives.
    fn split(input: &str) -> Vec<String> {
        let whole = split_in_pieces(input.as_bytes(), input.len().max(1));
        for size in 1..input.len() {
            assert_eq!(split_in_pieces(input.as_bytes(), size), whole, "in pieces of {size}");
        }
        whole
    }

    #[test]
    fn lines_may_be_blank_and_end_in_any_way() {
        assert_eq!(split("\u{feff}{\"a\":1}\r\n\r\n  {\"b\n\u{feff}{}"), ["1 {\"a\":1}", "3 {\"b", "4 {}"]);
        assert_eq!(split("{a\r\r\tb\t\rc"), ["1 {a", "3 b", "4 c"]);
        assert!(split("").is_empty() && split("\r\n").is_empty() && split("[]").is_empty());
    }

    #[test]
    fn an_array_gives_its_elements_whatever_their_strings_hold() {
        let rows = split("\u{feff}[\n {\"a\":\"}\\\",\\\\\"},\n 7, [1],{\"b\":\n[{}]}]\n");
        assert_eq!(rows, ["2 {\"a\":\"}\\\",\\\\\"}", "3 7", "3 [1]", "3 {\"b\":\n[{}]}"]);
    }

    #[test]
    fn indented_objects_are_rows_too() {
        assert_eq!(split("{\n\"a\":1\n}\n{\n}"), ["1 {\n\"a\":1\n}", "4 {\n}"]);
    }

    #[test]
    fn an_array_that_is_cut_short_is_reported_once() {
        assert_eq!(split("[{},"), ["1 {}", "1 !"]);
        assert_eq!(split("[{},{\"a"), ["1 {}", "1 {\"a"]);
    }

    #[test]
    fn an_oversized_row_costs_neither_memory_nor_its_neighbours() {
        let long = "x".repeat(3 * MAX_ROW_BYTES);
        for input in [format!("{{}}\n{long}\n{{}}\n"), format!("[{{}},\n{{\"{long}\":1}},\n{{}}]")] {
            assert_eq!(split_in_pieces(input.as_bytes(), 1 << 16), ["1 {}", "2 !", "3 {}"]);
        }
        assert_eq!(split_in_pieces(format!("{long}\n{{}}").as_bytes(), 1 << 16), ["1 !", "2 {}"]);
    }

    #[test]
    fn an_array_on_one_line_may_be_longer_than_a_row() {
        let input = format!("[{}]", format!("{{\"{}\":1}},", "x".repeat(1000)).repeat(3000));
        assert_eq!(split_in_pieces(input.as_bytes(), 1 << 16).len(), 3000);
    }

    #[test]
    fn an_array_may_follow_a_title_and_hold_comments() {
        assert_eq!(split("[Title]\n[\n// a, b\n{}]"), ["4 {}"]);
    }
}
