//! A nats-server that can be killed, and comes back on the same port with the same streams.

use std::{
    net::{Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
};

use crate::support::*;

pub struct Broker {
    server: Option<Running>,
    program: PathBuf,
    port: u16,
    scratch: Scratch,
}

impl Broker {
    pub fn start(program: &Path) -> Self {
        // Below the range from which the system hands out ports, so that no other test gets it during an outage.
        let is_free = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
        let port = std::iter::repeat_with(|| fastrand::u16(10_000..20_000)).find(is_free).unwrap();
        let mut broker = Self { server: None, program: program.to_owned(), port, scratch: Scratch::new() };
        broker.revive();
        broker
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    pub fn kill(&mut self) {
        self.server.take().expect("nats-server is down already").kill();
    }

    pub fn revive(&mut self) {
        let mut command = self.scratch.command(&self.program);
        command.args(["--jetstream", "--store_dir=state", "--addr=127.0.0.1", &format!("--port={}", self.port)]);
        let mut server = Running::start(&self.scratch, &mut command);
        wait_until("nats-server to be ready", || {
            assert!(!server.has_ended(), "nats-server ended");
            server.output().stderr.contains("Server is ready")
        });
        self.server = Some(server);
    }

    /// Whether a stream acknowledged the message.
    pub fn publish(&self, subject: &'static str, body: String) -> bool {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let Ok(client) = async_nats::connect(self.url()).await else { return false };
            // The connection closes with the context, so that must outlive the acknowledgement.
            let context = async_nats::jetstream::new(client);
            let Ok(sent) = context.publish(subject, body.into()).await else { return false };
            sent.await.is_ok()
        })
    }
}
