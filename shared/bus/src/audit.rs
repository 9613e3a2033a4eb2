//! Hands the audit log's entries to NATS. They travel as records in the stream of one partition.

use std::time::Duration;

use spoor_datasets::audit::{DATASET, Draft, SURFACE};
use spoor_model::InstanceId;
use spoor_privacy::Directives;
use spoor_runtime::{AuditLog, now_ms};

use crate::{BatchHeader, BatchWriter, Bus, BusError, DirectivesFollower};

const PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
struct Known {
    follower: DirectivesFollower,
    directives: Option<Directives>,
}

impl Bus {
    /// Publishes a process's entries until its log is closed. With none to publish, it asks nothing of NATS.
    pub async fn write_audit_log(self, log: AuditLog) {
        let mut known = Known::default();
        while let Some(drafts) = log.waiting().await {
            match self.publish_entries(&drafts, &mut known).await {
                Ok(()) => log.written(drafts.len()),
                Err(error) => {
                    log.failed(error);
                    tokio::time::sleep(PAUSE).await;
                }
            }
        }
    }

    async fn publish_entries(&self, drafts: &[Draft], known: &mut Known) -> Result<(), BusError> {
        self.check_connected()?;
        // An entry may have waited through an erasure, so what becomes of a name is decided only now.
        let (none, names_players) = (Directives::default(), drafts.iter().any(|draft| draft.player.is_some()));
        if names_players && let Some(latest) = known.follower.follow(self).await? {
            known.directives = Some(latest);
        }
        let directives = known.directives.as_ref().or((!names_players).then_some(&none));
        let directives = directives.ok_or_else(|| BusError::unavailable("it has no copy of the privacy directives"))?;

        let header =
            BatchHeader { accepted_ms: now_ms(), backfill: None, verbatim: false, retry: None, skews: Vec::new() };
        let (mut writer, instance) = (BatchWriter::new(&header), InstanceId::audit());
        for (index, draft) in (0..).zip(drafts) {
            writer.record(index, DATASET, instance.as_str(), SURFACE, &draft.record(directives));
        }
        self.publish(self.partition_of(instance.as_str()), writer.finish()).await
    }
}
