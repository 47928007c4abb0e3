#pragma once

#include <atomic>
#include <list>
#include <vector>

#include "umiak/core/snapshot.h"
#include "umiak/dispatch/fusion/fusion.h"

namespace umiak {

/// In elements. Tests lower them, so that small tensors fuse too.
struct FusionSizes {
  /// A smaller value stays in the second-level cache anyway.
  int64_t least = 1 << 16;
  /// Enough to hide what a kernel's call costs, and few enough that a region's tiles stay there.
  int64_t tile = 1 << 15;
};

inline FusionSizes fusion_sizes;

/// An op, as far as fusion needs to know it.
struct Work {
  std::string_view op;
  Fusion how;
  TileKernel kernel;

  bool is_table(size_t input) const {
    return how.form == Fusion::Form::Lookup && input == how.table;
  }
};

/// The bytes that a deferred value keeps alive. Parameters are alive anyway, and do not count.
struct Footprint {
  int64_t operands = 0;
  int64_t tables = 0;
};

/// How to compute a deferred storage.
struct Recipe {
  /// How its values compare with storing them and reading them back.
  enum class Cost : uint8_t {
    /// They come from far fewer bytes, as rows of a table or a broadcast product do.
    Less,
    Same,
    More,
  };

  struct Input {
    Input(Array value, std::weak_ptr<Storage> reader)
        : array(std::move(value)), snapshot(array, std::move(reader)) {}
    Array array;
    Snapshot snapshot;
  };

  /// Those that are no longer deferred have their addresses.
  std::vector<Array> read_inputs() const;

  /// Whether a region that computes it should store it too. If it is an input of the region's
  /// consumer, that one's caller has a reference, and may or may not go on to drop it.
  bool is_worth_storing(bool has_other_users, bool is_input) const;

  Work work;
  Spec spec;
  std::list<Input> inputs;
  Cost cost = Cost::Same;
  /// These two include the deferred ops behind it.
  int ops = 1;
  Footprint held;
  /// As where the op was called.
  bool flushes_subnormals = false;
  /// How often it has been computed and not stored.
  std::atomic<int> runs = 0;
};

/// Runs an op together with the deferred ones behind its inputs, as far as it can.
void run_fused(const Work& work, std::vector<Array> inputs, const Array& out);

/// Runs it after those.
void run_alone(const Work& work, std::vector<Array> inputs, const Array& out);

/// Returns the op's result, deferred. A Map's inputs have the result's rank, and `held` accounts
/// for those that are in memory.
Array defer(Work work, std::vector<Array> inputs, const Spec& result, Footprint held);

/// Computes this thread's deferred values that keep more alive than they would take themselves. It
/// comes after a static function, whose caller may keep its results for long.
void compute_heavy_values();

/// Gives the storage its values, if it is deferred.
void compute(Storage& storage);

/// Before a write to `storage`, computes the deferred values that read there, but for those that
/// are far larger than a copy of what they read.
void compute_readers(Storage& storage);

}  // namespace umiak
