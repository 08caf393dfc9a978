//! Finds a person's groups among their claims, and says why someone has no role.

use serde_json::Value;

use super::protocol::{Claims, Failure};
use crate::access::settings::Provider;

/// Further groups are only counted in the log.
const MAX_LOGGED_GROUPS: usize = 200;

impl Provider {
    pub(super) fn groups<'a>(&self, claims: &'a Claims) -> Vec<&'a str> {
        let nested = || {
            let mut path = self.groups_claim.split('.');
            path.next().and_then(|first| path.try_fold(claims.get(first)?, |object, name| object.get(name)))
        };
        match claims.get(&self.groups_claim).or_else(nested) {
            Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).collect(),
            other => other.and_then(Value::as_str).into_iter().collect(),
        }
    }

    /// Logs what came of a person who has no role, and returns what to tell them.
    pub(super) fn explain_refusal(&self, name: &str, claims: &Claims, of_user_info: Option<Failure>) -> String {
        let (groups, claim) = (self.groups(claims), &self.groups_claim);
        let wanted: Vec<&String> = self.roles.reader_group.iter().chain(&self.roles.curator_group).collect();
        tracing::warn!(
            "{name:?} is refused, since the claim {claim:?} has none of {wanted:?}; it has {} groups: {:?}; the claims are {:?}",
            groups.len(),
            &groups[..groups.len().min(MAX_LOGGED_GROUPS)],
            claims.keys().collect::<Vec<_>>(),
        );
        // Entra ID sends one of these in place of more than 200 groups.
        let is_withheld = claims.get("_claim_names").is_some_and(|names| names.get(claim).is_some())
            || claims.contains_key("hasgroups");
        let unknown = format!("The archive cannot tell whether {name} may sign in.");
        match of_user_info {
            _ if !groups.is_empty() => format!(
                "{name} is not in the readers' group or the curators' group. Ask the administrator to add you. The \
                 server's log lists the groups that the provider sent."
            ),
            _ if is_withheld => format!(
                "{unknown} The provider sent no groups, because you are in too many. Ask the administrator to use app \
                 roles, or to send only the groups that are assigned to the archive."
            ),
            Some(failure) => {
                format!("{unknown} The ID token has no groups. {}. Tell the administrator.", failure.summary)
            }
            None => format!(
                "{name} is not in the readers' group or the curators' group. The provider sent no groups at all. Ask the \
                 administrator to add you, or to check groups_claim and scopes."
            ),
        }
    }
}
