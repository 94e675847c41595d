//! `memory sync` between homes, through a bare repository.

use std::fs;

use crate::assert_has;
use crate::support::{Sandbox, files_under, read, succeeded, write};

/// Each has a clone of one repository in `code`, at a path of its own.
struct Pair {
    one: Sandbox,
    two: Sandbox,
    remote: String,
}

impl Pair {
    fn new() -> Self {
        let [one, two] = [(); 2].map(|()| Sandbox::new("model.enabled = false"));
        two.git("", &["clone", &one.repository("code"), "code"]);
        let remote = one.bare_repository("memory.git");
        Self { one, two, remote }
    }

    /// Returns what the second printed.
    fn sync(&self) -> String {
        let printed = [&self.one, &self.two, &self.one, &self.two]
            .map(|it| it.run(&["memory", "sync", &self.remote]));
        assert_eq!(files_of(&self.one), files_of(&self.two));
        printed[1].clone()
    }

    fn commits(&self) -> usize {
        self.one.git("memory.git", &["rev-list", "--all"]).lines().count()
    }
}

fn files_of(sandbox: &Sandbox) -> Vec<(String, String)> {
    let folder = sandbox.path("pw/memory");
    let files = files_under(&folder).into_iter().filter(|file| !file.ends_with(".synced"));
    files
        .map(|file| (file.strip_prefix(&folder).unwrap().display().to_string(), read(file)))
        .collect()
}

fn id_of(sandbox: &Sandbox, title: &str, field: &str) -> String {
    let entries = sandbox.memory_in("code");
    entries.iter().find(|it| it["title"] == title).unwrap()[field].as_str().unwrap().to_owned()
}

#[test]
fn both_sides_turns_come_together_in_one_project_and_both_ids_work() {
    let mut pair = Pair::new();
    pair.two.start();
    let Pair { one, two, .. } = &pair;
    assert_has!(one.fail(&["memory", "sync"]), "GIT_URL");
    one.work_in("code", "Alpha");
    two.work_in("code", "Beta");
    let ids = [id_of(one, "Alpha", "agent"), id_of(two, "Beta", "agent")];
    assert_has!(pair.sync(), "1 received");
    for sandbox in [one, two] {
        sandbox.work_in("code", "Later");
    }
    pair.sync();
    for (sandbox, id) in [one, two].into_iter().zip(ids.iter().rev()) {
        assert_eq!(sandbox.titles_in("code"), ["Alpha", "Beta", "Later", "Later"]);
        assert_eq!(sandbox.recall(&["Done", "--agent", id]).len(), 4);
        sandbox.run(&["memory", "import", "--restore"]);
        assert_eq!(sandbox.turn_files().len(), 4);
    }
    let commits = pair.commits();
    assert_has!(two.run(&["memory", "sync"]), "0 received, 0 removed here, 0 sent");
    assert_eq!(pair.commits(), commits);
}

#[test]
fn a_note_is_merged_and_a_conflict_keeps_both_sides() {
    let pair = Pair::new();
    let Pair { one, two, .. } = &pair;
    let note = |sandbox: &Sandbox, name: &str, text: &str| sandbox.note(&["--global", name], text);
    for name in ["apart", "clash", "dropped", "disputed"] {
        note(one, name, "top\n\nmiddle\n\nend");
    }
    pair.sync();
    note(one, "apart", "TOP\n\nmiddle\n\nend");
    note(two, "apart", "top\n\nmiddle\n\nEND");
    note(one, "clash", "top\n\nUse tabs.\n\nend");
    note(two, "clash", "top\n\nUse spaces.\n\nend");
    one.run(&["memory", "forget", "dropped", "disputed"]);
    note(two, "disputed", "Still wanted.");

    let printed = pair.sync();
    assert_has!(printed, "clash.md has both sides");
    assert_has!(printed, "disputed.md was removed on one machine");
    assert_has!(one.run(&["memory", "sync"]), "clash.md has both sides");
    assert_eq!(one.titles_in("app"), ["apart", "clash", "disputed"]);
    assert_has!(one.run(&["memory", "show", "apart"]), "TOP\n\nmiddle\n\nEND");
    let clash = read(one.path("pw/memory/global/clash.md"));
    assert!(clash.contains("Use tabs.") && clash.contains("Use spaces."), "{clash}");
}

#[test]
fn what_is_forgotten_or_scrubbed_on_one_is_on_both() {
    let mut pair = Pair::new();
    pair.two.start();
    let Pair { one, two, .. } = &pair;
    two.work_in("code", "Plan the zanzibar trip");
    two.work_in("code", "Call quetzalcoatl today");
    pair.sync();
    let id = id_of(one, "Plan the zanzibar trip", "id");
    let edited = id_of(two, "Plan the zanzibar trip", "path");
    write(edited.as_ref(), read(&edited) + "An edit does not bring it back.\n");
    two.work_in("code", "Thank quetzalcoatl");
    let forgotten = one.command(&["memory", "forget", &id]).output().unwrap();
    assert_has!(String::from_utf8_lossy(&forgotten.stderr), "history still holds");
    succeeded(one.feed(&["memory", "scrub"], "quetzalcoatl"));

    assert_has!(pair.sync(), "history still holds");
    for sandbox in [one, two] {
        sandbox.run(&["memory", "import", "--restore"]);
        assert_eq!(sandbox.titles_in("code"), ["Call <redacted> today", "Thank <redacted>"]);
        for word in ["zanzibar", "quetzalcoatl"] {
            let mut traces = sandbox.traces_of(word);
            traces.retain(|file| !file.starts_with(sandbox.path("pw/sync.git")));
            assert!(
                traces.is_empty() && !format!("{:?}", files_of(sandbox)).contains(word),
                "{traces:?}"
            );
        }
    }
}

#[test]
fn one_transcript_that_both_have_read_is_recorded_once() {
    let pair = Pair::new();
    let session = pair.one.session("shared").with("cwd", pair.one.path("app"));
    session.turn("Only once", "Done.");
    pair.two.configure(&format!("agents.other = [{:?}]", pair.one.path("app")));
    for sandbox in [&pair.one, &pair.two] {
        sandbox.run(&["memory", "import", session.path.to_str().unwrap()]);
    }
    pair.sync();
    assert_eq!(pair.one.turn_files().len(), 1);
}

#[test]
fn unrelated_repositories_at_one_path_on_two_machines_stay_apart() {
    let pair = Pair::new();
    let Pair { one, two, .. } = &pair;
    let workspace = one.repository("workspace");
    one.work_in("workspace", "Ours");
    one.run(&["memory", "sync", &pair.remote]);
    fs::remove_dir_all(&workspace).unwrap();
    one.repository("workspace");
    two.work_in(&workspace, "Theirs");
    assert_has!(two.run(&["memory", "sync", &pair.remote]), "is now under");
    assert_eq!(two.titles_in(&workspace), ["Theirs"]);
    assert_eq!(two.turn_files().len(), 2);
}

#[test]
fn a_lost_folder_or_an_emptied_remote_deletes_nothing() {
    let pair = Pair::new();
    pair.one.work_in("code", "Kept");
    pair.sync();
    for lost in ["pw/memory", "pw/memory/agents"] {
        fs::remove_dir_all(pair.one.path(lost)).unwrap();
        pair.sync();
    }
    fs::remove_dir_all(&pair.remote).unwrap();
    assert_has!(pair.one.fail(&["memory", "sync"]), "git failed");
    pair.one.bare_repository("memory.git");
    pair.sync();
    assert_eq!(pair.two.titles_in("code"), ["Kept"]);
}

#[test]
fn a_repository_of_code_is_refused_and_a_readme_is_left_as_it_is() {
    let pair = Pair::new();
    let Pair { one, remote, .. } = &pair;
    one.work_in("code", "Private");
    let add = |name: &str, to: &str| {
        write(&one.path("code").join(name), "text");
        one.git("code", &["add", name]);
        one.git("code", &["commit", "-m", name]);
        one.git("code", &["push", to, "HEAD:refs/heads/trunk"]);
    };
    add("README.md", remote);
    pair.sync();
    assert_has!(one.git("memory.git", &["ls-tree", "trunk"]), "README.md");
    assert_has!(one.git("memory.git", &["ls-tree", "trunk"]), "agents");

    let code = one.bare_repository("code.git");
    add("main.py", &code);
    for (url, reason) in [(code.as_str(), "such as main.py"), ("/absent", "git failed")] {
        assert_has!(one.fail(&["memory", "sync", url]), reason);
    }
    assert_has!(one.run(&["memory", "sync"]), "memory.git");
}

#[test]
fn two_that_sync_at_once_both_get_through() {
    let pair = Pair::new();
    pair.sync();
    std::thread::scope(|scope| {
        for (sandbox, name) in [(&pair.one, "one"), (&pair.two, "two")] {
            scope.spawn(move || {
                for round in 0..3 {
                    sandbox.note(&["--global", &format!("{name}{round}")], "Text.");
                    sandbox.run(&["memory", "sync"]);
                }
            });
        }
    });
    pair.sync();
    assert_eq!(pair.one.titles_in("app").len(), 6);
}

#[test]
fn what_two_machines_make_of_one_template_stays_apart() {
    let pair = Pair::new();
    let template = pair.one.repository("template");
    for (sandbox, name) in [(&pair.one, "shop"), (&pair.two, "wiki")] {
        sandbox.git("", &["clone", &template, name]);
        assert!(sandbox.titles_in(name).is_empty());
        sandbox.work_in(name, name);
        pair.sync();
        sandbox.git(name, &["remote", "set-url", "origin", &format!("host:me/{name}.git")]);
        pair.sync();
        assert_eq!(sandbox.titles_in(name), [name]);
    }
}

#[test]
fn nothing_is_erased_while_it_is_unknown_whether_a_sidecar_could_write_it_again() {
    let Pair { one, remote, .. } = &Pair::new();
    one.work_in("code", "Plan the zanzibar trip");
    let id = id_of(one, "Plan the zanzibar trip", "id");
    // A link to itself fails in another way than a socket that nobody listens on.
    std::os::unix::fs::symlink(one.socket(), one.socket()).unwrap();
    for arguments in
        [&["memory", "scrub"][..], &["memory", "forget", &id], &["memory", "sync", remote]]
    {
        let output = one.feed(arguments, "zanzibar");
        assert_has!(String::from_utf8_lossy(&output.stderr), "symbolic links");
        assert!(!output.status.success(), "{arguments:?}");
    }
    assert_has!(one.turns()[0], "zanzibar");
}
