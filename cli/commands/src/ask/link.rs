//! Links to the map, in the form that `docs/map.md` gives.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use spoor_api::questions::Visit;
use spoor_client::server::Server;
use spoor_model::{InstanceId, PlayerId, Surface, Window};

use super::place::tenths;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
/// Pixels a tile, at which a screen shows a few chunks.
const ZOOM: u32 = 8;
/// A link to an action starts this long before it, so that playing shows the deed.
pub const LEAD_MS: i64 = 3000;

/// What the map should show.
pub struct View<'a> {
    pub instance: &'a InstanceId,
    pub surface: &'a Surface,
    /// The middle of the picture.
    pub middle: Option<(f64, f64)>,
    /// Where it is paused, or `None` for live.
    pub time_ms: Option<i64>,
    pub follow: Option<&'a PlayerId>,
}

impl View<'_> {
    pub fn link(&self, server: &Server) -> String {
        let escape = |name| utf8_percent_encode(name, ESCAPED);
        let page = page(server);
        let place = format!("instance={}&surface={}", escape(self.instance.as_str()), escape(self.surface.as_str()));
        let rest = [
            self.middle.map(|(x, y)| format!("&x={}&y={}&zoom={ZOOM}", tenths(x), tenths(y))),
            self.time_ms.map(|time_ms| format!("&t={time_ms}")),
            self.follow.map(|player| format!("&follow={}", escape(player.as_str()))),
        ];
        format!("{page}#{place}{}", rest.into_iter().flatten().collect::<String>())
    }
}

/// The map's address. Links are made to be shared, so it has none of the credentials that `--url` may have.
pub fn page(server: &Server) -> String {
    format!("{}{}", server.origin(), server.endpoint("/").path())
}

/// What a link needs besides its view to open the question of who was in a circle.
pub fn inquiry((x, y): (f64, f64), radius: f64, Window { from_ms, to_ms }: Window) -> String {
    format!("&near={},{},{radius}&period={from_ms},{to_ms}", tenths(x), tenths(y))
}

/// What it needs besides that to show a player's camera, since the map draws one only as part of a question.
pub fn camera(player: &PlayerId) -> String {
    format!("&camera={}", utf8_percent_encode(player.as_str(), ESCAPED))
}

/// Both, for one visit of a camera.
pub fn camera_visit(visit: &Visit, middle: (f64, f64), radius: f64) -> String {
    inquiry(middle, radius, Window { from_ms: visit.enter_ms, to_ms: visit.exit_ms }) + &camera(&visit.player_id)
}

/// A row of an answer, with its link beside its own fields.
#[derive(Serialize)]
pub struct Linked<T> {
    #[serde(flatten)]
    pub row: T,
    pub link: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_keeps_the_sub_path_escapes_names_and_has_no_credentials() {
        let server = Server { url: "http://me:pw@localhost:81/spoor?key=1".parse().unwrap(), token: Some("t".into()) };
        let (instance, surface) = ("7".parse().unwrap(), "a b&t=1".parse().unwrap());
        let view = View {
            instance: &instance,
            surface: &surface,
            middle: Some((1.26, -0.01)),
            time_ms: Some(5),
            follow: None,
        };
        assert_eq!(
            view.link(&server),
            "http://localhost:81/spoor/#instance=7&surface=a%20b%26t%3D1&x=1.3&y=0&zoom=8&t=5"
        );
    }
}
