//! Lines for people. Unlike `println!`, these carry on when the reader has closed the pipe.

use std::{
    fmt::Display,
    io::{self, Write},
};

/// Prints a result on standard output.
pub fn result(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// Prints a remark on standard error.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Whether writing failed because the reader has all that it wants, as with `| head`.
pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// `1 event`, `2 events`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Shows as escapes whatever would move the cursor, turn the line around or not show at all.
pub fn safe(text: &str) -> String {
    text.escape_debug().to_string().replace("\\'", "'").replace("\\\"", "\"")
}
