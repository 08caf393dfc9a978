//! No reader can take the server from the others.
