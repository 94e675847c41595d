//! Ties a stored job to the env that its host gave, without storing that env.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::sync::LazyLock;

use lru::LruCache;

use crate::sources::Spec;

const ENVS_KEPT: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// A random key that ends with this process, so that no guess at an env can be checked against a stored tag.
static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// Names a spec's env within this process. `None` if it has none.
pub(super) fn tag_of(spec: &Spec) -> Option<String> {
    let env = spec.env.as_ref().filter(|env| !env.is_empty())?;
    Some(format!("{:016x}", KEY.hash_one(env)))
}

/// The envs under which turns were recorded, by their tags.
pub struct HostEnvs(LruCache<String, BTreeMap<String, String>>);

impl Default for HostEnvs {
    fn default() -> Self {
        Self(LruCache::sparse(ENVS_KEPT))
    }
}

impl HostEnvs {
    pub fn remember(&mut self, spec: &Spec) {
        if let Some(tag) = tag_of(spec)
            && let Some(env) = &spec.env
        {
            self.0.put(tag, env.clone());
        }
    }

    pub(super) fn tagged(&self, tag: &str) -> Option<BTreeMap<String, String>> {
        self.0.peek(tag).cloned()
    }
}
