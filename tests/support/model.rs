//! The real embedding model, for the tests and benchmarks that are given one.

use std::path::PathBuf;

use super::Sandbox;

/// A folder with `model.onnx` and `tokenizer.json`, as `panewise memory embed` downloads them.
pub fn folder() -> Option<PathBuf> {
    std::env::var_os("PANEWISE_TEST_MODEL").map(PathBuf::from)
}

pub fn required_folder() -> PathBuf {
    folder().expect("set PANEWISE_TEST_MODEL to the model's folder, as .ci/run does")
}

impl Sandbox {
    /// Installs the model, and embeds what is stored.
    #[track_caller]
    pub fn embed(&self) -> String {
        self.run(&["memory", "embed", "--model", required_folder().to_str().unwrap()])
    }
}
