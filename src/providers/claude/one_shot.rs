//! Claude Code as a model: `claude -p --output-format json`.

use std::process::{Command, ExitStatus, Output};

use anyhow::Result;

use super::{formats, login};
use crate::protocol::Tokens;
use crate::providers::backend::{
    About, Account, Backend, Failure, Login, LoginState, OneShotCall, Reply, Trouble,
};
use crate::redact::Redactor;
use crate::settings::ApiKey;
use crate::transcript::json::{self, Field, Fields};

static ABOUT: About = About {
    name: formats::NAME,
    title: "Claude Code",
    model_family: "Claude",
    default_model: "haiku",
    default_model_title: "Haiku",
    install_folders: &["~/.claude/local"],
    // As Claude Code 2.1.358 prices Haiku.
    usd_per_input_token: 0.10 / 1e6,
    usd_per_output_token: 0.50 / 1e6,
};
/// Each keeps the call from the user's hooks, tools, files or history. None is ever dropped to make a call work.
const ISOLATION_FLAGS: &[&str] = &[
    "--safe-mode",
    "--tools",
    "",
    "--strict-mcp-config",
    "--setting-sources",
    "user",
    "--no-session-persistence",
    "--disable-slash-commands",
];
/// These keep `@file` in a prompt from being read, and leave retries to panewise.
const CALL_VARIABLES: [(&str, &str); 4] = [
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    ("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1"),
    ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ("DISABLE_PROMPT_CACHING", "1"),
];
/// A wrapper script may print around the result, so this many of the last lines are tried.
const LAST_LINES_TRIED: usize = 8;
const STDERR_CHARS_SHOWN: usize = 300;
const ERROR_CODE_CHARS_SHOWN: usize = 60;

pub struct OneShot;

impl Backend for OneShot {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn login(&self, account: &Account, api_key: ApiKey, state: LoginState) -> Login {
        login::choose(account, api_key, state)
    }

    fn describe_login(&self, account: &Account, login: Login) -> String {
        login::describe(account, login)
    }

    fn configure(&self, command: &mut Command, call: &OneShotCall, _: &[u8]) -> Result<()> {
        command.args(["-p", "--model", call.account.model_name(), "--effort", "low"]);
        command.args(["--system-prompt", call.system_prompt]);
        command.args(ISOLATION_FLAGS).args(["--output-format", "json"]);
        login::set_environment(command, call.account, call.login);
        command.envs(CALL_VARIABLES);
        Ok(())
    }

    fn read_reply(&self, _: &str, output: &Output, redactor: &Redactor) -> Reply {
        let stdout = String::from_utf8_lossy(&output.stdout);
        let Some(result) = find_result(&stdout) else {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let said = redactor.preview(&stderr, STDERR_CHARS_SHOWN);
            let message = format!("the CLI gave no result ({}) {said}", output.status);
            return Reply::failure(Trouble::Other, message.trim_end());
        };
        let has_succeeded = output.status.success() && !result.get("is_error").is_true();
        let text = match result.get("result").parse::<String>() {
            Some(text) if has_succeeded => Ok(text),
            _ => Err(failure_of(&result, output.status, redactor)),
        };
        let usd = result.get("total_cost_usd").parse::<f64>().unwrap_or(0.0).max(0.0);
        Reply { text, tokens: tokens_of(result.get("usage")), usd }
    }
}

fn find_result(stdout: &str) -> Option<Fields<'_>> {
    result_in(stdout).or_else(|| stdout.rsplit('\n').take(LAST_LINES_TRIED).find_map(result_in))
}

/// The CLI's `verbose` setting makes the result the last item of an array.
fn result_in(printed: &str) -> Option<Fields<'_>> {
    let value: Field = serde_json::from_str(printed).ok()?;
    let last = value.items().pop().unwrap_or(value);
    let fields: Fields = json::object(last.raw()?)?;
    let has_verdict = fields.get("is_error").parse::<bool>().is_some();
    if has_verdict || fields.get("type").word() == "result" { Some(fields) } else { None }
}

fn tokens_of(usage: Field) -> Option<Tokens> {
    let usage: Fields = json::object(usage.raw()?)?;
    // Capped, so that no sum of them can overflow.
    let count = |name| usage.get(name).parse::<u64>().unwrap_or(0).min(u64::from(u32::MAX));
    let cached = count("cache_creation_input_tokens") + count("cache_read_input_tokens");
    Some(Tokens { input: count("input_tokens") + cached, output: count("output_tokens") })
}

fn failure_of(result: &Fields, status: ExitStatus, redactor: &Redactor) -> Failure {
    let code = result.first_string(&["api_error", "terminal_reason"]);
    let code = code.as_deref().unwrap_or("error");
    match code {
        "no_credential" => {
            let message = "the CLI is not logged in; run `claude` and use /login";
            return Failure::new(Trouble::NoLogin, message);
        }
        "usage_limit_reached" => {
            return Failure::new(Trouble::UsageLimit, "the account has reached its usage limit");
        }
        "max_output_tokens" | "prompt_too_long" => {
            return Failure::new(Trouble::Declined, format!("the model could not answer ({code})"));
        }
        _ => {}
    }
    if result.get("stop_reason").word() == "refusal" {
        return Failure::new(Trouble::Declined, "the model refused");
    }
    let message = match result.get("api_error_status").parse::<u64>() {
        Some(401) => {
            "the API refused the login or key (HTTP 401); run `claude` and use /login".into()
        }
        Some(404) => "the API does not know the model (HTTP 404); check model.name".into(),
        Some(http) => format!("the API answered HTTP {http}"),
        None => {
            let code = redactor.preview(code, ERROR_CODE_CHARS_SHOWN);
            format!("the CLI reported {code} ({status})")
        }
    };
    Failure::new(Trouble::Other, message)
}
