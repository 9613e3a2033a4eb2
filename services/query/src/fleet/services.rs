//! Judges Spoor itself: its services, NATS, the streams and the store.

use std::collections::BTreeMap;

use spoor_api::status::{ServiceKind, ServiceState, ServiceStatus, Trouble, TroubleKind};

use super::{Terms, replicas::Known, survey::Survey, trouble};

/// A compactor empties a stream at half full.
const FILLING: f64 = 0.6;

pub fn judge(survey: &Survey, terms: &Terms<'_>) -> (Vec<ServiceStatus>, Vec<Trouble>) {
    let told = |problem: &str, cause: &str| {
        if terms.is_admin { format!("{problem}: {}.", cause.trim_end_matches('.')) } else { format!("{problem}.") }
    };
    let (services, mut troubles) = (rows(survey), Vec::new());
    if let Some(error) = &survey.nats_error {
        let problem = told("It cannot be used, so nothing is recorded or live", error);
        let advice = "Start NATS, or make room on its disk. Events wait with their senders.";
        troubles.push(trouble(TroubleKind::Nats, "NATS", problem, advice));
    }
    if let Some(error) = &survey.store_error {
        let advice = "Check its disk or bucket, and the credentials. Events wait in NATS until a stream is full.";
        troubles.push(trouble(TroubleKind::Store, "The store", told("It cannot be used", error), advice));
    }
    if survey.coverage.unreadable().next().is_some() {
        let advice = "`spoor verify` names the damage, and `spoor repair` mends it.";
        troubles.push(trouble(TroubleKind::Store, "The store", "Some of it cannot be read.", advice));
    }

    // Services that share a process, or a cause, have one trouble.
    let is_told = |failure: &String| survey.store_error.as_ref().is_some_and(|error| failure.ends_with(error));
    let mut unready = BTreeMap::<String, Vec<String>>::new();
    for row in &services {
        let subject = row.service.to_string();
        let name = row.name.as_ref().filter(|_| terms.is_admin).map(|name| format!("{subject} on {name}"));
        match row.state {
            ServiceState::Missing => {
                let problem = format!("No replica answers, so {}.", loss(row.service));
                let advice = format!("Start `spoor {subject}`. If it runs, its log and /readyz say what it waits for.");
                troubles.push(trouble(TroubleKind::Service, &subject, problem, &advice));
            }
            ServiceState::Lost => {
                let problem = match survey.answers(row.service) {
                    true => "A replica no longer answers. The others do its work.".to_owned(),
                    false => format!("No replica answers any more, so {}.", loss(row.service)),
                };
                let advice = "Read the end of its log, and start it again.";
                troubles.push(trouble(TroubleKind::Service, &name.unwrap_or(subject), problem, advice));
            }
            ServiceState::NotReady if survey.replicas.is_some() && !row.failures.iter().all(is_told) => {
                let problem = told("Not ready", &row.failures.join("; "));
                let subjects = unready.entry(problem).or_default();
                subjects.extend(Some(subject).filter(|subject| !subjects.contains(subject)));
            }
            _ => {}
        }
    }
    for (problem, subjects) in unready {
        let advice = "If this lasts, read its log. It recovers by itself once NATS and the store work.";
        troubles.push(trouble(TroubleKind::Service, &subjects.join(", "), problem, advice));
    }
    troubles.extend(stream_trouble(survey, troubles.is_empty()));
    if survey.is_crowded && terms.sees_all {
        let problem = "There are more than can be listed, so those that were heard longest ago are left out.";
        let advice = "Dismiss those that are retired, and look for a sender that invents ids.";
        troubles.push(trouble(TroubleKind::Crowded, "Instances", problem, advice));
    }
    let for_caller = |row: ServiceStatus| match terms.is_admin {
        true => row,
        false => ServiceStatus { name: None, failures: Vec::new(), ..row },
    };
    (services.into_iter().map(for_caller).collect(), troubles)
}

/// A compactor that is behind is worth a word only while `all_else_is_well`, since any other trouble explains it.
fn stream_trouble(survey: &Survey, all_else_is_well: bool) -> Option<Trouble> {
    let fullest = survey.fills.iter().filter(|(_, fill)| *fill > FILLING).max_by(|a, b| a.1.total_cmp(&b.1));
    if let Some((partition, fill)) = fullest {
        let problem = format!("Its stream is {:.0}% full. A full one refuses events.", fill * 100.0);
        let advice = "Get the compactors and the store working, and it drains by itself.";
        return Some(trouble(TroubleKind::Stream, &format!("Partition {partition}"), problem, advice));
    }
    let problem = "A partition's owner is away or behind, so answers lack the newest data.";
    let advice = "After a restart or a backfill this passes by itself. If it lasts, add a compactor.";
    (survey.coverage.partial && all_else_is_well).then(|| trouble(TroubleKind::Stream, "compactor", problem, advice))
}

fn rows(survey: &Survey) -> Vec<ServiceStatus> {
    let state_of = |failures: &[String]| if failures.is_empty() { ServiceState::Ready } else { ServiceState::NotReady };
    let row = |Known { replica, lost_ms }: &Known| ServiceStatus {
        service: replica.service,
        state: if lost_ms.is_some() { ServiceState::Lost } else { state_of(&replica.failures) },
        name: Some(replica.name.clone()),
        version: Some(replica.version.clone()),
        started_ms: Some(replica.started_ms),
        failures: if lost_ms.is_some() { Vec::new() } else { replica.failures.clone() },
    };
    let is_needed = |known: &&Known| ServiceKind::needed(survey.has_zones).any(|it| it == known.replica.service);
    let listed = survey.replicas.iter().flatten().filter(|known| known.lost_ms.is_none() || is_needed(known));
    let mut rows = Vec::from_iter(listed.map(row));
    for service in ServiceKind::needed(survey.has_zones) {
        let (state, failures) = match &survey.replicas {
            _ if rows.iter().any(|row| row.service == service) => continue,
            Some(_) => (ServiceState::Missing, Vec::new()),
            None if service == ServiceKind::Query => (state_of(&survey.own_failures), survey.own_failures.clone()),
            None => (ServiceState::Unknown, Vec::new()),
        };
        rows.push(ServiceStatus { service, state, name: None, version: None, started_ms: None, failures });
    }
    rows.sort_by_key(|row| row.service);
    rows
}

fn loss(service: ServiceKind) -> &'static str {
    match service {
        ServiceKind::Ingest => "events wait with their senders",
        ServiceKind::Fanout => "the map shows nobody live",
        ServiceKind::Compactor => "events wait in NATS, and answers lack the newest data",
        ServiceKind::Query => "history cannot be asked",
        ServiceKind::Alerts => "nothing watches the zones",
    }
}
