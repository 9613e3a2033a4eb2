//! Limits anonymous callers in rate, and to a part of the connections, so that the rest is left for those who sign in.

use std::{
    net::IpAddr,
    sync::{Arc, Once},
    time::Instant,
};

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use ipnet::IpNet;
use tokio::sync::Semaphore;

use super::{
    Connections,
    rate::{self, Rates},
    watch::Watch,
};
use crate::{Access, Grant, Problem, units};

/// How much a caller without a token may ask, and how such callers are told apart.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Access")]
pub struct Rationing {
    /// The requests a second that one address may make without a token, after a burst of ten times as many
    #[arg(long, value_name = "N", default_value = "200", value_parser = units::count::<u32>)]
    pub anonymous_rate: u32,
    /// The addresses or networks of the proxies whose X-Forwarded-For tells a caller's address
    #[arg(long, value_name = "CIDR,…", value_delimiter = ',', value_parser = units::network)]
    pub trusted_proxies: Vec<Option<IpNet>>,
}

/// The part of some room that anonymous callers may take.
pub fn anonymous_part(room: usize) -> usize {
    room - room.div_ceil(4)
}

pub(super) struct Anonymous {
    proxies: Vec<IpNet>,
    rates: Rates,
    /// Apart, so that the public map cannot use up the allowance for logging in.
    logins: Rates,
    started: Instant,
    sockets: Arc<Semaphore>,
    /// A connection that is at work, or is being read slowly, never makes way. So there are only so many of those.
    requests: Arc<Semaphore>,
    advised: Once,
}

impl Anonymous {
    /// For a process with room for so many WebSockets, and for so many requests beside them.
    pub fn new(rationing: &Rationing, sockets: usize, requests: usize) -> Self {
        Self {
            proxies: rationing.trusted_proxies.iter().flatten().copied().collect(),
            rates: Rates::new(rationing.anonymous_rate),
            logins: Rates::new(rationing.anonymous_rate / 10),
            started: Instant::now(),
            sockets: Semaphore::new(anonymous_part(sockets)).into(),
            requests: Semaphore::new(anonymous_part(requests)).into(),
            advised: Once::new(),
        }
    }

    fn check_rate(&self, rates: &Rates, peer: IpAddr, request: &Request) -> Result<(), Problem> {
        let client = rate::client(peer, request.headers(), &self.proxies);
        if rates.admits(client, self.started.elapsed()) {
            return Ok(());
        }
        if client == peer && request.headers().contains_key("x-forwarded-for") {
            self.advised.call_once(|| {
                tracing::warn!(%peer, "limiting one address in rate; if it is your proxy, name it in --trusted-proxies");
            });
        }
        let detail = "too many requests without a token have come from this address: wait a second, or sign in";
        Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, detail))
    }
}

fn limits_the_public(request: &Request) -> bool {
    let access = request.extensions().get::<Arc<Access>>();
    access.is_some_and(|access| !access.public_delay.is_zero() || access.public_instances.is_some())
}

fn is_from_outside(peer: IpAddr, headers: &HeaderMap) -> bool {
    let is_private = match peer.to_canonical() {
        // 100.64.0.0/10 is where some clusters and VPNs have their machines.
        IpAddr::V4(peer) => peer.is_loopback() || peer.is_private() || matches!(peer.octets(), [100, 64..128, ..]),
        IpAddr::V6(peer) => peer.is_loopback() || peer.is_unique_local(),
    };
    !is_private || ["x-forwarded-for", "x-real-ip", "forwarded"].into_iter().any(|name| headers.contains_key(name))
}

/// The middleware, inside the guard. It passes over `/v1/access` and the map's files, since those who are about to sign
/// in ask for them without a token too, and over the posting of events, which has a budget of its own.
pub(crate) async fn ration(State(connections): State<Arc<Connections>>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let watch = |request: &Request| {
        Arc::clone(request.extensions().get::<Arc<Watch>>().expect("`converse` gives each request its watch"))
    };
    if route == "/metrics" && limits_the_public(&request) && is_from_outside(watch(&request).peer, request.headers()) {
        let detail = "the metrics would get round --public-delay and --public-instances, so they are only for a caller on \
                      a private network who comes through no proxy";
        return Problem::new(StatusCode::FORBIDDEN, detail).into_response();
    }
    // Each of these makes query call the provider.
    let is_login = route.starts_with("/v1/logins/");
    let is_anonymous = request.extensions().get::<Grant>().is_some_and(Grant::is_anonymous);
    if !(is_anonymous || is_login) || [spoor_api::access::PATH, spoor_api::events::PATH].contains(&route) {
        return next.run(request).await;
    }
    let Connections { anonymous, meters, .. } = &*connections;
    let watch = watch(&request);
    let rates = if is_login { &anonymous.logins } else { &anonymous.rates };
    if let Err(problem) = anonymous.check_rate(rates, watch.peer, &request) {
        meters.anonymous_too_fast.increment(1);
        return problem.into_response();
    }
    if is_login {
        return next.run(request).await;
    }
    let take = |room: &Arc<Semaphore>| Arc::clone(room).try_acquire_owned();
    let seat = super::serve::wants_socket(&request).then(|| take(&anonymous.sockets)).transpose();
    let (Ok(turn), Ok(seat)) = (take(&anonymous.requests), seat) else {
        meters.anonymous_too_many.increment(1);
        let detail = "this server has no room for more callers without a token: try again later, or sign in";
        return ([(header::CONNECTION, "close")], Problem::unavailable(detail)).into_response();
    };
    let response = next.run(request).await;
    let mut state = watch.state.lock();
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        state.anonymous_seat = seat;
    } else {
        state.anonymous_turn = Some(turn);
    }
    response
}
