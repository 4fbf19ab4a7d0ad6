//! Everything that Woodward does with git.
