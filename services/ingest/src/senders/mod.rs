//! How each instance's sender is doing. Only ingest sees both what is taken and what is refused.
//!
//! `book` keeps what this replica knows, `sharing` keeps that in step with NATS, and `gauges` shows it to Prometheus.

mod book;
mod gauges;
mod sharing;

use std::sync::Arc;

pub(crate) use book::{Book, pulses_of};
use spoor_bus::Bus;
use spoor_runtime::{Runtime, ServiceKind, now_ms};

/// The book, with its tasks running.
pub(crate) fn start(bus: &Bus, directives: sharing::Known, runtime: &Runtime) -> Arc<Book> {
    let book = Arc::new(Book::new(bus.partition_count()));
    let (told, asked) = (book.clone(), book.clone());
    runtime.refused_posts().tell(move |post, status| told.refused(post, status.as_u16(), now_ms()));
    bus.answer_roll_calls(ServiceKind::Ingest, runtime, move || asked.news());
    runtime.spawn("rosters", sharing::run(book.clone(), bus.clone(), directives, runtime.clone()));
    book
}
