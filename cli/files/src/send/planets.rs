//! People write `Nauvis`, and the game calls it `nauvis`.

use spoor_model::Surface;

const KEY: &str = "\"surface\"";

/// An event with the game's spelling of its planet. Nothing else in it changes.
pub fn respelled(mut json: String) -> String {
    let found = json.match_indices(KEY).find_map(|(at, _)| {
        let value = json[at + KEY.len()..].trim_start().strip_prefix(':')?.trim_start().strip_prefix('"')?;
        Some((json.len() - value.len(), Surface::respelled(value.split_once('"')?.0)?))
    });
    if let Some((start, planet)) = found {
        json.replace_range(start..start + planet.len(), planet);
    }
    json
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_planet_as_a_surface_is_respelled() {
        let event = |surface| format!(r#"{{"playerId":"surface","note":"Nauvis", "surface" : "{surface}"}}"#);
        assert_eq!(respelled(event("NAUVIS")), event("nauvis"));
        assert_eq!(respelled(event("Nauvis Orbit")), event("Nauvis Orbit"));
    }
}
