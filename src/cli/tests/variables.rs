//! The page's tables of environment variables have those that the code reads, and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use clap::{Command, CommandFactory};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, Token};

use super::page;
use crate::cli::arguments::Cli;

const HEADING: &str = "\n## Environment variables\n";
/// The functions and methods whose first argument names a variable to read.
const READERS: &[&str] = &["var", "var_os", "path_variable", "xdg_folder", "variable"];
/// Functions of other crates that read a variable without being given its name.
const IMPLICIT_READERS: &[(&str, &str)] = &[("home_dir", "HOME"), ("which", "PATH")];
/// Fewer than this means that the search is broken.
const FEWEST_VARIABLES: usize = 20;

type Names = BTreeSet<String>;

#[test]
fn the_page_lists_every_environment_variable_and_no_other() {
    let mut sources = Vec::new();
    collect_sources(Path::new("src"), &mut sources);
    collect_sources(Path::new("actors"), &mut sources);
    let mut read = variables_read_in(&sources);
    collect_flag_variables(&Cli::command(), &mut read);
    assert!(read.len() >= FEWEST_VARIABLES, "the search found only {read:?}");

    let listed = variables_listed_in(&page::read());
    let missing: Vec<_> = read.difference(&listed).collect();
    assert!(missing.is_empty(), "{} lacks {missing:?}", page::PATH);
    let unread: Vec<_> = listed.difference(&read).collect();
    assert!(unread.is_empty(), "{} lists {unread:?}, which nothing reads", page::PATH);
}

#[test]
fn each_way_of_reading_a_variable_is_found() {
    let other_file = r#"pub const SHARED: &str = "FAR"; const OWN: &str = "NOT_THIS";"#;
    for (source, expected) in [
        (r#"fn run() { env::var("ONE"); log("OTHER"); }"#, "ONE"),
        (r#"fn run() { xdg_folder("ONE", ".x"); account.variable("TWO"); }"#, "ONE TWO"),
        (r#"fn run() { ensure!(env::var_os("ONE").is_some(), "no"); }"#, "ONE"),
        (r#"const OWN: &str = "NEAR"; fn run() { path_variable(OWN); }"#, "NEAR"),
        ("fn run() { path_variable(other::SHARED); }", "FAR"),
        (r#"fn run() { for name in ["ONE", "TWO"] { env::var(name); } log("a"); }"#, "ONE TWO"),
        (r#"const ALL: [&str; 1] = ["ONE"]; fn run() { ALL.map(|name| env::var(name)); }"#, "ONE"),
        ("fn run() { env::home_dir(); }", "HOME"),
        (r#"fn run() { command.env("SET", "1"); } // env::var("COMMENT")"#, ""),
        (r#"#[cfg(test)] mod tests { fn run() { env::var("ONE"); } }"#, ""),
    ] {
        let found = variables_read_in(&[source.to_owned(), other_file.to_owned()]);
        assert_eq!(Vec::from_iter(found).join(" "), expected, "{source}");
    }
}

/// The names in the first column of the tables below the heading.
fn variables_listed_in(page: &str) -> Names {
    let (_, section) = page.split_once(HEADING).expect("the page has the heading");
    let mut names = Names::new();
    for line in section.lines() {
        let Some(row) = line.strip_prefix("| ") else { continue };
        let (first_cell, _) = row.split_once('|').unwrap();
        let words = first_cell.split('`').filter(|word| is_variable_name(word));
        names.extend(words.map(str::to_owned));
    }
    names
}

fn is_variable_name(word: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
    word.starts_with(char::is_uppercase) && word.bytes().all(is_allowed)
}

fn collect_flag_variables(command: &Command, names: &mut Names) {
    for variable in command.get_arguments().filter_map(clap::Arg::get_env) {
        names.insert(variable.display().to_string());
    }
    for subcommand in command.get_subcommands() {
        collect_flag_variables(subcommand, names);
    }
}

/// The text of each Rust file in or below `folder`, but for those of tests.
fn collect_sources(folder: &Path, sources: &mut Vec<String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.ends_with("tests") || path.ends_with("tests.rs") {
            continue;
        }
        if path.is_dir() {
            collect_sources(&path, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.push(fs::read_to_string(path).unwrap());
        }
    }
}

fn variables_read_in(sources: &[String]) -> Names {
    let mut files = Vec::new();
    for source in sources {
        let mut file = FileScan::default();
        file.visit_file(&syn::parse_file(source).unwrap());
        files.push(file);
    }
    let mut names = Names::new();
    for file in &files {
        names.extend(file.read.literals.clone());
        for constant in &file.read.constants {
            // A file's own constant hides those of the same name elsewhere.
            let own = file.constants.get(constant);
            let definition =
                own.or_else(|| files.iter().find_map(|other| other.constants.get(constant)));
            if let Some(values) = definition {
                names.extend(values.clone());
            }
        }
    }
    names
}

/// Words that may stand for variables.
#[derive(Default)]
struct Mentions {
    literals: Names,
    /// The names of constants, which are yet to be looked up.
    constants: Names,
}

impl Mentions {
    fn in_expression(expression: &Expr) -> Self {
        let mut mentions = Self::default();
        mentions.visit_expr(expression);
        mentions
    }

    fn is_empty(&self) -> bool {
        self.literals.is_empty() && self.constants.is_empty()
    }

    fn add(&mut self, other: Self) {
        self.literals.extend(other.literals);
        self.constants.extend(other.constants);
    }
}

impl Visit<'_> for Mentions {
    fn visit_lit_str(&mut self, literal: &syn::LitStr) {
        if is_variable_name(&literal.value()) {
            self.literals.insert(literal.value());
        }
    }

    fn visit_path_segment(&mut self, segment: &syn::PathSegment) {
        let name = segment.ident.to_string();
        if is_variable_name(&name) {
            self.constants.insert(name);
        }
    }
}

#[derive(Default)]
struct FileScan {
    read: Mentions,
    /// The literals in each constant that the file defines.
    constants: BTreeMap<String, Names>,
    /// The function being visited reads a variable whose name is known only at run time.
    reads_computed_name: bool,
}

impl FileScan {
    fn note_call(&mut self, function: &str, first_argument: Option<&Expr>) {
        for (reader, variable) in IMPLICIT_READERS {
            if function == *reader {
                self.read.literals.insert((*variable).to_owned());
            }
        }
        if let Some(argument) = first_argument
            && READERS.contains(&function)
        {
            let named = Mentions::in_expression(argument);
            self.reads_computed_name |= named.is_empty();
            self.read.add(named);
        }
    }

    /// A function that computes a name, as in a loop, is taken to read every name that it mentions.
    fn scan_function(&mut self, body: &syn::Block) {
        self.reads_computed_name = false;
        self.visit_block(body);
        if self.reads_computed_name {
            self.read.visit_block(body);
        }
    }
}

impl Visit<'_> for FileScan {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.ident != "tests" {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item_const(&mut self, constant: &syn::ItemConst) {
        let values = Mentions::in_expression(&constant.expr).literals;
        self.constants.insert(constant.ident.to_string(), values);
    }

    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.scan_function(&function.block);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.scan_function(&method.block);
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if let Expr::Path(function) = &*call.func
            && let Some(name) = function.path.segments.last()
        {
            self.note_call(&name.ident.to_string(), call.args.first());
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.note_call(&call.method.to_string(), call.args.first());
        visit::visit_expr_method_call(self, call);
    }

    /// syn leaves a macro's arguments unparsed, but most are expressions.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        for argument in &arguments.unwrap_or_default() {
            self.visit_expr(argument);
        }
    }
}
