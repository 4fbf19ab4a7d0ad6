//! Process identity and whole process trees.
