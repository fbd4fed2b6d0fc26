// Running sums of function(k). Each block owns one chunk of k: the first kernel sums it, and the
// second scans it, starting from the chunks before. The barriers are those of `scan_warps`.

#include "block_scan.cuh"

using Value = FunctionArgument::Value;

constexpr int RUN = 4;  // values that a thread scans between two barriers

INLINE int64 chunk_start(const Arguments& arguments, int block) {
  return smaller(block * arguments.chunk, arguments.size);
}

KERNEL(THREADS, 1) sum_chunks(const Arguments arguments) {
  const int64 stop = chunk_start(arguments, block_index() + 1);
  Value sum = 0;
  for (int64 k = chunk_start(arguments, block_index()) + thread_index(); k < stop; k += THREADS) {
    sum += arguments.function(k).value;
  }
  sum = scan_block(sum).total;
  if (thread_index() == 0) arguments.partials[block_index()] = sum;
}

KERNEL(THREADS, 1) scan_chunks(const Arguments arguments) {
  Value before = 0;
  for (int block = thread_index(); block < block_index(); block += THREADS) {
    before += arguments.partials[block];
  }
  before = scan_block(before).total;
  if (grid_thread() == 0) arguments.result[0] = 0;
  const int64 stop = chunk_start(arguments, block_index() + 1);
  for (int64 first = chunk_start(arguments, block_index()); first < stop; first += RUN * THREADS) {
    const int64 own = first + warp_index() * RUN * WARP + lane_index();
    Value sums[RUN], in_warp = 0;
#pragma unroll
    for (int step = 0; step < RUN; ++step) {
      const int64 k = own + step * WARP;
      sums[step] = k < stop ? arguments.function(k).value : Value(0);
    }
#pragma unroll
    for (Value& sum : sums) {
      sum = in_warp + inclusive_sum(sum);
      in_warp = shuffle(sum, WARP - 1);
    }
    const auto warps = scan_warps(in_warp);
#pragma unroll
    for (int step = 0; step < RUN; ++step) {
      const int64 k = own + step * WARP;
      if (k < stop) arguments.result[k + 1] = before + warps.before + sums[step];
    }
    before += warps.total;
  }
}
