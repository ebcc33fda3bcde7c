//! A request's databases on one guarded connection.

use std::collections::HashSet;
use std::ffi::CString;

use analysis::allow_probes;
use analysis::sql_text::identifier;
use rusqlite::{Connection, ffi, params_from_iter};

use super::open_file::{Needs, OpenFile};
use crate::failure::{Context, Result};
use crate::query::protocol::{Request, Source};
use crate::query::{collations, mentions};
use crate::scope::Scope;
use crate::{fail, failure};

pub struct Opened {
    sources: Vec<Source>,
    /// One for each source. The others are attached to the first's connection, which is dropped first.
    files: Vec<OpenFile>,
    /// SQLite keeps a pointer to this, so it is dropped after the connection.
    main_name: Option<CString>,
    /// The tables, in lower case, that a bare name would find in an attached database.
    within_bare_reach: HashSet<String>,
}

pub enum Opening {
    Done(Opened),
    /// The file at this place changed meanwhile.
    Changed(usize),
}

impl Opened {
    pub fn open(request: &Request, needs: impl Fn(usize) -> Needs) -> Result<Opening> {
        let mut files = Vec::new();
        for (place, Source { path, .. }) in request.sources.iter().enumerate() {
            let opened = OpenFile::open(path, &request.extensions, needs(place));
            match opened.context(format_args!("cannot read the database {}", path.display()))? {
                Some(file) => files.push(file),
                None => return Ok(Opening::Changed(place)),
            }
        }
        let sources = request.sources.clone();
        let mut opened = Self { sources, files, main_name: None, within_bare_reach: HashSet::new() };
        match opened.prepare(request) {
            Ok(()) => Ok(Opening::Done(opened)),
            // Half of a write can look like any error.
            Err(failure) => opened.first_changed()?.map(Opening::Changed).ok_or(failure),
        }
    }

    pub fn connection(&self) -> &Connection {
        &self.files[0].connection
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    pub fn files(&self) -> &[OpenFile] {
        &self.files
    }

    /// The place of a file of which more than one state may have been read.
    pub fn first_changed(&self) -> Result<Option<usize>> {
        for (place, file) in self.files.iter().enumerate() {
            if file.has_changed()? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    pub fn may_be_kept(&self) -> bool {
        self.files.iter().all(OpenFile::may_be_kept)
    }

    /// Whether it is fit for a later request.
    pub fn serves(&self, request: &Request) -> bool {
        let sql = request.task.sql().unwrap_or_default();
        self.sources == request.sources
            && self.files.iter().zip(&self.sources).all(|(file, source)| file.is_at(&source.path))
            && (self.within_bare_reach.is_empty()
                || self.within_bare_reach.is_disjoint(&mentions::words(sql)))
    }

    fn prepare(&mut self, request: &Request) -> Result<()> {
        if let Some(name) = self.sources[0].schema.clone() {
            self.name_main(&name)?;
        }
        if self.files.len() > 1 {
            self.attach_the_others()?;
            self.block_bare_names(request.task.sql().unwrap_or_default())?;
        }
        if let Some(scope) = &request.restrictions.scope {
            self.keep_to(scope)?;
        }
        let connection = &mut self.files[0].connection;
        allow_probes(connection)?;
        connection.query_one("SELECT kv_readonly()", [], |_| Ok(()))?;
        Ok(())
    }

    /// `kv_scope` also refuses what measures a file, such as `dbstat`, for which only a store gives a reason.
    fn keep_to(&self, scope: &Scope) -> Result<()> {
        let attached = self.sources[1..].iter().filter_map(|source| source.schema.as_deref());
        let mut has_store = false;
        for schema in attached.chain(["main"]) {
            let find = format!("SELECT 1 FROM {}.sqlite_master WHERE name = 'kv_meta'", identifier(schema));
            has_store |= self.connection().prepare(&find)?.exists([])?;
        }
        // A store may yet be created, and the guard lets no SQL lift `kv_within`.
        let narrow = scope.call_of(if has_store { "kv_scope" } else { "kv_within" });
        Ok(self.connection().query_one(&narrow, params_from_iter(scope.folders()), |_| Ok(()))?)
    }

    /// SQL may still call it `main` too.
    #[allow(unsafe_code)]
    fn name_main(&mut self, name: &str) -> Result<()> {
        let name = CString::new(name).map_err(rusqlite::Error::from)?;
        // SAFETY: the handle is open, this option takes one C string, and `self` keeps that until after the close.
        unsafe {
            ffi::sqlite3_db_config(self.connection().handle(), ffi::SQLITE_DBCONFIG_MAINDBNAME, name.as_ptr())
        };
        self.main_name = Some(name);
        Ok(())
    }

    fn attach_the_others(&mut self) -> Result<()> {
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

    /// SQLite looks for a bare name in `temp`, in `main` and then in what is attached. A view in `temp` ends that
    /// search with an error, so that a name never silently means another database's table.
    fn block_bare_names(&mut self, sql: &str) -> Result<()> {
        let connection = self.connection();
        let tables_of = |schema: &str| -> HashSet<String> {
            mentions::tables(connection, schema).iter().map(|name| name.to_ascii_lowercase()).collect()
        };
        let (own, words) = (tables_of("main"), mentions::words(sql));
        let attached = self.sources[1..].iter().filter_map(|source| source.schema.as_deref());
        let foreign = attached.flat_map(tables_of).filter(|name| !own.contains(name));
        let (mentioned, others): (HashSet<_>, _) = foreign.partition(|name| words.contains(name));
        for name in mentioned {
            if name.starts_with("sqlite_") {
                // No view can have such a name.
                fail!(
                    Refused,
                    "{name} cannot be read beside another database; give its database, and query it alone"
                );
            }
            connection.execute_batch(&format!(
                "CREATE TEMP VIEW {0} AS SELECT * FROM main.{0}",
                identifier(&name)
            ))?;
        }
        self.within_bare_reach = others;
        Ok(())
    }
}
