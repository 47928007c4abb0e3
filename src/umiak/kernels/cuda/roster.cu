// The host never waits for this roster in training. It sizes memory by upper bounds on the counts,
// which it lowers whenever a report that it asked for earlier has arrived. No row depends on those.

#include "umiak/kernels/cuda/launch.h"
#include "umiak/kernels/cuda/libraries.h"
#include "umiak/kernels/cuda/roster_view.h"
#include "umiak/kernels/cuda/tables.h"
#include "umiak/kernels/growing_array.h"

namespace umiak::cuda {
namespace {

/// An int64 vector of `value(i)`.
template <class Value>
Array tabulate(int64_t count, Value value) {
  Array out = fresh({count}, DType::Int64);
  launch(count, [=, to = pointer<int64_t>(out)] UMIAK_DEVICE(int64_t i) { to[i] = value(i); });
  return out;
}

Array zeros(int64_t count) { return kernels().zeros({{count}, DType::Int64}, here()); }
Probe probe_of(const Array& entries) { return {pointer<uint64_t>(entries), entries.size()}; }

Array find_rows(RosterView roster, const Array& ids, bool sees, uint32_t now) {
  return tabulate(ids.size(), [=, id = pointer<int64_t>(ids)] UMIAK_DEVICE(int64_t i) {
    const int64_t row = roster.find(id[i]);
    if (sees && row > 0) roster.see(row, now);
    return row;
  });
}

Array unknown_positions(const IdRows& found, Notice notice) {
  const int64_t* ids = pointer<int64_t>(found.ids);
  const int64_t* rows = pointer<int64_t>(found.rows);
  return tabulate(found.rows.size(), [=] UMIAK_DEVICE(int64_t i) {
    return rows[i] == 0 && notice(ids[i]) ? i : int64_t{-1};
  });
}

/// Sees the listed ids that have rows. Returns a running count of the others, in which each counts
/// where it first comes.
Array number_new_ids(RosterView roster, const Array& ids, const Array& positions, uint32_t now) {
  const int64_t count = positions.size();
  const int64_t* id = pointer<int64_t>(ids);
  const int64_t* position = pointer<int64_t>(positions);
  const Array entries = zeros(2 * count + 1);
  const Probe firsts = probe_of(entries);
  launch(count, [=] UMIAK_DEVICE(int64_t i) {
    if (position[i] < 0) return;
    const int64_t own = id[position[i]];
    if (const int64_t row = roster.find(own); row > 0) return roster.see(row, now);
    firsts.add(own, i, [&](int64_t other) { return id[position[other]] == own; });
  });
  Array numbers = tabulate(count, [=] UMIAK_DEVICE(int64_t i) -> int64_t {
    if (position[i] < 0) return 0;
    const int64_t own = id[position[i]];
    return firsts.find(own, [&](int64_t other) { return id[position[other]] == own; }) == i ? 1 : 0;
  });
  library::accumulate(numbers);
  return numbers;
}

IdRows give_rows(RosterView roster, const IdRows& batch, const Array& positions,
                 const Array& numbers, uint32_t now) {
  const int64_t count = positions.size();
  const int64_t* id = pointer<int64_t>(batch.ids);
  const int64_t* position = pointer<int64_t>(positions);
  const int64_t* number = pointer<int64_t>(numbers);
  const Array ids = fresh({count}, DType::Int64);
  const Array rows =
      tabulate(count, [=, own = pointer<int64_t>(ids)] UMIAK_DEVICE(int64_t i) -> int64_t {
        const int64_t before = i > 0 ? number[i - 1] : 0;
        own[i] = position[i] < 0 ? 0 : id[position[i]];
        if (number[i] == before || roster.admitted(number[i]) < number[i]) return 0;
        const int64_t row = roster.next_row(before);
        roster.records[row] = {own[i], Usage::first(now, roster.counts_steps ? 1 : 0)};
        roster.enter(row);
        return row;
      });
  launch(count, [=, found = pointer<int64_t>(batch.rows)] UMIAK_DEVICE(int64_t i) {
    if (position[i] >= 0) found[position[i]] = roster.find(id[position[i]]);
    if (i > 0) return;
    RosterCounts& counts = *roster.counts;
    const int64_t added = roster.admitted(number[count - 1]);
    const int64_t reused = std::min(added, counts.spare);
    counts = {counts.height + added - reused, counts.spare - reused, counts.entered + added,
              counts.forgotten};
  });
  return {ids, rows};
}

/// The rows to evict for the ids that `numbers` count, the lowest in rank first.
Array choose_victims(RosterView roster, const Array& numbers, int64_t most_height, Eviction by,
                     uint32_t now) {
  const int64_t count = numbers.size();
  const int64_t* total = pointer<int64_t>(numbers) + count - 1;
  const int64_t size = EvictionSample::size_for(count, most_height);
  const Array rows = fresh({size}, DType::Int64);
  const Array ranks = tabulate(size, [=, row = pointer<int64_t>(rows)] UMIAK_DEVICE(int64_t i) {
    const EvictionSample sample(*total - roster.admitted(*total), roster.counts->height, now);
    row[i] = i < sample.size ? sample[i] : 0;
    return static_cast<int64_t>(roster.records[row[i]].usage.rank(by, now));
  });
  const library::Pairs sorted = library::sort({ranks, rows}, 64);
  const uint64_t* rank = pointer<uint64_t>(sorted.keys);
  const int64_t* row = pointer<int64_t>(sorted.values);
  return tabulate(std::min(count, size), [=] UMIAK_DEVICE(int64_t i) {
    return i < *total - roster.admitted(*total) && rank[i] != Usage::kSafe ? row[i] : 0;
  });
}

void release(RosterView roster, const Array& rows) {
  const int64_t count = rows.size();
  if (count == 0) return;
  const int64_t* row = pointer<int64_t>(rows);
  const Array numbers =
      tabulate(count, [=] UMIAK_DEVICE(int64_t i) -> int64_t { return row[i] > 0 ? 1 : 0; });
  library::accumulate(numbers);
  const int64_t* number = pointer<int64_t>(numbers);
  launch(count, [=] UMIAK_DEVICE(int64_t i) {
    if (row[i] == 0) return;
    IdRecord& record = roster.records[row[i]];
    if (!record.usage.has(Usage::kNew)) {
      roster.forgotten[add_to(&roster.counts->forgotten, 1)] = record.id;
    }
    roster.spare[roster.counts->spare + number[i] - 1] = row[i];
    record = {};
  });
  launch(1, [=] UMIAK_DEVICE(int64_t /*item*/) { roster.counts->spare += number[count - 1]; });
}

Array count_sightings(RosterView roster, const Array& rows, const Array& positions,
                      const Array& counts, int64_t threshold) {
  const int64_t count = positions.size();
  const int64_t* row = pointer<int64_t>(rows);
  const int64_t* position = pointer<int64_t>(positions);
  const int64_t* times = counts.has_data() ? pointer<int64_t>(counts) : nullptr;
  // A record's count could overflow, so the batch's are added up at each row's first position.
  const Array entries = zeros(2 * count + 1);
  const Array totals = zeros(count);
  const Probe firsts = probe_of(entries);
  int64_t* total = pointer<int64_t>(totals);
  launch(count, [=] UMIAK_DEVICE(int64_t i) {
    const int64_t own = position[i] < 0 ? 0 : row[position[i]];
    if (own > 0) firsts.add(own, i, [&](int64_t other) { return row[position[other]] == own; });
  });
  launch(count, [=] UMIAK_DEVICE(int64_t i) {
    const int64_t own = position[i] < 0 ? 0 : row[position[i]];
    if (own == 0) return;
    add_to(total + firsts.find(own, [&](int64_t other) { return row[position[other]] == own; }),
           times != nullptr ? times[position[i]] : 1);
  });
  launch(count, [=] UMIAK_DEVICE(int64_t i) {
    if (total[i] == 0) return;
    Usage& usage = roster.records[row[position[i]]].usage;
    usage = usage.with_count(std::min(usage.count() + total[i], threshold));
  });
  return tabulate(count, [=] UMIAK_DEVICE(int64_t i) {
    const bool is_due =
        position[i] >= 0 && roster.records[row[position[i]]].usage.count() >= threshold;
    return is_due ? position[i] : int64_t{-1};
  });
}

Array listed_rows(RosterView roster, const IdRows& list) {
  const int64_t* ids = pointer<int64_t>(list.ids);
  const int64_t* rows = pointer<int64_t>(list.rows);
  return tabulate(list.ids.size(),
                  [=] UMIAK_DEVICE(int64_t i) { return rows[i] > 0 ? roster.find(ids[i]) : 0; });
}

Array old_rows(RosterView roster, int64_t height, uint32_t before) {
  return tabulate(height, [=] UMIAK_DEVICE(int64_t row) {
    const Usage usage = roster.records[row].usage;
    return usage.has(Usage::kLive) && usage.seen < before ? row : 0;
  });
}

void flag_changed(RosterView roster, const Array& rows) {
  launch(rows.size(), [=, row = pointer<int64_t>(rows)] UMIAK_DEVICE(int64_t i) {
    Usage& usage = roster.records[row[i]].usage;
    if (usage.has(Usage::kLive)) usage.bits |= Usage::kChanged;
  });
}

void enter_all(RosterView roster, int64_t height) {
  launch(height, [=] UMIAK_DEVICE(int64_t row) {
    if (roster.records[row].usage.has(Usage::kLive)) roster.enter(row);
    if (row == 0) roster.counts->entered = roster.counts->size();
  });
}

void report(RosterView roster, RosterCounts* pinned) {
  launch(1, [=] UMIAK_DEVICE(int64_t /*item*/) { *pinned = *roster.counts; });
}

class GpuRoster final : public Roster {
 public:
  GpuRoster(const RosterSettings& settings, const Array& records)
      : settings_(settings),
        height_(records.shape(0)),
        most_height_(std::max(settings.most_rows() + 1, height_)),
        height_bound_(height_),
        records_(kernels(), {{most_height_, 2}, DType::Int64}, here()),
        spare_(kernels(), {{most_height_}, DType::Int64}, here()) {
    const std::vector<int64_t> spare = spare_rows(records);
    gpu().upload(records.data(), records_.first(height_).data(), records.byte_size());
    gpu().upload(reinterpret_cast<const std::byte*>(spare.data()), spare_.first(height_).data(),
                 spare.size() * sizeof(int64_t));
    counts_ = upload(std::vector{RosterCounts{height_, std::ssize(spare), 0, 0}});
    forgotten_ = fresh({height_}, DType::Int64);
    build_index(0);
  }

  GpuRoster(const GpuRoster&) = delete;
  GpuRoster& operator=(const GpuRoster&) = delete;

  /// A kernel may have yet to write its report.
  ~GpuRoster() override {
    try {
      reported_->wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the GPU is lost
    }
  }

  int64_t height() const override { return height_; }
  int64_t size() override { return counts().size(); }
  Array records() override { return records_.first(height_); }

  Array find(const Array& ids, std::optional<uint32_t> now) override {
    return find_rows(view(), ids, now.has_value(), now.value_or(0));
  }

  Array unknown(const IdRows& found, const Notice& notice) override {
    return unknown_positions(found, notice);
  }

  IdRows add(const IdRows& batch, const Array& positions, uint32_t now) override {
    const int64_t count = positions.size();
    if (count == 0) return {positions, positions};
    read_report();
    const bool may_overflow = settings_.capacity && height_bound_ + count > *settings_.capacity + 1;
    make_room(count);
    const Array numbers = number_new_ids(view(), batch.ids, positions, now);
    if (may_overflow) {
      release(view(), choose_victims(view(), numbers, height_, settings_.eviction, now));
    }
    IdRows added = give_rows(view(), batch, positions, numbers, now);
    ask_for_report(count);
    return added;
  }

  Array count(const Array& rows, const Array& positions, const Array& counts,
              int64_t threshold) override {
    return count_sightings(view(), rows, positions, counts, threshold);
  }

  Array remove(const IdRows& gone) override { return released(listed_rows(view(), gone)); }
  Array expire(uint32_t before) override { return released(old_rows(view(), height_, before)); }
  void note_changes(const Array& rows) override { flag_changed(view(), rows); }

  std::vector<int64_t> take_forgotten() override {
    RosterCounts now = counts();
    std::vector<int64_t> ids = download<int64_t>(forgotten_.slice(0, 0, now.forgotten));
    std::ranges::sort(ids);
    now.forgotten = 0;
    counts_ = upload(std::vector{now});
    forgotten_ = fresh({now.size() + 1}, DType::Int64);
    return ids;
  }

 private:
  RosterView view() {
    return {pointer<IdRecord>(records_.first(height_)),
            probe_of(index_),
            pointer<int64_t>(spare_.first(height_)),
            pointer<int64_t>(forgotten_),
            pointer<RosterCounts>(counts_),
            settings_.most_rows(),
            settings_.counts_steps};
  }

  Array released(const Array& rows) {
    release(view(), rows);
    return rows;
  }

  /// Waits for them.
  RosterCounts counts() {
    RosterCounts now{};
    gpu().download(counts_.data(), reinterpret_cast<std::byte*>(&now), sizeof(now));
    lower_bounds(now, 0);
    return now;
  }

  void lower_bounds(const RosterCounts& then, int64_t asked_since) {
    height_bound_ = std::min(height_bound_, then.height + asked_since);
    entered_bound_ = std::min(entered_bound_, then.entered + asked_since);
  }

  void read_report() {
    if (!asked_since_report_ || !reported_->is_reached()) return;
    lower_bounds(*report_.data<RosterCounts>(), *asked_since_report_);
    asked_since_report_.reset();
  }

  void ask_for_report(int64_t asked) {
    if (asked_since_report_) {
      *asked_since_report_ += asked;
      return;
    }
    report(view(), report_.data<RosterCounts>());
    reported_->record(driver::current_stream);
    asked_since_report_ = 0;
  }

  void make_room(int64_t count) {
    if (10 * (entered_bound_ + count) > 7 * index_.size()) build_index(count);
    const int64_t height = std::min(height_bound_ + count, most_height_);
    records_.reserve(height);
    spare_.reserve(height);
    height_ = std::max(height_, height_bound_ = height);
    entered_bound_ += count;
  }

  void build_index(int64_t more) {
    index_ = zeros(std::min((height_bound_ + more) * 5 / 2, int64_t{1} << 32));
    entered_bound_ = height_bound_;
    enter_all(view(), height_);
  }

  RosterSettings settings_;
  int64_t height_;
  int64_t most_height_;
  int64_t height_bound_;
  int64_t entered_bound_ = 0;
  GrowingArray records_;
  GrowingArray spare_;
  Array index_;
  Array counts_;
  /// It has room for every id that is not new.
  Array forgotten_;
  Array report_{{{sizeof(RosterCounts)}, DType::UInt8}, Place{Device::Pinned}};
  std::unique_ptr<GpuEvent> reported_ = driver::make_event(false);
  /// While a report is on its way, how many ids may have been added since.
  std::optional<int64_t> asked_since_report_;
};

}  // namespace

std::unique_ptr<Roster> make_roster(const RosterSettings& settings, const Array& records) {
  return std::make_unique<GpuRoster>(settings, records);
}

}  // namespace umiak::cuda
