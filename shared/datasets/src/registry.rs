//! The datasets that this Spoor knows.

use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use spoor_model::wire::DecodeError;

use crate::Dataset;

const ALL: &[&dyn Dataset] = &[
    &crate::actions::Actions,
    &crate::tags::Tags,
    #[cfg(feature = "example")]
    &crate::waypoints::Waypoints,
];

/// With those that Spoor writes itself. They are stored like the others, but have no event and routes of their own.
fn stored() -> impl Iterator<Item = &'static dyn Dataset> {
    ALL.iter().copied().chain([&crate::audit::Audit as &dyn Dataset, &crate::alerts::Alerts])
}

/// A dataset that is registered. It is stored and compared by its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct DatasetId(pub(crate) &'static str);

impl DatasetId {
    /// Those that senders can post.
    pub fn all() -> impl Iterator<Item = Self> {
        ALL.iter().map(|dataset| Self(dataset.name()))
    }

    /// Whether Spoor writes its records itself. They are no sign of life of an instance or a player.
    pub fn is_own(self) -> bool {
        [crate::audit::DATASET, crate::alerts::DATASET].contains(&self)
    }

    /// A name that is not known here comes from a newer Spoor, and is no damage.
    pub fn named(name: &str) -> Result<Self, DecodeError> {
        let unknown = || DecodeError::Newer(format!("it has records of the unknown dataset {name:?}"));
        stored().map(|dataset| Self(dataset.name())).find(|dataset| dataset.0 == name).ok_or_else(unknown)
    }
}

impl Deref for DatasetId {
    type Target = dyn Dataset;

    fn deref(&self) -> &Self::Target {
        stored().find(|dataset| dataset.name() == self.0).expect("ids are made only of registered datasets")
    }
}

impl<'de> Deserialize<'de> for DatasetId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
