//! Makes the socket, and accepts the connections of its own user.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::value::RawValue;
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;

use super::{connection, json_rpc};
use crate::actors::supervisor::Actors;
use crate::protocol::RpcError;
use crate::{disk, home, platform};

const MOST_CONNECTIONS: usize = 2048;
const TIME_TO_READ_REFUSAL: Duration = Duration::from_secs(2);
/// A failed accept most likely means no free descriptor, which trying again at once would not mend.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// The caller holds the home's lock, so a socket that is there already is a dead sidecar's.
pub fn listen(socket: &Path) -> Result<UnixListener> {
    make_room_for_connections();
    disk::create_private_dir(disk::folder_of(socket))?;
    home::check_socket_folder(socket)?;
    let _ = fs::remove_file(socket);
    let listener = UnixListener::bind(socket)
        .with_context(|| format!("cannot listen on {}", socket.display()))?;
    fs::set_permissions(socket, Permissions::from_mode(0o600))?;
    Ok(listener)
}

fn make_room_for_connections() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = 2 * MOST_CONNECTIONS as u64;
    if limit.current.is_some_and(|current| current < wanted) {
        let allowed = limit.maximum.unwrap_or(wanted).min(wanted);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(allowed), ..limit });
    }
}

pub async fn serve(actors: Rc<Actors>, listener: UnixListener) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            continue;
        };
        if !platform::is_own_peer(&stream) {
            continue;
        }
        let Ok(place) = Arc::clone(&room).try_acquire_owned() else {
            actix::spawn(turn_away(stream));
            continue;
        };
        let actors = Rc::clone(&actors);
        actix::spawn(async move {
            connection::converse(actors, stream).await;
            drop(place);
        });
    }
}

async fn turn_away(mut stream: UnixStream) {
    let error = RpcError::internal(format!(
        "{MOST_CONNECTIONS} connections are open already, which is the limit"
    ));
    let line = json_rpc::response(RawValue::NULL, Err(error));
    let _ = stream.write_all(format!("{line}\n").as_bytes()).await;
    let _ = stream.shutdown().await;
    // Closing at once would fail the client's own write, and it would never read why.
    let _ = tokio::time::timeout(
        TIME_TO_READ_REFUSAL,
        tokio::io::copy(&mut stream, &mut tokio::io::sink()),
    )
    .await;
}
