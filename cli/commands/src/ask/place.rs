//! A place as a moderator is told of it: a `[gps=…]` tag, alone or in a line of chat, or `X,Y`.

use std::str::FromStr;

use spoor_model::{MAX_COORDINATE, Surface};

const EXPECTED: &str = "expected X,Y or a tag in quotes, such as 812,-344 or '[gps=812,-344,vulcanus]'";

/// A spot, on whichever instance.
#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    /// Tiles east.
    pub x: f64,
    /// Tiles south.
    pub y: f64,
    /// The game leaves it out on Nauvis.
    pub surface: Option<Surface>,
    /// How many tags the text has. This is the first.
    pub tags: usize,
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_ascii_lowercase();
        let inside = match lower.find("[gps=") {
            Some(start) => text[start + "[gps=".len()..].split_once(']').ok_or(EXPECTED)?.0,
            None => text,
        };
        let mut parts = inside.splitn(3, ',').map(str::trim);
        let mut coordinate = || match parts.next().and_then(|part| part.parse::<f64>().ok()) {
            Some(tiles) if tiles.abs() <= MAX_COORDINATE => Ok(tiles),
            Some(_) => Err(format!("coordinates must be within ±{MAX_COORDINATE}")),
            None => Err(EXPECTED.to_owned()),
        };
        let (x, y) = (coordinate()?, coordinate()?);
        let surface = parts.next().filter(|name| !name.is_empty()).map(Surface::new).transpose();
        Ok(Self {
            x,
            y,
            surface: surface.map_err(|error| format!("the surface {error}"))?,
            tags: lower.matches("[gps=").count(),
        })
    }
}

/// The tag that shows a spot in the game's chat, and after it a space platform's name.
pub fn tag(x: f64, y: f64, surface: &Surface) -> String {
    let name = surface.game_name();
    let tag = format!("[gps={},{},{name}]", tenths(x), tenths(y));
    match surface.as_str().strip_suffix(&format!(" ({name})")) {
        Some(title) => format!("{tag} ({title})"),
        None => tag,
    }
}

/// Rounds a coordinate for reading.
pub fn tenths(tiles: f64) -> f64 {
    // Adding zero turns -0 into 0.
    (tiles * 10.0).round() / 10.0 + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_pairs_and_lines_of_chat_are_places() {
        for (text, surface, tags) in [
            ("-8.5,344", None, 0),
            ("[gps=-8.5,344]", None, 1),
            ("[GPS= -8.5, 344, vulcanus ]", Some("vulcanus"), 1),
            ("Zoë: [item=rail] gone at [gps=-8.5,344,a,b] and [gps=1,2]", Some("a,b"), 2),
        ] {
            let surface = surface.map(|name| Surface::new(name).unwrap());
            assert_eq!(text.parse(), Ok(Place { x: -8.5, y: 344.0, surface, tags }), "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "12", "a,b", "[gps=1,2", "[gps=]", "NaN,0", "0,inf", "9000000,0", "[gps=1,2,a\u{1b}b]"] {
            assert!(text.parse::<Place>().is_err(), "{text}");
        }
    }
}
