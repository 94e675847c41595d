//! Declares the tools to an agent, and serves its calls.

use anyhow::Result;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CallToolResult, ContentBlock, Implementation, InitializeRequestParams, InitializeResult,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt, tool, tool_handler, tool_router};

use super::arguments::{
    MapArguments, NoArguments, ReadArguments, RememberArguments, SearchArguments, WhyArguments,
    plain_schema,
};
use super::instructions;
use super::tools::{Caller, Tools};
use crate::home::Home;
use crate::text;

/// In characters. A reply goes into the agent's context.
const LONGEST_REPLY: usize = 14_000;

type ToolResult = Result<CallToolResult, ErrorData>;

struct Server {
    caller: Caller,
    router: ToolRouter<Self>,
}

/// Serves until the client closes stdin. If no project is named, the working folder decides.
pub fn serve(home: Home, named_project: Option<String>) -> Result<()> {
    let caller = Caller { home, named_project, folder: std::env::current_dir()? };
    let server = Server { caller, router: Server::tool_router() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        server.serve(rmcp::transport::stdio()).await?.waiting().await?;
        Ok(())
    });
    // Dropping the runtime would wait for a read of stdin, or for a tool that is still running.
    runtime.shutdown_background();
    served
}

#[tool_router]
impl Server {
    #[tool(
        description = "Search what earlier sessions in this project asked, did and decided. Use it \
            when the developer refers to past work, when you wonder why something is as it is, \
            when an error looks familiar, or before changing a file with a history. Returns short \
            hits; open one with memory_read.",
        input_schema = plain_schema::<SearchArguments>(),
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn memory_search(
        &self,
        Parameters(arguments): Parameters<SearchArguments>,
    ) -> ToolResult {
        self.run(|tools| tools.search(arguments.into())).await
    }

    #[tool(
        description = "Get an overview when you do not know what to search for, or are asked what \
            was done lately: a line for each earlier conversation, newest first. With `session`, \
            that conversation's turns and the sections of each.",
        input_schema = plain_schema::<MapArguments>(),
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn memory_map(&self, Parameters(arguments): Parameters<MapArguments>) -> ToolResult {
        self.run(|tools| tools.map(arguments.into())).await
    }

    #[tool(
        description = "Read one turn or note that memory_search, memory_map or the project's \
            brief named. Ask for one section when that is all you need.",
        input_schema = plain_schema::<ReadArguments>(),
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn memory_read(&self, Parameters(arguments): Parameters<ReadArguments>) -> ToolResult {
        self.run(|tools| tools.read(arguments.into())).await
    }

    #[tool(
        description = "Learn why a file is as it is: the earlier turns that changed it, newest \
            first, with their decisions and commits. Use it before you undo or rework something \
            that looks odd.",
        input_schema = plain_schema::<WhyArguments>(),
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn why(&self, Parameters(arguments): Parameters<WhyArguments>) -> ToolResult {
        self.run(|tools| tools.why(&arguments.into())).await
    }

    #[tool(
        description = "Save a short standing note that every later session in this project is \
            given: a preference or correction of the developer's, or a lasting fact that the code \
            does not show. Not for progress, since every turn is recorded anyway. The same name \
            replaces a note.",
        input_schema = plain_schema::<RememberArguments>(),
        annotations(read_only_hint = false, open_world_hint = false)
    )]
    async fn remember(&self, Parameters(arguments): Parameters<RememberArguments>) -> ToolResult {
        self.run(move |tools| tools.remember(&arguments.name, &arguments.text)).await
    }

    #[tool(
        description = "See what the other agents that are running in this project are doing, and \
            which files they are changing. Use it before a wide edit, or when files change under \
            you.",
        input_schema = plain_schema::<NoArguments>(),
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn panes(&self) -> ToolResult {
        self.run(Tools::panes).await
    }
}

impl Server {
    /// In the order in which an agent would use them. The router would sort them by name.
    fn listed_tools() -> Vec<Tool> {
        vec![
            Self::memory_search_tool_attr(),
            Self::memory_map_tool_attr(),
            Self::memory_read_tool_attr(),
            Self::remember_tool_attr(),
            Self::panes_tool_attr(),
            Self::why_tool_attr(),
        ]
    }

    /// Runs a tool on a thread where it may block. Its error becomes a reply that the agent reads.
    async fn run(
        &self,
        tool: impl FnOnce(&Tools) -> Result<String> + Send + 'static,
    ) -> ToolResult {
        let caller = self.caller.clone();
        match tokio::task::spawn_blocking(move || tool(&Tools::load(caller)?)).await {
            Ok(Ok(reply)) => {
                let reply = text::clip(&reply, LONGEST_REPLY);
                Ok(CallToolResult::success(vec![ContentBlock::text(reply)]))
            }
            Ok(Err(error)) => {
                Ok(CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]))
            }
            Err(_) => Err(ErrorData::internal_error("the tool panicked", None)),
        }
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("panewise", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions::USUAL)
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let Implementation { name, version, .. } = &request.client_info;
        let instructions = instructions::for_client(&self.caller, name, version);
        Ok(self.negotiate_initialize(&request)?.with_instructions(instructions))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(Self::listed_tools()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_tool_that_can_be_called_is_listed() {
        let mut listed = Server::listed_tools();
        listed.sort_by(|left, right| left.name.cmp(&right.name));
        assert_eq!(listed, Server::tool_router().list_all());
    }

    #[test]
    fn schemas_hold_only_what_every_cli_accepts() {
        let search = json!({
            "type": "object",
            "required": ["query"],
            "properties": {
                "query": {
                    "type": "string",
                    "description": "Plain words, identifiers, paths or an error message",
                },
                "file": {"type": "string", "description": "Only turns that touched this file"},
                "days": {"type": "integer", "description": "Only the last this many days"},
                "limit": {
                    "type": "integer",
                    "description": "How many hits; 8 by default, 25 at most",
                },
            },
        });
        assert_eq!(json!(Server::memory_search_tool_attr().input_schema), search);
        let panes = json!({"type": "object", "required": [], "properties": {}});
        assert_eq!(json!(Server::panes_tool_attr().input_schema), panes);
    }
}
