#include "umiak/schema/releases.h"

namespace umiak {
namespace {

/// A flag that the releases in [since, until) set.
struct Change {
  std::string_view type;
  std::string_view flag;
  int64_t since;
  int64_t until = INT64_MAX;
};

constexpr std::array kChanges{
    Change{"elementwise_mod", "floors", kPaddle2},
    Change{"dot", "allows_rank_0", kPaddle25},
    Change{"elementwise_floordiv", "floors", kPaddle26},
    Change{"set_value", "open_stop", kPaddle2, kPaddle3},
    Change{"strided_slice", "open_stop", kPaddle2, kPaddle3},
    Change{"grid_sampler", "ties_to_even", kPaddle32},
    Change{"round", "ties_to_even", kPaddle31},
    Change{"reduce_sum", "widens", kPaddle3},
};

}  // namespace

std::vector<std::string_view> flags_of_release(const OperatorDefinition& definition,
                                               int64_t release) {
  std::vector<std::string_view> flags;
  for (const auto& [type, flag, since, until] : kChanges) {
    if (definition.type == type && release >= since && release < until) flags.push_back(flag);
  }
  if (release >= kPaddle26 && definition.attributes.contains("allows_rank_0"))
    flags.emplace_back("allows_rank_0");
  return flags;
}

}  // namespace umiak
