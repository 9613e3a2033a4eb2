//! What the routes share.

use std::sync::Arc;

use spoor_runtime::Grant;
use tokio_util::sync::CancellationToken;

use spoor_login::Logins;

use crate::{admin::Admin, fleet::Fleet, limits::Budget, rail::Planners, reading::History, terrain::Pictures};

#[derive(Clone)]
pub struct Service {
    pub history: Arc<History>,
    pub budget: Arc<Budget>,
    pub admin: Admin,
    pub fleet: Arc<Fleet>,
    pub logins: Arc<Logins>,
    pub pictures: Arc<Pictures>,
    pub planners: Arc<Planners>,
    /// The copy that answers anonymous callers.
    pub anonymous: Option<Arc<Service>>,
}

impl Service {
    /// Gives anonymous callers turns, memory and planners of their own, so that they can use up nobody else's.
    pub fn with_room_for_anonymous(self, shutdown: &CancellationToken) -> Self {
        let budget = Arc::new(self.budget.half());
        let planners = Planners::new(budget.clone(), shutdown.clone()).into();
        let anonymous = Self { budget, planners, pictures: Pictures::new().into(), ..self.clone() };
        Self { anonymous: Some(anonymous.into()), ..self }
    }

    /// The one that answers a caller.
    pub fn answering(self: &Arc<Self>, grant: &Grant) -> Arc<Self> {
        self.anonymous.as_ref().filter(|_| grant.is_anonymous()).unwrap_or(self).clone()
    }

    pub fn clear_pictures(&self) {
        self.pictures.clear();
        self.anonymous.iter().for_each(|anonymous| anonymous.pictures.clear());
    }
}
