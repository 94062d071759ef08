//! Short lists that are kept in order.

/// Up to this length, a scan beats a binary search.
const SHORT: usize = 16;

/// Takes `old` out of an ascending list and puts `new` in.
#[inline]
pub(super) fn update<T: Copy + Ord>(list: &mut Vec<T>, old: Option<T>, new: Option<T>) {
    if old == new {
        return;
    }
    let position = |item: T| match list.len() {
        ..=SHORT => list.iter().take_while(|other| **other < item).count(),
        _ => list.partition_point(|other| *other < item),
    };
    match (old.map(position), new) {
        (Some(from), Some(new)) => replace(list, from, new),
        (Some(from), None) => _ = list.remove(from),
        (None, Some(new)) => list.insert(position(new), new),
        (None, None) => {}
    }
}

/// An item mostly moves only a few places.
#[inline]
fn replace<T: Copy + Ord>(list: &mut [T], mut at: usize, new: T) {
    while let Some(&next) = list.get(at + 1).filter(|next| **next < new) {
        (list[at], at) = (next, at + 1);
    }
    while let Some(&before) = list.get(at.wrapping_sub(1)).filter(|before| new < **before) {
        (list[at], at) = (before, at - 1);
    }
    list[at] = new;
}
