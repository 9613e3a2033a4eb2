//! The times for which nobody can tell. They are part of a result: a list that is passed on without them would clear
//! people wrongly.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;
use spoor_api::{
    actions::InstanceGap,
    coverage::Coverage,
    history::Instance,
    questions::{Gap, GapReason},
};
use spoor_client::{
    names,
    output::{self, safe},
};

use super::wording;

/// By instance, and then in order.
#[derive(Serialize)]
pub struct Gaps(Vec<InstanceGap>);

impl Gaps {
    /// Of all the pages of some answers.
    pub fn new(mut gaps: Vec<InstanceGap>) -> Self {
        // Every page repeats them, and one that lasts until now grows meanwhile.
        gaps.sort_by_key(|it| (it.instance_id.clone(), it.gap.from_ms, Reverse(it.gap.to_ms)));
        gaps.dedup_by_key(|it| (it.instance_id.clone(), it.gap.from_ms));
        Self(gaps)
    }

    /// What begins a sentence that says that nobody did anything, which only a whole record can vouch for.
    pub fn reservation(&self, coverage: &Coverage) -> &'static str {
        if self.0.is_empty() { wording::reservation(coverage) } else { "The record has gaps. In the rest: " }
    }

    /// `missing` names what the result lists.
    pub fn print(&self, missing: &str, instances: &[Instance]) {
        for gaps in self.0.chunk_by(|a, b| a.instance_id == b.instance_id) {
            let id = &gaps[0].instance_id;
            let instance = instances.iter().find(|instance| instance.instance_id == *id);
            let label = instance.map_or_else(|| format!("instance {}", safe(id.as_str())), names::label);
            let why = match gaps.iter().all(|it| it.gap.reasons == [GapReason::NoActions]) {
                true => "was not recording actions",
                false => "was not reporting or its record has gaps",
            };
            output::result(format_args!("\n{missing} may be missing, because {label} {why}:"));
            gaps.iter().for_each(|it| output::result(line(&it.gap)));
        }
    }
}

fn line(Gap { from_ms, to_ms, reasons }: &Gap) -> String {
    let why = reasons.iter().map(|reason| match reason {
        GapReason::Silent => "not reporting",
        GapReason::Hole => "a hole in a player's path",
        GapReason::Dropped => "the server dropped events",
        GapReason::Erased => "erased",
        GapReason::Expired => "older than history is kept",
        GapReason::NoActions => "not recording actions",
    });
    let (from, to, length) = (wording::time(*from_ms), wording::time(*to_ms), wording::duration(to_ms - from_ms));
    format!("  {from} to {to} ({length}): {}", why.format(", "))
}
