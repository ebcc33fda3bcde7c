//! The options, resolved: paths are absolute, and mistakes are found before anything is created.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::cli::Options;
use crate::extensions::Extensions;
use crate::failure::{Result, fail};
use crate::http::Address;
use crate::model::Model;
use crate::store::Location;
use crate::{paths, query};

pub struct Settings {
    pub databases: Vec<Database>,
    pub store: Location,
    pub read_only: bool,
    pub extensions: Extensions,
    pub timeout: Duration,
    pub max_bytes: usize,
    pub model: Option<Model>,
    pub http: Option<Address>,
    /// The keys file, unless nothing has named or needs one.
    pub keys: Option<PathBuf>,
    /// `SQLITE_KV_API_KEY`, on stdio.
    pub own_key: Option<String>,
}

#[derive(Clone)]
pub struct Database {
    pub name: String,
    pub path: PathBuf,
}

impl Settings {
    pub fn needs_key(&self) -> bool {
        self.http.as_ref().map_or(self.own_key.is_some(), |address| address.needs_key)
    }

    pub fn resolve(options: &Options) -> Result<Self> {
        let (store, store_is_read_only) = Location::parse(options.db.as_deref())?;
        let http = options
            .http
            .as_ref()
            .map(|address| Address::resolve(address, options.no_auth, &options.allow_host))
            .transpose()?;
        if http.is_none() && (options.no_auth || !options.allow_host.is_empty()) {
            fail!("--no-auth and --allow-host go with --http; add that, or leave them out");
        }
        let own_key = std::env::var_os("SQLITE_KV_API_KEY")
            .filter(|_| http.is_none())
            .map(|key| key.to_string_lossy().into());
        let uses_keys = http.is_some() || own_key.is_some() || options.keys.is_some();
        Ok(Self {
            keys: uses_keys.then(|| keys_file(options.keys.as_deref())).transpose()?,
            http,
            own_key,
            databases: databases(&options.databases)?,
            store,
            read_only: options.read_only || store_is_read_only,
            extensions: Extensions {
                kv: options.extension.as_ref().map(paths::resolve).transpose()?,
                others: options.load.iter().map(paths::resolve).collect::<Result<_>>()?,
            },
            timeout: Duration::from_secs_f64(options.timeout),
            max_bytes: options.max_bytes as usize,
            model: options
                .model_url
                .as_ref()
                .zip(options.model.as_ref())
                .map(|(url, name)| Model::new(url, name))
                .transpose()?,
        })
    }
}

pub fn keys_file(given: Option<&Path>) -> Result<PathBuf> {
    given.map_or_else(|| paths::in_data_folder("keys.json"), paths::resolve)
}

fn databases(arguments: &[String]) -> Result<Vec<Database>> {
    let mut databases: Vec<Database> = Vec::new();
    for argument in arguments {
        if matches!(argument.as_str(), "keys" | "config") && !Path::new(argument).exists() {
            fail!("put `{argument}` first, and its options after it");
        }
        let named = argument.split_once('=').filter(|(name, _)| {
            !name.is_empty() && !name.contains(['/', '\\', ':']) && !Path::new(argument).exists()
        });
        let given = named.map_or(argument.as_str(), |(_, path)| path);
        let path = match given.starts_with("file:").then(|| Location::parse(Some(given))).transpose()? {
            Some((Location::Given(path), _)) => path,
            _ => paths::resolve(given)?,
        };
        query::check_file(&path)?;
        let name = named
            .map_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy(), |(name, _)| name.into());
        if databases.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&name)) {
            fail!("two databases are named {name:?}; name one yourself, as in other={}", path.display());
        }
        databases.push(Database { name: name.into_owned(), path });
    }
    Ok(databases)
}
