//! An alert as a record of its dataset.

use spoor_datasets::{DatasetRecord, Location, alerts::Payload};
use spoor_model::{InstanceId, Surface, wire::DecodeError};

use crate::{Alert, AlertId};

impl Alert {
    /// What is stored of it, at its instance and surface.
    pub fn record(&self) -> DatasetRecord {
        let Self { id: AlertId(id), count, late_ms, .. } = *self;
        let payload = Payload { id, zone: self.zone.as_str(), trigger: self.trigger.as_str(), count, late_ms };
        payload.record(self.time_ms, self.player.clone(), Location::new([self.x, self.y], None).ok())
    }

    pub fn of(instance: InstanceId, surface: Surface, record: &DatasetRecord) -> Result<Self, DecodeError> {
        let Payload { id, zone, trigger, count, late_ms } = Payload::of(record)?;
        let (player, location) = (record.player.clone().zip(record.location))
            .ok_or_else(|| DecodeError::damaged("an alert has no player or no place"))?;
        let unknown = |_| DecodeError::Newer(format!("an alert has the unknown trigger {trigger:?}"));
        let (zone, trigger) = (zone.parse().map_err(DecodeError::damaged)?, trigger.parse().map_err(unknown)?);
        let ([x, y], time_ms) = (location.point(), record.time_ms);
        Ok(Self { id: AlertId(id), zone, trigger, player, instance, surface, x, y, time_ms, count, late_ms })
    }
}
