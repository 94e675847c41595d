//! Lists what each module defines and which paths it names. Test code is left out.

use std::collections::{BTreeMap, BTreeSet};

use syn::buffer::{Cursor, TokenBuffer};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

use super::tree::SourceFile;

/// The parts of `a::b::c`.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub file: String,
    pub items: BTreeSet<String>,
    /// The names that `use` brings in, with what each stands for.
    pub aliases: BTreeMap<String, Vec<Segments>>,
    pub globs: Vec<Segments>,
    pub references: Vec<Reference>,
}

pub struct Reference {
    pub path: Segments,
    pub kind: ReferenceKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ReferenceKind {
    Import,
    GlobImport,
    Reexport,
    /// A path in a type, an expression, an attribute or a macro call.
    Inline,
}

/// Every module, by its path from the crate's root.
pub fn modules(files: &[SourceFile]) -> BTreeMap<Segments, Module> {
    let mut collector = Collector::default();
    for file in files.iter().filter(|file| file.is_rust()) {
        let syntax = file.syntax();
        collector.file = file.path.clone();
        collector.current = module_path(&file.path);
        if !is_test_only(&syntax.attrs) {
            collector.open_module();
            collector.visit_file(&syntax);
        }
    }
    let Collector { mut modules, test_modules, .. } = collector;
    modules.retain(|path, _| !test_modules.iter().any(|tests| path.starts_with(tests)));
    modules
}

fn module_path(file: &str) -> Segments {
    let inner = file.strip_prefix("src/").unwrap_or(file).trim_end_matches(".rs");
    if inner == "lib" {
        return Vec::new();
    }
    inner.trim_end_matches("/mod").split('/').map(str::to_owned).collect()
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        syn::Meta::List(list) if list.path.is_ident("cfg") => {
            let condition = list.tokens.to_string().replace(' ', "");
            condition == "test" || condition.starts_with("all(test,")
        }
        _ => false,
    })
}

fn attributes_of(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

fn name_of(item: &Item) -> Option<&syn::Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Macro(item) => item.ident.as_ref(),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        _ => None,
    }
}

#[derive(Default)]
struct Collector {
    modules: BTreeMap<Segments, Module>,
    test_modules: Vec<Segments>,
    file: String,
    current: Segments,
}

impl Collector {
    fn open_module(&mut self) {
        self.modules.entry(self.current.clone()).or_default().file = self.file.clone();
    }

    fn module(&mut self) -> &mut Module {
        self.modules.get_mut(&self.current).unwrap()
    }

    fn refer(&mut self, path: Segments, kind: ReferenceKind) {
        self.module().references.push(Reference { path, kind });
    }

    fn add_use(&mut self, mut path: Segments, tree: &UseTree, kind: ReferenceKind) {
        match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                self.add_use(path, &step.tree, kind);
            }
            UseTree::Group(group) => {
                for branch in &group.items {
                    self.add_use(path.clone(), branch, kind);
                }
            }
            UseTree::Name(leaf) => {
                if leaf.ident != "self" {
                    path.push(leaf.ident.to_string());
                }
                self.add_alias(path.last().unwrap().clone(), path, kind);
            }
            UseTree::Rename(leaf) => {
                path.push(leaf.ident.to_string());
                self.add_alias(leaf.rename.to_string(), path, kind);
            }
            UseTree::Glob(_) => {
                self.module().globs.push(path.clone());
                match kind {
                    ReferenceKind::Import => self.refer(path, ReferenceKind::GlobImport),
                    _ => self.refer(path, kind),
                }
            }
        }
    }

    fn add_alias(&mut self, name: String, path: Segments, kind: ReferenceKind) {
        self.module().aliases.entry(name).or_default().push(path.clone());
        self.refer(path, kind);
    }

    /// Finds the paths in a macro call or an attribute, whose grammar is unknown.
    fn scan_tokens(&mut self, mut cursor: Cursor) {
        while let Some((_, after_token)) = cursor.token_tree() {
            if let Some((inside, ..)) = cursor.any_group() {
                self.scan_tokens(inside);
                cursor = after_token;
            } else if let Some(after_member) = skip_member(cursor) {
                cursor = after_member;
            } else if cursor.ident().is_some() {
                cursor = self.scan_path(cursor);
            } else {
                self.scan_string(cursor);
                cursor = after_token;
            }
        }
    }

    fn scan_path<'a>(&mut self, mut cursor: Cursor<'a>) -> Cursor<'a> {
        let mut path = Vec::new();
        while let Some((name, after_name)) = cursor.ident() {
            path.push(name.to_string());
            cursor = after_name;
            match skip_punctuation(cursor, "::") {
                Some(after_colons) => cursor = after_colons,
                None => break,
            }
        }
        let is_field_name = path.len() == 1 && skip_punctuation(cursor, ":").is_some();
        if !is_field_name {
            self.refer(path, ReferenceKind::Inline);
        }
        cursor
    }

    /// serde takes paths as strings.
    fn scan_string(&mut self, cursor: Cursor) {
        let Some((literal, _)) = cursor.literal() else { return };
        let literal = literal.to_string();
        let text = literal.trim_matches('"');
        if text.starts_with("crate::") || text.starts_with("super::") {
            self.refer(text.split("::").map(str::to_owned).collect(), ReferenceKind::Inline);
        }
    }
}

fn skip_punctuation<'a>(mut cursor: Cursor<'a>, marks: &str) -> Option<Cursor<'a>> {
    for mark in marks.chars() {
        let (found, rest) = cursor.punct()?;
        if found.as_char() != mark {
            return None;
        }
        cursor = rest;
    }
    Some(cursor)
}

/// Skips `.name`, which is no path. `..` goes first, since a path can follow it.
fn skip_member(cursor: Cursor) -> Option<Cursor> {
    if let Some(after_range) = skip_punctuation(cursor, "..") {
        return Some(after_range);
    }
    let (_, after_name) = skip_punctuation(cursor, ".")?.ident()?;
    Some(after_name)
}

impl Visit<'_> for Collector {
    fn visit_item(&mut self, item: &Item) {
        if is_test_only(attributes_of(item)) {
            if let Item::Mod(module) = item {
                let mut path = self.current.clone();
                path.push(module.ident.to_string());
                self.test_modules.push(path);
            }
            return;
        }
        if let Some(name) = name_of(item) {
            self.module().items.insert(name.to_string());
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        if !is_test_only(&function.attrs) {
            visit::visit_impl_item_fn(self, function);
        }
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        for attribute in &module.attrs {
            self.visit_attribute(attribute);
        }
        let Some((_, items)) = &module.content else { return };
        self.current.push(module.ident.to_string());
        self.open_module();
        for item in items {
            self.visit_item(item);
        }
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for attribute in &item.attrs {
            self.visit_attribute(attribute);
        }
        let kind = match item.vis {
            Visibility::Inherited => ReferenceKind::Import,
            _ => ReferenceKind::Reexport,
        };
        self.add_use(Vec::new(), &item.tree, kind);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        self.refer(segments, ReferenceKind::Inline);
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.scan_tokens(TokenBuffer::new2(call.tokens.clone()).begin());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.visit_path(&list.path);
        self.scan_tokens(TokenBuffer::new2(list.tokens.clone()).begin());
    }
}
