//! Damage as a finding, for the work that goes on past it.

use serde::Serialize;

use crate::{Store, StoreError, names};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{object}: {problem}")]
pub struct Fault {
    /// Its name in the store.
    pub object: String,
    pub problem: String,
}

impl Fault {
    pub fn new(object: impl ToString, problem: impl ToString) -> Self {
        Self { object: object.to_string(), problem: problem.to_string() }
    }
}

impl Store {
    /// Blames an error on its object, unless the whole store is out of reach.
    pub async fn blame(&self, error: StoreError) -> Result<Fault, StoreError> {
        match error {
            StoreError::Unreadable { object, cause } => Ok(Fault::new(object, cause)),
            StoreError::Unavailable { object, cause, .. }
                if object != names::manifest().as_ref() && self.get(&names::manifest()).await.is_ok() =>
            {
                Ok(Fault::new(object, format_args!("it cannot be read: {cause}")))
            }
            error => Err(error),
        }
    }
}
