//! Which processes are at the other end of a connection, as far as the system tells.

use std::{fs, net::SocketAddr, path::Path};

use axum::{extract::connect_info::Connected, serve::IncomingStream};
use tokio::net::TcpListener;
use woodward_proto::Refusal;

use crate::project::origin;

#[derive(Debug, Clone, Copy)]
pub(super) struct Peer {
    ours: Option<SocketAddr>,
    theirs: SocketAddr,
}

impl Connected<IncomingStream<'_, TcpListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        Self { ours: stream.io().local_addr().ok(), theirs: *stream.remote_addr() }
    }
}

impl Peer {
    /// Stops an agent that came by the token, as from a file that the user sent Woodward's output to. Only Linux says
    /// who holds a TCP socket, and only of its own processes: for all others the token decides alone. The call blocks.
    pub fn refuse_under_worker(&self, state_dir: &Path) -> Result<(), Refusal> {
        match self.socket_inode() {
            None => Ok(()),
            Some(0) => Err(Refusal::new("the process that sent this decision has closed its connection")),
            Some(inode) => holders(inode).try_for_each(|pid| origin::refuse_under_worker(state_dir, pid)),
        }
    }

    fn socket_inode(&self) -> Option<u64> {
        let ours = self.ours?;
        let in_table = |path| find_inode(&fs::read_to_string(path).ok()?, self.theirs.port(), ours.port());
        ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().find_map(in_table)
    }
}

/// Finds the inode of the socket that leads from one port to the other. The inode is 0 once no process holds the
/// socket.
fn find_inode(table: &str, from: u16, to: u16) -> Option<u64> {
    let (from, to) = (format!(":{from:04X}"), format!(":{to:04X}"));
    let inode_of = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, remote, _, _, _, _, _, _, inode, ..] if local.ends_with(&from) && remote.ends_with(&to) => {
            inode.parse().ok()
        }
        _ => None,
    };
    table.lines().filter_map(inode_of).max()
}

fn holders(inode: u64) -> impl Iterator<Item = u32> {
    let socket = format!("socket:[{inode}]");
    let entries = |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten();
    entries(Path::new("/proc")).filter_map(move |process| {
        let pid = process.file_name().to_str()?.parse().ok()?;
        let is_socket = |file: fs::DirEntry| fs::read_link(file.path()).is_ok_and(|link| link == Path::new(&socket));
        entries(&process.path().join("fd")).any(is_socket).then_some(pid)
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn the_caller_is_found_by_its_socket() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let _caller = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (stream, theirs) = listener.accept().unwrap();
        let inode = Peer { ours: stream.local_addr().ok(), theirs }.socket_inode().unwrap();
        assert!(holders(inode).any(|pid| pid == std::process::id()));
    }
}
