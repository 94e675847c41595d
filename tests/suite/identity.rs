//! A project stays the same through renames, moves and clones, and unrelated ones stay apart.

use std::fs;

use serde_json::Value;

use crate::support::session::unique;
use crate::support::{Sandbox, succeeded};

impl Sandbox {
    /// Records a turn of a new session in `folder`.
    pub fn work_in(&self, folder: &str, prompt: &str) {
        self.session(&unique("s")).with("cwd", self.path(folder)).turn(prompt, "Done.");
        self.run(&["memory", "import"]);
    }

    /// The entries that `memory ls` gives there.
    pub fn memory_in(&self, folder: &str) -> Vec<Value> {
        let mut command = self.command(&["memory", "ls", "--json"]);
        let printed = succeeded(command.current_dir(self.path(folder)).output().unwrap());
        serde_json::from_value(serde_json::from_str::<Value>(&printed).unwrap()["memories"].take())
            .unwrap()
    }

    pub fn titles_in(&self, folder: &str) -> Vec<String> {
        let entries = self.memory_in(folder);
        let mut titles: Vec<_> =
            entries.iter().map(|it| it["title"].as_str().unwrap().to_owned()).collect();
        titles.sort();
        titles
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }
}

#[test]
fn a_repository_is_the_same_after_a_rename_a_clone_and_a_move_to_another_disk() {
    let sandbox = Sandbox::new("");
    sandbox.repository("ledger");
    sandbox.work_in("ledger", "First");
    sandbox.rename("ledger", "books");
    sandbox.work_in("books", "Renamed");
    sandbox.git("", &["clone", "books", "elsewhere/copy"]);
    sandbox.work_in("elsewhere/copy", "Cloned");
    succeeded(sandbox.program("cp").args(["-a", "../books", "../moved"]).output().unwrap());
    fs::remove_dir_all(sandbox.path("books")).unwrap();
    assert_eq!(sandbox.titles_in("moved"), ["Cloned", "First", "Renamed"]);
    assert_eq!(sandbox.turn_files().len(), 3);
    assert_eq!(sandbox.json(&["history"])["agents"].as_object().unwrap().len(), 1);
}

#[test]
fn what_takes_a_projects_old_place_is_another_project() {
    let sandbox = Sandbox::new("");
    sandbox.repository("site");
    sandbox.work_in("site", "Old");
    sandbox.rename("site", "archive");
    sandbox.repository("site");
    sandbox.work_in("site", "New");
    assert_eq!([sandbox.titles_in("archive"), sandbox.titles_in("site")], [["Old"], ["New"]]);

    sandbox.work_in("app", "Plain");
    sandbox.rename("app", "renamed");
    fs::create_dir(sandbox.path("app")).unwrap();
    assert_eq!(sandbox.titles_in("renamed"), ["Plain"]);
    assert!(sandbox.titles_in("app").is_empty());
}

#[test]
fn projects_that_began_as_one_template_stay_apart() {
    let sandbox = Sandbox::new("");
    sandbox.repository("template");
    sandbox.work_in("template", "Template");
    for client in ["one", "two"] {
        let folder = format!("{client}/site");
        sandbox.git("", &["clone", "template", &folder]);
        assert_eq!(sandbox.titles_in(&folder), ["Template"]);
        sandbox.git(&folder, &["remote", "set-url", "origin", &format!("host:{client}/site.git")]);
        sandbox.work_in(&folder, client);
    }
    assert_eq!([sandbox.titles_in("one/site"), sandbox.titles_in("two/site")], [["one"], ["two"]]);
}

#[test]
fn clones_that_version_0_1_kept_apart_are_merged_and_both_ids_work() {
    let mut sandbox = Sandbox::new("model.enabled = false");
    sandbox.repository("one");
    sandbox.git("", &["clone", "one", "two"]);
    // With no origin they are kept apart, as they were then.
    sandbox.git("two", &["remote", "remove", "origin"]);
    let ids = ["one", "two"].map(|folder| {
        sandbox.work_in(folder, folder);
        let id = sandbox.memory_in(folder)[0]["agent"].as_str().unwrap().to_owned();
        sandbox.note(&["rule", "--agent", &id], &format!("Said in {folder}."));
        id
    });
    assert_ne!(ids[0], ids[1]);
    sandbox.git("two", &["remote", "add", "origin", sandbox.path("one").to_str().unwrap()]);
    // Version 0.1 noted nothing of where a project was.
    fs::remove_dir_all(sandbox.path("pw/projects")).unwrap();

    sandbox.start();
    sandbox.sync();
    assert_eq!(sandbox.titles_in("two"), ["one", "rule", "two"]);
    for id in &ids {
        assert_eq!(sandbox.recall(&["Done", "--agent", id]).len(), 2);
    }
    let rule = sandbox.run(&["memory", "show", &format!("{}/rule", ids[0])]);
    assert!(rule.contains("Said in one.") && rule.contains("Said in two."), "{rule}");
    sandbox.run(&["memory", "import", "--restore"]);
    assert_eq!(sandbox.turn_files().len(), 2);
}

#[test]
fn a_folder_keeps_its_memory_as_it_becomes_a_repository_whose_first_commit_is_rewritten() {
    let sandbox = Sandbox::new("");
    sandbox.work_in("app", "Scaffold");
    sandbox.repository("app");
    sandbox.work_in("app", "Commit");
    sandbox.git("app", &["commit", "--amend", "--allow-empty", "-m", "Squashed"]);
    let origin = sandbox.bare_repository("origin.git");
    sandbox.git("app", &["remote", "add", "origin", &origin]);
    sandbox.git("app", &["push", "origin", "HEAD"]);
    sandbox.git("", &["clone", &origin, "clone"]);
    for folder in ["app", "clone"] {
        assert_eq!(sandbox.titles_in(folder), ["Commit", "Scaffold"]);
    }
}
