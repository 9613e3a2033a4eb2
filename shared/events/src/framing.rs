//! Finds the events in a body, and after a damaged one the start of the next.
//!
//! The form is told from the text, since producers are careless with `Content-Type`. A sound event is read once, and
//! no byte more than a few times, however the body is damaged.

use memchr::{memchr, memchr_iter, memmem};

use super::{
    Fault,
    fields::Fields,
    plain,
    position::{self, Position},
};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Is given each event of a body once, in order.
pub(crate) trait Sink<'a> {
    /// False if it wants this event's fields instead.
    fn position(&mut self, position: &Position<'a>) -> bool;
    fn event(&mut self, fields: Result<&mut Fields<'a>, Fault>);
}

pub(crate) fn for_each_event<'a>(body: &'a [u8], each: &mut impl Sink<'a>) {
    let mut rest = skip_blanks(body).trim_ascii_end();
    let text = str::from_utf8(rest).unwrap_or_default();
    if is_array(rest) {
        let after = plain_events(text.get(1..).unwrap_or_default(), b',', each);
        rest = array(&rest[1 + after..], each);
    }
    lines(rest, text, each);
}

/// Takes the short cuts for as long as one leads to an event and its `separator`, and tells how many bytes that was.
#[inline(never)]
fn plain_events<'a>(text: &'a str, separator: u8, each: &mut impl Sink<'a>) -> usize {
    let separated = |after: &'a str| match after.as_bytes() {
        [] if separator == b'\n' => Some(after),
        [first, ..] if *first == separator => Some(&after[1..]),
        _ => after.trim_start_matches('\r').strip_prefix(char::from(separator)),
    };
    let mut rest = text;
    loop {
        if let Some((position, after)) = position::read(rest)
            && let Some(next) = separated(after)
            && each.position(&position)
        {
            rest = next;
            continue;
        }
        let mut fields = Fields::default();
        let Some(next) = plain::read(rest.trim_ascii_start(), &mut fields).and_then(separated) else { break };
        each.event(Ok(&mut fields));
        rest = next;
    }
    text.len() - rest.len()
}

/// Files that were joined have byte order marks in the middle too.
fn skip_blanks(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii_start();
    text.strip_prefix(BYTE_ORDER_MARK).map_or(text, <[u8]>::trim_ascii_start)
}

/// Tells an array from NDJSON whose first line is damaged and happens to start with a bracket.
fn is_array(body: &[u8]) -> bool {
    let ends_like_ndjson = || body.ends_with(b"}") && memmem::find(body, b"\n{").is_some();
    body.starts_with(b"[") && before_next_object(body).len() == body.len() && !ends_like_ndjson()
}

/// The text up to the first line that opens an object where JSON allows no value, and so must be a new event.
fn before_next_object(text: &[u8]) -> &[u8] {
    let mut previous = b',';
    let mut start = 0;
    for end in memchr_iter(b'\n', text).chain([text.len()]) {
        let line = text[start..end].trim_ascii();
        if line.starts_with(b"{") && !matches!(previous, b',' | b'[' | b':') {
            return &text[..start];
        }
        previous = line.last().copied().unwrap_or(previous);
        start = end + 1;
    }
    text
}

/// Reads the elements after an array's opening bracket, and returns what follows its closing one.
fn array<'a>(mut rest: &'a [u8], each: &mut impl Sink<'a>) -> &'a [u8] {
    loop {
        rest = rest.trim_ascii_start();
        if let Some(after) = rest.strip_prefix(b"]") {
            return after;
        }
        let fault = match Fields::read(rest) {
            Ok((mut fields, length)) => match rest[length..].trim_ascii_start() {
                [b',', after @ ..] | after @ ([] | [b']' | b'{', ..]) => {
                    each.event(Ok(&mut fields));
                    rest = after;
                    continue;
                }
                _ => Fault::Trailing,
            },
            Err(fault) => fault,
        };
        let Some(after) = skip_element(rest) else {
            each.event(Err(Fault::Unclosed));
            return &[];
        };
        each.event(Err(fault));
        rest = after;
    }
}

/// What follows a damaged element, as far as its quotes and brackets tell.
fn skip_element(text: &[u8]) -> Option<&[u8]> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for (at, byte) in text.iter().enumerate() {
        if in_string {
            in_string = escaped || !matches!(byte, b'"' | b'\n');
            escaped = !escaped && *byte == b'\\';
            continue;
        }
        let after = &text[at + 1..];
        match byte {
            b'"' => in_string = true,
            b',' if depth == 0 => return Some(after),
            // An object cannot follow a comma within an object, so this one has lost its closing brace.
            b',' if depth == 1 && text[0] == b'{' && after.trim_ascii_start().starts_with(b"{") => return Some(after),
            b']' if depth == 0 => return Some(&text[at..]),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

/// Reads NDJSON, along with objects that share a line or span several. `rest` is the end of `text`, unless that is
/// empty because the body is not UTF-8.
fn lines<'a>(mut rest: &'a [u8], text: &'a str, each: &mut impl Sink<'a>) {
    // Places are counted from the end of the body, as lengths of what follows them.
    let mut after_line = rest.len();
    // A span is the lines that one object could cover.
    let (mut after_span, mut span_failed) = (rest.len(), false);
    loop {
        rest = skip_blanks(rest);
        if let Some(end) = text.len().checked_sub(rest.len()).and_then(|start| text.get(start..)) {
            rest = skip_blanks(&rest[plain_events(end, b'\n', each)..]);
        }
        if rest.is_empty() {
            return;
        }
        if rest.len() <= after_line {
            after_line = memchr(b'\n', rest).map_or(0, |end| rest.len() - end);
        }
        let line = &rest[..rest.len() - after_line];
        let mut skipped = line.len();
        let mut read = Fields::read(line);

        if read.is_err() && line.starts_with(b"{") {
            if rest.len() <= after_span {
                (after_span, span_failed) = (rest.len() - before_next_object(rest).len(), false);
            }
            // Trying again from each line of a span that has failed would take quadratic time.
            if !span_failed {
                let span = &rest[..rest.len() - after_span];
                let whole = Fields::read(span);
                span_failed = whole.is_err();
                if !span_failed {
                    read = whole;
                } else if line.trim_ascii_end() == b"{" {
                    // A damaged object that is pretty-printed counts once.
                    skipped = memmem::find(span, b"\n{").unwrap_or(span.len());
                    read = whole;
                }
            }
        }

        rest = match read {
            Ok((ref mut fields, length)) => {
                let after = &rest[length..];
                if let Some(next) = after_separator(after) {
                    each.event(Ok(fields));
                    next
                } else {
                    each.event(Err(Fault::Trailing));
                    &after[memchr(b'\n', after).unwrap_or(after.len())..]
                }
            }
            Err(fault) => {
                each.event(Err(fault));
                &rest[skipped..]
            }
        };
    }
}

/// What follows an object, if that is the end of its line or another object. `curl -d @file` joins lines so.
fn after_separator(text: &[u8]) -> Option<&[u8]> {
    let separators = text.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b',')).count();
    let next = &text[separators..];
    matches!(next, [] | [b'\n' | b'{', ..]).then_some(next)
}
