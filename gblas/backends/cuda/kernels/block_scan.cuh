// Running sums across a block. The barriers protect the warps' sums.

#include "warp.cuh"

template <class T>
struct WarpSums {
  T of[WARPS];
};

template <class T>
struct ScannedWarps {
  T before, total;
};

// Each warp brings one sum, in its last lane.
template <class T>
INLINE ScannedWarps<T> scan_warps(T sum) {
  WarpSums<T>& sums = block_shared<WarpSums<T>>();
  ScannedWarps<T> scanned = {};
  sync_block();
  if (lane_index() == WARP - 1) sums.of[warp_index()] = sum;
  sync_block();
  for (int warp = 0; warp < WARPS; ++warp) {
    if (warp < warp_index()) scanned.before += sums.of[warp];
    scanned.total += sums.of[warp];
  }
  return scanned;
}

template <class T>
struct Scanned {
  T inclusive, total;
};

template <class T>
INLINE Scanned<T> scan_block(T value) {
  const T in_warp = inclusive_sum(value);
  const ScannedWarps<T> warps = scan_warps(in_warp);
  return {T(warps.before + in_warp), warps.total};
}
