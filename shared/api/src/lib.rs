//! Spoor's public JSON types and their OpenAPI schemas.
