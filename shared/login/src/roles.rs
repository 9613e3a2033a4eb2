//! What the members of a group may do, and what comes of being in several.

use std::{collections::BTreeSet, str::FromStr};

use spoor_api::access::Scope;
use spoor_model::InstanceId;

/// The scopes that a role can give, strongest first.
const SCOPES: [Scope; 4] = [Scope::Admin, Scope::Moderate, Scope::History, Scope::Live];

/// Some scopes on some instances.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rights {
    pub scopes: Vec<Scope>,
    /// None stands for all.
    pub instances: Option<BTreeSet<InstanceId>>,
}

/// `GROUP=SCOPE,…[@INSTANCE,…]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Role {
    pub group: String,
    rights: Rights,
}

impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A group from LDAP has `=` and `,` in its name.
        let (group, rights) = text.rsplit_once('=').ok_or("expected GROUP=SCOPE, or GROUP=SCOPE@INSTANCE,INSTANCE")?;
        let scope = |name: &str| name.parse().ok().filter(|scope| SCOPES.contains(scope));
        if group.split('=').skip(1).any(|rest| rest.split([',', '@', ' ']).next().and_then(scope).is_some()) {
            return Err("this looks like several roles: put `;` between them".into());
        }
        let group = group.trim();
        if ["", "*"].contains(&group) {
            return Err("a role has to name its group".into());
        }
        let (scopes, instances) = rights.split_once('@').map_or((rights, None), |(scopes, ids)| (scopes, Some(ids)));
        let scopes = scopes.split(',').map(scope).collect::<Option<Vec<Scope>>>();
        let scopes = scopes.ok_or("each scope must be live, history, moderate or admin")?;
        let instance = |id: &str| id.trim().parse().map_err(|error| format!("the instance `{id}`: {error}"));
        let instances = instances.map(|ids| ids.split(',').map(instance).collect::<Result<_, String>>()).transpose()?;
        if scopes.contains(&Scope::Admin) && instances.is_some() {
            return Err("admin cannot be limited to instances; moderate can".into());
        }
        Ok(Self { group: group.into(), rights: Rights { scopes, instances } })
    }
}

/// What someone in these groups may do, if anything.
///
/// A token has one list of instances for all of its scopes. Joining both lists would turn `moderate@1` and `live@2`
/// into `moderate@1,2`. So the strongest scope decides the instances, and another is added if it holds on all of them.
pub fn rights_of(groups: &[String], roles: &[Role]) -> Option<Rights> {
    let held: Vec<_> = roles.iter().filter(|role| groups.contains(&role.group)).map(|role| &role.rights).collect();
    let giving = |scope: Scope| held.iter().filter(move |rights| rights.scopes.iter().any(|it| it.includes(scope)));
    let reach =
        |scope: Scope| giving(scope).try_fold(BTreeSet::new(), |all, rights| Some(&all | rights.instances.as_ref()?));
    let instances = reach(SCOPES.into_iter().find(|scope| giving(*scope).next().is_some())?);
    let mut scopes: Vec<Scope> = Vec::new();
    for scope in SCOPES {
        let covers = reach(scope).is_none_or(|reach| instances.as_ref().is_some_and(|it| it.is_subset(&reach)));
        if covers && !scopes.iter().any(|it| it.includes(scope)) {
            scopes.push(scope);
        }
    }
    scopes.sort();
    Some(Rights { scopes, instances })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rights(text: &str) -> Rights {
        format!("any={text}").parse::<Role>().unwrap().rights
    }

    fn of_all(texts: &[&str]) -> Option<Rights> {
        let roles: Vec<Role> = texts.iter().map(|text| format!("mods={text}").parse().unwrap()).collect();
        rights_of(&["mods".into()], &roles)
    }

    fn allows(rights: &Rights, scope: Scope, instance: &InstanceId) -> bool {
        rights.scopes.iter().any(|it| it.includes(scope))
            && rights.instances.as_ref().is_none_or(|it| it.contains(instance))
    }

    #[test]
    fn the_strongest_scope_decides_the_instances() {
        for (held, expected) in [
            (["moderate@1", "moderate@2"], "moderate@1,2"),
            (["moderate@1", "live,history"], "moderate@1"),
            (["history@1", "live"], "live,history@1"),
            (["history@1,2", "live@2"], "history@1,2"),
            (["live@1", "live"], "live"),
            (["moderate@1", "admin"], "admin"),
        ] {
            assert_eq!(of_all(&held), Some(rights(expected)), "{held:?}");
        }
        assert_eq!(rights_of(&["Mods".into(), "mod".into()], &["mods=live".parse().unwrap()]), None);
    }

    #[test]
    fn no_three_roles_give_what_none_of_them_gives() {
        let scopes = ["live", "history", "live,history", "moderate"];
        let limited = scopes.iter().flat_map(|scope| ["", "@1", "@2", "@1,2"].map(|ids| format!("{scope}{ids}")));
        let texts: Vec<String> = limited.chain(["admin".into()]).collect();
        let instances: [InstanceId; 3] = ["1", "2", "3"].map(|id| id.parse().unwrap());
        for number in 0..texts.len().pow(3) {
            let held = [0, 1, 2].map(|place| texts[number / texts.len().pow(place) % texts.len()].as_str());
            let (each, joined) = (held.map(rights), of_all(&held).unwrap());
            assert!(!joined.scopes.is_empty() && joined.instances.as_ref().is_none_or(|it| !it.is_empty()), "{held:?}");
            for (scope, instance) in Scope::ALL.iter().flat_map(|scope| instances.iter().map(move |id| (*scope, id))) {
                let is_given = each.iter().any(|rights| allows(rights, scope, instance));
                assert!(is_given || !allows(&joined, scope, instance), "{held:?} give {scope} on {instance}");
            }
        }
    }

    #[test]
    fn a_role_that_would_not_do_what_it_seems_to_is_refused() {
        assert_eq!("cn=mods,ou=groups = live".parse::<Role>().unwrap().group, "cn=mods,ou=groups");
        for (text, reason) in [
            ("mods", "expected GROUP=SCOPE"),
            ("=live", "name its group"),
            ("*=live", "name its group"),
            ("mods=", "each scope"),
            ("mods=ingest", "each scope"),
            ("mods=live@", "the instance ``"),
            ("mods=admin@1", "cannot be limited"),
            ("mods=moderate@1,admins=admin", "several roles"),
        ] {
            assert!(text.parse::<Role>().unwrap_err().contains(reason), "{text}");
        }
    }
}
