//! Decides which terminal shows each of the sessions that a daemon runs.
//!
//! Nothing but a terminal's title links the two. Where titles do not settle it, a session gets no
//! terminal: none is better than a wrong one.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::platform::Process;
use crate::providers::registry::{Lifetime, Registration, Served};
use crate::providers::terminal::Shows;

/// A CLI's process that runs no session itself, and so may be showing one of its daemon's.
#[derive(Clone, Debug)]
pub struct Viewer {
    pub process: Process,
    pub cwd: Option<PathBuf>,
    /// `None` in a terminal whose title cannot be read.
    pub shows: Option<Shows>,
}

impl Viewer {
    fn is_named(&self) -> bool {
        !matches!(self.shows, None | Some(Shows::Unnamed))
    }
}

/// The kinds of evidence, the strongest first.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    Id,
    NameAndFolder,
    Name,
    /// For a viewer whose title says nothing. It counts only if no other is left.
    Folder,
}

/// Remembers which terminal last showed each session of one CLI.
#[derive(Default)]
pub struct Matcher {
    last_viewers: HashMap<String, Process>,
    /// The sessions that were found to have been quit or left, and that no title has named since.
    left: HashSet<String>,
}

impl Matcher {
    /// Gives sessions their `process`, and takes the life of those that the user has quit.
    /// `viewers` are all that run.
    pub fn assign(&mut self, sessions: &mut [&mut Registration], viewers: &[Viewer]) {
        self.last_viewers.retain(|id, _| sessions.iter().any(|session| session.session == *id));
        self.left.retain(|id| self.last_viewers.contains_key(id));
        for session in sessions.iter() {
            if let Some(terminal) = session.served.as_ref().and_then(|served| served.handed_over_by)
            {
                self.last_viewers.entry(session.session.clone()).or_insert(terminal);
            }
        }
        let mut free: Vec<&Viewer> = viewers.iter().collect();
        self.match_by(Evidence::Id, sessions, &mut free);
        self.forget_namesakes(sessions, &free);
        // A session that was quit stays loaded for a while, and must not compete for an unnamed title.
        let (mut quit, mut others): (Vec<&mut Registration>, Vec<_>) = sessions
            .iter_mut()
            .map(|session| &mut **session)
            .partition(|session| self.has_lost_its_viewer(session, &free));
        for evidence in [Evidence::NameAndFolder, Evidence::Name, Evidence::Folder] {
            self.match_by(evidence, &mut others, &mut free);
        }
        self.match_by(Evidence::Name, &mut quit, &mut free);
        self.keep_handed_over(sessions, &mut free);
        for session in sessions.iter_mut().filter(|session| session.process.is_none()) {
            self.judge_unmatched(session, &free);
        }
    }

    /// A user can swap namesakes with `/resume` and no title changes, so where each was last shown
    /// is no evidence of where it is now, nor of which one was quit.
    fn forget_namesakes(&mut self, sessions: &[&mut Registration], free: &[&Viewer]) {
        for viewer in free.iter().filter(|viewer| viewer.is_named()) {
            let mut namesakes: Vec<&Registration> =
                sessions.iter().map(|session| &**session).collect();
            namesakes.retain(|session| {
                session.process.is_none()
                    && lifetime_of(session) != Lifetime::Independent
                    && fits(Evidence::Name, viewer, session)
            });
            if namesakes.iter().any(|session| fits(Evidence::NameAndFolder, viewer, session)) {
                namesakes.retain(|session| fits(Evidence::NameAndFolder, viewer, session));
            }
            if namesakes.len() > 1 {
                for session in namesakes {
                    self.last_viewers.remove(&session.session);
                    self.left.remove(&session.session);
                }
            }
        }
    }

    fn match_by(
        &mut self,
        evidence: Evidence,
        sessions: &mut [&mut Registration],
        free: &mut Vec<&Viewer>,
    ) {
        let mut pairs = Vec::new();
        for (position, session) in sessions.iter().enumerate() {
            if session.process.is_none()
                && let Some(viewer) = self.viewer_of(session, evidence, sessions, free)
            {
                pairs.push((position, viewer));
            }
        }
        for (position, viewer) in pairs {
            self.bind(sessions[position], viewer, free);
        }
    }

    fn bind(&mut self, session: &mut Registration, viewer: Process, free: &mut Vec<&Viewer>) {
        session.process = Some(viewer);
        self.last_viewers.insert(session.session.clone(), viewer);
        self.left.remove(&session.session);
        free.retain(|other| other.process != viewer);
    }

    fn viewer_of(
        &self,
        session: &Registration,
        evidence: Evidence,
        all: &[&mut Registration],
        free: &[&Viewer],
    ) -> Option<Process> {
        let fitting: Vec<&Viewer> =
            free.iter().copied().filter(|viewer| fits(evidence, viewer, session)).collect();
        let is_rival = |other: &&Registration| {
            other.process.is_none() && fitting.iter().any(|viewer| fits(evidence, viewer, other))
        };
        let rivals: Vec<&Registration> =
            all.iter().map(|other| &**other).filter(is_rival).collect();
        if rivals.len() > fitting.len() {
            return None;
        }
        let kept_by = |rival: &Registration| {
            let last = self.last_viewers.get(&rival.session).copied();
            last.filter(|last| fitting.iter().any(|viewer| viewer.process == *last))
        };
        let kept: Vec<Process> = rivals.iter().filter_map(|rival| kept_by(rival)).collect();
        if let Some(own) = kept_by(session) {
            // One terminal that has shown two namesakes in turn could be showing either.
            return if kept.iter().filter(|other| **other == own).count() == 1 {
                Some(own)
            } else {
                None
            };
        }
        let left: Vec<&&Viewer> =
            fitting.iter().filter(|viewer| !kept.contains(&viewer.process)).collect();
        let is_last_rival = rivals.len() - kept.len() == 1;
        let first = left.first()?;
        // Several terminals may show one session, but a title with no name is no proof of that.
        if is_last_rival && (left.len() == 1 || first.is_named()) {
            Some(first.process)
        } else {
            None
        }
    }

    /// A title that names no session at all is not the CLI's, since the user has switched those off.
    fn keep_handed_over(&mut self, sessions: &mut [&mut Registration], free: &mut Vec<&Viewer>) {
        let mut silent = free.clone();
        silent.retain(|viewer| {
            viewer.shows != Some(Shows::List)
                && !sessions.iter().any(|session| fits(Evidence::Name, viewer, session))
        });
        for session in sessions.iter_mut().filter(|session| session.process.is_none()) {
            let terminal = session.served.as_ref().and_then(|served| served.handed_over_by);
            if let Some(viewer) = silent.iter().find(|viewer| Some(viewer.process) == terminal)
                && self.last_viewers.values().filter(|last| **last == viewer.process).count() == 1
            {
                self.bind(session, viewer.process, free);
            }
        }
    }

    /// Whether its terminal has ended, or has gone on to another session.
    fn has_lost_its_viewer(&self, session: &Registration, free: &[&Viewer]) -> bool {
        let Some(last) = self.last_viewers.get(&session.session) else { return false };
        let is_independent = lifetime_of(session) == Lifetime::Independent;
        let is_taken_or_gone = free.iter().all(|viewer| viewer.process != *last);
        !is_independent && (is_taken_or_gone || self.left.contains(&session.session))
    }

    fn judge_unmatched(&mut self, session: &mut Registration, free: &[&Viewer]) {
        let lifetime = lifetime_of(session);
        let could_be_shown = free.iter().any(|viewer| fits(Evidence::Name, viewer, session));
        let has_been_left = self.has_lost_its_viewer(session, free);
        if has_been_left || (lifetime == Lifetime::OnlyInTerminal && free.is_empty()) {
            // The daemon goes on with a turn that nobody watches, and it may still edit files.
            session.alive &= session.activity.is_some_and(|activity| !activity.is_between_turns());
            self.left.insert(session.session.clone());
        } else if let Some(served) = &mut session.served {
            let has_titled_viewer = free.iter().any(|viewer| viewer.shows.is_some());
            served.is_terminal_uncertain =
                could_be_shown || (lifetime == Lifetime::OnlyInTerminal && has_titled_viewer);
        }
    }
}

fn lifetime_of(session: &Registration) -> Lifetime {
    session.served.as_ref().map(|served| served.lifetime).unwrap_or_default()
}

fn fits(evidence: Evidence, viewer: &Viewer, session: &Registration) -> bool {
    let Some(Served { name, lifetime, .. }) = &session.served else { return false };
    let is_same_folder = viewer.cwd.is_some() && viewer.cwd == session.cwd;
    let Some(shows) = &viewer.shows else {
        return evidence == Evidence::Folder
            && is_same_folder
            && *lifetime == Lifetime::OnlyInTerminal;
    };
    let applies = match shows {
        Shows::Id(_) => evidence == Evidence::Id,
        Shows::Unnamed => evidence == Evidence::NameAndFolder && is_same_folder,
        _ => evidence == Evidence::Name || (evidence == Evidence::NameAndFolder && is_same_folder),
    };
    applies && shows.fits(&session.session, name.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::WaitingFor;
    use crate::providers::registry::Activity;

    /// Sessions are written `ID=NAME`, and terminals by what their titles show. Terminal 1 comes
    /// first, and `-` is one that has ended. Gives each session's terminal, `?`, `none` or `quit`.
    /// A session is idle and in the terminals' folder, unless `:busy`, `:waiting` or `:elsewhere` follows.
    fn assigned(
        matcher: &mut Matcher,
        lifetime: Lifetime,
        sessions: &[&str],
        titles: &[&str],
    ) -> String {
        let mut sessions: Vec<Registration> =
            sessions.iter().map(|written| session(written, lifetime)).collect();
        let mut viewers = Vec::new();
        for (pid, title) in (1..).zip(titles) {
            let shows = match *title {
                "-" => continue,
                "unread" => None,
                "" => Some(Shows::Unnamed),
                "list" => Some(Shows::List),
                title => Some(
                    title.strip_prefix('#').map_or(Shows::name(title), |id| Shows::Id(id.into())),
                ),
            };
            viewers.push(Viewer {
                process: Process { pid, started: None },
                cwd: Some("/app".into()),
                shows,
            });
        }
        matcher.assign(&mut sessions.iter_mut().collect::<Vec<_>>(), &viewers);
        let verdict = |session: &Registration| match session.process {
            Some(process) => process.pid.to_string(),
            None if !session.alive => "quit".into(),
            None if session.served.as_ref().unwrap().is_terminal_uncertain => "?".into(),
            None => "none".into(),
        };
        sessions.iter().map(verdict).collect::<Vec<_>>().join(" ")
    }

    fn session(written: &str, lifetime: Lifetime) -> Registration {
        let (id, name) = written.split_once('=').unwrap();
        let (name, detail) = name.split_once(':').unwrap_or((name, ""));
        let activity = match detail {
            "busy" => Activity::Busy,
            "waiting" => Activity::Waiting(WaitingFor::Permission),
            _ => Activity::Idle,
        };
        let name = Some(name.to_owned()).filter(|name| !name.is_empty());
        let handed_over_by = id.parse().ok().map(|pid| Process { pid, started: None });
        let served = Served { name, lifetime, handed_over_by, ..Served::default() };
        Registration {
            served: Some(served),
            cwd: Some(if detail == "elsewhere" { "/other" } else { "/app" }.into()),
            activity: Some(activity),
            ..Registration::of_session(id.into())
        }
    }

    type Step<'a> = (&'a [&'a str], &'a [&'a str], &'a str);

    fn check(lifetime: Lifetime, stories: &[&[Step]]) {
        for story in stories {
            let mut matcher = Matcher::default();
            for (sessions, titles, expected) in *story {
                assert_eq!(
                    assigned(&mut matcher, lifetime, sessions, titles),
                    *expected,
                    "{story:?}"
                );
            }
        }
    }

    #[test]
    fn sessions_that_end_with_their_terminals() {
        check(
            Lifetime::OnlyInTerminal,
            &[
                &[(&["a=x", "b=y"], &["y", "x"], "2 1"), (&["a=x", "b=y"], &["y", "-"], "quit 1")],
                &[
                    (&["a=x", "b=x"], &["x", "x"], "? ?"),
                    (&["a=x", "b=x"], &["-", "-"], "quit quit"),
                ],
                &[(&["a=x", "b=x"], &["#b", "#a"], "2 1")],
                &[(&["a=long name"], &["long..."], "1")],
                // A new session in the same terminal, and then one of the same name.
                &[
                    (&["a=x"], &["x"], "1"),
                    (&["a=x", "b="], &[""], "quit 1"),
                    (&["a=x", "b=x"], &["x"], "? ?"),
                    (&["b=x"], &["x"], "1"),
                ],
                &[(&["a=x"], &["x"], "1"), (&["a=x", "b=x"], &["x"], "? ?")],
                // A title lags behind a new name.
                &[(&["a="], &[""], "1"), (&["a=x"], &[""], "?"), (&["a=x"], &["x"], "1")],
                // It is quit, and resumed in another terminal.
                &[
                    (&["a=x"], &["x"], "1"),
                    (&["a=x"], &["-", ""], "quit"),
                    (&["a=x"], &["-", "x"], "2"),
                ],
                &[(&["a=x"], &["unread"], "1"), (&["a=x", "b=y"], &["unread", "unread"], "1 2")],
                &[(&["a=x", "b=y"], &["unread", "unread"], "none none")],
                &[(&["a="], &["", ""], "?")],
            ],
        );
    }

    #[test]
    fn namesakes_are_not_told_apart_by_where_they_were_last_shown() {
        check(
            Lifetime::OnlyInTerminal,
            &[
                &[
                    (&["a=x"], &["x"], "1"),
                    (&["a=x", "b=x"], &["x", "x"], "? ?"),
                    (&["a=x", "b=x"], &["-", "x"], "? ?"),
                    (&["a=x"], &["-", "x"], "2"),
                ],
                &[(&["a=x"], &["x"], "1"), (&["a=x", "b=x"], &["-", "x"], "? ?")],
                &[
                    (&["a=x", "b=x"], &["#a", "#b"], "1 2"),
                    (&["a=x", "b=x"], &["#b", "#a"], "2 1"),
                    (&["a=x", "b=x"], &["#b", "-"], "quit 1"),
                ],
                // Their names differ only where the titles cut them off.
                &[(&["a=xy"], &["x..."], "1"), (&["a=xy", "b=xz"], &["x...", "x..."], "? ?")],
                // Folders still count, and so does the past of sessions that have no name yet.
                &[(&["a=x", "b=x:elsewhere"], &["x"], "1 quit")],
                &[(&["a="], &[""], "1"), (&["a=", "b="], &["", ""], "1 2")],
            ],
        );
    }

    #[test]
    fn a_session_that_is_left_in_a_turn_lasts_until_it_is_idle() {
        check(
            Lifetime::OnlyInTerminal,
            &[
                &[
                    (&["a=x:busy"], &["x"], "1"),
                    (&["a=x:busy"], &["-"], "none"),
                    (&["a=x:waiting"], &["-"], "none"),
                    (&["a=x"], &["-"], "quit"),
                ],
                &[
                    (&["a=x:busy"], &["x"], "1"),
                    (&["a=x:busy", "b="], &[""], "none 1"),
                    (&["a=x", "b="], &[""], "quit 1"),
                ],
                &[(&["a=x:waiting"], &["-"], "none"), (&["a=x:waiting"], &["-", "x"], "2")],
            ],
        );
    }

    #[test]
    fn sessions_that_go_on_without_one() {
        check(
            Lifetime::Independent,
            &[
                &[(&["1=x", "2=x"], &["x", "x"], "1 2")],
                &[
                    (&["1=x", "2=y"], &["x", "y"], "1 2"),
                    (&["1=x", "2=y"], &["list", "x"], "2 none"),
                ],
                &[
                    (&["1=x", "2=y"], &["host", "unread"], "1 2"),
                    (&["1=x", "2=y"], &["-", "-"], "none none"),
                ],
            ],
        );
    }
}
