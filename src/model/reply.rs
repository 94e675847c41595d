//! Reads what `claude -p --output-format json` printed. It is judged by status and fields, never by wording.

use std::process::ExitStatus;

use serde_json::Value;

use crate::protocol::Tokens;
use crate::redact;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    NoCli,
    NoLogin,
    UsageLimit,
    Timeout,
    Cancelled,
    /// The account is fine, but the model would not or could not answer this.
    Declined,
    Other,
}

#[derive(Debug)]
pub struct Failure {
    pub trouble: Trouble,
    pub message: String,
}

#[derive(Debug)]
pub struct Reply {
    pub text: Result<String, Failure>,
    pub tokens: Option<Tokens>,
    pub usd: f64,
}

impl Reply {
    pub fn failure(trouble: Trouble, message: impl Into<String>) -> Self {
        Self { text: Err(Failure { trouble, message: message.into() }), tokens: None, usd: 0.0 }
    }

    pub fn parse(status: ExitStatus, stdout: &[u8], stderr: &[u8]) -> Self {
        let Some(result) = result_in(stdout) else {
            let said = redact::preview(&String::from_utf8_lossy(stderr), 300);
            return Self::failure(
                Trouble::Other,
                format!("the CLI gave no result ({status}) {said}").trim_end(),
            );
        };
        let count =
            |name: &str| result["usage"][name].as_u64().unwrap_or(0).min(u64::from(u32::MAX));
        let input = count("input_tokens")
            + count("cache_creation_input_tokens")
            + count("cache_read_input_tokens");
        let tokens =
            result["usage"].is_object().then(|| Tokens { input, output: count("output_tokens") });
        let text = match result["result"].as_str() {
            Some(text) if status.success() && result["is_error"] != true => Ok(text.to_owned()),
            _ => Err(failure_of(&result, status)),
        };
        Self { text, tokens, usd: result["total_cost_usd"].as_f64().unwrap_or(0.0).max(0.0) }
    }
}

/// A wrapper script may print before it, and the `verbose` setting makes it the end of an array.
fn result_in(stdout: &[u8]) -> Option<Value> {
    let candidates = [stdout].into_iter().chain(stdout.rsplit(|byte| *byte == b'\n').take(8));
    candidates.filter_map(|json| serde_json::from_slice(json).ok()).find_map(|value| {
        let last = if let Value::Array(mut items) = value { items.pop()? } else { value };
        (last["type"] == "result" || last["is_error"].is_boolean()).then_some(last)
    })
}

fn failure_of(result: &Value, status: ExitStatus) -> Failure {
    let code =
        result["api_error"].as_str().or(result["terminal_reason"].as_str()).unwrap_or("error");
    let (trouble, message) = match (code, result["api_error_status"].as_u64()) {
        ("no_credential", _) => {
            (Trouble::NoLogin, "the CLI is not logged in; run `claude` and use /login".to_owned())
        }
        ("usage_limit_reached", _) => {
            (Trouble::UsageLimit, "the account has reached its usage limit".to_owned())
        }
        ("max_output_tokens" | "prompt_too_long", _) => {
            (Trouble::Declined, format!("the model could not answer ({code})"))
        }
        _ if result["stop_reason"] == "refusal" => {
            (Trouble::Declined, "the model refused".to_owned())
        }
        (_, Some(401)) => (
            Trouble::Other,
            "the API refused the login or key (HTTP 401); run `claude` and use /login".to_owned(),
        ),
        (_, Some(404)) => (
            Trouble::Other,
            "the API does not know the model (HTTP 404); check model.name".to_owned(),
        ),
        (_, Some(http)) => (Trouble::Other, format!("the API answered HTTP {http}")),
        _ => (Trouble::Other, format!("the CLI reported {} ({status})", redact::preview(code, 60))),
    };
    Failure { trouble, message }
}
