//! Takes a share of the partitions for as long as any has a zone. Without one, nothing is leased, read or written.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use spoor_bus::{Leases, Work};
use spoor_model::Partition;
use spoor_runtime::{Health, Runtime};
use tokio_util::sync::CancellationToken;

use crate::{driver, holdings::KnownDirectives, meters, service::Service};

struct Lease {
    service: Arc<Service>,
    partition: Partition,
    directives: KnownDirectives,
}

/// Runs until the shutdown, and until every owner has written its last checkpoint.
pub async fn run(service: Arc<Service>, runtime: Runtime) {
    let leasing = async {
        let mut head = service.head.subscribe();
        loop {
            let has_zones = async { drop(head.wait_for(|head| !head.watched.is_empty()).await) };
            if runtime.shutdown().run_until_cancelled(has_zones).await.is_none() || runtime.shutdown().is_cancelled() {
                return;
            }
            share(&service, &runtime).await;
        }
    };
    tokio::join!(leasing, runtime.shutdown().run_until_cancelled(service.follow_head()));
}

/// Returns once the last zone has gone.
async fn share(service: &Arc<Service>, runtime: &Runtime) {
    let (bus, stop) = (&service.bus, runtime.shutdown().child_token());
    let (mut head, mut directives) = (service.head.subscribe(), bus.watch_directives());
    let lease = |partition| Lease { service: service.clone(), partition, directives: directives.clone() };
    let work = bus.partitions().map(|partition| Arc::new(lease(partition)) as Arc<dyn Work>).collect();
    // Nobody reads this check. The metrics show a partition that has no owner.
    let ready = Health::default().check("leases");
    let following = async {
        while !head.borrow_and_update().watched.is_empty() {
            tokio::select! {
                _ = head.changed() => {}
                Ok(()) = directives.changed() => service.delivery.reconsider(),
            }
        }
        stop.cancel();
    };
    let sharing = bus.clone().share_partitions(Leases::Alerts, work, ready, runtime.clone(), stop.clone());
    tokio::join!(sharing, stop.run_until_cancelled(following));
}

impl Work for Lease {
    fn partition(&self) -> Partition {
        self.partition
    }

    fn own(self: Arc<Self>, stop: CancellationToken) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let Self { service, partition, directives } = &*self;
            let (owned, mut head) = (meters::of(*partition, meters::OWNED), service.head.subscribe());
            owned.set(1);
            loop {
                let has_zones = async { drop(head.wait_for(|head| head.watched.contains_key(partition)).await) };
                if stop.run_until_cancelled(has_zones).await.is_none() || stop.is_cancelled() {
                    break;
                }
                service.holdings.take_up(*partition, directives.clone());
                driver::run(service, *partition, directives.clone(), &stop).await;
                service.holdings.release(*partition);
                service.delivery.reconsider();
                meters::of(*partition, meters::LAG).set(0);
            }
            owned.set(0);
        })
    }
}
