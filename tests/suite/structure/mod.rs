//! The shape that ARCHITECTURE.md describes.
//!
//! Each rule is a pure function from source files to violations. Beside it are tests that show it
//! failing on a made-up tree, and one, named `the_project_…`, that runs it on the real tree.

mod circles;
mod imports;
mod layers;
mod modules;
mod names;
mod plain;
mod tree;
