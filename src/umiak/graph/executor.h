#pragma once

#include <functional>
#include <map>

#include "umiak/graph/plan.h"

namespace umiak {

struct RunOptions {
  Place place;
  /// Called now and then between operations, but after a backward pass only in loops. It may throw
  /// to end the run.
  std::function<void()> poll;
};

using Feeds = std::map<std::string, Tensor, std::less<>>;

/// Runs a program's plan, and returns the fetched variables, dense and in memory that nothing else
/// refers to.
///
/// The scope's variables that it reads move to its place, and stay there.
///
/// Feeds are never changed. Feeds and the scope's variables are checked before anything runs, and
/// what the run assigns reaches the scope when it has succeeded. Only optimizers and appended
/// operators write there as they go.
Tensors run(const Plan& plan, Scope& scope, const Feeds& feeds, const RunOptions& options = {});

/// Runs a plan as eager code would, so that gradients flow from the results to `inputs`. These are
/// its feeds and its persistable variables, and it changes none of them.
Tensors run_eagerly(const Plan& plan, const Feeds& inputs, const RunOptions& options = {});

}  // namespace umiak
