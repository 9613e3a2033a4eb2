//! The part of history that a question is about.

use serde::{Deserialize, Serialize};

use spoor_model::{InstanceId, Kind, PlayerId, Surface, Window, WorldId};

use crate::SessionInfo;

/// Narrows history down. Whatever is `None` does not narrow it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    pub instance: Option<InstanceId>,
    pub surface: Option<Surface>,
    /// Not the surface's other spellings, which are stored apart from it.
    #[serde(default)]
    pub is_surface_exact: bool,
    pub player: Option<PlayerId>,
    pub kind: Option<Kind>,
    pub window: Window,
    /// A world of the instance, or `latest`. Query narrows the window to its time.
    #[serde(skip)]
    pub world: Option<WorldId>,
}

impl Filter {
    /// Lets everything through.
    pub const ALL: Self = Self {
        instance: None,
        surface: None,
        is_surface_exact: false,
        player: None,
        kind: None,
        window: Window::ALL,
        world: None,
    };

    pub fn has_place(&self, instance: &InstanceId, surface: &Surface) -> bool {
        let is_meant = |wanted: &Surface| wanted == surface || !self.is_surface_exact && wanted.matches(surface);
        self.instance.as_ref().is_none_or(|wanted| wanted == instance) && self.surface.as_ref().is_none_or(is_meant)
    }

    pub fn has_mover(&self, session: &SessionInfo) -> bool {
        self.player.as_ref().is_none_or(|wanted| *wanted == session.player)
            && self.kind.is_none_or(|wanted| wanted == session.kind)
    }
}
