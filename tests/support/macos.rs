//! Imposes macOS's limits on the binary, by preloading `macos.c` into it. It needs a debug build for Linux.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// If this is set, every sandbox has macOS's limits.
const EVERYWHERE: &str = "PANEWISE_TEST_MACOS";

pub static LIBRARY: LazyLock<PathBuf> = LazyLock::new(compile);

pub fn is_imposed_everywhere() -> bool {
    std::env::var_os(EVERYWHERE).is_some()
}

fn compile() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // Another test process may have the library loaded, so it is replaced and never overwritten.
    let fresh = tempfile::NamedTempFile::new_in(folder).unwrap().into_temp_path();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-fno-delete-null-pointer-checks", "-Wall", "-Wextra"]);
    compiler.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/macos.c"));
    let output = compiler.arg("-ldl").arg("-o").arg(&fresh).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let library = folder.join("macos.so");
    fresh.persist(&library).unwrap();
    library
}
