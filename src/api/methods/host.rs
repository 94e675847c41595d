//! The methods by which a host says what its panes show, and what is wrong with it.

use super::answer::Answer;
use crate::actors::health::{Area, MOST_PROBLEMS_PER_AREA};
use crate::actors::messages::{PanesSeen, SeenPane, StartupDialog};
use crate::actors::supervisor::Actors;
use crate::platform::Process;
use crate::policy::Policy;
use crate::protocol::Place;
use crate::protocol::RpcError;
use crate::protocol::method::Done;
use crate::protocol::methods::{ReportPanes, ReportProblems, ReportedPane};
use crate::text;
use crate::{clock, providers};

/// No CLI writes a longer one.
const LONGEST_TITLE: usize = 500;

pub fn report_problems(
    actors: &Actors,
    report: ReportProblems,
) -> impl Future<Output = Answer<Done>> {
    std::future::ready(replace_problems(actors, report))
}

fn replace_problems(actors: &Actors, report: ReportProblems) -> Answer<Done> {
    text::check_name("host", &report.host).map_err(RpcError::invalid)?;
    let mut by_host = actors.host_problems.borrow_mut();
    by_host.remove(&report.host);
    if !report.problems.is_empty() && by_host.len() < MOST_PROBLEMS_PER_AREA {
        by_host.insert(report.host, report.problems);
    }
    actors.services.health.set(Area::Hosts, by_host.values().flatten().cloned());
    Ok(Done {})
}

pub async fn report_panes(actors: &Actors, report: ReportPanes) -> Answer<Done> {
    let at = clock::now();
    let seen = move |_: &_, policy: &Policy| {
        report.panes.into_iter().map(|pane| seen_pane(pane, policy)).collect()
    };
    let panes = actors.services.on_disk(seen).await;
    actors.blocks.send(PanesSeen { panes, at }).await?;
    Ok(Done {})
}

fn seen_pane(reported: ReportedPane, policy: &Policy) -> SeenPane {
    SeenPane {
        place: Place { server: reported.server, pane: reported.pane },
        pid: reported.pid,
        title: text::head(&reported.title, LONGEST_TITLE).to_owned(),
        dialog: reported.dialog_pid.and_then(|pid| startup_dialog(pid, policy)),
    }
}

fn startup_dialog(pid: u32, policy: &Policy) -> Option<StartupDialog> {
    let process = Process::find(pid)?;
    let provider = providers::in_terminal(process)?.name();
    let cwd = process.working_folder();
    if policy.may_follow(provider, cwd.as_deref()) {
        Some(StartupDialog { provider, process, cwd })
    } else {
        None
    }
}
