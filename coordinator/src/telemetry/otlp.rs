//! Exporters, as the standard `OTEL_*` variables describe them. With no endpoint and no exporter named there is none.

use std::{env, error::Error, fs, sync::Arc, time::Duration};

use hyper_rustls::HttpsConnectorBuilder;
use opentelemetry::KeyValue;
use opentelemetry_http::{HttpClient, hyper::HyperClient};
use opentelemetry_otlp::{
    MetricExporter, Protocol, RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig,
    tonic_types::transport::{Certificate, ClientTlsConfig},
};
use opentelemetry_sdk::{
    Resource,
    metrics::{Temporality, exporter::PushMetricExporter},
    resource::EnvResourceDetector,
};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

type SetupResult<T> = Result<T, Box<dyn Error + Send + Sync>>;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Exporters {
    pub spans: Option<SpanExporter>,
    pub metrics: Option<MetricExporter>,
}

/// The two builders have the same methods and no trait in common. Trying again is left to `export`, which has the log.
macro_rules! exporter {
    ($kind:ty, $signal:expr) => {
        $signal.exporter(|transport| match transport {
            Transport::Http(client) => {
                let builder = <$kind>::builder().with_http().with_protocol(Protocol::HttpBinary);
                Ok(builder.with_shared_http_client(client).with_retry_policy(RetryPolicy::disabled()).build()?)
            }
            Transport::Grpc(tls) => {
                let builder = <$kind>::builder().with_tonic().with_retry_policy(RetryPolicy::disabled());
                Ok(tls.into_iter().fold(builder, |builder, tls| builder.with_tls_config(*tls)).build()?)
            }
        })
    };
}

impl Exporters {
    pub fn from_environment() -> Self {
        Self {
            spans: exporter!(SpanExporter, OtlpSignal("TRACES")),
            metrics: exporter!(MetricExporter, OtlpSignal("METRICS")),
        }
    }

    pub fn temporality(&self) -> Temporality {
        self.metrics.as_ref().map(MetricExporter::temporality).unwrap_or_default()
    }
}

/// Describes this process. The user's `OTEL_RESOURCE_ATTRIBUTES` win over Woodward's, and `OTEL_SERVICE_NAME` over
/// both.
pub(super) fn resource(project: &str) -> Resource {
    let own = [
        KeyValue::new("service.name", "woodward"),
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        KeyValue::new("service.instance.id", format!("{project}@{}", woodward_process::host_name())),
        KeyValue::new("host.name", woodward_process::host_name()),
        KeyValue::new("woodward.project", project.to_owned()),
    ];
    let name = variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name));
    Resource::builder()
        .with_attributes(own)
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_attributes(name)
        .build()
}

/// Reads a variable. An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) fn milliseconds(name: &str, default: Duration) -> Duration {
    match variable(name).map(|text| text.parse()) {
        None => default,
        Some(Ok(count @ 1..)) => Duration::from_millis(count),
        Some(_) => {
            tracing::warn!("{name} is not a positive number of milliseconds; using {}", default.as_millis());
            default
        }
    }
}

fn is_true(value: Option<String>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

enum Transport {
    Http(Arc<dyn HttpClient>),
    Grpc(Option<Box<ClientTlsConfig>>),
}

/// `TRACES` or `METRICS`.
struct OtlpSignal(&'static str);

impl OtlpSignal {
    /// Gives the name of the signal's own variable if that is set, and else of the common variable.
    fn name(&self, option: &str) -> String {
        let own = format!("OTEL_EXPORTER_OTLP_{}_{option}", self.0);
        if variable(&own).is_some() { own } else { format!("OTEL_EXPORTER_OTLP_{option}") }
    }

    fn option(&self, option: &str) -> Option<String> {
        variable(&self.name(option))
    }

    fn exporter<T>(&self, build: impl FnOnce(Transport) -> SetupResult<T>) -> Option<T> {
        let built = self.is_wanted().and_then(|is_wanted| is_wanted.then(|| build(self.transport()?)).transpose());
        built.inspect_err(|cause| tracing::warn!("{} are not exported: {cause}", self.0.to_lowercase())).ok()?
    }

    fn is_wanted(&self) -> SetupResult<bool> {
        let name = format!("OTEL_{}_EXPORTER", self.0);
        match variable(&name).map(|list| list.to_lowercase()) {
            _ if is_true(variable("OTEL_SDK_DISABLED")) => Ok(false),
            None => Ok(self.option("ENDPOINT").is_some()),
            Some(list) if list.split(',').any(|exporter| exporter.trim() == "otlp") => Ok(true),
            Some(list) if list == "none" || (list == "prometheus" && self.0 == "METRICS") => Ok(false),
            Some(list) => Err(format!("{name} is {list:?}; set it to `otlp` or `none`").into()),
        }
    }

    fn transport(&self) -> SetupResult<Transport> {
        let endpoint = self.option("ENDPOINT").map(|endpoint| endpoint.to_lowercase());
        let is_plain = endpoint.as_ref().is_none_or(|endpoint| endpoint.starts_with("http://"));
        let is_tls = endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("https://"));
        match self.option("PROTOCOL").map(|protocol| protocol.to_lowercase()).as_deref() {
            None | Some("http/protobuf") if is_plain || is_tls => self.http_client(is_tls).map(Transport::Http),
            None | Some("http/protobuf") => {
                Err(format!("{} must begin with http:// or https://", self.name("ENDPOINT")).into())
            }
            Some("grpc") if is_plain || (!is_tls && is_true(self.option("INSECURE"))) => Ok(Transport::Grpc(None)),
            Some("grpc") => Ok(Transport::Grpc(Some(Box::new(match self.own_authority()? {
                Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
                None => ClientTlsConfig::new().with_native_roots(),
            })))),
            Some(other) => {
                Err(format!("{} is {other:?}; set it to `http/protobuf` or `grpc`", self.name("PROTOCOL")).into())
            }
        }
    }

    fn own_authority(&self) -> SetupResult<Option<Vec<u8>>> {
        let unreadable = |cause| format!("cannot read the file in {}: {cause}", self.name("CERTIFICATE")).into();
        self.option("CERTIFICATE").map(fs::read).transpose().map_err(unreadable)
    }

    fn http_client(&self, is_tls: bool) -> SetupResult<Arc<dyn HttpClient>> {
        let mut roots = RootCertStore::empty();
        if is_tls {
            roots.add_parsable_certificates(match self.own_authority()? {
                Some(pem) => CertificateDer::pem_slice_iter(&pem).flatten().collect(),
                None => rustls_native_certs::load_native_certs().certs,
            });
            if roots.is_empty() {
                let name = self.name("CERTIFICATE");
                return Err(format!("there is no certificate to trust; name a PEM file in {name}").into());
            }
        }
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is what NATS and gRPC use here too")]
        let tls = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let tls = tls.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth();
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
        Ok(Arc::new(HyperClient::new(connector, milliseconds(&self.name("TIMEOUT"), DEFAULT_TIMEOUT), None)))
    }
}
