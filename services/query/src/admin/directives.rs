//! Stores a directive, and passes it on to the other services.
//!
//! A directive is an object in the store. An erasure also goes into each partition's stream, where its place tells the
//! owner exactly what was accepted before it. If that step is lost, any replica of query repeats it, and
//! the owner goes by the times of acceptance.

use std::sync::Arc;

use futures_util::future::join_all;
use spoor_bus::{BatchHeader, BatchWriter, Bus};
use spoor_deployment::{Deployment, Error};
use spoor_model::{Partition, PlayerId};
use spoor_privacy::{Directive, Directives, Erasure, Mode};
use spoor_runtime::{Problem, now_ms};

use crate::{
    reading::{History, deployment_problem},
    zones::ZoneBook,
};

/// What the routes for admins act through.
#[derive(Clone)]
pub struct Admin {
    pub deployment: Deployment,
    pub bus: Bus,
    pub history: Arc<History>,
    pub zones: Arc<ZoneBook>,
}

impl Admin {
    /// The directives as the store has them now.
    pub async fn refresh(&self) -> Result<Arc<Directives>, Problem> {
        self.deployment.directives().refresh().await.map_err(deployment_problem)
    }

    /// Makes a directive durable, and returns its number.
    pub async fn give(&self, make: impl Fn(u64) -> Directive) -> Result<u64, Problem> {
        self.deployment.directives().give(make).await.map_err(deployment_problem)
    }

    /// Gives a player one mode in every spelling, and returns whether that took a directive.
    pub async fn set_mode(&self, player: &PlayerId, mode: Mode) -> Result<bool, Problem> {
        let directives = self.refresh().await?.to_set(player.as_str(), mode);
        for directive in &directives {
            self.give(|_| directive.clone()).await?;
        }
        Ok(!directives.is_empty())
    }

    /// Waits until ingest and fanout obey the directives. What fails here is tried again in the background.
    pub async fn share(&self) -> Result<(), Problem> {
        let shared = async {
            self.deployment.directives().share().await?;
            Ok::<_, Error>(self.bus.announce_directives().await?)
        };
        let what = "the directive is stored, but not yet in force everywhere; ask again";
        shared.await.map_err(|error| Problem::unavailable(format_args!("{what}: {error}")))
    }

    /// The partitions that may hold what an erasure covers.
    pub fn partitions_of(&self, erasure: &Erasure) -> Vec<Partition> {
        match &erasure.instance {
            Some(instance) => vec![self.bus.partition_of(instance.as_str())],
            None => self.bus.partitions().collect(),
        }
    }

    /// Puts an erasure in some partitions' streams. An owner ignores one that it has seen before.
    pub async fn announce(&self, erasure: &Erasure, partitions: Vec<Partition>) {
        // An owner knows it by its number, which another directive could take if the only copy of this one were lost.
        if self.deployment.directives().share().await.is_err() {
            return tracing::warn!(erasure = erasure.number, "cannot hand an erasure to NATS yet");
        }
        let mut writer = BatchWriter::new(&BatchHeader {
            accepted_ms: now_ms(),
            backfill: None,
            verbatim: false,
            retry: None,
            skews: Vec::new(),
        });
        writer.erase(erasure);
        let parts = writer.finish();
        let published =
            join_all(partitions.into_iter().map(|partition| self.bus.publish(partition, parts.clone()))).await;
        if let Some(error) = published.into_iter().find_map(Result::err) {
            tracing::warn!(erasure = erasure.number, %error, "cannot hand an erasure to its compactor yet");
        }
    }
}
