//! Where the server listens, and by which names it may be reached.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use axum::http::Uri;

use crate::failure::{Result, fail};

pub struct Address {
    pub socket: SocketAddr,
    pub needs_key: bool,
    /// From `--allow-host`, as `name` or `name:port`.
    authorities: Vec<String>,
}

impl Address {
    pub fn resolve(address: &str, no_auth: bool, allowed_hosts: &[String]) -> Result<Self> {
        let port_alone =
            address.trim_start_matches(':').parse::<u16>().ok().map(|port| format!("127.0.0.1:{port}"));
        let sockets = port_alone.as_deref().unwrap_or(address).to_socket_addrs().into_iter().flatten();
        let Some(socket) = sockets.min_by_key(SocketAddr::is_ipv6) else {
            fail!("--http takes an address and a port, such as 127.0.0.1:8080, not {address:?}");
        };
        if no_auth && !socket.ip().is_loopback() {
            fail!(
                "--no-auth is only for a loopback address, and {socket} is not one; use 127.0.0.1, or make a key"
            );
        }
        if allowed_hosts.is_empty() && !socket.ip().is_loopback() {
            fail!(
                "{socket} is not a loopback address; give --allow-host with the name that clients use, and put a TLS proxy in front"
            );
        }
        let authority = |name: &String| match name
            .trim()
            .parse::<Uri>()
            .ok()
            .and_then(|uri| uri.into_parts().authority)
        {
            Some(authority) if !name.contains('*') => Ok(authority.as_str().to_lowercase()),
            _ => fail!("--allow-host takes one host name, such as kv.example.com, not {name:?}"),
        };
        Ok(Self {
            socket,
            needs_key: !no_auth,
            authorities: allowed_hosts.iter().map(authority).collect::<Result<_>>()?,
        })
    }

    /// Whether a Host or Origin header names this server, at any port.
    pub fn allows(&self, header: &str) -> bool {
        host_of(header).is_some_and(|host| {
            is_loopback(&host) || self.authorities.iter().any(|it| host_of(it).as_ref() == Some(&host))
        })
    }

    pub fn public_url(&self) -> String {
        url_at(&self.authorities.first().cloned().unwrap_or_else(|| self.socket.to_string()))
    }
}

/// Beyond this machine there is a TLS proxy in front.
pub fn url_at(authority: &str) -> String {
    format!(
        "{}://{authority}/mcp",
        if host_of(authority).is_some_and(|host| is_loopback(&host)) { "http" } else { "https" }
    )
}

fn host_of(text: &str) -> Option<String> {
    Some(text.parse::<Uri>().ok().filter(|_| !text.contains('@'))?.host()?.to_lowercase())
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
