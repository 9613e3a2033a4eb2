//! The caller of each request.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{FromRequestParts, rejection::ExtensionRejection},
    http::{StatusCode, request::Parts},
};
use spoor_runtime::{Grant, Params, Problem};

use super::{path_names::InPath, service::Service};
use crate::reading::Reader;

/// Who made a request, and what a route answers them with.
pub struct Caller {
    pub service: Arc<Service>,
    pub grant: Grant,
    /// It shows what the grant allows.
    pub reader: Reader,
    pub in_path: InPath,
}

impl Caller {
    /// Takes `hidden`, by which a moderator gets an answer that can be passed on, or makes sure of a whole one.
    pub fn take_hidden(self, params: &mut Params) -> Result<Self, Problem> {
        let Some(hidden) = params.take("hidden")? else { return Ok(self) };
        let refusal =
            || Problem::new(StatusCode::FORBIDDEN, "only the scopes `moderate` and `admin` show hidden players");
        Ok(Self { reader: self.reader.with_hidden(hidden).ok_or_else(refusal)?, ..self })
    }
}

impl FromRequestParts<Arc<Service>> for Caller {
    type Rejection = ExtensionRejection;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, Self::Rejection> {
        let Extension(grant) = Extension::<Grant>::from_request_parts(parts, service).await?;
        let Extension(reader) = Extension::from_request_parts(parts, service).await?;
        let Extension(in_path) = Extension::from_request_parts(parts, service).await?;
        Ok(Self { service: service.answering(&grant), reader, grant, in_path })
    }
}
