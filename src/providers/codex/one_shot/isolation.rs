//! Gives a call a home of its own, so that it has no tools, hooks, servers, skills or instructions.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use toml::Table;

use crate::providers::backend::OneShotCall;
use crate::providers::codex::folders::CODEX_HOME;
use crate::setup::text_file;
use crate::{disk, home};

pub const DEFAULT_MODEL: &str = "gpt-6-luna";
const SETTINGS_FILE: &str = "config.toml";
const LOGIN_FILE: &str = "auth.json";
/// Linked, so that a token which is refreshed during a call is written to the user's own file.
const LINKED_FILES: [&str; 2] = [LOGIN_FILE, ".env"];
const PROVIDER: &str = "model_provider";
const PROVIDERS: &str = "model_providers";
const LOGIN_STORE: &str = "cli_auth_credentials_store";
/// These say where requests go, and under which login. No other setting of the user's is taken.
const KEPT_SETTINGS: [&str; 7] = [
    PROVIDER,
    PROVIDERS,
    LOGIN_STORE,
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
];
const OWN_SETTINGS: &str = r#"
model_reasoning_effort = "low"
approval_policy = "never"
web_search = "disabled"
project_doc_max_bytes = 0
include_environment_context = false
include_permissions_instructions = false
analytics.enabled = false
skills.include_instructions = false
agents.enabled = false
tools.experimental_request_user_input.enabled = false
tools.update_plan.enabled = false

[features]
apps = false
code_mode = false
code_mode_only = false
goals = false
hooks = false
image_generation = false
memories = false
multi_agent = false
multi_agent_v2 = false
plugins = false
shell_snapshot = false
shell_tool = false
sleep_tool = false
tool_suggest = false
unbounded_connection_retries = false
unified_exec = false
view_image = false
"#;

/// `root` has the login. `catalog` is what `codex debug models` printed.
pub fn apply(command: &mut Command, call: &OneShotCall, root: &Path, catalog: &[u8]) -> Result<()> {
    let users = users_settings(root)?;
    let own_provider =
        users.get(PROVIDER).and_then(toml::Value::as_str).filter(|name| *name != "openai");
    // Another provider is unlikely to have the default model.
    let users_model = own_provider.and(users.get("model")).and_then(toml::Value::as_str);
    let model = call.account.model.as_deref().or(users_model).unwrap_or(DEFAULT_MODEL);

    let mut settings: Table = OWN_SETTINGS.parse()?;
    for name in KEPT_SETTINGS {
        settings.extend(users.get(name).map(|value| (name.to_owned(), value.clone())));
    }
    leave_retries_to_panewise(&mut settings);
    settings.insert("model".into(), model.into());
    let catalog = catalog_without_tools(catalog, model)?.to_string();
    for (setting, name, content) in [
        ("model_instructions_file", "instructions.md", call.system_prompt),
        ("model_catalog_json", "catalog.json", &catalog),
    ] {
        let path = call.scratch.join(name);
        fs::write(&path, content)?;
        settings.insert(setting.into(), path.to_string_lossy().as_ref().into());
    }

    let store = users.get(LOGIN_STORE).and_then(toml::Value::as_str);
    let is_in_keyring =
        matches!(store, Some("keyring" | "auto")) && !root.join(LOGIN_FILE).exists();
    if is_in_keyring && own_provider.is_none() {
        // A keyring knows a login by its home's path. Arguments are public, and providers may hold keys.
        settings.remove(PROVIDERS);
        command.env(CODEX_HOME, root).arg("--ignore-user-config");
        command.args(settings.iter().map(|(name, value)| format!("--config={name}={value}")));
        return Ok(());
    }
    fs::write(call.scratch.join(SETTINGS_FILE), settings.to_string())?;
    for name in LINKED_FILES.into_iter().filter(|name| root.join(name).exists()) {
        symlink(disk::canonical(&root.join(name)), call.scratch.join(name))?;
    }
    command.env(CODEX_HOME, call.scratch);
    Ok(())
}

/// With those of the chosen profile on top. Without them, a call could go to another vendor.
fn users_settings(root: &Path) -> Result<Table> {
    let path = root.join(SETTINGS_FILE);
    let content = text_file::read(&path)?.unwrap_or_default();
    // The parser's own message quotes the line, which may hold a key.
    let mut settings: Table = text_file::without_byte_order_mark(&content)
        .parse()
        .map_err(|_| anyhow!("{} is not valid TOML", home::shown(&path)))?;
    let chosen = || settings.get("profiles")?.get(settings.get("profile")?.as_str()?)?.as_table();
    settings.extend(chosen().cloned().unwrap_or_default());
    Ok(settings)
}

/// Only a provider that the user defined can be told so.
fn leave_retries_to_panewise(settings: &mut Table) {
    let providers = settings.get_mut(PROVIDERS).and_then(toml::Value::as_table_mut);
    for (_, provider) in providers.into_iter().flatten() {
        if let Some(provider) =
            provider.as_table_mut().filter(|table| table.contains_key("base_url"))
        {
            provider.insert("request_max_retries".into(), 0.into());
            provider.insert("stream_max_retries".into(), 0.into());
        }
    }
}

/// A model that is not listed is described like the default one, less what only OpenAI's API has.
fn catalog_without_tools(printed: &[u8], model: &str) -> Result<Value> {
    let catalog: Value = serde_json::from_slice(printed).unwrap_or_default();
    let entries = catalog["models"].as_array().map(Vec::as_slice).unwrap_or_default();
    let listed = |slug: &str| entries.iter().find(|entry| entry["slug"] == slug);
    let likeness = listed(model).or(listed(DEFAULT_MODEL)).or(entries.first());
    let mut entry = likeness
        .and_then(Value::as_object)
        .context("`codex debug models` lists no model, so its tools cannot be switched off; upgrade Codex")?
        .clone();
    let mut changes = json!({
        "slug": model,
        "tool_mode": null,
        "apply_patch_tool_type": null,
        "multi_agent_version": null,
        "experimental_supported_tools": [],
        "supports_search_tool": false,
        // The faster tier uses up a plan sooner.
        "default_service_tier": null,
    });
    if listed(model).is_none() {
        changes["use_responses_lite"] = false.into();
        changes["support_verbosity"] = false.into();
    }
    entry.extend(changes.as_object().cloned().unwrap_or_default());
    Ok(json!({"models": [entry]}))
}
