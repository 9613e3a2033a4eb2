//! The commands that ask a server: `where`, `near`, `investigate`, `actions`, `files`, `erase`, `privacy` and `zone`.

pub mod actions;
pub mod audit;
pub mod erase;
mod erasures;
pub mod files;
mod gaps;
pub mod investigate;
mod link;
mod map_tag;
pub mod near;
mod place;
pub mod privacy;
mod question;
mod report;
pub mod status;
pub(crate) mod table;
pub mod whereabouts;
pub(crate) mod wording;
pub mod zone;

use spoor_client::names;

#[cfg(test)]
mod tests {
    use clap::{Args, Command};

    fn takes<A: Args>(words: &str) -> bool {
        A::augment_args(Command::new("spoor").no_binary_name(true)).try_get_matches_from(words.split(' ')).is_ok()
    }

    #[test]
    fn a_world_needs_an_instance_unless_the_command_can_choose_one() {
        for takes in [takes::<super::whereabouts::Args>, takes::<spoor_client::selection::Selection>] {
            assert!(takes("--world latest --instance 7 --from -2h") && !takes("--world latest"));
        }
        assert!(takes::<super::near::Args>("1,2 --world latest"));
    }
}
