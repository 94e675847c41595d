//! Whose memory a file is, and where each owner's files lie below the memory folder.

pub(super) use crate::home::PROJECTS_FOLDER;

pub(super) const GLOBAL_FOLDER: &str = "global";

/// Whose memory: Global Memory, or one project's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Global,
    Project(String),
}

impl Owner {
    /// The owner of a file, by its path below the memory folder.
    pub fn of_path(path: &str) -> Self {
        if let Some((PROJECTS_FOLDER, rest)) = path.split_once('/')
            && let Some((project, _)) = rest.split_once('/')
        {
            return Self::Project(project.to_owned());
        }
        Self::Global
    }

    /// Any other memory file is a turn.
    pub fn is_path_of_note(path: &str) -> bool {
        path.starts_with(&format!("{}/", Self::of_path(path).notes_folder()))
    }

    pub fn folder(&self) -> String {
        match self {
            Self::Global => GLOBAL_FOLDER.to_owned(),
            Self::Project(project) => format!("{PROJECTS_FOLDER}/{project}"),
        }
    }

    pub fn notes_folder(&self) -> String {
        match self {
            Self::Global => self.folder(),
            Self::Project(_) => format!("{}/notes", self.folder()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Global => GLOBAL_FOLDER,
            Self::Project(project) => project,
        }
    }
}
