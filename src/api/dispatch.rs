//! Which function answers each method. The types of its parameters and result come from `protocol`.

use futures_util::future::LocalBoxFuture;
use serde_json::value::RawValue;

#[cfg(debug_assertions)]
use super::methods::fault;
use super::methods::{Answer, block, hook, host, memory, sidecar, task};
use super::methods::{acting, machines, waiting_hook};
use crate::actors::supervisor::Actors;
use crate::protocol::RpcError;
use crate::protocol::method::Method;

const LONGEST_NAME_QUOTED: usize = 80;
const LONGEST_ERROR_QUOTED: usize = 200;

/// Answers with JSON.
pub async fn call(actors: &Actors, method: &str, params: Option<Box<RawValue>>) -> Answer<String> {
    let router = Router { actors, method, params, answer: None }
        .route(sidecar::status)
        .route(sidecar::sync)
        .route(sidecar::subscribe)
        .route(block::list)
        .route(block::get)
        .route(block::open)
        .route(block::close)
        .route(block::announce_input)
        .route(block::place)
        .route(block::mark_seen)
        .route(block::rename)
        .route(block::history)
        .route(acting::answer)
        .route(acting::send)
        .route(acting::select)
        .route(waiting_hook::await_dialog)
        .route(waiting_hook::await_answer)
        .route(task::activity)
        .route(task::title)
        .route(task::suggest)
        .route(task::continued_note)
        .route(task::narrate)
        .route(task::name_subagent)
        .route(task::name_dispatch)
        .route(task::name_backlog)
        .route(task::summarise_project)
        .route(memory::search)
        .route(memory::recall)
        .route(machines::recall)
        .route(memory::map)
        .route(memory::read)
        .route(memory::log)
        .route(memory::why)
        .route(memory::current)
        .route(memory::fallback)
        .route(host::report_problems)
        .route(host::report_panes)
        .route(hook::event)
        .route(hook::delivered);
    #[cfg(debug_assertions)]
    let router = router.route(fault::panic).route(fault::set);
    if let Some(answer) = router.answer {
        return answer.await;
    }
    let name = actors.services.policy().redactor.preview(method, LONGEST_NAME_QUOTED);
    Err(RpcError::new(RpcError::METHOD_NOT_FOUND, format!("there is no method `{name}`")))
}

struct Router<'a> {
    actors: &'a Actors,
    method: &'a str,
    params: Option<Box<RawValue>>,
    /// `None` until a route has matched.
    answer: Option<LocalBoxFuture<'a, Answer<String>>>,
}

impl<'a> Router<'a> {
    /// Takes `handler` if its parameters are those of the method that was asked for.
    fn route<Params, Answering>(mut self, handler: fn(&'a Actors, Params) -> Answering) -> Self
    where
        Params: Method + 'a,
        Answering: Future<Output = Answer<Params::Result>> + 'a,
    {
        if self.method == Params::NAME {
            let actors = self.actors;
            let params = parse(actors, self.params.take());
            self.answer = Some(Box::pin(async move {
                let result = handler(actors, params?).await?;
                serde_json::to_string(&result).map_err(RpcError::internal)
            }));
        }
        self
    }
}

fn parse<Params: Method>(actors: &Actors, params: Option<Box<RawValue>>) -> Answer<Params> {
    let text = params.as_deref().map_or("{}", RawValue::get);
    // Some clients send an empty list for a method that takes nothing.
    let text = if serde_json::from_str::<[(); 0]>(text).is_ok() { "{}" } else { text };
    if !text.starts_with('{') {
        return Err(RpcError::invalid("the parameters must be an object"));
    }
    serde_json::from_str(text).map_err(|error| {
        let error =
            actors.services.policy().redactor.preview(&error.to_string(), LONGEST_ERROR_QUOTED);
        RpcError::invalid(format!("bad parameters: {error}"))
    })
}
