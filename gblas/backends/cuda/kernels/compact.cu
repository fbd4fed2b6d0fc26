// The k for which function(k) is true, in order. Each block owns one chunk of k.
//
// `mark` leaves a bit for each k and a count for each chunk, from which the host sizes the result.
// `list_marked` then turns the bits into indices. The barriers are those of `scan_block`.

#include "block_scan.cuh"

constexpr int UNROLL = 4;  // evaluations in flight in each thread

KERNEL(THREADS, 1) mark(const Arguments arguments) {
  const int64 start = block_index() * arguments.chunk;
  const int64 stop = smaller(start + arguments.chunk, arguments.size);
  int count = 0;
  for (int64 first = start + warp_index() * WARP; first < stop; first += UNROLL * THREADS) {
    bool kept[UNROLL];
#pragma unroll
    for (int step = 0; step < UNROLL; ++step) {
      const int64 k = first + step * THREADS + lane_index();
      kept[step] = (k < stop) & arguments.function(smaller(k, stop - 1)).value;  // no branch
    }
#pragma unroll
    for (int step = 0; step < UNROLL; ++step) {
      const uint32 word = ballot(kept[step]);
      const int64 k = first + step * THREADS;
      if (lane_index() == 0 && k < stop) arguments.marks[k / WARP] = word;
      count += kept[step];
    }
  }
  count = scan_block(count).total;
  if (thread_index() == 0) {
    arguments.counts[block_index()] = count;
    if (arguments.report) static_cast<int*>(arguments.report)[block_index()] = count;
  }
  if (grid_thread() == 0 && arguments.size % WARP == 0) arguments.marks[arguments.size / WARP] = 0;
}

KERNEL(THREADS, 1) list_marked(const Arguments arguments) {
  int64 before = 0;
  for (int block = thread_index(); block < block_index(); block += THREADS) {
    before += arguments.counts[block];
  }
  before = scan_block(before).total;
  const int64 start = block_index() * arguments.chunk;
  const int64 stop = smaller(start + arguments.chunk, arguments.size);
  for (int64 first = start; first < stop; first += THREADS * WARP) {
    const int64 own = first + thread_index() * WARP;
    const uint32 word = own < stop ? arguments.marks[own / WARP] : 0;
    const auto scanned = scan_block(count_bits(word));
    for_each_lane(word != 0, [&](int owner) {
      const uint32 bits = shuffle(word, owner);
      const int place = shuffle(scanned.inclusive, owner) - count_bits(bits) + rank_in(bits);
      const int64 k = own + (owner - lane_index()) * WARP + lane_index();
      if (bits >> lane_index() & 1) arguments.kept[before + place] = k;
    });
    before += scanned.total;
  }
}
