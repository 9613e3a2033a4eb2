//! A JSON array, or indented objects one after another.

use std::mem;

use super::found::{Emit, Found, is_comment};
use crate::send::read::{
    problem::Problem,
    text::{BYTE_ORDER_MARK, Text},
};

#[derive(Default)]
pub struct Json {
    in_array: bool,
    nesting: Nesting,
}

/// Whether an array or an indented object begins with this trimmed line.
pub fn begins(line: &str) -> bool {
    line == "{" || line.strip_prefix('[').is_some_and(|rest| rest.is_empty() || rest.trim().starts_with(['{', ']']))
}

impl Json {
    pub fn read(&mut self, text: &mut Text, emit: Emit) {
        loop {
            text.skip_while(|letter| match letter {
                '[' => !mem::replace(&mut self.in_array, true),
                ']' => {
                    self.in_array = false;
                    true
                }
                _ => letter.is_whitespace() || letter == ',' || letter == BYTE_ORDER_MARK,
            });
            let is_line = text.rest().starts_with(['#', '/']);
            let row = if is_line { text.line() } else { text.take(|bytes| self.nesting.find_end(bytes)) };
            let Some((line, row)) = row else { break };
            // An element that the end of the file cuts short is reported by itself, and that is enough.
            self.in_array &= mem::take(&mut self.nesting).depth == 0;
            if !row.as_ref().is_ok_and(|row| is_comment(row)) {
                emit(line, row.map(|row| Found::Object(row, None)));
            }
        }
        if text.has_ended && self.in_array {
            emit(text.line_number(), Err(Problem::Bad("the array is not closed, so the file may be cut short".into())));
        }
    }
}

/// How far the search for the end of a value has come. A JSON parser would stop at a broken element, and lose the rest.
#[derive(Default)]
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
                self.in_string = !matches!(byte, b'\n' | b'\r') && (self.escaped || byte != b'"');
                self.escaped = self.in_string && !self.escaped && byte == b'\\';
                continue;
            }
            match (byte, self.depth) {
                (b'"', _) => self.in_string = true,
                (b'{' | b'[', _) => self.depth += 1,
                (b',' | b']' | b'\n' | b'\r', 0) => return Some(index),
                (b'}' | b']', 1..) => self.depth -= 1,
                _ => {}
            }
            if self.depth == 0 && matches!(byte, b'}' | b']') {
                return Some(index + 1);
            }
        }
        None
    }
}
