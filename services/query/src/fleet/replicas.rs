//! Which replicas should answer a roll call. Nobody configures their number, so it goes by who has answered before.

use std::collections::BTreeMap;

use spoor_api::status::ServiceKind;
use spoor_bus::fleet::Replica;

/// A replica that has not answered for this long was taken away on purpose.
const REMEMBER_MS: i64 = 15 * 60_000;
const MAX_REPLICAS: usize = 1024;

#[derive(Debug, Default)]
pub struct Replicas {
    known: BTreeMap<u64, Known>,
    /// When each said that it stopped. Its last answer may come after that.
    stopped: BTreeMap<u64, i64>,
}

#[derive(Debug, Clone)]
pub struct Known {
    pub replica: Replica,
    /// Since when it has not answered.
    pub lost_ms: Option<i64>,
}

impl Replicas {
    pub fn stopped(&mut self, id: u64, now_ms: i64) {
        self.known.remove(&id);
        self.stopped.retain(|_, stopped_ms| now_ms - *stopped_ms < REMEMBER_MS);
        if self.stopped.len() < MAX_REPLICAS {
            self.stopped.insert(id, now_ms);
        }
    }

    /// Whether nobody else is expected to answer.
    pub fn are_all(&self, answers: &[Replica], has_zones: bool) -> bool {
        ServiceKind::needed(has_zones).all(|service| answers.iter().any(|replica| replica.service == service))
            && self.known.keys().all(|id| answers.iter().any(|replica| replica.id == *id))
    }

    /// Takes the answers to a roll call. Each newcomer takes the place of one of its service that is lost.
    pub fn answered(&mut self, answers: Vec<Replica>, now_ms: i64) {
        self.known.values_mut().for_each(|known| _ = known.lost_ms.get_or_insert(now_ms));
        let mut newcomers = Vec::new();
        for replica in answers.into_iter().filter(|replica| !self.stopped.contains_key(&replica.id)) {
            let (id, service) = (replica.id, replica.service);
            if self.known.len() < MAX_REPLICAS || self.known.contains_key(&id) {
                newcomers.extend(self.known.insert(id, Known { replica, lost_ms: None }).is_none().then_some(service));
            }
        }
        for service in newcomers {
            let kin = self.known.iter().filter(|(_, known)| known.replica.service == service);
            if let Some((_, id)) = kin.filter_map(|(id, known)| Some((known.lost_ms?, *id))).min() {
                self.known.remove(&id);
            }
        }
        self.known.retain(|_, known| known.lost_ms.is_none_or(|lost_ms| now_ms - lost_ms < REMEMBER_MS));
    }

    /// By service, and then oldest first.
    pub fn list(&self) -> Vec<Known> {
        let mut all = Vec::from_iter(self.known.values().cloned());
        all.sort_by_key(|known| (known.replica.service, known.replica.started_ms));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lost_after(replicas: &mut Replicas, ids: &[u64], now_ms: i64) -> Vec<u64> {
        let answers = ids.iter().map(|id| Replica { id: *id, ..Replica::here(ServiceKind::Ingest) });
        replicas.answered(answers.collect(), now_ms);
        replicas.list().iter().filter_map(|known| known.lost_ms.map(|_| known.replica.id)).collect()
    }

    #[test]
    fn a_replica_is_lost_until_it_answers_is_replaced_or_is_forgotten_but_not_if_it_stopped() {
        let mut replicas = Replicas::default();
        assert!(lost_after(&mut replicas, &[1, 2, 3], 0).is_empty());
        replicas.stopped(3, 0);
        assert_eq!(lost_after(&mut replicas, &[1, 3], 1), [2]);
        assert!(lost_after(&mut replicas, &[1, 2], 2).is_empty());
        assert!(lost_after(&mut replicas, &[1, 4], 3).is_empty());
        assert_eq!(lost_after(&mut replicas, &[4], 4), [1]);
        assert!(lost_after(&mut replicas, &[4], 4 + REMEMBER_MS).is_empty());
    }
}
