//! How much of what a scope covers one caller may see.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use spoor_model::InstanceId;

use crate::Problem;

/// Callers with equal reaches get equal answers, so it can key a cache or a group of viewers.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Reach {
    /// The only instances, sorted, if there is a limit.
    pub instances: Option<Arc<[InstanceId]>>,
    /// Nothing newer than this is shown. Zero for no limit.
    pub delay: Duration,
    /// Whether cameras are shown.
    pub cameras: bool,
    /// Whether hidden players are shown.
    pub hidden: bool,
}

impl Reach {
    pub const ALL: Self = Self { instances: None, delay: Duration::ZERO, cameras: true, hidden: true };

    /// That of a caller who lacks the scope.
    pub fn none() -> Self {
        Self { instances: Some(Arc::new([])), delay: Duration::ZERO, cameras: false, hidden: false }
    }

    /// What [`Self::instances`] is for a list in which none means all.
    pub fn limit(instances: &[InstanceId]) -> Option<Arc<[InstanceId]>> {
        let mut instances = instances.to_vec();
        instances.sort();
        instances.dedup();
        (!instances.is_empty()).then(|| instances.into())
    }

    pub fn has(&self, instance: &InstanceId) -> bool {
        self.instances.as_ref().is_none_or(|instances| instances.contains(instance))
    }

    /// The latest time that may be shown now, if there is a delay.
    pub fn until_ms(&self, now_ms: i64) -> Option<i64> {
        (!self.delay.is_zero()).then(|| now_ms.saturating_sub(self.delay.as_millis().try_into().unwrap_or(i64::MAX)))
    }

    /// 403 for another instance. It says the same whether that instance exists or not.
    pub fn refuse(&self, instance: &InstanceId) -> Result<(), Problem> {
        let detail = format_args!("you may not see the instance {instance}; GET /v1/access lists those that you may");
        if self.has(instance) { Ok(()) } else { Err(Problem::new(StatusCode::FORBIDDEN, detail)) }
    }
}
