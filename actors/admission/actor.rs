//! Decides which requests get a call, and when.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::attempt::{self, Attempt, ONE_CALL};
use crate::actors::health::Area;
use crate::actors::messages::{
    Call, CallStatus, CancelBlock, GetCallStatus, PolicyChanged, Publish, ResetBlock, StopCalls,
    Submit,
};
use crate::actors::restart::{panics_on_request, restarts_afresh};
use crate::actors::services::Services;
use crate::actors::waiters::Waiters;
use crate::model::runner::{self, Invocation};
use crate::model::{
    Accounts, Budget, Lane, Queue, Rejections, Request, TaskResult, Ticket, checks, purposes,
};
use crate::protocol::{self, Event, Outcome, Spend};
use crate::providers::backend::{Account, Failure, Login, LoginState, Trouble};
use crate::redact::Redacted;
use crate::settings::Model;
use crate::sources::{self, backends};
use crate::{clock, home, hosts};

const SCRATCH_FOLDERS: &str = "call-files";
const CLOSED_BLOCKS_KEPT: usize = 256;

#[derive(Clone)]
pub struct Links {
    pub services: Rc<Services>,
    pub events: Recipient<Publish>,
}

/// Whoever waits for a request's result.
struct Asker {
    answer: oneshot::Sender<TaskResult>,
    queued_at: Instant,
}

struct Waiting {
    call: Call,
    asker: Asker,
}

struct Running {
    ticket: Ticket,
    account: Account,
    /// The prompt's material, against which the reply is checked.
    shown: Redacted,
    asker: Asker,
    cancel: CancellationToken,
    began_at: Instant,
    /// The day whose budget it was counted in.
    day: String,
}

pub struct Admission {
    links: Links,
    queue: Queue<Waiting>,
    /// By the number of the call.
    running: HashMap<u64, Running>,
    calls_begun: u64,
    /// Blocks that closed lately, whose last requests may still be on their way here.
    closed_blocks: VecDeque<String>,
    budget: Budget,
    accounts: Accounts,
    rejections: Rejections,
    /// Counts by purpose, and then by outcome.
    outcomes: BTreeMap<String, BTreeMap<String, u64>>,
    last_login: Option<String>,
    last_error: Option<String>,
    /// Set once the sidecar is stopping.
    stopping: Option<Waiters>,
}

impl Admission {
    pub fn new(links: Links) -> Self {
        Self {
            links,
            queue: Queue::default(),
            running: HashMap::new(),
            calls_begun: 0,
            closed_blocks: VecDeque::new(),
            budget: Budget::default(),
            accounts: Accounts::default(),
            rejections: Rejections::default(),
            outcomes: BTreeMap::new(),
            last_login: None,
            last_error: None,
            stopping: None,
        }
    }

    /// When the day has changed, holds the mailbox until the new day's spend is known.
    fn load_day(&mut self, context: &mut Context<Self>) {
        let day = clock::local_day(clock::now());
        if day == self.budget.day {
            return;
        }
        self.budget = Budget { day: day.clone(), spent: Spend::default() };
        let load = self.links.services.on_disk(move |store, _| store.spend(&day));
        context.wait(load.into_actor(self).map(|spent, this, context| {
            this.links.services.health.note_for(Area::Store, "loading today's spend", &spent);
            this.budget.add(spent.unwrap_or_default());
            this.fill_slots(context);
        }));
    }

    /// Gives back the call if it may wait for a slot, and cancels the request that it replaces.
    fn admit(
        &mut self,
        ticket: &Ticket,
        call: Result<Call, TaskResult>,
    ) -> Result<Call, TaskResult> {
        let is_for_closed_block =
            self.closed_blocks.iter().any(|block| ends_with_block(ticket, block));
        if is_for_closed_block || !self.queue.is_current(ticket) {
            return Err(TaskResult::bare(Outcome::Superseded));
        }
        let running = self.running.values().filter(|running| !running.cancel.is_cancelled());
        let under_way = running.map(|running| &running.ticket);
        if under_way.chain(self.queue.tickets()).any(|older| ticket.yields_to(older)) {
            return Err(TaskResult::because(
                Outcome::Superseded,
                "a client has asked for the same",
            ));
        }
        self.cancel(|older| older.key == ticket.key);
        let call = call?;
        if !self.queue.has_room_for(ticket) {
            return Err(TaskResult::because(Outcome::Unavailable, "the queue is full"));
        }
        Ok(call)
    }

    fn cancel(&mut self, is_void: impl Fn(&Ticket) -> bool) {
        for running in self.running.values().filter(|running| is_void(&running.ticket)) {
            running.cancel.cancel();
        }
        for Request { ticket, job } in self.queue.take_matching(is_void) {
            self.conclude(
                &ticket,
                job.asker,
                TaskResult::bare(Outcome::Superseded),
                Duration::ZERO,
            );
        }
    }

    fn fill_slots(&mut self, context: &mut Context<Self>) {
        self.load_day(context);
        let policy = self.links.services.policy();
        let model = &policy.settings.model;
        for lane in [Lane::Interactive, Lane::Background] {
            while !context.waiting() && self.has_free_slot(lane, model) {
                let Some(Request { ticket, job }) = self.queue.take_next(lane) else { break };
                match self.refusal(lane, &job.call.account, model) {
                    Some(refusal) => self.conclude(&ticket, job.asker, refusal, Duration::ZERO),
                    None => self.begin(ticket, job, context),
                }
            }
        }
    }

    fn has_free_slot(&self, lane: Lane, model: &Model) -> bool {
        let slots = match lane {
            Lane::Interactive => model.interactive_slots,
            Lane::Background => model.background_slots,
        };
        let taken = self.running.values().filter(|running| running.ticket.lane == lane).count();
        taken < usize::from(slots.get())
    }

    /// Why a call whose turn has come is not made, if it is not.
    fn refusal(&self, lane: Lane, account: &Account, model: &Model) -> Option<TaskResult> {
        if !model.enabled {
            return Some(TaskResult::because(Outcome::Unavailable, "model.enabled is false"));
        }
        if self.stopping.is_some() {
            return Some(TaskResult::because(Outcome::Unavailable, "the sidecar is stopping"));
        }
        if let Some(setting) = self.budget.exhausted(lane, model) {
            return Some(TaskResult::because(
                Outcome::OverBudget,
                format!("today's {setting} is spent"),
            ));
        }
        let pause = self.accounts.pause(account, Instant::now())?;
        Some(TaskResult::because(Outcome::Unavailable, pause))
    }

    fn begin(&mut self, ticket: Ticket, mut job: Waiting, context: &mut Context<Self>) {
        self.calls_begun += 1;
        self.budget.add(ONE_CALL);
        let number = self.calls_begun;
        let span = tracing::info_span!("call", number, purpose = %ticket.key.purpose, entity = %ticket.key.entity);
        let running = Running {
            account: job.call.account.clone(),
            shown: job.call.prompt.shown(),
            asker: job.asker,
            cancel: CancellationToken::new(),
            began_at: Instant::now(),
            day: self.budget.day.clone(),
            ticket,
        };
        let is_still_wanted = job.call.is_still_wanted.take();
        let invocation = self.invocation(&running.ticket, job.call);
        let services = Rc::clone(&self.links.services);
        let call = attempt::make(
            services,
            invocation,
            is_still_wanted,
            running.day.clone(),
            running.cancel.clone(),
        );
        self.running.insert(number, running);
        // On the actor's context, so that a panic drops the call, and with it its processes.
        context.spawn(call.instrument(span.clone()).into_actor(self).map(
            move |attempt, this, context| {
                span.in_scope(|| this.finish(number, attempt));
                this.fill_slots(context);
                this.wake_if_stopped();
            },
        ));
    }

    fn invocation(&self, ticket: &Ticket, call: Call) -> Invocation {
        let policy = self.links.services.policy();
        let model = &policy.settings.model;
        let login_state = self.accounts.login_state(&call.account);
        Invocation {
            settings: Arc::clone(&policy.settings),
            purpose: ticket.key.purpose,
            prompt: call.prompt,
            login: call.account.backend.login(&call.account, model.api_key, login_state),
            account: call.account,
            folder: self.links.services.home.derived(home::CALLS_FOLDER),
            scratch: self.scratch_folders().join(self.calls_begun.to_string()),
            pane_variables: hosts::pane_variables(),
            timeout: purposes::rules(ticket.key.purpose).timeout(ticket.lane, model),
            redactor: policy.redactor.clone(),
        }
    }

    fn scratch_folders(&self) -> PathBuf {
        self.links.services.home.derived(SCRATCH_FOLDERS)
    }

    fn finish(&mut self, number: u64, attempt: Attempt) {
        let Some(running) = self.running.remove(&number) else { return };
        if running.day == self.budget.day {
            self.budget.add(attempt.cost());
            if attempt.login.is_none() {
                self.budget.refund_call();
            }
        }
        if let Some(login) = attempt.login {
            self.last_login = Some(running.account.backend.describe_login(&running.account, login));
        }
        if attempt.login == Some(Login::KeyPassed) {
            self.accounts.note_key_used(&running.account, Instant::now());
        }
        let mut result = TaskResult::bare(Outcome::Superseded);
        if !running.cancel.is_cancelled() {
            result = self.judge(&running, attempt.reply.text);
        }
        if result.outcome.is_finished_attempt() {
            result.tokens = attempt.reply.tokens;
        }
        self.conclude(&running.ticket, running.asker, result, running.began_at.elapsed());
    }

    fn judge(&mut self, running: &Running, reply: Result<String, Failure>) -> TaskResult {
        let purpose = running.ticket.key.purpose;
        let account = &running.account;
        let failure = match reply {
            Ok(text) => {
                self.accounts.note_success(account, Instant::now());
                let policy = self.links.services.policy();
                let judged = checks::judge(purpose, &text, &running.shown, &policy.redactor);
                self.rejections.note(purpose, &judged, Instant::now());
                return judged;
            }
            Err(failure) => failure,
        };
        let outcome = match failure.trouble {
            // That says nothing against the account.
            Trouble::Declined => return TaskResult::because(Outcome::Rejected, failure.message),
            Trouble::NoCli => Outcome::Unavailable,
            Trouble::Timeout => Outcome::Timeout,
            _ => Outcome::Failed,
        };
        self.accounts.note_failure(account, &failure, Instant::now());
        self.last_error = Some(failure.message.clone());
        TaskResult::because(outcome, failure.message)
    }

    /// Every request ends here, with a call or without one.
    fn conclude(&mut self, ticket: &Ticket, asker: Asker, result: TaskResult, ran_for: Duration) {
        let purpose = ticket.key.purpose;
        let entity = ticket.key.entity.clone();
        let TaskResult { outcome, tokens, .. } = result;
        let counts = self.outcomes.entry(purpose.to_string()).or_default();
        *counts.entry(outcome.to_string()).or_default() += 1;
        let queue_ms = asker.queued_at.elapsed().saturating_sub(ran_for).as_millis() as u64;
        let run_ms = ran_for.as_millis() as u64;
        let used = tokens.unwrap_or_default();
        tracing::info!(
            %purpose, entity, %outcome, queue_ms, run_ms,
            input_tokens = used.input, output_tokens = used.output, reason = result.reason,
            "call finished"
        );
        self.note_problems();
        let event = Event::CallFinished { purpose, entity, outcome, tokens, queue_ms, run_ms };
        self.links.events.do_send(Publish { event });
        let _ = asker.answer.send(result);
    }

    fn note_problems(&self) {
        let health = &self.links.services.health;
        let policy = self.links.services.policy();
        if policy.settings.model.enabled {
            health.set(Area::Budget, self.budget.problem(&policy.settings.model));
            let now = Instant::now();
            let problems = [self.accounts.problems(now), self.rejections.problems(now)];
            health.set(Area::Model, problems.concat());
        } else {
            health.set(Area::Budget, None);
            health.set(Area::Model, None);
        }
    }

    fn wake_if_stopped(&mut self) {
        if let Some(waiters) = &mut self.stopping
            && self.running.is_empty()
        {
            waiters.wake();
        }
    }

    fn forget_block(&mut self, block: &str) {
        self.queue.forget_generations(block);
        self.closed_blocks.retain(|closed| closed != block);
    }

    /// Who paid for the last call, or else who would pay for one on the sidecar's own account.
    fn describe_login(&self, model: &Model) -> String {
        if !model.enabled {
            return "nobody: model.enabled is false".into();
        }
        self.last_login.clone().unwrap_or_else(|| {
            let own = backends::own_account(backends::main(model), model);
            let login = own.backend.login(&own, model.api_key, LoginState::Unknown);
            own.backend.describe_login(&own, login)
        })
    }
}

fn ends_with_block(ticket: &Ticket, block: &str) -> bool {
    ticket.owner == block && !purposes::rules(ticket.key.purpose).outlives_block
}

impl Actor for Admission {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        // A sidecar that was killed during a call has left that call's files.
        let left = self.scratch_folders();
        let removal = self.links.services.on_disk(move |_, _| drop(std::fs::remove_dir_all(left)));
        context.wait(removal.into_actor(self));
        self.load_day(context);
    }
}

restarts_afresh!(Admission);
panics_on_request!(Admission);

impl Handler<Submit> for Admission {
    type Result = ResponseFuture<TaskResult>;

    fn handle(
        &mut self,
        Submit { ticket, call }: Submit,
        context: &mut Context<Self>,
    ) -> Self::Result {
        let (answer, result) = oneshot::channel();
        let asker = Asker { answer, queued_at: Instant::now() };
        match self.admit(&ticket, call) {
            Ok(call) => self.queue.push(ticket, Waiting { call, asker }),
            Err(settled) => self.conclude(&ticket, asker, settled, Duration::ZERO),
        }
        self.fill_slots(context);
        Box::pin(async { result.await.unwrap_or_else(|_| TaskResult::lost_in_restart()) })
    }
}

impl Handler<ResetBlock> for Admission {
    type Result = ();

    fn handle(&mut self, message: ResetBlock, _: &mut Context<Self>) {
        self.forget_block(&message.block);
    }
}

impl Handler<CancelBlock> for Admission {
    type Result = ();

    fn handle(&mut self, CancelBlock { block }: CancelBlock, _: &mut Context<Self>) {
        self.forget_block(&block);
        self.cancel(|ticket| ends_with_block(ticket, &block));
        if self.closed_blocks.len() == CLOSED_BLOCKS_KEPT {
            self.closed_blocks.pop_front();
        }
        self.closed_blocks.push_back(block);
    }
}

impl Handler<PolicyChanged> for Admission {
    type Result = ();

    fn handle(&mut self, change: PolicyChanged, context: &mut Context<Self>) {
        // The change may be what mends a failing account.
        self.accounts = Accounts::default();
        // A prompt may hold what has since been forgotten, scrubbed or excluded, and so may its reply.
        let is_outdated = change.changes_what_is_allowed || change.needs_rereading;
        if is_outdated || !self.links.services.policy().settings.model.enabled {
            self.cancel(|_| true);
        }
        self.fill_slots(context);
    }
}

impl Handler<StopCalls> for Admission {
    type Result = ResponseFuture<()>;

    fn handle(&mut self, _: StopCalls, _: &mut Context<Self>) -> Self::Result {
        let stopped = self.stopping.get_or_insert_default().add();
        self.cancel(|_| true);
        self.wake_if_stopped();
        Box::pin(async { stopped.await.unwrap_or_default() })
    }
}

impl Handler<GetCallStatus> for Admission {
    type Result = ResponseActFuture<Self, CallStatus>;

    fn handle(&mut self, _: GetCallStatus, context: &mut Context<Self>) -> Self::Result {
        self.load_day(context);
        let missing_cli = self.links.services.on_disk(|_, policy| {
            let model = &policy.settings.model;
            if model.enabled {
                let in_use = sources::accounts_in_use(&policy.settings);
                in_use.iter().find_map(|(_, account)| runner::find_program(account, model).err())
            } else {
                None
            }
        });
        Box::pin(missing_cli.into_actor(self).map(|missing_cli, this, _| {
            this.note_problems();
            let health = &this.links.services.health;
            // A call that has failed for want of the CLI has said so already.
            if this.accounts.problems(Instant::now()).is_empty() {
                health.set(Area::Cli, missing_cli.map(|failure| failure.message));
            } else {
                health.set(Area::Cli, None);
            }
            CallStatus {
                queue: protocol::Queue {
                    running: this.running.len(),
                    waiting: this.queue.waiting(),
                },
                outcomes: this.outcomes.clone(),
                today: this.budget.spent,
                login: this.describe_login(&this.links.services.policy().settings.model),
                last_error: this.last_error.clone(),
            }
        }))
    }
}
