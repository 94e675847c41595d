//! A real sshd in a network namespace of its own, at the far end of a cable that can be pulled.

use std::path::PathBuf;
use std::process::Command;

use crate::support::{Running, Sandbox, read, succeeded, wait_until, write};

/// Of a range that is kept for documentation.
const FAR_ADDRESS: &str = "192.0.2.2";
/// Its own `/etc/passwd` has a user whose home is the sandbox's.
const START: &str = r#"mount -t tmpfs none /run && mkdir /run/sshd && mount --bind "$1/passwd" /etc/passwd &&
    exec "$2" -D -e -f "$1/sshd_config" 2>"$1/log""#;

pub struct Sshd {
    /// For `ssh -F`. The host `devbox` has a key, and `keyless` would ask for a password.
    pub client_settings: PathBuf,
    _server: Running,
}

impl Sshd {
    /// Whoever logs in gets the sandbox's environment.
    pub fn start(sandbox: &Sandbox) -> Self {
        let folder = sandbox.path("sshd");
        write_settings(sandbox);
        let mut command = sandbox.program("unshare");
        command.args(["--net", "--mount", "sh", "-c", START, "sh"]).arg(&folder);
        let server = Running(command.arg(which::which("sshd").unwrap()).spawn().unwrap());
        wait_until("sshd", || read(folder.join("log")).contains("listening"));
        let pid = server.pid();
        shell(&format!(
            "ip link add near type veth peer name far netns {pid} && ip address add 192.0.2.1/30 dev near &&
            nsenter -t {pid} -n sh -c 'ip address add {FAR_ADDRESS}/30 dev far && ip link set far up'"
        ));
        plug_in();
        Self { client_settings: folder.join("ssh_config"), _server: server }
    }
}

impl Drop for Sshd {
    /// The next test checks that there is no network.
    fn drop(&mut self) {
        let _ = Command::new("ip").args(["link", "delete", "near"]).output();
    }
}

/// Nothing tells either end.
pub fn pull_cable() {
    shell("ip link set near down");
}

pub fn plug_in() {
    shell("ip link set near up");
}

fn shell(script: &str) {
    succeeded(Command::new("sh").args(["-c", script]).output().unwrap());
}

fn write_settings(sandbox: &Sandbox) {
    let folder = sandbox.path("sshd");
    let home = sandbox.home.display();
    let users = format!("dev:*:0:0::{home}:/bin/sh\nsshd:*:100:65534::/run/sshd:/bin/false\n");
    write(&folder.join("passwd"), users);
    for key in ["host_key", "key"] {
        let mut keygen = sandbox.program("ssh-keygen");
        succeeded(
            keygen
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(folder.join(key))
                .output()
                .unwrap(),
        );
    }
    let variables: String =
        sandbox.env.iter().map(|(name, value)| format!(" \"{name}={value}\"")).collect();
    let at = folder.display();
    write(
        &folder.join("sshd_config"),
        format!(
            "HostKey {at}/host_key\nAuthorizedKeysFile {at}/key.pub\nStrictModes no\nPermitRootLogin yes\nPidFile none\nSetEnv{variables}\n"
        ),
    );
    write(
        &folder.join("known_hosts"),
        format!("{FAR_ADDRESS} {}", read(folder.join("host_key.pub"))),
    );
    write(
        &folder.join("ssh_config"),
        format!(
            "Host keyless\nPubkeyAuthentication no\nNumberOfPasswordPrompts 1\nHost *\nHostName {FAR_ADDRESS}\nUser dev\n\
             IdentityFile {at}/key\nIdentitiesOnly yes\nUserKnownHostsFile {at}/known_hosts\n"
        ),
    );
}
