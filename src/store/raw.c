#include "store/raw.h"

bool raw_add_to_input(const Partition *partition, Input *input, Error *err) {
    (void)input;
    return !partition->manifest || FAIL(err, NULL, "this build cannot read raw logs");
}
