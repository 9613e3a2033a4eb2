//! What the routes share, and the caller of each request.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{FromRequestParts, rejection::ExtensionRejection},
    http::request::Parts,
};
use spoor_runtime::Grant;

use super::path_names::InPath;
use crate::{
    admin::Admin,
    limits::Budget,
    rail::Planners,
    reading::{Audience, History, Reader},
    terrain::Pictures,
};

pub struct Service {
    pub history: Arc<History>,
    pub budget: Arc<Budget>,
    pub admin: Admin,
    pub pictures: Pictures,
    pub planners: Planners,
}

/// Who made a request, and what a route answers them with.
pub struct Caller {
    pub service: Arc<Service>,
    pub grant: Grant,
    /// It shows what the grant allows.
    pub reader: Reader,
    pub in_path: InPath,
}

impl FromRequestParts<Arc<Service>> for Caller {
    type Rejection = ExtensionRejection;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, Self::Rejection> {
        let Extension(grant) = Extension::<Grant>::from_request_parts(parts, service).await?;
        let Extension(in_path) = Extension::from_request_parts(parts, service).await?;
        Ok(Self { service: service.clone(), reader: service.history.reader(Audience::of(&grant)), grant, in_path })
    }
}
