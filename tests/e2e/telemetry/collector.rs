//! An OTLP receiver on loopback, which decodes what it gets with the protocol's own message types.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard},
};

use http_body_util::{BodyExt, Full, combinators::BoxBody};
use hyper::{
    HeaderMap, Request, Response,
    body::{Bytes, Incoming},
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use opentelemetry_proto::tonic::{
    collector::{metrics::v1::ExportMetricsServiceRequest, trace::v1::ExportTraceServiceRequest},
    metrics::v1::ResourceMetrics,
    trace::v1::ResourceSpans,
};
use prost::Message;
use tokio::{net::TcpListener, runtime::Runtime};

use super::Variables;

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Http,
    Grpc,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mood {
    #[default]
    Willing,
    Unavailable,
    /// It takes the request for malformed.
    Refusing,
    Hanging,
}

#[derive(Default)]
pub struct Received {
    pub mood: Mood,
    pub spans: Vec<ResourceSpans>,
    pub metrics: Vec<ResourceMetrics>,
    pub headers: Vec<HeaderMap>,
    /// Every body that it took, as text.
    pub raw: String,
}

pub struct Collector {
    variables: Variables,
    received: Arc<Mutex<Received>>,
    _runtime: Runtime,
}

impl Collector {
    pub fn start(protocol: Protocol, mood: Mood) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let variables = vec![
            ("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", listener.local_addr().unwrap())),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", if protocol == Protocol::Grpc { "grpc" } else { "http/protobuf" }.into()),
            ("OTEL_BSP_SCHEDULE_DELAY", "20".into()),
        ];
        let received = Arc::new(Mutex::new(Received { mood, ..Received::default() }));
        let shared = received.clone();
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (stream, received) = (TokioIo::new(stream), shared.clone());
                let service = service_fn(move |request| answer(protocol, received.clone(), request));
                match protocol {
                    Protocol::Http => tokio::spawn(http1::Builder::new().serve_connection(stream, service)),
                    Protocol::Grpc => {
                        tokio::spawn(http2::Builder::new(TokioExecutor::new()).serve_connection(stream, service))
                    }
                };
            }
        });
        Self { variables, received, _runtime: runtime }
    }

    /// What points Woodward at this collector, and then `more`.
    pub fn variables(&self, more: &[(&'static str, &str)]) -> Variables {
        self.variables.iter().cloned().chain(more.iter().map(|&(name, value)| (name, value.to_owned()))).collect()
    }

    pub fn received(&self) -> MutexGuard<'_, Received> {
        self.received.lock().unwrap()
    }
}

async fn answer(
    protocol: Protocol,
    received: Arc<Mutex<Received>>,
    request: Request<Incoming>,
) -> hyper::Result<Response<BoxBody<Bytes, Infallible>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let mood = {
        let mut received = received.lock().unwrap();
        received.headers.push(head.headers);
        if received.mood == Mood::Willing {
            // A gRPC message follows a flag for compression and its length.
            received.take(protocol, head.uri.path(), if protocol == Protocol::Grpc { &body[5..] } else { &body });
        }
        received.mood
    };
    let (status, grpc_status) = match mood {
        Mood::Willing => (200, 0),
        Mood::Unavailable => (503, 14),
        Mood::Refusing => (400, 3),
        Mood::Hanging => std::future::pending().await,
    };
    let response = match protocol {
        Protocol::Http => Response::builder().status(status).body(Full::default().boxed()),
        Protocol::Grpc => {
            let mut trailers = HeaderMap::new();
            trailers.insert("grpc-status", grpc_status.into());
            let empty_message = Full::new(Bytes::from_static(&[0; 5])).with_trailers(async { Some(Ok(trailers)) });
            Response::builder().header("content-type", "application/grpc").body(empty_message.boxed())
        }
    };
    Ok(response.unwrap())
}

impl Received {
    fn take(&mut self, protocol: Protocol, path: &str, message: &[u8]) {
        self.raw += &String::from_utf8_lossy(message);
        match (protocol, path) {
            (Protocol::Http, "/v1/traces")
            | (Protocol::Grpc, "/opentelemetry.proto.collector.trace.v1.TraceService/Export") => {
                self.spans.extend(ExportTraceServiceRequest::decode(message).unwrap().resource_spans);
            }
            (Protocol::Http, "/v1/metrics")
            | (Protocol::Grpc, "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export") => {
                self.metrics.extend(ExportMetricsServiceRequest::decode(message).unwrap().resource_metrics);
            }
            _ => panic!("OTLP has no {path}"),
        }
    }
}
