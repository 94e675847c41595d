//! The sidecar process: its lock, its runtime and its signals.

use std::cell::Cell;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::listener;
use crate::actors::lanes;
use crate::actors::messages::{Reload, Sweep};
use crate::actors::supervisor::Actors;
use crate::home::Home;
use crate::logging::LogHandle;
use crate::policy::Policy;
use crate::settings::InForce;
use crate::store::Store;
use crate::{disk, platform};

/// An idle thread holds its stack, and pins pages of the heap. Only the pulse's thread stays.
const IDLE_THREAD_KEPT_FOR: Duration = Duration::from_millis(2500);
/// At a stop, how long blocks' last changes may take to be saved.
const TIME_TO_SAVE: Duration = Duration::from_secs(2);
/// Past this, the first requests are answered from what has been found so far.
const FIRST_LOOK: Duration = Duration::from_secs(3);
/// A client that asks who holds the lock takes it for an instant, so one refusal proves nothing.
const LOCK_ATTEMPTS: usize = 20;
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(10);

/// The pid of the sidecar that holds this home, if one does.
pub fn holder(home: &Home) -> Option<u32> {
    let lock = File::open(home.sidecar_lock()).ok()?;
    let Err(TryLockError::WouldBlock) = lock.try_lock_shared() else { return None };
    fs::read_to_string(home.sidecar_lock()).ok()?.trim().parse().ok()
}

/// Held for as long as this process is the home's sidecar.
pub struct Claim {
    home: Home,
    _lock: File,
}

pub fn claim(home: &Home) -> Result<Claim> {
    let mut lock = disk::open_private(&home.sidecar_lock(), OpenOptions::new().write(true))?;
    for _ in 0..LOCK_ATTEMPTS {
        match lock.try_lock() {
            Ok(()) => {
                // It is written in place and has one width, which needs no free space on a full disk.
                writeln!(lock, "{:<10}", std::process::id())?;
                return Ok(Claim { home: home.clone(), _lock: lock });
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE_BETWEEN_ATTEMPTS),
            Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the home"),
        }
    }
    let pid = holder(home).map_or("unknown".into(), |pid| pid.to_string());
    bail!("a sidecar is already running on this home (pid {pid}); end it with `panewise stop`")
}

pub struct Sidecar<'a> {
    pub claim: &'a Claim,
    pub policy: InForce<Policy>,
    /// `None` where the sidecar does not own the process's log.
    pub log: Option<LogHandle>,
    pub stop: CancellationToken,
}

impl Sidecar<'_> {
    /// Runs until SIGTERM, Ctrl-C or `stop`. `on_ready` is called once the socket listens.
    pub fn run(self, on_ready: impl FnOnce()) -> Result<()> {
        platform::keep_heap_small();
        let socket = self.claim.home.socket();
        let store = Store::open(&self.claim.home.state_db())?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(lanes::MOST_THREADS)
            .thread_keep_alive(IDLE_THREAD_KEPT_FOR)
            .build()?;
        let runtime = Cell::new(Some(runtime));
        let system = actix::System::with_tokio_rt(|| runtime.take().expect("it is asked for once"));
        let result = system.block_on(self.serve(store, on_ready));
        let _ = fs::remove_file(socket);
        result
    }

    async fn serve(self, store: Store, on_ready: impl FnOnce()) -> Result<()> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut hang_up = signal(SignalKind::hangup())?;
        // With a handler, passing a file size limit is an error like a full disk, not the end.
        let _file_too_large = signal(SignalKind::from_raw(libc::SIGXFSZ))?;

        let socket = self.claim.home.socket();
        let listener = listener::listen(&socket)?;
        let actors = Rc::new(Actors::start(self.claim.home.clone(), self.policy, store, self.log));
        tracing::info!(version = env!("CARGO_PKG_VERSION"), socket = %socket.display(), "started");
        let serving = Rc::clone(&actors);
        let server = actix::spawn(async move {
            let _ = serving.blocks.send(Sweep::Thorough).timeout(FIRST_LOOK).await;
            listener::serve(serving, listener).await;
        });
        on_ready();

        loop {
            tokio::select! {
                _ = hang_up.recv() => actors.supervisor.do_send(Reload::Always),
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                () = self.stop.cancelled() => break,
            }
        }
        server.abort();
        actors.shut_down().await;
        let saved = tokio::time::timeout(TIME_TO_SAVE, actors.services.block_rows.flush()).await;
        if !matches!(saved, Ok(Ok(()))) {
            tracing::warn!("state.db is locked, so the last changes to blocks are not saved");
        }
        // The runtime waits for its threads, and they may be waiting for locks.
        disk::waiting::give_up_all();
        tracing::info!("stopped");
        Ok(())
    }
}
