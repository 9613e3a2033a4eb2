//! Keeps the world in step with the admins' privacy orders.

use std::sync::Arc;

use spoor_bus::Bus;
use spoor_runtime::Check;

use crate::service::Service;

/// Runs until the shutdown. Until the first orders are known, the service is not ready and admits no viewer.
pub async fn follow(service: Arc<Service>, bus: Bus, check: Check) {
    check.fail("waiting for the privacy orders");
    let (mut orders, mut started) = (bus.watch_orders(), false);
    while let Some(Ok(())) = service.shutdown.run_until_cancelled(orders.changed()).await {
        let Some(latest) = orders.borrow_and_update().clone() else { continue };
        service.hub().change(|world, journal| world.obey(latest, journal));
        if !std::mem::replace(&mut started, true) {
            service.starting.send_modify(|awaited| *awaited -= 1);
            check.pass();
        }
    }
}
