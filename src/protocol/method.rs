//! Ties a socket method's name to the types of its parameters and its result.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A method of the socket API, named by the struct that holds its parameters.
///
/// The sidecar and its clients both go through this trait, so a renamed field fails to compile.
pub trait Method: Serialize + DeserializeOwned {
    const NAME: &'static str;
    type Result: Serialize + DeserializeOwned;
}

/// The result of a method that has nothing to report. It is written as `{}`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Done {}

/// Implements [`Method`] for each `"name": Parameters => Result`.
macro_rules! methods {
    ($($name:literal: $parameters:ty => $result:ty,)*) => {$(
        impl $crate::protocol::method::Method for $parameters {
            const NAME: &'static str = $name;
            type Result = $result;
        }
    )*};
}
pub(crate) use methods;
