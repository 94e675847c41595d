//! Recall by meaning. The tests that need the real model are ignored, and `.ci/run` runs them.

mod getting;
mod hub;
mod keeping;
mod searching;

use crate::support::Sandbox;

/// It shares no word with the turn that answers it.
const QUESTION: &str = "customers got charged twice";
const ANSWER: &str = "Stop duplicate payments";

fn three_turns() -> Sandbox {
    let sandbox = Sandbox::new("model.enabled = false");
    for (id, request, response) in [
        (
            "pay",
            ANSWER,
            "A retry billed the buyer's card again. Each order has an idempotency key now.",
        ),
        ("css", "Add a dark theme", "The stylesheet follows the system's colour scheme."),
        ("ci", "Speed up the build", "The compiler's cache is kept between runs."),
    ] {
        sandbox.session(id).with("gitBranch", id).turn(request, response);
    }
    sandbox.run(&["memory", "import"]);
    sandbox
}

/// What `doctor` says of recall by meaning.
fn diagnosis(sandbox: &Sandbox) -> String {
    let printed = String::from_utf8(sandbox.command(&["doctor"]).output().unwrap().stdout).unwrap();
    printed.lines().find(|line| line.contains(" meaning")).unwrap().to_owned()
}
