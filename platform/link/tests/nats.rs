//! The NATS carrier against a real server.
//!
//! Apart from the unit tests, because starting a process briefly keeps alive the sockets that they have closed.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use futures_util::StreamExt;
use tempfile::TempDir;
use woodward_link::{Link, LinkError, connect_nats};
use woodward_proto::{Query, Reply, Request, Subjects};

struct Server {
    address: String,
    process: Child,
    _home: TempDir,
}

impl Server {
    /// `None`, with a note, when nats-server is not installed.
    fn start(options: &[&str]) -> Option<Self> {
        let program = woodward_test_support::tool("bin/nats-server")?;
        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new(program);
        command.env_clear().env("HOME", home.path()).args(["--addr=127.0.0.1", "--port=-1"]).args(options);
        let process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut server = Self { address: String::new(), process, _home: home };
        let address = BufReader::new(server.process.stderr.as_mut().unwrap())
            .lines()
            .find_map(|line| Some(line.unwrap().split_once("client connections on ")?.1.to_owned()));
        server.address = address.expect("nats-server ended before it listened");
        Some(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn ask(id: &str) -> Request {
    Request::Query(Query::Ticket { id: id.to_owned() })
}

#[tokio::test]
async fn a_call_gets_its_reply_or_an_error_that_says_what_went_wrong() {
    let Some(server) = Server::start(&[]) else { return };
    let client = connect_nats(&server.address).await.unwrap();
    let subjects = Subjects::new("shop");
    let mut link = Link::over_nats(client.clone(), &subjects);
    assert!(matches!(link.call(&ask("early")).await, Err(LinkError::NoCoordinator { .. })));

    let mut calls = client.subscribe(subjects.worker_calls()).await.unwrap();
    tokio::spawn(async move {
        while let Some(call) = calls.next().await {
            let reply = match serde_json::from_slice(&call.payload).unwrap() {
                Request::Query(Query::Ticket { id }) if id != "garble" => {
                    serde_json::to_vec(&Reply::Accepted(id)).unwrap()
                }
                _ => b"{".to_vec(),
            };
            client.publish(call.reply.unwrap(), reply.into()).await.unwrap();
        }
    });
    assert!(matches!(link.call(&ask("garble")).await, Err(LinkError::UnreadableReply { .. })));
    let oversized = link.call(&ask(&"x".repeat(1 << 20))).await;
    assert!(matches!(oversized, Err(LinkError::Unsendable { .. })), "{oversized:?}");
    assert_eq!(link.call(&ask("é\n")).await.unwrap(), Reply::Accepted("é\n".into()));
}

#[tokio::test]
async fn the_login_in_the_url_is_used_and_a_wrong_one_is_not_shown() {
    for (options, login) in [(&["--user=ann", "--pass=p@s/s"][..], "ann:p%40s/s"), (&["--auth=t0ken"], "t0ken")] {
        let Some(server) = Server::start(options) else { return };
        connect_nats(&format!("nats://{login}@{}", server.address)).await.unwrap();
        let error = connect_nats(&format!("nats://{login}-wrong@{}", server.address)).await.unwrap_err();
        assert!(matches!(&error, LinkError::NatsLogin { servers } if *servers == server.address), "{error}");
    }
}
