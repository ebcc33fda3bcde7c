//! Overwrites what is erased, whatever the host's own `secure_delete` setting.

use sqlite3ext_sys::SQLITE_AUTH;

use super::Storage;
use crate::error::Result;
use crate::ffi::Statement;

const OFF: i64 = 0;
const ON: i64 = 1;

impl Storage {
    /// Runs `work` with `secure_delete` on, and then puts the host's setting back.
    pub fn with_secure_delete<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let before = match self.secure_delete("PRAGMA main.secure_delete") {
            Ok(ON) => return work(),
            // The host's own authorizer may deny the pragma. Its setting then stands.
            Err(error) if error.is(SQLITE_AUTH) => return work(),
            before => before?,
        };
        match self.secure_delete("PRAGMA main.secure_delete = ON") {
            Err(error) if error.is(SQLITE_AUTH) => return work(),
            turned_on => turned_on?,
        };
        let result = work();
        let restore = if before == OFF {
            "PRAGMA main.secure_delete = OFF"
        } else {
            "PRAGMA main.secure_delete = FAST"
        };
        // The work may have been committed, so this must not fail it. An interrupt leaves the setting on.
        let _ = self.secure_delete(restore);
        result
    }

    /// Gives the setting. SQLite carries this pragma out while it compiles it, so it is never cached.
    fn secure_delete(&self, pragma: &str) -> Result<i64> {
        let mut statement = Statement::prepare(self.connection, pragma)?;
        statement.step()?;
        Ok(statement.column(0).integer())
    }
}
