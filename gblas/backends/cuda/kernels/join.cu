// Hooking and pointer jumping without rounds: a lock-free union-find. Threads stride over pairs.
//
// A root hooks under a smaller vertex by compare-and-swap, so a parent is always smaller than its
// child, and no cycle can form. Other stores only point a non-root at one of its ancestors. A stale
// read therefore still gives an ancestor, so loads may come from L1, where a large set's root
// stays. If a root has stopped being one, the swap fails and gives its parent.

#include "warp.cuh"

// Each vertex on the way jumps to its grandparent.
INLINE int root_of(int32* parents, int vertex) {
  int parent = parents[vertex];
  if (parent == vertex) return vertex;
  for (int next; (next = parents[parent]) != parent; vertex = parent, parent = next) {
    parents[vertex] = next;
  }
  return parent;
}

KERNEL(THREADS, 1) hook(const Arguments arguments) {
  for (int64 k = grid_thread(); k < arguments.size; k += grid_threads()) {
    const auto pair = arguments.function(k);
    if (!pair.ok) continue;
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
}

KERNEL(THREADS, 1) find_roots(const Arguments arguments) {
  for (int64 k = grid_thread(); k < arguments.vertex_count; k += grid_threads()) {
    arguments.roots[k] = root_of(arguments.parents, k);
  }
}
