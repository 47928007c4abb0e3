#pragma once

// Paddle's slot files. A line is a sample: for each slot in turn, a count and that many values.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace umiak {

struct Slot {
  enum class Kind : uint8_t { Int64, Float32, Text };

  std::string name;
  Kind kind = Kind::Int64;
  /// The values in one of its variable's rows. A sample holds whole rows.
  int64_t width = 1;
  /// Whether a sample may have no rows.
  bool is_ragged = false;
};

/// A parsed line: for each slot, a 32-bit number of bytes and those bytes. It stands alone, so
/// shuffling samples and sending them to other ranks needs to know nothing of slots.
using Sample = std::string;

/// Parses one file, which may come in pieces that end anywhere.
class SlotParser {
 public:
  static constexpr size_t kLongestLine = size_t{1} << 28;

  explicit SlotParser(std::vector<Slot> slots) : slots_(std::move(slots)) {}

  /// Returns the samples of the lines that `piece` completes. An empty piece ends the file.
  /// Throws for a bad line, with a message that begins "line N: ".
  std::vector<Sample> parse(std::string_view piece);

 private:
  void parse_line(std::string_view line, std::vector<Sample>& samples);

  std::vector<Slot> slots_;
  std::string unfinished_;
  Sample scratch_;
  int64_t line_number_ = 1;
  /// How many slots follow the known ones. They are skipped, but all lines must agree.
  std::optional<int64_t> unused_slots_;
};

/// Removes the first slot from a sample, and returns its bytes.
std::string_view take_slot(std::string_view& sample);

/// One slot of a batch.
struct SlotColumn {
  std::string values;
  /// Where each sample's bytes begin, and where the last one's end.
  std::vector<int64_t> offsets{0};
};

std::vector<SlotColumn> columns_of(std::span<const std::string_view> samples, size_t slots);

}  // namespace umiak
