//! The board's side of the socket. Each request has its own thread, so that keys never wait for the sidecar.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Input;
use super::state::{Detail, News};
use crate::client::Client;
use crate::hosts::tmux::server;
use crate::protocol::{Block, Ending, Event, State};
use crate::text;

const RECONNECT: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct Link {
    pub socket: PathBuf,
    pub inputs: Sender<Input>,
}

impl Link {
    fn tell(&self, news: News) -> Result<()> {
        self.inputs.send(Input::News(news)).ok().context("the board has closed")
    }

    /// Follows the sidecar, through its restarts, until the board closes.
    pub fn follow(self) {
        std::thread::spawn(move || {
            while self.listen().is_err() && self.tell(News::Gone).is_ok() {
                std::thread::sleep(RECONNECT);
            }
        });
    }

    fn listen(&self) -> Result<std::convert::Infallible> {
        let (mut events, mut client) =
            (Client::connect_to(&self.socket)?.subscribe()?, Client::connect_to(&self.socket)?);
        let mut event = Event::Lagged { missed: 0 };
        loop {
            if matches!(event, Event::Lagged { .. }) {
                self.tell(News::Listed(client.blocks()?))?;
            }
            match event {
                Event::BlockUpdated { block } => self.tell(News::Updated(block))?,
                Event::CallFinished { .. } | Event::Lagged { .. } => {
                    self.tell(News::Status(Box::new(client.status()?)))?
                }
                Event::MemoryWritten { block, .. } => self
                    .inputs
                    .send(Input::Remembered(block))
                    .ok()
                    .context("the board has closed")?,
                _ => {}
            }
            event = events.next().context("the sidecar has stopped")??;
        }
    }

    /// With `loud`, a failure is shown.
    fn ask(
        &self,
        loud: bool,
        request: impl FnOnce(&mut Client) -> Result<Option<News>> + Send + 'static,
    ) {
        let link = self.clone();
        std::thread::spawn(move || {
            let answer = Client::connect_to(&link.socket)
                .map_err(Into::into)
                .and_then(|mut client| request(&mut client));
            answer
                .unwrap_or_else(|error| loud.then(|| News::Notice(format!("{error:#}"))))
                .map(|news| link.tell(news))
        });
    }

    pub fn fetch_detail(&self, block: &Block) {
        let (block, agent) = (block.id.clone(), block.agent.clone());
        self.ask(false, move |client| {
            let activity: Value = client.call("block.activity", json!({"block": block}))?;
            // An empty query with a filter gives the newest.
            let recent: Value = client
                .call("memory.search", json!({"agent": agent, "days": 30, "limit": 8}))
                .unwrap_or_default();
            let turns =
                recent["hits"].as_array().into_iter().flatten().filter(|hit| hit["kind"] == "turn");
            let memories =
                turns.filter_map(|hit| Some(hit["title"].as_str()?.to_owned())).collect();
            Ok(Some(News::Detail(Detail {
                block,
                digest: activity["digest"].as_str().unwrap_or_default().to_owned(),
                memories,
            })))
        });
    }

    /// Looking at a block is what asks for its suggestion and its note. They come back as events.
    pub fn look_at(&self, block: &Block) {
        let wants_suggestion = block.state == State::Idle
            && block.ending == Some(Ending::Statement)
            && block.suggestion.is_none();
        for (_, method) in [
            (wants_suggestion, "task.suggest"),
            (block.continued && block.note.is_none(), "task.continued_note"),
        ]
        .into_iter()
        .filter(|(wanted, _)| *wanted)
        {
            self.call(false, method, json!({"block": block.id}));
        }
    }

    pub fn call(&self, loud: bool, method: &'static str, params: Value) {
        self.ask(loud, move |client| Ok(client.call::<Value>(method, params).map(|_| None)?));
    }

    pub fn search(&self, agent: String, query: String) {
        self.ask(true, move |client| {
            let found: Value = client
                .call("memory.search", json!({"agent": agent, "query": query, "limit": 12}))?;
            let hit = |hit: &Value| {
                let [created, title, snippet] = ["created", "title", "snippet"]
                    .map(|field| hit[field].as_str().unwrap_or_default());
                (format!("{} {title}", text::head(created, 10)), snippet.to_owned())
            };
            Ok(Some(News::Hits(found["hits"].as_array().into_iter().flatten().map(hit).collect())))
        });
    }

    pub fn type_suggestion(&self, block: String) {
        self.ask(true, move |client| {
            // Asked afresh: in a permission dialog, the same letters would be answers.
            let block: Block = client.call("block.get", json!({"block": block}))?;
            ensure!(block.state == State::Idle, "A suggestion is typed only into an idle pane");
            server::type_into(
                &block,
                block.suggestion.as_deref().context("There is no suggestion")?,
            )?;
            Ok(Some(News::Notice("Typed, and not sent. Enter goes to the pane".into())))
        });
    }
}
