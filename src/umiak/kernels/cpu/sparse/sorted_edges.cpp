#include "umiak/kernels/cpu/sparse/sorted_edges.h"

#include <algorithm>
#include <list>

#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {
namespace {

/// Sorting costs about what it saves in two passes, and a sampled graph is gone after a few.
constexpr int kPassesBeforeSorting = 3;

/// Both directions of so many kinds of edges.
constexpr size_t kMostGraphs = 64;

/// Recognises an index vector without keeping it alive.
struct Ends {
  Ends(const Array& index, int64_t nodes)
      : storage(index.storage()),
        version(index.storage()->version()),
        key(index.data(), index.size(), index.stride(0), index.dtype(), nodes) {}

  /// Whether it has been freed or written to, or may be so unseen.
  bool is_gone() const {
    const std::shared_ptr<Storage> alive = storage.lock();
    return !alive || alive->version() != version || alive->is_external();
  }

  std::weak_ptr<Storage> storage;
  int64_t version;
  std::tuple<const std::byte*, int64_t, int64_t, DType, int64_t> key;
};

struct Graph {
  Ends from;
  Ends to;
  int passes = 0;
  SortedEdges sorted;
};

}  // namespace

SortedEdges sorted_edges(const Selector& from, int64_t sources, const Selector& to, int64_t targets,
                         FunctionRef<void()> check) {
  if (from.wraps || to.wraps) return nullptr;
  // Each thread has its own, the latest first, and so needs no lock.
  thread_local std::list<Graph> graphs;
  graphs.remove_if([](const Graph& graph) { return graph.from.is_gone() || graph.to.is_gone(); });

  const Graph wanted{{from.indices[0], sources}, {to.indices[0], targets}};
  const auto found = std::ranges::find_if(graphs, [&](const Graph& graph) {
    return graph.from.key == wanted.from.key && graph.to.key == wanted.to.key;
  });
  if (found == graphs.end()) {
    graphs.push_front(wanted);
    if (graphs.size() > kMostGraphs) graphs.pop_back();
  } else {
    graphs.splice(graphs.begin(), graphs, found);
  }

  Graph& graph = graphs.front();
  if (!graph.sorted && ++graph.passes > kPassesBeforeSorting) {
    check();
    // The sources are copied, as edges that are in order already would keep their own alive.
    graph.sorted = std::make_shared<host::SortedEntries>(
        host::sort_by_row(copies().contiguous(to.indices[0], DType::Int64),
                          copies().copy_of(from.indices[0], DType::Int64), targets));
  }
  return graph.sorted;
}

}  // namespace umiak::cpu
