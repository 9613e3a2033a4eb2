//! A hub and its clock. There is one for the present, and one behind it if the public has a delay.

use std::{
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use spoor_runtime::now_ms;
use tokio::sync::SetOnce;

use crate::{config::Config, hub::Hub};

pub struct Stage {
    pub delay: Duration,
    hub: Mutex<Hub>,
    is_open: SetOnce<()>,
}

impl Stage {
    pub fn new(config: Config, delay: Duration) -> Self {
        Self { delay, hub: Mutex::new(Hub::new(config)), is_open: SetOnce::new() }
    }

    /// It is locked once a batch and once a frame, and never while waiting.
    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.hub.lock().expect("a panic left the live state half changed")
    }

    /// The time that its viewers see.
    pub fn now_ms(&self) -> i64 {
        now_ms().saturating_sub(self.delay.as_millis().try_into().unwrap_or(i64::MAX))
    }

    /// The hub knows who is online, and who is hidden.
    pub fn open(&self) {
        let _ = self.is_open.set(());
    }

    pub async fn opened(&self) {
        self.is_open.wait().await;
    }
}
