/* position.h: a point on the Earth, and the sines that working with one takes. */
#ifndef DAYBOOK_POSITION_H
#define DAYBOOK_POSITION_H
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define RADIANS_PER_DEGREE (M_PI / 180)

typedef struct {
    double latitude, longitude; /* in degrees */
} LatLon;

/* False for NaN too. */
static inline bool position_in_range(LatLon at) {
    return fabs(at.latitude) <= 90 && fabs(at.longitude) <= 180;
}
/* (0, 0) is what a device sends when it has no fix. */
static inline bool position_is_known(LatLon at) {
    return position_in_range(at) && (at.latitude != 0 || at.longitude != 0);
}

typedef struct {
    double sine, cosine;
} Angle;

enum { ANGLE_STEPS = 512 };
extern Angle angle_steps[ANGLE_STEPS];

/* Good to the last bit or two, in a fraction of libm's time: the nearest angle of a table, turned
 * by what is left. `degrees` must be finite, and below a million in size. */
static inline Angle angle_of(double degrees) {
    const double step = 360.0 / ANGLE_STEPS;
    /* In these two widths, the compiler can vectorise the conversion and the look-up. */
    int32_t steps = (int32_t)(degrees * (1 / step) + copysign(0.5, degrees));
    int64_t index = (int64_t)steps & (ANGLE_STEPS - 1);
    Angle near = angle_steps[index];
    double rest = (degrees - (double)steps * step) * RADIANS_PER_DEGREE, square = rest * rest;
    double sine = rest + rest * square * (square * (1.0 / 120) - 1.0 / 6);
    double versine = square * (0.5 - square * (1.0 / 24));
    return (Angle){near.sine + (near.cosine * sine - near.sine * versine),
                   near.cosine - (near.sine * sine + near.cosine * versine)};
}
#endif
