//! The names that users choose, checked once at the edge. Cloning one does not allocate.

use std::{borrow::Borrow, fmt, sync::Arc};

use serde::{Deserialize, Serialize};

/// Why a text cannot be a name. It reads as the rest of a sentence that starts with the field.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    /// Empty, or over the limit.
    #[error("must be 1 to {limit} bytes long, but has {length}")]
    Length {
        /// The most bytes that this kind of name may have.
        limit: usize,
        length: usize,
    },
    /// Holds a line break, a NUL or the like.
    #[error("must not contain control characters")]
    Control,
}

fn check(text: &str, limit: usize) -> Result<(), NameError> {
    if text.is_empty() || text.len() > limit {
        return Err(NameError::Length { limit, length: text.len() });
    }
    let printable_ascii = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if !printable_ascii && text.chars().any(char::is_control) {
        return Err(NameError::Control);
    }
    Ok(())
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $limit:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            /// The longest name of this kind, in bytes of UTF-8.
            pub const MAX_BYTES: usize = $limit;

            /// Checks `text` without copying it.
            pub fn check(text: &str) -> Result<(), NameError> {
                check(text, Self::MAX_BYTES)
            }

            /// Checks `text` and copies it.
            pub fn new(text: &str) -> Result<Self, NameError> {
                Self::check(text).map(|()| Self(text.into()))
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = NameError;

            fn try_from(text: String) -> Result<Self, NameError> {
                Self::new(&text)
            }
        }

        impl std::str::FromStr for $name {
            type Err = NameError;

            fn from_str(text: &str) -> Result<Self, NameError> {
                Self::new(text)
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                self.as_str()
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

name! {
    /// A player's name.
    PlayerId, 255
}
name! {
    /// One game server of a cluster.
    InstanceId, 64
}
name! {
    /// A planet, platform or other map within an instance.
    Surface, 255
}
name! {
    /// A recording that is sent after the fact. Its sessions run in a lane of their own.
    BackfillId, 255
}
name! {
    /// A sender that numbers its requests so that it can repeat them safely.
    ProducerId, 255
}
name! {
    /// One generation of an instance's map.
    WorldId, 255
}
name! {
    /// What people call an instance.
    InstanceName, 255
}

impl BackfillId {
    /// The producer id of one run of a command that sends this recording. All runs share one mark.
    pub fn producer_for(&self, run: u64) -> String {
        format!("{self}#{run:016x}")
    }

    /// The run that a producer id names, if it is of that form.
    pub fn run_of<'a>(&self, producer: &'a ProducerId) -> Option<&'a str> {
        producer.as_str().strip_prefix(self.as_str())?.strip_prefix('#')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_counts_bytes() {
        assert!(PlayerId::new(&"é".repeat(127)).is_ok());
        assert_eq!(PlayerId::new(&"é".repeat(128)), Err(NameError::Length { limit: 255, length: 256 }));
        assert_eq!(InstanceId::new(""), Err(NameError::Length { limit: 64, length: 0 }));
    }

    #[test]
    fn control_characters_are_refused_and_punctuation_is_not() {
        assert_eq!(Surface::new("a\nb"), Err(NameError::Control));
        assert_eq!(Surface::new("a\u{85}b"), Err(NameError::Control));
        assert!(Surface::new("../<b>*.>").is_ok());
    }
}
