//! The sidecar process: its lock, its socket, its signals and its runtime.

use std::fs::{self, File, OpenOptions, Permissions, TryLockError};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::server::{self, MOST_CONNECTIONS};
use crate::actors::blocks::Sweep;
use crate::actors::supervisor::{self, Reload};
use crate::home::{self, Home};
use crate::settings::InForce;
use crate::store::Store;
use crate::{disk, platform};

const DISK_THREADS: usize = 8;
/// Past this, the first requests are answered from what has been found so far.
const FIRST_LOOK: Duration = Duration::from_secs(3);

/// The pid of the sidecar that holds this home, if one does.
pub fn holder(home: &Home) -> Option<u32> {
    let lock = File::open(home.sidecar_lock()).ok()?;
    matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock))
        .then(|| fs::read_to_string(home.sidecar_lock()).ok()?.trim().parse().ok())?
}

/// Held for as long as this process is the home's sidecar.
pub struct Claim {
    _lock: File,
}

pub fn claim(home: &Home) -> Result<Claim> {
    let mut lock = disk::open_private(&home.sidecar_lock(), OpenOptions::new().write(true))?;
    // A client that asks who holds the lock takes it for an instant.
    for _ in 0..20 {
        match lock.try_lock() {
            Ok(()) => {
                // In place and of one width, which needs no free space on a full disk.
                writeln!(lock, "{:<10}", std::process::id())?;
                return Ok(Claim { _lock: lock });
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the home"),
        }
    }
    let pid = holder(home).map_or("unknown".into(), |pid| pid.to_string());
    bail!("a sidecar is already running on this home (pid {pid}); end it with `panewise stop`")
}

/// Runs until SIGTERM, Ctrl-C or `stop`. `on_ready` is called once the socket listens.
pub fn run(
    home: &Home,
    _: &Claim,
    settings: InForce<crate::policy::Policy>,
    stop: &CancellationToken,
    on_ready: impl FnOnce(),
) -> Result<()> {
    platform::keep_heap_small();
    make_room_for_connections();
    let store = Store::open(&home.state_db())?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(DISK_THREADS)
        .build()?;
    let runtime = std::cell::Cell::new(Some(runtime));
    let system = actix::System::with_tokio_rt(|| runtime.take().expect("it is asked for once"));
    let socket = home.socket();
    let result = system.block_on(async {
        let (mut terminate, mut interrupt, mut hang_up) = (
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
            signal(SignalKind::hangup())?,
        );
        // With a handler, passing a file size limit is an error like a full disk, not the end.
        let _file_too_large = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
        let listener = listen(&socket)?;
        let hub = supervisor::start(home.clone(), settings, store);
        tracing::info!(version = env!("CARGO_PKG_VERSION"), socket = %socket.display(), "started");
        let serving = Rc::clone(&hub);
        let server = actix::spawn(async move {
            let _ = serving.blocks.send(Sweep { thorough: true }).timeout(FIRST_LOOK).await;
            server::serve(serving, listener).await;
        });
        on_ready();
        loop {
            tokio::select! {
                _ = hang_up.recv() => hub.supervisor.do_send(Reload(true)),
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                () = stop.cancelled() => break,
            }
        }
        server.abort();
        supervisor::shut_down(&hub).await;
        tracing::info!("stopped");
        Ok(())
    });
    let _ = fs::remove_file(socket);
    result
}

fn listen(socket: &std::path::Path) -> Result<UnixListener> {
    disk::create_private_dir(disk::folder_of(socket))?;
    home::check_socket_folder(socket)?;
    // The lock is ours, so a socket that is there is a dead sidecar's.
    let _ = fs::remove_file(socket);
    let listener = UnixListener::bind(socket)
        .with_context(|| format!("cannot listen on {}", socket.display()))?;
    fs::set_permissions(socket, Permissions::from_mode(0o600))?;
    Ok(listener)
}

fn make_room_for_connections() {
    let (limit, wanted) = (getrlimit(Resource::Nofile), 2 * MOST_CONNECTIONS as u64);
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: Some(limit.maximum.unwrap_or(wanted).min(wanted)), ..limit },
        );
    }
}
