// SPDX-License-Identifier: GPL-2.0-only
//! A crawler's counters. Each mode strains others.

mod stats;

use stats::{Hosts, Progress};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{env, thread, time::Duration};

#[repr(align(128))]
struct Stop(AtomicBool);

static STOP: Stop = Stop(AtomicBool::new(false));
static REDIRECTS: AtomicU32 = AtomicU32::new(0);
static TIMEOUTS: AtomicU32 = AtomicU32::new(0);

#[derive(Default)]
struct Frontier {
    depth: Mutex<u32>,
}

#[inline(never)]
fn count(pages: &AtomicU64) {
    pages.fetch_add(1, Relaxed);
}

fn main() {
    let seconds: f64 = env::var("RUN_S").unwrap().parse().unwrap();
    let mode = env::args().nth(1).unwrap().as_bytes()[0];
    let progress = Arc::new(Progress::new("crawl"));
    let hosts = Hosts::new(2);
    let frontiers: Vec<Frontier> = (0..2).map(|_| Frontier::default()).collect();
    let crawl = |id: usize| {
        let mut done = 0u64;
        while !STOP.0.load(Relaxed) {
            match (mode, id) {
                (b'p', 0) => count(&progress.fetched),
                (b'p', _) => count(&progress.parsed),
                (b's', 0) => drop(REDIRECTS.fetch_add(1, Relaxed)),
                (b's', _) => drop(TIMEOUTS.fetch_add(1, Relaxed)),
                (b'h', _) => hosts.visit(id),
                _ => *frontiers[id].depth.lock().unwrap() += 1,
            }
            done += 1;
        }
        done
    };
    let done = thread::scope(|scope| {
        let (first, second) = (scope.spawn(|| crawl(0)), scope.spawn(|| crawl(1)));
        thread::sleep(Duration::from_secs_f64(seconds));
        STOP.0.store(true, Relaxed);
        first.join().unwrap() + second.join().unwrap()
    });
    let depths: u32 = frontiers.iter().map(|frontier| *frontier.depth.lock().unwrap()).sum();
    let small = REDIRECTS.load(Relaxed) + TIMEOUTS.load(Relaxed) + depths;
    assert_eq!(progress.total() + hosts.total() + u64::from(small), done, "{}", progress.name);
    println!("{:.0} pages/s", done as f64 / seconds);
}
