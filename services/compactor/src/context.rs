//! What the tasks of one partition work with and report to. It lasts whether or not this compactor owns the partition.

use std::sync::Arc;

use metrics::{Gauge, gauge};
use spoor_bus::Bus;
use spoor_deployment::Deployment;
use spoor_model::Partition;
use spoor_runtime::{Check, Runtime};
use spoor_store::{Log, Store, StoreError};
use tokio::{sync::watch, time::Instant};

use crate::{
    config::Config, instruments::GAUGES, losses::Losses, memory::Memory, state::Sheets, terrain::round::Reported,
};

pub struct Context {
    pub partition: Partition,
    pub config: Config,
    /// The compactor's.
    pub memory: Arc<Memory>,
    pub bus: Bus,
    pub deployment: Deployment,
    /// The deployment's.
    pub store: Store,
    /// The stream is being read.
    pub ready: Check,
    /// Commits are getting through.
    pub storing: Check,
    /// Since when the store has been out of reach, which decides who should own what.
    pub failing_since: watch::Sender<Option<Instant>>,
    pub runtime: Runtime,
    /// The owner keeps it fresh while a round of terrain is waiting for it.
    pub reported: watch::Sender<Reported>,
    /// What the latest atlas lists, while there is a driver of terrain that has read it.
    pub sheets: watch::Sender<Option<Sheets>>,
    pub losses: Losses,
}

impl Context {
    pub fn new(
        partition: Partition,
        config: Config,
        memory: Arc<Memory>,
        bus: Bus,
        deployment: Deployment,
        runtime: &Runtime,
    ) -> Arc<Self> {
        let context = Self {
            partition,
            config,
            memory,
            losses: Losses::new(partition, bus.clone(), deployment.clone()),
            bus,
            store: deployment.store(),
            deployment,
            ready: runtime.health().check("compactor"),
            storing: runtime.health().check("store"),
            failing_since: watch::Sender::default(),
            runtime: runtime.clone(),
            reported: watch::Sender::default(),
            sheets: watch::Sender::default(),
        };
        context.stand_by();
        Arc::new(context)
    }

    pub fn log(&self) -> Log {
        Log::new(self.store.clone(), self.partition)
    }

    /// One of the [`GAUGES`].
    pub fn gauge(&self, name: &'static str) -> Gauge {
        gauge!(name, "partition" => self.partition.to_string())
    }

    pub fn store_works(&self) {
        self.storing.pass();
        self.failing_since.send_replace(None);
    }

    /// Damage does not count as being out of reach, since any other compactor would meet it too.
    pub fn store_failed(&self, error: &StoreError) {
        self.storing.fail(error);
        if error.is_transient() {
            self.failing_since.send_modify(|since| _ = since.get_or_insert_with(Instant::now));
        }
    }

    /// A partition that is another's is nothing to report on.
    pub fn stand_by(&self) {
        self.ready.pass();
        self.sheets.send_replace(None);
        self.store_works();
        GAUGES.iter().for_each(|(name, _)| self.gauge(name).set(0));
    }
}
