//! The carriers' client side and the socket's framing.
