//! What setup installs for Zellij: two keys, in the user's `config.kdl`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use semver::Version;
use serde_json::json;

use super::session;
use crate::home;
use crate::setup::kdl_lines::{self, KdlLines};
use crate::setup::launcher::Launcher;
use crate::setup::{Part, Target, text_file};

/// The first whose commands can name a pane and focus it.
const OLDEST_VERSION: Version = Version::new(0, 44, 1);

struct Binding {
    key: &'static str,
    purpose: &'static str,
    arguments: &'static [&'static str],
    geometry: &'static str,
}

/// Without Shift, Alt b is the shell's and Alt j is Zellij's.
const BINDINGS: [Binding; 2] = [
    Binding {
        key: "Alt Shift b",
        purpose: "open the board",
        arguments: &["board", "--popup"],
        geometry: r#"x "5%"; y "8%"; width "90%"; height "85%";"#,
    },
    Binding {
        key: "Alt Shift j",
        purpose: "go to the agent that needs you",
        arguments: &["jump"],
        geometry: r#"x "30%"; y "45%"; width "40%"; height 3;"#,
    },
];

impl Binding {
    fn line(&self, launcher: &Launcher) -> String {
        let mut words = vec!["env".to_owned()];
        words.extend(launcher.env.iter().map(|(name, value)| format!("{name}={value}")));
        words.push(launcher.program.to_string_lossy().into_owned());
        words.extend(self.arguments.iter().map(|word| (*word).to_owned()));
        // KDL quotes a string as JSON does.
        let quoted: Vec<String> = words.iter().map(|word| json!(word).to_string()).collect();
        format!(
            r#"        bind "{}" {{ Run {} {{ floating true; close_on_exit true; name "panewise"; {} }}; }}"#,
            self.key,
            quoted.join(" "),
            self.geometry
        )
    }

    /// `users_config` has none of our marked lines.
    fn is_taken(&self, users_config: &str) -> bool {
        let key = format!("\"{}\"", self.key.to_lowercase());
        let lines = kdl_lines::lines_in_force(users_config);
        let code: String = lines.into_iter().flat_map(|(code, _)| [code, "\n"]).collect();
        // When Zellij saves its settings, it keeps our bindings and drops their marks.
        let code = code.to_lowercase();
        code.split("bind ").any(|binding| binding.contains(&key) && !binding.contains("panewise"))
    }
}

/// Zellij takes the first of these folders that exists.
fn config_path() -> Result<PathBuf> {
    if let Some(file) = home::path_variable("ZELLIJ_CONFIG_FILE") {
        return Ok(file);
    }
    let user = home::user_home().context("there is no home folder")?;
    let usual = user.join(".config/zellij");
    let others = [
        home::xdg_folder("XDG_CONFIG_HOME", ".config")?.join("zellij"),
        user.join("Library/Application Support/org.Zellij-Contributors.Zellij"),
    ];
    let existing = [&usual].into_iter().chain(&others).find(|folder| folder.exists()).cloned();
    Ok(home::path_variable("ZELLIJ_CONFIG_DIR").or(existing).unwrap_or(usual).join("config.kdl"))
}

/// One that cannot be read counts as empty here. Setup says why when it comes to change it.
fn users_config() -> Result<String> {
    let content = text_file::read_text(&config_path()?).unwrap_or_default();
    Ok(kdl_lines::remove(&content).unwrap_or(content))
}

pub fn keys(launcher: &Launcher) -> Result<Target> {
    let config = users_config()?;
    let mut lines = String::from("    shared_except \"locked\" {\n");
    for binding in BINDINGS.iter().filter(|binding| !binding.is_taken(&config)) {
        lines += &(binding.line(launcher) + "\n");
    }
    lines += "    }\n";
    Ok(Target {
        path: config_path()?,
        purpose: "keys for the board and for jumping, in Zellij".into(),
        parts: vec![Part::KdlLines(KdlLines { node: "keybinds".into(), lines })],
    })
}

pub fn advice() -> Result<Vec<String>> {
    let config = users_config()?;
    let advice = |binding: &Binding| {
        let Binding { key, purpose, arguments, .. } = binding;
        if binding.is_taken(&config) {
            format!(
                "{key} is taken in Zellij. To {purpose}, bind a key to `panewise {}`.",
                arguments.join(" ")
            )
        } else {
            format!("In Zellij, press {key} to {purpose}.")
        }
    };
    let too_old = check_version().err().map(|error| format!("{error:#}."));
    Ok(BINDINGS.iter().map(advice).chain(too_old).collect())
}

pub fn check_version() -> Result<()> {
    let printed = session::run(None, &["--version"])?;
    let version = printed.split_whitespace().next_back().unwrap_or_default();
    ensure!(
        Version::parse(version).is_ok_and(|version| version >= OLDEST_VERSION),
        "Zellij {version} is too old for panewise to go to a pane; upgrade it to {OLDEST_VERSION} or later"
    );
    Ok(())
}
