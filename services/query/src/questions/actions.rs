//! Which actions a question is about, and how they reach it.

use std::str::FromStr;

use axum::http::StatusCode;
use spoor_api::actions as api;
use spoor_datasets::{
    Area,
    actions::{Action, DATASET, REMOVALS, is_word},
};
use spoor_model::{PlayerId, Tick, spelling, wire::DecodeError};
use spoor_paths::{Circle, Filter};
use spoor_runtime::Problem;

use super::scan::Overflow;
use crate::{
    limits::Turn,
    reading::{Place, Reader, RecordCursor, RecordPage, RecordView, ShownRecord},
};

pub const BUILT: &str = "built";

/// Stands for the three removals in a list of actions.
const ALL_REMOVALS: &str = "removals";

/// Narrows actions down, beyond what a [`Filter`] does. Whatever is `None` does not narrow them.
#[derive(Debug, Clone, Default)]
pub struct ActionFilter {
    pub words: Option<Words>,
    pub target: Option<String>,
    pub owner: Option<PlayerId>,
    pub min_count: Option<u32>,
    pub circle: Option<Circle>,
    /// Left, top, right and bottom.
    pub edges: Option<[f64; 4]>,
    /// Its point has to be in each of these, whatever its area touches.
    pub centred_in: Vec<Circle>,
}

/// A list of what players may do.
#[derive(Debug, Clone)]
pub struct Words(Vec<String>);

/// A question that is answered by adding actions up. It does no I/O.
pub trait Tally: Send + 'static {
    /// How to make it smaller.
    const ADVICE: &str = "narrow `from` and `to`, or give an `instance`";

    /// Places come in any order, and each one's actions in order.
    fn add(&mut self, place: Place<'_>, time_ms: i64, action: &Action<'_>) -> Result<(), Overflow>;
}

/// The actions that pass both filters, at one moment.
pub struct ActionView {
    pub records: RecordView,
    filter: ActionFilter,
}

impl ActionFilter {
    pub fn of(words: Words) -> Self {
        Self { words: Some(words), ..Self::default() }
    }

    pub async fn view(self, reader: &Reader, filter: Filter) -> Result<ActionView, Problem> {
        // Not their intersection, since an area may touch each of the two somewhere else.
        let round = |Circle { x, y, radius }| [x - radius, y - radius, x + radius, y + radius];
        let records = reader.records(DATASET, filter).await?.within(self.circle.map(round).or(self.edges));
        Ok(ActionView { records: records.naming(self.owner.clone()), filter: self })
    }

    fn passes(&self, Action { action, target, count, location, owner, .. }: &Action<'_>) -> bool {
        self.words.as_ref().is_none_or(|words| words.0.iter().any(|word| word == action))
            && self.target.as_ref().is_none_or(|wanted| target.is_some_and(|own| spelling::same(wanted, own)))
            && self.owner.as_ref().is_none_or(|wanted| *owner == Some(wanted))
            && self.min_count.is_none_or(|least| least <= *count)
            && self.circle.is_none_or(|Circle { x, y, radius }| location.touches_circle([x, y], radius))
            && self.centred_in.iter().all(|circle| circle.touches(location.point(), location.point()))
            && self.edges.is_none_or(|edges| location.touches(Area::within(edges)))
    }
}

impl Words {
    pub fn removals() -> Self {
        Self(REMOVALS.map(String::from).into())
    }

    pub fn built() -> Self {
        Self(vec![BUILT.into()])
    }
}

impl FromStr for Words {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if !text.split(',').all(is_word) {
            return Err("must be lower-case words with commas between, such as mined,built or removals");
        }
        let spelled_out = |word: &str| if word == ALL_REMOVALS { Self::removals().0 } else { vec![word.into()] };
        Ok(Self(text.split(',').flat_map(spelled_out).collect()))
    }
}

/// Why a tally has stopped.
enum Failure {
    Overflow(Overflow),
    Unreadable(DecodeError),
}

impl ActionView {
    /// The first `limit` from a cursor on, and where the next page begins.
    pub async fn page(
        &self,
        turn: &mut Turn<'_>,
        from: Option<RecordCursor>,
        limit: usize,
    ) -> Result<(Vec<api::Action>, Option<RecordCursor>), Problem> {
        let filter = self.filter.clone();
        // One that cannot be read is kept, so that it fails the answer and is not missing from it.
        let page = self.records.page(turn, from, limit, move |it| Action::of(it).map_or(true, |it| filter.passes(&it)));
        let RecordPage { records, next } = page.await?;
        Ok((records.into_iter().map(listed).collect::<Result<_, _>>().map_err(unreadable)?, next))
    }

    pub async fn add_up<T: Tally>(&self, turn: &mut Turn<'_>, tally: T) -> Result<T, Problem> {
        let filter = self.filter.clone();
        let added = self.records.fold(Some(&mut *turn), Ok(tally), move |so_far: &mut Result<T, _>, place, record| {
            let Ok(tally) = so_far else { return };
            let added = match Action::of(record) {
                Ok(action) if filter.passes(&action) => {
                    tally.add(place, record.time_ms, &action).map_err(Failure::Overflow)
                }
                Ok(_) => Ok(()),
                Err(error) => Err(Failure::Unreadable(error)),
            };
            if let Err(failure) = added {
                *so_far = Err(failure);
            }
        });
        added.await?.map_err(|failure| match failure {
            Failure::Overflow(Overflow(why)) => turn.refuse(why, T::ADVICE),
            Failure::Unreadable(error) => unreadable(error),
        })
    }
}

fn listed(ShownRecord { instance, surface, record }: ShownRecord) -> Result<api::Action, DecodeError> {
    let Action { player, action, target, count, location, owner, remote } = Action::of(&record)?;
    let [x, y] = location.point();
    Ok(api::Action {
        player_id: player.clone(),
        instance_id: instance,
        surface,
        action: action.into(),
        target: target.map(String::from),
        count,
        x,
        y,
        area: location.area(),
        owner: owner.cloned(),
        remote,
        tick: record.tick.map(Tick::get),
        time_ms: record.time_ms,
    })
}

fn unreadable(error: DecodeError) -> Problem {
    Problem::new(StatusCode::INTERNAL_SERVER_ERROR, format_args!("a stored action cannot be read: {error}"))
}
