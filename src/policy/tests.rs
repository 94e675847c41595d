//! The policy as tables. OWN stands for the CLI that makes the model calls, and OTHER for another.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Policy, Provenance, Refusal};
use crate::protocol::Block;
use crate::providers::backend::Account;
use crate::providers::{self, DEFAULT_BACKEND};
use crate::redact::scrubbed::ScrubList;
use crate::sources::{Origin, Spec, backends};

fn own_cli() -> &'static str {
    DEFAULT_BACKEND.about().name
}

fn other_cli() -> &'static str {
    providers::ALL.iter().find(|provider| !provider.allows_model_by_default()).unwrap().name()
}

fn policy(settings: &str) -> Policy {
    let settings = settings.replace("OWN", own_cli()).replace("OTHER", other_cli());
    Policy::new(toml::from_str(&settings).unwrap(), ScrubList::default())
}

fn spec(origin: Origin, provider: &str) -> Spec {
    Spec {
        origin,
        provider: Some(provider.into()),
        cwd: Some("/work/app".into()),
        ..Spec::default()
    }
}

fn provenance(spec: &Spec) -> Provenance<'_> {
    Provenance::new(spec, spec.provider.as_deref())
}

#[test]
fn an_excluded_folder_is_refused_on_every_route() {
    let policy = policy("privacy.exclude = ['/work/secret', 'clients/*']");
    for (folder, expected) in [
        ("/work/app", Ok(())),
        ("/work/secretary", Ok(())),
        ("/work/secret", Err(Refusal::Excluded)),
        ("/work/secret/deep/down", Err(Refusal::Excluded)),
        ("/anywhere/clients/acme", Err(Refusal::Excluded)),
        ("/state/panewise-calls", Err(Refusal::OwnCall)),
    ] {
        let began_elsewhere = spec(Origin::Discovered, own_cli());
        let began_there = Spec { cwd: Some(folder.into()), ..began_elsewhere.clone() };
        let visit = Provenance { folders: vec![Path::new(folder)], ..provenance(&began_elsewhere) };
        for text in [visit, provenance(&began_there)] {
            assert_eq!(policy.may_record(&text), expected, "{folder}");
            assert_eq!(policy.may_send(&text), expected, "{folder}");
            assert_eq!(policy.account_for(&text).err(), expected.clone().err(), "{folder}");
        }
        assert_eq!(policy.may_remember_in(Path::new(folder)), expected, "{folder}");
        let block = Block { cwd: Some(folder.into()), ..Block::default() };
        assert_eq!(policy.may_show_to_agents(&block), expected.is_ok(), "{folder}");
    }
}

#[test]
fn a_script_leaves_a_trace_only_by_setting_or_through_a_host() {
    for (settings, origin, is_recorded) in [
        ("", Origin::Discovered, false),
        ("", Origin::Host, true),
        ("sources.OWN.headless = true", Origin::Discovered, true),
        ("sources.OTHER.headless = true", Origin::Discovered, false),
    ] {
        let spec = spec(origin, own_cli());
        let text = Provenance { claims_headless: true, ..provenance(&spec) };
        assert_eq!(policy(settings).may_record(&text).is_ok(), is_recorded, "{settings}");
        assert_eq!(policy(settings).may_send(&text).is_ok(), is_recorded, "{settings}");
    }
}

#[test]
fn a_conversation_goes_to_another_vendor_only_by_its_own_setting() {
    for (settings, provider, is_sent) in [
        ("", own_cli(), true),
        ("", other_cli(), false),
        ("sources.OWN.model = false", own_cli(), false),
        ("sources.OWN.model = true", other_cli(), false),
        ("sources.OTHER.model = true", other_cli(), true),
        ("sources.OWN.model = true", "unheard-of", false),
    ] {
        let spec = spec(Origin::Discovered, provider);
        assert_eq!(policy(settings).may_send(&provenance(&spec)).is_ok(), is_sent, "{settings}");
        assert_eq!(policy(settings).may_record(&provenance(&spec)), Ok(()));
    }
}

#[test]
fn the_account_is_the_one_that_the_conversation_came_from() {
    let policy = policy("sources.OTHER.model = true");
    let env = BTreeMap::from([("KEY".to_owned(), "value".to_owned())]);
    let own = backends::own_account(DEFAULT_BACKEND, &policy.settings.model);
    let whole = Account {
        cli: Some("/bin/cli".into()),
        env: Some(env),
        root: Some("/root".into()),
        ..own.clone()
    };
    let mirrored = Origin::Mirrored("elsewhere".into());
    for (origin, provider, expected) in [
        (Origin::Host, own_cli(), whole.clone()),
        (Origin::Host, other_cli(), Account { root: None, ..whole.clone() }),
        (mirrored.clone(), own_cli(), whole.clone()),
        (mirrored, other_cli(), own),
    ] {
        let Account { cli, env, root, .. } = whole.clone();
        let spec = Spec { cli, env, root, ..spec(origin, provider) };
        assert_eq!(policy.account_for(&provenance(&spec)), Ok(expected));
    }

    let restarted = Spec { needs_env: true, ..spec(Origin::Host, own_cli()) };
    assert_eq!(policy.may_send(&provenance(&restarted)), Ok(()));
    assert_eq!(policy.account_for(&provenance(&restarted)), Err(Refusal::EnvLost));
    let without_cli = Spec { cli: Some(String::new()), ..spec(Origin::Host, own_cli()) };
    assert_eq!(policy.account_for(&provenance(&without_cli)), Err(Refusal::NoCli));
}

#[test]
fn a_conversation_goes_only_to_the_backend_of_its_source() {
    for (settings, provider, expected) in [
        ("model.backend = 'command'", own_cli(), Some("command")),
        ("model.backend = 'command'", other_cli(), None),
        ("model.backend = 'OTHER'", other_cli(), Some(other_cli())),
        ("sources.OTHER.backend = 'command'", other_cli(), Some("command")),
        ("sources.OTHER.backend = 'command'", own_cli(), Some(own_cli())),
        ("sources.OTHER = { backend = 'command', model = false }", other_cli(), None),
    ] {
        let spec = spec(Origin::Discovered, provider);
        let account = policy(settings).account_for(&provenance(&spec)).ok();
        assert_eq!(account.map(|account| account.backend.about().name), expected, "{settings}");
    }
    let apart = policy("sources.OTHER.backend = 'command'");
    assert!(apart.may_remind_model_of(Some(other_cli()), other_cli()));
    assert!(!apart.may_remind_model_of(Some(other_cli()), own_cli()));

    let hosted = Spec { cli: Some("/bin/cli".into()), ..spec(Origin::Host, own_cli()) };
    let account = policy("model.backend = 'command'").account_for(&provenance(&hosted));
    assert_eq!(account.unwrap().cli, None, "a host's CLI must not stand in for the command");
}

#[test]
fn a_session_belongs_to_the_project_in_which_it_began() {
    let policy =
        policy("agents = { app = ['/work/app'], first = ['/work/first'], all = ['/work'] }");
    let first = Some(Path::new("/work/first/src"));
    let discovered = spec(Origin::Discovered, own_cli());
    let hosted = spec(Origin::Host, own_cli());
    let named = Spec { project: Some("ledger".into()), ..hosted.clone() };
    for (spec, first_recorded, remembered, expected) in [
        (&discovered, first, None, Some("first")),
        (&discovered, None, None, Some("app")),
        (&hosted, first, None, Some("app")),
        (&named, first, Some("before"), Some("ledger")),
        (&discovered, first, Some("before"), Some("before")),
        (&Spec::default(), None, None, None),
    ] {
        let project = policy.project_to_record_in(spec, first_recorded, remembered);
        assert_eq!(project.as_deref(), expected);
    }
    let still_there =
        policy.project_to_record_in(&discovered, Some(Path::new("/")), Some("before"));
    assert_eq!(still_there.as_deref(), Some("project-8a5edab2"));
    assert_eq!(policy.project_of_caller(None, Path::new("/work/other")), "all");
    assert_eq!(policy.project_of_caller(Some("ledger"), Path::new("/work/app")), "ledger");
}
