//! CSV, with any of the usual separators.

use std::{
    io::{Cursor, SeekFrom},
    iter,
};

use csv::{Position, ReaderBuilder, StringRecord};
use serde::{Deserialize, Serialize};
use spoor_model::EventType;

use super::found::{Cell, Emit, Found, is_comment};
use crate::send::read::{
    action,
    column::Column,
    field::{Field, layer_named, leg_key},
    habits::Options,
    player,
    problem::Problem,
    text::Text,
};
use crate::send::{
    candidate::{ACTION, TAG},
    read::tag,
};

pub const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// A quote that stays open for longer is taken to be a mistake.
const MAX_RECORD_BYTES: usize = 64 << 10;
/// What makes a spreadsheet run a cell, unless an apostrophe comes first.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// The line that names the columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    separator: u8,
    columns: Vec<(String, Option<Field>)>,
}

impl Header {
    /// The header that `line` is, if it names both coordinates. Its separator is the one that makes it do so, which
    /// leaves a `sep=` line with nothing to add.
    pub fn find(line: &str, options: &Options) -> Option<Self> {
        SEPARATORS.into_iter().find_map(|separator| {
            // Building a parser takes far longer than this look.
            line.split(char::from(separator)).find(|name| options.field(name) == Some(Field::X))?;
            let names = Parser::new(separator).parse(line)?;
            let columns = names.iter().map(|name| (name.to_owned(), options.field(name))).collect();
            Some(Self { separator, columns }).filter(|header| header.has(Field::X) && header.has(Field::Y))
        })
    }

    fn has(&self, field: Field) -> bool {
        self.columns.iter().any(|(_, column)| *column == Some(field))
    }

    /// Whether some rows may be chunks.
    fn has_chunks(&self) -> bool {
        self.columns.iter().any(|(name, _)| layer_named(name) == Some("colors"))
            && (self.has(Field::Type) || !self.has(Field::Player))
    }

    /// Whether some rows may be actions.
    fn has_actions(&self) -> bool {
        let mut names = self.columns.iter().filter(|(_, field)| field.is_none()).map(|(name, _)| name.as_str());
        match self.has(Field::Type) {
            true => names.any(|name| action::column_named(name) == Some("action")),
            false => action::is_implied_by(names),
        }
    }

    /// Whether some rows may be tags.
    fn has_tags(&self) -> bool {
        tag::is_implied_by(self.columns.iter().filter(|(_, field)| field.is_none()).map(|(name, _)| name.as_str()))
    }

    /// Names the columns that no field takes, so that a misspelled one is noticed.
    pub fn remark(&self) -> Option<Found<'static>> {
        let ignored = self.columns.iter().filter(|(name, field)| field.is_none() && !name.is_empty());
        let ignored = ignored.filter(|(name, _)| !self.has_chunks() || layer_named(name).is_none());
        let ignored = ignored.filter(|(name, _)| !self.has_actions() || action::column_named(name).is_none());
        let ignored = ignored.filter(|(name, _)| !self.has_tags() || tag::column_named(name).is_none());
        let has_legs = self.columns.iter().filter(|(name, _)| leg_key(name).is_some()).count() == 2;
        let ignored = ignored.filter(|(name, _)| !(has_legs && leg_key(name).is_some()));
        let ignored = ignored.filter(|(name, _)| !(self.has(Field::Player) && player::is_name_column(name)));
        let names = Vec::from_iter(ignored.map(|(name, _)| format!("{name:?}")));
        (!names.is_empty())
            .then(|| Found::Remark("columns", format!("these columns are ignored: {}", names.join(", "))))
    }

    fn record<'a>(&'a self, row: &'a StringRecord, options: &Options) -> Result<Found<'a>, Problem> {
        let is_there = |column: &Column| self.columns.iter().any(|(name, _)| column.is_named(name));
        if !(self.has(Field::Player) || options.player.is_some() || self.has_chunks() || self.has_tags())
            || !(self.has(Field::Surface) || options.surface.is_some())
            || !options.columns.iter().all(|column| column.header.is_empty() || is_there(column))
        {
            let texts = row.iter().chain(iter::repeat("")).map(|text| text.trim().to_owned());
            return Ok(Found::Lacking(self.columns.iter().map(|(name, _)| name.clone()).zip(texts).collect()));
        }
        self.check_width(row)?;
        let cells =
            self.columns.iter().zip(row).filter(|((name, _), text)| !text.is_empty() || leg_key(name) == Some("leg"));
        let cells = cells.map(|((name, field), text)| {
            let is_name = field.map_or_else(|| text.trim() != text && action::is_name_column(name), Field::is_name);
            Cell { name, field: *field, text: unguarded(if is_name { text } else { text.trim() }) }
        });
        let mut cells = Vec::from_iter(cells);
        // In a table with colors and no players, every row is a chunk.
        if !self.has(Field::Player) && !self.has(Field::Type) && self.has_chunks() {
            cells.push(Cell { name: Field::Type.key(), field: Some(Field::Type), text: EventType::Chunk.name() });
        }
        let names_action = |cell: &Cell| cell.field.is_none() && action::column_named(cell.name) == Some("action");
        if !self.has(Field::Type) && self.has_actions() && cells.iter().any(names_action) {
            cells.push(Cell { name: Field::Type.key(), field: Some(Field::Type), text: ACTION });
        } else if !self.has(Field::Type)
            && cells.iter().any(|cell| cell.field.is_none() && tag::column_named(cell.name) == Some("tagId"))
            && self.has_tags()
        {
            cells.push(Cell { name: Field::Type.key(), field: Some(Field::Type), text: TAG });
        }
        // Semicolons come from places where `1.234` may be over a thousand.
        Ok(Found::Cells { cells, point_is_usual: self.separator != b';' })
    }

    /// Cells that have slipped would otherwise be read as their neighbours.
    fn check_width(&self, row: &StringRecord) -> Result<(), Problem> {
        let (cells, columns) = (row.len(), self.columns.len());
        let named = self.columns.iter().rposition(|(name, _)| !name.is_empty()).map_or(0, |last| last + 1);
        let hint = if cells > columns && row.iter().skip(named).any(|cell| !cell.is_empty()) {
            "; a value that holds the separator, such as a decimal comma, needs quotes"
        } else if self.lacks_cells(row) {
            ""
        } else {
            return Ok(());
        };
        Err(Problem::Bad(format!("the header has {columns} cells, and this row has {cells}{hint}")))
    }

    fn lacks_cells(&self, row: &StringRecord) -> bool {
        self.columns.iter().skip(row.len()).any(|(_, field)| field.is_some())
    }

    /// Whether the cells under `x` and `y` could be coordinates, which those of a repeated header or a note cannot.
    fn has_coordinates(&self, row: &StringRecord) -> bool {
        let mut coordinates =
            self.columns.iter().zip(row).filter(|((_, it), _)| matches!(it, Some(Field::X | Field::Y)));
        !self.lacks_cells(row)
            && coordinates.all(|((name, _), cell)| {
                cell.is_empty() || (cell.contains(char::is_numeric) && Field::named(cell).is_none() && cell != name)
            })
    }

    /// Whether a trimmed line is blank or a comment. A name may start like a comment, so a whole row is worth a remark.
    fn is_filler(&self, line: u64, text: &str, emit: Emit) -> bool {
        if !is_comment(text) {
            return text.is_empty() || (text.starts_with("sep=") && text.len() <= 5);
        }
        let Self { separator, columns } = self;
        if !columns[0].1.is_none_or(Field::is_name) || text.split(char::from(*separator)).count() < columns.len() {
            return true;
        }
        let has_space = text.starts_with("# ") || text.starts_with("// ");
        let (topic, remark) = match has_space {
            true => ("comment", "this is passed over as a comment; if it is a row, quote its first cell"),
            false => ("row", "this is read as a row; if it is a comment, put a space after its mark"),
        };
        emit(line, Ok(Found::Remark(topic, remark.into())));
        has_space
    }
}

/// Gives the `csv` crate one row at a time, so that a row with a stray quote can be given up and the next one read.
struct Parser {
    separator: u8,
    reader: csv::Reader<Cursor<Vec<u8>>>,
}

impl Parser {
    fn new(separator: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).flexible(true).from_reader(Cursor::default());
        Self { separator, reader }
    }

    /// The cells of a row, unless it ends within quotes.
    fn parse(&mut self, row: &str) -> Option<StringRecord> {
        // Spaces around a cell are padding, and would hide its opening quote from the parser. Those in quotes stay.
        let (input, mut in_quotes) = (self.reader.get_mut().get_mut(), false);
        input.clear();
        for byte in row.bytes().chain(*b"\n\n") {
            in_quotes ^= byte == b'"';
            if !in_quotes && (byte == self.separator || byte == b'\n') {
                while input.pop_if(|last| *last == b' ').is_some() {}
            }
            if byte != b' ' || in_quotes || input.last().is_some_and(|last| *last != self.separator) {
                input.push(byte);
            }
        }
        let (length, mut cells) = (input.len(), StringRecord::with_capacity(row.len(), 16));
        self.reader.seek_raw(SeekFrom::Start(0), Position::new()).ok()?;
        self.reader.read_record(&mut cells).ok()?;
        // A row ends at the first of the two line breaks. Only an open quote takes in the second.
        (self.reader.position().byte() < length as u64).then_some(cells)
    }
}

/// A header and the rows below it.
pub struct Table {
    pub header: Header,
    parser: Parser,
    /// The first line and the text of a row that is waiting for a closing quote.
    pub open: Option<(u64, String)>,
}

impl Table {
    pub fn new(header: Header) -> Self {
        Self { parser: Parser::new(header.separator), header, open: None }
    }

    pub fn read(&mut self, text: &mut Text, options: &Options, emit: Emit) {
        while let Some((line, row)) = text.line() {
            match row {
                Ok(row) => self.read_line(line, row, options, emit),
                Err(problem) => emit(line, Err(problem)),
            }
        }
        if let Some((line, _)) = self.open.take_if(|_| text.has_ended) {
            emit(line, Err(Problem::Bad("a quote is never closed".into())));
        }
    }

    fn read_line(&mut self, line: u64, text: &str, options: &Options, emit: Emit) {
        if let Some((first, above)) = self.open.take() {
            // A line that is a row by itself shows the quote above it to be a stray one. With an odd quote of its own
            // it may be the true end of the cell.
            let alone = self.parser.parse(text).filter(|_| text.matches('"').count().is_multiple_of(2));
            if !alone.is_some_and(|row| self.header.has_coordinates(&row)) {
                return self.read_row(first, &format!("{above}\n{text}"), options, emit);
            }
            emit(first, Err(Problem::Bad(format!("a quote is not closed before the next row, on line {line}"))));
        }
        if !self.header.is_filler(line, text.trim(), emit) {
            self.read_row(line, text, options, emit);
        }
    }

    fn read_row(&mut self, line: u64, text: &str, options: &Options, emit: Emit) {
        match self.parser.parse(text) {
            None if text.len() <= MAX_RECORD_BYTES => self.open = Some((line, text.to_owned())),
            None => emit(line, Err(Problem::Bad("a quote is not closed within 64 KiB".into()))),
            Some(row) if row.iter().all(str::is_empty) => {}
            // Files that were joined together have a header each.
            Some(row) => match (!self.header.has_coordinates(&row)).then(|| Header::find(text, options)).flatten() {
                Some(header) => {
                    header.remark().into_iter().for_each(|remark| emit(line, Ok(remark)));
                    *self = Self::new(header);
                }
                None => emit(line, self.header.record(&row, options)),
            },
        }
    }
}

/// A cell without the apostrophe that keeps a spreadsheet from running it. Only one goes, so a name can
/// keep its own.
fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|rest| rest.trim_start_matches('\'').trim_start().starts_with(FORMULA_STARTS))
        .unwrap_or(cell)
}
