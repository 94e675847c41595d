//! Picks out the commands that build, test or lint a project, and what their runs show.

use std::ffi::OsStr;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::memory::files::plain::RanCommand;
use crate::transcript::CallStatus;

/// A longer command was made for one occasion.
const LONGEST_CHECK_CHARS: usize = 160;
/// These check whatever their arguments are.
const CHECKERS: &[&str] = &[
    "pytest",
    "tox",
    "nox",
    "mypy",
    "ruff",
    "pyright",
    "flake8",
    "unittest",
    "jest",
    "vitest",
    "mocha",
    "tsc",
    "eslint",
    "rspec",
    "rubocop",
    "phpunit",
    "ctest",
    "ninja",
    "golangci-lint",
    "shellcheck",
    "xcodebuild",
];
/// These check if an argument says so, or, for the first three, if they have none.
const BUILD_TOOLS: &[&str] = &[
    "make",
    "just",
    "rake",
    "cargo",
    "go",
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "deno",
    "mvn",
    "mvnw",
    "gradle",
    "gradlew",
    "dotnet",
    "swift",
    "mix",
    "bazel",
    "cmake",
    "zig",
    "sbt",
    "stack",
    "cabal",
    "flutter",
    "dart",
    "composer",
    "rails",
    "playwright",
    "turbo",
    "nx",
    "meson",
    "task",
];
const TOOLS_THAT_BUILD_BY_DEFAULT: usize = 3;
const CHECKING_WORDS: &[&str] = &[
    "test",
    "tests",
    "nextest",
    "build",
    "check",
    "clippy",
    "lint",
    "vet",
    "typecheck",
    "verify",
    "compile",
    "all",
    "e2e",
];
/// These only run the program that follows.
const LAUNCHERS: &[&str] = &[
    "npx", "bunx", "uv", "uvx", "poetry", "pipenv", "bundle", "exec", "run", "python", "python3",
    "-m", "time", "env", "bash", "sh",
];
/// With one of these, a run leaves out some of what it would check.
const NARROWING_FLAGS: &[&str] = &[
    "--lib",
    "--bins",
    "--doc",
    "--changed",
    "--onlyChanged",
    "-short",
    "--filter",
    "--package",
    "--grep",
];
const QUESTIONS: &[&str] = &["--version", "--help", "-V", "install", "add"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Passed,
    Failed,
    /// Its status was that of a pipe's end or of another command, or is not known.
    Unclear,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    /// Without what only trimmed its output.
    pub command: String,
    pub verdict: Verdict,
}

impl CheckRun {
    pub fn of(ran: &RanCommand) -> Option<Self> {
        let line = ran.line.trim();
        if line.contains('\n') || line.chars().count() > LONGEST_CHECK_CHARS {
            return None;
        }
        let first = line.split(['|', ';']).next()?;
        let steps: Vec<&str> = first.split("&&").map(str::trim).collect();
        let is_preparation =
            |step: &&str| ["cd ", "source ", ". "].iter().any(|word| step.starts_with(word));
        let checks: Vec<&str> =
            steps.iter().copied().filter(|step| !is_preparation(step)).collect();
        if checks.is_empty() || !checks.iter().all(|step| is_check(step)) {
            return None;
        }
        let verdict = match ran.status {
            _ if first.len() < line.len() => Verdict::Unclear,
            CallStatus::Succeeded => Verdict::Passed,
            CallStatus::Failed => Verdict::Failed,
            CallStatus::Refused | CallStatus::Unknown => Verdict::Unclear,
        };
        Some(Self { command: first.trim().trim_end_matches("2>&1").trim().to_owned(), verdict })
    }

    /// Whether this run has the last word on an earlier one: it ran the same, or all of which that was a part.
    pub fn covers(&self, earlier: &Self) -> bool {
        if self.folder().zip(earlier.folder()).is_some_and(|(own, earlier)| own != earlier) {
            return false;
        }
        let own = self.telling_words();
        let earlier = earlier.telling_words();
        own == earlier || own.split(|word| *word == "&&").any(|step| is_part_of(&earlier, step))
    }

    /// If it starts by changing folder: that folder, and the rest of the command.
    fn split_at_cd(&self) -> Option<(&str, &str)> {
        self.command.strip_prefix("cd ")?.split_once("&&")
    }

    /// The name of the one that it first goes to. A shell may be anywhere, so no `cd` says nothing.
    fn folder(&self) -> Option<&OsStr> {
        let (folder, _) = self.split_at_cd()?;
        Path::new(folder.trim()).file_name()
    }

    /// Without the change of folder, the launchers, and the flags that do not change what is checked.
    fn telling_words(&self) -> Vec<&str> {
        let command = self.split_at_cd().map_or(self.command.as_str(), |(_, rest)| rest);
        let narrows =
            |word: &str| NARROWING_FLAGS.contains(&word.split('=').next().unwrap_or(word));
        let is_telling =
            |word: &&str| narrows(word) || !(is_launcher(word) || word.starts_with('-'));
        command.split_whitespace().filter(is_telling).collect()
    }
}

/// A part has further words, or names a file or a test inside what the whole names.
fn is_part_of(part: &[&str], whole: &[&str]) -> bool {
    let is_inside = |(inner, outer): (&&str, &&str)| {
        let rest = inner.strip_prefix(outer.trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || rest.starts_with("::"))
    };
    !whole.is_empty() && whole.len() <= part.len() && part.iter().zip(whole).all(is_inside)
}

fn is_launcher(word: &str) -> bool {
    LAUNCHERS.contains(&word) || word.contains('=')
}

fn is_check(step: &str) -> bool {
    let mut words = step.split_whitespace().skip_while(|word| is_launcher(word));
    let Some(path) = words.next() else { return false };
    let program = path.rsplit('/').next().unwrap_or(path);
    let arguments: Vec<&str> = words.filter(|word| *word != "2>&1").collect();
    if arguments.iter().any(|word| QUESTIONS.contains(word)) {
        return false;
    }
    let says_so = |word: &&str| {
        CHECKERS.contains(word)
            || word.split([':', '-', '_', '.']).any(|part| CHECKING_WORDS.contains(&part))
    };
    match BUILD_TOOLS.iter().position(|tool| *tool == program) {
        Some(place) if arguments.is_empty() => place < TOOLS_THAT_BUILD_BY_DEFAULT,
        Some(_) => arguments.iter().any(says_so),
        None => {
            let is_script = path.contains('/') || path.ends_with(".sh");
            CHECKERS.contains(&program) || (is_script && says_so(&program))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(line: &str) -> Option<CheckRun> {
        CheckRun::of(&RanCommand { line: line.to_owned(), status: CallStatus::Succeeded })
    }

    #[test]
    fn only_a_command_that_builds_or_tests_is_a_check() {
        for line in [
            "make",
            "cd web && pnpm run test:unit",
            "CI=1 uv run python -m pytest -q",
            "./scripts/test.sh",
            "cargo build && cargo test 2>&1",
        ] {
            assert_eq!(run(line).map(|run| run.verdict), Some(Verdict::Passed), "{line}");
        }
        for line in [
            "ls tests",
            "test -f a",
            "make clean",
            "npm install test",
            "cargo",
            "pytest --version",
            "rm -rf build && make",
            "grep -r pytest .",
        ] {
            assert_eq!(run(line), None, "{line}");
        }
    }

    #[test]
    fn a_pipe_hides_the_verdict() {
        let piped = CheckRun { command: "cargo test".into(), verdict: Verdict::Unclear };
        assert_eq!(run("cargo test 2>&1 | tail -5"), Some(piped.clone()));
        assert_eq!(run("cargo test || true"), Some(piped));
    }

    #[test]
    fn a_run_covers_the_same_check_and_its_parts() {
        for (later, earlier, expected) in [
            ("pytest -q", "python -m pytest tests/a.py", true),
            ("cargo build && cargo test", "cd app && cargo test refund", true),
            ("pytest tests/a.py", "pytest", false),
            ("cargo build", "cargo test", false),
            ("pytest tests/", "pytest tests/a.py::test_b", true),
            ("pytest tests", "pytest tests_slow", false),
            ("cargo test --lib", "cargo test --workspace", false),
            ("pnpm test --filter=api", "pnpm test", false),
            ("cd api && npm test", "cd web && npm test", false),
            ("cd /app/web && npm test", "cd web && npm test", true),
        ] {
            assert_eq!(run(later).unwrap().covers(&run(earlier).unwrap()), expected, "{later}");
        }
    }
}
