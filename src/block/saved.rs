//! What a block is, and what it keeps across restarts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::conversation::titles::Titles;
use crate::platform::Process;
use crate::sources::agentmux::stores::{self as agentmux, MuxBlock};
use crate::sources::folders::discovery::Sighting;
use crate::transcript::{Format, Location};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Found in a provider's folders or registry, or reported by a hook.
    #[default]
    Discovered,
    /// Opened through the API.
    Host,
    AgentMux,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub id: String,
    pub origin: Origin,
    pub provider: Option<String>,
    pub transcript: Option<Location>,
    pub format: Option<Format>,
    /// The provider's root in which the transcript lies, which decides whose login pays.
    pub root: Option<PathBuf>,
    pub agent: Option<String>,
    pub cwd: Option<PathBuf>,
    pub cli: Option<String>,
    /// The host's environment for model calls. It is never stored; only that there was one.
    #[serde(skip)]
    pub env: Option<BTreeMap<String, String>>,
    pub needs_env: bool,
    /// Why the transcript is not read at all.
    pub unreadable: Option<String>,
}

impl Spec {
    pub fn of_sighting(sighting: &Sighting) -> Self {
        Self {
            id: sighting.session.clone(),
            provider: Some(sighting.root.provider.name.to_owned()),
            transcript: sighting.path.clone().map(Location::File),
            root: Some(sighting.root.path.clone()),
            cwd: sighting.registration.as_ref().and_then(|registration| registration.cwd.clone()),
            ..Self::default()
        }
    }

    pub fn of_mux_block(block: MuxBlock) -> Self {
        Self {
            id: block.id,
            origin: Origin::AgentMux,
            provider: Some(block.provider),
            unreadable: block.transcript.clone().err(),
            transcript: block.transcript.ok(),
            format: Some(Format::ClaudeStream),
            agent: block.agent,
            cwd: block.cwd,
            cli: Some(block.cli),
            env: Some(block.env),
            ..Self::default()
        }
    }

    pub fn of_mux_zone(agent: &str, zone: Location) -> Self {
        let (id, agent) = (agent.to_owned(), Some(agent.to_owned()));
        Self {
            id,
            agent,
            origin: Origin::AgentMux,
            transcript: Some(zone),
            format: Some(Format::ClaudeStream),
            ..Self::default()
        }
    }

    /// A host that opens a block again need give only what changed.
    pub fn over(self, earlier: Self) -> Self {
        let (transcript, root, format) = match self.transcript {
            Some(transcript) => (Some(transcript), self.root, self.format),
            None => (earlier.transcript, earlier.root, self.format.or(earlier.format)),
        };
        Self {
            provider: self.provider.or(earlier.provider),
            agent: self.agent.or(earlier.agent),
            cwd: self.cwd.or(earlier.cwd),
            cli: self.cli.or(earlier.cli),
            needs_env: self.needs_env || (self.env.is_none() && earlier.needs_env),
            env: self.env.or(earlier.env),
            transcript,
            root,
            format,
            ..self
        }
    }

    /// The `[sources]` table that governs a block which `provider` writes.
    pub fn source<'a>(&self, provider: &'a str) -> &'a str {
        if self.origin == Origin::AgentMux && provider == "claude" {
            agentmux::SOURCE
        } else {
            provider
        }
    }
}

/// A wait that a hook reported. The hook does not fire again for a restarted sidecar.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HookWait {
    pub reason: crate::protocol::WaitingFor,
    /// Not stored, since it may turn out to be a hidden turn's.
    #[serde(skip)]
    pub asking: Option<String>,
    pub at: Timestamp,
    pub progress: Option<u64>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    pub spec: Spec,
    pub titles: Titles,
    /// What a host's block was before it was pointed at other transcripts, newest first.
    pub earlier: Vec<Spec>,
    pub hidden_subagents: Vec<String>,
    pub opened: Option<Timestamp>,
    /// The process that a hook named, which nothing else would tell a restarted sidecar.
    pub hooked: Option<Process>,
    pub hook_wait: Option<HookWait>,
    /// When its process was found gone.
    pub died: Option<Timestamp>,
    /// Its host has closed it.
    pub closed: bool,
}

impl Saved {
    const EARLIER_KEPT: usize = 16;

    pub fn respecify(&mut self, spec: Spec) {
        let earlier = std::mem::take(&mut self.spec);
        let carries_over = spec.origin != Origin::AgentMux
            && !self.closed
            && (spec.origin == earlier.origin || earlier.origin == Origin::Discovered);
        self.spec = if carries_over { spec.over(earlier.clone()) } else { spec };
        self.closed &= self.spec.origin == Origin::Host;
        // A discovered session whose file moved is still the same conversation.
        if self.spec.origin == Origin::Host
            && earlier.transcript.is_some()
            && earlier.transcript != self.spec.transcript
        {
            self.titles.start_over();
            self.earlier.insert(0, Spec { env: None, ..earlier });
            self.earlier.truncate(Self::EARLIER_KEPT);
        }
    }
}
