//! One compactor asks each partition's owner for the heartbeats that wait in its stream, and stores them all at once.

use std::time::Duration;

use spoor_model::Partition;

use crate::{Bus, BusError, Request, requests::Questions, subjects};

const PATIENCE: Duration = Duration::from_secs(3);

impl Bus {
    /// They come in the form in which they are stored. `None` if the partition's owner is away.
    pub async fn ask_beats(&self, partition: Partition) -> Option<Vec<u8>> {
        self.ask_at_length(subjects::beats(partition), "null".into(), PATIENCE).await.ok()?
    }

    /// The questions for a partition's owner, until the stream is dropped.
    pub async fn beats_questions(&self, partition: Partition) -> Result<Questions<()>, BusError> {
        self.questions(subjects::beats(partition)).await
    }
}

impl Request {
    /// Answers [`Bus::ask_beats`].
    pub async fn tell_beats(&self, beats: &[u8]) -> Result<(), BusError> {
        self.reply_at_length(beats).await
    }
}
