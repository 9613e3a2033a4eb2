//! Which addresses a webhook may have. An admin of zones need not be trusted with the network that Spoor runs in.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

const fn v4([a, b, c, d]: [u8; 4], length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), length)
}

const fn v6(first: u16, second: u16, length: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), length)
}

const SPECIAL_V4: [Ipv4Net; 15] = [
    v4([0, 0, 0, 0], 8),
    v4([10, 0, 0, 0], 8),
    v4([100, 64, 0, 0], 10),
    v4([127, 0, 0, 0], 8),
    // It looks public, but on Azure it is the machine's own host.
    v4([168, 63, 129, 16], 32),
    v4([169, 254, 0, 0], 16),
    v4([172, 16, 0, 0], 12),
    v4([192, 0, 0, 0], 24),
    v4([192, 0, 2, 0], 24),
    v4([192, 88, 99, 0], 24),
    v4([192, 168, 0, 0], 16),
    v4([198, 18, 0, 0], 15),
    v4([198, 51, 100, 0], 24),
    v4([203, 0, 113, 0], 24),
    // Multicast, reserved and broadcast.
    v4([224, 0, 0, 0], 3),
];

const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
/// Protocols' own, such as Teredo's, and those for documentation.
const SPECIAL_V6: [Ipv6Net; 3] = [v6(0x2001, 0, 23), v6(0x2001, 0xdb8, 32), v6(0x3fff, 0, 20)];
/// These lead to the IPv4 address that they hold.
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);
const SIX_TO_FOUR: Ipv6Net = v6(0x2002, 0, 16);

/// Whether it is public, or in one of the `allowed` networks.
pub fn permits(address: IpAddr, allowed: &[IpNet]) -> bool {
    let address = address.to_canonical();
    is_public(address) || allowed.iter().any(|network| network.contains(&address))
}

fn is_public(address: IpAddr) -> bool {
    let held = |bits: u128| is_public(Ipv4Addr::from_bits(bits as u32).into());
    match address {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|network| network.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => held(address.to_bits()),
        IpAddr::V6(address) if SIX_TO_FOUR.contains(&address) => held(address.to_bits() >> 80),
        IpAddr::V6(address) => GLOBAL_V6.contains(&address) && !SPECIAL_V6.iter().any(|it| it.contains(&address)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_are(expected: bool, allowed: &[&str], addresses: &str) {
        let allowed = Vec::from_iter(allowed.iter().map(|network| network.parse().unwrap()));
        for address in addresses.split_whitespace() {
            assert_eq!(permits(address.parse().unwrap(), &allowed), expected, "{address}");
        }
    }

    #[test]
    fn only_public_addresses_are_permitted_however_they_are_written() {
        all_are(true, &[], "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0");
        all_are(true, &[], "223.255.255.255 2606:4700::1 2001:200::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::1");
        all_are(false, &[], "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.255.0.1 168.63.129.16");
        all_are(false, &[], "169.254.0.1 172.16.0.0 172.31.255.255 192.0.0.8 192.0.2.1 192.88.99.1 192.168.1.1");
        all_are(false, &[], "198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255");
        all_are(false, &[], ":: ::1 fe80::1 fec0::1 fc00::1 fd00::1 ff02::1 100::1 2001::1 2001:db8::1 3fff::1");
        all_are(false, &[], "::ffff:127.0.0.1 ::ffff:0:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::11.0.0.1");
        all_are(false, &[], "2002:7f00:1::1 2002:c0a8:101::b00:1");
    }

    #[test]
    fn an_allowed_network_opens_only_itself() {
        let allowed = ["10.1.0.0/16", "fd00::/64"];
        all_are(true, &allowed, "10.1.2.3 ::ffff:10.1.2.3 fd00::5 11.0.0.1");
        // A translator would take the last two to a network of its own.
        all_are(false, &allowed, "10.2.0.1 127.0.0.1 ::1 fd00:0:0:1::5 64:ff9b::10.1.2.3 2002:a01:203::1");
    }
}
