//! What the doors of a running server share.

use engine::{Engine, Order, Result, Turns};

use crate::access::{Caller, Keyring};
use crate::settings::{Settings, Transport};

pub struct Server {
    pub engine: Engine,
    pub transport: Transport,
    /// `None` when callers need no key.
    pub keyring: Option<Keyring>,
    /// Of the calls on stdio.
    pub order: Order,
    /// Of the callers over HTTP, when they need no key.
    pub turns_without_key: Turns,
}

impl Server {
    pub fn start(settings: Settings) -> Result<Self> {
        let keyring = settings.keys_file.map(Keyring::new);
        // A wrong key is reported before the store is created.
        if let (Some(keyring), Transport::Stdio { key: Some(key) }) = (&keyring, &settings.transport) {
            keyring.stdio_caller(key)?;
        }
        Ok(Self {
            engine: Engine::start(settings.engine)?,
            transport: settings.transport,
            keyring,
            order: Order::default(),
            turns_without_key: Turns::of_all_callers(),
        })
    }

    /// `caller` is `None` where no key is needed.
    pub fn may_write(&self, caller: Option<&Caller>) -> bool {
        !self.engine.options.store.read_only && caller.is_none_or(Caller::may_write)
    }
}
