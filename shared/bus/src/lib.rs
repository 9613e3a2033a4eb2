//! Every NATS subject, stream, message and lease.
