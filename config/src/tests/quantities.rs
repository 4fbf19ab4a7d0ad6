use std::time::Duration;

use proptest::{prelude::*, sample::select};

use super::seeded;
use crate::{parse_duration, parse_size};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_duration_is_the_sum_of_its_parts(
        days in 0..999_u64, hours in 0..99_u64, minutes in 0..999_u64, millis in 0..9999_u64, gap in select(&["", " "]),
    ) {
        let text = format!(" {days}d{gap}{hours}H{gap}{minutes}{gap}min{gap}{millis}ms ");
        let sum = Duration::from_mins((days * 24 + hours) * 60 + minutes) + Duration::from_millis(millis);
        prop_assert_eq!(parse_duration(&text), Ok(sum));
    }

    #[test]
    fn a_size_is_its_number_times_its_unit(
        number in 0..8000_u64, unit in select(&[("", 1), ("kB", 1000), (" MB", 1_000_000), ("GiB", 1 << 30)]),
    ) {
        prop_assert_eq!(parse_size(&format!("{number}{}", unit.0)), Ok(number * unit.1));
    }

    #[test]
    fn any_text_is_a_quantity_within_bounds_or_gets_a_reason(text in "-?[0-9]{0,22}[.,e:]?[0-9]{0,3} ?[dhmsykbİ]{0,2}") {
        match parse_duration(&text) {
            Ok(duration) => prop_assert!(duration <= Duration::from_hours(24 * 3660)),
            Err(reason) => prop_assert!(reason.contains(&text)),
        }
        prop_assert!(parse_size(&text).err().is_none_or(|reason| reason.contains(&text)));
    }
}
