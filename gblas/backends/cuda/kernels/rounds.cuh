// The frame of a resident kernel: a series of steps with one grid barrier after each.
//
// During a step the grid adds to a tally. After the barrier, thread 0 of every block reads it and
// makes the same decision, so each block holds its own copy of the plan and only one thread a
// block touches the contended words. Three tallies rotate: one is being written, one may still be
// read by a slow block, and the third is being cleared. Between launches the plan rests in
// device memory.

#include "grid_barrier.cuh"
#include "ranges.cuh"

// Below this many edges a round is bound by latency, and a load that might save an atomic only
// adds to it.
constexpr int64 FILTER_FROM_EDGES = 1 << 17;

struct alignas(128) Tally {
  uint64 ranges, edges;
  uint64 lowest, highest;  // keys for atomic_max, where 0 is none
  uint64 gaining;
};

struct Control {
  alignas(128) uint32 arrivals;
  Tally tallies[3];
  alignas(128) uint8 plan[1];
};

struct Report {
  int64 done, rounds, gaining, wanted_pull, counts[2], more_rounds, opening[2];
};

// What every plan has. All zeros is the start.
struct Schedule {
  uint32 barriers;
  int step, queue_in_use;
  bool late, paused;
  int64 ranges, edges;  // in the queue in use
  int64 rounds, slice_rounds;
};

// Calls `visit(has_slot, slot)` in whole warps.
template <class Visit>
INLINE void for_each_seed(const Arguments& arguments, Visit visit) {
  for (int64 first = int64(grid_warp()) * WARP; first < arguments.seed_count;
       first += grid_threads()) {
    const bool inside = first + lane_index() < arguments.seed_count;
    visit(inside, inside ? arguments.seeds[first + lane_index()] : 0);
  }
}

template <class Plan>
class Rounds {
  struct Block {
    Plan plan;
    Tally tally;
  };
  const Arguments& arguments;
  uint64 edges_queued = 0;

  INLINE Control& control() const { return *reinterpret_cast<Control*>(arguments.control); }
  INLINE Tally& grid_tally() const { return control().tallies[plan().barriers % 3]; }
  INLINE Range* queue(int which) const {
    return reinterpret_cast<Range*>(which ? arguments.odd_queue : arguments.even_queue);
  }

  INLINE Tally exchange_tallies() const {
    Tally &ours = block_tally(), &all = grid_tally();
    if (ours.edges) atomic_add(&all.edges, ours.edges);
    if (ours.lowest) atomic_max(&all.lowest, ours.lowest);
    if (ours.highest) atomic_max(&all.highest, ours.highest);
    if (ours.gaining) atomic_max(&all.gaining, ours.gaining);
    ours.edges = ours.lowest = ours.highest = ours.gaining = 0;
    plan().late = wait_for_grid(&control().arrivals, ++plan().barriers);
    const Tally sum = {all.ranges, all.edges, all.lowest, all.highest, all.gaining};
    if (block_index() == 0) {
      Tally& spent = control().tallies[(plan().barriers + 1) % 3];
      spent.ranges = spent.edges = spent.lowest = spent.highest = spent.gaining = 0;
    }
    return sum;
  }

 public:
  INLINE explicit Rounds(const Arguments& arguments) : arguments(arguments) {
    if (thread_index() == 0) {
      plan() = *reinterpret_cast<const Plan*>(control().plan);
      plan().paused = false;
      plan().slice_rounds = 0;
      block_tally() = {};
      begin_next_slice(arguments, &control().arrivals);
    }
    sync_block();
  }

  INLINE static Plan& plan() { return block_shared<Block>().plan; }
  INLINE static Tally& block_tally() { return block_shared<Block>().tally; }
  INLINE const Range* frontier() const { return queue(plan().queue_in_use); }

  // Each lane of a warp offers one row to the next queue.
  INLINE void queue_row(Range row) {
    enqueue(queue(!plan().queue_in_use), &grid_tally().ranges, row);
    edges_queued += row.length;
  }

  INLINE void count_edges(int edges) { edges_queued += edges; }

  // The grid barrier. Thread 0 then calls `decide(tally)`, with the new queue in use.
  template <class Decide>
  INLINE void end_step(Decide decide) {
    if (ballot(edges_queued > 0)) {
      const uint64 edges = warp_sum(edges_queued);
      if (lane_index() == 0) atomic_add(&block_tally().edges, edges);
      edges_queued = 0;
    }
    sync_block();
    if (thread_index() == 0) {
      const Tally tally = exchange_tallies();
      plan().queue_in_use ^= 1;
      plan().ranges = tally.ranges;
      plan().edges = tally.edges;
      decide(tally);
    }
    sync_block();
  }

  // For `decide`: start another round, in this launch or the next.
  INLINE void begin_round(int step) const {
    Plan& next = plan();
    next.step = step;
    next.paused = next.late || next.rounds >= arguments.last_round ||
                  next.slice_rounds >= arguments.slice_rounds;
    ++next.slice_rounds;
  }

  INLINE void leave(Report report) const {
    if (grid_thread() != 0) return;
    *reinterpret_cast<Plan*>(control().plan) = plan();
    *static_cast<Report*>(arguments.report) = report;
  }
};
