#include <atomic>
#include <utility>

#include "umiak/core/host_vector.h"
#include "umiak/core/id_index.h"
#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/sparse/tables.h"
#include "umiak/kernels/growing_array.h"

namespace umiak::cpu {
namespace {

/// Room in the index is made for this many unknown ids at a time, since many of them may be one.
constexpr int64_t kBatch = 4096;

class HostRoster final : public Roster {
 public:
  HostRoster(const RosterSettings& settings, const Array& records)
      : settings_(settings),
        height_(records.shape(0)),
        memory_(copies(), {{std::max(settings.most_rows() + 1, height_), 2}, DType::Int64}, {}),
        spare_(spare_rows(records)) {
    reserve(height_);
    std::copy_n(records.data<IdRecord>(), height_, records_);
    index_.reserve(height_);
    index_.each(
        height_, [&](int64_t row) { return records_[row].id; },
        [&](int64_t row) {
          if (!records_[row].usage.has(Usage::kLive)) return;
          index_.find_or_add(records_[row].id, list(), [&] { return row; });
        });
  }

  int64_t height() const override { return height_; }
  int64_t size() override { return height_ - 1 - std::ssize(spare_); }
  void expect(int64_t count) override {
    index_.reserve(count);
    memory_.populate(height_, height_ + count);
    reserve(height_);
  }
  Array records() override { return memory_.first(height_); }

  Array find(const Array& ids, std::optional<uint32_t> now) override {
    Array found({{ids.size()}, DType::Int64}, Place{});
    parallel_for(ids.size(), kProbeGrain, [&](int64_t begin, int64_t end) {
      auto* const rows = found.data<int64_t>();
      index_.find_each(
          ids.data<int64_t>(), begin, end, list(),
          [rows, now, records = records_, counts = settings_.counts_steps](int64_t i, int64_t row) {
            rows[i] = std::max<int64_t>(row, 0);
            if (now && row > 0) see(records[row], *now, counts);
          });
    });
    return found;
  }

  Array unknown(const IdRows& found, const Notice& notice) override {
    std::vector<int64_t> positions;
    const auto* rows = found.rows.data<int64_t>();
    const auto* end = rows + found.rows.size();
    for (const auto* row = rows; (row = std::find(row, end, 0)) != end; ++row) {
      if (notice(found.ids.data<int64_t>()[row - rows])) positions.push_back(row - rows);
    }
    return host_vector(positions);
  }

  IdRows add(const IdRows& batch, const Array& positions, uint32_t now) override {
    const int64_t count = positions.size();
    const auto* position = positions.data<int64_t>();
    const auto id_at = [&](int64_t i) { return batch.ids.data<int64_t>()[position[i]]; };
    if (settings_.capacity && size() + count > *settings_.capacity) {
      evict(size() + count_new(count, id_at, now) - *settings_.capacity, now);
    }
    reserve(std::min(height_ + count, std::max(settings_.most_rows() + 1, height_)));
    const IdRows fresh{{positions.spec(), Place{}}, {positions.spec(), Place{}}};
    int64_t added = 0;
    const auto give_row = [&](int64_t id) {
      if (size() >= settings_.most_rows()) return IdIndex::kAbsent;
      const int64_t row = take_row();
      records_[row] = {id, Usage::first(now, settings_.counts_steps ? 1 : 0)};
      fresh.ids.data<int64_t>()[added] = id;
      return fresh.rows.data<int64_t>()[added++] = row;
    };
    for (int64_t first = 0; first < count; first += kBatch) {
      index_.reserve(std::min(kBatch, count - first));
      index_.each(
          std::min(kBatch, count - first), [&](int64_t i) { return id_at(first + i); },
          [&](int64_t i) {
            const int64_t id = id_at(first + i);
            const int64_t row = index_.find_or_add(id, list(), [&] { return give_row(id); });
            if (row > 0) see(records_[row], now, settings_.counts_steps);
            batch.rows.data<int64_t>()[position[first + i]] = std::max<int64_t>(row, 0);
          });
    }
    return {fresh.ids.slice(0, 0, added), fresh.rows.slice(0, 0, added)};
  }

  Array count(const Array& rows, const Array& positions, const Array& counts,
              int64_t threshold) override {
    const auto* row = rows.data<int64_t>();
    for (const int64_t i : integers_of(positions)) {
      Usage& usage = records_[row[i]].usage;
      const int64_t times = counts.has_data() ? counts.data<int64_t>()[i] : 1;
      if (row[i] > 0) usage = usage.with_count(std::min(usage.count() + times, threshold));
    }
    std::vector<int64_t> due;
    std::ranges::copy_if(integers_of(positions), std::back_inserter(due),
                         [&](int64_t i) { return records_[row[i]].usage.count() >= threshold; });
    return host_vector(due);
  }

  Array remove(const IdRows& gone) override {
    Array rows = find(gone.ids, std::nullopt);
    for (int64_t i = 0; i < rows.size(); ++i) {
      if (gone.rows.data<int64_t>()[i] == 0) rows.data<int64_t>()[i] = 0;
    }
    release(integers_of(rows));
    return rows;
  }

  Array expire(uint32_t before) override {
    std::vector<int64_t> rows;
    for (int64_t row = 1; row < height_; ++row) {
      const Usage usage = records_[row].usage;
      if (usage.seen < before && usage.has(Usage::kLive)) rows.push_back(row);
    }
    release(rows);
    return host_vector(rows);
  }

  void note_changes(const Array& rows) override {
    for (const int64_t row : integers_of(rows)) {
      Usage& usage = records_[row].usage;
      if (!usage.has(Usage::kChanged) && usage.has(Usage::kLive)) usage.bits |= Usage::kChanged;
    }
  }

  std::vector<int64_t> take_forgotten() override { return std::exchange(forgotten_, {}); }

 private:
  IdIndex::List list() const { return {&records_->id, 2}; }
  void reserve(int64_t height) { records_ = memory_.first(height).data<IdRecord>(); }

  /// A popular id is written once in a step, so that threads do not fight over its line.
  static void see(IdRecord& record, uint32_t now, bool counts_steps) {
    const std::atomic_ref shared(record.usage);
    const Usage usage = shared.load(std::memory_order_relaxed);
    if (usage.seen == now && usage.has(Usage::kChanged)) return;
    shared.store(usage.seen_at(now, counts_steps), std::memory_order_relaxed);
  }

  int64_t take_row() {
    if (spare_.empty()) return height_++;
    const int64_t row = spare_.back();
    spare_.pop_back();
    return row;
  }

  /// How many distinct ids have no row. The others count as seen, which spares them from eviction.
  template <class IdAt>
  int64_t count_new(int64_t count, IdAt id_at, uint32_t now) {
    std::vector<int64_t> ids;
    index_.each(count, id_at, [&](int64_t i) {
      const int64_t row = index_.find(id_at(i), list());
      if (row > 0) return see(records_[row], now, settings_.counts_steps);
      ids.push_back(id_at(i));
    });
    IdIndex distinct;
    distinct.extend(ids);
    return distinct.size();
  }

  void evict(int64_t needed, uint32_t now) {
    if (needed <= 0) return;
    const EvictionSample sample(needed, height_, now);
    std::vector<std::pair<uint64_t, int64_t>> ranked(static_cast<size_t>(sample.size));
    parallel_for(sample.size, kProbeGrain, [&](int64_t begin, int64_t end) {
      auto* const out = ranked.data();
      for (int64_t i = begin; i < end; ++i) out[i].second = sample[i];
      for (int64_t i = begin; i < end; ++i) {
        out[i].first = records_[out[i].second].usage.rank(settings_.eviction, now);
      }
    });
    const auto last = ranked.begin() + std::min(needed, sample.size);
    std::ranges::nth_element(ranked, last);
    std::sort(ranked.begin(), last);
    std::vector<int64_t> rows;
    for (const auto& [rank, row] : std::span(ranked.begin(), last)) {
      if (rank != Usage::kSafe) rows.push_back(row);
    }
    release(rows);
  }

  void release(std::span<const int64_t> rows) {
    index_.each(
        std::ssize(rows), [&](size_t i) { return records_[rows[i]].id; },
        [&](size_t i) {
          if (rows[i] == 0) return;
          IdRecord& record = records_[rows[i]];
          if (!record.usage.has(Usage::kNew)) forgotten_.push_back(record.id);
          spare_.push_back(rows[i]);
          index_.erase(record.id, list());
          record = {};
        });
  }

  RosterSettings settings_;
  int64_t height_;
  GrowingArray memory_;
  IdRecord* records_ = nullptr;
  IdIndex index_;
  std::vector<int64_t> spare_;
  std::vector<int64_t> forgotten_;
};

}  // namespace

std::unique_ptr<Roster> make_roster(const RosterSettings& settings, const Array& records) {
  return std::make_unique<HostRoster>(settings, records);
}

}  // namespace umiak::cpu
