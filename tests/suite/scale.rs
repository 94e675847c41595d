//! Many blocks at once, and a machine with many other processes.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::support::{Sandbox, wait_until};

const CROWD: usize = 60;
const FILES: [&str; 2] = ["app/x.py", "app/y.py"];

fn add_editor(sandbox: &Sandbox, number: usize) {
    let session = sandbox.session(&format!("s{number:02}"));
    session.user("Edit");
    for file in FILES {
        session.tool("Edit", json!({"file_path": sandbox.path(file)}));
    }
}

fn assert_crowd_is_capped_and_counted(sandbox: &Sandbox) {
    let shown = sandbox.json(&["show", "s00"]);
    assert_eq!(shown["collisions"].as_array().unwrap().len(), 20);
    assert_eq!(shown["collision_count"], (CROWD - 1) * FILES.len());
    assert!(sandbox.run(&["show", "s00"]).contains("and 98 more"));
    assert_eq!(sandbox.run(&["ls"]).matches("[collision]").count(), CROWD);
}

#[test]
fn a_crowd_is_capped_and_counted_with_or_without_the_sidecar() {
    let mut sandbox = Sandbox::new("");
    for number in 0..CROWD {
        add_editor(&sandbox, number);
    }
    assert_crowd_is_capped_and_counted(&sandbox);
    sandbox.start();
    sandbox.sync();
    assert_crowd_is_capped_and_counted(&sandbox);
    assert_eq!(sandbox.status()["blocks"], CROWD);
}

#[test]
fn newcomers_to_a_crowd_are_announced_to_it_together() {
    let mut sandbox = Sandbox::new("");
    for number in 0..CROWD / 2 {
        add_editor(&sandbox, number);
    }
    sandbox.start();
    sandbox.sync();
    let events = sandbox.subscribe();
    let last_counts = || -> HashMap<String, Value> {
        let updates = events.of("block.updated");
        let blocks = updates.iter().map(|update| &update["block"]);
        blocks.map(|block| (block["id"].to_string(), block["collision_count"].clone())).collect()
    };
    for number in CROWD / 2..CROWD {
        add_editor(&sandbox, number);
        wait_until("the newcomer", || {
            last_counts().get(&format!("\"s{number}\"")) == Some(&json!(number * FILES.len()))
        });
    }
    sandbox.sync();
    wait_until("everybody's count", || {
        let counts = last_counts();
        counts.len() == CROWD && counts.values().all(|count| *count == (CROWD - 1) * FILES.len())
    });
    let updates = events.of("block.updated");
    let of_first = updates.iter().filter(|update| update["block"]["id"] == "s00").count();
    assert!(of_first <= 5, "{of_first} updates of a block that did nothing");
}
