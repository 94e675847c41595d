//! Real git repositories in a sandbox.

use super::{Sandbox, succeeded};

impl Sandbox {
    #[track_caller]
    pub fn git(&self, folder: &str, args: &[&str]) -> String {
        std::fs::create_dir_all(self.path(folder)).unwrap();
        let mut git = self.program("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@localhost"]);
        succeeded(git.args(args).current_dir(self.path(folder)).output().unwrap())
    }

    /// Its first commit is like no other.
    pub fn repository(&self, folder: &str) -> String {
        self.git(folder, &["init"]);
        let message = super::session::unique(&self.home.display().to_string());
        self.git(folder, &["commit", "--allow-empty", "-m", &message]);
        self.path(folder).display().to_string()
    }

    /// Returns its path.
    pub fn bare_repository(&self, folder: &str) -> String {
        self.git(folder, &["init", "--bare"]);
        self.path(folder).display().to_string()
    }
}
