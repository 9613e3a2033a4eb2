//! A copy of the admins' orders in the key-value bucket, for ingest and fanout, which have no store.
//! The store has the truth, and query keeps the copy equal to it.

use std::{sync::Arc, time::Duration};

use spoor_track::privacy::Orders;
use tokio::sync::watch;

use crate::{Bus, BusError, subjects};

const POLL: Duration = Duration::from_secs(1);

/// The copy as it was read.
#[derive(Debug, Clone, Default)]
pub struct OrdersCopy {
    /// `None` if none has been made, or NATS has lost it.
    pub orders: Option<Orders>,
    revision: u64,
}

impl Bus {
    /// Reads the copy.
    pub async fn orders_copy(&self) -> Result<OrdersCopy, BusError> {
        let Some(entry) = self.entry(subjects::ORDERS).await? else { return Ok(OrdersCopy::default()) };
        let orders = serde_json::from_slice(&entry.payload).map_err(BusError::unavailable)?;
        Ok(OrdersCopy { orders: Some(orders), revision: entry.sequence })
    }

    /// Replaces the copy if it is still as it was read. Read it before the store, and it never goes back in time.
    pub async fn replace_orders_copy(&self, read: &OrdersCopy, orders: &Orders) -> Result<(), BusError> {
        let body = serde_json::to_vec(orders).map_err(BusError::unavailable)?;
        self.replace_entry(subjects::ORDERS.into(), read.revision, body).await
    }

    /// The orders, a second or so after they are given, and `None` until NATS has first answered.
    /// While the copy is lost or out of reach, the last one holds.
    pub fn watch_orders(&self) -> watch::Receiver<Option<Arc<Orders>>> {
        let (sender, receiver) = watch::channel(None::<Arc<Orders>>);
        let bus = self.clone();
        tokio::spawn(async move {
            let polling = async {
                loop {
                    if let Ok(copy) = bus.orders_copy().await {
                        sender.send_if_modified(|known| match copy.orders {
                            None if known.is_some() => false,
                            orders if known.as_deref() == orders.as_ref() && known.is_some() => false,
                            orders => {
                                *known = Some(Arc::new(orders.unwrap_or_default()));
                                true
                            }
                        });
                    }
                    tokio::time::sleep(POLL).await;
                }
            };
            tokio::select! {
                () = sender.closed() => {}
                () = polling => {}
            }
        });
        receiver
    }
}
