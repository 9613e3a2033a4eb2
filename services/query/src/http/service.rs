//! What the routes share.

use std::sync::Arc;

use spoor_runtime::Grant;
use tokio_util::sync::CancellationToken;

use spoor_login::Logins;

use super::kept::KeptAnswers;
use crate::{admin::Admin, fleet::Fleet, limits::Budget, rail::Planners, reading::History, terrain::Pictures};

#[derive(Clone)]
pub struct Service {
    pub history: Arc<History>,
    pub budget: Arc<Budget>,
    pub admin: Admin,
    pub fleet: Arc<Fleet>,
    pub logins: Arc<Logins>,
    pub pictures: Arc<Pictures>,
    pub kept: Arc<KeptAnswers>,
    pub planners: Arc<Planners>,
    /// The copy that answers anonymous callers.
    pub anonymous: Option<Arc<Service>>,
}

impl Service {
    /// Gives anonymous callers turns, memory and planners of their own, so that they can use up nobody else's.
    pub fn with_room_for_anonymous(self, shutdown: &CancellationToken) -> Self {
        let budget = Arc::new(self.budget.half());
        let planners = Planners::new(budget.clone(), shutdown.clone()).into();
        let (pictures, kept) = (Pictures::new().into(), KeptAnswers::new().into());
        let anonymous = Self { budget, planners, pictures, kept, ..self.clone() };
        Self { anonymous: Some(anonymous.into()), ..self }
    }

    /// The one that answers a caller.
    pub fn answering(self: &Arc<Self>, grant: &Grant) -> Arc<Self> {
        self.anonymous.as_ref().filter(|_| grant.is_anonymous()).unwrap_or(self).clone()
    }

    /// Forgets the pictures and the answers that it has kept.
    pub fn clear_answers(&self) {
        self.pictures.clear();
        self.kept.clear();
        self.anonymous.iter().for_each(|anonymous| anonymous.clear_answers());
    }
}
