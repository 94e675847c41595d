//! The periodic passes: changes that no event announced, dead processes, and missing titles.

use std::rc::Rc;
use std::time::Duration;

use actix::prelude::*;

use super::restart::restarts_afresh;
use super::{Hub, blocks, supervisor};

const PULSE: Duration = Duration::from_secs(2);
/// For what gives no file events.
const POLLING_PULSE: Duration = Duration::from_millis(500);

pub struct ActivitySweep {
    hub: Rc<Hub>,
    /// A timer that was set under an earlier number is void.
    timer: u64,
}

message!(
    /// The interval may have changed.
    Rearm
);

impl ActivitySweep {
    pub fn new(hub: Rc<Hub>) -> Self {
        Self { hub, timer: 0 }
    }

    /// Each pass sets the next timer when it is done: `run_interval` would replay a burst after a suspend.
    fn arm_sweep(&mut self, context: &mut Context<Self>) {
        self.timer += 1;
        let timer = self.timer;
        context.run_later(self.hub.settings().sweep.interval.0, move |this, context| {
            if this.timer == timer {
                let pass = this.hub.blocks.send(blocks::Sweep { thorough: false });
                context
                    .spawn(pass.into_actor(this).map(|_, this, context| this.arm_sweep(context)));
            }
        });
    }

    fn arm_pulse(&self, wait: Duration, context: &mut Context<Self>) {
        context.run_later(wait, |this, context| {
            this.hub.supervisor.do_send(supervisor::Reload(false));
            let pulse = this.hub.blocks.send(blocks::Pulse).into_actor(this);
            context.spawn(pulse.map(|polling, this, context| {
                this.arm_pulse(if polling == Ok(true) { POLLING_PULSE } else { PULSE }, context)
            }));
        });
    }
}

impl Actor for ActivitySweep {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.arm_sweep(context);
        self.arm_pulse(POLLING_PULSE, context);
    }
}

restarts_afresh!(ActivitySweep);

impl Handler<Rearm> for ActivitySweep {
    type Result = ();

    fn handle(&mut self, _: Rearm, context: &mut Context<Self>) {
        self.arm_sweep(context);
    }
}
