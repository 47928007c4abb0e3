// A slot file is refused, or gives whole rows. Where its pieces end makes no difference.

#include <algorithm>
#include <cstdlib>
#include <variant>

#include "umiak/core/error.h"
#include "umiak/formats/slot_files.h"

namespace umiak {
namespace {

using Outcome = std::variant<std::vector<Sample>, std::string>;

Outcome read(const std::vector<Slot>& slots, std::string_view text, size_t piece) {
  SlotParser parser(slots);
  std::vector<Sample> samples;
  try {
    for (size_t start = 0; start < text.size() + piece; start += piece) {
      const auto parsed = parser.parse(text.substr(std::min(start, text.size()), piece));
      samples.insert(samples.end(), parsed.begin(), parsed.end());
    }
  } catch (const Error& error) {
    return error.what();
  }
  return samples;
}

void require(bool holds) {
  if (!holds) std::abort();
}

void check(std::string_view text) {
  using enum Slot::Kind;
  const std::vector<Slot> slots{{"id", Text}, {"words", Int64, 1, true}, {"dense", Float32, 2}};
  const Outcome whole = read(slots, text, text.size() + 1);
  require(whole == read(slots, text, 1 + (text.size() % 7)));
  if (const auto* samples = std::get_if<0>(&whole)) {
    const std::vector<std::string_view> views(samples->begin(), samples->end());
    const std::vector<SlotColumn> columns = columns_of(views, slots.size());
    for (const SlotColumn& column : std::span(columns).subspan(1)) {
      require(column.offsets.size() == samples->size() + 1);
      require(std::ranges::all_of(column.offsets, [](int64_t at) { return at % 8 == 0; }));
    }
  } else {
    // Python must be able to decode the message.
    require(std::ranges::all_of(std::get<1>(whole), [](char c) { return c >= ' ' && c <= '~'; }));
  }
}

}  // namespace
}  // namespace umiak

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  umiak::check({data, size});
  return 0;
}
