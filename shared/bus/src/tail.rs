//! The tail of a partition: what its owner has read and not yet committed. Query asks, and the owner answers in
//! as many messages as it takes.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use spoor_datasets::DatasetId;
use spoor_model::{
    InstanceId, InstanceLog, Partition, Surface,
    wire::{DecodeError, put_bytes, seal, unseal},
};
use spoor_paths::Filter;

use crate::{Bus, BusError, Request, requests::Questions, subjects};

const MAGIC: &[u8; 4] = b"SPTL";
const VERSION: u8 = 1;

/// How long the next message of an answer may take.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TailQuestion {
    /// A session that begins before the window's end is always in the answer, with at least one point, so that
    /// query learns whether it has ended.
    pub filter: Filter,
    pub detail: Detail,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Detail {
    /// `.track` objects, with only the first and the latest point of each open session.
    Outline,
    /// `.track` objects.
    Track,
    /// `.records` objects of a dataset, in place of sessions.
    Records(DatasetId),
}

/// The owner's answer. With the catalog as of `commit`, it shows everything once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tail {
    /// The owner's latest commit.
    pub commit: u64,
    /// The owner has not read all that was accepted more than a moment ago.
    pub behind: bool,
    /// After how long a silence it ends a session.
    #[serde(default)]
    pub timeout_ms: Option<i64>,
    /// How long it keeps history. The time of an actual expiry would tell when someone had been on.
    #[serde(default)]
    pub retention_ms: Option<i64>,
    /// What it has learnt of instances since that commit.
    pub instances: BTreeMap<InstanceId, InstanceLog>,
    /// The sessions, as the objects that they would be stored as.
    pub objects: Vec<TailObject>,
}

/// The uncommitted sessions of one instance and surface.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TailObject {
    pub instance: InstanceId,
    pub surface: Surface,
    /// In the format that [`Detail`] asked for.
    #[serde(skip)]
    pub bytes: Bytes,
}

impl Bus {
    pub async fn ask_tail(&self, partition: Partition, question: &TailQuestion) -> Result<Tail, BusError> {
        let body = serde_json::to_vec(question).map_err(BusError::unavailable)?;
        let answer = self.ask_at_length(subjects::tail(partition), body.into(), PATIENCE).await?;
        let silence = || BusError::unavailable(format_args!("no compactor answers for partition {partition}"));
        Tail::decode(&answer.ok_or_else(silence)?.into()).map_err(BusError::unavailable)
    }

    /// The questions for a partition's owner, until the stream is dropped.
    pub async fn tail_questions(&self, partition: Partition) -> Result<Questions<TailQuestion>, BusError> {
        self.questions(subjects::tail(partition)).await
    }
}

impl Tail {
    pub async fn send(&self, request: &Request) -> Result<(), BusError> {
        request.reply_at_length(&self.encode().map_err(BusError::unavailable)?).await
    }

    /// The checksum also catches a lost chunk, and the mixed chunks of two owners.
    fn encode(&self) -> serde_json::Result<Vec<u8>> {
        let mut out = [&MAGIC[..], &[VERSION]].concat();
        put_bytes(&mut out, &serde_json::to_vec(self)?);
        self.objects.iter().for_each(|object| put_bytes(&mut out, &object.bytes));
        seal(&mut out);
        Ok(out)
    }

    fn decode(answer: &Bytes) -> Result<Self, DecodeError> {
        let mut input = unseal(answer, MAGIC, VERSION)?;
        let mut tail: Self = serde_json::from_slice(input.bytes()?).map_err(DecodeError::damaged)?;
        for object in &mut tail.objects {
            object.bytes = answer.slice_ref(input.bytes()?);
        }
        Ok(tail)
    }
}
