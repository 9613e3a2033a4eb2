//! Whether a request that Spoor makes stays on this machine.

use std::net::IpAddr;

/// Takes a URL's host, in which an IPv6 address has brackets.
pub fn is_loopback(host: Option<&str>) -> bool {
    let host = host.unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
