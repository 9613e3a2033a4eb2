//! Why a login fails, in words for the person who tried.
//!
//! A provider's answers hold tokens, and its errors may repeat a code or a secret. So no text of an answer gets in
//! here, apart from an error's short code.

use oauth2::{RequestTokenError, basic::BasicErrorResponse};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("this server has no such login; GET /v1/logins lists those that it has")]
    NoProvider,
    /// Another try from the beginning may work.
    #[error("{0}; log in again")]
    Stale(&'static str),
    /// The provider vouches for the person, but that gives them nothing here.
    #[error("you logged in as {name}, but {reason}; ask whoever runs this map")]
    NotAdmitted { name: String, reason: String },
    /// The provider is down, or does not agree with the settings.
    #[error("{0}")]
    Provider(String),
}

impl Failure {
    pub(crate) fn provider(cause: impl Into<String>) -> Self {
        Self::Provider(cause.into())
    }

    pub(crate) fn of_exchange(error: RequestTokenError<Self, BasicErrorResponse>) -> Self {
        match error {
            RequestTokenError::Request(failure) => failure,
            RequestTokenError::ServerResponse(answer) => match answer.error().as_ref() {
                "invalid_grant" => Self::Stale("the provider's code has expired, was used, or is of another login"),
                "invalid_client" => Self::provider("it does not accept this server's client id and secret"),
                code if code.len() <= 32 && code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') => {
                    Self::provider(format!("it refused the code with `{code}`"))
                }
                _ => Self::provider("it refused the code"),
            },
            RequestTokenError::Parse(error, _) => {
                Self::provider(format!("its answer to the code cannot be read at `{}`", error.path()))
            }
            RequestTokenError::Other(_) => Self::provider("its answer to the code is empty, or not JSON"),
        }
    }
}
