//! The MCP server on stdio. Only this file knows the SDK.

mod tools;

use std::sync::Arc;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use self::tools::{self as mcp_tools, Tools};
use crate::home::Home;

struct Server(Arc<Tools>);

/// Serves until the client closes stdin. With no `agent`, the working folder decides.
pub fn serve(home: Home, agent: Option<String>) -> Result<()> {
    let server = Server(Arc::new(Tools { home, agent, folder: std::env::current_dir()? }));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        Ok(server.serve(rmcp::transport::stdio()).await?.waiting().await.map(drop)?)
    });
    runtime.shutdown_background();
    served
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("panewise", env!("CARGO_PKG_VERSION")))
            .with_instructions(mcp_tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool =
            |(name, description, schema): (&'static str, &'static str, serde_json::Value)| {
                let annotations =
                    ToolAnnotations::new().read_only(name != "remember").open_world(false);
                Tool::new(name, description, schema.as_object().cloned().unwrap_or_default())
                    .with_annotations(annotations)
            };
        Ok(ListToolsResult::with_all_items(mcp_tools::described().map(tool).into()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tools = Arc::clone(&self.0);
        let answer = tokio::task::spawn_blocking(move || {
            tools.call(&request.name, request.arguments.unwrap_or_default().into())
        })
        .await;
        match answer.map_err(|_| ErrorData::internal_error("the tool panicked", None))? {
            Some(Ok(text)) => Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into()),
            Some(Err(error)) => {
                Ok(CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]).into())
            }
            None => Err(ErrorData::invalid_params("there is no such tool", None)),
        }
    }
}
