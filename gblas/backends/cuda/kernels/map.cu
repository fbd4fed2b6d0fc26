// result[k] = function(k). Threads stride over k, with UNROLL evaluations in flight in each.

#include "warp.cuh"

KERNEL(THREADS, 1) map(const Arguments arguments) {
  for_each_index<UNROLL>(arguments.size, arguments.function, [&](int64 k, auto made) {
    arguments.result.store(k, made.value);
    arguments.present.store(k, made.ok);
  });
}
