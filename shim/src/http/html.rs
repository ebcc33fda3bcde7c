//! What the set-up page and the memory page share: the HTML document, and the security headers that allow only our
//! own script and style.

use std::sync::OnceLock;

use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use axum::http::{HeaderName, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

const BASE_STYLE: &str = include_str!("base.css");

const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E\
    %3Crect width='16' height='16' rx='4' fill='%230b6b5d'/%3E\
    %3Cpath d='M4 5h8M4 8h8M4 11h5' stroke='white' stroke-width='1.4' stroke-linecap='round'/%3E%3C/svg%3E";

/// A page's own style and script.
pub struct PageAssets {
    style: &'static str,
    script: &'static str,
    policy: OnceLock<String>,
}

impl PageAssets {
    pub const fn new(style: &'static str, script: &'static str) -> Self {
        Self { style, script, policy: OnceLock::new() }
    }

    pub fn respond(&self, status: StatusCode, title: &str, body: Markup) -> Response {
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) }
                    link rel="icon" href=(ICON);
                    style { (PreEscaped(BASE_STYLE)) }
                    style { (PreEscaped(self.style)) }
                }
                body { (body) script { (PreEscaped(self.script)) } }
            }
        };
        let headers = [
            (CONTENT_SECURITY_POLICY, self.policy()),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (X_FRAME_OPTIONS, "DENY"),
            (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
            // This sends no path to other sites. `no-referrer` would also blank the Origin of our own forms.
            (REFERRER_POLICY, "strict-origin"),
            (CACHE_CONTROL, "no-store"),
        ];
        (status, headers, Html(document.into_string())).into_response()
    }

    fn policy(&self) -> &str {
        self.policy.get_or_init(|| {
            let [base, style, script] = [BASE_STYLE, self.style, self.script]
                .map(|source| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(source))));
            format!(
                "default-src 'none'; img-src data:; style-src {base} {style}; script-src {script}; \
                 connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
            )
        })
    }
}
