mod gates;
mod questions;
mod signal;
mod single_ticket;
