//! Decides what becomes of each file here, from what it was at the last sync and is on each side.

use std::collections::{BTreeMap, BTreeSet};

use super::files;

/// The id of each file's content, by its path below the memory folder.
pub type Listing = BTreeMap<String, String>;

#[derive(Debug, PartialEq)]
pub enum Step<'a> {
    Take {
        theirs: &'a str,
    },
    Remove,
    /// Both sides have changed it.
    Combine {
        base: Option<&'a str>,
        theirs: &'a str,
    },
    /// One side has removed it and the other has changed it. `theirs` is there if that was not us.
    Rescue {
        theirs: Option<&'a str>,
    },
}

/// A file that only this side has changed needs no step.
pub fn steps<'a>(
    base: &'a Listing,
    ours: &'a Listing,
    theirs: &'a Listing,
) -> Vec<(&'a str, Step<'a>)> {
    let paths: BTreeSet<&String> = ours.keys().chain(theirs.keys()).collect();
    let mut steps = Vec::new();
    for path in paths {
        let id_in = |listing: &'a Listing| listing.get(path).map(String::as_str);
        let step = if files::is_permanent(path) {
            id_in(theirs).filter(|id| id_in(ours) != Some(id)).map(|theirs| Step::Take { theirs })
        } else {
            step_for(id_in(base), id_in(ours), id_in(theirs))
        };
        steps.extend(step.map(|step| (path.as_str(), step)));
    }
    steps
}

fn step_for<'a>(
    base: Option<&'a str>,
    ours: Option<&str>,
    theirs: Option<&'a str>,
) -> Option<Step<'a>> {
    if theirs == ours || theirs == base {
        return None;
    }
    Some(match theirs {
        Some(theirs) if ours == base => Step::Take { theirs },
        None if ours == base => Step::Remove,
        Some(theirs) if ours.is_some() => Step::Combine { base, theirs },
        _ => Step::Rescue { theirs },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_on_one_side_goes_over_and_none_is_lost_to_a_removal() {
        let [old, new, other] = [Some("old"), Some("new"), Some("other")];
        for (base, ours, theirs, expected) in [
            (old, new, old, None),
            (old, None, old, None),
            (old, new, new, None),
            (None, None, new, Some(Step::Take { theirs: "new" })),
            (old, old, None, Some(Step::Remove)),
            (old, other, new, Some(Step::Combine { base: old, theirs: "new" })),
            (None, other, new, Some(Step::Combine { base: None, theirs: "new" })),
            (old, None, new, Some(Step::Rescue { theirs: new })),
            (old, new, None, Some(Step::Rescue { theirs: None })),
        ] {
            assert_eq!(step_for(base, ours, theirs), expected, "{base:?} {ours:?} {theirs:?}");
        }
    }
}
