//! The bare repository that stands between the memory folder and the remote.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::files;
use super::plan::Listing;
use crate::home::Home;
use crate::{disk, program, text};

const REMOTE_BRANCHES: &str = "refs/remotes/origin/";
const FILE_MODES: [&str; 2] = ["100644", "100755"];

pub struct Repository {
    directory: PathBuf,
}

/// The remote's branch, as just fetched.
pub struct Branch {
    name: String,
    /// `None` while the remote is empty.
    pub commit: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    OnlyHashed,
    Stored,
}

impl Repository {
    /// `None` until a remote has been given.
    pub fn of(home: &Home) -> Option<Self> {
        Some(Self { directory: home.sync_repository() }).filter(|it| it.directory.exists())
    }

    /// Takes the place of any earlier one, but only once the remote has answered and is fit.
    pub fn clone_from(home: &Home, url: &str) -> Result<Self> {
        let directory = home.sync_repository();
        disk::create_private_dir(disk::folder_of(&directory))?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".sync-").permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let draft = builder.tempdir_in(disk::folder_of(&directory))?;
        let cloned = Self { directory: draft.path().to_owned() };
        let mut clone =
            cloned.git(&["clone", "--quiet", "--bare", "--origin=origin", "--", url])?;
        clone.arg(draft.path());
        output_of(clone, "")?;
        if let Some(commit) = cloned.fetch()?.commit {
            files::check_is_for_memory(cloned.all_files_in(&commit)?.keys().map(String::as_str))?;
        }
        if directory.exists() {
            fs::remove_dir_all(&directory)?;
        }
        fs::rename(draft.path(), &directory)?;
        Ok(Self { directory })
    }

    pub fn url(&self) -> Result<String> {
        self.run(&["config", "--get", "remote.origin.url"])
    }

    /// The remote's default branch, or else the one that it has.
    pub fn fetch(&self) -> Result<Branch> {
        let all_branches = format!("+refs/heads/*:{REMOTE_BRANCHES}*");
        self.run(&["fetch", "--quiet", "--prune", "--no-tags", "origin", &all_branches])?;
        let default = self.run(&["symbolic-ref", "--short", "HEAD"])?;
        let format = "--format=%(objectname) %(refname:lstrip=3)";
        let listed = self.run(&["for-each-ref", format, REMOTE_BRANCHES])?;
        let branches = || listed.lines().filter_map(|line| line.split_once(' '));
        let branches = || branches().filter(|(_, name)| *name != "HEAD");
        Ok(match branches().find(|(_, name)| *name == default).or(branches().next()) {
            Some((commit, name)) => Branch { name: name.into(), commit: Some(commit.into()) },
            None => Branch { name: default, commit: None },
        })
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", "--end-of-options", commit, of]).is_ok()
    }

    pub fn files_in(&self, commit: Option<&str>) -> Result<Listing> {
        let mut listing = commit.map(|it| self.all_files_in(it)).transpose()?.unwrap_or_default();
        listing.retain(|path, _| files::is_synced(path));
        Ok(listing)
    }

    fn all_files_in(&self, commit: &str) -> Result<Listing> {
        let mut listing = Listing::new();
        for entry in self.run(&["ls-tree", "-r", "-z", commit])?.split('\0') {
            if let Some((about, path)) = entry.split_once('\t')
                && let [mode, _, id] = about.split(' ').collect::<Vec<_>>()[..]
                && FILE_MODES.contains(&mode)
            {
                listing.insert(path.to_owned(), id.to_owned());
            }
        }
        Ok(listing)
    }

    /// `paths` are relative to `folder`.
    pub fn hash(&self, folder: &Path, paths: Vec<String>, contents: Contents) -> Result<Listing> {
        let mut git = self.git(&["hash-object", "--no-filters", "--stdin-paths"])?;
        git.current_dir(folder);
        if contents == Contents::Stored {
            git.arg("-w");
        }
        let ids = output_of(git, &lines(paths.iter().map(String::as_str)))?;
        // A file with no id would pass for deleted.
        ensure!(ids.lines().count() == paths.len(), "git has passed over a file");
        Ok(paths.into_iter().zip(ids.lines().map(str::to_owned)).collect())
    }

    /// Gives `take` the position and the content of each in turn.
    pub fn read_each(
        &self,
        ids: &[&str],
        mut take: impl FnMut(usize, Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let mut git = self.git(&["cat-file", "--batch=%(objectsize)"])?;
        git.stdin(program::input_file(&lines(ids.iter().copied()))?).stdout(Stdio::piped());
        let mut child = git.spawn().context("cannot run git")?;
        let mut output = BufReader::new(child.stdout.take().context("git has no output")?);
        let mut read_one = |position| {
            let mut size = String::new();
            output.read_line(&mut size)?;
            let size: usize = size.trim().parse().context("git lacks a file's content")?;
            // A line break follows the content.
            let mut content = vec![0; size + 1];
            output.read_exact(&mut content)?;
            content.pop();
            take(position, content)
        };
        let outcome = (0..ids.len()).map(&mut read_one).find(Result::is_err).unwrap_or(Ok(()));
        drop(output);
        child.wait()?;
        outcome
    }

    pub fn read(&self, id: &str) -> Result<Vec<u8>> {
        let mut read = Vec::new();
        self.read_each(&[id], |_, content| {
            read = content;
            Ok(())
        })?;
        Ok(read)
    }

    /// Whatever else the branch holds stays as it is.
    pub fn commit(&self, branch: &Branch, changed: &Listing, removed: &[&str]) -> Result<String> {
        let scratch = tempfile::tempdir_in(&self.directory)?;
        let with_index = |arguments: &[&str], input: &str| {
            let mut git = self.git(arguments)?;
            git.env("GIT_INDEX_FILE", scratch.path().join("index"));
            output_of(git, input)
        };
        with_index(&["read-tree", branch.commit.as_deref().unwrap_or("--empty")], "")?;
        let mut entries = String::new();
        let no_id = "0".repeat(branch.commit.as_ref().map_or(0, String::len));
        for path in removed {
            entries += &format!("0 {no_id}\t{path}\0");
        }
        for (path, id) in changed {
            entries += &format!("{} {id}\t{path}\0", FILE_MODES[0]);
        }
        with_index(&["update-index", "-z", "--index-info"], &entries)?;
        let tree = with_index(&["write-tree"], "")?;
        // A machine may have no identity set up, and only the user reads this history.
        let identity = ["-c", "user.name=panewise", "-c", "user.email=panewise@localhost"];
        let mut arguments = [&identity[..], &["commit-tree", "-m", "Sync memory", &tree]].concat();
        arguments.extend(branch.commit.iter().flat_map(|parent| ["-p", parent]));
        self.run(&arguments)
    }

    pub fn push(&self, branch: &Branch, commit: &str) -> Result<()> {
        self.run(&["push", "--quiet", "origin", &format!("{commit}:refs/heads/{}", branch.name)])?;
        Ok(())
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        output_of(self.git(arguments)?, "")
    }

    fn git(&self, arguments: &[&str]) -> Result<Command> {
        let mut git = program::git(&self.directory)?;
        git.args(arguments);
        Ok(git)
    }
}

fn output_of(mut git: Command, input: &str) -> Result<String> {
    let output = git.stdin(program::input_file(input)?).output().context("cannot run git")?;
    if !output.status.success() {
        bail!("git failed: {}", text::printable(text::decode(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}

fn lines<'a>(items: impl Iterator<Item = &'a str>) -> String {
    items.flat_map(|item| [item, "\n"]).collect()
}
