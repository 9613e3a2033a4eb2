//! How often each address may ask. The table has a fixed size, so no number of addresses can grow it.

use std::{
    hash::{BuildHasher, RandomState},
    net::IpAddr,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use axum::http::HeaderMap;
use ipnet::IpNet;

/// Addresses that fall on one cell share its allowance. The hash is keyed, so nobody can aim for another's.
const CELLS: usize = 1 << 16;
/// A client may use the allowance of this long at once, as a map does when it opens.
const BURST: Duration = Duration::from_secs(10);

pub(super) struct Rates {
    /// What one request uses up.
    cost_ns: u64,
    /// Up to when each has used its allowance.
    used_until_ns: Box<[AtomicU64]>,
    hasher: RandomState,
}

impl Rates {
    pub fn new(per_second: u32) -> Self {
        let used_until_ns = (0..CELLS).map(|_| AtomicU64::new(0)).collect();
        Self { cost_ns: 1_000_000_000 / u64::from(per_second.max(1)), used_until_ns, hasher: RandomState::new() }
    }

    /// Counts a request, unless it is one too many. Then there is room again within a second. `now` is any steady clock.
    pub fn admits(&self, client: IpAddr, now: Duration) -> bool {
        let network = match client.to_canonical() {
            IpAddr::V4(address) => u128::from(address.to_bits()),
            // One home or server has a whole /64.
            IpAddr::V6(address) => address.to_bits() | u128::from(u64::MAX),
        };
        let cell = &self.used_until_ns[self.hasher.hash_one(network) as usize % CELLS];
        let (now_ns, limit_ns) = (now.as_nanos() as u64, (now + BURST).as_nanos() as u64);
        let charge = |used_ns: u64| Some(used_ns.max(now_ns) + self.cost_ns).filter(|used_ns| *used_ns <= limit_ns);
        cell.fetch_update(Relaxed, Relaxed, charge).is_ok()
    }
}

/// Who made a request. Each proxy appends the address that it heard from to `X-Forwarded-For`, so the list is believed
/// from its end, for as long as it was written by a trusted one.
pub(super) fn client(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> IpAddr {
    let lists = headers.get_all("x-forwarded-for").iter().rev();
    let mut hops = lists.flat_map(|list| list.as_bytes().rsplit(|byte| *byte == b',')).map(address);
    let mut client = peer;
    while proxies.iter().any(|proxies| proxies.contains(&client.to_canonical()))
        && let Some(Some(before)) = hops.next()
    {
        client = before;
    }
    client
}

/// Some proxies give the port too.
fn address(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().ok().or_else(|| hop.parse::<std::net::SocketAddr>().ok().map(|it| it.ip()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admitted(rates: &Rates, client: &str, now_ms: u64) -> usize {
        (0..1000).filter(|_| rates.admits(client.parse().unwrap(), Duration::from_millis(now_ms))).count()
    }

    #[test]
    fn a_client_gets_a_burst_and_then_its_rate_and_saves_up_no_more_than_a_burst() {
        let rates = Rates::new(20);
        assert_eq!([0, 49, 50, 1050, 900_000].map(|ms| admitted(&rates, "192.0.2.1", ms)), [200, 0, 1, 20, 200]);
    }

    #[test]
    fn one_client_has_one_allowance_however_it_spells_or_varies_its_address() {
        for [first, same] in [["192.0.2.1", "::ffff:192.0.2.1"], ["2001:db8::1", "2001:db8::ffff:2"]] {
            let rates = Rates::new(1);
            assert_eq!([first, same].map(|client| admitted(&rates, client, 0)), [10, 0]);
        }
    }

    #[test]
    fn only_what_a_trusted_proxy_wrote_is_believed() {
        let proxies = ["10.0.0.0/8".parse().unwrap()];
        for (peer, lists, expected) in [
            ("192.0.2.9", &["192.0.2.1"][..], "192.0.2.9"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("::ffff:10.0.0.1", &["192.0.2.7, 192.0.2.1:5000"], "192.0.2.1"),
            ("10.0.0.1", &["192.0.2.7", "2001:db8::1 ,10.0.0.2"], "2001:db8::1"),
            ("10.0.0.1", &["192.0.2.7, unknown"], "10.0.0.1"),
        ] {
            let name = || axum::http::HeaderName::from_static("x-forwarded-for");
            let headers = HeaderMap::from_iter(lists.iter().map(|list| (name(), list.parse().unwrap())));
            assert_eq!(client(peer.parse().unwrap(), &headers, &proxies).to_string(), expected, "{lists:?}");
        }
    }
}
