//! Marks are planted in text that must stay private, every route is driven, and no mark gets out.

mod drive;
mod marks;
mod routes;
mod scene;
mod terminal;

use std::fs;

use rustix::process::Signal;

use self::drive::Driver;
use self::marks::{Kind, Seen};
use self::scene::Scene;

#[test]
fn no_private_text_gets_out_by_any_route() {
    let seed = std::env::var("PANEWISE_PRIVACY_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut scene = Scene::plant(seed);

    let before = Driver::drive_everything(&scene);
    before.assert_lacks(&[Kind::Excluded, Kind::Hidden, Kind::Private], "before erasing");
    // So these two are absent later because they were erased, and not because they are never read.
    for kind in [Kind::Public, Kind::Forgotten, Kind::Scrubbed] {
        before
            .assert_arrives(kind, &["block.activity", "recall", "memory_search", "calls", "files"]);
    }
    before.assert_has_every_event();

    scene.erase();
    Seen::of_files(&scene).assert_lacks(&Kind::SECRET, "just after erasing");
    scene.go_on();
    check(&scene, "after erasing");

    scene.sandbox.stop(Signal::KILL);
    check(&scene, "with no sidecar");

    for name in ["state.db", "state.db-wal", "state.db-shm"] {
        let _ = fs::remove_file(scene.sandbox.path("pw").join(name));
    }
    scene.restart();
    check(&scene, "after losing state.db");
}

fn check(scene: &Scene, when: &str) {
    let seen = Driver::drive_everything(scene);
    seen.assert_lacks(&Kind::SECRET, when);
    let always = [
        "ls",
        "show",
        "history",
        "inspect",
        "recall",
        "memory show",
        "handoff",
        "SessionStart",
        "memory_search",
        "memory_read",
        "panes",
        "files",
    ];
    seen.assert_arrives(Kind::Public, &always);
    if scene.is_running() {
        let live = [
            "block.list",
            "block.activity",
            "task.title",
            "agent.history",
            "memory.search",
            "memory.fallback",
            "board",
            "events",
            "calls",
        ];
        seen.assert_arrives(Kind::Public, &live);
    }
}
