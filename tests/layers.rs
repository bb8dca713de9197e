//! Holds the imports of both crates to the layers of docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::Visit;

/// Each folder, with what it may import besides `util`. The lowest layer comes first, and a folder names only folders
/// that come before it. `*` stands for all of those, and `model` is the other crate.
const AGENT: &[(&str, &str)] = &[
    ("util", ""),
    ("job", "model"),
    ("cluster", "job model"),
    ("identity", "job"),
    ("formats", "job identity model"),
    ("features", "job cluster identity model"),
    ("store", "job cluster identity features model"),
    ("clients", "job cluster identity formats model"),
    ("ingest", "job cluster identity formats store clients model"),
    ("deadline", "job cluster identity store model"),
    ("query", "job cluster identity formats features store deadline model"),
    ("monitor", "job cluster identity store deadline query model"),
    ("config", "*"),
    ("render", "job cluster store ingest query monitor model"),
    ("workers", "*"),
    ("web", "*"),
    ("cli", "*"),
    ("test_support", "*"),
];
const MODEL: &[(&str, &str)] = &[
    ("stats", ""),
    ("run", "stats"),
    ("explain", "stats"),
    ("plan", "stats run"),
    ("advice", "stats plan"),
    ("mapreduce", "stats run plan"),
    ("dag", "stats run plan"),
    ("forecast", "stats run plan mapreduce dag"),
    ("workflow", "stats run"),
    ("queue", "stats run"),
];

/// A module's path from the root of its crate.
type Module = Vec<String>;

/// Collects the paths that a file imports or writes out. It leaves out unit tests and re-exports.
#[derive(Default)]
struct Paths(Vec<Module>);

impl Paths {
    fn add_tree(&mut self, before: &[String], tree: &syn::UseTree) {
        let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            syn::UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(before, tree)),
            syn::UseTree::Name(name) => self.0.push(with(&name.ident)),
            syn::UseTree::Rename(name) => self.0.push(with(&name.ident)),
            syn::UseTree::Glob(_) => self.0.push(before.to_vec()),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if matches!(item.vis, syn::Visibility::Inherited) {
            self.add_tree(&[], &item.tree);
        }
    }

    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }
}

/// Adds the source files beneath a folder, apart from tests.
fn find_modules(folder: &Path, module: &[String], found: &mut BTreeMap<Module, PathBuf>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let child = [module, std::slice::from_ref(&name)].concat();
        match name.as_str() {
            "tests" | "simulation" | "main" | "lib" => {}
            "mod" => _ = found.insert(module.to_vec(), path),
            _ if path.is_dir() => find_modules(&path, &child, found),
            _ if path.extension().is_some_and(|ending| ending == "rs") => _ = found.insert(child, path),
            _ => {}
        }
    }
}

/// Each import within a crate, or of the model, as the module that has it and the module that it names.
fn imports(krate: &str) -> BTreeSet<(Module, Module)> {
    let (mut modules, mut imports) = (BTreeMap::new(), BTreeSet::new());
    find_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(krate).join("src"), &[], &mut modules);
    for (module, file) in &modules {
        let mut paths = Paths::default();
        paths.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
        for path in paths.0 {
            let ups = path.iter().take_while(|name| *name == "super").count();
            let mut target = match path[0].as_str() {
                "mrforecast_model" => vec!["model".to_owned()],
                "crate" => path[1..].to_vec(),
                _ => [&module[..module.len() - ups], &path[ups..]].concat(),
            };
            while target != ["model"] && !target.is_empty() && !modules.contains_key(&target) {
                target.pop();
            }
            if target != *module {
                imports.insert((module.clone(), target));
            }
        }
    }
    assert!(imports.len() > modules.len(), "too few imports were found in {krate}");
    imports
}

#[test]
fn each_folder_imports_only_from_the_layers_below_it() {
    for (krate, layers) in [("agent", AGENT), ("model", MODEL)] {
        let place = |folder: &str| layers.iter().position(|(name, _)| *name == folder);
        for (from, to) in imports(krate).iter().filter(|(from, to)| from.first() != to.first()) {
            let own = place(&from[0]).unwrap_or_else(|| panic!("{krate}: {} has no layer", from[0]));
            let folder = to.first().map_or("the root", String::as_str);
            let is_below = folder == "model" || place(folder).is_some_and(|other| other < own);
            let is_named = folder == "util" || layers[own].1.split(' ').any(|name| name == folder || name == "*");
            assert!(is_below && is_named, "{krate}: {} must not import {folder}", from.join("/"));
        }
    }
}

/// An import through a folder's own `mod.rs` would hide which of its files is meant, so those are refused too.
#[test]
fn the_files_of_a_folder_form_no_cycle() {
    for krate in ["agent", "model"] {
        // An import between two subfolders counts as one between those folders.
        let mut edges = BTreeSet::new();
        for (from, to) in imports(krate) {
            assert!(!from.starts_with(&to), "{krate}: {} imports from its own mod.rs", from.join("/"));
            let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
            if shared < from.len() {
                edges.insert((from[..=shared].join("/"), to[..=shared].join("/")));
            }
        }
        // An edge from what nothing imports, or to what imports nothing, is in no cycle.
        loop {
            let (sources, targets): (BTreeSet<String>, BTreeSet<String>) = edges.iter().cloned().unzip();
            let count = edges.len();
            edges.retain(|(from, to)| targets.contains(from) && sources.contains(to));
            if edges.len() == count {
                break;
            }
        }
        assert!(edges.is_empty(), "{krate}: these imports form a cycle: {edges:#?}");
    }
}
