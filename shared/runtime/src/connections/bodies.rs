//! The bodies of a request and of its answer, which tell the connection's watch how they are getting on.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use axum::{
    BoxError,
    body::{Body, Bytes, HttpBody},
};
use hyper::body::{Frame, Incoming, SizeHint};
use tokio::time::Instant;

use super::watch::{Wait, Watch};
use crate::Pace;

/// A request's body. It fails once the connection's task has given it up.
pub(super) struct Upload {
    body: Incoming,
    pace: Pace,
    watch: Arc<Watch>,
}

impl Upload {
    /// Ends the wait for the head.
    pub fn new(body: Incoming, watch: Arc<Watch>) -> Self {
        let mut state = watch.state.lock();
        (state.reading, state.is_late) = (None, false);
        drop(state);
        Self { body, pace: Pace::new(Instant::now()), watch }
    }
}

impl HttpBody for Upload {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let frame = Pin::new(&mut self.body).poll_frame(cx);
        if let Poll::Ready(Some(Ok(frame))) = &frame {
            self.pace.advance(frame.data_ref().map_or(0, Bytes::len), Instant::now());
        }
        let mut state = self.watch.state.lock();
        if state.is_late {
            state.reading = None;
            return Poll::Ready(Some(Err(io::Error::from(io::ErrorKind::TimedOut).into())));
        }
        state.reading = frame.is_pending().then(|| (Wait::Body, self.pace.behind_since));
        frame.map_err(Into::into)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.watch.state.lock().reading.take_if(|(wait, _)| *wait == Wait::Body);
    }
}

/// An answer's body. The wait for the next request begins when it ends.
pub(super) struct Download {
    pub body: Body,
    pub watch: Arc<Watch>,
}

impl HttpBody for Download {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.watch.state.lock().reading = Some((Wait::Idle, Instant::now()));
    }
}
