/* Stands in for libFuzzer: runs a target on each file named, and prints the names as it goes. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    Buf file = {0};
    for (int i = 1; i < argc; i++) {
        puts(argv[i]);
        fflush(stdout);
        REQUIRE(io_read_file(argv[i], &file, &(Error){0}));
        char *input = tight_copy(buf_str(&file), 0);
        LLVMFuzzerTestOneInput((const uint8_t *)input, file.len);
        free(input);
    }
    buf_free(&file);
    return 0;
}
