//! The core as a whole. The tests of each part are beside that part, under `src/`.

mod manual;
mod simulator;
