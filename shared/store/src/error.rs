//! What can go wrong with the store.

use object_store::path::Path;
use spoor_model::wire::DecodeError;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// A request failed. Trying again may help.
    #[error("cannot {action} {object} in the store: {cause}")]
    Unavailable { action: &'static str, object: String, cause: Box<object_store::Error> },
    /// An object is missing, damaged or too new.
    #[error("cannot use the object {object}: {cause}")]
    Unreadable { object: String, cause: DecodeError },
    /// This is not the deployment's store, or not now. Nothing was done, and the right one may come back.
    #[error("{0}")]
    Refused(String),
    /// The settings are wrong. Trying again will not help.
    #[error("{0}")]
    Misconfigured(String),
}

impl StoreError {
    /// Whether the store did not answer or was in trouble itself, as opposed to refusing the request.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Unavailable { cause, .. } if matches!(**cause, object_store::Error::Generic { .. }))
    }

    /// Whether the same request may work later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable { .. } | Self::Refused(_))
    }

    /// Whether an object is damaged or missing, as opposed to out of reach or written by a newer Spoor.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Unreadable { cause: DecodeError::Damaged(_), .. })
    }

    /// A place in which no store has been begun.
    pub fn not_a_store() -> Self {
        Self::Misconfigured("it has no spoor.json, so it is not a store; that of spoor serve is DATA_DIR/store".into())
    }

    pub fn unreadable(object: &Path, cause: DecodeError) -> Self {
        metrics::counter!(crate::meters::UNREADABLE).increment(1);
        Self::Unreadable { object: object.to_string(), cause }
    }

    /// An object that is listed, and is not there.
    pub fn missing(object: &Path) -> Self {
        Self::damaged(object, "it is missing")
    }

    /// An object that is not what was written.
    pub fn damaged(object: &Path, what: impl ToString) -> Self {
        Self::unreadable(object, DecodeError::damaged(what))
    }
}

/// Takes an object that is damaged or missing for one that is not there.
pub fn unless_damaged<T>(read: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match read {
        Err(error) if error.is_damage() => Ok(None),
        read => read.map(Some),
    }
}
