//! The numbers in the environment that steer the random tests.

// Each test that includes this file uses a part of it.
#![allow(dead_code)]

pub fn number(name: &str, default: u64) -> u64 {
    match std::env::var(name) {
        Ok(text) => text
            .parse()
            .unwrap_or_else(|_| panic!("{name} must be a whole number")),
        Err(_) => default,
    }
}

/// The first seed of a test that draws its cases when it runs.
pub fn first_seed() -> u64 {
    number("AMBIDEX_RANDOM_SEED", 0)
}
