//! A search by words.

use crate::data::words;
use crate::files::add_turns;
use crate::measure::{medians, report};
use crate::support::{Sandbox, Seeded};

const QUERIES: usize = 200;

fn queries(random: &mut Seeded) -> Vec<String> {
    // The commonest words of a real question are stop words, so these leave out the commonest too.
    let common = words(random, 60);
    let query = |_| {
        let drawn = words(random, 40);
        let telling = drawn.split(' ').filter(|word| !common.contains(word));
        telling.take(4).collect::<Vec<_>>().join(" ")
    };
    (0..QUERIES).map(query).collect()
}

pub fn recall() {
    let mut random = Seeded(2);
    let queries = queries(&mut random);
    let mut sandboxes = [5000, 50_000].map(|count| {
        let sandbox = Sandbox::new("model.enabled = false");
        add_turns(&sandbox, "app", count, &mut random);
        sandbox
    });
    let search = |sandbox: &Sandbox, run: usize, flags: &[&str]| {
        sandbox.command(&[&["recall", "--json", &queries[run]], flags].concat())
    };
    let alone =
        sandboxes.each_ref().map(|sandbox| medians(20, [&|run| search(sandbox, run, &[])])[0]);

    for sandbox in &mut sandboxes {
        sandbox.start();
        sandbox.sync();
    }
    let [small, large] = &sandboxes;
    let bash = |_| {
        let mut bash = small.program("/bin/bash");
        bash.args(["-c", "true"]);
        bash
    };
    let [bash, in_small, in_large] =
        medians(QUERIES, [&bash, &|run| search(small, run, &[]), &|run| search(large, run, &[])]);
    let detail = format!("{in_small:.2} ms against {bash:.2}");
    report("recall, 5,000 turns", in_small / bash, "× bash", Some(in_small / bash <= 5.0), &detail);
    let growth = in_large / in_small;
    report(
        "recall, 50,000 turns against that",
        growth,
        "×",
        Some(growth <= 1.5),
        &format!("{in_large:.2} ms"),
    );

    let [everywhere] = medians(QUERIES, [&|run| search(large, run, &["--everywhere"])]);
    report("recall --everywhere, 50,000 turns", everywhere, "ms", None, "");
    report("recall with no sidecar, 5,000 turns", alone[0], "ms", None, "");
    report("recall with no sidecar, 50,000 turns", alone[1], "ms", None, "");
}
