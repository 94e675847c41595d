use std::path::PathBuf;
use std::rc::Rc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Answer, parse};
use crate::actors::Hub;
use crate::memory::Memory;
use crate::memory::search::browse::NotFound;
use crate::protocol::RpcError;
use crate::text;

#[derive(Deserialize)]
struct Whose {
    agent: Option<String>,
    cwd: Option<PathBuf>,
}

pub async fn look_up<T: DeserializeOwned + Send + 'static>(
    hub: &Rc<Hub>,
    params: Value,
    lookup: fn(&Memory, &str, T) -> anyhow::Result<Value>,
) -> Answer {
    let (whose, asked, memory) =
        (parse::<Whose>(params.clone())?, parse::<T>(params)?, Memory::of(&hub.home));
    let answer = hub.on_disk(move |_, settings| {
        let of_folder =
            || Some(crate::compat::agent_of(&whose.cwd.filter(|cwd| cwd.is_absolute())?, settings));
        let agent = whose
            .agent
            .or_else(of_folder)
            .ok_or_else(|| RpcError::invalid("give `agent`, or an absolute `cwd`"))?;
        text::check_name("agent", &agent).map_err(RpcError::invalid)?;
        lookup(&memory, &agent, asked).map_err(|error| {
            if error.is::<NotFound>() {
                RpcError::invalid(error)
            } else {
                RpcError::internal(error)
            }
        })
    });
    answer.await
}
