//! The history routes.

#[derive(utoipa::OpenApi)]
pub(crate) struct Doc;
