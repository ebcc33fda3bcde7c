//! A caller's SQL, on the store.

use super::given;
use crate::call::Call;
use crate::cursor::PageRequest;
use crate::failure::Result;
use crate::query::{Page, Params, Query, Task};

pub async fn query_store(
    call: &Call<'_>,
    sql: &str,
    params: Option<Params>,
    page: PageRequest,
) -> Result<Page> {
    let task = Task::Rows(Query { sql: given::sql(sql)?, params, page });
    Ok(call.query(&call.engine.store_as_database(), task, call.budget()).await?.answer)
}
