//! Running sums inside the one kernel of a short path.

use super::*;

/// Replaces a whole path's steps by their running sum. Each unit sums a stretch of its own, and
/// the stretches' totals are scanned in the half of the tile that the path does not use.
#[cube]
pub(super) fn running_sum<F: Real>(
    points: &Sequence<Point<F>>,
    tile: &mut Shared<[Pair<F>]>,
    place: &UnitPlace,
    fading: &Fading<F>,
    #[comptime] pass: Pass,
) -> Sequence<Point<F>> {
    let stretch = pass.unit_points() / 2;
    let totals = pass.len / 2;
    sync_cube();
    #[unroll]
    for q in 0..stretch {
        tile[place.own_slot(q)] = pack::<F>(points[q]);
    }
    sync_cube();

    let mut sums = Sequence::<Point<F>>::new();
    let mut total = constant::<F>(0.0);
    #[unroll]
    for q in 0..stretch {
        let pair = tile[place.slot(place.lane * stretch + q)];
        let even = fading.faded(total) + pair.extract(0usize);
        let odd = fading.faded(even) + pair.extract(1usize);
        sums.push(Point::<F>::splat(even, odd));
        total = odd;
    }

    let mut before = constant::<F>(0.0);
    #[unroll]
    for level in 0..comptime!(pass.column_units().ilog2() as usize) {
        // Levels take turns between two rows, so one barrier a level is enough.
        let row = comptime!(totals + level % 2 * pass.column_units());
        let reach = comptime!(1usize << level);
        tile[place.slot(row + place.lane)] =
            Pair::<F>::new(total + fading.faded_over(before, comptime!(2 * stretch).runtime()));
        sync_cube();
        if place.lane >= reach {
            let earlier = tile[place.slot(row + place.lane - reach)].extract(0usize);
            before += fading.faded_over(earlier, comptime!(2 * stretch * (reach - 1)).runtime());
        }
    }
    before = fading.with_start(before, place.lane * comptime!(2 * stretch));
    #[unroll]
    for q in 0..stretch {
        before = fading.faded(before);
        let carried = pack::<F>(Point::<F>::splat(before, fading.faded(before)));
        tile[place.slot(place.lane * stretch + q)] = pack::<F>(sums[q]) + carried;
        before = fading.faded(before);
    }
    sync_cube();

    let mut summed = Sequence::<Point<F>>::new();
    #[unroll]
    for q in 0..stretch {
        let pair = tile[place.own_slot(q)];
        let (even, odd) = (pair.extract(0usize), pair.extract(1usize));
        summed.push(Point::<F>::splat(fading.with_mean(even), fading.with_mean(odd)));
    }
    // Step `N`, which only lane 0 can have to store.
    let end = tile[place.slot(comptime!(totals - 1).runtime())].extract(1usize);
    let end = fading.with_mean(fading.faded(end));
    summed.push(points[stretch].plus(Point::<F>::splat(end, end)));
    summed
}
