#include "job/native.h"

const Job *const native_jobs[] = {NULL};
