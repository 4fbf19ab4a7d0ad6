//! One stage of one ticket.
