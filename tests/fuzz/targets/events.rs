//! Agents' events: the size of the pieces does not matter, and whatever is read survives the log.
#![no_main]

use woodward_proto::{
    Claim,
    parse::{Found, Scanner, parse_event},
};

fn scan(bytes: &[u8], size: usize) -> Vec<Found> {
    let mut scanner = Scanner::new();
    let mut found: Vec<_> = bytes.chunks(size).flat_map(|piece| scanner.push(piece)).collect();
    found.extend(scanner.flush());
    found
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut found = scan(bytes, usize::MAX);
    assert_eq!(found, scan(bytes, 7));
    let alone = parse_event(&String::from_utf8_lossy(bytes));
    found.push(alone.map_or_else(Found::Unreadable, |claim| Found::Event(Box::new(claim))));
    for found in found {
        match found {
            Found::Event(claim) => {
                assert_eq!(serde_json::from_slice::<Claim>(&serde_json::to_vec(&claim).unwrap()).unwrap(), *claim);
            }
            Found::Unreadable(error) => assert!(!error.reason.is_empty()),
        }
    }
});
