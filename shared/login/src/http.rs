//! How requests reach a provider: encrypted, without redirects, and with answers of a bounded size.

use std::{error::Error, iter, pin::Pin, time::Duration};

use oauth2::{AsyncHttpClient, HttpRequest, HttpResponse};
use reqwest::{Client, StatusCode, Url, redirect};
use spoor_runtime::is_loopback;

use crate::failure::Failure;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub struct Http {
    client: Client,
    /// Only a provider on this machine may do without TLS.
    is_local: bool,
}

impl Http {
    /// A client for the provider at `home`.
    pub fn new(home: &Url, user_agent: &str) -> Result<Self, String> {
        let is_local = is_loopback(home.host_str());
        let mut client = Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none()).user_agent(user_agent);
        if is_local {
            client = client.no_proxy();
        }
        if home.scheme() == "http" {
            // Plain HTTP then works on a machine that has no root certificates.
            client = client.tls_certs_only([]);
        }
        let client = client.build().map_err(|error| format!("cannot set up TLS: {}", root_cause(&error)))?;
        let http = Self { client, is_local };
        http.check(home).map_err(|failure| failure.to_string())?;
        Ok(http)
    }

    /// Refuses an address to which neither a secret nor a browser should be sent.
    pub fn check(&self, url: &Url) -> Result<(), Failure> {
        check(self.is_local, url)
    }

    pub async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let request = reqwest::Request::try_from(request).map_err(|_| Failure::provider("it names a bad address"))?;
        self.check(request.url())?;
        let origin = request.url().origin().ascii_serialization();
        let unreachable = |error: reqwest::Error| {
            Failure::provider(format!("{origin} cannot be reached: {}", root_cause(&error.without_url())))
        };
        let mut response = self.client.execute(request).await.map_err(unreachable)?;
        let status = response.status();
        if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
            return Err(Failure::provider(format!("{origin} answered {status}")));
        }
        let mut answer = HttpResponse::new(Vec::new());
        *answer.status_mut() = status;
        *answer.headers_mut() = response.headers().clone();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            if answer.body().len() + chunk.len() > MAX_ANSWER_BYTES {
                return Err(Failure::provider(format!("{origin} answered with more than 1 MiB")));
            }
            answer.body_mut().extend_from_slice(&chunk);
        }
        Ok(answer)
    }
}

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = Failure;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, Failure>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}

fn check(is_local: bool, url: &Url) -> Result<(), Failure> {
    if url.scheme() == "https" || url.scheme() == "http" && is_local && is_loopback(url.host_str()) {
        return Ok(());
    }
    Err(Failure::provider(format!("{} does not use https", url.origin().ascii_serialization())))
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_provider_on_this_machine_may_do_without_tls() {
        let allows = |is_local, url: &str| check(is_local, &url.parse().unwrap()).is_ok();
        assert!(allows(false, "https://id.example/token") && allows(true, "http://[::1]:9000/token"));
        assert!(!allows(false, "http://127.0.0.1/token") && !allows(true, "http://id.example/token"));
        assert!(!allows(true, "javascript:alert(1)"));
    }
}
