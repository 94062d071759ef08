//! Short lists that are kept in order.

/// Takes `old` out of an ascending list and puts `new` in.
#[inline]
pub(super) fn update<T: Copy + Ord>(list: &mut Vec<T>, old: Option<T>, new: Option<T>) {
    if old == new {
        return;
    }
    let position = |item: T| list.partition_point(|other| *other < item);
    match (old.map(position), new) {
        (Some(from), Some(new)) => {
            let to = position(new);
            if to > from {
                list.copy_within(from + 1..to, from);
                list[to - 1] = new;
            } else {
                list.copy_within(to..from, to + 1);
                list[to] = new;
            }
        }
        (Some(from), None) => _ = list.remove(from),
        (None, Some(new)) => list.insert(position(new), new),
        (None, None) => {}
    }
}
