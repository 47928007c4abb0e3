#pragma once

// The consumers of regions.

#include "umiak/dispatch/fusion/region.h"
#include "umiak/dispatch/profile.h"
#include "umiak/kernels/computed_rows.h"

namespace umiak {

/// Runs an op on inputs that may be deferred. How it is cut does not depend on the thread count.
void run_in_tiles(const Work& work, std::vector<Array> inputs, const Array& out);

/// Offers a deferred array's rows to a kernel that takes them in an order of its own.
class DeferredRows {
 public:
  /// The first `axes` of `x` count the rows.
  DeferredRows(std::string_view consumer, const Array& x, int axes);
  DeferredRows(const DeferredRows&) = delete;
  DeferredRows& operator=(const DeferredRows&) = delete;

  /// Null where `x` had better be evaluated and read.
  const ComputedRows* get() const { return rows_ ? &*rows_ : nullptr; }

 private:
  std::optional<Region> region_;
  std::optional<ComputedRows> rows_;
  std::optional<Stopwatch> timing_;
};

}  // namespace umiak
