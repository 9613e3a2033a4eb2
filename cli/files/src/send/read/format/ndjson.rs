//! One JSON object on each line, so that a broken row cannot swallow the next.

use super::found::{Emit, Found, is_comment};
use crate::send::read::text::Text;

pub fn read(text: &mut Text, emit: Emit) {
    while let Some((line, row)) = text.line() {
        match row.map(str::trim) {
            Ok(row) if row.is_empty() || is_comment(row) => {}
            row => emit(line, row.map(|row| Found::Object(row.strip_suffix(',').unwrap_or(row), None))),
        }
    }
}
