//! Reads a file of chart tags. After a torn write the next object follows on the stump's line, so it looks for objects
//! and not for lines.

use std::{collections::VecDeque, io::Read};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use spoor_api::events::{Posted, Tag};
use spoor_datasets::tags::MAX_TEXT_BYTES;
use spoor_model::{Surface, Tick};

use super::scanner::Scanner;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// An object as the plugin writes it.
#[derive(Debug, Clone, Deserialize)]
pub struct Line {
    tag_number: u64,
    start_tick: Option<u64>,
    end_tick: Option<u64>,
    pub surface: Option<String>,
    pub force: Option<String>,
    position: Option<Point>,
    text: Option<String>,
    #[serde(default)]
    icon: Value,
    last_user: Option<String>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
struct Point {
    x: f64,
    y: f64,
}

/// A tag is added or edited, or else removed.
#[derive(Debug)]
pub struct Change {
    pub tick: Tick,
    pub line: Line,
    is_removal: bool,
}

impl Change {
    /// Whether its text is longer than the server takes.
    pub fn is_cut(&self) -> bool {
        !self.is_removal && self.line.text.as_ref().is_some_and(|text| text.len() > MAX_TEXT_BYTES)
    }

    /// A removal names nobody, since `last_user` is who last edited the tag.
    pub fn event(&self, surface: &Surface, force: &str, time_ms: i64) -> Posted {
        let Line { tag_number, position, text, icon, last_user, .. } = &self.line;
        let (tag_id, tick, time_ms) = (Some(format!("{force}/{tag_number}")), Some(self.tick.get()), Some(time_ms));
        let tag = Tag { surface: surface.to_string(), tag_id, tick, time_ms, ..Tag::default() };
        if self.is_removal {
            return Posted::Tag(Tag { removed: Some(true), ..tag });
        }
        // The game leaves out the type of an item.
        let kind = icon["type"].as_str().unwrap_or("item");
        Posted::Tag(Tag {
            x: position.map(|it| it.x),
            y: position.map(|it| it.y),
            text: text.as_ref().map(|text| text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into()),
            icon: icon["name"].as_str().map(|name| format!("{kind}/{name}")),
            player_id: last_user.clone().filter(|name| !name.is_empty()),
            ..tag
        })
    }
}

pub struct Tags<R> {
    pub scanner: Scanner<R>,
    waiting: VecDeque<Change>,
    /// The whole objects that are no tag, and what is wrong with the first.
    pub unusable: u64,
    pub first_fault: Option<String>,
}

impl<R: Read> Tags<R> {
    pub fn new(scanner: Scanner<R>) -> Self {
        Self { scanner, waiting: VecDeque::new(), unusable: 0, first_fault: None }
    }

    /// The plugin writes an edit as an end and a start on the next tick. That is one change, or the tag would blink.
    pub fn next(&mut self) -> Result<Option<Change>> {
        while self.waiting.len() < 2
            && let Some(line) = self.line()?
        {
            for (tick, is_removal) in [(line.start_tick, false), (line.end_tick, true)] {
                let change = |tick| Change { tick: Tick::saturating(tick), line: line.clone(), is_removal };
                self.waiting.extend(tick.map(change));
            }
        }
        let Some(change) = self.waiting.pop_front() else { return Ok(None) };
        let edit = self.waiting.pop_front_if(|next| {
            let follows = next.tick.get().checked_sub(change.tick.get()).is_some_and(|ticks| ticks <= 1);
            change.is_removal && !next.is_removal && next.line.tag_number == change.line.tag_number && follows
        });
        let tick = change.tick;
        Ok(Some(Change { tick, ..edit.unwrap_or(change) }))
    }

    fn line(&mut self) -> Result<Option<Line>> {
        let mut is_lost = false;
        loop {
            let (offset, ahead) = (self.scanner.offset(), self.scanner.ahead()?);
            let Some(first) = ahead.first() else { return Ok(None) };
            if first.is_ascii_whitespace() || ahead.starts_with(BYTE_ORDER_MARK) {
                is_lost &= *first != b'\n';
                let length = if first.is_ascii() { 1 } else { BYTE_ORDER_MARK.len() };
                self.scanner.advance(length);
                continue;
            }
            let (length, fault) = if let Some((object, length)) = object(ahead) {
                match serde_json::from_value(object) {
                    Ok(Line { start_tick: None, end_tick: None, .. }) => (length, "no start_tick or end_tick".into()),
                    Ok(line) => {
                        self.scanner.advance(length);
                        return Ok(Some(line));
                    }
                    Err(error) => (length, error.to_string()),
                }
            } else if !is_lost && let Some(length) = spoiled_line(ahead) {
                (length, "it is not valid JSON in UTF-8".into())
            } else {
                let stump = memchr::memchr2(b'{', b'\n', &ahead[1..]).map_or(ahead.len(), |it| it + 1);
                self.scanner.skip(stump);
                is_lost = true;
                continue;
            };
            self.scanner.advance(length);
            self.unusable += 1;
            self.first_fault.get_or_insert(format!("the object at byte {offset} is no tag: {fault}"));
        }
    }
}

/// The length of the line that begins here, if it is whole and yet holds no sound object. No torn write leaves that.
fn spoiled_line(ahead: &[u8]) -> Option<usize> {
    let line = ahead[..memchr::memchr(b'\n', ahead)?].trim_ascii_end();
    let holds_none = || memchr::memchr_iter(b'{', line).all(|start| object(&line[start..]).is_none());
    (line.starts_with(b"{") && line.ends_with(b"}") && holds_none()).then_some(line.len())
}

/// The object that begins here and its length, unless it is only the icon of a stump.
fn object(ahead: &[u8]) -> Option<(Value, usize)> {
    let mut values = serde_json::Deserializer::from_slice(ahead).into_iter::<Value>();
    let object = ahead.starts_with(b"{").then(|| values.next())??.ok()?;
    ["tag_number", "start_tick", "end_tick"].iter().find_map(|key| object.get(key))?;
    Some((object, values.byte_offset()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn events(file: &str) -> (Vec<Value>, Tags<&[u8]>) {
        let mut tags = Tags::new(Scanner::new(file.as_bytes(), file.len() as u64));
        let changes = std::iter::from_fn(|| tags.next().unwrap());
        (changes.map(|it| json!(it.event(&"nauvis".parse().unwrap(), "player", 0))).collect(), tags)
    }

    fn line(number: u32, text: &str, key: &str, tick: u32) -> String {
        let icon = json!({"name": "coal"});
        format!("{}\n", json!({"tag_number": number, "position": [1, 2], "text": text, "icon": icon, key: tick}))
    }

    #[test]
    fn an_edit_is_one_change_and_a_removal_beside_another_tag_is_not() {
        let lines = [(1, "start_tick", 5), (1, "end_tick", 9), (1, "start_tick", 10), (1, "end_tick", 20)];
        let file = lines.map(|(number, key, tick)| line(number, "a", key, tick)).concat();
        let (events, _) = events(&(file + &line(2, "b", "start_tick", 21)));
        let told = Vec::from_iter(events.iter().map(|it| json!([it["tick"], it["text"], it["removed"]])));
        assert_eq!(json!(told), json!([[5, "a", null], [9, "a", null], [20, null, true], [21, "b", null]]));
        assert_eq!((&events[3]["tagId"], &events[3]["icon"]), (&json!("player/2"), &json!("item/coal")));
    }

    #[test]
    fn a_line_that_is_torn_anywhere_costs_only_itself() {
        let [a, b, c] = [1, 2, 3].map(|number| line(number, r#"{"tag_number":9,"end_tick":1}"#, "start_tick", 5));
        let sound = events(&format!("\u{feff}{a}\r\n{c}")).0;
        for stump in 1..b.len() - 1 {
            let file = format!("{a}{}{c}", &b[..stump]);
            let (found, tags) = events(&file);
            assert_eq!((&found, tags.scanner.damage.bytes, tags.unusable), (&sound, stump as u64, 0));
        }
    }

    #[test]
    fn a_long_text_is_cut_and_a_whole_line_that_is_no_tag_is_rejected() {
        let file = line(1, &"€".repeat(400), "start_tick", 5) + &line(2, "", "tick", 5) + "{\"tag_number\":3,}\n";
        let (events, tags) = events(&file);
        assert_eq!((events.len(), events[0]["text"].as_str().unwrap().len(), tags.unusable), (1, 999, 2));
    }
}
