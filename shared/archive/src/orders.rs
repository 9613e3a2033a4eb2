//! Admins' orders in the store: numbered objects that are only ever created, like commits, and are kept for good.

use object_store::path::Path;
use serde::{Deserialize, Serialize};
use spoor_format::wire::DecodeError;
use spoor_track::privacy::{Order, Orders};

use crate::{ArchiveError, Store};

const VERSION: u8 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u8,
    order: T,
}

fn path(number: u64) -> Path {
    format!("orders/{number:012}.json").into()
}

impl Store {
    /// Adds the orders that follow those in `orders`. One that cannot be read is an error, since passing over it
    /// could show what must be hidden.
    pub async fn read_orders(&self, orders: &mut Orders) -> Result<(), ArchiveError> {
        loop {
            let path = path(orders.count + 1);
            let Some(bytes) = self.get(&path).await? else { return Ok(()) };
            orders.apply(decode(&bytes).map_err(|cause| ArchiveError::unreadable(&path, cause))?);
        }
    }

    /// Stores the order that `make` gives for the next free number, and adds it to `orders`.
    pub async fn add_order(&self, orders: &mut Orders, make: impl Fn(u64) -> Order) -> Result<u64, ArchiveError> {
        loop {
            self.read_orders(orders).await?;
            let number = orders.count + 1;
            let order = make(number);
            if self
                .create(&path(number), serde_json::json!(Stored { version: VERSION, order: &order }).to_string().into())
                .await?
            {
                orders.apply(order);
                return Ok(number);
            }
        }
    }

    /// Gives `target` the orders that it lacks. It keeps its own, so a restore never takes one back.
    pub(crate) async fn copy_orders(&self, target: &Self) -> Result<(), ArchiveError> {
        for path in self.list(&"orders".into()).await? {
            let Some(bytes) = self.get(&path).await? else { continue };
            // Catalogs know an erasure by its number, so one order must never pass for another.
            if !target.create(&path, bytes.clone()).await? && target.get(&path).await? != Some(bytes) {
                return Err(ArchiveError::Misconfigured(format!(
                    "the target has another erasure or privacy order as {path}: choose an empty place, \
                     and give the target's own orders again afterwards"
                )));
            }
        }
        Ok(())
    }
}

fn decode(bytes: &[u8]) -> Result<Order, DecodeError> {
    let Stored::<serde_json::Value> { version, order } = serde_json::from_slice(bytes).map_err(DecodeError::damaged)?;
    if version > VERSION {
        return Err(DecodeError::Newer { found: version, supported: VERSION });
    }
    serde_json::from_value(order).map_err(DecodeError::damaged)
}

#[cfg(test)]
mod tests {
    use spoor_track::{
        Window,
        privacy::{Erasure, Mode, NameHash},
    };

    use super::*;

    #[tokio::test]
    async fn an_order_is_copied_once_and_never_taken_for_another() {
        let stores = [(); 3].map(|()| Store::new(std::sync::Arc::new(object_store::memory::InMemory::new())));
        for (store, name) in stores.iter().zip(["ada", "bo"]) {
            let hide = |_| Order::Privacy { player: NameHash::of(name), mode: Mode::Hidden };
            store.add_order(&mut Orders::default(), hide).await.unwrap();
        }
        assert!(stores[0].copy_orders(&stores[1]).await.unwrap_err().to_string().contains("000000000001.json"));
        let mut copied = Orders::default();
        for _ in 0..2 {
            stores[0].copy_orders(&stores[2]).await.unwrap();
            stores[2].read_orders(&mut copied).await.unwrap();
        }
        assert_eq!((copied.count, copied.mode(NameHash::of("ada"))), (1, Mode::Hidden));
    }

    #[test]
    fn the_golden_order_of_version_1_opens() {
        let player = Some(NameHash::of("ada"));
        let erasure = Erasure {
            number: 1,
            ordered_ms: 1_790_000_000_000,
            player,
            instance: None,
            surface: None,
            window: Window::ALL,
        };
        assert_eq!(decode(include_bytes!("../golden/v1.order")), Ok(Order::Erase(erasure)));
    }
}
