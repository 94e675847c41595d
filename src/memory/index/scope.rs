//! The part of memory that a read of the index is about.

/// `MemoryIndex` decides from this what to check for edits by hand before the read.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// One project's turns and notes.
    Project(&'a str),
    /// The same, for a caller that cannot wait for a check and can do without edits by hand.
    ProjectAsIndexed(&'a str),
    /// One project's turns and notes, and the global notes.
    ProjectAndGlobal(&'a str),
    /// Everything, as seen from one project. Edits by hand in other projects may be missed.
    EverythingFrom(&'a str),
    /// Every project's turns and notes, and the global notes.
    Everything,
}
