//! What `doctor` has found, and how it is printed.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;

use crate::cli::output::{self, Colour};

/// It fits the longest name of a check.
const NAME_COLUMNS: usize = 13;

#[derive(Default)]
pub struct Report {
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    /// What was found. If that is wrong, it also says how to mend it.
    detail: String,
}

impl Report {
    pub fn add(&mut self, name: &'static str, finding: Result<String>) {
        self.checks.push(match finding {
            Ok(detail) => Check { name, ok: true, detail },
            Err(error) => Check { name, ok: false, detail: format!("{error:#}") },
        });
    }

    pub fn print_json(&self) -> Result<()> {
        output::json(&json!({"version": env!("CARGO_PKG_VERSION"), "checks": self.checks}))
    }

    pub fn print_lines(&self) -> Result<()> {
        for check in &self.checks {
            let mark = if check.ok {
                output::painted("ok  ", Colour::Green)
            } else {
                output::painted("FAIL", Colour::Red)
            };
            // The mark is printed apart, since `line` would strip its colour.
            output::print(&format!("{mark}  "))?;
            output::line(&format!("{:<NAME_COLUMNS$}  {}", check.name, check.detail))?;
        }
        Ok(())
    }

    pub fn ensure_all_passed(&self) -> Result<()> {
        let failed = self.checks.iter().filter(|check| !check.ok).count();
        ensure!(failed == 0, "{failed} of {} checks failed", self.checks.len());
        Ok(())
    }
}
