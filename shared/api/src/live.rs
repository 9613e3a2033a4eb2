//! The live routes.

#[derive(utoipa::OpenApi)]
pub(crate) struct Doc;
