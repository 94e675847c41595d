//! Brings a panicked actor back at the same address. actix's own `Supervisor` does not catch panics.

use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::time::{Duration, Instant};

use actix::{Actor, Context, Supervised};
use futures_util::FutureExt;
use tracing::{Instrument, Span};

use super::Hub;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const HEALTHY_SPELL: Duration = Duration::from_secs(5);

/// `Supervised::restarting` must rebuild the actor's state. Timers are made void by tokens, never by
/// `cancel_future`: a cancel that is pending at a restart would hit a future of the new incarnation.
pub fn keep_alive<A>(hub: &Rc<Hub>, context: Context<A>, actor: A, span: Span)
where
    A: Supervised + Actor<Context = Context<A>>,
{
    let name = std::any::type_name::<A>().rsplit("::").next().unwrap_or_default();
    let (hub, mut running) = (Rc::clone(hub), context.into_future(actor));
    let supervise = async move {
        let (mut pause, mut since) = (FIRST_PAUSE, Instant::now());
        while AssertUnwindSafe(&mut running).catch_unwind().await.is_err() {
            hub.health.panicked(name);
            if !running.restart() {
                break;
            }
            pause = if since.elapsed() > HEALTHY_SPELL {
                FIRST_PAUSE
            } else {
                (pause * 2).min(LONGEST_PAUSE)
            };
            tracing::error!(actor = name, ?pause, "restarting after a panic");
            tokio::time::sleep(pause).await;
            since = Instant::now();
        }
    };
    actix::spawn(supervise.instrument(span));
}

/// For an actor whose whole state is made by `new(hub)`.
macro_rules! restarts_afresh {
    ($actor:ty) => {
        impl actix::Supervised for $actor {
            fn restarting(&mut self, _: &mut actix::Context<Self>) {
                *self = Self::new(std::rc::Rc::clone(&self.hub));
            }
        }
    };
}
pub(super) use restarts_afresh;

/// Makes an actor panic. Only debug builds have it, for the tests.
#[cfg(debug_assertions)]
pub mod fault {
    use crate::actors::*;

    message!(Panic);

    macro_rules! can_panic {
        ($($actor:ty),*) => {$(
            impl actix::Handler<Panic> for $actor {
                type Result = ();

                fn handle(&mut self, _: Panic, _: &mut Self::Context) {
                    panic!("asked to panic");
                }
            }
        )*};
    }

    can_panic!(
        supervisor::Supervisor,
        publisher::Publisher,
        admission::Admission,
        reinjection_registry::ReinjectionRegistry,
        history_memo::HistoryMemo,
        subagent_naming::SubagentNaming,
        scribe::Scribe,
        blocks::Blocks,
        activity_sweep::ActivitySweep,
        block_watcher::BlockWatcher
    );

    pub fn target(hub: &Hub, actor: &str) -> Option<actix::Recipient<Panic>> {
        Some(match actor {
            "Supervisor" => hub.supervisor.clone().recipient(),
            "Publisher" => hub.publisher.clone().recipient(),
            "Admission" => hub.admission.clone().recipient(),
            "ReinjectionRegistry" => hub.registry.clone().recipient(),
            "HistoryMemo" => hub.history.clone().recipient(),
            "SubagentNaming" => hub.naming.clone().recipient(),
            "Scribe" => hub.scribe.clone().recipient(),
            "Blocks" => hub.blocks.clone().recipient(),
            "ActivitySweep" => hub.sweep.clone().recipient(),
            _ => return None,
        })
    }
}
