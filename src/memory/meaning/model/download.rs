//! Downloads the model. It is panewise's only use of the network, and it sends nothing but the files' names.

use std::env;
use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use ureq::Agent;
use ureq::http::StatusCode;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::folder::{ModelFolder, NETWORK_FILE, TOKENIZER_FILE, sha256_of};
use crate::disk;

const USUAL_ENDPOINT: &str = "https://huggingface.co";
pub const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
/// A mirror may have only this. The hashes hold it to the same files.
const BRANCH: &str = "main";
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

struct PinnedFile {
    in_repository: &'static str,
    installed_as: &'static str,
    bytes: u64,
    sha256: &'static str,
}

const TOKENIZER: PinnedFile = PinnedFile {
    in_repository: "tokenizer.json",
    installed_as: TOKENIZER_FILE,
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};
const NETWORK: PinnedFile = PinnedFile {
    in_repository: "onnx/model_quantized.onnx",
    installed_as: NETWORK_FILE,
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
pub const DOWNLOAD_BYTES: u64 = TOKENIZER.bytes + NETWORK.bytes;

/// It goes on from where an earlier one was stopped. `bar` counts to [`DOWNLOAD_BYTES`].
pub fn download(folder: &ModelFolder, bar: &ProgressBar) -> Result<()> {
    let named = env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
    let hub = Hub::at(named.as_deref().unwrap_or(USUAL_ENDPOINT));
    folder.install(|target| {
        for file in [TOKENIZER, NETWORK] {
            hub.fetch(&file, target, bar).with_context(|| {
                format!(
                    "cannot download {} of {REPOSITORY}; try again, name a mirror in HF_ENDPOINT, \
                     or give a copy with --model",
                    file.in_repository
                )
            })?;
        }
        Ok(())
    })
}

struct Hub {
    agent: Agent,
    endpoint: String,
}

impl Hub {
    /// The agent takes its proxy from the environment by itself.
    fn at(endpoint: &str) -> Self {
        let trusted = rustls_native_certs::load_native_certs().certs;
        let trusted: Vec<_> =
            trusted.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
        // The other provider is much more C, and runs code at every start of the program, as for a hook.
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, and the files are public"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&trusted))
            .unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("panewise/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(LONGEST_SILENCE))
            .timeout_per_read(Some(LONGEST_SILENCE));
        Self {
            agent: config.build().new_agent(),
            endpoint: endpoint.trim_end_matches('/').to_owned(),
        }
    }

    fn fetch(&self, file: &PinnedFile, folder: &Path, bar: &ProgressBar) -> Result<()> {
        let is_whole = |path: &Path| sha256_of(path).is_ok_and(|found| found == file.sha256);
        let target = folder.join(file.installed_as);
        if is_whole(&target) {
            bar.inc(file.bytes);
            return Ok(());
        }
        let part = target.with_added_extension("part");
        let position_before = bar.position();
        // What an earlier try has left may be what is wrong, so the next starts from nothing.
        let tries = if part.exists() { 2 } else { 1 };
        for _ in 0..tries {
            bar.set_position(position_before);
            self.fetch_rest(file, &part, bar)?;
            if is_whole(&part) {
                return Ok(fs::rename(&part, &target)?);
            }
            fs::remove_file(&part)?;
        }
        bail!("what came does not have the SHA-256 {}, and was thrown away", file.sha256)
    }

    fn fetch_rest(&self, file: &PinnedFile, part: &Path, bar: &ProgressBar) -> Result<()> {
        let mut output = disk::open_private(part, OpenOptions::new().append(true))?;
        let mut had = output.metadata()?.len();
        if had >= file.bytes {
            bar.inc(file.bytes);
            return Ok(());
        }
        let response = match self.request(REVISION, file, had) {
            Err(ureq::Error::StatusCode(403 | 404)) => self.request(BRANCH, file, had),
            response => response,
        }?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            output.set_len(0)?;
            had = 0;
        }
        bar.inc(had);
        let mut body = bar.wrap_read(response.into_body().into_reader().take(file.bytes - had));
        let came = io::copy(&mut body, &mut output)?;
        ensure!(had + came == file.bytes, "only {} of its {} bytes came", had + came, file.bytes);
        Ok(output.sync_data()?)
    }

    fn request(
        &self,
        revision: &str,
        file: &PinnedFile,
        from_byte: u64,
    ) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        let url =
            format!("{}/{REPOSITORY}/resolve/{revision}/{}", self.endpoint, file.in_repository);
        let request = self.agent.get(url);
        match from_byte {
            0 => request.call(),
            _ => request.header("Range", format!("bytes={from_byte}-")).call(),
        }
    }
}
