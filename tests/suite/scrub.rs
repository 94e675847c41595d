//! What was scrubbed stays masked: however it is spaced, however much it is, and whatever is lost.

use std::fs;
use std::path::PathBuf;

use crate::assert_has;
use crate::support::{Sandbox, files_under, succeeded};

fn scrub(sandbox: &Sandbox, texts: &str) -> String {
    succeeded(sandbox.feed(&["memory", "scrub"], texts))
}

fn assert_gone(sandbox: &Sandbox, word: &str) {
    assert_eq!(sandbox.traces_of(word), Vec::<PathBuf>::new());
    assert!(!format!("{:?}", sandbox.turn_files()).contains(word));
}

#[test]
fn a_text_with_odd_spacing_is_masked_in_titles_too() {
    let sandbox = Sandbox::started("tasks.scribe = 'always'\nmodel.daily_calls = 0");
    let session = sandbox.session("s");
    session.turn("Always say plugh\txyzzy  plover at the door", "Done.");
    sandbox.sync();
    assert_has!(scrub(&sandbox, "plugh\txyzzy  plover\nab\n"), "Left out 1 of the lines");
    session.turn("Again plugh xyzzy\nplover", "Done.");
    sandbox.sync();
    assert_gone(&sandbox, "xyzzy");
    assert_eq!(sandbox.block("s")["last_prompt"], "Again <redacted>");
    assert_eq!(sandbox.recall(&["door"]), ["Always say <redacted> at the door"]);
}

#[test]
fn every_line_of_a_long_list_is_masked() {
    let sandbox = Sandbox::new("");
    let lines: Vec<String> = (0..26_000)
        .map(|number| format!("plugh {number} of a list that is larger than a note may be"))
        .collect();
    let session = sandbox.session("s");
    session.turn(&format!("First {}", lines[25_999]), "Done.");
    sandbox.run(&["memory", "import"]);
    scrub(&sandbox, &lines.join("\n"));
    session.turn(&format!("Second {}", lines[0]), &lines[13_000]);
    sandbox.run(&["memory", "import"]);
    assert_eq!(sandbox.turns().len(), 2);
    assert_gone(&sandbox, "plugh");
}

#[test]
fn the_memory_folder_alone_keeps_a_text_masked_and_its_turn_single() {
    let sandbox = Sandbox::new("");
    sandbox.session("s").turn("Open with plughxyzzy", "Opened.");
    sandbox.run(&["memory", "import"]);
    scrub(&sandbox, "plughxyzzy");
    let before = sandbox.turn_files();
    for file in files_under(&sandbox.path("pw")) {
        if !file.starts_with(sandbox.path("pw/memory")) && !file.ends_with("config.toml") {
            fs::remove_file(file).unwrap();
        }
    }
    sandbox.run(&["memory", "import"]);
    assert_eq!(sandbox.turn_files(), before);
    assert_gone(&sandbox, "plugh");
}

#[test]
fn nothing_is_recorded_while_the_list_is_damaged() {
    let sandbox = Sandbox::new("");
    sandbox.session("s").turn("Open with plughxyzzy", "Opened.");
    scrub(&sandbox, "plughxyzzy");
    fs::remove_dir_all(sandbox.path("pw/scrubbed-texts")).unwrap();
    fs::write(&files_under(&sandbox.path("pw/memory/erased/texts"))[0], "").unwrap();
    assert_has!(sandbox.fail(&["memory", "import"]), "is damaged");
    assert_gone(&sandbox, "plugh");
}
