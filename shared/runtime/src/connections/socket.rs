//! A client's socket, which tells its watch when a request begins and when the client takes nothing.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    time::Instant,
};

use super::{
    room::Slot,
    watch::{Wait, Watch},
};

/// It holds the connection's place, since it outlives HTTP when it becomes a WebSocket.
pub(super) struct Socket {
    stream: TcpStream,
    watch: Arc<Watch>,
    /// A copy, so that a write which goes through takes no lock.
    is_blocked: bool,
    _place: Slot,
}

impl Socket {
    pub fn new(stream: TcpStream, watch: Arc<Watch>, place: Slot) -> Self {
        // Live frames are small, and must not wait for the acknowledgement of the one before.
        if let Err(error) = stream.set_nodelay(true) {
            tracing::debug!(%error, "cannot set TCP_NODELAY");
        }
        // Or the kernel would queue a megabyte of stale frames for a slow viewer before fanout could coalesce them.
        #[cfg(target_os = "linux")]
        if let Err(error) = SockRef::from(&stream).set_tcp_notsent_lowat(16 << 10) {
            tracing::debug!(%error, "cannot set TCP_NOTSENT_LOWAT");
        }
        Self { stream, watch, is_blocked: false, _place: place }
    }

    fn note<T>(&mut self, written: Poll<T>) -> Poll<T> {
        if self.is_blocked != written.is_pending() {
            self.is_blocked = written.is_pending();
            let (mut state, now) = (self.watch.state.lock(), Instant::now());
            state.blocked = self.is_blocked.then_some(now);
            // hyper lets go of an answer before it has sent the end of it.
            if let Some((Wait::Idle, since)) = &mut state.reading {
                *since = now;
            }
        }
        written
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(cx, buffer);
        if read.is_ready()
            && let Some(reading @ (Wait::Idle, _)) = &mut self.watch.state.lock().reading
        {
            *reading = (Wait::Head, Instant::now());
        }
        read
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(cx, bytes);
        self.note(written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(cx, slices);
        self.note(written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // hyper flushes once it has written all that it holds, and the wait is for a request once it has no more to get.
        let mut state = self.watch.state.lock();
        if matches!(state.reading, Some((Wait::Idle | Wait::Head, _))) {
            state.anonymous_turn = None;
        }
        drop(state);
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

impl Drop for Socket {
    /// A reset frees what the kernel has queued, and no client can take it for the end of an answer.
    fn drop(&mut self) {
        if self.is_blocked
            && let Err(error) = SockRef::from(&self.stream).set_linger(Some(Duration::ZERO))
        {
            tracing::debug!(%error, "cannot set SO_LINGER");
        }
    }
}
