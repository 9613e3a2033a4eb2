//! Moves a container's addresses and paths onto this machine.

/// Replacements in arguments, variables and configuration files.
#[derive(Clone, Default)]
pub struct Loopback(Vec<(String, String)>);

impl Loopback {
    pub fn replace(mut self, from: &str, to: impl Into<String>) -> Self {
        self.0.push((from.into(), to.into()));
        self
    }

    pub fn address(self, from: &str, port: u16) -> Self {
        self.replace(from, format!("127.0.0.1:{port}"))
    }

    /// Fails on an address that it does not know, before any program can use it.
    pub fn apply(&self, text: &str) -> String {
        let text = self.0.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
        // The network 10.0.0.0, as among trusted proxies, is another address.
        let is_any = |(at, _): (usize, _)| !text[..at].ends_with(|before: char| before.is_ascii_digit());
        assert!(!text.match_indices("0.0.0.0").any(is_any), "this would listen beyond loopback: {text}");
        for url in ["nats://", "http://", "https://"].iter().flat_map(|scheme| text.split(scheme).skip(1)) {
            let host = url.split(['/', ',', '"']).next().unwrap().rsplit('@').next().unwrap();
            assert!(host.starts_with("127.0.0.1:"), "this would reach beyond loopback: {text}");
        }
        text
    }
}
