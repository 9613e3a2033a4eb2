//! The flags that narrow a command to a part of history, and the parameters that they become.

use anyhow::{Result, ensure};
use spoor_api::time::spell;
use spoor_model::{InstanceId, PlayerId, Surface, Window, WorldId};

use crate::units;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(mut_arg("world", |world| world.requires("instance")))]
pub struct Selection {
    /// Only the game server with this id or display name
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub instance: Option<InstanceId>,
    /// Only surfaces of this name
    #[arg(long, value_name = "NAME")]
    pub surface: Option<Surface>,
    /// Only this player
    #[arg(long, value_name = "NAME")]
    pub player: Option<PlayerId>,
    /// When.
    #[command(flatten)]
    pub period: Period,
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Period {
    /// Only from this time: -2h, 18:00, yesterday, '29.12.2026 18:00', RFC 3339, <t:…> or Unix milliseconds
    #[arg(long, value_name = "TIME", value_parser = units::start, allow_hyphen_values = true)]
    pub from: Option<i64>,
    /// Only up to and including this time, or all of this day
    #[arg(long, value_name = "TIME", value_parser = units::end, allow_hyphen_values = true)]
    pub to: Option<i64>,
    /// Only the time of this generation of the instance's map: an id, or latest
    #[arg(long, value_name = "ID")]
    pub world: Option<WorldId>,
}

impl Period {
    /// From `--from` to `--to`, unless they are the wrong way round.
    pub fn checked_window(&self) -> Result<Window> {
        let window = Window { from_ms: self.from.unwrap_or(i64::MIN), to_ms: self.to.unwrap_or(i64::MAX) };
        ensure!(window.from_ms <= window.to_ms, "--from is after --to");
        Ok(window)
    }

    /// With a start this long before its end, unless it has a start or a world.
    pub fn or_last(&self, length_ms: i64, now_ms: i64) -> Self {
        let start = self.world.is_none().then(|| (self.to.unwrap_or(now_ms) - length_ms).max(0));
        Self { from: self.from.or(start), ..self.clone() }
    }

    pub fn is_all_time(&self) -> bool {
        self.from.is_none() && self.to.is_none() && self.world.is_none()
    }
}

impl Selection {
    /// Its parameters, and then `more`. Times are spelled out, since the server would refuse a day in 1970 as a number.
    pub fn query(&self, more: &[(&'static str, &dyn ToString)]) -> Vec<(&'static str, String)> {
        let own = [
            ("instance", self.instance.as_ref().map(ToString::to_string)),
            ("surface", self.surface.as_ref().map(ToString::to_string)),
            ("player", self.player.as_ref().map(ToString::to_string)),
            ("from", self.period.from.map(spell)),
            ("to", self.period.to.map(spell)),
            ("world", self.period.world.as_ref().map(ToString::to_string)),
        ];
        let given = own.into_iter().filter_map(|(name, value)| Some((name, value?)));
        given.chain(more.iter().map(|(name, value)| (*name, value.to_string()))).collect()
    }
}
