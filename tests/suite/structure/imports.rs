//! Resolves each path to the file that defines what it names.

use std::collections::BTreeMap;

use super::modules::{Module, ReferenceKind, Segments, modules};
use super::tree::SourceFile;

/// Aliases and globs can lead round in a ring. No real chain of re-exports is this long.
const MAX_ALIAS_DEPTH: usize = 8;

pub struct Import {
    pub from: String,
    pub to: String,
    /// The path as it is written.
    pub path: String,
    /// False for a re-export and for the import of a module's name, which use nothing yet.
    pub uses_an_item: bool,
}

/// Every reference from one file to another.
pub fn imports(files: &[SourceFile]) -> Vec<Import> {
    let resolver = Resolver { modules: modules(files) };
    let mut imports = Vec::new();
    for (module_path, module) in &resolver.modules {
        for reference in &module.references {
            let Some(target) = resolver.resolve(module_path, &reference.path, Wanted::Item, 0)
            else {
                continue;
            };
            let uses_an_item = match (reference.kind, &target) {
                // A variable may share a module's name.
                (ReferenceKind::Inline, Target::Module(_)) => continue,
                (ReferenceKind::Reexport, _) | (ReferenceKind::Import, Target::Module(_)) => false,
                _ => true,
            };
            let (Target::Module(owner) | Target::ItemIn(owner)) = target;
            if let Some(owner) = resolver.modules.get(&owner)
                && owner.file != module.file
            {
                imports.push(Import {
                    from: module.file.clone(),
                    to: owner.file.clone(),
                    path: reference.path.join("::"),
                    uses_an_item,
                });
            }
        }
    }
    imports
}

enum Target {
    Module(Segments),
    ItemIn(Segments),
}

/// Which one is meant when a module and a function share a name.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Module,
    Item,
}

struct Resolver {
    modules: BTreeMap<Segments, Module>,
}

impl Resolver {
    /// `None` for what is not an item of this crate, such as a variable or another crate's item.
    fn resolve(
        &self,
        start: &[String],
        path: &[String],
        wanted: Wanted,
        depth: usize,
    ) -> Option<Target> {
        let mut current = start.to_vec();
        for (position, name) in path.iter().enumerate() {
            match name.as_str() {
                "crate" => current.clear(),
                "self" => {}
                "super" => {
                    current.pop()?;
                }
                _ => {
                    let wanted = if position + 1 == path.len() { wanted } else { Wanted::Module };
                    match self.look_up(&current, name, wanted, depth) {
                        Some(Target::Module(inner)) => current = inner,
                        Some(item) => return Some(item),
                        None if position == 0 => return None,
                        None => return self.unlisted_item(current, name),
                    }
                }
            }
        }
        Some(Target::Module(current))
    }

    /// A name that a module neither lists nor imports was declared there by a macro.
    fn unlisted_item(&self, owner: Segments, name: &str) -> Option<Target> {
        if self.modules.get(&owner)?.aliases.contains_key(name) {
            return None;
        }
        Some(Target::ItemIn(owner))
    }

    fn look_up(
        &self,
        owner: &[String],
        name: &str,
        wanted: Wanted,
        depth: usize,
    ) -> Option<Target> {
        if depth > MAX_ALIAS_DEPTH {
            return None;
        }
        let mut child = owner.to_vec();
        child.push(name.to_owned());
        let is_child = self.modules.contains_key(&child);
        if is_child && wanted == Wanted::Module {
            return Some(Target::Module(child));
        }
        let module = self.modules.get(owner)?;
        let defines_it = module.items.contains(name);
        if defines_it && wanted == Wanted::Item {
            return Some(Target::ItemIn(owner.to_vec()));
        }
        if let Some(paths) = module.aliases.get(name) {
            return paths.iter().find_map(|path| self.resolve(owner, path, wanted, depth + 1));
        }
        if defines_it {
            return Some(Target::ItemIn(owner.to_vec()));
        }
        if is_child {
            return Some(Target::Module(child));
        }
        if module.globs.iter().any(|glob| glob[0] == name) {
            // This is another crate's name. Looking for it through the globs would lead back here.
            return None;
        }
        for glob in &module.globs {
            if let Some(Target::Module(source)) =
                self.resolve(owner, glob, Wanted::Module, depth + 1)
                && let Some(target) = self.look_up(&source, name, wanted, depth + 1)
            {
                return Some(target);
            }
        }
        None
    }
}
