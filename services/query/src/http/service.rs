//! What the routes share.

use std::sync::Arc;

use crate::{admin::Admin, limits::Budget, rail::Planners, reading::History, terrain::Pictures};

pub struct Service {
    pub history: Arc<History>,
    pub budget: Arc<Budget>,
    pub admin: Admin,
    pub pictures: Pictures,
    pub planners: Planners,
}
