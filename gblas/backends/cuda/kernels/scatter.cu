// Stores function(k) at the index in its first field. Each block owns one chunk of k.

#include "warp.cuh"

KERNEL(THREADS, 1) scatter(const Arguments arguments) {
  for_chunk(arguments.size, arguments.chunk, [&](int64 k) {
    const auto made = arguments.function(k);
    if (made.ok) arguments.result.store(made.value.f0, made.value);
  });
}
