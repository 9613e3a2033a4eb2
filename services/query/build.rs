//! A release embeds the map, and the compiler notices a change to an embedded file, but not a new one. A debug build
//! reads the map from the checkout.

fn main() {
    let embeds = std::env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_none();
    println!("cargo::rerun-if-changed={}", if embeds { "../../web" } else { "build.rs" });
}
