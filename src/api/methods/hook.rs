use std::path::Path;
use std::rc::Rc;

use serde_json::json;

use super::{Answer, find};
use crate::actors::Hub;
use crate::actors::block_watcher::Tell;
use crate::actors::blocks::Hooked;
use crate::block::follow::Scope;
use crate::block::tracker::Hint;
use crate::conversation::PREVIEW;
use crate::memory::Memory;
use crate::memory::delivery::fallback::{self, FallbackRequest};
use crate::platform::Process;
use crate::protocol::{Event, RpcError, params};
use crate::sources::folders::{FoundSession, Root};
use crate::store::Topic;
use crate::{clock, redact, text};

pub async fn event(hub: &Rc<Hub>, event: params::HookEvent) -> Answer {
    text::check_name("session", &event.session).map_err(RpcError::invalid)?;
    let provider = crate::providers::named(&event.provider)
        .ok_or_else(|| RpcError::invalid("there is no such provider"))?;
    if !hub.settings().source(provider.name()).enabled
        || event.cwd.as_deref().is_some_and(crate::home::is_calls_folder)
    {
        return Ok(json!({}));
    }
    let (at, (ends, clears)) =
        (clock::now(), (event.event == "SessionEnd", event.source.as_deref() == Some("clear")));
    let learn = hub.on_disk(move |store, settings| {
        let path = event.transcript.filter(|path| path.is_absolute());
        let root = path
            .as_deref()
            .and_then(|path| provider.sessions().root_of(path))
            .map(Path::to_owned)
            .or(event.config_dir.filter(|dir| dir.is_absolute()));
        let root = root.or_else(|| provider.usual_root()).unwrap_or_default();
        let is_new = root.is_dir()
            && !crate::sources::folders::roots(settings, store)?
                .iter()
                .any(|known| known.path == root);
        if is_new {
            store.set_fact(Topic::Root, &root.to_string_lossy(), Some(provider.name()))?;
        }
        let pane = event
            .pane
            .filter(|pane| params::is_pane_id(pane))
            .zip(event.server.filter(|socket| socket.is_absolute()));
        if let Some(socket) = pane.as_ref().map(|(_, socket)| socket.to_string_lossy())
            && store.fact(Topic::TmuxSocket, &socket)?.is_none()
        {
            store.set_fact(Topic::TmuxSocket, &socket, Some(""))?;
        }
        // Where the registry knows the process, it also knows which session the process has now.
        let is_registered = |pid: &u32| {
            provider.registry().is_some_and(|registry| registry.has_process(&root, *pid))
        };
        let hint = Hint {
            at,
            process: event.pid.filter(|pid| !is_registered(pid)).and_then(Process::find),
            pane,
            wait: event.waiting_for.map(|reason| {
                (reason, event.asking.map(|asking| redact::preview(&asking, PREVIEW)))
            }),
            ends_wait: event.event != "Notification",
            resumes: matches!(event.source.as_deref(), Some("resume" | "fork")),
        };
        let sighting = FoundSession::new(
            event.session,
            Root { provider, path: root },
            path.map(crate::transcript::Location::File),
        );
        anyhow::Ok(Hooked {
            sighting,
            cwd: event.cwd,
            replaces: hint.process.filter(|_| clears),
            news: if ends { Tell::ProcessEnded } else { Tell::Hinted(Box::new(hint)) },
            has_new_root: is_new,
        })
    });
    hub.blocks.send(learn.await.map_err(RpcError::internal)?).await?;
    Ok(json!({}))
}

pub fn delivered(hub: &Hub, notice: params::Delivered) -> Answer {
    let params::Delivered { session, project: agent, source, parts, tokens, items } = notice;
    hub.delivered_tokens.set(hub.delivered_tokens.get().saturating_add(tokens));
    tracing::info!(session, source, parts, tokens, "memory delivered");
    hub.publish(Event::MemoryDelivered { session, agent, source, parts, tokens, items });
    Ok(json!({}))
}

pub async fn fallback(hub: &Rc<Hub>, params: params::Fallback) -> Answer {
    let Ok(reason) = params.reason.parse() else {
        return Err(RpcError::invalid("`reason` is `compaction` or `fresh_session`"));
    };
    let (watcher, home) = (find(hub, &params.block).await?, hub.home.clone());
    watcher.refresh(Scope::Subagents).await?;
    let tracker = watcher.with(|tracker| tracker.clone()).await?;
    let answer = hub.on_disk(move |store, settings| {
        let request = FallbackRequest {
            block: &params.block,
            reason,
            spec: tracker.spec(),
            project: tracker.agent(),
            provider: Some(tracker.provider()),
            session: tracker.conversation().context.session.as_deref(),
            folder: tracker.project_folder(),
        };
        json!(fallback::for_block(
            &Memory::new(&home, &settings.redactor),
            store,
            settings,
            &request
        ))
    });
    Ok(answer.await)
}
