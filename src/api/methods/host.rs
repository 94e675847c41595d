//! The method by which a host says what is wrong with it.

use super::answer::Answer;
use crate::actors::health::{Area, MOST_PROBLEMS_PER_AREA};
use crate::actors::supervisor::Actors;
use crate::protocol::RpcError;
use crate::protocol::method::Done;
use crate::protocol::methods::ReportProblems;
use crate::text;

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
