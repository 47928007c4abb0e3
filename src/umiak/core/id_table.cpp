#include "umiak/core/id_table.h"

#include <atomic>
#include <cstring>

#include "umiak/core/parallel.h"

namespace umiak {
namespace {

constexpr Check kCheck{"HashEmbedding"};

/// Room is made for this many unknown ids at a time, since many of a batch's may be one.
constexpr int64_t kBatch = 4096;

/// The allocator would keep an index of this size that no later one can use.
constexpr int64_t kWorthReturning = int64_t{16} << 20;

}  // namespace

std::span<IdTable::Entry> IdTable::all() const {
  return {entries_.data<Entry>(), static_cast<size_t>(entries_.shape(0))};
}

// An index starts four sevenths full, and is rebuilt at four fifths.

Array IdTable::blank(int64_t ids) {
  Array entries({{ids * 7 / 4 + 1, sizeof(Entry)}, DType::UInt8}, Place{});
  std::memset(entries.data(), 0, static_cast<size_t>(entries.byte_size()));
  return entries;
}

void IdTable::reserve(int64_t ids) {
  if (5 * ids > 4 * entries_.shape(0) || ids >= entries_.shape(0)) move_to(blank(ids));
}

void IdTable::move_to(Array fresh) {
  const Probe place(fresh.data<Entry>(), fresh.shape(0));
  for (const Entry& entry : all()) {
    if (!entry.is_free()) place(entry.id) = entry;
  }
  const bool is_large = entries_.byte_size() > kWorthReturning;
  entries_ = std::move(fresh);
  if (is_large) release_host_cache();
}

int32_t IdTable::take_row() {
  if (spare_.empty()) return static_cast<int32_t>(height_++);
  const int32_t row = spare_.back();
  spare_.pop_back();
  return row;
}

void IdTable::find(std::span<const int64_t> ids, int64_t* rows) const {
  parallel_for(std::ssize(ids), kProbeGrain, [&](int64_t begin, int64_t end) {
    probe().each(
        begin, end, [&](int64_t i) { return ids.data()[i]; },
        [&](int64_t i, const Entry& entry) { rows[i] = std::max<int64_t>(entry.row, kNoRow); });
  });
}

void IdTable::touch(std::span<const int64_t> ids, int64_t now, int64_t* rows) {
  kCheck.value(now >= 0 && now <= UINT32_MAX, "counts at most 2^32 - 1 steps");
  const auto time = static_cast<uint32_t>(now);
  parallel_for(std::ssize(ids), kProbeGrain, [&](int64_t begin, int64_t end) {
    probe().each(
        begin, end, [&](int64_t i) { return ids.data()[i]; },
        [&](int64_t i, Entry& entry) {
          rows[i] = std::max<int64_t>(entry.row, kNoRow);
          // A popular id is written once, so that threads do not fight over its line.
          const std::atomic_ref seen(entry.seen);
          if (entry.row > 0 && seen.load(std::memory_order_relaxed) != time) {
            seen.store(time, std::memory_order_relaxed);
          }
        });
  });
}

std::vector<int64_t> IdTable::admit(std::span<const int64_t> ids, std::span<const int64_t> counts,
                                    int64_t threshold, int64_t now, int64_t* rows) {
  kCheck.value(threshold >= 1 && threshold <= INT32_MAX, "cannot admit after ", threshold);
  kCheck.value(counts.empty() || (counts.size() == ids.size() && std::ranges::min(counts) > 0),
               "needs a positive count for each id");
  touch(ids, now, rows);
  const auto time = static_cast<uint32_t>(now);
  std::vector<int64_t> waiting;
  for (int64_t i = 0; i < std::ssize(ids); ++i) {
    if (rows[i] == kNoRow) waiting.push_back(i);
  }
  const int64_t count = std::ssize(waiting);
  kCheck.value(size() + count < INT32_MAX, "a process holds at most 2^31 - 2 rows");

  // All sightings count before any id is admitted, so their order does not matter.
  const auto waiting_id = [&](int64_t i) { return ids.data()[waiting.data()[i]]; };
  for (int64_t first = 0; first < count; first += kBatch) {
    const int64_t last = std::min(first + kBatch, count);
    reserve(known_ + last - first);
    probe().each(first, last, waiting_id, [&](int64_t i, Entry& entry) {
      const int64_t times =
          counts.empty() ? 1 : std::min(counts.data()[waiting.data()[i]], threshold);
      known_ += entry.is_free() ? 1 : 0;
      entry = {waiting_id(i), static_cast<int32_t>(std::max(entry.row - times, -threshold)), time};
    });
  }
  std::vector<int64_t> admitted;
  probe().each(0, count, waiting_id, [&](int64_t i, Entry& entry) {
    if (entry.row == -threshold) {
      entry.row = take_row();
      admitted.push_back(waiting.data()[i]);
    }
    rows[waiting.data()[i]] = std::max<int64_t>(entry.row, kNoRow);
  });
  return admitted;
}

void IdTable::evict(int64_t time) {
  const auto is_stale = [&](const Entry& entry) { return !entry.is_free() && entry.seen < time; };
  const int64_t stale = std::ranges::count_if(all(), is_stale);
  if (stale == 0) return;
  Array fresh = blank(known_ - stale);
  spare_.reserve(spare_.size() + static_cast<size_t>(stale));
  for (Entry& entry : all()) {
    if (!is_stale(entry)) continue;
    if (entry.row > 0) spare_.push_back(entry.row);
    entry.row = 0;
  }
  known_ -= stale;
  std::ranges::sort(spare_, std::greater());
  move_to(std::move(fresh));
}

Array IdTable::entries() const {
  Array out({{known_, 3}, DType::Int64}, Place{});
  auto* next = out.data<int64_t>();
  for (const Entry& entry : all()) {
    if (entry.is_free()) continue;
    for (const int64_t field : {entry.id, int64_t{entry.row}, int64_t{entry.seen}}) *next++ = field;
  }
  return out;
}

IdTable IdTable::from_entries(const Array& entries, int64_t height) {
  kCheck.value(entries.rank() == 2 && entries.shape(1) == 3 && height >= 1 && height <= INT32_MAX,
               "cannot have entries of shape ", entries.shape(), " and ", height, " rows");
  IdTable table;
  table.entries_ = blank(entries.shape(0));
  table.known_ = entries.shape(0);
  table.height_ = height;
  std::vector<bool> is_taken(static_cast<size_t>(height));
  const auto* fields = entries.data<std::array<int64_t, 3>>();
  table.probe().each(
      0, table.known_, [&](int64_t i) { return fields[i][0]; },
      [&](int64_t i, Entry& entry) {
        const auto [id, row, seen] = fields[i];
        kCheck.value(entry.is_free(), "id ", id, " is stored twice");
        const bool fits =
            row != 0 && row >= -INT32_MAX && row < height && seen >= 0 && seen <= UINT32_MAX;
        kCheck.value(fits && (row < 0 || !is_taken[static_cast<size_t>(row)]), "id ", id,
                     " cannot have row ", row, " and time ", seen);
        if (row > 0) is_taken[static_cast<size_t>(row)] = true;
        entry = {id, static_cast<int32_t>(row), static_cast<uint32_t>(seen)};
      });
  for (auto row = static_cast<int32_t>(height - 1); row > 0; --row) {
    if (!is_taken[static_cast<size_t>(row)]) table.spare_.push_back(row);
  }
  return table;
}

}  // namespace umiak
