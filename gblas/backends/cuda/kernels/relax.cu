// state ⊕= frontier ⊕.⊗ A until nothing changes, for any idempotent monoid, in one launch.
//
// EXPAND pushes the queue's values along their edges. A slot that improves is queued for the next
// round if its priority is within the threshold, and otherwise marked as waiting. When the queue
// runs dry, the threshold rises by delta and GATHER sweeps the marks for the next bucket. Delta
// adapts: it doubles while rounds are too small to fill the device, and halves while a bucket's
// later rounds, which may redo work, outweigh its first. SHELVE turns a queue that has exploded
// back into marks, so that it is taken in finer steps.
//
// On a deep graph a round is all latency, so a narrow EXPAND carries on inside each block for
// several hops: see `chase`.
//
// A barrier ends each step. It orders the queues and marks; values may improve at any time, since
// whoever improves a slot also queues or marks it.

#include "absorb.cuh"
#include "rounds.cuh"

enum Step { SEED, GATHER, EXPAND, SHELVE, DONE };

constexpr int NARROWING = 8;  // a shelved queue's span of priorities becomes this many buckets
constexpr float64 WIDEST_DELTA = 1e300;

struct Plan : Schedule {
  float64 threshold, delta;
  int64 first_edges, later_edges, later_rounds;  // of this bucket
  int64 buckets, all_edges, chased_rounds;
  bool gaining;
};

using Loop = Rounds<Plan>;

INLINE float64 priority_of(const Arguments& arguments, Value value) {
  const float64 priority = arguments.priority(value).value;
  return priority == priority ? priority : 0;
}

INLINE uint8* waiting(const Arguments& arguments) {
  return reinterpret_cast<uint8*>(arguments.waiting);
}

// Keys that order as the priorities do, and are never 0.
INLINE uint64 key_of(float64 priority) {
  const uint64 bits = bit_cast<uint64>(priority);
  return bits >> 63 ? ~bits : bits | 1ull << 63;
}
INLINE float64 priority_of_key(uint64 key) {
  return bit_cast<float64>(key >> 63 ? key & ~(1ull << 63) : ~key);
}

// The span of the priorities that one thread has left waiting.
struct Span {
  uint64 lowest = 0, highest = 0;

  INLINE void include(float64 priority) {
    lowest = larger(lowest, ~key_of(priority));
    highest = larger(highest, key_of(priority));
  }

  INLINE void add_to_tally() const {
    if (!ballot(highest != 0)) return;
    const Span all = warp_reduce(*this, [](Span a, Span b) {
      return Span{larger(a.lowest, b.lowest), larger(a.highest, b.highest)};
    });
    if (lane_index() == 0) {
      atomic_max(&Loop::block_tally().lowest, all.lowest);
      atomic_max(&Loop::block_tally().highest, all.highest);
    }
  }
};

template <class SlotAt>
INLINE void mark_waiting(const Arguments& arguments, int64 count, SlotAt slot_at) {
  Span span;
  for (int64 k = grid_thread(); k < count; k += grid_threads()) {
    const int slot = slot_at(k);
    waiting(arguments)[slot] = 1;
    span.include(priority_of(arguments, arguments.result.load(slot)));
  }
  span.add_to_tally();
}

// In a wide graph, most values within the bounds are too near them for any edge to stay within.
INLINE bool is_dead_end(const Arguments& arguments, int slot) {
  if (!HAS_LIGHTEST) return false;
  const int vertex = vertex_of(arguments, slot), lane = lane_of(arguments, slot);
  const Value value = arguments.result.load_fresh(slot);
  return !arguments.edge(value, arguments.lightest.load(0), vertex, vertex, 0, lane).ok;
}

INLINE void admit(const Arguments& arguments, Loop& loop, bool has_slot, int slot,
                  bool may_repeat) {
  Range row = row_of(arguments.offsets, vertex_of(arguments, slot), slot, has_slot);
  if (has_slot) {
    waiting(arguments)[slot] = 0;
    arguments.present[slot] = true;
    const uint32 stamp = loop.plan().barriers;
    // A dead end leaves no stamp, since it may improve again in this round.
    if (is_dead_end(arguments, slot) ||
        (may_repeat && atomic_exchange(arguments.stamps + slot, stamp) == stamp)) {
      row.length = 0;
    }
  }
  loop.queue_row(row);
}

// A lane owns one word of marks: four slots.
INLINE void gather(const Arguments& arguments, Loop& loop) {
  static_assert(UNROLL >= 4);
  const float64 threshold = loop.plan().threshold;
  const int64 words = divide_up<int64>(arguments.slot_count, 4);
  const auto queue = [&](bool has_slot, int slot) {
    admit(arguments, loop, has_slot, slot, false);
  };
  Finds finds;
  Span span;
  for (int64 first = int64(grid_warp()) * WARP; first < words; first += grid_threads()) {
    const int64 word = first + lane_index();
    const uint32 marks = word < words ? arguments.waiting[word] : 0;
    if (!ballot(marks != 0)) continue;
    Value values[4] = {};
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      if (marks >> 8 * k & 1) values[k] = arguments.result.load(4 * word + k);
    }
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const bool marked = marks >> 8 * k & 1;
      const float64 priority = priority_of(arguments, values[k]);
      if (marked && priority > threshold) span.include(priority);
      finds.add(marked && priority <= threshold, 4 * word + k);
    }
    finds.flush(WARP, queue);
  }
  finds.flush(1, queue);
  span.add_to_tally();
}

// Whether an absent slot would appear although its value, the identity, does not change.
INLINE bool only_appears(const Arguments& arguments, int slot, Value value) {
  const Value identity = arguments.identity.load(0);
  return !ABSORB_MARKS && same(arguments.add(identity, value).value, identity) &&
         !arguments.present[slot];
}

INLINE void expand(const Arguments& arguments, Loop& loop) {
  const Plan& plan = loop.plan();
  const bool filter = !ABSORB_MARKS && plan.edges >= FILTER_FROM_EDGES;
  const auto queue = [&](bool has_slot, int slot) { admit(arguments, loop, has_slot, slot, true); };
  const auto value_at = [&](int slot) {
    return LOCKED ? read_whole(arguments, slot).value : arguments.result.load_fresh(slot);
  };
  Finds finds;
  bool gaining = false;
  for_each_edge<EDGE_NEEDS_SLOT>(
      loop.frontier(), plan.ranges, plan.edges, arguments.columns, value_at,
      [&](const Edges<Value>& edges) {
        Maybe<Value> carried[UNROLL];
        Value seen[UNROLL];  // possibly stale, and so never better than the truth
#pragma unroll
        for (int k = 0; k < UNROLL; ++k) carried[k] = carry(arguments, edges, k, edges.source[k]);
#pragma unroll
        for (int k = 0; k < UNROLL; ++k) {
          seen[k] = arguments.identity.load(0);
          if (filter && (EdgeArgument::GUARDED ? carried[k].ok : edges.live[k]))
            seen[k] = arguments.result.load(target_of(arguments, edges, k));
        }
        bool changed[UNROLL];
#pragma unroll
        for (int k = 0; k < UNROLL; ++k) {
          const Value value = carried[k].value;
          const bool promising =
              ABSORB_MARKS || !same(arguments.add(seen[k], value).value, seen[k]);
          changed[k] = carried[k].ok && promising &&
                       absorb(arguments, target_of(arguments, edges, k), value).changed;
        }
#pragma unroll
        for (int k = 0; k < UNROLL; ++k) {
          const int target = target_of(arguments, edges, k);
          const Value value = carried[k].value, source = edges.source[k];
          bool is_near = false;
          if (changed[k] || (carried[k].ok && only_appears(arguments, target, value))) {
            gaining |= !same(arguments.add(source, value).value, source);
            is_near = !ORDERED || priority_of(arguments, value) <= plan.threshold;
            if (!is_near) waiting(arguments)[target] = 1;
          }
          finds.add(is_near, target);
        }
        finds.flush(WARP, queue);
      });
  finds.flush(1, queue);
  if (ballot(gaining) && lane_index() == 0) atomic_max(&loop.block_tally().gaining, 1ull);
}

// A slot whose value a block has improved, and which that block will itself expand.
struct Lead {
  Offset start;
  int32 slot, length;
  Value value;
};

constexpr int LEADS = 512;
constexpr int HOPS_PER_ROUND = 3;              // in the time that they take
constexpr int LONGEST_LEAD = 4 * CHASE_LANES;  // a longer row would hold up its block's hop

struct Leads {
  Lead of[2][LEADS];
  uint32 counts[3];  // one is being raised, one may still be read, and the third is being cleared
};

INLINE bool is_chased(const Arguments& arguments, const Plan& plan) {
  return CHASE_LANES > 0 && plan.ranges <= int64(block_count()) * (LEADS * 3 / 4) &&
         plan.edges <= 2 * CHASE_LANES * plan.ranges;
}

// CHASE_LANES lanes take one lead. A target's row is read while its atomic is under way, so a hop
// waits on memory only twice. Gives whether an edge improved on its source's value.
template <int LANES>
INLINE bool follow(const Arguments& arguments, Loop& loop, Lead lead, bool is_own, Lead* next,
                   uint32* next_count) {
  const Value source = lead.length > 0 ? arguments.result.load_fresh(lead.slot) : Value{};
  const int vertex = vertex_of(arguments, lead.slot), lane = lane_of(arguments, lead.slot);
  bool gaining = false;
  for (int entry = lane_index() % LANES; ballot(entry < lead.length); entry += LANES) {
    int column = 0;
    WeightsArgument::Value weight = {};
    if (entry < lead.length) {
      column = arguments.columns[lead.start + entry];
      weight = arguments.weights.load(lead.start + entry);
    }
    // Whoever has improved the slot since will expand it.
    const bool live = entry < lead.length && (!is_own || same(source, lead.value));
    const int target = HAS_LANES ? column * int(arguments.lanes) + lane : column;
    // Unused until the atomic is back, or that would wait for these.
    const Offset start = live ? arguments.offsets[column] : 0;
    const Offset stop = live ? arguments.offsets[column + 1ll] : 0;
    Maybe<Value> carried = {};
    if (live) carried = arguments.edge(source, weight, vertex, column, lead.start + entry, lane);
    const bool changed = carried.ok && absorb(arguments, target, carried.value).changed;
    bool for_the_grid = false;
    if (changed || (carried.ok && only_appears(arguments, target, carried.value))) {
      // Such an edge waits for the next round, since the limit on rounds is what ends a cycle.
      const bool gains = !same(arguments.add(source, carried.value).value, source);
      gaining |= gains;
      const bool is_near = priority_of(arguments, carried.value) <= loop.plan().threshold;
      const bool stays = is_near && changed && !gains && stop - start <= LONGEST_LEAD;
      const uint32 place = stays ? atomic_add(next_count, 1u) : LEADS;
      if (place < LEADS) {
        next[place] = {start, target, int32(stop - start), carried.value};
        arguments.present[target] = true;
      }
      if (!is_near) waiting(arguments)[target] = 1;
      for_the_grid = is_near && place >= LEADS;
    }
    if (ballot(for_the_grid)) admit(arguments, loop, for_the_grid, target, true);
  }
  return gaining;
}

// Each block takes a share of the queue, and expands what it finds itself, with only its own
// barrier between hops. Blocks drift apart, and so redo some work, which a minimum allows.
template <int LANES>
INLINE void chase(const Arguments& arguments, Loop& loop) {
  if constexpr (LANES > 0) {
    Leads& leads = block_shared<Leads>();
    const int64 ranges = loop.plan().ranges, share = divide_up<int64>(ranges, block_count());
    int count = smaller(share, ranges - block_index() * share);
    for (int k = thread_index(); k < count; k += THREADS) {
      const Range range = loop.frontier()[block_index() * share + k];
      leads.of[0][k] = {Offset(range.start), range.slot, range.length, Value{}};
    }
    if (thread_index() < 3) leads.counts[thread_index()] = 0;
    sync_block();
    bool gaining = false;
    int hop = 0;
    for (; hop < arguments.chase_hops && count > 0; ++hop) {
      for (int first = warp_index() * (WARP / LANES); first < count; first += THREADS / LANES) {
        const int own = first + lane_index() / LANES;
        gaining |= follow<LANES>(arguments, loop, own < count ? leads.of[hop & 1][own] : Lead{},
                                 hop > 0, leads.of[!(hop & 1)], leads.counts + hop % 3);
      }
      sync_block();
      count = smaller<uint32>(LEADS, leads.counts[hop % 3]);
      if (thread_index() == 0) leads.counts[(hop + 2) % 3] = 0;
    }
    for (int first = warp_index() * WARP; first < count; first += THREADS) {
      const bool inside = first + lane_index() < count;
      admit(arguments, loop, inside, inside ? leads.of[hop & 1][first + lane_index()].slot : 0,
            true);
    }
    if (ballot(gaining) && lane_index() == 0) atomic_max(&loop.block_tally().gaining, 1ull);
  }
}

// Called only before a step that changes no value, so that every block reads the same goal.
INLINE void plan_gather(const Arguments& arguments, Plan& plan, float64 from,
                        bool from_is_waiting) {
  float64 horizon = arguments.horizon;
  if (arguments.goal >= 0) {
    horizon = smaller(horizon, priority_of(arguments, arguments.result.load(arguments.goal)));
  }
  plan.delta = smaller(plan.delta, WIDEST_DELTA);
  plan.threshold = smaller(from + plan.delta, horizon);
  plan.step = from_is_waiting && from > horizon ? DONE : GATHER;
}

INLINE void after_gather(const Arguments& arguments, Loop& loop, const Tally& tally) {
  Plan& plan = loop.plan();
  if (plan.ranges > 0) {
    ++plan.buckets;
    plan.first_edges = plan.edges;
    plan.later_edges = plan.later_rounds = 0;
    loop.begin_round(EXPAND);
  } else if (tally.lowest == 0) {
    plan.step = DONE;
  } else {
    // Jump to the lowest waiting value: after one very heavy edge, adding delta would never end.
    const float64 lowest = priority_of_key(~tally.lowest), gap = lowest - plan.threshold;
    plan.delta = plan.delta > 0 ? 2 * plan.delta : gap < WIDEST_DELTA ? gap : 0;
    plan_gather(arguments, plan, lowest, true);
  }
}

INLINE void after_expand(const Arguments& arguments, Loop& loop) {
  Plan& plan = loop.plan();
  ++plan.rounds;
  if (plan.ranges == 0) {
    const int64 idle = arguments.idle_edges * plan.later_rounds;
    if (plan.later_edges < idle || 8 * plan.later_edges < plan.first_edges) {
      plan.delta *= 2;
    } else if (plan.later_edges > 2 * idle && 2 * plan.later_edges > plan.first_edges) {
      plan.delta /= 2;
    }
    plan_gather(arguments, plan, plan.threshold, false);
    if (!ORDERED) plan.step = DONE;
  } else if (ORDERED && plan.delta > 0 &&
             plan.edges > larger(arguments.wide_edges, plan.first_edges)) {
    plan.step = SHELVE;
  } else {
    plan.later_edges += plan.edges;
    ++plan.later_rounds;
    loop.begin_round(EXPAND);
  }
}

INLINE void after_marking(const Arguments& arguments, Plan& plan, const Tally& tally) {
  if (tally.lowest == 0) {
    plan.step = DONE;
    return;
  }
  const float64 lowest = priority_of_key(~tally.lowest);
  const float64 span = priority_of_key(tally.highest) - lowest;
  plan.delta = (span > 0 ? smaller(plan.delta, span) : plan.delta) / NARROWING;
  plan_gather(arguments, plan, lowest, plan.step == SEED);
}

KERNEL(THREADS, BLOCKS) relax(const Arguments arguments) {
  Loop loop(arguments);
  Plan& plan = loop.plan();
  while (plan.step != DONE && !plan.paused) {
    const int step = plan.step;
    const int64 edges = plan.edges;
    const bool chased = step == EXPAND && is_chased(arguments, plan);
    if (chased) {
      chase<CHASE_LANES>(arguments, loop);
    } else if (step == EXPAND) {
      expand(arguments, loop);
    } else if (step == GATHER) {
      gather(arguments, loop);
    } else if (step == SEED) {
      mark_waiting(arguments, arguments.seed_count, [&](int64 k) { return arguments.seeds[k]; });
    } else {
      mark_waiting(arguments, plan.ranges, [&](int64 k) { return loop.frontier()[k].slot; });
    }
    loop.end_step([&](const Tally& tally) {
      plan.gaining |= tally.gaining != 0;
      if (step == EXPAND) {
        plan.all_edges += edges;
        const int64 more = chased ? arguments.chase_hops / HOPS_PER_ROUND : 0;
        plan.slice_rounds += more;
        plan.chased_rounds += more;
        after_expand(arguments, loop);
      } else if (step == GATHER) {
        after_gather(arguments, loop, tally);
      } else {
        after_marking(arguments, plan, tally);
      }
    });
  }
  loop.leave({plan.step == DONE,
              plan.rounds,
              plan.gaining,
              0,
              {plan.buckets, plan.all_edges},
              plan.chased_rounds});
}
