//! What every format does: its `read` takes each complete row from the text, and emits it as a record.
//! What the values mean is the same for all formats, and not their concern.

use spoor_model::EventType;

use crate::send::read::{field::Field, problem::Problem};

/// Takes a record, and the line that it starts on.
pub type Emit<'a> = &'a mut dyn FnMut(u64, Result<Found, Problem>);

/// What a format finds in its text.
pub enum Found<'a> {
    /// What should be a JSON object, and its type if the format gives that apart from it.
    Object(&'a str, Option<EventType>),
    /// The cells of a row. `point_is_usual` tells whether `1.234` has a decimal point unless another row disagrees.
    Cells { cells: Vec<Cell<'a>>, point_is_usual: bool },
    /// A row whose header lacks a column, with the name and the value of each that it has.
    Lacking(Vec<(String, String)>),
    /// Something that was assumed, for the user to check, after its topic.
    Remark(&'static str, String),
}

/// A value under its column's name.
pub struct Cell<'a> {
    pub name: &'a str,
    /// `None` for a layer of a chunk, and for a column that is no field.
    pub field: Option<Field>,
    pub text: &'a str,
}

/// Whether a trimmed line is a comment. A Markdown fence counts too, since it comes along when text is copied.
pub fn is_comment(line: &str) -> bool {
    line.starts_with('#') || line.starts_with("//") || line.starts_with("```")
}

impl Found<'_> {
    /// Whether a value that may be a field has this letter.
    pub fn contains(&self, letter: char) -> bool {
        match self {
            Self::Object(json, _) => json.contains(letter),
            Self::Cells { cells, .. } => cells.iter().any(|cell| cell.field.is_some() && cell.text.contains(letter)),
            Self::Lacking(_) | Self::Remark(..) => false,
        }
    }
}
