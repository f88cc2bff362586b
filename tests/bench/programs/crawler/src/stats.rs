// SPDX-License-Identifier: GPL-2.0-only
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What the fetchers and the parsers have done.
#[derive(Debug)]
#[repr(align(64))]
pub struct Progress {
    pub name: String,
    /// Pages that have arrived.
    pub fetched: AtomicU64,
    pub parsed: AtomicU64,
}

impl Progress {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            fetched: AtomicU64::new(0),
            parsed: AtomicU64::new(0),
        }
    }

    pub fn total(&self) -> u64 {
        let Progress { fetched, parsed, .. } = self;
        fetched.load(Relaxed) + parsed.load(Relaxed)
    }
}

pub struct Hosts {
    visits: Vec<AtomicU64>,
}

impl Hosts {
    pub fn new(count: usize) -> Hosts {
        Hosts { visits: (0..count).map(|_| AtomicU64::new(0)).collect() }
    }

    pub fn visit(&self, host: usize) {
        self.visits[host].fetch_add(1, Relaxed);
    }

    pub fn total(&self) -> u64 {
        self.visits.iter().map(|visits| visits.load(Relaxed)).sum()
    }
}
