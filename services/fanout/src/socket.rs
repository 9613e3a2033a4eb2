//! A WebSocket that sends bytes from where they lie. The library would copy each message into a buffer of the socket's
//! own, which never shrinks, so it is left only the reading and the control frames.

use axum::{
    body::Body,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::Response,
};
use bytes::{Buf, Bytes, buf::Chain};
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error, Message,
        handshake::derive_accept_key,
        protocol::{
            Role, WebSocketConfig,
            frame::{
                FrameHeader,
                coding::{Data, OpCode},
            },
        },
    },
};

/// Viewers say little, and the default of 128 KiB would be most of what one costs.
const READ_BUFFER_BYTES: usize = 512;
/// Enough for a `subscribe` with the longest names, fully escaped.
const MAX_MESSAGE_BYTES: usize = 8 << 10;
/// Room for the answers to pings that wait for a viewer who does not read.
const MAX_CONTROL_BYTES: usize = 1 << 10;

pub struct Socket {
    stream: WebSocketStream<TokioIo<Upgraded>>,
    /// The rest of a fragment whose sending was given up. It has to go out before anything else can.
    unsent: Chain<Bytes, Bytes>,
}

/// The answer to a handshake that has been checked.
pub fn accept(request: &HeaderMap, protocol: Option<&HeaderValue>) -> Response {
    let key = request.get(header::SEC_WEBSOCKET_KEY).map(HeaderValue::as_bytes).unwrap_or_default();
    let mut response = Response::builder()
        .status(StatusCode::SWITCHING_PROTOCOLS)
        .header(header::CONNECTION, "upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_ACCEPT, derive_accept_key(key));
    if let Some(protocol) = protocol {
        response = response.header(header::SEC_WEBSOCKET_PROTOCOL, protocol);
    }
    response.body(Body::empty()).expect("the headers are plain text")
}

impl Socket {
    pub async fn new(connection: Upgraded) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER_BYTES)
            .max_message_size(Some(MAX_MESSAGE_BYTES))
            .max_frame_size(Some(MAX_MESSAGE_BYTES))
            .write_buffer_size(0)
            .max_write_buffer_size(MAX_CONTROL_BYTES);
        let stream = WebSocketStream::from_raw_socket(TokioIo::new(connection), Role::Server, Some(config)).await;
        Self { stream, unsent: Bytes::new().chain(Bytes::new()) }
    }

    pub async fn receive(&mut self) -> Option<Result<Message, Error>> {
        self.stream.next().await
    }

    /// Sends a message or a fragment of one, and returns once the kernel has it.
    pub async fn send(&mut self, kind: Data, is_final: bool, bytes: Bytes) -> Result<(), Error> {
        self.flush().await?;
        let header = FrameHeader { is_final, opcode: OpCode::Data(kind), ..FrameHeader::default() };
        let mut head = Vec::with_capacity(header.len(bytes.len() as u64));
        header.format(bytes.len() as u64, &mut head)?;
        self.unsent = Bytes::from(head).chain(bytes);
        self.finish_fragment().await
    }

    /// Sends a ping or a close frame, which may come between two fragments.
    pub async fn send_control(&mut self, message: Message) -> Result<(), Error> {
        self.flush().await?;
        self.stream.send(message).await
    }

    /// Sends all that waits, such as the answer to a ping or a close frame.
    pub async fn flush(&mut self) -> Result<(), Error> {
        self.finish_fragment().await?;
        self.stream.flush().await
    }

    async fn finish_fragment(&mut self) -> Result<(), Error> {
        self.stream.get_mut().write_all_buf(&mut self.unsent).await?;
        self.unsent = Bytes::new().chain(Bytes::new());
        Ok(())
    }
}
