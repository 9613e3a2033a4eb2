//! A zone, and its one validation.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use spoor_datasets::actions::MAX_COUNT;
use spoor_model::{InstanceId, Kind, NameError, PlayerId, Surface, duration_or_zero, stable_hash};
use strum::{EnumString, IntoStaticStr};

use crate::{Area, Webhook};

/// The most zones in a deployment.
pub const MAX_ZONES: usize = 50_000;
/// The most names in one zone's `except`.
pub const MAX_EXCEPT: usize = 200;
/// A new owner reads the stored alerts of this long at most, to find the cooldowns that still run.
pub const MAX_COOLDOWN_MS: i64 = 7 * 86_400_000;

/// A player who removes things sends an action each second, so those have a cooldown even if the zone names none.
const REMOVAL_COOLDOWN_MS: i64 = 60_000;

/// Why a zone is refused. It is a sentence for whoever sent the zone.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{field}` {why}")]
pub struct ZoneError {
    pub field: &'static str,
    why: String,
}

impl ZoneError {
    pub(crate) fn new(field: &'static str, why: impl fmt::Display) -> Self {
        Self { field, why: why.to_string() }
    }
}

/// What a zone watches for.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Trigger {
    Enter,
    Camera,
    Removal,
}

impl Trigger {
    pub const ALL: [Self; 3] = [Self::Enter, Self::Camera, Self::Removal];

    /// The one that a player's or a camera's path can fire.
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Player => Self::Enter,
            Kind::Camera => Self::Camera,
        }
    }

    /// How JSON spells it.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// What admins call a zone. Case counts.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ZoneName(Arc<str>);

impl ZoneName {
    pub const MAX_BYTES: usize = 64;

    pub fn new(text: &str) -> Result<Self, ZoneError> {
        let bad = |why: &dyn fmt::Display| Err(ZoneError::new("name", why));
        match text {
            _ if !(1..=Self::MAX_BYTES).contains(&text.len()) => {
                bad(&NameError::Length { limit: Self::MAX_BYTES, length: text.len() })
            }
            _ if text.contains(char::is_control) => bad(&NameError::Control),
            _ if text.trim() != text => bad(&"must not begin or end with a space"),
            "." | ".." => bad(&"must not be . or .., which cannot stand in a URL's path"),
            _ => Ok(Self(text.into())),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ZoneName {
    type Error = ZoneError;

    fn try_from(text: String) -> Result<Self, ZoneError> {
        Self::new(&text)
    }
}

impl std::str::FromStr for ZoneName {
    type Err = ZoneError;

    fn from_str(text: &str) -> Result<Self, ZoneError> {
        Self::new(text)
    }
}

impl fmt::Display for ZoneName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A zone's rules as an admin wrote them, unchecked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Definition {
    pub instance_id: String,
    pub surface: String,
    pub area: [f64; 4],
    pub on: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_count: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub played_under: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cooldown: Option<String>,
}

/// A zone that has been checked. It is serialised with its webhook's URL, so no answer may hold one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "Saved", try_from = "Saved")]
pub struct Zone {
    pub name: ZoneName,
    pub instance: InstanceId,
    pub surface: Surface,
    pub area: Area,
    /// Without one, its alerts are only listed.
    pub webhook: Option<Webhook>,
    /// When it was saved. Nothing that was accepted earlier fires it.
    pub since_ms: i64,
    on: Vec<Trigger>,
    min_count: Option<u32>,
    except: Vec<PlayerId>,
    played_under: Option<Period>,
    cooldown: Option<Period>,
}

/// A duration, and how it was written.
#[derive(Debug, Clone, PartialEq)]
struct Period {
    text: String,
    ms: i64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Saved {
    name: ZoneName,
    since_ms: i64,
    definition: Definition,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    webhook: Option<Webhook>,
}

impl Zone {
    pub fn new(name: ZoneName, given: &Definition, webhook: Option<Webhook>, since_ms: i64) -> Result<Self, ZoneError> {
        let instance = InstanceId::new(&given.instance_id).map_err(|error| ZoneError::new("instanceId", error))?;
        if instance.is_audit() {
            return Err(ZoneError::new("instanceId", "is that of the audit log, where nobody plays"));
        }
        let surface = Surface::new(&given.surface).map_err(|error| ZoneError::new("surface", error))?;
        let (area, on) = (Area::new(given.area)?, triggers(&given.on)?);
        let (min_count, except) = (given.min_count.map(count).transpose()?, names(&given.except)?);
        let played_under = Period::read("playedUnder", given.played_under.as_deref())?;
        if played_under.as_ref().is_some_and(|it| it.ms == 0) {
            return Err(ZoneError::new("playedUnder", "must be over 0, or nobody could fire the zone"));
        }
        let cooldown = Period::read("cooldown", given.cooldown.as_deref())?;
        if cooldown.as_ref().is_some_and(|it| it.ms > MAX_COOLDOWN_MS) {
            return Err(ZoneError::new("cooldown", "must be at most 7d"));
        }
        Ok(Self { name, instance, surface, area, webhook, since_ms, on, min_count, except, played_under, cooldown })
    }

    /// What would make the same zone again.
    pub fn definition(&self) -> Definition {
        Definition {
            instance_id: self.instance.to_string(),
            surface: self.surface.to_string(),
            area: self.area.edges(),
            on: self.on.iter().map(|trigger| trigger.as_str().into()).collect(),
            min_count: self.min_count.map(i64::from),
            except: self.except.iter().map(PlayerId::to_string).collect(),
            played_under: self.played_under.as_ref().map(|it| it.text.clone()),
            cooldown: self.cooldown.as_ref().map(|it| it.text.clone()),
        }
    }

    pub fn on(&self) -> &[Trigger] {
        &self.on
    }

    pub fn except(&self) -> &[PlayerId] {
        &self.except
    }

    /// Takes names out of `except`, as an erasure must.
    pub fn retain_except(&mut self, keep: impl FnMut(&PlayerId) -> bool) {
        self.except.retain(keep);
    }

    /// Whether a player can fire a trigger, as far as `on` and `except` say.
    pub fn watches(&self, trigger: Trigger, player: &PlayerId) -> bool {
        self.on.contains(&trigger) && !self.except.contains(player)
    }

    /// With one, the judge's alerts only stand if the zone does not [spare](Self::spares) their player.
    pub fn played_under_ms(&self) -> Option<i64> {
        self.played_under.as_ref().map(|it| it.ms)
    }

    /// Whether `playedUnder` lets off a player who has played for at least this long. Unknown time spares nobody.
    pub fn spares(&self, played_ms: Option<i64>) -> bool {
        self.played_under_ms().zip(played_ms).is_some_and(|(limit_ms, played_ms)| played_ms >= limit_ms)
    }

    /// How far apart one player's alerts of a trigger are at least.
    pub fn cooldown_ms(&self, trigger: Trigger) -> i64 {
        let usual_ms = if trigger == Trigger::Removal { REMOVAL_COOLDOWN_MS } else { 0 };
        self.cooldown.as_ref().map_or(usual_ms, |it| it.ms)
    }

    pub(crate) fn min_count(&self) -> u64 {
        self.min_count.unwrap_or(1).into()
    }

    /// Tells it from other zones, and from itself as it was before it was last saved.
    pub(crate) fn key(&self) -> u64 {
        stable_hash(&[self.name.as_str().as_bytes(), &self.since_ms.to_le_bytes()])
    }
}

impl From<Zone> for Saved {
    fn from(zone: Zone) -> Self {
        Self { definition: zone.definition(), name: zone.name, since_ms: zone.since_ms, webhook: zone.webhook }
    }
}

impl TryFrom<Saved> for Zone {
    type Error = ZoneError;

    fn try_from(Saved { name, since_ms, definition, webhook }: Saved) -> Result<Self, ZoneError> {
        Self::new(name, &definition, webhook, since_ms)
    }
}

impl Period {
    const MAX_BYTES: usize = 64;

    fn read(field: &'static str, text: Option<&str>) -> Result<Option<Self>, ZoneError> {
        let Some(text) = text.map(str::trim) else { return Ok(None) };
        if text.len() > Self::MAX_BYTES {
            return Err(ZoneError::new(field, format_args!("must be at most {} bytes long", Self::MAX_BYTES)));
        }
        let duration =
            duration_or_zero(text).map_err(|why| ZoneError::new(field, format_args!("cannot be used: {why}")))?;
        Ok(Some(Self { text: text.into(), ms: duration.as_millis() as i64 }))
    }
}

fn triggers(words: &[String]) -> Result<Vec<Trigger>, ZoneError> {
    const KNOWN: &str = "enter, camera and removal";
    let mut on = Vec::new();
    for word in words {
        let trigger = word.parse().map_err(|_| {
            let start = String::from_iter(word.chars().take(32));
            ZoneError::new("on", format_args!("has the unknown trigger {start:?}: the triggers are {KNOWN}"))
        })?;
        if !on.contains(&trigger) {
            on.push(trigger);
        }
    }
    if on.is_empty() { Err(ZoneError::new("on", format_args!("must list at least one of {KNOWN}"))) } else { Ok(on) }
}

fn count(given: i64) -> Result<u32, ZoneError> {
    let count = u32::try_from(given).ok().filter(|count| (1..=MAX_COUNT).contains(count));
    count.ok_or_else(|| ZoneError::new("minCount", format_args!("must be a whole number from 1 to {MAX_COUNT}")))
}

fn names(given: &[String]) -> Result<Vec<PlayerId>, ZoneError> {
    if given.len() > MAX_EXCEPT {
        let why = format_args!("must have at most {MAX_EXCEPT} names, but has {}", given.len());
        return Err(ZoneError::new("except", why));
    }
    let bad = |error| ZoneError::new("except", format_args!("has a name that {error}"));
    given.iter().map(|name| PlayerId::new(name).map_err(bad)).collect()
}
