//! Failures of reading, as a client is told of them.

use axum::http::StatusCode;
use spoor_deployment::Error;
use spoor_model::wire::DecodeError;
use spoor_runtime::Problem;
use spoor_store::StoreError;

/// An outage is worth trying again; damage is not.
pub fn store_problem(error: StoreError) -> Problem {
    tracing::error!(%error, "a question could not be answered");
    match error {
        _ if error.is_transient() => Problem::unavailable(error),
        _ => Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error),
    }
}

pub fn deployment_problem(error: Error) -> Problem {
    match error {
        Error::Store(error) => store_problem(error),
        _ => Problem::unavailable(error),
    }
}

pub fn bad_tail(error: DecodeError) -> Problem {
    Problem::unavailable(format_args!("cannot read a compactor's answer: {error}"))
}
