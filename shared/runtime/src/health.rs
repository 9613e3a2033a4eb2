//! The checks behind `/readyz`.

use std::{fmt::Display, sync::Arc};

use parking_lot::Mutex;

type Probe = Arc<dyn Fn() -> Result<(), String> + Send + Sync>;

/// The conditions under which a process can do its work.
#[derive(Clone, Default)]
pub struct Health {
    probes: Arc<Mutex<Vec<(&'static str, Probe)>>>,
}

impl Health {
    /// Adds a check whose owner reports each change. It fails until it first passes.
    pub fn check(&self, name: &'static str) -> Check {
        let check = Check { state: Arc::new(Mutex::new(Err("starting".to_owned()))) };
        let state = Arc::clone(&check.state);
        self.probe(name, move || state.lock().clone());
        check
    }

    /// Adds a check that is computed on request. It must not block.
    pub fn probe(&self, name: &'static str, probe: impl Fn() -> Result<(), String> + Send + Sync + 'static) {
        self.probes.lock().push((name, Arc::new(probe)));
    }

    /// `name: reason` for each check that fails.
    pub fn failures(&self) -> Vec<String> {
        let probes = self.probes.lock().clone();
        let mut failures: Vec<_> =
            probes.iter().filter_map(|(name, probe)| probe().err().map(|reason| format!("{name}: {reason}"))).collect();
        // Services that share a process watch the same connection.
        failures.sort();
        failures.dedup();
        failures
    }
}

/// One condition of readiness.
#[derive(Debug, Clone)]
pub struct Check {
    state: Arc<Mutex<Result<(), String>>>,
}

impl Check {
    pub fn pass(&self) {
        *self.state.lock() = Ok(());
    }

    /// The condition does not hold, and `/readyz` gives this reason.
    pub fn fail(&self, reason: impl Display) {
        *self.state.lock() = Err(reason.to_string());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_fails_until_it_passes_and_may_fail_again() {
        let health = Health::default();
        let store = health.check("store");
        assert_eq!(health.failures(), ["store: starting"]);
        store.pass();
        assert!(health.failures().is_empty());
        store.fail("disk full");
        assert_eq!(health.failures(), ["store: disk full"]);
    }

    #[test]
    fn a_failure_that_two_services_see_is_named_once() {
        let health = Health::default();
        health.probe("nats", || Err("down".to_owned()));
        health.probe("nats", || Err("down".to_owned()));
        assert_eq!(health.failures(), ["nats: down"]);
    }
}
