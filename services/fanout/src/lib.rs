//! Sends live positions to WebSocket viewers.
