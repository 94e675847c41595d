//! Which files other programs have open.

use std::path::{Path, PathBuf};

use super::running::system;

/// A file that another process has open for writing.
pub struct OpenFile {
    pub path: PathBuf,
    pub pid: u32,
}

/// The files that processes of these programs have open for writing, each under the path that
/// `wanted` gives for it. Those for which it gives none are left out. Of any other process,
/// only the output is looked at.
pub fn files_open_for_writing(
    programs: &[&str],
    wanted: impl Fn(&Path) -> Option<PathBuf>,
) -> Vec<OpenFile> {
    let mut pids = system().pids();
    // A child may have inherited a file. The parent, which is nearly always older, comes last and wins.
    pids.sort_by_key(|pid| std::cmp::Reverse(*pid));
    let mut found = Vec::new();
    for pid in pids {
        let writes_one_as_output =
            || system().output_file(pid).is_some_and(|file| wanted(&file).is_some());
        if pid != std::process::id() && (may_run_one_of(pid, programs) || writes_one_as_output()) {
            let paths = system().files_open_for_writing(pid, &wanted);
            found.extend(paths.into_iter().map(|path| OpenFile { path, pid }));
        }
    }
    found
}

/// A script is named in its interpreter's arguments, and a program that a link started only by its file.
fn may_run_one_of(pid: u32, programs: &[&str]) -> bool {
    let names_one = |text: &str| programs.iter().any(|program| text.contains(program));
    system().command_line(pid).iter().any(|word| names_one(word))
        || system().program_file(pid).is_some_and(|file| names_one(&file.to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::Read;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn only_writers_among_the_named_programs_are_found() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path().canonicalize().unwrap();
        let mut children = [
            ("/opt/wanted-cli", file.reopen().unwrap()),
            ("/opt/wanted-cli", File::open(&path).unwrap()),
            ("bystander", file.reopen().unwrap()),
        ]
        .map(|(name, held)| {
            let mut command = Command::new("/bin/sh");
            command.env_clear().args(["-c", "echo; read line", name]).stderr(held);
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
            child
        });
        let wanted = |open: &Path| if open == path { Some(path.clone()) } else { None };
        let found = files_open_for_writing(&["wanted-cli"], wanted);
        for child in &mut children {
            child.wait().unwrap();
        }
        assert_eq!(found.iter().map(|open| open.pid).collect::<Vec<_>>(), [children[0].id()]);
    }
}
