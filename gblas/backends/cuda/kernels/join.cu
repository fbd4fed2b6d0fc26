// Hooking and pointer jumping without rounds: a lock-free union-find. A thread owns one pair.
//
// A root hooks under a smaller vertex by compare-and-swap, so a parent is always smaller than its
// child, and no cycle can form. Other stores only point a non-root at one of its ancestors. A stale
// read therefore still gives an ancestor, so loads may come from L1, where a large set's root
// stays. If a root has stopped being one, the swap fails and gives its parent.

#include "warp.cuh"

// Stores cost L2 more than the loads that they save, so only one vertex in so many is made to jump.
// That still shortens a long path by this factor on each walk.
constexpr int JUMP = 16;

INLINE int root_of(int32* parents, int vertex) {
  const int parent = parents[vertex];
  int root = parent, jumper = vertex;
  for (int hops = 1, above; (above = parents[root]) != root; ++hops) {
    root = above;
    if (hops % JUMP == 0) {
      parents[jumper] = root;
      jumper = root;
    }
  }
  if (root != parent) parents[vertex] = root;
  return root;
}

KERNEL(THREADS, 1) hook(const Arguments arguments) {
  if (grid_thread() >= arguments.size) return;
  const auto pair = arguments.function(grid_thread());
  if (!pair.ok) return;
  int a = root_of(arguments.parents, pair.value.f0);
  int b = root_of(arguments.parents, pair.value.f1);
  while (a != b) {
    const int high = larger(a, b), low = smaller(a, b);
    const int parent = compare_and_swap(arguments.parents + high, high, low);
    if (parent == high) break;
    a = root_of(arguments.parents, parent);
    b = low;
  }
}

KERNEL(THREADS, 1) find_roots(const Arguments arguments) {
  const int64 vertex = grid_thread();
  if (vertex < arguments.vertex_count) arguments.roots[vertex] = root_of(arguments.parents, vertex);
}
