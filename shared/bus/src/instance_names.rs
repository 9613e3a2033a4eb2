//! Which instance a display name means. Only query knows, so the services without a store ask it.

use std::{sync::Mutex, time::Duration};

use foldhash::HashMap;
use futures_util::{StreamExt, stream::BoxStream};
use serde::{Deserialize, Serialize};
use spoor_model::InstanceId;
use spoor_runtime::{Problem, Reach};
use tokio::time::{Instant, timeout};

use crate::{Bus, BusError, Request, subjects};

const FRESH_FOR: Duration = Duration::from_secs(10);
const REMEMBERED: usize = 4096;

/// How long an answer may take, and how long if there is an earlier one to go by.
const PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE_AGAIN: Duration = Duration::from_millis(250);

/// What a text means that may be an instance's id or its display name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Meaning {
    /// This one.
    Instance(InstanceId),
    /// It is no id, and the name of more than one.
    Ambiguous,
    /// Nothing has been heard under it.
    Unknown,
    /// It was not found, but not everything could be searched.
    Unsure,
}

impl Meaning {
    /// The id to go by. What means nothing else is the id of an instance that is yet to come.
    pub fn id_for(self, given: &InstanceId) -> Result<InstanceId, Problem> {
        match self {
            Self::Instance(id) => Ok(id),
            Self::Ambiguous => Err(Problem::bad_request(format_args!(
                "more than one instance is called \"{given}\": give its id, which /v1/instances lists"
            ))),
            // An id must work through any outage, and hardly any has a space.
            Self::Unsure if given.as_str().contains(char::is_whitespace) => Err(Problem::unavailable(format_args!(
                "cannot find out now which instance is called \"{given}\": try again, or give its id"
            ))),
            Self::Unknown | Self::Unsure => Ok(given.clone()),
        }
    }
}

/// Which instance does this mean?
pub struct NameQuestion {
    /// An id or a display name.
    pub given: InstanceId,
    /// Only what this shows counts.
    pub reach: Reach,
    request: Request,
}

/// A reach's instances, and its delay. A question that has either gives them on a second line.
type Limits = (Option<Vec<InstanceId>>, Duration);

impl NameQuestion {
    /// Replies to whoever asked.
    pub async fn answer(&self, meaning: &Meaning) -> Result<(), BusError> {
        self.request.reply(serde_json::json!(meaning).to_string().into()).await
    }
}

impl Bus {
    /// This process's share of the questions about a name.
    pub async fn instance_questions(&self) -> Result<BoxStream<'static, NameQuestion>, BusError> {
        let subscriber = self.client.queue_subscribe(subjects::INSTANCE_NAMES, subjects::QUERY_GROUP.into()).await?;
        let parse = async |request: Request| {
            let mut lines = str::from_utf8(&request.body).ok()?.split('\n');
            let given = lines.next()?.parse().ok()?;
            let (instances, delay): Limits =
                lines.next().map(serde_json::from_str).transpose().ok()?.unwrap_or_default();
            let reach = Reach { instances: instances.map(Into::into), delay, cameras: false, hidden: false };
            Some(NameQuestion { given, reach, request })
        };
        Ok(self.requests(subscriber).filter_map(parse).boxed())
    }
}

/// Asks query, and remembers its answers for a moment, or for as long as it gives no others.
pub struct InstanceNames {
    bus: Bus,
    known: Mutex<HashMap<String, (Meaning, Instant)>>,
}

impl InstanceNames {
    /// It knows none yet.
    pub fn new(bus: Bus) -> Self {
        Self { bus, known: Mutex::default() }
    }

    /// The id of the instance with this id or display name.
    pub async fn id_for(&self, given: &InstanceId) -> Result<InstanceId, Problem> {
        self.id_within(given, &Reach::ALL).await
    }

    /// The same among the instances of a reach, and 403 for any other.
    pub async fn id_within(&self, given: &InstanceId, reach: &Reach) -> Result<InstanceId, Problem> {
        let limits: Limits = (reach.instances.as_deref().map(<[_]>::to_vec), reach.delay);
        let question = if limits == Limits::default() {
            given.to_string()
        } else {
            format!("{given}\n{}", serde_json::json!(limits))
        };
        let id = self.look_up(given, question).await?;
        reach.refuse(&id).map(|()| id)
    }

    async fn look_up(&self, given: &InstanceId, question: String) -> Result<InstanceId, Problem> {
        let known = || self.known.lock().expect("nothing panics while it is locked");
        let earlier = known().get(&question).cloned();
        let earlier = match earlier {
            Some((meaning, asked)) if asked.elapsed() < FRESH_FOR => return meaning.id_for(given),
            earlier => earlier.map(|(meaning, _)| meaning),
        };
        let answer =
            timeout(if earlier.is_some() { PATIENCE_AGAIN } else { PATIENCE }, self.ask(question.clone())).await;
        let answer = answer.ok().flatten().filter(|meaning| *meaning != Meaning::Unsure);
        let meaning = answer.or(earlier).unwrap_or(Meaning::Unsure);
        let (id, mut known) = (meaning.clone().id_for(given), known());
        if known.len() >= REMEMBERED {
            known.clear();
        }
        if id.is_ok() && meaning != Meaning::Unknown {
            known.insert(question, (meaning, Instant::now()));
        }
        id
    }

    async fn ask(&self, question: String) -> Option<Meaning> {
        let mut replies = self.bus.ask(subjects::INSTANCE_NAMES.into(), question.into()).await.ok()?;
        serde_json::from_slice(&replies.next().await?.payload).ok()
    }
}
