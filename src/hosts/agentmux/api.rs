//! AgentMux's HTTP API. The key stays in the environment, and goes only to the loopback address beside it.

use std::env;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use ureq::Agent;
use ureq::http::Uri;

pub const ADDRESS_VARIABLE: &str = "AGENTMUX_LOCAL_URL";
pub const KEY_VARIABLE: &str = "AGENTMUX_AUTH_KEY";
const TIMEOUT: Duration = Duration::from_secs(2);

/// Only a process that was started in one of its panes is.
pub fn is_given() -> bool {
    env::var_os(ADDRESS_VARIABLE).is_some() && env::var_os(KEY_VARIABLE).is_some()
}

pub fn post(route: &str, body: &Value) -> Result<()> {
    let address = loopback_address(&env::var(ADDRESS_VARIABLE).unwrap_or_default())?;
    // A proxy or a redirect would take the key elsewhere.
    let agent: Agent = Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .timeout_global(Some(TIMEOUT))
        .build()
        .into();
    let request = agent
        .post(format!("{address}/api/v1/{route}"))
        .header("X-AuthKey", env::var(KEY_VARIABLE).unwrap_or_default())
        .content_type("application/json");
    match request.send(body.to_string()) {
        Ok(response) if response.status().is_success() => Ok(()),
        Ok(response) => {
            Err(Refused { route: route.into(), status: response.status().as_u16() }.into())
        }
        Err(error @ (ureq::Error::StatusCode(401 | 403) | ureq::Error::Io(_))) => Err(anyhow!(
            "AgentMux did not take {route} ({error}); if it has restarted, so must panewise, in one of its panes"
        )),
        Err(ureq::Error::StatusCode(status)) => Err(Refused { route: route.into(), status }.into()),
        Err(error) => Err(anyhow!("AgentMux did not take {route} ({error})")),
    }
}

/// AgentMux is there, and has turned down one request.
#[derive(Debug, thiserror::Error)]
#[error("AgentMux answered {route} with HTTP {status}")]
pub struct Refused {
    route: String,
    status: u16,
}

fn loopback_address(url: &str) -> Result<String> {
    let refusal =
        || format!("{ADDRESS_VARIABLE} is not a loopback address, so the key is not sent");
    let url: Uri = url.parse().ok().with_context(refusal)?;
    // A name could be resolved to anything.
    let host = url.host().map(|host| if host == "localhost" { "127.0.0.1" } else { host });
    let host = host.with_context(refusal)?;
    let is_loopback =
        host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    ensure!(is_loopback && url.scheme_str() == Some("http"), refusal());
    Ok(format!("http://{host}:{}", url.port_u16().unwrap_or(80)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_address_is_taken() {
        for (url, expected) in [
            ("http://127.0.0.1:4100/", Some("http://127.0.0.1:4100")),
            ("http://localhost:4100", Some("http://127.0.0.1:4100")),
            ("http://[::1]:4100", Some("http://[::1]:4100")),
            ("http://127.0.0.1@example.invalid:4100", None),
            ("http://127.0.0.1.example.invalid", None),
            ("http://192.0.2.1:4100", None),
            ("", None),
        ] {
            assert_eq!(loopback_address(url).ok().as_deref(), expected, "{url}");
        }
    }
}
