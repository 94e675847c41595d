//! Measures the release binary against its targets, on data made here. `cargo bench -- NAME…` picks some.

#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[path = "../../tests/support/mod.rs"]
mod support;

mod border;
mod clients;
mod crowd;
mod data;
mod files;
mod machines;
mod meaning;
mod measure;
mod recall;
mod scrub;
mod sidecar;

fn main() {
    let benches: &[(&str, fn())] = &[
        // It goes first, since Linux counts this process's peak memory into that of a child.
        ("meaning", meaning::meaning),
        ("hook", files::hook),
        ("clients", clients::clients),
        ("border", border::border),
        ("memory", sidecar::memory),
        ("crowd", crowd::crowd),
        ("status", crowd::status),
        ("idle", sidecar::idle),
        ("latency", sidecar::latency),
        ("machines", machines::machines),
        ("reading", files::reading),
        ("import", files::import),
        ("scrub", scrub::scrub),
        ("recall", recall::recall),
        ("calls", sidecar::calls),
    ];
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let picked: Vec<&String> =
        arguments.iter().filter(|argument| !argument.starts_with('-')).collect();
    // `cargo test --all-targets` runs this too, without `--bench`.
    for (_, bench) in benches.iter().filter(|(name, _)| {
        arguments.contains(&"--bench".into())
            && (picked.is_empty() || picked.iter().any(|picked| picked == name))
    }) {
        bench();
    }
}
