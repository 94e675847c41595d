//! Brings a panicked actor back at the same address. actix's own `Supervisor` does not catch panics.

use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::time::{Duration, Instant};

use actix::{Actor, Context, Supervised};
use futures_util::FutureExt;
use tracing::{Instrument, Span};

use super::services::Services;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// After running for this long, an actor starts again from the first pause.
const HEALTHY_SPELL: Duration = Duration::from_secs(5);

/// `Supervised::restarting` must rebuild the actor's state. Timers are made void by tokens, never by
/// `cancel_future`: a cancel that is pending at a restart would hit a future of the new incarnation.
pub fn keep_alive<Kept>(services: &Rc<Services>, context: Context<Kept>, actor: Kept, span: Span)
where
    Kept: Supervised + Actor<Context = Context<Kept>>,
{
    let name = std::any::type_name::<Kept>().rsplit("::").next().unwrap_or_default();
    let services = Rc::clone(services);
    let mut running = context.into_future(actor);
    let supervise = async move {
        let mut pause = FIRST_PAUSE;
        let mut started_at = Instant::now();
        while AssertUnwindSafe(&mut running).catch_unwind().await.is_err() {
            services.health.note_panic(name);
            if !running.restart() {
                break;
            }
            let was_healthy = started_at.elapsed() > HEALTHY_SPELL;
            pause = if was_healthy { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
            tracing::error!(actor = name, ?pause, "restarting after a panic");
            tokio::time::sleep(pause).await;
            started_at = Instant::now();
        }
    };
    actix::spawn(supervise.instrument(span));
}

/// Lets the tests make an actor panic. It adds nothing to a release build.
macro_rules! panics_on_request {
    ($actor:ty) => {
        #[cfg(debug_assertions)]
        impl actix::Handler<$crate::actors::messages::Panic> for $actor {
            type Result = ();

            fn handle(&mut self, _: $crate::actors::messages::Panic, _: &mut Self::Context) {
                panic!("asked to panic");
            }
        }
    };
}
pub(super) use panics_on_request;

/// For an actor whose whole state is made by `new` from its `links`.
macro_rules! restarts_afresh {
    ($actor:ty) => {
        impl actix::Supervised for $actor {
            fn restarting(&mut self, _: &mut actix::Context<Self>) {
                *self = Self::new(self.links.clone());
            }
        }
    };
}
pub(super) use restarts_afresh;
