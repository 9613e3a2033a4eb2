//! Cuts a stream of bytes into rows: the lines of NDJSON, or the elements of a JSON array. It does no I/O, and holds
//! no more than one row besides the bytes that it was last given.

/// A longer row is skipped. The largest real event is a chunk of terrain, at a few KiB.
const MAX_ROW_BYTES: usize = 1 << 20;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The text of one event, not yet checked.
#[derive(Debug)]
pub struct Row<'a> {
    /// The line that it starts on, from 1.
    pub line: u64,
    pub text: Result<&'a [u8], &'static str>,
}

/// A place between two rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Place {
    /// The bytes before it.
    pub offset: u64,
    /// The line breaks before it.
    pub lines: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Layout {
    #[default]
    Undecided,
    /// One row per line, so that a broken row cannot swallow the next.
    Lines,
    /// An array, or indented objects.
    Values,
    Unreadable,
}

/// How far the scan for the end of a JSON value has come.
#[derive(Debug, Default)]
struct Nesting {
    depth: u64,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    /// The index just past the value, if it ends within `bytes`.
    fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        for (index, &byte) in bytes.iter().enumerate() {
            if self.in_string {
                // No string holds a line break, so one marks a missing quote.
                self.in_string = byte != b'\n' && (self.escaped || byte != b'"');
                self.escaped = self.in_string && !self.escaped && byte == b'\\';
                continue;
            }
            match (byte, self.depth) {
                (b'"', _) => self.in_string = true,
                (b'{' | b'[', _) => self.depth += 1,
                (b',' | b']' | b'\n', 0) => return Some(index),
                (b'}' | b']', 1) => return Some(index + 1),
                (b'}' | b']', 2..) => self.depth -= 1,
                _ => {}
            }
        }
        None
    }
}

/// Give it bytes with [`push`](Self::push), and take the rows that they complete with [`next`](Self::next).
#[derive(Debug, Default)]
pub struct Rows {
    buffer: Vec<u8>,
    /// Where the current row starts in `buffer`.
    start: usize,
    /// How much of the current row has been scanned.
    scanned: usize,
    /// Where `start` is in the input.
    place: Place,
    /// The line of a row that grew too long, and whose beginning has been dropped.
    oversized: Option<u64>,
    layout: Layout,
    nesting: Nesting,
    in_array: bool,
    finished: bool,
}

impl Rows {
    /// For input that goes on from `place`.
    pub fn resuming(place: Place) -> Self {
        Self { place, layout: if place.offset == 0 { Layout::Undecided } else { Layout::Lines }, ..Self::default() }
    }

    /// Whether the input has turned out to be something other than one row per line.
    pub fn spans_lines(&self) -> bool {
        matches!(self.layout, Layout::Values | Layout::Unreadable)
    }

    /// The place after the row that was last returned.
    pub fn place(&self) -> Place {
        self.place
    }

    /// Adds bytes. None at all mean that the input has ended.
    pub fn push(&mut self, bytes: &[u8]) {
        self.finished = bytes.is_empty();
        self.buffer.drain(..std::mem::take(&mut self.start));
        if self.layout != Layout::Unreadable {
            self.buffer.extend_from_slice(bytes);
        }
    }

    /// The next complete row.
    pub fn next(&mut self) -> Option<Row<'_>> {
        if self.layout == Layout::Undecided {
            self.choose_layout()?;
            if self.layout == Layout::Unreadable {
                return Some(Row {
                    line: 1,
                    text: Err("the file is UTF-16, compressed or binary; it must be UTF-8 text"),
                });
            }
        }
        if self.layout == Layout::Unreadable {
            return None;
        }
        if self.scanned == 0 && self.oversized.is_none() {
            self.skip_separators();
        }
        let line = self.oversized.unwrap_or(self.place.lines + 1);
        let rest = &self.buffer[self.start..];
        if rest.is_empty() && self.oversized.is_none() {
            let unclosed = self.finished && std::mem::take(&mut self.in_array);
            return unclosed
                .then_some(Row { line, text: Err("the array is not closed, so the file may be cut short") });
        }
        let end = match self.layout {
            Layout::Lines => memchr::memchr2(b'\n', b'\r', &rest[self.scanned..]).map(|index| index + 1),
            _ => self.nesting.find_end(&rest[self.scanned..]),
        };
        let Some(length) = end.map(|end| self.scanned + end).or(self.finished.then_some(rest.len())) else {
            self.scanned = rest.len();
            if self.scanned > MAX_ROW_BYTES {
                self.oversized = Some(line);
                self.consume(self.scanned);
            }
            return None;
        };
        let start = self.start;
        self.consume(length);
        self.nesting = Nesting::default();
        self.in_array &= end.is_some();
        if self.oversized.take().is_some() || length > MAX_ROW_BYTES {
            return Some(Row { line, text: Err("an event must be at most 1 MiB long") });
        }
        Some(Row { line, text: Ok(self.buffer[start..self.start].trim_ascii_end()) })
    }

    fn consume(&mut self, length: usize) {
        self.place.lines += memchr::memchr_iter(b'\n', &self.buffer[self.start..][..length]).count() as u64;
        self.place.offset += length as u64;
        self.start += length;
        self.scanned = 0;
    }

    /// `None` while there are too few bytes to tell.
    fn choose_layout(&mut self) -> Option<()> {
        self.skip_separators();
        self.layout = match &self.buffer[self.start..] {
            [] | [_] | [0xEF, 0xBB] if !self.finished => return None,
            [b'[', ..] | [b'{', b'\r' | b'\n', ..] => Layout::Values,
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0x1F, 0x8B, ..] | [0x28, 0xB5, ..] => Layout::Unreadable,
            [0, ..] | [_, 0, ..] => Layout::Unreadable,
            _ => Layout::Lines,
        };
        Some(())
    }

    fn skip_separators(&mut self) {
        let values = self.layout == Layout::Values;
        loop {
            match &self.buffer[self.start..] {
                // Files that were joined together have a mark at the start of each.
                rest if rest.starts_with(BYTE_ORDER_MARK) => self.consume(BYTE_ORDER_MARK.len()),
                [byte, ..] if byte.is_ascii_whitespace() || (values && *byte == b',') => self.consume(1),
                [bracket, ..] if values && (*bracket == b']' || (*bracket == b'[' && !self.in_array)) => {
                    self.in_array = *bracket == b'[';
                    self.consume(1);
                }
                _ => return,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_in_pieces(input: &[u8], size: usize) -> Vec<String> {
        let mut rows = Rows::default();
        let mut found = Vec::new();
        for piece in input.chunks(size).chain([&[][..]]) {
            rows.push(piece);
            while let Some(Row { line, text }) = rows.next() {
                found.push(format!("{line} {}", text.map_or("!".into(), String::from_utf8_lossy)));
            }
            assert!(rows.buffer.len() <= MAX_ROW_BYTES + size);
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
        assert_eq!(split("\u{feff}{\"a\":1}\r\n\r\n  {\"b\n{}"), ["1 {\"a\":1}", "3 {\"b", "4 {}"]);
        assert!(split("").is_empty() && split(" \n").is_empty() && split("[]").is_empty());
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
        let input = format!("{{}}\n{}\n{{}}\n", "x".repeat(3 * MAX_ROW_BYTES));
        assert_eq!(split_in_pieces(input.as_bytes(), 1 << 16), ["1 {}", "2 !", "3 {}"]);
    }

    #[test]
    fn utf16_is_reported_once() {
        assert_eq!(split_in_pieces(b"\xFF\xFE{\0}\0\n\0{\0}\0", 3), ["1 !"]);
    }
}
