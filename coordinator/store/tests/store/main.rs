//! The store on real files, through its public interface.

mod commit;
mod damage;
mod index;
mod restart;
mod support;
mod transfer;
