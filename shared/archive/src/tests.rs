//! The commit log over a real folder, and the golden commit.
