//! `setup` among dotfiles as people keep them, with its offers, its service and its upgrades.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};

use crate::assert_has;
use crate::setup::{sandbox, users_files};
use crate::support::{BINARY, Sandbox, output_with_input, read, succeeded, write};

const INSTALL: &[&str] = &["setup", "--yes"];
const REMOVE: &[&str] = &["setup", "--remove", "--yes"];
const FRAMEWORK: &str = "# : << 'EOF'\nsource -q ~/.tmux.conf.local\n\
    run 'cut -c3- ~/.tmux.conf | sh -s theme'\n# EOF\n# theme() { :; }\n# \"$@\"\n";

fn json_in(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&read(sandbox.path(file))).unwrap()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn is_up(sandbox: &Sandbox) -> bool {
    sandbox.try_call("status", json!({})).is_ok()
}

#[test]
fn setup_starts_the_sidecar_and_removal_stops_it_and_leaves_no_folder() {
    let sandbox = sandbox();
    sandbox.run(&["setup", "--dry-run"]);
    assert!(!is_up(&sandbox));
    for _ in 0..2 {
        assert_has!(sandbox.run(&["setup", "--yes", "--service"]), "panewise is running");
        assert!(is_up(&sandbox));
        sandbox.run(&["stop"]);
    }
    sandbox.run(&["start"]);
    let printed = sandbox.run(REMOVE);
    assert_has!(printed, "~/pw/memory");
    assert!(!is_up(&sandbox) && !sandbox.path(".config").exists());
}

#[test]
fn a_link_into_a_read_only_store_is_skipped_with_what_to_add_and_the_rest_is_done() {
    for (file_mode, folder_mode) in [(0o444, 0o755), (0o644, 0o555)] {
        let sandbox = sandbox();
        let stored = sandbox.path("store/settings.json");
        write(&stored, "{}");
        set_mode(&stored, file_mode);
        set_mode(&sandbox.path("store"), folder_mode);
        symlink(&stored, sandbox.path(".claude/settings.json")).unwrap();
        let printed = sandbox.run(INSTALL);
        assert_has!(printed, "store/settings.json, which is read-only");
        assert_eq!(read(&stored), "{}");
        assert_has!(read(sandbox.path(".claude.json")), "\"mcp\"");
        assert!(is_up(&sandbox));

        let (_, by_hand) = printed.split_once("by hand:\n").unwrap();
        set_mode(&stored, 0o644);
        write(&stored, by_hand);
        set_mode(&stored, file_mode);
        assert_has!(sandbox.run(INSTALL), "nothing to change");
        assert_has!(sandbox.run(REMOVE), "Take this out of it by hand");
        set_mode(&sandbox.path("store"), 0o755);
    }
}

#[test]
fn a_frameworks_main_file_is_left_whole_and_rid_of_the_released_lines() {
    let released = "# >>> panewise (`panewise setup --remove` takes this out)\nsource-file -q x\n# <<< panewise\n";
    for added in ["", released] {
        let sandbox = sandbox();
        let local = "# : << 'EOF'\nset -g mouse on\n# EOF\n# \"$@\"\n";
        write(&sandbox.path(".tmux/.tmux.conf"), format!("{FRAMEWORK}{added}"));
        symlink(".tmux/.tmux.conf", sandbox.path(".tmux.conf")).unwrap();
        write(&sandbox.path(".tmux.conf.local"), local);
        sandbox.run(INSTALL);
        assert_eq!(read(sandbox.path(".tmux.conf")), FRAMEWORK);
        assert_has!(read(sandbox.path(".tmux.conf.local")), "panewise.tmux");
        let as_script = "cut -c3- ~/.tmux.conf.local | sh -es true";
        succeeded(sandbox.program("sh").args(["-c", as_script]).output().unwrap());
        sandbox.run(REMOVE);
        assert_eq!(read(sandbox.path(".tmux.conf.local")), local);
    }
}

#[test]
fn hooks_outlive_the_version_that_a_version_manager_installed() {
    for lasting in ["mise/installs/panewise/latest/bin/panewise", "mise/shims/panewise"] {
        let mut sandbox = sandbox();
        let folder = sandbox.path("mise/installs/panewise/0.1.0/bin");
        fs::create_dir_all(&folder).unwrap();
        symlink(BINARY, folder.join("panewise")).unwrap();
        write(&sandbox.path("mise/shims/panewise"), "#!/bin/sh\n");
        if lasting.contains("latest") {
            symlink("0.1.0", sandbox.path("mise/installs/panewise/latest")).unwrap();
        }
        sandbox.set_env("PATH", format!("{}:{}", folder.display(), sandbox.env["PATH"]));
        sandbox.run(INSTALL);
        for file in [".claude/settings.json", ".claude.json", ".tmux.conf", "pw/panewise.tmux"] {
            let content = read(sandbox.path(file));
            assert!(content.contains(lasting) && !content.contains("0.1.0"), "{content}");
        }
    }
}

#[test]
fn a_key_that_is_taken_is_named_and_another_is_offered() {
    let sandbox = sandbox();
    write(&sandbox.path(".tmux.conf"), "source-file ~/keys.tmux\n");
    write(&sandbox.path("keys.tmux"), "\u{FEFF}bind -r J resize-pane -D\r\nbind A last-window\r\n");
    let declined = succeeded(sandbox.feed(&["setup"], "y\ny\nn\ny\nn\n"));
    assert_has!(declined, "Prefix J is taken in tmux. Use prefix G");
    assert_has!(declined, "bind KEY run-shell");
    assert_has!(sandbox.run(INSTALL), "nothing to change");

    assert_has!(succeeded(sandbox.feed(&["setup"], "y\n")), "press prefix G");
    assert_has!(read(sandbox.path("pw/panewise.tmux")), "' G run-shell");
    assert_has!(sandbox.run(INSTALL), "nothing to change");
}

#[test]
fn the_allow_rules_name_the_read_only_tools_and_only_those_added_are_removed() {
    let sandbox = sandbox();
    let theirs = json!({"permissions": {"allow": ["Bash(ls)", "mcp__panewise__panes"]}});
    write(&sandbox.path(".claude/settings.json"), theirs.to_string());
    sandbox.run(INSTALL);
    let mut settings = json_in(&sandbox, ".claude/settings.json");
    let allowed = settings["permissions"]["allow"].as_array().unwrap();

    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let requests = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ];
    let input = requests.map(|request| format!("{request}\n")).concat();
    let replies = succeeded(output_with_input(sandbox.command(&["mcp"]), input));
    let listed: Value = serde_json::from_str(replies.lines().last().unwrap()).unwrap();
    for tool in listed["result"]["tools"].as_array().unwrap() {
        let rule = json!(format!("mcp__panewise__{}", tool["name"].as_str().unwrap()));
        assert_eq!(tool["annotations"]["readOnlyHint"], allowed.contains(&rule), "{rule}");
    }

    // A second setup has to remember which rules were the first one's.
    settings["hooks"].as_object_mut().unwrap().remove("Stop");
    write(&sandbox.path(".claude/settings.json"), settings.to_string());
    sandbox.run(INSTALL);
    sandbox.run(REMOVE);
    assert_eq!(json_in(&sandbox, ".claude/settings.json"), theirs);
}

#[test]
fn a_script_that_answers_only_the_released_questions_is_granted_nothing_more() {
    let sandbox = sandbox();
    succeeded(sandbox.feed(&["setup"], "y\ny\nn\n"));
    let settings = json_in(&sandbox, ".claude/settings.json");
    assert!(settings["hooks"].is_object() && settings["permissions"].is_null());
}

#[test]
fn codex_gets_the_id_in_its_title_and_the_users_items_stay() {
    let default = json!(["activity", "thread-id", "thread-name", "project-name"]);
    for (config, expected) in [
        ("", default.clone()),
        ("\u{FEFF}model = 'x'\r\n\r\n[tui] # mine\r\nanimations = false", default),
        (
            "[tui]\nterminal_title = [\n  'spinner',\n  'model', # why\n]\n",
            json!(["spinner", "thread-id", "model"]),
        ),
        ("# mine\r\n\ntui.terminal_title = ['project']", json!(["thread-id", "project"])),
        ("tui.terminal_title = ['model', 'thread-id']\n", json!(["model", "thread-id"])),
        ("tui.terminal_title = []\n", json!([])),
        ("[mcp_servers.panewise]\ncommand = 'mine'\n[tui]\nterminal_title = []\n", json!([])),
    ] {
        let sandbox = sandbox();
        let file = sandbox.path(".codex/config.toml");
        write(&file, config);
        sandbox.run(INSTALL);
        let installed: Value = toml::from_str(&read(&file)).unwrap();
        assert_eq!(installed["tui"]["terminal_title"], expected, "{config}");
        assert_eq!(read(&file).contains("'mine'"), config.contains("'mine'"));
        let hooks = json_in(&sandbox, ".codex/hooks.json");
        assert_eq!(hooks["hooks"]["SessionEnd"][0]["hooks"][0]["timeout"], 3);
        sandbox.run(REMOVE);
        assert_eq!(read(&file), config);
    }
}

#[test]
fn the_service_is_enabled_with_the_path_and_the_clis_folders_and_is_disabled_again() {
    let mut sandbox = sandbox();
    sandbox.set_env("CODEX_HOME", sandbox.path("codex-work"));
    let unreached = sandbox.command(&["setup", "--yes", "--service"]).output().unwrap();
    assert_has!(String::from_utf8_lossy(&unreached.stderr), "systemctl --user enable --now");
    let by_hand = sandbox.status()["pid"].clone();
    let unit = read(sandbox.path(".config/systemd/user/panewise.service"));
    for name in ["PATH", "CODEX_HOME", "TMUX_TMPDIR"] {
        assert_has!(unit, format!("Environment=\"{name}={}\"", sandbox.env[name]));
    }

    write(&sandbox.path("managers/program"), BINARY);
    write(&sandbox.path("managers/calls"), "");
    assert_has!(sandbox.run(&["setup", "--yes", "--service"]), "The service is enabled");
    assert_ne!(sandbox.status()["pid"], by_hand);
    sandbox.run(REMOVE);
    assert_eq!(
        read(sandbox.path("managers/calls"))
            .replace("--user ", "")
            .replace(" panewise.service", ""),
        "daemon-reload\nenable\nrestart\ndisable --now\ndaemon-reload\n"
    );
}

#[test]
fn released_hooks_are_current_in_any_quoting_and_keep_their_place_when_the_program_moves() {
    let mut sandbox = sandbox();
    let home = sandbox.path("R&D's home");
    sandbox.set_env("PANEWISE_HOME", &home);
    sandbox.run(INSTALL);
    let file = sandbox.path(".claude/settings.json");
    let mut settings = json_in(&sandbox, ".claude/settings.json");
    let groups = settings["hooks"]["Stop"].as_array_mut().unwrap();
    groups.push(json!({"hooks": [{"type": "command", "command": "say done"}]}));
    let with_command = |command: String| {
        let mut settings = settings.clone();
        settings["hooks"]["Stop"][0]["hooks"][0]["command"] = command.into();
        settings.to_string()
    };
    let quoted = home.to_string_lossy().replace('\'', r"'\''");
    write(&file, with_command(format!("PANEWISE_HOME='{quoted}' '{BINARY}' hook event")));
    assert_has!(sandbox.run(INSTALL), "nothing to change");

    write(&file, with_command("/old/panewise hook event".into()));
    sandbox.run(INSTALL);
    assert_eq!(json_in(&sandbox, ".claude/settings.json"), settings);
}

#[test]
fn roots_that_share_one_settings_file_are_set_up_once() {
    let sandbox = sandbox();
    sandbox.configure("sources.claude.roots = ['~/.claude', '~/work']\ntmux.enabled = true");
    write(&sandbox.path(".claude/settings.json"), "{}");
    fs::create_dir(sandbox.path("work")).unwrap();
    symlink("../.claude/settings.json", sandbox.path("work/settings.json")).unwrap();
    let before = users_files(&sandbox);
    sandbox.run(INSTALL);
    sandbox.run(REMOVE);
    assert_eq!(users_files(&sandbox), before);
}
