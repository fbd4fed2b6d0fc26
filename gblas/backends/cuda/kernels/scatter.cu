// Stores function(k) at the index in its first field. Threads stride over k, as in map.cu.

#include "warp.cuh"

KERNEL(THREADS, 1) scatter(const Arguments arguments) {
  for_each_index<UNROLL>(arguments.size, arguments.function, [&](int64, auto made) {
    if (made.ok) arguments.result.store(made.value.f0, made.value);
  });
}
