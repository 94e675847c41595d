//! Where some conversation text comes from, which is all that the policy goes by.

use std::path::Path;

use crate::providers::DEFAULT_BACKEND;
use crate::sources::{self, Spec};

pub struct Provenance<'a> {
    pub spec: &'a Spec,
    /// The name of the `[sources.NAME]` table that governs it.
    pub table: &'a str,
    /// The CLI says that a script runs the session.
    pub claims_headless: bool,
    /// The folders that the text was produced in, besides the spec's.
    pub folders: Vec<&'a Path>,
}

impl<'a> Provenance<'a> {
    /// `provider` is the CLI that wrote it. A host's block that has no transcript has none: all of
    /// its text is what the host hands over for the model, so the model's own CLI's table governs it.
    pub fn new(spec: &'a Spec, provider: Option<&'a str>) -> Self {
        let provider = provider.unwrap_or(DEFAULT_BACKEND.about().name);
        let table = sources::governing_table(&spec.origin, provider);
        Self { spec, table, claims_headless: false, folders: Vec::new() }
    }

    /// A host's block is a person's, however the host drives the CLI.
    pub fn is_headless(&self) -> bool {
        self.claims_headless && self.spec.is_discovered()
    }
}

/// The folder that decides a session's project: the one in which it began, though it may `cd` later.
///
/// `first_recorded` is the first that its transcript names. A host's word outranks that, but a
/// registry's does not, since a registry gives the folder that the process is in now.
pub fn project_folder<'a>(spec: &'a Spec, first_recorded: Option<&'a Path>) -> Option<&'a Path> {
    if spec.is_discovered() {
        first_recorded.or(spec.cwd.as_deref())
    } else {
        spec.cwd.as_deref().or(first_recorded)
    }
}
