//! Someone for whom a provider vouches, and the name that their token gets.

use crate::failure::Failure;

const MAX_USERNAME_CHARS: usize = 32;

pub struct Person {
    /// What they call themselves. They can choose it and change it.
    pub username: String,
    /// What the provider knows them by, which they can neither choose nor change. At most 20 letters and digits.
    pub account: String,
    /// Their groups or roles, or why the provider gives them none.
    pub groups: Result<Vec<String>, String>,
}

impl Person {
    /// Such as `ada#discord:80351110224678912`. The username keeps only characters that cannot imitate, hide or
    /// reorder what follows it.
    pub fn name(&self, provider: &str) -> String {
        let plain = |it: char| if it.is_ascii_alphanumeric() || "._-@".contains(it) { it } else { '_' };
        let username: String = self.username.chars().map(plain).take(MAX_USERNAME_CHARS).collect();
        // A command line would take a leading hyphen for a flag.
        let username = Some(username.trim_start_matches('-')).filter(|it| !it.is_empty()).unwrap_or("user");
        format!("{username}#{provider}:{}", self.account)
    }
}

/// Refuses a code that says it is from another provider, before it is sent to the wrong one (RFC 9207).
pub fn check_issuer(given: Option<&str>, expected: &str) -> Result<(), Failure> {
    if given.is_some_and(|given| given != expected) {
        return Err(Failure::Stale("the answer is from another provider than the login began with"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_username_passes_for_another_account() {
        let name = |username: &str| {
            Person { username: username.into(), account: u64::MAX.to_string(), groups: Ok(Vec::new()) }.name("discord")
        };
        for (username, shown) in [
            ("Ada.L", "Ada.L"),
            ("ada#discord:1", "ada_discord_1"),
            ("\u{430}da\u{202e}\n", "_da__"),
            ("--force", "force"),
            ("", "user"),
        ] {
            assert_eq!(name(username), format!("{shown}#discord:{}", u64::MAX));
        }
        assert!(name(&"é".repeat(500)).len() <= 64);
    }
}
