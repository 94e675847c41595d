//! The types that cross the socket.
//!
//! Later versions add fields and values. Structs are therefore `non_exhaustive`, and a value that
//! this version does not know reads as `Unknown`.

/// Declares an enum that is written as a snake_case string.
macro_rules! string_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)*
            /// A value from a later version.
            #[default]
            #[serde(rename = "unknown", other)]
            Unknown,
        }

        impl $name {
            /// The value as it is written in JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Unknown => "unknown",
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }
    };
}

mod block;
pub(crate) mod bounded;
mod delivery;
mod event;
pub(crate) mod framing;
mod history;
pub(crate) mod knowledge;
pub(crate) mod memory;
pub(crate) mod method;
pub(crate) mod methods;

mod place;
mod rpc;
mod status;
mod task;
mod vitals;
mod wait;

pub use block::{
    Block, Collision, Dispatch, Ending, RunState, State, Subagent, TitleSource, WaitingFor,
};
pub use delivery::{DeliveredItem, Fate, ItemKind};
pub use event::Event;
pub use history::{AgentHistory, HistoryStatus};
pub(crate) use place::Place;
pub use rpc::RpcError;
pub use status::{Machine, MachineState, Problem, Queue, Spend, Status};
pub use task::{Generated, Outcome, Purpose, Tokens};
pub use vitals::{Trouble, Vitals};
pub(crate) use wait::{Decision, Request, Subject};
pub use wait::{Question, QuestionOption, Wait, WaitKind};

/// The version of the socket API. It changes only if an existing client would break.
pub const PROTOCOL: u32 = 1;

/// The longest request line that the sidecar accepts, in bytes.
pub const MAX_REQUEST_BYTES: usize = 8 << 20;
