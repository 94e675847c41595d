//! The occasions on which memory is delivered.

/// Why memory is delivered. A forked session still has its context, and gets none.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, strum::EnumString, strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    #[default]
    Startup,
    Clear,
    Compact,
    Resume,
}

impl Source {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }
}
