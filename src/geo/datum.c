#include "geo/datum.h"

#include "base/padded.h"

#include <string.h>

enum { AT_ONCE = 128, MOST_ROUNDS = 12 };

/* As PER_ROW, but with no fused multiplication and addition. GCC 12 uses that for a rotation even
 * under -ffp-contract=off, and results would then depend on the processor. */
#if defined(__x86_64__) && !defined(__clang__)
#define ALSO_WITH_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define ALSO_WITH_AVX2
#endif

static const char *const names[DATUM_COUNT] = {"wgs84", "gcj02", "bd09"};

Datum datum_named(const char *name) {
    Datum datum = DATUM_BD09;
    while (datum != DATUM_WGS84 && strcmp(names[datum], name) != 0) datum--;
    return datum;
}

const char *datum_name(Datum datum) { return names[datum]; }

bool is_around_china(LatLon at) {
    return at.longitude > 73.66 && at.longitude < 135.05 && at.latitude > 3.86 &&
           at.latitude < 53.55;
}

static inline Angle doubled(Angle a) {
    return (Angle){2 * a.sine * a.cosine, 1 - 2 * a.sine * a.sine};
}

static inline Angle tripled(Angle a) {
    double square = 4 * a.sine * a.sine;
    return (Angle){a.sine * (3 - square), a.cosine * (1 - square)};
}

/* A shift in metres, turned into degrees on the Krasovsky ellipsoid. It is a sum of waves: `x24` is
 * the phase of the one that repeats every 24 degrees of longitude. */
static ALWAYS_INLINE LatLon gcj02_shift(LatLon at) {
    const double radius = 6378245, eccentricity_squared = 0.00669342162296594323;
    double x = at.longitude - 105, y = at.latitude - 35, root = sqrt(fabs(x));
    Angle x60 = angle_of(6 * x), x24 = angle_of(15 * x), x6 = doubled(doubled(x24));
    Angle y60 = angle_of(6 * y), y24 = angle_of(15 * y), y6 = doubled(doubled(y24));
    Angle x2 = tripled(x6), y2 = tripled(y6), x1 = doubled(x2);
    double ripple = 20 * (tripled(x1).sine + x1.sine);
    double waves_north = 320 * y60.sine + 160 * y24.sine + 40 * y6.sine + 20 * y2.sine + ripple;
    double waves_east = 300 * x60.sine + 150 * x24.sine + 40 * x6.sine + 20 * x2.sine + ripple;
    double north =
        -100 + 2 * x + 3 * y + 0.2 * y * y + 0.1 * x * y + 0.2 * root + waves_north * (2.0 / 3);
    double east = 300 + x + 2 * y + 0.1 * x * x + 0.1 * x * y + 0.1 * root + waves_east * (2.0 / 3);

    Angle latitude = angle_of(at.latitude);
    double flattened = 1 - eccentricity_squared * latitude.sine * latitude.sine;
    double per_metre = sqrt(flattened) * (1 / (radius * RADIANS_PER_DEGREE));
    return (LatLon){north * per_metre * flattened * (1 / (1 - eccentricity_squared)),
                    east * per_metre / latitude.cosine};
}

/* A slight stretch and turn about (0, 0), then a fixed step. */
static ALWAYS_INLINE LatLon bd09_shift(LatLon at) {
    double x = at.longitude, y = at.latitude, length = sqrt(x * x + y * y);
    double stretch = 1 + 0.00002 * angle_of(3000 * y).sine / (length > 0 ? length : 1);
    double turn = 0.000003 * angle_of(3000 * x).cosine, cosine = 1 - turn * turn / 2;
    return (LatLon){stretch * (y * cosine + x * turn) + 0.006 - y,
                    stretch * (x * cosine - y * turn) + 0.0065 - x};
}

/* One shift is a long chain of steps, each of which waits for the last. The compiler does several
 * side by side in these loops, with the same rounding. */
ALSO_WITH_AVX2 static void find_shifts(const LatLon *restrict at, size_t count, Datum datum,
                                       LatLon *restrict shifts) {
    if (datum == DATUM_GCJ02)
        for (size_t i = 0; i < count; i++) shifts[i] = gcj02_shift(at[i]);
    else
        for (size_t i = 0; i < count; i++) shifts[i] = bd09_shift(at[i]);
}

/* Undoes one datum's own shift, for at most AT_ONCE positions. Neither shift has a closed inverse.
 * Both change so slowly that each round gains about two digits. */
static void undo(LatLon *positions, size_t count, Datum datum) {
    LatLon guesses[AT_ONCE], shifts[AT_ONCE];
    LatLon *pending[AT_ONCE]; /* the position that each guess is for */
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        pending[left] = &positions[i];
        guesses[left] = positions[i];
        left += datum == DATUM_BD09 || is_around_china(positions[i]);
    }
    for (int round = 1; left; round++) {
        find_shifts(guesses, left, datum, shifts);
        size_t kept = 0;
        for (size_t i = 0; i < left; i++) {
            const LatLon shifted = *pending[i], last = guesses[i];
            const LatLon guess = {shifted.latitude - shifts[i].latitude,
                                  shifted.longitude - shifts[i].longitude};
            const double change =
                fabs(guess.latitude - last.latitude) + fabs(guess.longitude - last.longitude);
            if (change < 5e-9 || round == MOST_ROUNDS) {
                *pending[i] = guess;
                continue;
            }
            pending[kept] = pending[i];
            guesses[kept++] = guess;
        }
        left = kept;
    }
}

LatLon wgs84_to_gcj02(LatLon at) {
    LatLon shift = is_around_china(at) ? gcj02_shift(at) : (LatLon){0, 0};
    return (LatLon){at.latitude + shift.latitude, at.longitude + shift.longitude};
}

void datum_unshift(LatLon *positions, size_t count, Datum from) {
    if (from == DATUM_WGS84) return;
    for (size_t done = 0; done < count; done += AT_ONCE) {
        LatLon *some = positions + done;
        const size_t len = min_size(count - done, AT_ONCE);
        if (from == DATUM_BD09) {
            undo(some, len, DATUM_BD09);
            for (LatLon *at = some; at < some + len; at++)
                *at = (LatLon){fmax(at->latitude, -90), fmax(at->longitude, -180)};
        }
        undo(some, len, DATUM_GCJ02);
    }
}
