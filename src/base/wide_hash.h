/* wide_hash.h: hash64 and hash128 with the widest vectors at hand, for hundreds of bytes or more.
 * The results are the same. */
#ifndef DAYBOOK_WIDE_HASH_H
#define DAYBOOK_WIDE_HASH_H
#include "base/hash.h"

#ifndef XXH_STATIC_LINKING_ONLY /* for the layout of XXH3_state_t */
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>
#endif

#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
/* That header cannot follow an inlined xxhash.h, so its functions are declared here. */
XXH64_hash_t XXH3_64bits_dispatch(const void *bytes, size_t len);
XXH128_hash_t XXH3_128bits_dispatch(const void *bytes, size_t len);
XXH_errorcode XXH3_128bits_update_dispatch(XXH3_state_t *state, const void *bytes, size_t len);

static inline uint64_t wide_hash64(Str s) { return XXH3_64bits_dispatch(s.ptr, s.len); }
static inline Hash128 wide_hash128(Str s) {
    XXH128_hash_t hash = XXH3_128bits_dispatch(s.ptr, s.len);
    return (Hash128){hash.low64, hash.high64};
}
static inline void wide_hash_update(XXH3_state_t *state, Str s) {
    XXH3_128bits_update_dispatch(state, s.ptr, s.len);
}
#else
static inline uint64_t wide_hash64(Str s) { return hash64(s); }
static inline Hash128 wide_hash128(Str s) { return hash128(s); }
static inline void wide_hash_update(XXH3_state_t *state, Str s) {
    XXH3_128bits_update(state, s.ptr, s.len);
}
#endif

static inline Hash128 hash_so_far(const XXH3_state_t *state) {
    XXH128_hash_t hash = XXH3_128bits_digest(state);
    return (Hash128){hash.low64, hash.high64};
}
#endif
