// Operations that the 32 lanes of a warp make together, and a thread's place in the grid.

#include "arguments.cuh"

constexpr int WARPS = THREADS / WARP;

INLINE int lane_index() { return thread_index() % WARP; }
INLINE int warp_index() { return thread_index() / WARP; }
INLINE int64 grid_thread() { return int64(block_index()) * THREADS + thread_index(); }
INLINE int64 grid_threads() { return int64(block_count()) * THREADS; }
// Neighbouring numbers lie in different blocks, so that a little work still spreads out.
INLINE int grid_warp() { return warp_index() * block_count() + block_index(); }
INLINE int grid_warps() { return WARPS * block_count(); }

// Calls `visit(k)` for this thread's share of its block's `chunk` indices. Blocks start in order,
// so this keeps nearby indices together in time, where a stride over the whole grid drifts apart.
template <class Visit>
INLINE void for_chunk(int64 size, int64 chunk, Visit visit) {
  const int64 start = block_index() * chunk, stop = smaller(start + chunk, size);
  for (int64 k = start + thread_index(); k < stop; k += THREADS) visit(k);
}

template <class T>
INLINE T shuffle(T value, int lane) {
  uint32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (uint32& word : words) word = shuffle_word(word, lane);
  memcpy(&value, words, sizeof(T));
  return value;
}

// Each group of `width` lanes combines its values. The group's first lane gets the total.
template <class T, class Combine>
INLINE T warp_reduce(T value, Combine combine, int width = WARP) {
  for (int step = width / 2; step > 0; step /= 2) {
    value = combine(value, shuffle(value, lane_index() ^ step));
  }
  return value;
}

template <class T>
INLINE T warp_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return T(a + b); });
}

template <class T>
INLINE T inclusive_sum(T value) {
#pragma unroll
  for (int step = 1; step < WARP; step *= 2) {
    const T earlier = shuffle(value, (lane_index() - step) & (WARP - 1));
    if (lane_index() >= step) value += earlier;
  }
  return value;
}

// With each lane's `end` from `inclusive_sum`: the lane that contributed item number `item`.
INLINE int owner_of(int item, int end) {
  int owner = 0;
#pragma unroll
  for (int step = WARP / 2; step > 0; step /= 2) {
    if (shuffle(end, owner + step - 1) <= item) owner += step;
  }
  return owner;
}

// How many lanes before this one voted.
INLINE int rank_in(uint32 votes) { return count_bits(votes & ((1u << lane_index()) - 1)); }

// Calls `visit(lane)`, in the whole warp, for each lane that asks.
template <class Visit>
INLINE void for_each_lane(bool asks, Visit visit) {
  for (uint32 left = ballot(asks); left; left &= left - 1) visit(lowest_bit(left));
}
