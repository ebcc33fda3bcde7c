//! A caller's SQL, on the store.

use schemars::JsonSchema;
use serde::Serialize;

use super::given;
use crate::call::Call;
use crate::cursor::PageRequest;
use crate::failure::Result;
use crate::query::{Checked, Page, Params, Query, Task};

#[derive(Serialize, JsonSchema, Default)]
pub struct StoreRows {
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub page: Page,
}

pub async fn query_store(
    call: &Call<'_>,
    sql: &str,
    params: Option<Params>,
    page: PageRequest,
) -> Result<StoreRows> {
    let task = Task::Rows(Query { sql: given::sql(sql)?, params, page });
    let mut budget = call.budget();
    budget.spend(&StoreRows::default());
    let Checked { answer, warnings } = call.query(&call.engine.store_as_database(), task, budget).await?;
    Ok(StoreRows { warnings, page: answer })
}
