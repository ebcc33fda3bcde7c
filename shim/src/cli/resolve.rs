//! Turns the options into settings: paths become absolute, and mistakes are found before anything is created.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use engine::{
    Database, Extensions, Location, ModelOptions, Project, Restrictions, Result, StoreOptions, fail, paths,
};

use super::arguments::{DEFAULT_MAX_BYTES, DEFAULT_TIMEOUT, Options};
use crate::access::Keyring;
use crate::address::Address;
use crate::server::{Settings, Transport};

pub fn settings(options: &Options) -> Result<Settings> {
    let transport = transport(options)?;
    let needs_key = match &transport {
        Transport::Stdio { key } => key.is_some(),
        Transport::Http(_) => !options.no_auth,
    };
    let keys_file = if needs_key { Some(keys_file(options.keys.as_deref())?) } else { None };
    let mut store = store_named(options.db.as_deref())?;
    store.read_only |= options.read_only;
    let engine = engine::Options {
        store,
        databases: databases(&options.databases)?.into(),
        save_to: options.save_to.as_deref().map(folder_to_save_in).transpose()?,
        keys_file: self::keys_file(options.keys.as_deref()).ok(),
        is_serving: true,
        extensions: Extensions {
            kv: options.extension.as_ref().map(paths::resolve).transpose()?,
            others: options.load.iter().map(paths::resolve).collect::<Result<_>>()?,
        },
        timeout: Duration::from_secs_f64(options.timeout),
        max_bytes: options.max_bytes as usize,
        model: model(options)?,
        restrictions: Restrictions::new(&options.prefix, &[], &options.hide)?,
        project: if matches!(transport, Transport::Stdio { .. }) { current_project() } else { None },
    };
    Ok(Settings { engine, transport, keys_file })
}

fn folder_to_save_in(given: &Path) -> Result<PathBuf> {
    let folder = paths::resolve(given)?;
    if folder.is_file() {
        fail!(Invalid, "--save-to {} is a file; give a folder", folder.display());
    }
    Ok(folder)
}

pub fn keys_file(given: Option<&Path>) -> Result<PathBuf> {
    match given {
        Some(path) => paths::resolve(path),
        None => paths::in_data_folder("keys.json"),
    }
}

fn transport(options: &Options) -> Result<Transport> {
    if let Some(address) = &options.http {
        return Address::resolve(address, options.no_auth, &options.allow_host).map(Transport::Http);
    }
    if options.no_auth || !options.allow_host.is_empty() {
        fail!(Invalid, "--no-auth and --allow-host go with --http; add that, or leave them out");
    }
    Ok(Transport::Stdio { key: stdio_key(options.keys.as_deref())? })
}

/// Clients pass on their whole environment, which may hold a shared server's key. If no keys file exists, the
/// variable cannot be meant for this server, so it is ignored.
fn stdio_key(given_keys_file: Option<&Path>) -> Result<Option<String>> {
    let Some(key) = std::env::var_os("SQLITE_KV_API_KEY") else { return Ok(None) };
    if given_keys_file.is_none() && matches!(keys_file(None)?.try_exists(), Ok(false)) {
        return Ok(None);
    }
    Ok(Some(key.to_string_lossy().into()))
}

/// What the key in the environment would keep from a server on stdio.
pub fn restrictions_of_key() -> Result<Restrictions> {
    let given = std::env::var_os("SQLITE_KV_KEYS").filter(|path| !path.is_empty()).map(PathBuf::from);
    let Some(key) = stdio_key(given.as_deref())? else { return Ok(Restrictions::default()) };
    Ok(Keyring::new(keys_file(given.as_deref())?).stdio_caller(&key)?.key.restrictions.clone())
}

pub fn project(working_folder: &Path) -> Result<Option<Project>> {
    let name = std::env::var("SQLITE_KV_PROJECT").ok().filter(|name| !name.is_empty());
    Project::find(working_folder, name.as_deref())
}

/// For the server and the owner's commands, which still work if the project cannot be found.
pub fn current_project() -> Option<Arc<Project>> {
    let found = project(Path::new(".")).inspect_err(super::report);
    found.ok()?.map(Arc::new)
}

pub fn store_named(given: Option<&str>) -> Result<StoreOptions> {
    match given {
        Some(argument) => StoreOptions::parse(argument),
        None => StoreOptions::in_data_folder(),
    }
}

/// For a command that works on the store alone.
pub fn options_for_store_only(store: StoreOptions) -> engine::Options {
    engine::Options {
        store,
        databases: [].into(),
        save_to: None,
        keys_file: None,
        is_serving: false,
        extensions: Extensions::default(),
        timeout: Duration::from_secs_f64(DEFAULT_TIMEOUT),
        max_bytes: DEFAULT_MAX_BYTES as usize,
        model: None,
        restrictions: Restrictions::default(),
        project: None,
    }
}

/// There is effectively no deadline, since the user can press Ctrl-C. A person can also page through far more than a
/// model has room for.
pub fn options_for_a_person(store: StoreOptions) -> engine::Options {
    engine::Options {
        timeout: Duration::from_secs(86_400),
        max_bytes: 8_000_000,
        ..options_for_store_only(store)
    }
}

fn model(options: &Options) -> Result<Option<ModelOptions>> {
    let (Some(url), Some(name)) = (&options.model_url, &options.model) else { return Ok(None) };
    ModelOptions::new(url, name, &std::env::var("SQLITE_KV_MODEL_KEY").unwrap_or_default()).map(Some)
}

pub fn databases(arguments: &[String]) -> Result<Vec<Database>> {
    let mut databases: Vec<Database> = Vec::new();
    for argument in arguments {
        let database = database(argument)?;
        let Database { name, path, .. } = &database;
        if databases.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(name)) {
            let path = path.display();
            fail!(Invalid, "two databases are named {name:?}; name one yourself, as in other={path}");
        }
        databases.push(database);
    }
    Ok(databases)
}

/// `[NAME=]DATABASE`
fn database(argument: &str) -> Result<Database> {
    let is_a_file = Path::new(argument).exists();
    let (name, path) = match argument.split_once('=') {
        Some((name, path)) if !is_a_file && !name.is_empty() && !name.contains(['/', '\\', ':']) => {
            (Some(name), path)
        }
        _ => (None, argument),
    };
    Ok(Database::new(name, database_path(path)?))
}

fn database_path(given: &str) -> Result<PathBuf> {
    if given.starts_with("file:")
        && let Location::Given(path) = StoreOptions::parse(given)?.location
    {
        return Ok(path);
    }
    paths::resolve(given)
}
