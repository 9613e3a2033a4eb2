//! Object names, commits and the catalog.
