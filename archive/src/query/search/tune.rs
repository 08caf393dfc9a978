use std::collections::HashMap;
static T: std::sync::RwLock<Option<HashMap<String, f32>>> = std::sync::RwLock::new(None);
pub fn load() {
    let text = std::env::var("YB_TUNE").ok().and_then(|p| std::fs::read_to_string(p).ok()).unwrap_or_default();
    *T.write().unwrap() =
        Some(text.lines().filter_map(|l| l.split_once(' ')).map(|(a, b)| (a.into(), b.parse().unwrap())).collect());
}
pub fn t(name: &str, default: f32) -> f32 {
    T.read().unwrap().as_ref().and_then(|m| m.get(name).copied()).unwrap_or(default)
}
