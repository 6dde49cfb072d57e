/* Faults that native libraries really have. */
#include <stdint.h>

void gather(const float *source, const int64_t *indexes, int64_t count, float *out) {
  for (int64_t each = 0; each < count; each++) out[each] = source[indexes[each]];
}

int64_t recurse(int64_t depth) {
  volatile char frame[1024] = {1};
  return depth == 0 ? 0 : recurse(depth - 1) + frame[0];
}
