#pragma once

// The part of an embedding table that knows ids. The CPU and the GPU each have their own, which
// give the same rows to the same ids.

#include <algorithm>
#include <optional>
#include <vector>

#include "umiak/core/array.h"
#include "umiak/core/id_hash.h"

namespace umiak {

/// Which ids make room in a full table: those unseen for longest, or those seen in fewest steps.
enum class Eviction : uint8_t { Age, Frequency };

/// What is known of a row's id besides itself. It is read and written whole, so threads that see
/// one id in one step write the same.
struct Usage {
  static constexpr uint32_t kMostCount = (1U << 29) - 1;
  static constexpr uint32_t kLive = 1U << 29;
  /// The row, and the id's having it, are later than the table's last mark.
  static constexpr uint32_t kChanged = 1U << 30;
  static constexpr uint32_t kNew = 1U << 31;

  alignas(8) uint32_t seen = 0;
  /// A count, below the flags.
  uint32_t bits = 0;

  static constexpr Usage first(uint32_t now, uint32_t count) {
    return {now, count | kLive | kChanged | kNew};
  }

  constexpr bool has(uint32_t flag) const { return (bits & flag) != 0; }
  constexpr uint32_t count() const { return bits & kMostCount; }

  constexpr Usage with_count(int64_t count) const {
    const auto held = static_cast<uint32_t>(count < kMostCount ? count : kMostCount);
    return {seen, (bits & ~kMostCount) | held};
  }

  constexpr Usage seen_at(uint32_t now, bool counts_steps) const {
    return {now, with_count(count() + (counts_steps && seen != now ? 1 : 0)).bits | kChanged};
  }

  /// The lowest are evicted first, and those of the present step never.
  static constexpr uint64_t kSafe = ~uint64_t{0};
  constexpr uint64_t rank(Eviction by, uint32_t now) const {
    if (!has(kLive) || seen == now) return kSafe;
    return by == Eviction::Age ? uint64_t{seen} << 32 | count() : uint64_t{count()} << 32 | seen;
  }

  friend constexpr bool operator==(Usage, Usage) = default;
};

/// All zeros for row 0, and for a spare row.
struct IdRecord {
  int64_t id = 0;
  Usage usage;
};

/// The rows among which `needed` are evicted. They are spread over the table, so the cost follows
/// the batch, and in a small table they are all.
struct EvictionSample {
  static constexpr int64_t size_for(int64_t needed, int64_t height) {
    return std::min(std::max<int64_t>(8 * needed, 4096), height - 1);
  }

  constexpr EvictionSample(int64_t needed, int64_t height, uint32_t now)
      : size(size_for(needed, height)),
        rows(height - 1),
        offset(size < rows ? static_cast<int64_t>(mix_id(now) >> 1) % (rows / size) : 0) {}

  constexpr int64_t operator[](int64_t i) const { return 1 + offset + i * rows / size; }

  int64_t size;
  int64_t rows;
  int64_t offset;
};

/// Which of the ids without a row a step takes notice of.
struct Notice {
  bool has_padding = false;
  int64_t padding_id = 0;
  double probability = 1;
  uint64_t key = 0;

  constexpr bool operator()(int64_t id) const {
    if (has_padding && id == padding_id) return false;
    const uint64_t draw = mix_id(static_cast<int64_t>(mix_id(id) + key)) >> 11;
    return probability >= 1 || static_cast<double>(draw) * 0x1p-53 < probability;
  }
};

struct RosterSettings {
  static constexpr int64_t kMostRows = INT32_MAX - 1;

  /// Without one, nothing is evicted to make room.
  std::optional<int64_t> capacity;
  Eviction eviction = Eviction::Age;
  /// Whether a count is that of the steps in which the id was seen, or else what `count` added.
  bool counts_steps = true;

  int64_t most_rows() const { return capacity.value_or(kMostRows); }
};

/// Ids with their rows. Row 0 marks a line that stands for nothing.
struct IdRows {
  Array ids;
  Array rows;
};

/// Gives rows to ids, in the order in which they first come, and takes them back. Arrays are
/// contiguous int64 vectors on its place. So that a GPU need not tell the host how long a list is,
/// one of rows may hold zeros, and one of positions -1.
class Roster {
 public:
  virtual ~Roster() = default;

  /// No row is as high. It never falls, and a GPU's may be higher than it need be.
  virtual int64_t height() const = 0;

  /// How many ids have a row. It waits for a GPU.
  virtual int64_t size() = 0;

  /// Says that so many ids are about to be added, which may spare the index its growth.
  virtual void expect(int64_t /*count*/) {}

  /// int64 [height, 2]: an IdRecord for each row. Usage may be written, except for being live.
  virtual Array records() = 0;

  /// Each id's row, or 0. Given a step, they count as seen in it.
  virtual Array find(const Array& ids, std::optional<uint32_t> now) = 0;

  /// The positions of the ids that have row 0 and are noticed.
  virtual Array unknown(const IdRows& found, const Notice& notice) = 0;

  /// Sees the ids at those positions, and writes their rows, which are new if need be. Those for
  /// which eviction makes no room get row 0. Returns the ids that have new ones, each once.
  virtual IdRows add(const IdRows& batch, const Array& positions, uint32_t now) = 0;

  /// Adds the positions' `counts`, or ones if that has no data, to their rows. Returns the
  /// positions whose rows then have `threshold`.
  virtual Array count(const Array& rows, const Array& positions, const Array& counts,
                      int64_t threshold) = 0;

  /// Forgets distinct ids, whatever rows the list gives them. Returns those that they had here.
  virtual Array remove(const IdRows& gone) = 0;

  /// Forgets the ids that were last seen before that step, and returns their rows.
  virtual Array expire(uint32_t before) = 0;

  virtual void note_changes(const Array& rows) = 0;

  /// The ids that were forgotten since the last call, and were not new then. It waits for a GPU.
  virtual std::vector<int64_t> take_forgotten() = 0;
};

/// The rows of `records`, which lie on the host, that are spare. The lowest is last.
inline std::vector<int64_t> spare_rows(const Array& records) {
  std::vector<int64_t> rows;
  for (int64_t row = records.shape(0) - 1; row > 0; --row) {
    if (!records.data<IdRecord>()[row].usage.has(Usage::kLive)) rows.push_back(row);
  }
  return rows;
}

}  // namespace umiak
