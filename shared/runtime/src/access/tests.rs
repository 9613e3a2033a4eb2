//! Tokens, scopes and origins, without a server.

use axum::http::HeaderValue;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::*;

fn secret(name: &str) -> Secret {
    Secret::new(&name.repeat(16)).unwrap()
}

fn claims(scopes: &[Scope]) -> Claims {
    Claims { id: "t1".into(), scopes: scopes.into(), instances: Vec::new(), expires_s: Some(100) }
}

fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
    pairs.iter().map(|(name, value)| (name.parse().unwrap(), HeaderValue::from_str(value).unwrap())).collect()
}

fn admit(access: &Access, token: &str, scope: Scope, now_ms: i64) -> Result<(), Refusal> {
    access.admit(&headers(&[("authorization", &format!("Bearer {token}"))]), &[scope], now_ms).map(drop)
}

fn guarded() -> Access {
    Access { secrets: vec![secret("new"), secret("old")], ..Access::default() }
}

#[test]
fn a_token_counts_until_it_expires_is_revoked_or_its_secret_is_retired() {
    let token = secret("old").sign(claims(&[Scope::Live]));
    assert_eq!(admit(&guarded(), &token, Scope::Live, 99_999), Ok(()));
    assert_eq!(admit(&guarded(), &token, Scope::Live, 100_000), Err(Refusal::Expired("t1".into())));
    let revoked = Access { revoked: ["t1".into()].into(), ..guarded() };
    assert_eq!(admit(&revoked, &token, Scope::Live, 0), Err(Refusal::Revoked("t1".into())));
    let rotated = Access { secrets: vec![secret("new")], ..guarded() };
    assert_eq!(admit(&rotated, &token, Scope::Live, 0), Err(Refusal::Invalid));
}

#[test]
fn a_changed_cut_or_unsigned_token_is_not_valid() {
    let (live, admin) = (secret("new").sign(claims(&[Scope::Live])), secret("own").sign(claims(&[Scope::Admin])));
    let (live_parts, admin_parts): (Vec<_>, Vec<_>) = (live.split('.').collect(), admin.split('.').collect());
    let swapped = [live_parts[0], admin_parts[1], live_parts[2]].join(".");
    let unsigned = format!("{}.{}.", URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#), admin_parts[1]);
    for token in [&swapped, &unsigned, &admin, &live[..live.len() - 1], "..", "x"] {
        assert_eq!(admit(&guarded(), token, Scope::Live, 0), Err(Refusal::Invalid), "{token}");
    }
}

#[test]
fn admin_may_read_but_not_post() {
    let token = secret("new").sign(claims(&[Scope::Admin]));
    assert_eq!(Scope::ALL.map(|scope| admit(&guarded(), &token, scope, 0).is_ok()), [false, true, true, true]);
}

#[test]
fn an_anonymous_scope_needs_no_token_but_a_bad_one_is_still_refused() {
    let access = Access { anonymous: vec![Scope::Live], ..guarded() };
    assert!(access.admit(&headers(&[("authorization", "Basic cHJveHk=")]), &[Scope::Live], 0).is_ok());
    assert_eq!(access.admit(&headers(&[]), &[Scope::History], 0), Err(Refusal::Missing));
    assert_eq!(admit(&access, "x", Scope::Live, 0), Err(Refusal::Invalid));
}

#[test]
fn the_open_mode_admits_programs_and_its_own_pages_only() {
    for (host, origin, expected) in [
        ("127.0.0.1:8420", None, Ok(())),
        ("[::1]:8420", Some("http://[::1]:8420"), Ok(())),
        ("LOCALHOST", Some("https://localhost"), Ok(())),
        ("127.0.0.1:8420", Some("http://127.0.0.1:9000"), Err(Refusal::Origin)),
        ("127.0.0.1:8420", Some("null"), Err(Refusal::Origin)),
        ("site.example:8420", Some("http://site.example:8420"), Err(Refusal::Host)),
        ("127.0.0.1.site.example", None, Err(Refusal::Host)),
    ] {
        let pairs: Vec<_> = [("host", host)].into_iter().chain(origin.map(|origin| ("origin", origin))).collect();
        assert_eq!(Access::default().admit(&headers(&pairs), &[Scope::Admin], 0).map(drop), expected, "{pairs:?}");
    }
}

#[test]
fn a_short_secret_is_refused_and_none_is_ever_printed() {
    assert_eq!(Secret::new("  fifteen-letters\n").err(), Some(WeakSecret));
    assert_eq!(format!("{:?}", secret("new")), "Secret(..)");
}
