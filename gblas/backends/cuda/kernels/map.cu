// result[k] = function(k). Each block owns one chunk of k.

#include "warp.cuh"

KERNEL(THREADS, 1) map(const Arguments arguments) {
  for_chunk(arguments.size, arguments.chunk, [&](int64 k) {
    const auto made = arguments.function(k);
    arguments.result.store(k, made.value);
    arguments.present.store(k, made.ok);
  });
}
