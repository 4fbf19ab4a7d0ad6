//! A frame is four bytes of length, most significant first, then that many bytes of JSON.

use std::io::{self, ErrorKind};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use woodward_proto::Json;

/// A whole backlog travels in one frame, because all of it is added or none.
pub const MAX_FRAME_BYTES: usize = 256 << 20;

const LENGTH_BYTES: usize = size_of::<u32>();

/// Reads one frame. `None` means that the peer closed the connection between two frames. Unreadable JSON is
/// `InvalidData`.
///
/// Dropping the future can lose part of a frame, so drop the connection with it.
pub async fn read_frame<T: Json>(reader: &mut (impl AsyncRead + Unpin)) -> io::Result<Option<T>> {
    let mut length = [0; LENGTH_BYTES];
    let filled = reader.read(&mut length).await?;
    if filled == 0 {
        return Ok(None);
    }
    reader.read_exact(&mut length[filled..]).await?;
    let length = u32::from_be_bytes(length) as usize;
    check_length(length, ErrorKind::InvalidData)?;

    // Memory grows with what arrives, not with what the peer announces.
    let mut json = Vec::with_capacity(length.min(64 << 10));
    if reader.take(length as u64).read_to_end(&mut json).await? < length {
        return Err(io::Error::new(ErrorKind::UnexpectedEof, "the connection closed in the middle of a message"));
    }
    T::from_json(&json).map(Some).map_err(|cause| io::Error::new(ErrorKind::InvalidData, cause))
}

/// Writes one frame. A value that is too large is `InvalidInput`, and nothing of it is written.
pub async fn write_frame<T: Json>(writer: &mut (impl AsyncWrite + Unpin), value: &T) -> io::Result<()> {
    let mut frame = vec![0; LENGTH_BYTES];
    value.write_json(&mut frame).map_err(|cause| io::Error::new(ErrorKind::InvalidInput, cause))?;
    let length = frame.len() - LENGTH_BYTES;
    check_length(length, ErrorKind::InvalidInput)?;
    frame[..LENGTH_BYTES].copy_from_slice(&(length as u32).to_be_bytes());
    writer.write_all(&frame).await?;
    writer.flush().await
}

fn check_length(length: usize, kind: ErrorKind) -> io::Result<()> {
    if length > MAX_FRAME_BYTES {
        return Err(io::Error::new(
            kind,
            format!("a message of {length} bytes is over the limit of {MAX_FRAME_BYTES}"),
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn frames_arrive_whole_through_a_pipe_of_one_byte() {
        let (mut near, mut far) = tokio::io::duplex(1);
        tokio::spawn(async move {
            for text in ["one\nline", "é"] {
                write_frame(&mut near, &text.to_owned()).await.unwrap();
            }
        });
        assert_eq!(read_frame::<String>(&mut far).await.unwrap().unwrap(), "one\nline");
        assert_eq!(read_frame::<String>(&mut far).await.unwrap().unwrap(), "é");
        assert_eq!(read_frame::<String>(&mut far).await.unwrap(), None);
    }

    #[tokio::test]
    async fn a_cut_frame_is_an_error_even_when_its_start_is_valid_json() {
        let mut frame = Vec::new();
        write_frame(&mut frame, &1234_u32).await.unwrap();
        for length in 1..frame.len() {
            let error = read_frame::<u32>(&mut &frame[..length]).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
        }
    }

    #[tokio::test]
    async fn oversized_and_garbled_frames_are_refused() {
        for mut bytes in [&b"GET / HTTP/1.1\r\n"[..], b"\0\0\0\x01{"] {
            assert_eq!(read_frame::<String>(&mut bytes).await.unwrap_err().kind(), ErrorKind::InvalidData);
        }
    }
}
