//! The fault campaign: real processes are killed, and a real disk fills, while tickets keep coming. `scripts/campaign`
//! runs it at length. A seed repeats the choice of faults and tickets, but not the machine's timing.

mod audit;
mod broker;
mod round;

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::*;
use round::{Fault, Round};

/// How often each thing happened.
#[derive(Default)]
struct Tally(BTreeMap<&'static str, usize>);

impl Tally {
    fn add(&mut self, what: &'static str, count: usize) {
        *self.0.entry(what).or_default() += count;
    }

    fn kills(&self) -> usize {
        self.0.iter().filter(|(what, _)| what.starts_with("kills")).map(|(_, count)| count).sum()
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

/// Every kind of fault, in a random order.
fn deal(rng: &mut Rng, has_broker: bool, has_disk: bool) -> Vec<Fault> {
    let mut faults: Vec<_> = LANDING_STEPS.map(Fault::Landing).into();
    faults.extend([Fault::Coordinator, Fault::Worker].repeat(4));
    faults.extend([Fault::Broker].repeat(if has_broker { 3 } else { 0 }));
    faults.extend(has_disk.then_some(Fault::FullDisk));
    rng.shuffle(&mut faults);
    faults
}

/// Plays whole rounds, at least one, each in a new project and with the next seed.
fn no_fault_loses_or_repeats_work(carrier: Carrier) {
    let (name, server) = match carrier {
        Carrier::Socket => ("socket", None),
        Carrier::Nats { server } => ("nats", Some(server)),
    };
    let kills = setting("CAMPAIGN_KILLS").unwrap_or(0).div_ceil(2);
    let mut tally = Tally::default();
    for seed in setting("CAMPAIGN_SEED").unwrap_or(1).. {
        println!("{name}: {} kills so far; this round is `scripts/campaign --kills 1 --seed {seed}`", tally.kills());
        let mut rng = Rng::with_seed(seed);
        let disk = Disk::mount();
        let faults = deal(&mut rng, server.is_some(), disk.is_some());
        let mut round = Round::begin(rng, server.as_deref(), disk.as_ref(), &mut tally);
        faults.into_iter().for_each(|fault| round.strike(fault));
        round.heal_and_audit();
        if tally.kills() as u64 >= kills {
            break;
        }
    }
    let lines: String = tally.0.iter().map(|(what, count)| format!("{count:>7}  {what}\n")).collect();
    println!("{name}: nothing acknowledged was lost, no ticket landed twice, no finished run was repeated\n{lines}");
}

on_both_carriers!(no_fault_loses_or_repeats_work);
