//! A Merkle tree whose hashes are written in hexadecimal, so that a shell can follow a path through it.

use yearbook_formats::digest::sha256_hex;

fn parents(level: &[String]) -> Vec<String> {
    level.chunks(2).map(|pair| if let [only] = pair { only.clone() } else { sha256_hex(pair.concat()) }).collect()
}

pub fn root(leaves: Vec<String>) -> String {
    let mut level = leaves;
    while level.len() > 1 {
        level = parents(&level);
    }
    level.pop().unwrap_or_else(|| sha256_hex(""))
}

/// From a leaf to the root, a line for each neighbour: the side on which it stands, and its hash.
pub fn path(leaves: Vec<String>, mut position: usize) -> String {
    let (mut level, mut path) = (leaves, String::new());
    while level.len() > 1 {
        let side = if position % 2 == 1 { "left" } else { "right" };
        path.extend(level.get(position ^ 1).map(|other| format!("{side} {other}\n")));
        (level, position) = (parents(&level), position / 2);
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_leaf_s_path_leads_to_the_root() {
        for count in 1..20 {
            let leaves = Vec::from_iter((0..count).map(|leaf: usize| sha256_hex(leaf.to_string())));
            for (position, leaf) in leaves.iter().enumerate() {
                let end = path(leaves.clone(), position).lines().fold(leaf.clone(), |hash, step| {
                    match step.split_once(' ') {
                        Some(("left", other)) => sha256_hex([other, &hash].concat()),
                        other => sha256_hex([&hash, other.unwrap().1].concat()),
                    }
                });
                assert_eq!(end, root(leaves.clone()));
            }
        }
    }
}
