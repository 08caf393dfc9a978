//! Making, deriving and comparing secrets.

/// 160 random bits, in characters that are safe anywhere.
pub fn new_secret() -> String {
    let mut bytes = [0; 20];
    getrandom::fill(&mut bytes).expect("the system gives random bytes");
    data_encoding::BASE32_NOPAD.encode(&bytes).to_ascii_lowercase()
}

/// A value like a secret, which follows from `source` and tells nothing of it. Each purpose gives another.
pub(super) fn derived(purpose: &str, source: &str) -> String {
    let digest = <sha2::Sha256 as sha2::Digest>::digest(format!("{purpose}\0{source}"));
    data_encoding::BASE32_NOPAD.encode(&digest[..20]).to_ascii_lowercase()
}

/// Secrets are kept and compared as this, so that neither a file nor the time that a comparison takes tells them.
pub(super) fn hash_of(secret: &str) -> String {
    data_encoding::HEXLOWER.encode(&<sha2::Sha256 as sha2::Digest>::digest(secret))
}

/// Compares two secrets in a time that reveals nothing about either.
pub(crate) fn is_same_secret(a: &str, b: &str) -> bool {
    hash_of(a) == hash_of(b)
}
