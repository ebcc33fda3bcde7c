//! Joins a request's databases on one connection, and turns on the guard: step 5 of the list in the parent module.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use analysis::allow_probes;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, params_from_iter};

use super::collations;
use super::file::SourceFile;
use super::retries::Retries;
use crate::base::lessons::withhold_lessons;
use crate::base::restrictions::Restrictions;
use crate::base::source::Source;
use crate::base::{Context, Result, limits};
use crate::hiding::{HidingPlan, PlanCache};
use crate::protocol::{Request, Target};
use crate::sqlite::schema;
use crate::{fail, failure, ffi};

pub struct GuardedConnection {
    pub sources: Vec<Source>,
    released: BTreeSet<String>,
    /// One for each source. The others are attached to the first one's connection, which is dropped first.
    pub files: Vec<SourceFile>,
    /// The tables, in lower case, that a bare name would still find in an attached database. SQL that mentions one
    /// needs a new connection.
    unblocked_names: HashSet<String>,
}

pub enum Opening {
    Done(GuardedConnection),
    /// The source with this index changed meanwhile.
    Changed(usize),
}

impl GuardedConnection {
    pub fn open(request: &Request, plans: &mut PlanCache, retries: &Retries) -> Result<Opening> {
        let Target { sources, released, extensions, .. } = &request.target;
        let is_hiding = sources.iter().any(|source| !source.hidden.is_empty());
        let mut files = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let plan = |file: &Connection| is_hiding.then(|| plans.plan(file, source)).transpose();
            let strategy = retries.strategy(index);
            let file = SourceFile::open(&source.path, extensions, strategy, retries.needs_stand_ins, plan);
            match file.context(format_args!("cannot read the database {}", source.path.display()))? {
                Some(file) => files.push(file),
                None => return Ok(Opening::Changed(index)),
            }
        }
        let mut connection = Self {
            sources: sources.clone(),
            released: released.clone(),
            files,
            unblocked_names: HashSet::new(),
        };
        match connection.prepare(request) {
            Ok(()) => Ok(Opening::Done(connection)),
            // A half-written file can cause any error, so report an error only if the files are unchanged.
            Err(failure) => connection.first_changed()?.map(Opening::Changed).ok_or(failure),
        }
    }

    pub fn sqlite(&self) -> &Connection {
        &self.files[0].connection
    }

    /// The index of the first source that may have changed while it was read.
    pub fn first_changed(&self) -> Result<Option<usize>> {
        for (index, file) in self.files.iter().enumerate() {
            if file.has_changed()? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// One plan for each file, or no plans if nothing is hidden.
    pub fn plans(&self) -> Vec<&HidingPlan> {
        let plans: Vec<&HidingPlan> = self.files.iter().filter_map(|file| file.plan.as_ref()).collect();
        if plans.iter().any(|plan| plan.hides_something) { plans } else { Vec::new() }
    }

    /// How long the connection may stay open to wait for another request.
    pub fn idle_time(&self) -> Duration {
        self.files.iter().map(SourceFile::idle_time).min().unwrap_or_default()
    }

    pub fn release_locks(&mut self) {
        self.files.iter_mut().for_each(SourceFile::release_lock);
    }

    /// Gets ready for another request. Returns false if that request needs a new connection.
    pub fn resume_for(&mut self, request: &Request) -> bool {
        let sql = request.task.sql().unwrap_or_default();
        self.sources == request.target.sources
            && self.released == request.target.released
            && self.files.iter_mut().zip(&self.sources).all(|(file, source)| file.resume(&source.path))
            && (self.unblocked_names.is_empty() || self.unblocked_names.is_disjoint(&schema::words(sql)))
    }

    fn prepare(&mut self, request: &Request) -> Result<()> {
        if let Some(name) = &self.sources[0].schema {
            ffi::rename_main(self.sqlite(), name)?;
        }
        if self.files[0].plan.is_some() {
            // Otherwise SQLite could recompile a statement for its parameters, after hiding has checked its bytecode.
            self.sqlite().set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        }
        if self.files.len() > 1 {
            self.attach_others()?;
            self.block_bare_names(request.task.sql().unwrap_or_default())?;
        }
        for schema in self.sources.iter().map(Source::schema_in_sql) {
            self.sqlite()
                .execute_batch(&format!("PRAGMA {schema}.cache_size = -{}", limits::PAGE_CACHE >> 10))?;
        }
        if !request.target.restrictions.is_empty() {
            self.restrict(&request.target.restrictions)?;
        }
        let connection = &mut self.files[0].connection;
        allow_probes(connection)?;
        connection.query_one("SELECT kv_readonly()", [], |_| Ok(()))?;
        Ok(())
    }

    /// Withholds lessons and applies the scope. `kv_scope` also refuses tables such as `dbstat`, which show sizes, so
    /// it is used only if there is a store to protect.
    fn restrict(&self, restrictions: &Restrictions) -> Result<()> {
        let mut has_store = false;
        for schema in self.sources.iter().map(Source::schema_in_sql) {
            let find = format!("SELECT 1 FROM {schema}.sqlite_master WHERE name = 'kv_meta'");
            has_store |= self.sqlite().prepare(&find)?.exists([])?;
        }
        if has_store && restrictions.withholds_lessons() {
            withhold_lessons(self.sqlite(), &self.released)?;
        }
        let Some(scope) = &restrictions.scope else { return Ok(()) };
        // With no store, still apply the scope, in case one is created. The guard lets no SQL lift `kv_within`.
        let narrow = scope.sql_calling(if has_store { "kv_scope" } else { "kv_within" });
        Ok(self.sqlite().query_one(&narrow, params_from_iter(scope.folders()), |_| Ok(()))?)
    }

    fn attach_others(&mut self) -> Result<()> {
        let (main, others) = self.files.split_first_mut().expect("a request has a database");
        for (file, source) in others.iter().zip(&self.sources[1..]) {
            let schema = source.schema.as_deref().expect("only a database that is named is attached");
            for (collation, &stand_in) in &file.stand_ins {
                if *main.stand_ins.entry(collation.clone()).or_insert(stand_in) != stand_in {
                    fail!(
                        Refused,
                        "these databases need different stand-ins for the collation {collation}; query them one at \
                         a time, or start the server with --load LIBRARY, for a library that has it"
                    );
                }
                collations::define(&main.connection, collation, stand_in)?;
            }
            file.attach_to(&mut main.connection, schema).map_err(|cause| {
                failure!(
                    Refused,
                    "cannot join {schema}: {cause}; give it as the database, and query it alone"
                )
            })?;
        }
        Ok(())
    }

    /// Blocks only the names that the SQL mentions. A view for every table would take longer than most queries.
    fn block_bare_names(&mut self, sql: &str) -> Result<()> {
        let words = schema::words(sql);
        let attached = schema::attached_only_tables(self.sqlite())?.into_iter();
        let (mentioned, others): (HashSet<_>, _) = attached.partition(|name| words.contains(name));
        for name in mentioned {
            // SQLite allows no view with such a name, so the name cannot be blocked.
            if name.starts_with("sqlite_") {
                fail!(
                    Refused,
                    "{name} cannot be read beside another database; give its database, and query it alone"
                );
            }
            schema::block_bare_name(self.sqlite(), &name)?;
        }
        self.unblocked_names = others;
        Ok(())
    }
}
