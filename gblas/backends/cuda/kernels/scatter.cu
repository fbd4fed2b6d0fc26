// Stores function(k) at the index in its first field. Threads stride over k.

#include "warp.cuh"

KERNEL(THREADS, 1) scatter(const Arguments arguments) {
  for (int64 k = grid_thread(); k < arguments.size; k += grid_threads()) {
    const auto made = arguments.function(k);
    if (made.ok) arguments.result.store(made.value.f0, made.value);
  }
}
