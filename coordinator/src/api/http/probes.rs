//! The routes for a scraper and an orchestrator.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};

use super::desk::Desk;
use crate::telemetry::METRICS_CONTENT_TYPE;

pub(super) async fn metrics(State(desk): State<Arc<Desk>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, METRICS_CONTENT_TYPE)], desk.handle.metrics().await)
}

pub(super) async fn health(State(desk): State<Arc<Desk>>) -> impl IntoResponse {
    answer(desk.handle.health().await)
}

pub(super) async fn readiness(State(desk): State<Arc<Desk>>) -> impl IntoResponse {
    answer(desk.handle.readiness().await)
}

fn answer(finding: Result<(), String>) -> (StatusCode, String) {
    match finding {
        Ok(()) => (StatusCode::OK, "ok\n".to_owned()),
        Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason + "\n"),
    }
}
