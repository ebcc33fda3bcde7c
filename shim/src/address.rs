//! Where the server listens, and by which names it may be reached.

use std::net::{SocketAddr, ToSocketAddrs};

use axum::http::Uri;
use engine::{Result, fail, is_loopback};

#[derive(Clone)]
pub struct Address {
    pub socket: SocketAddr,
    /// From `--allow-host`, as `name` or `name:port`.
    authorities: Vec<String>,
}

impl Address {
    pub fn resolve(address: &str, no_auth: bool, allowed_hosts: &[String]) -> Result<Self> {
        let port_alone =
            address.trim_start_matches(':').parse::<u16>().ok().map(|port| format!("127.0.0.1:{port}"));
        let sockets = port_alone.as_deref().unwrap_or(address).to_socket_addrs().into_iter().flatten();
        let Some(socket) = sockets.min_by_key(SocketAddr::is_ipv6) else {
            fail!(Invalid, "--http takes an address and a port, such as 127.0.0.1:8080, not {address:?}");
        };
        if no_auth && !socket.ip().is_loopback() {
            fail!(
                Invalid,
                "--no-auth is only for a loopback address, and {socket} is not one; use 127.0.0.1, or make a key"
            );
        }
        if allowed_hosts.is_empty() && !socket.ip().is_loopback() {
            fail!(
                Invalid,
                "{socket} is not a loopback address; give --allow-host with the name that clients use, and put a TLS proxy in front"
            );
        }
        let authorities = allowed_hosts.iter().map(|name| authority_of(name)).collect::<Result<_>>()?;
        Ok(Self { socket, authorities })
    }

    /// Whether a Host or Origin header names this server, at any port.
    pub fn allows(&self, header: &str) -> bool {
        host_of(header).is_some_and(|host| {
            is_loopback(&host)
                || self.authorities.iter().any(|allowed| host_of(allowed).as_ref() == Some(&host))
        })
    }

    pub fn public_url(&self) -> String {
        url_at(&self.authorities.first().cloned().unwrap_or_else(|| self.socket.to_string()))
    }
}

/// Beyond this machine there is a TLS proxy in front.
pub fn url_at(authority: &str) -> String {
    let is_local = host_of(authority).is_some_and(|host| is_loopback(&host));
    let scheme = if is_local { "http" } else { "https" };
    format!("{scheme}://{authority}/mcp")
}

fn authority_of(allowed_host: &str) -> Result<String> {
    match allowed_host.trim().parse::<Uri>().map(|uri| uri.into_parts().authority) {
        Ok(Some(authority)) if !allowed_host.contains('*') => Ok(authority.as_str().to_lowercase()),
        _ => fail!(Invalid, "--allow-host takes one host name, such as kv.example.com, not {allowed_host:?}"),
    }
}

fn host_of(text: &str) -> Option<String> {
    // No browser or client sends a user name here, and one could pass for the host.
    if text.contains('@') {
        return None;
    }
    Some(text.parse::<Uri>().ok()?.host()?.to_lowercase())
}
