//! Uses of the library and of the language, with holes that `Program::fill` fills.

/// Statements on `slice`, which has five to seven elements, and on the array `other`, which has
/// seven.
pub const SLICE_CHANGES: &[&str] = &[
    "slice.swap($count, $count + $count / 4)",
    "slice.reverse()",
    "slice.rotate_left($count + $count / 2)",
    "slice.rotate_right($count + $count / 2)",
    "slice[$count..].fill($value)",
    "{ let mut state = $word; slice[..=$count].fill_with(|| { state = mix(state, 1); make(state) \
     }) }",
    "slice.copy_within($count % 3..=$count, $count)",
    "slice[..3].copy_from_slice(&other[$count..][..3])",
    "slice[2..5].clone_from_slice(&other[$count..][..3])",
    "slice[1..4].swap_with_slice(&mut other[$count..][..3])",
    "slice.sort()",
    "slice.sort_unstable()",
    "slice.sort_by($order)",
    "slice.sort_by_key($key)",
    "slice.sort_unstable_by(|a, b| b.cmp(a))",
    "slice.sort_unstable_by_key(|item| std::cmp::Reverse(*item))",
    "if let Some(item) = slice.get_mut($far) { *item = $value }",
    "if let Some(part) = slice.get_mut($count..$count + 3) { part.reverse() }",
    "*slice.first_mut().unwrap() = $value",
    "*slice.last_mut().unwrap() = $value",
    "if let Some((first, rest)) = slice.split_first_mut() { std::mem::swap(first, &mut \
     rest[$count % 4]) }",
    "if let Some((last, rest)) = slice.split_last_mut() { std::mem::swap(last, &mut rest[$count % \
     4]) }",
    "{ let (low, high) = slice.split_at_mut($count); low.reverse(); high.rotate_left(1) }",
    "if let Some((low, _)) = slice.split_at_mut_checked($far) { low.fill($value) }",
    "for piece in slice.chunks_mut($step).rev().skip($count % 2) { piece.rotate_right(1) }",
    "for (index, piece) in slice.chunks_exact_mut($step).enumerate() { piece[0] = other[index] }",
    "for (a, b) in slice.iter_mut().step_by($step).zip(other.iter_mut().rev()) { \
     std::mem::swap(a, b) }",
    "slice.chunks_mut(2).flatten().filter($test).for_each(|item| *item = $value)",
    "if let [first, .., last] = slice { (*first, *last) = (*last, *first) }",
    "*other.each_mut()[$count] = slice[$count]",
];

/// Expressions on the same.
pub const SLICE_QUERIES: &[&str] = &[
    "(slice.len(), slice[$count + 1..].is_empty())",
    "(slice.first(), slice[$count + 1..].last())",
    "slice.get($far)",
    "slice.get($far..)",
    "slice.get(..$far)",
    "slice.get($count..=$far)",
    "slice.get($far..$far)",
    "&slice[$count..=$count + 2]",
    "slice.contains(&other[$count])",
    "slice.starts_with(&slice[$count % 2..$count + 1])",
    "slice.ends_with(&other[$count + 3..])",
    "(slice.is_sorted(), slice[..2] < other[..$count])",
    "(slice.split_first(), slice[$count + 1..].split_last())",
    "slice.split_at($count + $count / 2)",
    "slice.split_at_checked($far)",
    "slice.chunks($far.max(1)).next_back()",
    "slice.chunks_exact($far.max(1)).remainder()",
    "slice.windows($far.max(1)).nth($far)",
    "<[$T; 3]>::try_from(&slice[$count..5]).ok()",
    "{ slice.sort(); slice.binary_search(&other[$count]).map(|at| slice[at]) }",
    "{ slice.sort(); slice.binary_search_by(|item| item.cmp(&slice[2])).map(|at| slice[at]) }",
    "{ slice.sort_by_key($key); slice.binary_search_by_key(&($word % 4), $key).err() }",
    "{ slice.sort(); slice.partition_point(|item| *item < other[3]) }",
    "other.each_ref()[$count]",
    "match &slice[$count..] { [] => None, [only] => Some((only, 0)), [_, rest @ .., last] => \
     Some((last, digest(rest))) }",
];

pub const OPTION_METHODS: &[&str] = &[
    "($option.is_some(), $option.is_none())",
    "($option.is_some_and($test), $option.is_none_or($test))",
    "$option.as_ref().copied().unwrap_or($value)",
    "$option.as_ref().cloned().unwrap_or_else(|| $value)",
    "$option.or($option).or($option).expect(\"one of three\")",
    "$option.map($map).and($option)",
    "$option.map_or($value, $map)",
    "$option.map_or_else(|| $value, $map)",
    "$option.and_then($try_map).filter($test)",
    "$option.or_else(|| $option).xor($option)",
    "$option.zip($option).unzip()",
    "$option.map($try_map).flatten()",
    "($option.ok_or($value), $option.ok_or_else(|| $word))",
    "$option.iter().chain(&$option).last()",
    "{ let mut seen = 0; ($option.inspect(|item| seen = digest(item)), seen) }",
    "{ let mut slot = $option; (slot.take_if($test), (slot.replace($value), slot.take())) }",
    "{ let mut slot = $option; (*slot.get_or_insert($value), *slot.insert($value)) }",
    "{ let mut slot = $option; *slot.get_or_insert_with(|| $value) = $value; slot }",
    "{ let mut slot = $option; if let Some(item) = slot.as_mut() { *item = $value; } slot }",
    "($result.is_ok(), $result.is_err())",
    "($result.is_ok_and($test), $result.is_err_and($test))",
    "($result.ok(), $result.as_ref().err())",
    "$result.map($map).map_err($map)",
    "($result.map_or($value, $map), $result.map_or_else($map, $map))",
    "$result.and($result).or($result)",
    "$result.and_then(|_| $result).or_else(|_| $result)",
    "($result.unwrap_or($value), $result.unwrap_or_else($map))",
    "(|| { let first = $option?; Some((first, $option?)) })()",
    "(|| -> Result<$T, u32> { $result?; Ok($result?) })()",
    "if let Some(first) = $option && let Ok(second) = $result && first != second { second } else \
     { $value }",
];

/// Arrays, closures and control flow, on values of any type.
pub const CALLS: &[&str] = &[
    "[$value, $value, $value].map($map)",
    "{ let (mut a, mut b) = ($value, $value); for _ in 0..$count { std::mem::swap(&mut a, &mut \
     b); } (a, b) }",
    "{ let mut slot = $option; (std::mem::take(&mut slot), std::mem::replace(&mut slot, $option)) \
     }",
    "{ let mut state = $value; let mut next = || { state = make(digest(&state)); state }; \
     ((next(), next()), state) }",
    "{ let mut state = $value; let mut next = move || { state = make(digest(&state)); state }; \
     let mut copy = next; ((next(), next()), (copy(), state)) }",
    "{ let mut value = $value; let old = move || value; value = $value; (old(), value) }",
    "{ let (a, b) = ($value, $value); let mut chosen = &a; let read = || *chosen; chosen = &b; \
     (read(), *chosen) }",
    "{ let (mut a, mut b) = ($value, $value); let mut chosen = &mut a; let mut set = || *chosen = \
     $value; chosen = &mut b; set(); (a, b) }",
    "{ let mut shelf = Shelf::new([$value, $value]); let open = || shelf.into_items(); shelf = \
     Shelf::new([$value; 2]); (open(), shelf[1]) }",
    "{ let mut kept = None; for turn in 0..$count { let mut shelf = Shelf::new([make::<$T>(turn \
     as u64); 2]); shelf[1] = $value; let open = || shelf.into_items(); if turn == 1 { kept = \
     Some(open); } } kept.map(|open| open()) }",
    "{ let readers: [_; 3] = std::array::from_fn(|i| { let own = [make::<$T>(i as u64), $value]; \
     move |at: usize| own[at] }); readers[$count % 3]($count % 2) }",
    "{ let mut state = $word; loop { state /= 5; if let Some(found) = make::<Option<$T>>(state) { \
     break Some(found); } if state == 0 { break None; } } }",
    "{ let mut rest = &row[$count..]; let mut last = None; while let [first, tail @ ..] = rest { \
     if digest(first) % 2 == 0 { last = Some(first); } rest = tail; } last }",
    "{ let mut pair = ($value, $value); for _ in 0..$count { pair = (pair.1, \
     make(digest(&pair))); } pair }",
    "{ let [first, rest @ ..] = make::<[$T; 4]>($word); (rest, first) }",
    "Pair { first: $value, ..make::<Pair<$T, u8>>($word) }.clone()",
    "matches!(make::<Choice<$T, u8>>($word), Choice::One(_) | Choice::Both { b: 100.., .. })",
    "{ let mut total = Checksum::default(); total += Checksum::from($word); (total + \
     Checksum($word)).0 }",
];

/// The same, for types that have `Ord`.
pub const ORDERED_CALLS: &[&str] = &[
    "($value.min($value), $value.max($value))",
    "(std::cmp::min($option, $option), std::cmp::max($result, $result))",
    "{ let (a, b) = ($value, $value); $value.clamp(a.min(b), a.max(b)) }",
    "$value.cmp(&$value).then($option.cmp(&$option)).reverse()",
    "$option.cmp(&$option).then_with(|| $value.cmp(&$value)).is_ge()",
    "$result.partial_cmp(&$result)",
    "(std::cmp::Reverse($value) < std::cmp::Reverse($value), $option >= $option)",
    "(($value..$value).contains(&$value), ($value..=$value).is_empty())",
];

pub const INTEGER_METHODS: &[&str] = &[
    "($edge.overflowing_add($edge), $edge.overflowing_sub($edge))",
    "($edge.overflowing_mul($edge), $edge.overflowing_neg())",
    "($edge.checked_div_euclid($edge), $edge.checked_rem_euclid($edge))",
    "($edge.wrapping_div_euclid($edge | 1), $edge.wrapping_rem_euclid($edge | 1))",
    "($edge.overflowing_div($edge | 1), $edge.saturating_div($edge | 1))",
    "($edge.checked_pow($raw as u32 % 70), $edge.saturating_pow($raw as u32 % 70))",
    "($edge.wrapping_pow($raw as u32), $edge.checked_neg())",
    "($edge.checked_shl($raw as u32), $edge.unbounded_shr($raw as u32))",
    "($edge.checked_ilog2(), ($edge.checked_ilog10(), $edge.checked_ilog($edge)))",
    "($edge.max(0).isqrt(), ($edge.leading_ones(), $edge.trailing_ones()))",
    "$T::from_be_bytes($edge.to_le_bytes())",
    "(u8::try_from($edge).ok(), (i32::try_from($edge).ok(), u64::try_from($edge).ok()))",
    "(std::num::Wrapping($edge) * std::num::Wrapping($edge) - (std::num::Wrapping($edge) << \
     $far)).0",
    "(($edge..$edge).contains(&$edge), (($edge..).contains(&$edge), (..=$edge).contains(&$edge)))",
    "{ let mut range = $edge..$edge; (range.nth($far), (range.nth_back($far), (range.start, \
     range.end))) }",
    "{ let mut range = $edge..=$edge; ((range.nth($far), range.next()), (range.is_empty(), \
     (*range.start(), *range.end()))) }",
    "{ let mut range = $edge..=$edge; (range.nth_back($far), (range.contains(&$edge), \
     (*range.start(), *range.end()))) }",
];
