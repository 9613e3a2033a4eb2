//! What every service needs: metrics, logs, health, HTTP errors and shutdown.
