#include "geo/position.h"

Angle angle_steps[ANGLE_STEPS];

__attribute__((constructor)) static void fill_angle_steps(void) {
    for (int i = -ANGLE_STEPS / 2; i < ANGLE_STEPS / 2; i++) {
        double radians = 2 * M_PI * i / ANGLE_STEPS;
        angle_steps[i & (ANGLE_STEPS - 1)] = (Angle){sin(radians), cos(radians)};
    }
}
