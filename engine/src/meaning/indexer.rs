//! Gives a vector to each passage that lacks one, whichever program wrote it.
//!
//! The store itself knows what is left to do, so a process that is killed loses only the batch in its hands.

use std::time::Duration;

use rusqlite::Connection;
use tokio::time::{Instant, sleep};

use super::files::is_on;
use super::lock::IndexingLock;
use super::vectors::{self, StoreState, waiting_passages};
use crate::engine::Engine;
use crate::failure::{Kind, Result};
use crate::{LOG_TARGET, fail};

/// How often a server looks for the model and for work.
const LOOK_EVERY: Duration = Duration::from_millis(400);

/// For the store's own calls, or another program's lock, to be out of the way.
const RETRY_AFTER: Duration = Duration::from_millis(20);

/// The pause after a failure doubles up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// How long [`index_now`] waits while nothing moves.
const LONGEST_STALL: Duration = Duration::from_secs(60);

/// Passages that share a commit.
const BACKGROUND_BATCH: usize = 16;
const FOREGROUND_BATCH: usize = 64;

/// Keeps the store indexed while meaning is on, until the engine stops.
pub async fn index_in_background(engine: &Engine) {
    if engine.store.may_write() {
        engine.stopping.run_until_cancelled(keep_up(engine)).await;
    }
}

async fn keep_up(engine: &Engine) {
    let mut pause = LOOK_EVERY;
    loop {
        sleep(pause).await;
        pause = match catch_up(engine).await {
            Err(failure) if is_on() => {
                tracing::warn!(target: LOG_TARGET, "cannot index by meaning: {failure}");
                LONGEST_PAUSE.min(pause * 2)
            }
            _ => LOOK_EVERY,
        };
    }
}

/// It takes about half of one core, and a search waits for one passage at most.
async fn catch_up(engine: &Engine) -> Result<()> {
    if !is_on() || !look_up(engine, has_work).await? {
        return Ok(());
    }
    let Some(_lock) = IndexingLock::try_take(engine)? else { return Ok(()) };
    write(engine, vectors::claim).await?;
    while is_on() {
        let passages =
            look_up(engine, |connection| vectors::unembedded(connection, BACKGROUND_BATCH)).await?;
        let count = passages.len();
        if count == 0 {
            break;
        }
        let began = Instant::now();
        let mut vectors = Vec::new();
        for passage in &passages {
            vectors.extend(engine.embedder.embed([passage.text.as_str()]).await?);
        }
        let worked = began.elapsed();
        write(engine, move |connection| vectors::store(connection, &passages, &vectors)).await?;
        if count < BACKGROUND_BATCH {
            break;
        }
        sleep(worked).await;
    }
    Ok(())
}

fn has_work(connection: &Connection) -> Result<bool> {
    Ok(StoreState::read(connection)? == StoreState::NoModel
        || !vectors::unembedded(connection, 1)?.is_empty())
}

/// Indexes all that is waiting, on every core. If a server is doing that, this waits for it.
/// `report` is told now and then how many passages are left.
pub async fn index_now(engine: &Engine, report: impl Fn(u64)) -> Result<()> {
    engine.store.write(vectors::claim).await?;
    let _lock = wait_for_lock(engine, &report).await?;
    let mut left = waiting_passages(engine).await?.unwrap_or(0);
    loop {
        report(left);
        let passages =
            look_up(engine, |connection| vectors::unembedded(connection, FOREGROUND_BATCH)).await?;
        let count = passages.len();
        if count == 0 {
            return Ok(());
        }
        let vectors = engine.embedder.embed(passages.iter().map(|passage| passage.text.as_str())).await?;
        engine.store.write(move |connection| vectors::store(connection, &passages, &vectors)).await?;
        // What has been written since is not waited for, as it may never end.
        if count < FOREGROUND_BATCH {
            return Ok(());
        }
        left = left.saturating_sub(count as u64);
    }
}

async fn wait_for_lock(engine: &Engine, report: impl Fn(u64)) -> Result<IndexingLock> {
    let (mut left, mut last_moved) = (None, Instant::now());
    loop {
        if let Some(lock) = IndexingLock::try_take(engine)? {
            return Ok(lock);
        }
        let left_now = waiting_passages(engine).await?;
        if left_now != left {
            (left, last_moved) = (left_now, Instant::now());
            report(left.unwrap_or(0));
        } else if last_moved.elapsed() > LONGEST_STALL {
            fail!(
                Busy,
                "another process has taken on its indexing, and has done nothing for {} s; resume or stop that server",
                LONGEST_STALL.as_secs()
            );
        }
        sleep(LOOK_EVERY).await;
    }
}

/// Waits for a moment at which it delays no call.
async fn look_up<T>(engine: &Engine, work: impl Fn(&Connection) -> Result<T>) -> Result<T> {
    loop {
        match engine.store.look_up_if_idle(&work) {
            Some(outcome) => return outcome,
            None => sleep(RETRY_AFTER).await,
        }
    }
}

/// Tries until no other program holds the lock.
async fn write(
    engine: &Engine,
    work: impl Fn(&Connection) -> Result<()> + Clone + Send + 'static,
) -> Result<()> {
    loop {
        match engine.store.write_in_background(work.clone()).await {
            Err(failure) if failure.kind == Kind::Busy => sleep(RETRY_AFTER).await,
            outcome => return outcome,
        }
    }
}
