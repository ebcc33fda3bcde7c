//! Finds out who sent each request, and passes it to the module that answers it.

use std::sync::Arc;

use axum::http::request::Parts;
use engine::{Call, Failure, Kind, Result, Sender, fail};
use rmcp::ServerHandler;
use rmcp::handler::server::common::reject_cursor;
use rmcp::model::*;

use super::cancellations::{Cancellations, RunningCall};
use super::instructions::instructions;
use super::tool_call::{self, Context};
use super::{completion, prompts, resources, tools};
use crate::access::Caller;
use crate::server::{Server, Transport};

type RpcResult<T> = std::result::Result<T, ErrorData>;

#[derive(Clone)]
pub struct Handler {
    pub server: Arc<Server>,
    pub cancellations: Arc<Cancellations>,
}

impl Handler {
    pub fn new(server: Arc<Server>) -> Self {
        Self { server, cancellations: Arc::default() }
    }

    /// `None` where no key is needed.
    fn caller(&self, context: &Context) -> Result<Option<Arc<Caller>>> {
        let Some(keyring) = &self.server.keyring else { return Ok(None) };
        if let Transport::Stdio { key: Some(key) } = &self.server.transport {
            return keyring.stdio_caller(key).map(Some);
        }
        match request_extension(context) {
            Some(caller) => Ok(Some(caller)),
            None => fail!(Refused, "this request came with no key"),
        }
    }

    /// As [`Self::caller`], for a request that reaches data, and so counts against the key's rate.
    fn admit(&self, context: &Context) -> Result<Option<Arc<Caller>>> {
        let caller = self.caller(context)?;
        // The HTTP routes have counted it already.
        if let (Some(caller), Transport::Stdio { .. }) = (&caller, &self.server.transport)
            && let Err(wait) = caller.admit()
        {
            fail!(Busy, "{}", wait.message);
        }
        Ok(caller)
    }

    fn call<'a>(&'a self, caller: Option<&'a Caller>, context: &Context) -> Call<'a> {
        let sender = match self.server.transport {
            Transport::Stdio { .. } => Sender::Alone(&self.server.order),
            Transport::Http(_) => {
                let turns = &self.server.quotas_of(caller).turns;
                Sender::Sharing(turns, request_extension(context).unwrap_or_default())
            }
        };
        self.server.call(caller, sender)
    }

    async fn instructions(&self, context: &Context) -> RpcResult<String> {
        let (engine, caller) = (&self.server.engine, self.caller(context).map_err(protocol_error)?);
        let call = self.call(caller.as_deref(), context);
        let project = engine::memory::project_folder(&call).await.map_err(protocol_error)?;
        Ok(instructions(
            engine.features(),
            &engine.options.databases,
            call.restrictions(),
            project.as_deref(),
        ))
    }

    /// The API key's name, else the client's.
    fn author(&self, caller: Option<&Caller>, context: &Context) -> Option<String> {
        if let Some(caller) = caller {
            return Some(caller.name().to_owned());
        }
        let client = match self.server.transport {
            Transport::Stdio { .. } => context.client_info(),
            // With no session there is no stored handshake, and `client_info` would give rmcp's own name.
            Transport::Http(_) => context.meta.client_info(),
        };
        client.map(|client| client.name)
    }

    /// While the result is held, a second HTTP request can cancel the call.
    fn make_cancellable(&self, caller: &Option<Arc<Caller>>, context: &Context) -> Option<Arc<RunningCall>> {
        let is_http = matches!(self.server.transport, Transport::Http(_));
        is_http.then(|| self.cancellations.watch(caller.clone(), context))
    }

    /// Answers a request, other than a tool call, that reads the store.
    async fn read<T>(&self, context: &Context, work: impl AsyncFnOnce(&Call) -> Result<T>) -> RpcResult<T> {
        let caller = self.admit(context).map_err(protocol_error)?;
        let _cancellable = self.make_cancellable(&caller, context);
        let call = self.call(caller.as_deref(), context);
        // Boxed, because rmcp moves this future many times and it is large.
        let outcome = context.ct.run_until_cancelled(Box::pin(work(&call))).await;
        outcome.unwrap_or_else(|| fail!(Stopped, "the request was cancelled")).map_err(protocol_error)
    }
}

/// The JSON-RPC error for a request other than a tool call.
fn protocol_error(failure: Failure) -> ErrorData {
    match failure.kind {
        Kind::Invalid => ErrorData::invalid_params(failure.message, None),
        _ => ErrorData::internal_error(failure.message, None),
    }
}

/// What the HTTP routes have added to the request.
fn request_extension<T: Send + Sync + 'static>(context: &Context) -> Option<Arc<T>> {
    context.extensions.get::<Parts>()?.extensions.get().cloned()
}

impl ServerHandler for Handler {
    /// The instructions are added for each caller.
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_completions().enable_prompts().enable_resources();
        ServerConfig::new(capabilities.enable_tools().build())
            .with_server_info(Implementation::new("sqlite-kv", env!("CARGO_PKG_VERSION")))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> RpcResult<InitializeResult> {
        context.peer.set_peer_info(request.clone());
        Ok(self.negotiate_initialize(&request)?.with_instructions(self.instructions(&context).await?))
    }

    async fn discover(&self, context: Context) -> RpcResult<DiscoverResult> {
        let info = self.get_info().with_instructions(self.instructions(&context).await?);
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> RpcResult<ListToolsResult> {
        reject_cursor(page.as_ref())?;
        let caller = self.caller(&context).map_err(protocol_error)?;
        let tools = tools::list(self.server.may_write(caller.as_deref()), &self.server.engine);
        Ok(ListToolsResult::with_all_items(tools))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        tools::find(name).ok().map(|tool| tool.definition.clone())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> RpcResult<CallToolResponse> {
        let tool = tools::find(&request.name).map_err(protocol_error)?;
        let admitted = self.admit(&context);
        let caller = admitted.clone().unwrap_or_default();
        let _cancellable = self.make_cancellable(&caller, &context);
        let mut call = self.call(caller.as_deref(), &context);
        if tool.writes {
            call = call.signed_by(self.author(caller.as_deref(), &context).as_deref());
        }
        let work = async {
            admitted?;
            if tool.writes && !self.server.may_write(caller.as_deref()) {
                let name = &tool.definition.name;
                fail!(
                    Refused,
                    "{name} writes, and your access is read-only; ask the server's owner for more"
                );
            }
            tool_call::success(tool.run(request.arguments.unwrap_or_default(), &call).await?, &context)
        };
        Ok(tool_call::supervise(work, tool, caller.as_deref(), &call, &context).await.into())
    }

    async fn list_prompts(
        &self,
        page: Option<PaginatedRequestParams>,
        _: Context,
    ) -> RpcResult<ListPromptsResult> {
        reject_cursor(page.as_ref())?;
        Ok(ListPromptsResult::with_all_items(prompts::definitions()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> RpcResult<GetPromptResponse> {
        self.read(&context, async |call| prompts::get(call, request).await).await.map(Into::into)
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        _: Context,
    ) -> RpcResult<ListResourcesResult> {
        reject_cursor(page.as_ref())?;
        Ok(ListResourcesResult::with_all_items(vec![resources::whole_store()]))
    }

    async fn list_resource_templates(
        &self,
        page: Option<PaginatedRequestParams>,
        _: Context,
    ) -> RpcResult<ListResourceTemplatesResult> {
        reject_cursor(page.as_ref())?;
        Ok(ListResourceTemplatesResult::with_all_items(vec![resources::one_key()]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> RpcResult<ReadResourceResponse> {
        match self.read(&context, async |call| resources::read(call, &request.uri).await).await? {
            Some(contents) => Ok(ReadResourceResult::new(vec![contents]).into()),
            None => Err(resources::not_found(&request.uri)),
        }
    }

    async fn complete(&self, request: CompleteRequestParams, context: Context) -> RpcResult<CompleteResult> {
        self.read(&context, async |call| completion::complete(call, request).await)
            .await
            .map(CompleteResult::new)
    }

    /// rmcp also sends here a request for one of our methods whose parameters it could not read.
    async fn on_custom_request(&self, request: CustomRequest, _: Context) -> RpcResult<CustomResult> {
        let needs = match request.method.as_str() {
            "tools/call" => "a name, and arguments as an object",
            "prompts/get" => "a name, and any arguments as an object",
            "resources/read" => "a uri",
            "completion/complete" => "a ref, and an argument with its name and value",
            _ => return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None)),
        };
        Err(ErrorData::invalid_params(format!("{} takes {needs}", request.method), None))
    }
}
