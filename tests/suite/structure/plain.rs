//! The rules of plain code that clippy has no lint for.

use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, Pat, Token};

use super::tree::{SourceFile, assert_none, made_up, product, read_folders};

fn dense_code(files: &[SourceFile]) -> Vec<String> {
    let mut violations = Vec::new();
    for file in files.iter().filter(|file| file.is_rust()) {
        let mut finder = Finder::default();
        finder.visit_file(&file.syntax());
        violations.extend(finder.found.iter().map(|found| format!("{}: {found}", file.path)));
    }
    violations
}

#[derive(Default)]
struct Finder {
    /// The function that began last. syn gives no line numbers.
    function: String,
    found: Vec<String>,
}

impl Finder {
    fn report(&mut self, what: &str) {
        self.found.push(format!("`{}` {what}", self.function));
    }

    fn check_binding(&mut self, pattern: &Pat, value: &Expr) {
        match pattern {
            Pat::Type(typed) => self.check_binding(&typed.pat, value),
            Pat::Tuple(_) if matches!(value, Expr::Tuple(_)) => {
                self.report("binds a tuple from a tuple");
            }
            _ => {}
        }
    }
}

fn ignores_its_value(pattern: &Pat) -> bool {
    match pattern {
        Pat::Wild(_) => true,
        Pat::Ident(binding) => binding.ident.to_string().starts_with('_'),
        Pat::Reference(reference) => ignores_its_value(&reference.pat),
        Pat::Type(typed) => ignores_its_value(&typed.pat),
        Pat::Tuple(tuple) => tuple.elems.iter().all(ignores_its_value),
        _ => false,
    }
}

impl Visit<'_> for Finder {
    fn visit_signature(&mut self, signature: &syn::Signature) {
        self.function = signature.ident.to_string();
    }

    fn visit_local(&mut self, local: &syn::Local) {
        if let Some(init) = &local.init {
            self.check_binding(&local.pat, &init.expr);
        }
        visit::visit_local(self, local);
    }

    fn visit_expr_let(&mut self, binding: &syn::ExprLet) {
        self.check_binding(&binding.pat, &binding.expr);
        visit::visit_expr_let(self, binding);
    }

    fn visit_expr_assign(&mut self, assignment: &syn::ExprAssign) {
        if matches!(*assignment.left, Expr::Tuple(_)) && matches!(*assignment.right, Expr::Tuple(_))
        {
            self.report("assigns a tuple from a tuple");
        }
        visit::visit_expr_assign(self, assignment);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        if (call.method == "filter" || call.method == "take_if")
            && let Some(Expr::Closure(closure)) = call.args.first()
            && closure.inputs.iter().all(ignores_its_value)
        {
            self.report(&format!("calls {} with a closure that ignores its value", call.method));
        }
        visit::visit_expr_method_call(self, call);
    }

    /// Looks inside the macros whose arguments are ordinary expressions or statements.
    fn visit_macro(&mut self, call: &syn::Macro) {
        if let Ok(arguments) = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        {
            for argument in &arguments {
                self.visit_expr(argument);
            }
        } else if let Ok(statements) = call.parse_body_with(syn::Block::parse_within) {
            for statement in &statements {
                self.visit_stmt(statement);
            }
        }
    }
}

#[test]
fn the_project_is_plain_code() {
    assert_none(&dense_code(&product()));
}

#[test]
fn the_project_has_plain_tests_and_benchmarks() {
    assert_none(&dense_code(&read_folders(&["tests", "benches"])));
}

fn dense_code_in(body: &str) -> Vec<String> {
    dense_code(&made_up(&[("src/text.rs", &format!("fn run() {{ {body} }}"))]))
}

#[test]
fn dense_code_is_found() {
    let binds = "binds a tuple from a tuple";
    let filters = "calls filter with a closure that ignores its value";
    for (body, what) in [
        ("let (one, two) = (1, 2);", binds),
        ("let (one, two): (u8, u8) = (1, 2);", binds),
        ("let (Some(one), Some(two)) = (left, right) else { return };", binds),
        ("if let (Some(one), true) = (left, right) {}", binds),
        ("(self.one, self.two) = (1, 2);", "assigns a tuple from a tuple"),
        ("name.filter(|_| is_shown);", filters),
        ("assert!(name.filter(|&_name| is_shown).is_some());", filters),
        ("name.take_if(|_| is_due);", "calls take_if with a closure that ignores its value"),
    ] {
        assert_eq!(dense_code_in(body), [format!("src/text.rs: `run` {what}")], "{body}");
    }
}

#[test]
fn plain_code_passes() {
    for body in [
        "let (sender, receiver) = channel();",
        "match (left, right) { (1, 2) => {} _ => {} }",
        "pairs.filter(|(_, name)| name.is_empty());",
    ] {
        assert_none(&dense_code_in(body));
    }
}
