//! What all connections of the rail planner share.

use std::sync::{Arc, LazyLock};

use spoor_runtime::Pool;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::meters::Meters;
use crate::limits::Budget;

/// All plans take turns on one thread, so they cost one core at most and never hold up a question.
pub static THREAD: LazyLock<Pool> = LazyLock::new(|| Pool::new("query-rail", 1));

const MAX_EXPORTS: usize = 32;

pub struct Planners {
    pub(super) budget: Arc<Budget>,
    pub(super) connections: Semaphore,
    /// Bounds the blueprints and checks that wait for [`THREAD`].
    pub exports: Arc<Semaphore>,
    pub(super) shutdown: CancellationToken,
    pub(super) meters: Meters,
}

impl Planners {
    pub fn new(budget: Arc<Budget>, shutdown: CancellationToken) -> Self {
        let connections = Semaphore::new(budget.config.rail_plans.min(Semaphore::MAX_PERMITS));
        Self { budget, connections, exports: Semaphore::new(MAX_EXPORTS).into(), shutdown, meters: Meters::register() }
    }
}
