#pragma once

// What `arg_scan` and `logcumsumexp` carry along a line, for every backend. A step reads an element
// into a state, joins two states of which the second comes later, and has the result of one.

#include <cstdint>

#include "umiak/core/portable.h"

namespace umiak {

template <class T>
struct RunningExtreme {
  using Input = T;
  using Output = int64_t;
  struct State {
    T value;
    int64_t position;
  };

  bool is_max;

  static constexpr State read(T value, int64_t position) { return {value, position}; }
  static constexpr Output result(State state) { return state.position; }

  UMIAK_PORTABLE State join(State before, State after) const {
    const bool reaches = is_max ? after.value >= before.value : after.value <= before.value;
    return reaches || math::isnan(static_cast<double>(after.value)) ? after : before;
  }
};

struct RunningLogSum {
  using Input = double;
  using Output = double;
  using State = double;

  static constexpr State read(double value, int64_t /*position*/) { return value; }
  static constexpr Output result(State state) { return state; }

  UMIAK_PORTABLE static State join(State before, State after) {
    const double gap = before == after ? 0 : math::abs(before - after);
    return math::fmax(before, after) + math::log1p(math::exp(-gap));
  }
};

}  // namespace umiak
