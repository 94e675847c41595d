//! The only place where a model CLI is started: slots, queue, generations, budget and back-off.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::Hub;
use super::restart::restarts_afresh;
use crate::model::runner::{self, Invocation};
use crate::model::{
    Account, Breaker, Budget, Failure, Lane, Login, Queue, Reply, Ticket, Trouble, checks,
};
use crate::protocol::{self, Event, Generated, Outcome, Purpose, Spend};
use crate::settings::Model;
use crate::{clock, disk, home};

const ACCOUNTS_KEPT: usize = 256;
const CLOSED_KEPT: usize = 256;

pub struct Call {
    pub prompt: String,
    pub account: Account,
}

message!(
    /// A call to make, or the outcome of a request that needs none. Either way it is counted and logged.
    Submit(Ticket, Result<Call, Generated>) -> Generated
);
message!(
    /// Forgets a block's generations. With `true`, also cancels its calls.
    Forget(String, bool)
);
message!(
/// With `true`, what was allowed when it was queued may no longer be.
SettingsChanged(bool));
message!(Close);
message!(Describe -> Description);

pub struct Description {
    pub queue: protocol::Queue,
    pub outcomes: BTreeMap<String, BTreeMap<String, u64>>,
    pub today: Spend,
    pub login: String,
    pub last_error: Option<String>,
}

struct Job {
    call: Call,
    queued: Instant,
    answer: oneshot::Sender<Generated>,
}

#[derive(Default)]
struct Standing {
    breaker: Breaker,
    lacks_login: bool,
}

pub struct Admission {
    hub: Rc<Hub>,
    queue: Queue<Job>,
    running: HashMap<u64, (Ticket, CancellationToken)>,
    /// Blocks that closed lately, whose last requests may still be on their way here.
    closed: Vec<String>,
    calls_begun: u64,
    budget: Budget,
    accounts: HashMap<Account, Standing>,
    outcomes: BTreeMap<String, BTreeMap<String, u64>>,
    last_login: Option<String>,
    last_error: Option<String>,
    closing: Option<Vec<oneshot::Sender<()>>>,
}

/// What became of a call that was given a slot.
struct Attempt {
    reply: Reply,
    /// `None` if no process was started.
    login: Option<Login>,
}

impl Admission {
    pub fn new(hub: Rc<Hub>) -> Self {
        let (queue, running, budget, accounts, outcomes) = Default::default();
        Self {
            hub,
            queue,
            running,
            closed: Vec::new(),
            calls_begun: 0,
            budget,
            accounts,
            outcomes,
            last_login: None,
            last_error: None,
            closing: None,
        }
    }

    /// Holds the mailbox until the day's spend is known.
    fn load_day(&mut self, context: &mut Context<Self>) {
        let day = clock::local_day(clock::now());
        if day != self.budget.day {
            self.budget = Budget { day: day.clone(), spent: Spend::default() };
            let load = self.hub.on_disk(move |store, _| store.spend(&day));
            context.wait(load.into_actor(self).map(|spent, this, context| {
                this.hub.health.note("store", &spent);
                this.budget.add(spent.unwrap_or_default());
                this.fill_slots(context);
            }));
        }
    }

    fn refusal(&self, ticket: &Ticket, account: &Account, model: &Model) -> Option<Generated> {
        let paused = self.accounts.get(account).and_then(|standing| {
            Some((standing.breaker.paused_for(Instant::now())?, standing.breaker.cause.as_deref()?))
        });
        if !model.enabled || self.closing.is_some() {
            Some(Generated::because(
                Outcome::Unavailable,
                if model.enabled { "the sidecar is stopping" } else { "model.enabled is false" },
            ))
        } else if let Some(setting) = self.budget.exhausted(ticket.lane, model) {
            Some(Generated::because(Outcome::OverBudget, format!("today's {setting} is spent")))
        } else {
            paused.map(|(left, cause)| {
                Generated::because(
                    Outcome::Unavailable,
                    format!("calls are paused for {}s: {cause}", left.as_secs() + 1),
                )
            })
        }
    }

    fn cancel(&mut self, is_void: impl Fn(&Ticket) -> bool) {
        self.running
            .values()
            .filter(|(ticket, _)| is_void(ticket))
            .for_each(|(_, cancel)| cancel.cancel());
        for (ticket, job) in self.queue.withdraw(is_void) {
            self.conclude(
                &ticket,
                job.answer,
                Generated::bare(Outcome::Superseded),
                job.queued.elapsed(),
                Duration::ZERO,
            );
        }
    }

    fn fill_slots(&mut self, context: &mut Context<Self>) {
        self.load_day(context);
        let settings = self.hub.settings();
        for (lane, slots) in [
            (Lane::Interactive, settings.model.interactive_slots),
            (Lane::Background, settings.model.background_slots),
        ] {
            while !context.waiting()
                && self.running.values().filter(|(ticket, _)| ticket.lane == lane).count()
                    < slots.get().into()
            {
                let Some((ticket, job)) = self.queue.pop(lane) else { break };
                match self.refusal(&ticket, &job.call.account, &settings.model) {
                    Some(refusal) => self.conclude(
                        &ticket,
                        job.answer,
                        refusal,
                        job.queued.elapsed(),
                        Duration::ZERO,
                    ),
                    None => self.begin(ticket, job, context),
                }
            }
        }
    }

    fn begin(&mut self, ticket: Ticket, job: Job, context: &mut Context<Self>) {
        self.calls_begun += 1;
        self.budget.add(Spend { calls: 1, ..Spend::default() });
        let (number, cancel, began, day) =
            (self.calls_begun, CancellationToken::new(), Instant::now(), self.budget.day.clone());
        let (account, model) = (job.call.account.clone(), &self.hub.settings().model);
        let invocation = Invocation {
            program: PathBuf::new(),
            model: model.name.clone().unwrap_or("haiku".into()),
            purpose: ticket.key.purpose,
            prompt: job.call.prompt,
            login: crate::providers::MODEL_BACKEND.login(
                &account,
                model.api_key,
                if self.accounts.get(&account).is_some_and(|standing| standing.lacks_login) {
                    crate::model::LoginState::NeedsKey
                } else {
                    Default::default()
                },
            ),
            account: job.call.account,
            folder: self.hub.home.derived(home::CALLS_FOLDER),
            timeout: match (ticket.key.purpose, ticket.lane) {
                (Purpose::Scribe, _) => model.scribe_timeout.0,
                (_, Lane::Interactive) => model.interactive_timeout.0,
                (_, Lane::Background) => model.background_timeout.0,
            },
        };
        let span = tracing::info_span!("call", number, purpose = %ticket.key.purpose, entity = %ticket.key.entity);
        let call = attempt(Rc::clone(&self.hub), invocation, day.clone(), cancel.clone())
            .instrument(span.clone());
        self.running.insert(number, (ticket.clone(), cancel.clone()));
        // On the actor's context, so that a panic drops the call, and with it its processes.
        context.spawn(call.into_actor(self).map(move |attempt, this, context| {
            this.running.remove(&number);
            if day == this.budget.day {
                this.budget.add(cost_of(&attempt.reply));
                this.budget.spent.calls =
                    this.budget.spent.calls.saturating_sub(attempt.login.is_none().into());
            }
            let generated = this.judge(ticket.key.purpose, account, attempt, cancel.is_cancelled());
            span.in_scope(|| {
                this.conclude(&ticket, job.answer, generated, began - job.queued, began.elapsed())
            });
            this.fill_slots(context);
            this.tell_if_closed();
        }));
    }

    fn judge(
        &mut self,
        purpose: Purpose,
        account: Account,
        Attempt { reply, login }: Attempt,
        cancelled: bool,
    ) -> Generated {
        self.last_login = login
            .map(|login| crate::providers::MODEL_BACKEND.describe_login(&account, login))
            .or(self.last_login.take());
        if self.accounts.len() >= ACCOUNTS_KEPT {
            self.accounts
                .retain(|_, standing| standing.breaker.paused_for(Instant::now()).is_some());
        }
        let standing = self.accounts.entry(account).or_default();
        standing.lacks_login |= login == Some(Login::KeyPassed);
        let generated = match reply.text {
            _ if cancelled => Generated::bare(Outcome::Superseded),
            Ok(text) => {
                standing.breaker = Breaker::default();
                checks::judge(purpose, &text)
            }
            Err(Failure { trouble: Trouble::Declined, message }) => {
                Generated::because(Outcome::Rejected, message)
            }
            Err(Failure { trouble, message }) => {
                standing.breaker.failed(trouble, &message, Instant::now());
                self.last_error = Some(message.clone());
                let outcome = match trouble {
                    Trouble::NoCli => Outcome::Unavailable,
                    Trouble::Timeout => Outcome::Timeout,
                    _ => Outcome::Failed,
                };
                Generated::because(outcome, message)
            }
        };
        Generated {
            tokens: reply.tokens.filter(|_| generated.outcome.is_finished_attempt()),
            ..generated
        }
    }

    fn conclude(
        &mut self,
        ticket: &Ticket,
        answer: oneshot::Sender<Generated>,
        generated: Generated,
        queued: Duration,
        ran: Duration,
    ) {
        let (purpose, entity, outcome, tokens) =
            (ticket.key.purpose, ticket.key.entity.clone(), generated.outcome, generated.tokens);
        *self
            .outcomes
            .entry(purpose.to_string())
            .or_default()
            .entry(outcome.to_string())
            .or_default() += 1;
        let (queue_ms, run_ms, used) =
            (queued.as_millis() as u64, ran.as_millis() as u64, tokens.unwrap_or_default());
        tracing::info!(%purpose, entity, %outcome, queue_ms, run_ms, input_tokens = used.input, output_tokens = used.output, reason = generated.reason, "call finished");
        self.note_problems();
        self.hub.publish(Event::CallFinished {
            purpose,
            entity,
            outcome,
            tokens,
            queue_ms,
            run_ms,
        });
        let _ = answer.send(generated);
    }

    fn note_problems(&self) {
        let model = &self.hub.settings().model;
        let spent = [
            (Lane::Interactive, "is spent, so no calls are made"),
            (Lane::Background, "is 90% spent, so background calls are not made"),
        ]
        .into_iter()
        .find_map(|(lane, effect)| {
            Some(format!(
                "the daily budget {effect} until tomorrow; raise {} to go on",
                self.budget.exhausted(lane, model)?
            ))
        });
        self.hub.health.set("budget", spent.filter(|_| model.enabled));
        let failing = self.accounts.values().filter_map(|standing| {
            let paused = if standing.breaker.paused_for(Instant::now()).is_some() {
                "calls are paused"
            } else {
                "the last call failed"
            };
            Some(format!("{paused}: {}", standing.breaker.cause.as_ref()?))
        });
        self.hub.health.set("model", failing.filter(|_| model.enabled));
    }

    fn tell_if_closed(&mut self) {
        super::wake(
            self.closing.iter_mut().filter(|_| self.running.is_empty()).flat_map(std::mem::take),
        );
    }
}

fn cost_of(reply: &Reply) -> Spend {
    Spend {
        calls: 0,
        tokens: reply.tokens.map_or(0, |tokens| tokens.input + tokens.output),
        usd: reply.usd,
    }
}

fn no_cli(command: &str) -> String {
    format!(
        "the CLI `{command}` was not found; install Claude Code, correct model.command, or set model.enabled = false"
    )
}

/// The call is counted on disk before its process starts, so that no crash can make it free.
async fn attempt(
    hub: Rc<Hub>,
    mut invocation: Invocation,
    day: String,
    cancel: CancellationToken,
) -> Attempt {
    let (account, folder, today, void) =
        (invocation.account.clone(), invocation.folder.clone(), day.clone(), cancel.clone());
    let prepared = hub.on_disk(move |store, settings| {
        let program = runner::find_program(&account, &settings.model).ok_or_else(|| {
            (Trouble::NoCli, no_cli(runner::command_of(&account, &settings.model)))
        })?;
        if void.is_cancelled() {
            return Err((Trouble::Cancelled, String::new()));
        }
        let counted = disk::create_private_dir(&folder)
            .and_then(|()| store.add_spend(&today, Spend { calls: 1, ..Spend::default() }));
        counted.map(|()| program).map_err(|error| (Trouble::Other, format!("{error:#}")))
    });
    match prepared.await {
        Ok(program) => invocation.program = program,
        Err((trouble, message)) => {
            return Attempt { reply: Reply::failure(trouble, message), login: None };
        }
    }
    let mut reply = runner::run(&invocation, &cancel).await;
    if invocation.login == Login::KeyInReserve
        && reply.text.as_ref().is_err_and(|failure| failure.trouble == Trouble::NoLogin)
    {
        invocation.login = Login::KeyPassed;
        reply = runner::run(&invocation, &cancel).await;
    }
    let cost = cost_of(&reply);
    hub.health.note("store", &hub.on_disk(move |store, _| store.add_spend(&day, cost)).await);
    Attempt { reply, login: Some(invocation.login) }
}

impl Actor for Admission {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.load_day(context);
    }
}

restarts_afresh!(Admission);

impl Handler<Submit> for Admission {
    type Result = ResponseFuture<Generated>;

    fn handle(
        &mut self,
        Submit(ticket, work): Submit,
        context: &mut Context<Self>,
    ) -> Self::Result {
        let (answer, outcome) = oneshot::channel();
        let is_closed =
            self.closed.contains(&ticket.owner) && ticket.key.purpose != Purpose::Scribe;
        let is_current = !is_closed && self.queue.is_current(&ticket);
        if is_current {
            self.cancel(|older| older.key == ticket.key);
        }
        let work = match work {
            _ if !is_current => Err(Generated::bare(Outcome::Superseded)),
            Ok(_) if !self.queue.has_room_for(&ticket) => {
                Err(Generated::because(Outcome::Unavailable, "the queue is full"))
            }
            work => work,
        };
        match work {
            Ok(call) => self.queue.push(ticket, Job { call, queued: Instant::now(), answer }),
            Err(settled) => self.conclude(&ticket, answer, settled, Duration::ZERO, Duration::ZERO),
        }
        self.fill_slots(context);
        Box::pin(async {
            outcome
                .await
                .unwrap_or_else(|_| Generated::because(Outcome::Failed, "Admission restarted"))
        })
    }
}

impl Handler<Forget> for Admission {
    type Result = ();

    fn handle(&mut self, Forget(block, cancels): Forget, _: &mut Context<Self>) {
        self.queue.forget_generations(&block);
        self.closed.retain(|closed| *closed != block);
        self.closed.extend(cancels.then(|| block.clone()));
        self.closed.drain(..self.closed.len().saturating_sub(CLOSED_KEPT));
        // A turn's summary is the agent's, and outlives the block.
        self.cancel(|ticket| {
            cancels && ticket.owner == block && ticket.key.purpose != Purpose::Scribe
        });
    }
}

impl Handler<SettingsChanged> for Admission {
    type Result = ();

    fn handle(
        &mut self,
        SettingsChanged(gates_changed): SettingsChanged,
        context: &mut Context<Self>,
    ) {
        self.accounts.clear();
        let is_off = !self.hub.settings().model.enabled;
        self.cancel(|_| is_off || gates_changed);
        self.fill_slots(context);
    }
}

impl Handler<Close> for Admission {
    type Result = ResponseFuture<()>;

    fn handle(&mut self, _: Close, _: &mut Context<Self>) -> Self::Result {
        let (done, closed) = oneshot::channel();
        self.closing.get_or_insert_default().push(done);
        self.cancel(|_| true);
        self.tell_if_closed();
        Box::pin(async { drop(closed.await) })
    }
}

impl Handler<Describe> for Admission {
    type Result = ResponseActFuture<Self, Description>;

    fn handle(&mut self, _: Describe, context: &mut Context<Self>) -> Self::Result {
        self.load_day(context);
        let missing = self.hub.on_disk(|_, settings| {
            let model = &settings.model;
            (model.enabled && runner::find_program(&Account::default(), model).is_none())
                .then(|| no_cli(runner::command_of(&Account::default(), model)))
        });
        Box::pin(missing.into_actor(self).map(|missing, this, _| {
            this.note_problems();
            this.hub.health.set("cli", missing.filter(|_| !this.hub.health.has("model")));
            let (account, model) = (Account::default(), &this.hub.settings().model);
            Description {
                queue: protocol::Queue {
                    running: this.running.len(),
                    waiting: this.queue.waiting(),
                },
                outcomes: this.outcomes.clone(),
                today: this.budget.spent,
                login: match this.last_login.clone() {
                    _ if !model.enabled => "nobody: model.enabled is false".into(),
                    login => login.unwrap_or_else(|| {
                        crate::providers::MODEL_BACKEND.describe_login(
                            &account,
                            crate::providers::MODEL_BACKEND.login(
                                &account,
                                model.api_key,
                                Default::default(),
                            ),
                        )
                    }),
                },
                last_error: this.last_error.clone(),
            }
        }))
    }
}
