/* Stands in for libFuzzer: runs a target on each file named, and prints a line for each: its name,
 * then whether it gave data. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    Buf file = {0};
    for (int i = 1; i < argc; i++) {
        printf("%s ", argv[i]);
        fflush(stdout);
        REQUIRE(io_read_file(argv[i], &file, &(Error){0}));
        char *input = tight_copy(buf_str(&file), 0);
        gave_data = false;
        LLVMFuzzerTestOneInput((const uint8_t *)input, file.len);
        puts(gave_data ? "data" : "none");
        free(input);
    }
    buf_free(&file);
    return 0;
}
