//! The OpenAPI document. [`routes`] has what is each route's own, and [`parameters`] and [`answers`] what routes share.

mod answers;
mod audit;
mod logins;
mod operation;
mod parameters;
mod routes;
mod shares;
mod status;
mod tokens;
mod zones;

use serde_json::{Value, json};
use spoor_model::EventType;
use utoipa::OpenApi;

use self::operation::{Operation, reference, schema};
use crate::{ProblemBody, access, actions, events, history, live, privacy, questions, rail, terrain};

/// The types that the routes name. Those of their fields come with them.
#[derive(OpenApi)]
#[openapi(
    info(
        title = "Spoor",
        description = "Where every player in a Factorio cluster is, and was. Distances are tiles, and times in \
                       answers are Unix milliseconds.",
    ),
    components(schemas(
        ProblemBody,
        access::Permissions,
        crate::tokens::Tokens,
        crate::tokens::NewToken,
        crate::tokens::MadeToken,
        crate::tokens::TokenNotes,
        crate::tokens::NotedTokens,
        crate::tokens::RevokedTokens,
        crate::tokens::Readmitted,
        crate::logins::Logins,
        crate::logins::LoginBegun,
        crate::logins::LoginReturn,
        crate::logins::LoginToken,
        live::Frame,
        live::Request,
        live::compact::Answer,
        live::compact::Request,
        terrain::Terrain,
        terrain::Tiles,
        terrain::Changes,
        events::Answer,
        events::PostHead,
        events::JointAnswer,
        events::Position,
        events::SessionEnd,
        events::InstanceStop,
        events::Heartbeat,
        events::Chunk,
        events::Action,
        events::Tag,
        crate::tags::Tags,
        crate::tags::Places,
        crate::tags::TagHistory,
        actions::Actions,
        actions::Incident,
        crate::audit::AuditPage,
        crate::alerts::Alerts,
        crate::alerts::Preview,
        crate::zones::Trial,
        crate::zones::Zone,
        crate::zones::ZoneBody,
        crate::zones::Zones,
        crate::backfills::Backfills,
        crate::revisions::Revisions,
        crate::status::Status,
        crate::status::Dismissed,
        crate::shares::Evidence,
        crate::shares::MadeShare,
        crate::shares::NewShare,
        crate::shares::Shares,
        history::Instances,
        history::Paths,
        history::Activity,
        questions::Near,
        questions::Moment,
        questions::Players,
        questions::Journey,
        questions::Sessions,
        questions::Heatmap,
        rail::Request,
        rail::Answer,
        rail::Geometries,
        rail::Line,
        rail::Check,
        privacy::DryRun,
        privacy::ErasureStatus,
        privacy::Erasures,
        privacy::ModeSet,
        privacy::PlayerModes,
        privacy::Privacy,
    ))
)]
struct Doc;

/// The description of the whole API.
pub fn openapi() -> Value {
    let mut document = json!(Doc::openapi());
    document["components"]["securitySchemes"]["token"] = json!({
        "type": "http",
        "scheme": "bearer",
        "bearerFormat": "JWT",
        "description": "Not needed by a server without a secret, nor for the scopes that `--anonymous` names, except \
                        to see actions, cameras and zones. Without one, `--public-delay` and `--public-instances` apply.",
    });
    let schemas = &mut document["components"]["schemas"];
    schemas["Time"] = parameters::time();
    let event = "Something that happened on a game server. Unknown fields are ignored.";
    let records = [typed(&schema::<events::Action>(), "action"), typed(&schema::<events::Tag>(), "tag")];
    let types = EventType::ALL.map(event_of).into_iter().chain(records);
    schemas["Event"] = json!({"description": event, "oneOf": Vec::from_iter(types)});
    let other = "Clusterio's spellings are read too. Anything else is listed in `rejected`, and costs only itself.";
    schemas["AnyEvent"] = json!({"anyOf": [reference("Event"), {"description": other}]});
    schemas["Events"] = json!({"anyOf": [{"type": "array", "items": reference("AnyEvent")}, reference("AnyEvent")]});

    for (tag, operations) in routes::by_tag() {
        for Operation { method, route, mut json, .. } in operations {
            json["tags"] = json!([tag]);
            // From the table that the guard goes by, so that the two cannot disagree.
            if let scopes @ [_, ..] = access::scopes_for_request(route, method == "get") {
                json["security"] = scopes.iter().map(|scope| json!({"token": [scope]})).collect();
            }
            answers::describe(route, method, &mut json);
            document["paths"][route][method] = json;
        }
    }
    document
}

fn event_of(event_type: EventType) -> Value {
    let fields = match event_type {
        // It needs no `type`.
        EventType::Position => return schema::<events::Position>(),
        EventType::SessionEnd => schema::<events::SessionEnd>(),
        EventType::InstanceStop => schema::<events::InstanceStop>(),
        EventType::Heartbeat => schema::<events::Heartbeat>(),
        EventType::Chunk => schema::<events::Chunk>(),
    };
    typed(&fields, event_type.name())
}

fn typed(fields: &Value, name: &str) -> Value {
    let name = parameters::one_of(&[name]);
    json!({"allOf": [fields, {"type": "object", "properties": {"type": name}, "required": ["type"]}]})
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_reference_in_the_description_resolves() {
        let document = super::openapi();
        let text = document.to_string();
        let references: Vec<_> =
            text.split(r##""$ref":"#"##).skip(1).filter_map(|rest| rest.split('"').next()).collect();
        assert!(references.contains(&"/components/schemas/ProblemBody"));
        for reference in references {
            assert!(document.pointer(reference).is_some(), "{reference} is missing");
        }
    }
}
