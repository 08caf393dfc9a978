//! Making, deriving and comparing secrets.

/// 160 random bits, as 32 characters that are safe in a URL, a cookie or a file name.
pub fn new_secret() -> String {
    let mut bytes = [0; 20];
    getrandom::fill(&mut bytes).expect("the system gives random bytes");
    data_encoding::BASE32_NOPAD.encode(&bytes).to_ascii_lowercase()
}

/// Derives a secret from `source`, and reveals nothing about it. Each purpose gives a different one.
pub fn derived(purpose: &str, source: &str) -> String {
    let digest = <sha2::Sha256 as sha2::Digest>::digest(format!("{purpose}\0{source}"));
    data_encoding::BASE32_NOPAD.encode(&digest[..20]).to_ascii_lowercase()
}

/// Secrets are stored and compared as this hash, so that neither a file nor the timing of a comparison reveals them.
pub fn hash_of(secret: &str) -> String {
    data_encoding::HEXLOWER.encode(&<sha2::Sha256 as sha2::Digest>::digest(secret))
}

/// Compares two secrets in a time that reveals nothing about either.
pub fn is_same_secret(a: &str, b: &str) -> bool {
    hash_of(a) == hash_of(b)
}
