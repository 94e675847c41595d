//! What the board asks of the sidecar. Requests run on threads of their own, so keys never wait.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::input::Input;
use super::state::{Detail, Update};
use crate::cli::jump;
use crate::client::Client;
use crate::home::Home;
use crate::hosts;
use crate::memory::search::telling;
use crate::protocol::knowledge::GetLog;
use crate::protocol::memory::{Hits, InProject, MemoryKind, Search};
use crate::protocol::methods::{AnswerWait, SendPrompt};
use crate::protocol::methods::{
    GetActivity, GetBlock, ListBlocks, MakeContinuedNote, MakeSuggestion, MarkSeen, RenameBlock,
};
use crate::protocol::{Block, Ending, State};
use crate::redact::Redacted;

const RECENT_DAYS: u32 = 30;
// The panel beside the list has room for no more than these.
const MAX_RECENT_HITS: usize = 8;
const MAX_SEARCH_HITS: usize = 12;
/// The board stands still during this one request.
const MARK_SEEN_TIMEOUT: Duration = Duration::from_millis(250);

pub struct Requests {
    socket: PathBuf,
    inputs: Sender<Input>,
}

#[derive(Clone, Copy, PartialEq)]
enum OnFailure {
    /// The user asked for it.
    ShowNotice,
    /// The board asked by itself, and can do without.
    Ignore,
}

impl Requests {
    pub fn new(socket: PathBuf, inputs: Sender<Input>) -> Self {
        Self { socket, inputs }
    }

    pub fn fetch_detail(&self, block: &Block) {
        let block_id = block.id.clone();
        let project = block.agent.clone();
        self.spawn(OnFailure::Ignore, move |client| {
            Ok(Some(Update::Detail(fetch_detail(client, block_id, project)?)))
        });
    }

    /// Asks for the suggestion and the note that the block lacks. They come back as events.
    pub fn generate_missing_text(&self, block: &Block) {
        let lacks_suggestion = block.state == State::Idle
            && block.ending == Some(Ending::Statement)
            && block.suggestion.is_none();
        if lacks_suggestion {
            let request = MakeSuggestion { block: block.id.clone(), ..Default::default() };
            self.spawn(OnFailure::Ignore, move |client| {
                client.request(&request)?;
                Ok(None)
            });
        }
        if block.continued && block.note.is_none() {
            let request = MakeContinuedNote { block: block.id.clone(), ..Default::default() };
            self.spawn(OnFailure::Ignore, move |client| {
                client.request(&request)?;
                Ok(None)
            });
        }
    }

    pub fn list_ended(&self) {
        self.spawn(OnFailure::ShowNotice, |client| {
            Ok(Some(Update::WithEnded(
                client.request(&ListBlocks { all: Some(true), ..ListBlocks::default() })?.blocks,
            )))
        });
    }

    pub fn rename(&self, block_id: String, title: String) {
        self.spawn(OnFailure::ShowNotice, move |client| {
            client.request(&RenameBlock { block: block_id, title: Some(title) })?;
            Ok(None)
        });
    }

    pub fn search_memory(&self, project: String, query: String) {
        let search = Search { query, limit: Some(MAX_SEARCH_HITS), ..Search::default() };
        self.spawn(OnFailure::ShowNotice, move |client| {
            Ok(Some(Update::Hits(search_memory(client, project, search)?)))
        });
    }

    /// With no project, it is that of the board's own folder.
    pub fn fetch_log(&self, project: Option<String>) {
        let request =
            InProject { project, cwd: std::env::current_dir().ok(), request: GetLog::default() };
        self.spawn(OnFailure::ShowNotice, move |client| {
            let log = client.request(&request)?;
            Ok(Some(Update::Log(log.projects.iter().flat_map(telling::log_lines).collect())))
        });
    }

    pub fn answer(&self, answer: AnswerWait) {
        let inputs = self.inputs.clone();
        self.spawn(OnFailure::ShowNotice, move |client| {
            let Err(error) = client.request(&answer) else { return Ok(None) };
            // The board has taken it as answered, and has to be put right.
            let block = client.request(&GetBlock { block: answer.block })?;
            let _ = inputs.send(Input::Update(Update::Block(Box::new(block))));
            Err(anyhow::Error::from(error).context("Not answered"))
        });
    }

    pub fn send(&self, prompt: SendPrompt) {
        self.spawn(OnFailure::ShowNotice, move |client| {
            client.request(&prompt).context("Not sent")?;
            Ok(Some(Update::Notice("Sent".into())))
        });
    }

    pub fn type_suggestion(&self, block_id: String) {
        self.spawn(OnFailure::ShowNotice, move |client| {
            type_suggestion(client, block_id)?;
            Ok(Some(Update::Notice("Typed, and not sent. Enter goes to the pane".into())))
        });
    }

    pub fn go_to(&self, block: Block) {
        let inputs = self.inputs.clone();
        std::thread::spawn(move || {
            let arrival = Home::from_env().and_then(|home| jump::bring_into_view(&block, &home));
            let _ = inputs.send(Input::Arrived(arrival));
        });
    }

    /// This one waits for its answer, since the board may be about to exit.
    pub fn mark_seen(&self, block_id: String) -> Result<()> {
        let mut client = Client::connect_to(&self.socket)?;
        client.set_timeout(Some(MARK_SEEN_TIMEOUT))?;
        client.request(&MarkSeen { block: block_id })?;
        Ok(())
    }

    /// Runs `request` on a new connection, and hands the board the update that it returns.
    fn spawn(
        &self,
        on_failure: OnFailure,
        request: impl FnOnce(&mut Client) -> Result<Option<Update>> + Send + 'static,
    ) {
        let socket = self.socket.clone();
        let inputs = self.inputs.clone();
        std::thread::spawn(move || {
            let outcome = match Client::connect_to(socket) {
                Ok(mut client) => request(&mut client),
                Err(error) => Err(error.into()),
            };
            let update = match outcome {
                Ok(Some(update)) => update,
                Err(error) if on_failure == OnFailure::ShowNotice => {
                    Update::Notice(format!("{error:#}"))
                }
                Ok(None) | Err(_) => return,
            };
            let _ = inputs.send(Input::Update(update));
        });
    }
}

fn fetch_detail(client: &mut Client, block_id: String, project: Option<String>) -> Result<Detail> {
    let activity = client.request(&GetActivity {
        block: block_id.clone(),
        entries: None,
        with_calls: true,
    })?;
    // The conversation is worth showing even if memory cannot be searched.
    let recent_turns = match project {
        Some(project) => recent_turn_titles(client, project).unwrap_or_default(),
        None => Vec::new(),
    };
    Ok(Detail { block_id, digest: activity.digest.unwrap_or_default(), recent_turns })
}

fn recent_turn_titles(client: &mut Client, project: String) -> Result<Vec<Redacted>> {
    // An empty query with a filter gives the newest.
    let search =
        Search { days: Some(RECENT_DAYS), limit: Some(MAX_RECENT_HITS), ..Search::default() };
    let hits = search_memory(client, project, search)?.hits;
    let turns = hits.into_iter().filter(|hit| hit.entry.kind == MemoryKind::Turn);
    Ok(turns.map(|hit| hit.entry.title).collect())
}

fn search_memory(client: &mut Client, project: String, search: Search) -> Result<Hits> {
    Ok(client.request(&InProject { project: Some(project), cwd: None, request: search })?)
}

fn type_suggestion(client: &mut Client, block_id: String) -> Result<()> {
    // The state is asked afresh, since in a permission dialog the same letters would be answers.
    let block = client.request(&GetBlock { block: block_id })?;
    ensure!(block.state == State::Idle, "A suggestion is typed only into an idle pane");
    let suggestion = block.suggestion.as_deref().context("There is no suggestion")?;
    hosts::pane_of(&block)?.type_unsent(suggestion)
}
