//! The periodic passes: changes that no event announced, dead processes, and missing titles.

use std::rc::Rc;
use std::time::Duration;

use actix::prelude::*;

use super::messages::{PolicyChanged, Pulse, Reload, Sweep, Watching};
use super::restart::{panics_on_request, restarts_afresh};
use super::services::Services;
use crate::platform;

const PULSE: Duration = Duration::from_secs(2);
/// For what gives no file events.
const POLLING_PULSE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Links {
    pub services: Rc<Services>,
    pub sweep: Recipient<Sweep>,
    pub pulse: Recipient<Pulse>,
    pub reload: Recipient<Reload>,
}

/// Each pass sets the next timer when it is done: `run_interval` would replay a burst after a suspend.
pub struct ActivitySweep {
    links: Links,
    /// A sweep timer that was set under an earlier number is void.
    timer_number: u64,
}

impl ActivitySweep {
    pub fn new(links: Links) -> Self {
        Self { links, timer_number: 0 }
    }

    fn schedule_sweep(&mut self, context: &mut Context<Self>) {
        self.timer_number += 1;
        let timer_number = self.timer_number;
        let interval = self.links.services.policy().settings.sweep.interval.0;
        context.run_later(interval, move |this, context| {
            if this.timer_number == timer_number {
                // By now the threads of the last burst of work have ended, and freed what they held.
                platform::release_free_heap();
                let swept = this.links.sweep.send(Sweep::Routine).into_actor(this);
                context.spawn(swept.map(|_, this, context| this.schedule_sweep(context)));
            }
        });
    }

    fn pulse(&mut self, context: &mut Context<Self>) {
        self.links.reload.do_send(Reload::IfChanged);
        let pulsed = self.links.pulse.send(Pulse).into_actor(self);
        context.spawn(pulsed.map(|watching, _, context| {
            let wait = if watching == Ok(Watching::ByPolling) { POLLING_PULSE } else { PULSE };
            context.run_later(wait, Self::pulse);
        }));
    }
}

impl Actor for ActivitySweep {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.schedule_sweep(context);
        context.run_later(POLLING_PULSE, Self::pulse);
    }
}

restarts_afresh!(ActivitySweep);
panics_on_request!(ActivitySweep);

impl Handler<PolicyChanged> for ActivitySweep {
    type Result = ();

    /// The interval may have changed.
    fn handle(&mut self, _: PolicyChanged, context: &mut Context<Self>) {
        self.schedule_sweep(context);
    }
}
