//! The service's metrics, looked up once. Its rates and latencies are in `spoor_http_*`, and its reads in `spoor_store_*`.

use metrics::{Counter, counter, describe_counter};

const ANSWERS: &str = "spoor_query_answers_total";
const PARTIAL: &str = "spoor_query_partial_answers_total";
const REFUSED: &str = "spoor_query_refused_questions_total";
const CUT_OFF: &str = "spoor_query_cut_off_answers_total";

#[derive(Clone)]
pub struct Meters {
    pub cut_off: Counter,
    pub refused_busy: Counter,
    pub timed_out: Counter,
    pub too_large: Counter,
    answers: Counter,
    partial: Counter,
}

impl Meters {
    pub fn register() -> Self {
        describe_counter!(ANSWERS, "Questions for which the catalogs were read and the compactors asked.");
        describe_counter!(PARTIAL, "Answers that lack recent data, because a compactor was away or behind.");
        describe_counter!(REFUSED, "Questions that query's own limits refused, by reason.");
        describe_counter!(CUT_OFF, "Answers that were given up, because the client took them too slowly.");
        Self {
            cut_off: counter!(CUT_OFF),
            refused_busy: counter!(REFUSED, "reason" => "busy"),
            timed_out: counter!(REFUSED, "reason" => "timeout"),
            too_large: counter!(REFUSED, "reason" => "too_large"),
            answers: counter!(ANSWERS),
            partial: counter!(PARTIAL),
        }
    }

    pub fn answered(&self, partial: bool) {
        self.answers.increment(1);
        self.partial.increment(partial.into());
    }
}
