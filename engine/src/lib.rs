//! Everything that sqlite-kv can do, each as one typed function for the MCP server, the command line and the web page.
//!
//! ```text
//! let engine = Engine::start(options)?;
//! let entry = memory::get(&Call::new(&engine, Sender::Alone(&order)), "deploy/day".into()).await?;
//! ```
//!
//! Each module uses only those below it:
//!
//! | Modules                             | Job                                                                       |
//! |-------------------------------------|---------------------------------------------------------------------------|
//! | `recall`                            | What a model is shown without asking: the brief, and notes for a prompt   |
//! | `transfer`, `memory`, `databases`   | The other operations. Each takes a [`Call`].                              |
//! | `meaning`                           | Computes the vectors of the store's passages, and of searches             |
//! | `lessons`, `sources`                | What the store teaches about databases; which databases a caller may use  |
//! | `call`                              | The one way to the store and the workers: order, deadline and scope       |
//! | `runtime`                           | The [`Engine`], and the limits on how much runs at once                   |
//! | `copies`, `served`                  | The copies of data files; which databases and files a server has now      |
//! | `project`, `owners`                 | The project's folder; which project or file each name belongs to          |
//! | `model`, `embedding`                | The chat model that writes SQL; the local model that makes vectors        |
//! | `store`, `workers`                  | Our own SQL on the store; callers' SQL in other processes                 |
//! | `base`                              | Limits, paths and HTTP                                                    |

mod base;
mod call;
mod copies;
pub mod databases;
pub mod embedding;
pub mod lessons;
pub mod meaning;
#[macro_use]
pub mod memory;
mod model;
mod owners;
mod project;
pub mod recall;
mod runtime;
mod served;
mod sources;
mod store;
pub mod transfer;
mod workers;

pub use analysis::{Report, budget, text};
pub use base::web::is_loopback;
pub use base::{LOG_TARGET, limits, paths};
pub use call::{Call, Order, Progress, ReplyRoom, Sender};
pub use copies::remove_outdated_copies;
pub use model::ModelOptions;
pub use project::{Project, USER_FOLDER};
pub use runtime::{Engine, Options, Turns};
pub use served::Database;
pub use store::{Features, Location, StoreOptions};
pub use worker::cell::Cell;
pub use worker::cursor::PageRequest;
pub use worker::extensions::Extensions;
pub use worker::restrictions::Restrictions;
pub use worker::scope::Scope;
pub use worker::{Context, Failure, Kind, Params, Result, fail, failure, run_worker};
