//! Downloads one of the model's files from the Hugging Face hub.

use std::time::Duration;

use reqwest::Url;

use super::files::{ModelFile, REPOSITORY, REVISION};
use crate::failure::{Failure, Result};
use crate::{fail, failure, web};

const HUB: &str = "https://huggingface.co";

/// A slow download may take as long as it needs, but a silent one may not.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// The content, with its checksum checked. It is held in memory, so a download that is stopped leaves nothing behind.
pub async fn download(mirror: Option<&str>, file: &ModelFile, advance: impl Fn(usize)) -> Result<Vec<u8>> {
    let url = address(mirror.unwrap_or(HUB), file)?;
    receive(&url, file, advance).await.map_err(|cause| {
        failure!(
            Unavailable,
            "cannot download {} from {}: {cause}; try again, set HF_ENDPOINT to a mirror that works, \
             or give a copy of {REPOSITORY} with --from FOLDER",
            file.name,
            url.origin().ascii_serialization()
        )
    })
}

fn address(hub: &str, file: &ModelFile) -> Result<Url> {
    let hub = hub.trim().trim_end_matches('/');
    match Url::parse(&format!("{hub}/{REPOSITORY}/resolve/{REVISION}/{}", file.path_in_repository)) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => fail!(Invalid, "HF_ENDPOINT is not a web address; give one such as {HUB}, or unset it"),
    }
}

async fn receive(url: &Url, file: &ModelFile, advance: impl Fn(usize)) -> Result<Vec<u8>> {
    let client =
        web::client(url, |builder| builder.read_timeout(LONGEST_SILENCE)).map_err(unreachable_hub)?;
    let mut response = client.get(url.clone()).send().await.map_err(unreachable_hub)?;
    if !response.status().is_success() {
        fail!(Unavailable, "it answered HTTP {}", response.status());
    }
    let mut content = Vec::with_capacity(file.bytes);
    while content.len() <= file.bytes {
        match response.chunk().await {
            Ok(Some(chunk)) => {
                advance(chunk.len());
                content.extend_from_slice(&chunk);
            }
            Ok(None) => break,
            Err(error) => fail!(
                Unavailable,
                "it was cut off after {} of {} bytes ({})",
                content.len(),
                file.bytes,
                web::cause(error)
            ),
        }
    }
    if !file.has_checksum_of(&content) {
        fail!(Unavailable, "what came has the wrong checksum, so it is corrupt or incomplete");
    }
    Ok(content)
}

fn unreachable_hub(error: reqwest::Error) -> Failure {
    failure!(Unavailable, "it cannot be reached ({})", web::cause(error))
}
