//! Validates events one at a time, for a producer that wants to know before it posts them.

use spoor_model::InstanceId;

use crate::{
    check::Checker,
    event::Checked,
    fault::Fault,
    fields::{Field, Fields, Value},
    plain,
};

/// Judges an event as a request with the parameter `instance` would have it judged.
pub struct Validator(Checker<'static>);

#[derive(Debug)]
pub struct Valid<'a> {
    /// Unless it is dated, its time is the validator's.
    pub event: Checked<'a>,
    pub instance: Option<InstanceId>,
    /// Whether it has a key that a server would ignore.
    pub has_other_keys: bool,
}

impl Validator {
    /// For events that would arrive at `now_ms`.
    pub fn new(now_ms: i64) -> Self {
        Self(Checker::new(None, now_ms, false))
    }

    /// Checks one JSON object, which must be all of `json`.
    pub fn check<'a>(&mut self, json: &'a str) -> Result<Valid<'a>, Fault> {
        let mut fields = Fields::default();
        if plain::read(json, &mut fields) != Some("") {
            let length;
            (fields, length) = Fields::read(json.as_bytes())?;
            if length < json.len() {
                return Err(Fault::Trailing);
            }
        }
        let given = fields.take(Field::Instance);
        let names_instance = given != Value::Absent;
        fields.set(Field::Instance, if names_instance { given } else { Value::Text("any".into()) });
        let event = self.0.check(0, &mut fields)?;
        let instance = names_instance.then(|| self.0.instances[event.instance].clone());
        Ok(Valid { event, instance, has_other_keys: fields.has_other_keys })
    }
}
