//! How far erasures have come: all of them, or one.

use axum::{Json, http::StatusCode};
use spoor_api::privacy::{ErasureState, ErasureStatus, Erasures, ListedErasure};
use spoor_model::Window;
use spoor_privacy::Erasure;
use spoor_runtime::{Params, Problem};

use super::{
    caller::Caller,
    filters,
    path_names::{Names, names},
};

/// Newest first. The directives that one request gave are one erasure, whose id is that of the last.
pub async fn list(caller: Caller, mut params: Params) -> Result<Json<Erasures>, Problem> {
    let (limit, first) = (filters::limit(&mut params)?, params.take("cursor")?.unwrap_or(u64::MAX));
    params.finish()?;
    let directives = caller.service.admin.refresh().await?;
    let mut groups = grouped(&directives.erasures);
    groups.retain(|parts| parts[0].number <= first);
    let next = groups.get(limit).map(|parts| parts[0].number.to_string());
    groups.truncate(limit);

    let all = groups.concat();
    let mut left = caller.service.budget.limited(caller.service.admin.partitions_left(&all)).await?.into_iter();
    let listed = |parts: &Vec<Erasure>| {
        let (last, window) = (&parts[0], parts.iter().map(|part| part.window).fold(Window::NEVER, Window::union));
        ListedErasure {
            status: status_of(last, left.by_ref().take(parts.len())),
            of_player: last.player.is_some(),
            instance_id: last.instance.clone(),
            surface: last.surface.clone(),
            from_ms: Some(window.from_ms).filter(|ms| *ms > 0),
            to_ms: Some(window.to_ms).filter(|ms| *ms < i64::MAX),
        }
    };
    Ok(Json(Erasures { erasures: groups.iter().map(listed).collect(), next }))
}

pub async fn status(caller: Caller, path: Names<u64>, params: Params) -> Result<Json<ErasureStatus>, Problem> {
    let id = names(path)?;
    params.finish()?;
    let directives = caller.service.admin.refresh().await?;
    let erasure = directives.erasures.iter().find(|erasure| erasure.number == id);
    let erasure =
        erasure.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, format_args!("there is no erasure {id}")))?;
    let parts = Vec::from_iter(directives.erasures.iter().filter(|other| other.goes_with(erasure)).cloned());
    let left = caller.service.budget.limited(caller.service.admin.partitions_left(&parts)).await?;
    Ok(Json(status_of(erasure, left.into_iter())))
}

/// `left` has the partitions that are left of each of its directives.
fn status_of(erasure: &Erasure, left: impl Iterator<Item = u32>) -> ErasureStatus {
    let partitions_left = left.max().unwrap_or(0);
    let state = if partitions_left == 0 { ErasureState::Done } else { ErasureState::Pending };
    ErasureStatus { id: erasure.number, state, ordered_ms: erasure.ordered_ms, partitions_left, matched: None }
}

/// Those that were ordered as one, with the newest first both among the groups and in each.
fn grouped(erasures: &[Erasure]) -> Vec<Vec<Erasure>> {
    let (mut groups, mut by_time) = (Vec::<Vec<Erasure>>::new(), foldhash::HashMap::<i64, Vec<usize>>::default());
    for erasure in erasures.iter().rev() {
        let at_that_time = by_time.entry(erasure.ordered_ms).or_default();
        if let Some(&group) = at_that_time.iter().find(|group| groups[**group][0].goes_with(erasure)) {
            groups[group].push(erasure.clone());
        } else {
            at_that_time.push(groups.len());
            groups.push(vec![erasure.clone()]);
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_directives_of_one_request_are_one_erasure_although_others_came_between() {
        let erasures =
            [(1, 10, "7"), (2, 10, "8"), (3, 11, "7"), (4, 10, "7")].map(|(number, ordered_ms, id)| Erasure {
                number,
                ordered_ms,
                player: None,
                instance: id.parse().ok(),
                surface: None,
                window: Window::at(number as i64),
            });
        let numbers = |parts: &Vec<Erasure>| Vec::from_iter(parts.iter().map(|part| part.number));
        assert_eq!(Vec::from_iter(grouped(&erasures).iter().map(numbers)), [vec![4, 1], vec![3], vec![2]]);
    }
}
