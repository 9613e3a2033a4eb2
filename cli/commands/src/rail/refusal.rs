//! Says why there is no line, and what to change, if anything can help.

use anyhow::{Error, anyhow};
use spoor_rail::{Direction, NoLine, Planner};

use super::Args;

pub fn explain(why: NoLine, args: &Args, planner: &mut Planner) -> Error {
    let hint = match why {
        NoLine::StartBlocked | NoLine::StartShutIn => {
            match &planner.open_headings(args.from.place).unwrap_or_default()[..] {
                [] => "Move --from: no other direction has room there".to_owned(),
                [only] => format!("Turn --from to {only}"),
                [others @ .., last] => {
                    format!(
                        "Turn --from to {} or {last}",
                        Vec::from_iter(others.iter().map(Direction::to_string)).join(", ")
                    )
                }
            }
        }
        NoLine::GoalShutIn | NoLine::RunsOverItself if args.to.direction.is_some() => {
            "Leave the direction out of --to, or move it".to_owned()
        }
        NoLine::GoalBlocked | NoLine::GoalShutIn | NoLine::RunsOverItself => "Move --to".to_owned(),
        NoLine::Unreachable if args.stay_inside => "Without --stay-inside, a line may leave the picture".to_owned(),
        NoLine::Unreachable => return why.into(),
        NoLine::TooManyNodes => "Plan it in shorter stretches, or raise --max-nodes".to_owned(),
        NoLine::TooMuchMemory => "Plan it in shorter stretches".to_owned(),
    };
    anyhow!("{why}. {hint}")
}
