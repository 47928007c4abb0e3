// Kernels with planted faults, which show that the mock would find such faults.

#include "umiak/kernels/cuda/fold.h"

namespace umiak::cuda {
namespace {

enum class Plant : uint8_t { Nothing, MissingBarrier, DivergentBarrier, DivergentShuffle };

/// Each thread reads what its mirror image wrote.
bool mirrors_rightly(Plant plant) {
  const Array out = fresh({kBlock}, DType::Int32);
  launch_teams(1, kBlock, [=, to = pointer<int>(out)](int64_t /*item*/, Team team) {
    int* room = shared_memory<int, kBlock>();
    barrier();
    room[team.lane] = team.lane;
    if (plant == Plant::DivergentBarrier ? team.lane < kWarp : plant != Plant::MissingBarrier) {
      barrier();
    }
    to[team.lane] = room[kBlock - 1 - team.lane];
    if (plant != Plant::DivergentShuffle || team.lane != 7) team.combine(0, Add());
  });
  const std::vector<int> found = download<int>(out);
  return std::ranges::is_sorted(found, std::greater()) && found.back() == 0;
}

}  // namespace
}  // namespace umiak::cuda

/// Says what came of it.
extern "C" [[gnu::visibility("default")]] const char* umiak_mock_run_planted(int plant) {
  static std::string outcome;
  try {
    using namespace umiak::cuda;
    outcome = mirrors_rightly(static_cast<Plant>(plant)) ? "right" : "wrong";
  } catch (const std::exception& error) {
    outcome = error.what();
  }
  return outcome.c_str();
}
