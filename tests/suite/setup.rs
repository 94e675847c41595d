//! `setup` and `doctor`.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Sandbox, files_under, read, succeeded, write};

/// Each of the user's files: its mode, where it links to, and its content.
pub fn users_files(sandbox: &Sandbox) -> BTreeMap<PathBuf, String> {
    let describe = |file: &PathBuf| {
        format!(
            "{:o} {:?} {}",
            file.metadata().unwrap().permissions().mode(),
            file.read_link().ok(),
            read(file)
        )
    };
    files_under(&sandbox.home)
        .into_iter()
        .filter(|file| !["pw", "managers"].iter().any(|own| file.starts_with(sandbox.path(own))))
        .map(|file| (file.clone(), describe(&file)))
        .collect()
}

/// With a stand-in for tmux, so that the same is set up wherever this runs.
pub fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new("tmux.enabled = true");
    symlink("/bin/false", sandbox.path("fake/tmux")).unwrap();
    sandbox
}

#[test]
fn twice_equals_once_and_remove_gives_back_every_byte() {
    let theirs = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "tee log | panewise hook event"}]}], "SessionEnd": []}, "n": 1.50}"#;
    let commented = "\u{FEFF}{\r\n\t// mine\r\n\t\"model\": \"opus\",\r\n\t\"hooks\": {}\r\n}";
    for settings in [None, Some(""), Some("{}"), Some(theirs), Some(commented)] {
        let sandbox = sandbox();
        if let Some(settings) = settings {
            write(&sandbox.path("dotfiles/settings.json"), settings);
            fs::set_permissions(
                sandbox.path("dotfiles/settings.json"),
                Permissions::from_mode(0o664),
            )
            .unwrap();
            symlink("../dotfiles/settings.json", sandbox.path(".claude/settings.json")).unwrap();
            write(
                &sandbox.path(".claude.json"),
                "{\n  \"mcpServers\": {},\n  \"theme\": \"dark\"\n}",
            );
            write(&sandbox.path(".tmux.conf"), "set -g mouse on");
        }
        let before = users_files(&sandbox);
        assert_has!(sandbox.run(&["setup", "--dry-run"]), "hook session-start --part 8");
        assert_eq!(users_files(&sandbox), before);
        sandbox.run(&["setup", "--yes"]);
        let once = users_files(&sandbox);
        assert_eq!(
            read(sandbox.path(".claude/settings.json"))
                .matches("hook session-start --part")
                .count(),
            8
        );
        assert_has!(read(sandbox.path(".tmux.conf")), "panewise start");
        assert_has!(sandbox.run(&["setup", "--yes"]), "nothing to change");
        assert_eq!(users_files(&sandbox), once);
        sandbox.note(&["n"], "Kept.");
        sandbox.run(&["setup", "--remove", "--yes"]);
        assert_eq!(users_files(&sandbox), before, "{settings:?}");
        assert_eq!(sandbox.run(&["memory", "show", "n"]), "Kept.\n");
    }
}

#[test]
fn remove_keeps_what_the_user_changed_meanwhile() {
    let sandbox = sandbox();
    let mine = json!({"type": "command", "command": "say done"});
    sandbox.run(&["setup", "--yes", "--service"]);
    assert_has!(
        read(sandbox.path(".config/systemd/user/default.target.wants/panewise.service")),
        "panewise\" run\nEnvironment=\"PANEWISE_HOME="
    );
    let file = sandbox.path(".claude/settings.json");
    let mut settings: Value = serde_json::from_str(&read(&file)).unwrap();
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(mine.clone());
    settings["model"] = "opus".into();
    write(&file, settings.to_string());
    sandbox.run(&["setup", "--remove", "--yes"]);
    assert_eq!(
        serde_json::from_str::<Value>(&read(&file)).unwrap(),
        json!({"model": "opus", "hooks": {"Stop": [{"hooks": [mine]}]}})
    );
    assert!(files_under(&sandbox.path(".config")).is_empty());
}

#[test]
fn a_file_that_cannot_be_parsed_is_left_untouched_and_named() {
    for broken in ["{\"hooks\": ", "[]", "{\"hooks\": 7}", "{\"a\": 1 \"b\": 2}"] {
        let sandbox = sandbox();
        write(&sandbox.path(".claude/settings.json"), broken);
        assert_has!(sandbox.fail(&["setup", "--yes"]), "settings.json is left untouched");
        assert_eq!(read(sandbox.path(".claude/settings.json")), broken);
        assert_has!(read(sandbox.path(".claude.json")), "\"mcp\"");
    }
}

#[test]
fn the_answers_are_followed() {
    let sandbox = sandbox();
    sandbox.session("old").turn("Earlier work", "Done.");
    let before = users_files(&sandbox);
    assert_has!(sandbox.fail(&["setup"]), "--yes takes the defaults");
    succeeded(sandbox.feed(&["setup"], "n\n"));
    assert_eq!(users_files(&sandbox), before);
    assert_has!(succeeded(sandbox.feed(&["setup"], "y\nno\n\n")), "list price");
    assert_eq!(
        (sandbox.json(&["config"])["model"]["enabled"].as_bool(), sandbox.turns().len()),
        (Some(false), 1)
    );
}

#[test]
fn the_installed_command_works_from_a_path_that_needs_quoting() {
    let mut sandbox = sandbox();
    sandbox.set_env("PANEWISE_HOME", sandbox.path("it's $a home"));
    sandbox.run(&["setup", "--yes"]);
    sandbox.note(&["n"], "Found me.");
    let settings: Value =
        serde_json::from_str(&read(sandbox.path(".claude/settings.json"))).unwrap();
    let command = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
    let payload = json!({"session_id": "s", "cwd": sandbox.path("app"), "source": "startup"});
    assert_has!(
        succeeded(
            sandbox
                .program("sh")
                .env_remove("PANEWISE_HOME")
                .args(["-c", &format!("echo '{payload}' | {command}")])
                .output()
                .unwrap()
        ),
        "Found me."
    );
}

#[test]
fn doctor_says_how_to_mend_until_all_is_well() {
    let sandbox = sandbox();
    let report = |sandbox: &Sandbox| {
        String::from_utf8(sandbox.command(&["doctor", "--call"]).output().unwrap().stdout).unwrap()
    };
    sandbox.script("script", "exit 3");
    for advice in ["`panewise start`", "`panewise setup`", "a call ended as failed"] {
        assert_has!(report(&sandbox), advice);
    }
    sandbox.script("script", "answer SKIP");
    sandbox.run(&["setup", "--yes"]);
    assert_has!(sandbox.run(&["doctor", "--call"]), "answered, paid by");
    assert_eq!(sandbox.json(&["ls", "--all"])["blocks"], json!([]));
}

#[test]
fn a_dangling_link_and_the_users_own_server_are_kept() {
    let sandbox = sandbox();
    let theirs = r#"{"mcpServers": {"panewise": {"command": "wrapper", "args": []}}}"#;
    write(&sandbox.path(".claude.json"), theirs);
    symlink("../settings.json", sandbox.path(".claude/settings.json")).unwrap();
    sandbox.run(&["setup", "--yes"]);
    assert_has!(read(sandbox.path("settings.json")), "hook event");
    sandbox.run(&["setup", "--remove", "--yes"]);
    assert!(
        sandbox.path(".claude/settings.json").is_symlink()
            && read(sandbox.path(".claude.json")) == theirs
    );
}
