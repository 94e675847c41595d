//! Makes one call that has been given a slot.

use std::path::PathBuf;
use std::rc::Rc;

use tokio_util::sync::CancellationToken;

use crate::actors::health::Area;
use crate::actors::messages::LastCheck;
use crate::actors::services::Services;
use crate::disk;
use crate::model::runner::{self, Invocation};
use crate::protocol::Spend;
use crate::providers::backend::{Failure, Login, Reply, Trouble};

pub const ONE_CALL: Spend = Spend { calls: 1, tokens: 0, usd: 0.0 };

pub struct Attempt {
    pub reply: Reply,
    /// `None` if no process was started.
    pub login: Option<Login>,
}

impl Attempt {
    /// Less the call itself, which is counted before it starts.
    pub fn cost(&self) -> Spend {
        let tokens = self.reply.tokens.map_or(0, |tokens| tokens.input + tokens.output);
        Spend { calls: 0, tokens, usd: self.reply.usd }
    }
}

/// `day` is the one whose budget pays.
pub async fn make(
    services: Rc<Services>,
    mut invocation: Invocation,
    is_still_wanted: Option<LastCheck>,
    day: String,
    cancel: CancellationToken,
) -> Attempt {
    if let Some(is_still_wanted) = is_still_wanted
        && !services.in_memory(is_still_wanted).await
    {
        cancel.cancel();
    }
    let program = match prepare(&services, &invocation, day.clone(), cancel.clone()).await {
        Ok(program) => program,
        Err(failure) => {
            return Attempt {
                reply: Reply::failure(failure.trouble, failure.message),
                login: None,
            };
        }
    };
    let mut reply = runner::run(&program, &invocation, &cancel).await;
    let lacks_login = reply.text.as_ref().is_err_and(|failure| failure.trouble == Trouble::NoLogin);
    if lacks_login && invocation.login == Login::KeyInReserve {
        invocation.login = Login::KeyPassed;
        reply = runner::run(&program, &invocation, &cancel).await;
    }
    let attempt = Attempt { reply, login: Some(invocation.login) };
    let cost = attempt.cost();
    let stored = services.on_disk(move |store, _| store.add_spend(&day, cost)).await;
    services.health.note_for(Area::Store, "counting a call's cost", &stored);
    attempt
}

/// Finds the program, and counts the call on disk before its process starts, so that no crash can make it free.
async fn prepare(
    services: &Services,
    invocation: &Invocation,
    day: String,
    cancel: CancellationToken,
) -> Result<PathBuf, Failure> {
    let account = invocation.account.clone();
    let folder = invocation.folder.clone();
    let prepared = services.on_disk(move |store, policy| {
        let program = runner::find_program(&account, &policy.settings.model)?;
        if cancel.is_cancelled() {
            return Err(Failure::new(Trouble::Cancelled, "cancelled"));
        }
        let counted =
            disk::create_private_dir(&folder).and_then(|()| store.add_spend(&day, ONE_CALL));
        counted.map_err(|error| Failure::new(Trouble::Other, format!("{error:#}")))?;
        Ok(program)
    });
    prepared.await
}
