//! The sidecar keeps the index current, and a search is right whether or not it can.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Sandbox, signal, wait_until, write};

const NOTES: &str = "pw/memory/agents/app/notes";

/// The periodic check of every file never comes, so only file events can keep the index current.
fn started() -> Sandbox {
    let mut sandbox = Sandbox::new("sweep.interval = '1h'");
    sandbox.note(&["--agent", "app", "first"], "aardvark");
    sandbox.set_env("PANEWISE_AGENT", "app");
    sandbox.start();
    sandbox
}

fn finds(sandbox: &Sandbox, word: &str) -> bool {
    let over_socket = sandbox.call("memory.search", json!({"agent": "app", "query": word}));
    let count = sandbox.recall(&[word]).len();
    assert_eq!(over_socket["hits"].as_array().unwrap().len(), count, "{word}");
    count > 0
}

#[test]
fn the_very_next_search_finds_what_was_changed_by_hand() {
    let sandbox = started();
    let path = |name: &str| sandbox.path(&format!("{NOTES}/{name}"));
    write(&path("first.md"), "badger");
    assert!(finds(&sandbox, "badger") && !finds(&sandbox, "aardvark"));

    write(&path("draft"), "camel");
    fs::rename(path("draft"), path("first.md")).unwrap();
    assert!(finds(&sandbox, "camel"));

    write(&sandbox.path("pw/memory/global/style.md"), "dingo");
    write(&sandbox.path("pw/memory/agents/app/turns/2020-01/old.md"), "eland");
    assert!(finds(&sandbox, "dingo") && finds(&sandbox, "eland"));

    fs::rename(sandbox.path("pw/memory/agents/app/turns"), sandbox.path("turns")).unwrap();
    assert_eq!(sandbox.json(&["memory", "ls"])["memories"].as_array().unwrap().len(), 2);

    fs::rename(sandbox.path("pw/memory/agents/app"), sandbox.path("away")).unwrap();
    fs::rename(sandbox.path("away"), sandbox.path("pw/memory/agents/app")).unwrap();
    assert!(finds(&sandbox, "camel"));
    write(&path("first.md"), "jackal");
    assert!(finds(&sandbox, "jackal"));

    write(&sandbox.path("dotfiles/rules.md"), "ferret");
    symlink(sandbox.path("dotfiles/rules.md"), path("rules.md")).unwrap();
    assert!(finds(&sandbox, "ferret"));
    write(&sandbox.path("dotfiles/rules.md"), "gibbon");
    assert!(finds(&sandbox, "gibbon"));

    for number in 0..1500 {
        write(&path(&format!("bulk-{number}.md")), format!("heron{number}"));
    }
    assert!(finds(&sandbox, "heron1499"));

    fs::rename(sandbox.path("pw/memory"), sandbox.path("old-memory")).unwrap();
    assert!(!finds(&sandbox, "gibbon"));
    write(&path("first.md"), "ibex");
    assert!(finds(&sandbox, "ibex"));
    write(&path("first.md"), "jackal");
    assert!(finds(&sandbox, "jackal"));
}

#[test]
fn an_edit_reaches_the_index_with_no_search() {
    let sandbox = started();
    sandbox.sync();
    write(&sandbox.path(&format!("{NOTES}/zebu.md")), "Text");
    wait_until("the index to hold it", || {
        sandbox.traces_of("zebu").contains(&sandbox.index_file())
    });
}

/// A write through a hard link raises no event in the memory folder, so only a check of the file finds it.
#[test]
fn a_search_checks_no_file_unless_the_sidecar_cannot_answer_for_them() {
    let mut sandbox = started();
    let outside = sandbox.path("outside.md");
    fs::hard_link(sandbox.path(&format!("{NOTES}/first.md")), &outside).unwrap();
    sandbox.sync();
    let finds_edit = |sandbox: &Sandbox, word: &str| {
        write(&outside, word);
        !sandbox.recall(&[word]).is_empty()
    };
    let mut edits = (0..).map(|number| format!("word{number}"));
    // On a busy machine the sidecar may answer too late.
    wait_until("a search that checks no file", || !finds_edit(&sandbox, &edits.next().unwrap()));

    fs::remove_file(sandbox.index_file()).unwrap();
    assert!(finds_edit(&sandbox, "kudu"));

    signal(sandbox.pid(), Signal::STOP);
    let is_found = finds_edit(&sandbox, "lemur");
    signal(sandbox.pid(), Signal::CONT);
    assert!(is_found);

    #[cfg(debug_assertions)]
    {
        sandbox.call("fault.set", json!({"lose_events": true}));
        assert!(finds_edit(&sandbox, "marmot"));
    }

    sandbox.stop(Signal::KILL);
    assert!(finds_edit(&sandbox, "newt"));
}
