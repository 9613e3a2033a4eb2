//! The statuses and headers that come from what routes share: the server, the guard, the parameters and the store.

use serde_json::{Value, json};

use crate::{PROBLEM_JSON, access, events, live, rail};

/// These are the server's own. Every service has them, they ignore parameters, and they answer while it starts.
const EVERYWHERE: [&str; 4] = ["/healthz", "/readyz", "/metrics", access::PATH];
const DOCUMENT: &str = "/openapi.json";

/// Adds the shared statuses after the route's own reasons for them, and gives each status its headers. An error that
/// names no body of its own is a problem document.
pub fn describe(route: &str, method: &str, operation: &mut Value) {
    let of_one_service = !EVERYWHERE.contains(&route);
    let is_strict = of_one_service && route != DOCUMENT;
    let is_guarded = !access::scopes_for(route).is_empty();
    let is_socket = [live::PATH, rail::SOCKET_ROUTE].contains(&route);
    let of_query = of_one_service && ![events::PATH, live::PATH].contains(&route);
    let reads_store = of_query && !is_socket && ![DOCUMENT, rail::GEOMETRIES_PATH, rail::LINE_PATH].contains(&route);
    let is_rationed = is_guarded && ![access::PATH, events::PATH].contains(&route) || route.starts_with("/v1/logins/");
    let mut parameters = operation["parameters"].as_array().into_iter().flatten();
    let takes_world = !is_socket && parameters.any(|parameter| parameter["name"] == "world");

    let shared = [
        (400, is_strict, "A parameter is unknown, repeated or wrong."),
        (400, method == "delete", "The request has a body, which this route does not take."),
        (401, is_guarded, "The token is missing, not valid, expired or revoked."),
        (403, is_guarded, "The token does not allow this, or the caller may not see the instance."),
        (403, is_guarded || route == "/metrics", "The server has no secret, and the request comes from another site."),
        (403, route == "/metrics", "The public has limits, and the request comes from outside or through a proxy."),
        (404, takes_world, "The instance has no such world."),
        (404, of_one_service, "The request went to a service that does not have this route."),
        (405, true, "The path was asked with a method that it does not take."),
        (408, method != "get", "The body stalled, or came too slowly."),
        (413, method != "get", "The body is over the limit."),
        (426, is_socket, "The request is not a WebSocket handshake."),
        (429, is_rationed, "Too many requests without a token have come from this address."),
        (500, reads_store, "The named object in the store is missing or damaged."),
        (500, [events::PATH, rail::LINE_PATH].contains(&route), "The server failed at the work."),
        (503, reads_store, "The store or NATS cannot be reached."),
        (503, of_one_service, "The service is starting, stopping or busy."),
        (503, is_guarded, "The service cannot tell yet whether the token is revoked."),
    ];
    for (status, _, reason) in shared.into_iter().filter(|(_, applies, _)| *applies) {
        let description = &mut operation["responses"][status.to_string()]["description"];
        *description = description.as_str().map_or(reason.to_owned(), |own| format!("{own} {reason}")).into();
    }

    for (status, response) in operation["responses"].as_object_mut().into_iter().flatten() {
        if status.starts_with(['4', '5']) && response.get("content").is_none() {
            response["content"] = json!({PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/ProblemBody"}}});
        }
        if let Some((name, header)) = header_of(status) {
            response["headers"][name] = header;
        }
        // These have no body.
        if of_query && !is_socket && !["204", "304"].contains(&status.as_str()) {
            let encodings = json!({"type": "string", "enum": ["gzip", "zstd"]});
            response["headers"]["Content-Encoding"] = header("As `Accept-Encoding` allows.", false, &encodings);
        }
    }
}

fn header_of(status: &str) -> Option<(&'static str, Value)> {
    let text = json!({"type": "string"});
    Some(match status {
        "101" => ("Sec-WebSocket-Protocol", header("`spoor.v1`, if the client offered it.", false, &text)),
        "202" => ("Location", header("The path of the erasure's status.", true, &text)),
        "401" => ("WWW-Authenticate", header("`Bearer`.", true, &text)),
        "405" => ("Allow", header("The methods that the path takes.", true, &text)),
        "429" | "503" => ("Retry-After", header("Seconds to wait.", true, &json!({"type": "integer", "minimum": 1}))),
        _ => return None,
    })
}

fn header(description: &str, required: bool, schema: &Value) -> Value {
    json!({"description": description, "required": required, "schema": schema})
}
