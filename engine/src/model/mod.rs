//! The one outgoing call: a chat completion from the endpoint that `--model-url` names.

mod conversation;

pub use conversation::Conversation;

use std::sync::OnceLock;

use analysis::text::shortened;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, StatusCode, Url, redirect};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::failure::{Failure, Result};
use crate::host::is_loopback;
use crate::{fail, failure, limits};

#[derive(Clone)]
pub struct ModelOptions {
    url: Url,
    name: String,
    key: Option<String>,
}

impl ModelOptions {
    /// `url` is the endpoint's base, such as `https://HOST/v1`. A blank key is none.
    pub fn new(url: &str, name: &str, key: &str) -> Result<Self> {
        let mut url = match Url::parse(url) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => fail!(
                Invalid,
                "--model-url must start with http:// or https://, as in http://127.0.0.1:11434/v1"
            ),
        };
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        url.set_path(&format!("{base}/chat/completions"));
        let key = key.trim();
        Ok(Self { url, name: name.into(), key: (!key.is_empty()).then(|| key.into()) })
    }
}

pub struct Model {
    options: ModelOptions,
    /// Made on first use, since loading the system's certificates would slow every start.
    client: OnceLock<Result<Client>>,
}

struct Answered {
    status: StatusCode,
    /// Seconds, from Retry-After.
    wait: Option<u64>,
    reply: Value,
}

impl Model {
    pub fn new(options: ModelOptions) -> Self {
        Self { options, client: OnceLock::new() }
    }

    /// Adds the model's reply to the conversation, and gives the SQL in it.
    pub async fn ask(&self, conversation: &mut Conversation, deadline: Instant) -> Result<Option<String>> {
        let Ok(reply) = timeout_at(deadline, self.complete(conversation.messages())).await else {
            fail!(
                Stopped,
                "the model did not answer within the time limit; try again, or start the server with a longer --timeout"
            );
        };
        Ok(conversation.add_reply(&reply?))
    }

    async fn complete(&self, messages: &[Value]) -> Result<String> {
        let mut body = json!({"model": self.options.name, "messages": messages, "temperature": 0});
        let mut answered = self.post(&body).await?;
        // Reasoning models accept no temperature but their own.
        if answered.status == StatusCode::BAD_REQUEST
            && answered.reply["error"].to_string().contains("temperature")
        {
            body = json!({"model": self.options.name, "messages": messages});
            answered = self.post(&body).await?;
        }
        let Answered { status, wait, reply } = answered;
        let said = || {
            let message = reply["error"]["message"].as_str().or(reply["error"].as_str());
            message.map(|message| format!(" ({})", shortened(&self.redact(message), 300))).unwrap_or_default()
        };
        match status {
            // An endpoint's refusal often quotes a part of the key.
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                fail!(
                    Unavailable,
                    "the model's endpoint refused the key (HTTP {status}); check SQLITE_KV_MODEL_KEY in the server's environment"
                )
            }
            StatusCode::TOO_MANY_REQUESTS => {
                let wait = wait.map_or("a while".into(), |seconds| format!("{seconds} s"));
                fail!(
                    Unavailable,
                    "the model's endpoint is limiting requests (HTTP {status}){}; wait {wait}, or send sql yourself",
                    said()
                )
            }
            _ if !status.is_success() => {
                fail!(
                    Unavailable,
                    "the model's endpoint answered HTTP {status}{}; check --model-url and --model",
                    said()
                )
            }
            _ if reply["choices"][0]["message"].is_object() => {
                Ok(self.redact(reply["choices"][0]["message"]["content"].as_str().unwrap_or_default()))
            }
            _ => fail!(
                Unavailable,
                "the model's endpoint did not answer with a chat completion{}; check that --model-url ends in /v1",
                said()
            ),
        }
    }

    async fn post(&self, body: &Value) -> Result<Answered> {
        let client = self.client.get_or_init(|| self.make_client()).as_ref().map_err(Failure::clone)?;
        let mut request = client
            .post(self.options.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_string());
        if let Some(key) = &self.options.key {
            request = request.bearer_auth(key);
        }
        let mut response = request.send().await.map_err(unreachable_endpoint)?;
        let wait =
            response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable_endpoint)? {
            body.extend_from_slice(&chunk);
            if body.len() > limits::MODEL_REPLY_BYTES {
                fail!(Unavailable, "the model's reply is over 1 MiB; check --model-url");
            }
        }
        Ok(Answered {
            status: response.status(),
            wait,
            reply: serde_json::from_slice(&body).unwrap_or_default(),
        })
    }

    /// The context goes to this endpoint alone: no redirect is followed, and no proxy is used for this machine.
    fn make_client(&self) -> Result<Client> {
        #[allow(deprecated, reason = "the alternative, AWS-LC, would more than double the time of a build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let is_local = self.options.url.host_str().is_some_and(is_loopback);
        let mut builder = Client::builder().redirect(redirect::Policy::none());
        if is_local {
            builder = builder.no_proxy();
        }
        builder.build().map_err(unreachable_endpoint)
    }

    fn redact(&self, text: &str) -> String {
        // Local servers take a placeholder such as "x" or "none", which SQL may well contain.
        match &self.options.key {
            Some(key) if key.len() >= 8 => text.replace(key, "[key]"),
            _ => text.into(),
        }
    }
}

/// The URL is left out, as it may hold a secret.
fn unreachable_endpoint(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
    failure!(
        Unavailable,
        "cannot reach the model: {}; check --model-url, and that it is running",
        cause.unwrap_or(&error)
    )
}
