//! Loopback ports for servers that cannot pick their own, or must come back on the same one.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::{AtomicU32, Ordering};

/// Below the range that the system hands out, so no connection takes the port while its server is down.
const FIRST: u32 = 12_000;
const COUNT: u32 = 16_000;

/// A port that is free now and is not given out again by this process.
pub fn reserve() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    // Test runs that share a machine start in different places.
    let start = std::process::id().wrapping_mul(211) % COUNT;
    (0..COUNT)
        .map(|_| (FIRST + (start + TAKEN.fetch_add(1, Ordering::Relaxed)) % COUNT) as u16)
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .expect("a free loopback port")
}
