//! What a long scrub list costs.

use crate::data::{words, write_turns};
use crate::measure::{percentile, report, time};
use crate::support::{Sandbox, Seeded, succeeded};

const RUNS: usize = 5;

pub fn scrub() {
    let mut random = Seeded(7);
    // They are of many lengths, and begin with the very words that the turns are made of.
    let lines: Vec<String> =
        (0..25_000).map(|number| format!("{}#{number}", words(&mut random, number % 12))).collect();
    let texts = lines.join("\n");
    let mut with_none = Vec::new();
    let mut with_many = Vec::new();
    for _ in 0..RUNS {
        with_none.push(import_time(&Sandbox::new("")));
        let sandbox = Sandbox::new("");
        succeeded(sandbox.feed(&["memory", "scrub"], &texts));
        with_many.push(import_time(&sandbox));
    }
    let [none, many] = [with_none, with_many].map(|times| percentile(times, 0.5));
    report(
        "Import with 25,000 scrubbed texts, against none",
        many / none,
        "×",
        Some(many / none <= 1.5),
        &format!("{many:.0} ms against {none:.0}"),
    );
}

/// Of 2,000 turns.
fn import_time(sandbox: &Sandbox) -> f64 {
    let mut random = Seeded(1);
    for number in 0..20 {
        write_turns(&sandbox.session(&format!("s{number}")), &mut random, 100, 0);
    }
    time(&mut sandbox.command(&["memory", "import"]))
}
