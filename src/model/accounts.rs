//! What the calls so far have shown of each account.

use std::collections::HashMap;
use std::time::Instant;

use super::breaker::Breaker;
use crate::providers::backend::{Account, Failure, LoginState};

/// Past this many, only the accounts that are paused are remembered.
const ACCOUNTS_KEPT: usize = 256;

#[derive(Default)]
struct Record {
    breaker: Breaker,
    login: LoginState,
}

#[derive(Default)]
pub struct Accounts {
    records: HashMap<Account, Record>,
}

impl Accounts {
    pub fn login_state(&self, account: &Account) -> LoginState {
        self.records.get(account).map(|record| record.login).unwrap_or_default()
    }

    /// Why no call is made on this account just now, if none is.
    pub fn pause(&self, account: &Account, now: Instant) -> Option<String> {
        let breaker = &self.records.get(account)?.breaker;
        let seconds = breaker.paused_for(now)?.as_secs() + 1;
        Some(format!("calls are paused for {seconds}s: {}", breaker.cause.as_ref()?))
    }

    /// A line for each account whose last call failed.
    pub fn problems(&self, now: Instant) -> Vec<String> {
        let mut problems = Vec::new();
        for Record { breaker, .. } in self.records.values() {
            let Some(cause) = &breaker.cause else { continue };
            let is_paused = breaker.paused_for(now).is_some();
            let effect = if is_paused { "calls are paused" } else { "the last call failed" };
            problems.push(format!("{effect}: {cause}"));
        }
        problems
    }

    pub fn note_key_used(&mut self, account: &Account, now: Instant) {
        self.record(account, now).login = LoginState::NeedsKey;
    }

    pub fn note_success(&mut self, account: &Account, now: Instant) {
        self.record(account, now).breaker = Breaker::default();
    }

    pub fn note_failure(&mut self, account: &Account, failure: &Failure, now: Instant) {
        self.record(account, now).breaker.failed(failure.trouble, &failure.message, now);
    }

    fn record(&mut self, account: &Account, now: Instant) -> &mut Record {
        if self.records.len() >= ACCOUNTS_KEPT {
            self.records.retain(|_, record| record.breaker.paused_for(now).is_some());
        }
        self.records.entry(account.clone()).or_default()
    }
}
