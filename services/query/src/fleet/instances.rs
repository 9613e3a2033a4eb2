//! Judges each instance by its pulse.

use spoor_api::status::{InstanceState, InstanceStatus, LastRefusal, ServiceKind, Trouble, TroubleKind};
use spoor_bus::fleet::{Pulse, Refusal, Roster, Standing};
use spoor_model::{InstanceId, spelling};
use spoor_runtime::units::span;

use super::{Terms, survey::Survey, trouble};

/// These three are the alerts' limits too.
const BEHIND_MS: u64 = 60_000;
const WRONG_CLOCK_MS: u64 = 5000;
const LOSS_LASTS_MS: i64 = 15 * 60_000;
/// An older heartbeat's count of players no longer holds.
const COUNT_LASTS_MS: i64 = 30_000;

/// Those in trouble first, and then by name.
pub fn judge(survey: &Survey, terms: &Terms<'_>) -> (Vec<InstanceStatus>, Vec<Trouble>) {
    let roster = with_ids(&survey.roster);
    let is_listed = |pulse: &Pulse| pulse.is_active() || pulse.refused(survey.time_ms).is_some();
    let listed = roster.0.iter().filter(|(id, pulse)| (terms.sees)(id) && is_listed(pulse));
    let mut judged = Vec::from_iter(listed.map(|(id, pulse)| judge_one(id, pulse, survey, terms)));
    judged.sort_by_cached_key(|(row, _)| {
        (row.ok, row.name.as_deref().unwrap_or(row.instance_id.as_str()).to_lowercase())
    });
    let (rows, troubles): (Vec<_>, Vec<_>) = judged.into_iter().unzip();

    let unnamed = survey.unnamed.as_ref().filter(|refusal| terms.sees_all && refusal.is_recent(survey.time_ms));
    let unnamed = unnamed.map(|refusal| {
        let version = refusal.version.as_ref().map(|version| format!(" ({version})")).unwrap_or_default();
        refused(&format!("A sender that names no instance{version}"), refusal)
    });
    (rows, troubles.into_iter().flatten().chain(unnamed).collect())
}

/// A sender may give a display name, which nobody has looked up if its token was refused.
fn with_ids(roster: &Roster) -> Roster {
    let mut merged = roster.clone();
    for (given, stranger) in roster.0.iter().filter(|(_, pulse)| pulse.is_stranger()) {
        let is_meant = |pulse: &&mut Pulse| {
            !pulse.is_stranger() && pulse.name.as_ref().is_some_and(|it| spelling::same(it.1.as_str(), given.as_str()))
        };
        if let Some(meant) = merged.0.values_mut().find(is_meant) {
            meant.absorb(stranger);
            merged.0.remove(given);
        }
    }
    merged
}

fn judge_one(id: &InstanceId, pulse: &Pulse, survey: &Survey, terms: &Terms<'_>) -> (InstanceStatus, Vec<Trouble>) {
    let now_ms = survey.time_ms;
    let quiet_ms = pulse.reported_ms().map(|reported_ms| now_ms - reported_ms);
    let is_overdue = quiet_ms.is_none_or(|quiet_ms| quiet_ms > terms.silent_after_ms);
    // A sender that is told to split its batch or to wait gets on by itself, as a rule.
    let refusal = pulse.refused(now_ms).filter(|refusal| is_overdue || ![408, 413, 429].contains(&refusal.status));
    let state = match pulse.standing() {
        _ if refusal.is_some() => InstanceState::Refused,
        Standing::Stopped => InstanceState::Stopped,
        Standing::Idle => InstanceState::Idle,
        Standing::Expected if survey.can_hear() && is_overdue => InstanceState::Silent,
        Standing::Expected if survey.can_hear() => InstanceState::Reporting,
        Standing::Expected | Standing::Unknown => InstanceState::Unknown,
    };
    // The game counts untracked players too, and fanout knows of senders without heartbeats.
    let counted = pulse.online.filter(|(counted_ms, _)| now_ms - counted_ms < COUNT_LASTS_MS).map(|(_, count)| count);
    let live = survey.answers(ServiceKind::Fanout).then(|| survey.players.get(id).copied().unwrap_or(0));
    let counts = pulse.counts();
    // What made it stopped or idle was its last event, so nothing waits behind that.
    let is_drained = matches!(state, InstanceState::Stopped | InstanceState::Idle);
    let spool_age_ms = pulse.current(pulse.spool_age_ms).map(|age_ms| if is_drained { 0 } else { age_ms });
    let mut row = InstanceStatus {
        instance_id: id.clone(),
        name: pulse.name.as_ref().map(|(_, name)| name.to_string()),
        state,
        ok: true,
        last_heard_ms: pulse.heard_ms,
        players: match state {
            InstanceState::Reporting => counted.max(live),
            InstanceState::Idle => live.or(Some(0)),
            InstanceState::Stopped => Some(0),
            InstanceState::Silent | InstanceState::Refused | InstanceState::Unknown => None,
        },
        clock_skew_ms: pulse.current(pulse.skew_ms),
        spool_age_ms: refusal.and_then(|it| it.spool_age_ms).or(spool_age_ms),
        dropped: pulse.dropped().map(|(count, _)| count),
        refused: counts.refused,
        rejected: counts.rejected,
        last_refusal: pulse.refusal.as_ref().map(|it| LastRefusal { time_ms: it.time_ms, status: it.status }),
        version: pulse.version.clone().map(|it| it.1).or_else(|| pulse.refusal.as_ref()?.version.clone()),
    };
    let subject = row.name.as_ref().map_or_else(|| format!("Instance {id}"), |name| format!("{name} (id {id})"));
    let mut troubles = Vec::from_iter(refusal.map(|refusal| refused(&subject, refusal)));
    let mut add = |kind, problem: String, advice| troubles.push(trouble(kind, &subject, problem, advice));

    if let Some(quiet_ms) = quiet_ms.filter(|_| state == InstanceState::Silent) {
        let problem = format!("It has sent nothing for {}, and did not say that it stopped.", span(quiet_ms as u64));
        let advice = "Check that its host runs and can reach Spoor. If it is retired, an admin can dismiss it.";
        add(TroubleKind::Silent, problem, advice);
    }
    let is_reporting = state == InstanceState::Reporting;
    if let Some(age_ms) = row.spool_age_ms.filter(|age_ms| is_reporting && *age_ms > BEHIND_MS) {
        let advice = "After an outage the spool drains by itself. Otherwise check the host's link to Spoor.";
        add(
            TroubleKind::Behind,
            format!("Its events wait {} in its spool, so they are not live.", span(age_ms)),
            advice,
        );
    }
    if let Some(skew_ms) = row.clock_skew_ms.filter(|ms| is_reporting && ms.unsigned_abs() > WRONG_CLOCK_MS) {
        let (by, way) = (span(skew_ms.unsigned_abs() + 500), if skew_ms < 0 { "slow" } else { "fast" });
        add(TroubleKind::Clock, format!("Its clock is {by} {way}."), "Set the host's clock, as with NTP.");
    }
    let is_recent = |time_ms: i64| now_ms - time_ms < LOSS_LASTS_MS && Some(time_ms) > pulse.dismissed_ms;
    if let Some((count, _)) = pulse.dropped().filter(|(count, since_ms)| *count > 0 && is_recent(*since_ms)) {
        let advice = "They are lost, and the host's log says why. If the spool was full, raise spoor.spool_limit_mib.";
        add(TroubleKind::Dropping, format!("Its sender has dropped events, {count} since it started."), advice);
    } else if pulse.rejected_ms.is_some_and(is_recent) {
        let problem = format!("Events of it were rejected, {} in all.", counts.rejected);
        add(TroubleKind::Rejected, problem, "They are not recorded, and the sender's log has each cause.");
    }
    troubles.iter_mut().for_each(|trouble| trouble.instance_id = Some(id.clone()));
    row.ok = troubles.is_empty();
    (row, troubles)
}

fn refused(subject: &str, refusal: &Refusal) -> Trouble {
    let (cause, advice) = match refusal.status {
        401 => (
            "the token is missing, wrong, expired or revoked",
            "Give it a token from `spoor token create --scope ingest`.",
        ),
        403 => ("it may not post these events", "Give it a token with the scope `ingest` for its instance."),
        408 => ("its uploads stall", "Check the host's link to Spoor, and any proxy on the way."),
        413 => ("they are too large", "Have it send at most 8 MiB at a time."),
        422 => ("every event in them is rejected", "The sender's log has each cause. Check the host's clock first."),
        429 => ("ingest is busy", "Add a replica of ingest, or raise --max-in-flight-bytes."),
        500.. => {
            ("its stream is full, or NATS is away", "Get NATS, the compactors and the store working. It tries again.")
        }
        _ => ("they are not well formed", "The sender's log has Spoor's answer."),
    };
    trouble(TroubleKind::Refused, subject, format!("Its requests get {}: {cause}.", refusal.status), advice)
}
