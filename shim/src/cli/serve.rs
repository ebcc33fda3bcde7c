//! Starts the server, serves until told to stop, and finishes the writes under way.

use std::sync::Arc;

use engine::{Order, Result, Sender};

use super::{log, signals};
use crate::server::{Server, Settings, Transport};
use crate::{http, mcp};

pub fn run(settings: Settings) -> Result<()> {
    mcp::prepare_tools_in_background();
    run_with(settings, async |server| match &server.transport {
        Transport::Http(address) => http::serve(server, address).await,
        Transport::Stdio { .. } => mcp::serve_stdio(Arc::clone(server)).await,
    })
}

pub fn run_with(settings: Settings, serve: impl AsyncFnOnce(&Arc<Server>) -> Result<()>) -> Result<()> {
    log::start()?;
    for database in settings.engine.databases.iter() {
        if let Err(failure) = database.check() {
            tracing::warn!("{failure}. Calls on it fail until it can be read");
        }
    }
    let server = Arc::new(Server::start(settings)?);
    let runtime = super::runtime()?;
    let outcome = runtime.block_on(async {
        tokio::spawn(stop_after(signals::stop_requested()?, Arc::clone(&server)));
        engine::databases::check_patterns(&server.call(None, Sender::Alone(&server.order))).await?;
        tokio::spawn(claim_project_folder(Arc::clone(&server)));
        tokio::spawn(index_by_meaning(Arc::clone(&server)));
        tokio::spawn(clean_up_copies());
        serve(&server).await
    });
    server.engine.finish();
    // A read of a terminal's stdin cannot be interrupted, so it is not waited for.
    runtime.shutdown_background();
    outcome
}

async fn claim_project_folder(server: Arc<Server>) {
    // After a failure, the first write to the folder claims it.
    let _ = engine::memory::claim_project_folder(&server.call(None, Sender::Alone(&Order::default()))).await;
}

async fn clean_up_copies() {
    loop {
        tokio::task::spawn_blocking(engine::remove_outdated_copies);
        tokio::time::sleep(engine::limits::COPY_CLEANUP_EVERY).await;
    }
}

async fn index_by_meaning(server: Arc<Server>) {
    engine::meaning::index_in_background(&server.engine).await;
}

async fn stop_after(signal: impl Future<Output = ()>, server: Arc<Server>) {
    signal.await;
    server.shutdown.cancel();
    server.engine.stopping.cancel();
}
