//! The part of history that a question is about.

use serde::{Deserialize, Serialize};

use spoor_model::{InstanceId, Kind, PlayerId, Surface, Window, WorldId};

use crate::SessionInfo;

/// Narrows history down. Whatever is `None` does not narrow it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    pub instance: Option<InstanceId>,
    pub surface: Option<Surface>,
    pub player: Option<PlayerId>,
    pub kind: Option<Kind>,
    pub window: Window,
    /// A world of the instance, or `latest`. Query narrows the window to its time.
    #[serde(skip)]
    pub world: Option<WorldId>,
}

impl Filter {
    /// Lets everything through.
    pub const ALL: Self =
        Self { instance: None, surface: None, player: None, kind: None, window: Window::ALL, world: None };

    pub fn has_place(&self, instance: &InstanceId, surface: &Surface) -> bool {
        self.instance.as_ref().is_none_or(|wanted| wanted == instance)
            && self.surface.as_ref().is_none_or(|wanted| wanted == surface)
    }

    pub fn has_mover(&self, session: &SessionInfo) -> bool {
        self.player.as_ref().is_none_or(|wanted| *wanted == session.player)
            && self.kind.is_none_or(|wanted| wanted == session.kind)
    }
}
