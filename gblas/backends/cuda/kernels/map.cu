// result[k] = function(k). Threads stride over k.

#include "warp.cuh"

KERNEL(THREADS, 1) map(const Arguments arguments) {
  for (int64 k = grid_thread(); k < arguments.size; k += grid_threads()) {
    const auto made = arguments.function(k);
    arguments.result.store(k, made.value);
    arguments.present.store(k, made.ok);
  }
}
