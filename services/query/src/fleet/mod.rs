//! The fleet: how the services and the senders are doing. It must have something to say when others have failed, so
//! it needs none of them to answer.
//!
//! `survey` asks, `replicas` remembers who should answer, and `services`, `zones` and `instances` judge what was found.

mod instances;
mod replicas;
mod services;
mod survey;
mod zones;

use spoor_api::status::{Status, Trouble, TroubleKind};
use spoor_model::InstanceId;
pub use survey::Fleet;

use self::survey::Survey;

/// What one caller is told.
pub struct Terms<'a> {
    pub sees: &'a dyn Fn(&InstanceId) -> bool,
    /// Whether that is true of every instance.
    pub sees_all: bool,
    /// An admin is told the names of machines, and errors as they are, which may name any instance or object.
    pub is_admin: bool,
    pub silent_after_ms: i64,
}

impl Survey {
    pub fn status(&self, terms: &Terms<'_>) -> Status {
        let (services, mut troubles) = services::judge(self, terms);
        let (instances, of_instances) = instances::judge(self, terms);
        let partial = troubles.iter().any(|it| matches!(it.kind, TroubleKind::Nats | TroubleKind::Crowded));
        let partial = partial || !self.can_hear();
        troubles.extend(zones::judge(self, terms));
        troubles.extend(of_instances);
        Status { ok: troubles.is_empty(), time_ms: self.time_ms, partial, troubles, services, instances }
    }
}

fn trouble(kind: TroubleKind, subject: &str, problem: impl Into<String>, advice: &str) -> Trouble {
    Trouble { kind, instance_id: None, subject: subject.into(), problem: problem.into(), advice: advice.into() }
}
