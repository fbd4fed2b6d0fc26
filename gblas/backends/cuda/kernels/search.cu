// A fixpoint in which the first value to arrive is final: breadth-first search, in one launch.
//
// All slots of a level get one value, so a bitmap of visited slots decides everything. PUSH claims
// the targets of the queue's edges. When the frontier holds a large share of the remaining edges,
// PULL lets each unvisited slot look for a visited in-neighbour and stop at the first; it reads
// one bitmap and writes the other. A lane owns a row while it is short, then its warp helps, and
// what is left of a hub goes through the queue in PULL_HUBS. COLLECT turns the difference of the
// two bitmaps back into a queue.
//
// A barrier ends each step, and orders the queues and bitmaps.

#include "rounds.cuh"

enum Step { CLEAR, SEED, PUSH, PULL, PULL_HUBS, COLLECT, DONE };
enum Direction { CHOSEN, ALWAYS_PUSH, ALWAYS_PULL };

constexpr int PROBES = 4;  // neighbours that a lane tries at once; mostly one memory sector
// A lane works alone for LANE_PROBES, and on up to MOST_LANE_PROBES while others are busy too.
constexpr int LANE_PROBES = 8, MOST_LANE_PROBES = 64, FEW_LANES = 2;
constexpr int WARP_PROBES = 1024;
// A pull reads the whole bitmap, which a frontier with fewer edges than this share does not repay.
constexpr int SLOTS_PER_PULLED_EDGE = 64;

using Value = ResultArgument::Value;
using InColumnArray = decltype(Arguments::in_columns);

struct Plan : Schedule {
  Value value;  // of the level being found
  int64 unvisited_edges, found_edges, pulls;
  int64 opening_levels, opening_edges;  // before the first level that wanted a pull
  int bitmap_in_use;
  bool wanted_pull;
};

using Loop = Rounds<Plan>;

INLINE int word_count(const Arguments& arguments) {
  return divide_up<int64>(arguments.slot_count, WARP);
}
INLINE uint32* bitmap(const Arguments& arguments, int which) {
  return arguments.visited + which * word_count(arguments);
}
INLINE uint32 bit_of(int slot) { return 1u << (slot & (WARP - 1)); }
INLINE bool has(const uint32* bits, int slot) { return bits[slot >> 5] & bit_of(slot); }

INLINE void queue_slot(const Arguments& arguments, Loop& loop, bool has_slot, int slot) {
  loop.queue_row(row_of(arguments.offsets, vertex_of(arguments, slot), slot, has_slot));
}

INLINE void clear(const Arguments& arguments) {
  for (int64 slot = grid_thread(); slot < arguments.slot_count; slot += grid_threads()) {
    arguments.result.store(slot, Value{});
  }
  for (int word = grid_thread(); word < word_count(arguments); word += grid_threads()) {
    arguments.visited[word] = 0;
  }
}

INLINE void seed(const Arguments& arguments, Loop& loop) {
  for_each_seed(arguments, [&](bool has_slot, int slot) {
    if (has_slot) {
      atomic_or(arguments.visited + (slot >> 5), bit_of(slot));
      arguments.result.store(slot, loop.plan().value);
    }
    queue_slot(arguments, loop, has_slot, slot);
  });
}

INLINE void push(const Arguments& arguments, Loop& loop) {
  const Plan& plan = loop.plan();
  uint32* visited = bitmap(arguments, plan.bitmap_in_use);
  const bool filter = plan.edges >= FILTER_FROM_EDGES;
  const auto queue = [&](bool has_slot, int slot) {
    if (has_slot) arguments.result.store(slot, plan.value);
    queue_slot(arguments, loop, has_slot, slot);
  };
  Finds finds;
  for_each_edge<EDGE_NEEDS_SLOT>(
      loop.frontier(), plan.ranges, plan.edges, arguments.columns, [](int) { return Nothing{}; },
      [&](const Edges<Nothing>& edges) {
        uint32 seen[UNROLL];
#pragma unroll
        for (int k = 0; k < UNROLL; ++k) {
          const bool open =
              EdgeArgument::GUARDED ? carry(arguments, edges, k, Value{}).ok : edges.live[k];
          seen[k] = !open ? ~0u : filter ? visited[target_of(arguments, edges, k) >> 5] : 0;
        }
#pragma unroll
        for (int k = 0; k < UNROLL; ++k) {
          const int target = target_of(arguments, edges, k);
          if (!(seen[k] & bit_of(target)))
            seen[k] = atomic_or(visited + (target >> 5), bit_of(target));
        }
#pragma unroll
        for (int k = 0; k < UNROLL; ++k) {
          const int target = target_of(arguments, edges, k);
          finds.add(!(seen[k] & bit_of(target)), target);
        }
        finds.flush(WARP, queue);
      });
  finds.flush(1, queue);
}

// The place of a word's set bit number `rank`.
INLINE int nth_bit(uint32 word, int rank) {
  int place = 0;
#pragma unroll
  for (int step = WARP / 2; step > 0; step /= 2) {
    const int below = count_bits(word >> place & ((1u << step) - 1));
    if (below <= rank) {
      rank -= below;
      place += step;
    }
  }
  return place;
}

// A warp takes up to 32 words of a bitmap at a time, one a lane, and calls `visit(first word,
// this lane's word or -1)`.
template <class Visit>
INLINE void for_each_chunk(const Arguments& arguments, Visit visit) {
  const int words = word_count(arguments), size = smaller(WARP, divide_up(words, grid_warps()));
  for (int first = grid_warp() * size; first < words; first += grid_warps() * size) {
    const int word = first + lane_index();
    visit(first, lane_index() < size && word < words ? word : -1);
  }
}

// Spreads a chunk's set bits evenly over the lanes, and calls `visit(has_slot, slot)`.
template <class Visit>
INLINE void for_each_bit(int first_word, uint32 bits, Visit visit) {
  const int end = inclusive_sum(count_bits(bits));
  const int total = shuffle(end, WARP - 1), start = end - count_bits(bits);
  for (int first = 0; first < total; first += WARP) {
    const int item = first + lane_index(), owner = owner_of(item, end);
    const int place = nth_bit(shuffle(bits, owner), item - shuffle(start, owner));
    visit(item < total, item < total ? (first_word + owner) * WARP + place : 0);
  }
}

// Whether any of PROBES entries, `stride` apart and fewer than `count` from the first, is visited.
INLINE bool probe(InColumnArray columns, int count, int stride, const uint32* visited) {
  int neighbours[PROBES];
#pragma unroll
  for (int k = 0; k < PROBES; ++k) neighbours[k] = k * stride < count ? columns[k * stride] : -1;
  uint32 hits = 0;
#pragma unroll
  for (int k = 0; k < PROBES; ++k) {
    if (neighbours[k] >= 0) hits |= visited[neighbours[k] >> 5] & bit_of(neighbours[k]);
  }
  return hits != 0;
}

// Each lane of a warp brings one row, and is left with what has not been tried.
INLINE bool find_visited(InColumnArray columns, Range& row, const uint32* visited) {
  bool found = false;
  const auto advance = [&](bool hit, int tried) {
    found = hit;
    row.start += tried;
    row.length = hit ? 0 : larger(0, row.length - tried);
  };
  for (int tried = 0; tried < MOST_LANE_PROBES; tried += PROBES) {
    const int busy = count_bits(ballot(row.length > 0));
    if (busy == 0) return found;
    if (tried >= LANE_PROBES && busy <= FEW_LANES) break;
    if (row.length > 0) advance(probe(columns + row.start, row.length, 1, visited), PROBES);
  }
  for_each_lane(row.length > 0, [&](int owner) {
    const auto first = columns + shuffle(row.start, owner);
    const int count = smaller(WARP_PROBES, shuffle(row.length, owner));
    bool hit = false;
    for (int tried = 0; tried < count && !hit; tried += WARP * PROBES) {
      const int offset = tried + lane_index();
      hit = ballot(probe(first + offset, count - offset, WARP, visited));
    }
    if (lane_index() == owner) advance(hit, count);
  });
  return found;
}

INLINE void pull(const Arguments& arguments, Loop& loop) {
  struct FoundBits {
    uint32 of[WARPS][WARP];
  };
  uint32* found_bits = block_shared<FoundBits>().of[warp_index()];
  const uint32* visited = bitmap(arguments, loop.plan().bitmap_in_use);
  uint32* next = bitmap(arguments, !loop.plan().bitmap_in_use);
  for_each_chunk(arguments, [&](int first_word, int word) {
    const uint32 old_bits = word >= 0 ? visited[word] : 0;
    const uint32 candidates = word >= 0 ? arguments.has_in_edges[word] & ~old_bits : 0;
    found_bits[lane_index()] = 0;
    sync_warp();
    for_each_bit(first_word, candidates, [&](bool has_slot, int slot) {
      Range row = row_of(arguments.in_offsets, slot, slot, has_slot);
      const int degree = row.length;
      if (find_visited(arguments.in_columns, row, visited)) {
        atomic_or(found_bits + (slot >> 5) - first_word, bit_of(slot));
        arguments.result.store(slot, loop.plan().value);
        loop.count_edges(degree);
      }
      if (ballot(row.length > 0)) {
        loop.queue_row(row);
        loop.count_edges(-row.length);  // the tally is of found slots
      }
    });
    sync_warp();
    if (word >= 0) next[word] = old_bits | found_bits[lane_index()];
  });
}

INLINE void pull_hubs(const Arguments& arguments, Loop& loop) {
  const Plan& plan = loop.plan();
  const uint32* visited = bitmap(arguments, plan.bitmap_in_use);
  uint32* next = bitmap(arguments, !plan.bitmap_in_use);
  static_assert(RANGE_EDGES <= WARP * PROBES);
  for (int64 index = grid_warp(); index < plan.ranges; index += grid_warps()) {
    const Range range = loop.frontier()[index];
    const auto first = arguments.in_columns + range.start + lane_index();
    const bool hit = ballot(probe(first, range.length - lane_index(), WARP, visited));
    const int slot = range.slot;
    if (hit && lane_index() == 0 && !(atomic_or(next + (slot >> 5), bit_of(slot)) & bit_of(slot))) {
      arguments.result.store(slot, plan.value);
      loop.count_edges(row_of(arguments.in_offsets, slot, slot, true).length);
    }
  }
}

INLINE void collect(const Arguments& arguments, Loop& loop) {
  for_each_chunk(arguments, [&](int first_word, int word) {
    const uint32 found = word >= 0 ? bitmap(arguments, 0)[word] ^ bitmap(arguments, 1)[word] : 0;
    for_each_bit(first_word, found,
                 [&](bool has_slot, int slot) { queue_slot(arguments, loop, has_slot, slot); });
  });
}

// A thread turns 16 bits into 16 flags.
INLINE void write_present(const Arguments& arguments, const uint32* visited) {
  struct alignas(16) Flags {
    uint32 words[4];
  };
  for (int half = grid_thread(); half < 2 * word_count(arguments); half += grid_threads()) {
    const uint32 bits = visited[half / 2] >> half % 2 * 16;
    Flags flags;
#pragma unroll
    for (int k = 0; k < 4; ++k) flags.words[k] = (bits >> 4 * k & 15) * 0x204081u & 0x1010101u;
    reinterpret_cast<Flags*>(arguments.present)[half] = flags;
  }
}

// A pull counts its finds by their in-edges, as an estimate of their out-edges.
INLINE void plan_level(const Arguments& arguments, Loop& loop, bool pulled) {
  Plan& plan = loop.plan();
  plan.value = arguments.step(plan.value).value;
  plan.unvisited_edges -= plan.edges;
  const bool pays = plan.edges > arguments.pull_share * plan.unvisited_edges &&
                    plan.edges > arguments.slot_count / SLOTS_PER_PULLED_EDGE;
  const bool wanted = arguments.direction == CHOSEN ? pays : arguments.direction == ALWAYS_PULL;
  if (wanted && !plan.wanted_pull) {
    plan.opening_levels = plan.rounds;
    plan.opening_edges = arguments.edge_count - plan.unvisited_edges - plan.edges;
  }
  plan.wanted_pull |= wanted;
  if (plan.edges == 0) {
    plan.step = DONE;
  } else {
    loop.begin_round(wanted && arguments.can_pull ? PULL : pulled ? COLLECT : PUSH);
  }
}

INLINE void decide(const Arguments& arguments, Loop& loop) {
  Plan& plan = loop.plan();
  if (plan.step == CLEAR) {
    plan.value = arguments.seed_value.load(0);
    plan.unvisited_edges = arguments.edge_count;
    plan.step = SEED;
  } else if (plan.step == COLLECT) {
    plan.step = plan.ranges > 0 ? PUSH : DONE;
  } else if (plan.step == PULL && plan.ranges > 0) {
    plan.found_edges = plan.edges;
    plan.step = PULL_HUBS;
  } else {
    const bool pulled = plan.step == PULL || plan.step == PULL_HUBS;
    if (plan.step == PULL_HUBS) plan.edges += plan.found_edges;
    plan.rounds += plan.step != SEED;
    plan.pulls += pulled;
    plan.bitmap_in_use ^= pulled;
    plan_level(arguments, loop, pulled);
  }
}

KERNEL(THREADS, BLOCKS) search_levels(const Arguments arguments) {
  Loop loop(arguments);
  const Plan& plan = loop.plan();
  while (plan.step != DONE && !plan.paused) {
    switch (plan.step) {
      case CLEAR:
        clear(arguments);
        break;
      case SEED:
        seed(arguments, loop);
        break;
      case PUSH:
        push(arguments, loop);
        break;
      case PULL:
        pull(arguments, loop);
        break;
      case PULL_HUBS:
        pull_hubs(arguments, loop);
        break;
      default:
        collect(arguments, loop);
    }
    loop.end_step([&](const Tally&) { decide(arguments, loop); });
  }
  const bool done = plan.step == DONE;
  if (done) write_present(arguments, bitmap(arguments, plan.bitmap_in_use));
  loop.leave({done,
              plan.rounds,
              0,
              plan.wanted_pull,
              {plan.rounds - plan.pulls, plan.pulls},
              0,
              {plan.opening_levels, plan.opening_edges}});
}
