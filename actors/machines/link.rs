//! One machine's link: it connects, follows the events, passes requests on, and connects again.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use actix::Recipient;
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep, sleep_until};

use super::bridge::{Bridge, Message};
use crate::actors::messages::{MachineNews, RemoteRequest};
use crate::actors::services::Services;
use crate::machines::arrivals::{Arrival, Arrives, LARGEST_BLOCK_BYTES};
use crate::machines::mirror::{MOST_BLOCKS, News};
use crate::machines::reaching;
use crate::protocol::method::Method;
use crate::protocol::methods::{GetStatus, ListBlocks, SubscribeToEvents};
use crate::protocol::{Block, PROTOCOL, RpcError};
use crate::settings::MachineSettings;

const TIME_TO_CONNECT: Duration = Duration::from_secs(15);
/// A cut cable closes nothing, so a link is asked this often whether it is still there.
const CHECK_INTERVAL: Duration = Duration::from_secs(4);
const TIME_TO_ANSWER_CHECK: Duration = Duration::from_secs(6);
/// After being up for this long, a link starts again from the first pause.
const HEALTHY_SPELL: Duration = Duration::from_secs(10);
const STALE_KEPT_FOR: Duration = Duration::from_secs(3600);
/// Past this, a machine's lines wait. Its sidecar then drops events, and says so.
const MOST_LINES_A_SECOND: u32 = 1000;
const MOST_UNANSWERED: usize = 256;

pub struct Link {
    pub services: Rc<Services>,
    pub machine: String,
    pub settings: MachineSettings,
    pub number: u64,
    pub news: Recipient<MachineNews>,
    /// The link ends when this closes.
    pub requests: mpsc::Receiver<RemoteRequest>,
    pub retry: Rc<Notify>,
}

/// What a request was made for.
enum Purpose {
    Greeting,
    List,
    Check,
    Client(RemoteRequest),
}

/// One run of the machine's command.
struct Connection {
    bridge: Bridge,
    unanswered: HashMap<u64, Purpose>,
    version: String,
    up_since: Option<Instant>,
    /// When the next check is made, or when the one under way has failed.
    due_at: Instant,
}

#[derive(PartialEq)]
enum Next {
    GoOn,
    End,
}

/// Only what a link needs of a status, so that no other field of another version can fail it.
#[derive(Deserialize)]
struct Greeting {
    version: String,
    protocol: u32,
    instance: Option<String>,
}

#[derive(Deserialize)]
struct RawList<'a> {
    #[serde(borrow)]
    blocks: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct RawEvent<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    block: Option<&'a RawValue>,
}

impl Connection {
    async fn ask(&mut self, method: &str, params: &str, purpose: Purpose) -> Result<()> {
        let id = self.bridge.ask(method, params).await?;
        self.unanswered.insert(id, purpose);
        Ok(())
    }

    async fn list(&mut self) -> Result<()> {
        if self.unanswered.values().any(|purpose| matches!(purpose, Purpose::List)) {
            return Ok(());
        }
        let params = serde_json::to_string(&ListBlocks { local: true, ..ListBlocks::default() })?;
        self.ask(ListBlocks::NAME, &params, Purpose::List).await
    }

    async fn check(&mut self) -> Result<()> {
        let is_checking = self.unanswered.values().any(|purpose| matches!(purpose, Purpose::Check));
        ensure!(self.up_since.is_some(), "it does not answer");
        ensure!(!is_checking, "it has stopped answering");
        self.due_at = Instant::now() + TIME_TO_ANSWER_CHECK;
        // To subscribe again changes nothing, and costs next to nothing.
        self.ask(SubscribeToEvents::NAME, "{}", Purpose::Check).await
    }

    async fn pass_on(&mut self, mut request: RemoteRequest) -> Result<()> {
        self.unanswered
            .retain(|_, purpose| !matches!(purpose, Purpose::Client(it) if it.reply.is_closed()));
        if request.reply.is_closed() || self.unanswered.len() >= MOST_UNANSWERED {
            return Ok(());
        }
        let params = std::mem::take(&mut request.params);
        self.ask(request.method, &params, Purpose::Client(request)).await
    }
}

impl Link {
    pub async fn keep_up(mut self) {
        let mut failures = 0;
        let mut last_up_at = Instant::now();
        loop {
            let mut up_since = None;
            let Err(error) = self.connect_and_follow(&mut up_since).await else { return };
            if let Some(up_since) = up_since {
                last_up_at = Instant::now();
                failures = if up_since.elapsed() > HEALTHY_SPELL { 0 } else { failures };
            }
            let reason = self.line(&format!("{error:#}"));
            let pause = reaching::pause_after(failures, &reason);
            failures = failures.saturating_add(1);
            self.tell(News::Down { reason });
            if last_up_at.elapsed() > STALE_KEPT_FOR {
                self.tell(News::LongGone);
            }
            if self.pause(pause).await == Next::End {
                return;
            }
        }
    }

    /// A request that slipped in as the link went down is dropped, so that none is made late.
    async fn pause(&mut self, pause: Duration) -> Next {
        let resume_at = Instant::now() + pause;
        loop {
            tokio::select! {
                () = sleep_until(resume_at) => return Next::GoOn,
                () = self.retry.notified() => return Next::GoOn,
                request = self.requests.recv() => if request.is_none() {
                    return Next::End;
                },
            }
        }
    }

    /// Returns `Ok` if the link is wanted no more.
    async fn connect_and_follow(&mut self, up_since: &mut Option<Instant>) -> Result<()> {
        let mut connection = Connection {
            bridge: Bridge::start(&self.settings)?,
            unanswered: HashMap::new(),
            version: String::new(),
            up_since: None,
            due_at: Instant::now() + TIME_TO_CONNECT,
        };
        connection.ask(GetStatus::NAME, "{}", Purpose::Greeting).await?;
        let mut pace = Pace { second_began_at: Instant::now(), lines: 0 };
        while self.step(&mut connection).await? == Next::GoOn {
            *up_since = connection.up_since;
            pace.keep().await;
        }
        Ok(())
    }

    async fn step(&mut self, connection: &mut Connection) -> Result<Next> {
        tokio::select! {
            line = connection.bridge.next_line() => {
                let Some(line) = line else { return Err(connection.bridge.why_it_ended().await) };
                if let Some(message) = Message::in_line(&line)? {
                    return self.take(message, connection).await;
                }
            }
            request = self.requests.recv() => match request {
                Some(request) if connection.up_since.is_some() => connection.pass_on(request).await?,
                Some(_) => {}
                None => return Ok(Next::End),
            },
            () = self.retry.notified(), if connection.up_since.is_some() => connection.list().await?,
            () = sleep_until(connection.due_at) => connection.check().await?,
        }
        Ok(Next::GoOn)
    }

    async fn take(&self, message: Message, connection: &mut Connection) -> Result<Next> {
        let Some(purpose) = message.id.and_then(|id| connection.unanswered.remove(&id)) else {
            if let Some(event) = message.params
                && connection.up_since.is_some()
            {
                self.take_event(&event, connection).await?;
            }
            return Ok(Next::GoOn);
        };
        let answer = match (message.result, message.error) {
            (Some(result), None) => Ok(result),
            (_, Some(error)) => Err(error),
            (None, None) => Err(RpcError::internal("it answered with nothing")),
        };
        match purpose {
            Purpose::Greeting => return self.take_greeting(&answer?, connection).await,
            Purpose::List => self.take_list(&answer?, connection).await?,
            Purpose::Check if connection.up_since.is_none() => connection.list().await?,
            Purpose::Check => connection.due_at = Instant::now() + CHECK_INTERVAL,
            Purpose::Client(request) => drop(request.reply.send(answer)),
        }
        Ok(Next::GoOn)
    }

    async fn take_greeting(&self, answer: &RawValue, connection: &mut Connection) -> Result<Next> {
        let greeting: Greeting =
            serde_json::from_str(answer.get()).context("what answers there is not panewise")?;
        if greeting.instance.as_ref() == Some(&self.services.instance) {
            self.tell(News::Itself);
            return Ok(Next::End);
        }
        connection.version = self.line(&greeting.version);
        if greeting.protocol != PROTOCOL {
            bail!("it runs {}, which this version cannot talk to; upgrade", connection.version);
        }
        // The list is asked for once this is answered, so that no change falls between the two.
        connection.ask(SubscribeToEvents::NAME, "{}", Purpose::Check).await?;
        Ok(Next::GoOn)
    }

    async fn take_list(&self, answer: &RawValue, connection: &mut Connection) -> Result<()> {
        let list: RawList =
            serde_json::from_str(answer.get()).context("its list makes no sense")?;
        let mut blocks = Vec::new();
        for raw in list.blocks.into_iter().take(MOST_BLOCKS) {
            blocks.extend(self.block_of(raw));
            // All actors share this thread.
            tokio::task::yield_now().await;
        }
        if connection.up_since.is_none() {
            tracing::info!(machine = self.machine, "connected");
            connection.up_since = Some(Instant::now());
            connection.due_at = Instant::now() + CHECK_INTERVAL;
        }
        self.tell(News::Listed { version: connection.version.clone(), blocks });
        Ok(())
    }

    async fn take_event(&self, event: &RawValue, connection: &mut Connection) -> Result<()> {
        match serde_json::from_str(event.get()) {
            Ok(RawEvent { kind: "block.updated", block: Some(raw) }) => {
                if let Some(block) = self.block_of(raw) {
                    self.tell(News::Changed(Box::new(block)));
                }
            }
            Ok(RawEvent { kind: "lagged", .. }) => connection.list().await?,
            _ => {}
        }
        Ok(())
    }

    /// A block that this version cannot read costs only itself.
    fn block_of(&self, raw: &RawValue) -> Option<Block> {
        let json = Some(raw.get()).filter(|json| json.len() <= LARGEST_BLOCK_BYTES)?;
        let redactor = &self.services.policy().redactor;
        let block: Block = serde_json::from_str(json).ok()?;
        block.taken_in(&Arrival { machine: &self.machine, redactor })
    }

    fn line(&self, words: &str) -> String {
        let redactor = &self.services.policy().redactor;
        Arrival { machine: &self.machine, redactor }.line(words).into()
    }

    fn tell(&self, news: News) {
        self.news.do_send(MachineNews { machine: self.machine.clone(), link: self.number, news });
    }
}

/// Keeps a machine that floods its link from taking the thread.
struct Pace {
    second_began_at: Instant,
    lines: u32,
}

impl Pace {
    async fn keep(&mut self) {
        self.lines += 1;
        if self.lines < MOST_LINES_A_SECOND {
            return tokio::task::yield_now().await;
        }
        sleep(Duration::from_secs(1).saturating_sub(self.second_began_at.elapsed())).await;
        *self = Self { second_began_at: Instant::now(), lines: 0 };
    }
}
