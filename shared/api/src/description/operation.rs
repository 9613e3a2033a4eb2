//! Builds the description of one method on one route.

use serde_json::{Value, json};
use utoipa::ToSchema;

use super::parameters;

/// A parameter's name and its meaning, which may be empty. The values that it takes follow from its name.
#[derive(Clone, Copy)]
pub enum Parameter {
    Optional(&'static str, &'static str),
    Required(&'static str, &'static str),
    Header(&'static str, &'static str),
    InPath(&'static str, &'static str),
}

pub struct Operation {
    pub method: &'static str,
    pub route: &'static str,
    pub json: Value,
    /// That of the answer which was added last.
    status: String,
}

impl Operation {
    pub fn new(method: &'static str, route: &'static str, id: &str, summary: &str) -> Self {
        Self { method, route, json: json!({"operationId": id, "summary": summary}), status: String::new() }
    }

    pub fn details(mut self, text: &str) -> Self {
        self.json["description"] = text.into();
        self
    }

    pub fn takes(mut self, parameters: &[Parameter]) -> Self {
        let mut all = self.json["parameters"].as_array().cloned().unwrap_or_default();
        for parameter in parameters {
            let (place, required, name, meaning) = match *parameter {
                Parameter::Optional(name, meaning) => ("query", false, name, meaning),
                Parameter::Required(name, meaning) => ("query", true, name, meaning),
                Parameter::Header(name, meaning) => ("header", false, name, meaning),
                Parameter::InPath(name, meaning) => ("path", true, name, meaning),
            };
            let schema = parameters::schema(self.route, name);
            all.push(described(json!({"name": name, "in": place, "required": required, "schema": schema}), meaning));
        }
        self.json["parameters"] = all.into();
        self
    }

    pub fn body(mut self, media_type: &str, schema: Value) -> Self {
        self.json["requestBody"]["required"] = true.into();
        self.json["requestBody"]["content"][media_type]["schema"] = schema;
        self
    }

    pub fn answers(mut self, status: u16, meaning: &str) -> Self {
        self.status = status.to_string();
        self.json["responses"][&self.status]["description"] = meaning.into();
        self
    }

    /// An answer with a `T` in JSON.
    pub fn gives<T: ToSchema>(self, status: u16, meaning: &str) -> Self {
        self.answers(status, meaning).content("application/json", Some(schema::<T>()))
    }

    /// A form that the last answer may take.
    pub fn content(mut self, media_type: &str, schema: Option<Value>) -> Self {
        let content = schema.map_or(json!({}), |schema| json!({"schema": schema}));
        self.json["responses"][&self.status]["content"][media_type] = content;
        self
    }

    /// A header of the last answer.
    pub fn header(mut self, name: &str, meaning: &str) -> Self {
        let schema = match name {
            "Spoor-Rows" => json!({"type": "integer", "format": "int64", "minimum": 0}),
            "Spoor-Partial" => json!({"type": "boolean"}),
            _ => json!({"type": "string"}),
        };
        self.json["responses"][&self.status]["headers"][name] = described(json!({"schema": schema}), meaning);
        self
    }
}

pub fn schema<T: ToSchema>() -> Value {
    reference(&T::name())
}

pub fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn described(mut object: Value, meaning: &str) -> Value {
    if !meaning.is_empty() {
        object["description"] = meaning.into();
    }
    object
}
