//! A place as a moderator is told of it: a `[gps=…]` tag, alone or in a line of chat, or `X,Y`, or the name of
//! a tag on the map.

use std::str::FromStr;

use itertools::Itertools;
use regex::Regex;
use spoor_api::tags;
use spoor_model::{MAX_COORDINATE, Surface};

pub const EXPECTED: &str =
    "expected X,Y, a tag from the chat or the name of one on the map: 812,-344, '[gps=812,-344,vulcanus]' or Mall";

/// What a command takes as its place.
#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Spot(Place),
    /// The name of a tag on the map, or a sentence with one. Only the server can tell where that is.
    Named(String),
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.split(',').map(|part| part.trim().parse::<f64>());
        let is_pair = matches!((parts.next(), parts.next()), (Some(Ok(_)), Some(Ok(_))));
        // A flag that is misspelled ends up here too, since a place may begin with a minus.
        if is_pair || text.to_ascii_lowercase().contains("[gps=") || text.trim().is_empty() || text.starts_with("--") {
            return text.parse().map(Self::Spot);
        }
        Ok(Self::Named(text.trim().into()))
    }
}

/// A spot, on whichever instance.
#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    /// Tiles east.
    pub x: f64,
    /// Tiles south.
    pub y: f64,
    /// The game leaves it out on Nauvis.
    pub surface: Option<Surface>,
    /// How many sound tags the text has. This is the first.
    pub tags: usize,
    /// The text before, between and after its tags.
    pub words: Vec<String>,
}

impl Place {
    /// Where a tag on the map is. A platform goes by its name in the game, which covers all the titles it has had.
    pub fn of(found: &tags::Place, words: Vec<String>) -> Self {
        Self { x: found.tag.x, y: found.tag.y, surface: found.surface.game_name().parse().ok(), tags: 0, words }
    }

    /// Its own surface, or else the one that a flag gives, or else Nauvis.
    pub fn surface_or(&self, flag: Option<&Surface>) -> Surface {
        self.surface.as_ref().or(flag).cloned().unwrap_or_else(|| Surface::new("nauvis").expect("it is a valid name"))
    }
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let tag = Regex::new(r"\[[gG][pP][sS]=([^,\[\]]*,[^\]]*)\]").expect("the pattern is valid");
        let (places, errors): (Vec<_>, Vec<_>) = tag.captures_iter(text).map(|it| spot(&it[1])).partition_result();
        match (places.first(), errors.into_iter().next()) {
            (Some(first), _) => {
                Ok(Self { tags: places.len(), words: tag.split(text).map(Into::into).collect(), ..first.clone() })
            }
            (None, Some(error)) => Err(error),
            (None, None) => spot(text),
        }
    }
}

/// `X,Y`, or `X,Y,SURFACE`.
fn spot(text: &str) -> Result<Place, String> {
    let mut parts = text.splitn(3, ',').map(str::trim);
    let mut coordinate = || match parts.next().and_then(|part| part.parse::<f64>().ok()) {
        Some(tiles) if tiles.abs() <= MAX_COORDINATE => Ok(tiles),
        Some(_) => Err(format!("coordinates must be within ±{MAX_COORDINATE}")),
        None => Err(EXPECTED.to_owned()),
    };
    let (x, y) = (coordinate()?, coordinate()?);
    let surface = parts.next().filter(|name| !name.is_empty()).map(Surface::new).transpose();
    Ok(Place { x, y, surface: surface.map_err(|error| format!("the surface {error}"))?, tags: 0, words: Vec::new() })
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
            ("not [gps=here] or [gps=9000000,0] but [gps=-8.5,344]", None, 1),
        ] {
            let surface = surface.map(|name| Surface::new(name).unwrap());
            let place: Place = text.parse().unwrap();
            assert_eq!((place.x, place.y, place.surface, place.tags), (-8.5, 344.0, surface, tags), "{text}");
        }
    }

    #[test]
    fn a_bad_spot_is_refused_and_not_taken_for_a_name() {
        for text in [" ", "9000000,0", "[GPS=1,2", "--radus"] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
        for text in ["Mall", "12", "2, left", "[item=rail] Depot"] {
            assert_eq!(text.parse(), Ok(Target::Named(text.into())));
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "12", "a,b", "[gps=1,2", "[gps=]", "NaN,0", "0,inf", "9000000,0", "[gps=1,2,a\u{1b}b]"] {
            assert!(text.parse::<Place>().is_err(), "{text}");
        }
    }
}
