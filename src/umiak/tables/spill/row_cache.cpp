#include "umiak/tables/spill/row_cache.h"

#include "umiak/core/host_vector.h"
#include "umiak/tables/contents.h"

namespace umiak::tables {
namespace {

/// Takes what is written to a spare row, as by a gradient that has outlived its id.
constexpr int64_t kScratchSlot = 1;
constexpr int64_t kFirstSlot = 2;

/// The disk is written about so much at a time.
constexpr int64_t kPieceBytes = 2 << 20;

/// A row's credit is the pass of the hand at which it leaves, or 0 before its first lookup. That
/// one earns it nothing, since most rows that come from the disk are rare. On Zipf ids this misses
/// 12% more than the best cache would, where a plain clock misses 31% more.
constexpr int kMostCredit = 15;
int credit_after_lookup(int credit) { return credit == 0 ? 1 : std::min(credit + 4, kMostCredit); }

}  // namespace

/// Where a row is. It is 0 for row 0, a spare row and one that has no values yet.
struct RowCache::Home {
  static constexpr uint32_t kCallMask = (1U << 27) - 1;

  static Home on_disk(int64_t address) { return {-address}; }
  static Home in_memory(int64_t slot, int credit, uint32_t call) {
    return {slot | int64_t{credit} << 32 | int64_t{call & kCallMask} << 36};
  }

  bool is_on_disk() const { return bits < 0; }
  bool is_in_memory() const { return bits > 0; }
  int64_t address() const { return -bits; }
  int64_t slot() const { return is_in_memory() ? bits & UINT32_MAX : 0; }
  int credit() const { return static_cast<int>(bits >> 32 & kMostCredit); }
  bool was_fetched_by(uint32_t call) const { return bits >> 36 == (call & kCallMask); }

  int64_t bits = 0;
};

RowCache::RowCache(TableContents& table)
    : table_(table),
      log_(table.settings.directory),
      homes_(table.on, {{INT32_MAX}, DType::Int64}, {}),
      ids_(table.on, {{INT32_MAX}, DType::Int64}, {}),
      height_(kFirstSlot) {}

RowCache::Home* RowCache::homes() { return homes_.first(table_.height()).data<Home>(); }

int64_t RowCache::slot_bytes() const {
  int64_t bytes = int64_t{sizeof(int64_t)} + table_.settings.width * item_size(table_.rows.dtype());
  for (const auto& [name, column] : table_.columns)
    bytes += column.kind.width * item_size(column.kind.dtype);
  return bytes;
}

int64_t RowCache::slot_limit(int64_t more_bytes) const {
  return kFirstSlot + table_.settings.cache_bytes / (slot_bytes() + more_bytes);
}

int64_t RowCache::piece() const { return std::max<int64_t>(kPieceBytes / slot_bytes(), 1); }

Array RowCache::fetch(const Array& rows, int64_t spare) { return bring(rows, spare, false); }
Array RowCache::look_up(const Array& rows) { return bring(rows, 0, true); }

Array RowCache::bring(const Array& rows, int64_t spare, bool is_lookup) {
  constexpr int64_t kAhead = 32;
  const int64_t limit = slot_limit();
  shrink_to(limit);
  Home* const all = homes();
  const IdRecord* const records = table_.members->records().data<IdRecord>();
  const auto* const row = rows.data<int64_t>();
  const uint32_t call = ++calls_;
  Array slots({{rows.size()}, DType::Int64}, Place{});
  int64_t fetched = 0;
  const auto note = [&](int64_t i) {
    Home& home = all[row[i]];
    if (!home.was_fetched_by(call)) {
      const int credit = is_lookup ? credit_after_lookup(home.credit()) : home.credit();
      home = Home::in_memory(home.slot(), credit, call);
      ++fetched;
    }
    slots.data<int64_t>()[i] = home.slot();
  };
  std::vector<int64_t> positions;
  std::vector<int64_t> missing;
  for (int64_t i = 0; i < rows.size(); ++i) {
    __builtin_prefetch(all + row[std::min(i + kAhead, rows.size() - 1)], 1);
    if (all[row[i]].is_in_memory()) {
      note(i);
    } else if (all[row[i]].is_on_disk() || records[row[i]].usage.has(Usage::kLive)) {
      positions.push_back(i);
      missing.push_back(row[i]);
    } else {
      slots.data<int64_t>()[i] = row[i] == 0 ? 0 : kScratchSlot;
    }
  }
  std::ranges::sort(missing);
  missing.erase(std::ranges::unique(missing).begin(), missing.end());

  const int64_t used = height_ - std::ssize(free_slots_);
  if (const int64_t lacking = used + std::ssize(missing) + spare - limit; lacking > 0) {
    // More leave than must, so that the writes are long.
    const int64_t count = lacking + std::min(limit / 16, piece());
    sweep((kMostCredit + 1) * table_.height(), std::min(count, used - kFirstSlot - fetched),
          [&](Home& home) {
            if (home.was_fetched_by(call)) return false;
            if (home.credit() <= 1) return true;
            home = Home::in_memory(home.slot(), home.credit() - 1, call - 1);
            return false;
          });
  }
  load(missing);
  std::ranges::for_each(positions, note);
  return slots;
}

void RowCache::load(std::span<const int64_t> rows) {
  table_.reserve(height_ + std::ssize(rows));
  ids_.reserve(height_ + std::ssize(rows));
  Home* const all = homes();
  std::vector<int64_t> cold;
  std::vector<int64_t> addresses;
  for (const int64_t row : rows) {
    if (all[row].is_on_disk()) {
      cold.push_back(row);
      addresses.push_back(all[row].address());
    }
  }
  log_.read(addresses, [&](std::span<const int64_t> positions, Columns records) {
    records = completed(std::move(records));
    const Array arrived = host_vector(positions);
    for (int64_t& row : integers_of(arrived)) row = cold.data()[row];
    const Array slots = renew(arrived);
    for (const auto& [name, values] : records) table_.put(table_.memory(name), slots, values);
    misses_ += slots.size();
  });
  std::vector<int64_t> fresh;
  std::ranges::copy_if(rows, std::back_inserter(fresh),
                       [&](int64_t row) { return !all[row].is_in_memory(); });
  renew(host_vector(fresh));
}

Array RowCache::slots_of(const Array& rows) {
  const Home* const all = homes();
  Array slots = host_vector(integers_of(rows));
  for (int64_t& row : integers_of(slots)) row = all[row].slot();
  return slots;
}

Array RowCache::renew(const Array& rows) {
  Home* const all = homes();
  auto* const ids = ids_.first(height_ + rows.size()).data<int64_t>();
  const IdRecord* const records = table_.members->records().data<IdRecord>();
  for (const int64_t row : integers_of(rows)) {
    forget(all[row]);
    if (free_slots_.empty()) free_slots_.push_back(static_cast<uint32_t>(height_++));
    all[row] = Home::in_memory(free_slots_.back(), 0, calls_ - 1);
    ids[free_slots_.back()] = records[row].id;
    free_slots_.pop_back();
  }
  return slots_of(rows);
}

void RowCache::forget(Home& home) {
  if (home.is_on_disk()) log_.release(home.address());
  if (home.is_in_memory()) free_slots_.push_back(static_cast<uint32_t>(home.slot()));
  home = {};
}

void RowCache::remove(const Array& rows) {
  Home* const all = homes();
  for (const int64_t row : integers_of(rows)) forget(all[row]);
}

Columns RowCache::read(const Array& rows, const std::vector<std::string>& names) {
  const Array slots = slots_of(rows);
  Columns out;
  for (const std::string& name : names) out[name] = table_.take(table_.memory(name), slots);
  const Home* const all = homes();
  std::vector<int64_t> lines;
  std::vector<int64_t> addresses;
  for (int64_t i = 0; i < rows.size(); ++i) {
    if (const Home home = all[rows.data<int64_t>()[i]]; home.is_on_disk()) {
      lines.push_back(i);
      addresses.push_back(home.address());
    }
  }
  log_.read(addresses, [&](std::span<const int64_t> positions, Columns records) {
    records = completed(std::move(records));
    const Array at = host_vector(positions);
    for (int64_t& line : integers_of(at)) line = lines.data()[line];
    for (const auto& [name, values] : out) table_.put(values, at, records.at(name));
  });
  return out;
}

Columns RowCache::completed(Columns records) const {
  const Array rows = records.at(EmbeddingTable::kRows);
  for (const auto& [name, column] : table_.columns) {
    if (records.contains(name)) continue;
    const Spec spec{{rows.shape(0), column.kind.width}, column.kind.dtype};
    table_.start(column.kind, rows, records[name] = table_.on.zeros(spec, {}));
  }
  return records;
}

void RowCache::sweep(int64_t distance, int64_t count, FunctionRef<bool(Home&)> leaves) {
  Home* const all = homes();
  const int64_t height = table_.height();
  const int64_t most = piece();
  while (distance > 0 && count > 0) {
    // A piece ends with the lap, or it could have a row twice.
    std::vector<int64_t> rows;
    int64_t row = hand_;
    for (; row < height && distance > 0 && count > 0 && std::ssize(rows) < most; ++row) {
      --distance;
      if (all[row].is_in_memory() && leaves(all[row])) {
        rows.push_back(row);
        --count;
      } else if (all[row].is_on_disk() && log_.is_old(all[row].address())) {
        rows.push_back(row);
      }
    }
    if (!rows.empty()) write_out(rows);
    hand_ = row % height;
  }
}

void RowCache::write_out(std::span<const int64_t> rows) {
  const std::vector<int64_t> addresses = log_.append(read(host_vector(rows), table_.names()));
  Home* const all = homes();
  for (size_t i = 0; i < rows.size(); ++i) {
    forget(all[rows[i]]);
    all[rows[i]] = Home::on_disk(addresses[i]);
  }
}

void RowCache::shrink_to(int64_t height) {
  if (height_ <= height) return;
  sweep(table_.height(), INT64_MAX, [&](Home& home) { return home.slot() >= height; });
  std::erase_if(free_slots_, [&](int64_t slot) { return slot >= height; });
  free_slots_.shrink_to_fit();
  height_ = height;
  ids_.trim(height);
  table_.rows.trim(height);
  for (auto& [name, column] : table_.columns) column.values.trim(height);
}

void RowCache::make_room_for_column(int64_t bytes) { shrink_to(slot_limit(bytes)); }

}  // namespace umiak::tables
