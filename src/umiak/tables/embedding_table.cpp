// The table in training. `blocks.cpp` has the ways in and out.

#include "umiak/tables/embedding_table.h"

#include <atomic>

#include "umiak/core/host_vector.h"
#include "umiak/tables/contents.h"

namespace umiak {
namespace {

std::atomic<int64_t> next_serial{1};

void check(const TableSettings& settings) {
  const auto within = [](std::string_view name, std::optional<int64_t> count, int64_t most) {
    kTableCheck.value(count.value_or(1) >= 1 && count.value_or(1) <= most, name,
                      " must be an integer in [1, ", most, "], got ", count.value_or(1));
  };
  kTableCheck.type(is_floating(settings.dtype), "needs a floating dtype, got ", settings.dtype);
  within("embedding_dim", settings.width, INT32_MAX);
  within("admit_after", settings.admit_after, Usage::kMostCount);
  within("max_age", settings.max_age, INT32_MAX);
  within("capacity", settings.capacity, RosterSettings::kMostRows);
  within("max_candidates", settings.max_candidates, RosterSettings::kMostRows);
  within("cache_bytes", settings.cache_bytes, INT64_MAX);
  kTableCheck.value(settings.admit_probability > 0 && settings.admit_probability <= 1,
                    "admit_probability must be in (0, 1], got ", settings.admit_probability);
}

Notice notice_of(const TableContents& table) {
  const TableSettings& settings = table.settings;
  return {settings.padding_id.has_value(), settings.padding_id.value_or(0),
          settings.admit_probability, mix_id(table.steps + 1) + settings.first_rows.seed};
}

}  // namespace

EmbeddingTable::EmbeddingTable(TableSettings settings, Place place) : serial_(next_serial++) {
  check(settings);
  contents_ = std::make_unique<TableContents>(std::move(settings), place);
}

EmbeddingTable::~EmbeddingTable() = default;

TableSettings EmbeddingTable::settings() const {
  const auto lock = table_lock(mutex_);
  return contents_->settings;
}

Place EmbeddingTable::place() const {
  const auto lock = table_lock(mutex_);
  return contents_->place;
}

bool EmbeddingTable::is_spilled() const {
  const auto lock = table_lock(mutex_);
  return contents_->cache != nullptr;
}

int64_t EmbeddingTable::size() const {
  const auto lock = table_lock(mutex_);
  return contents_->members->size();
}

int64_t EmbeddingTable::candidate_count() const {
  const auto lock = table_lock(mutex_);
  return contents_->candidates->size();
}

int64_t EmbeddingTable::steps() const {
  const auto lock = table_lock(mutex_);
  return contents_->steps;
}

void EmbeddingTable::set_steps(int64_t steps) {
  kTableCheck.value(steps >= 0 && steps <= UINT32_MAX, "cannot have taken ", steps, " steps");
  const auto lock = table_lock(mutex_);
  contents_->steps = steps;
  ++contents_->generation;
}

int64_t EmbeddingTable::generation() const {
  const auto lock = table_lock(mutex_);
  return contents_->generation;
}

Array EmbeddingTable::find(const Array& ids) {
  const auto lock = table_lock(mutex_);
  return contents_->members->find(ids, std::nullopt);
}

Array EmbeddingTable::touch(const Array& ids) {
  const auto lock = table_lock(mutex_);
  return contents_->members->find(ids, contents_->now());
}

Array EmbeddingTable::admit(const Array& ids, const Array& counts) {
  const auto lock = table_lock(mutex_);
  TableContents& table = *contents_;
  const IdRows batch{ids, table.members->find(ids, table.now())};
  Array due = table.members->unknown(batch, notice_of(table));
  // The disk may fail, so it comes before any sighting counts.
  if (due.size() > 0) table.fetch(batch.rows, due.size());
  if (due.size() > 0 && table.settings.admit_after > 1) {
    // All sightings count before any id is admitted, so their order does not matter.
    const Array slots(batch.rows.spec(), table.place);
    table.candidates->add({ids, slots}, due, table.now());
    due = table.candidates->count(slots, due, counts, table.settings.admit_after);
  }
  if (due.size() > 0) table.add(batch, due);
  return batch.rows;
}

void EmbeddingTable::end_step(const Array& rows) {
  const auto lock = table_lock(mutex_);
  TableContents& table = *contents_;
  kTableCheck.value(table.steps < UINT32_MAX, "counts at most 2^32 - 1 steps");
  table.accept_writes();
  if (!rows.has_data()) {
    table.marks.note_all_changed();
  } else if (table.marks.has_any()) {
    table.members->note_changes(to_place(rows, table.place));
  }
  ++table.steps;
  ++table.generation;

  // A search for old ids reads every record, so there are only eight in each `max_age`.
  const std::optional<int64_t> age = table.settings.max_age;
  if (!age || table.steps <= *age || table.steps % std::max<int64_t>(*age / 8, 1) != 0) return;
  const auto before = static_cast<uint32_t>(table.steps - *age);
  table.clear(table.members->expire(before));
  table.candidates->expire(before);
}

Array EmbeddingTable::rows() {
  const auto lock = table_lock(mutex_);
  contents_->notice_writes();
  const Array memory = contents_->memory(kRows);
  if (!contents_->cache) return memory;
  const Array zero = contents_->on.zeros({{1, 1}, memory.dtype()}, {});
  return zero.broadcast_to({contents_->height(), memory.shape(1)});
}

void EmbeddingTable::with_rows(const Array& rows,
                               FunctionRef<void(const Array&, const Array&)> read) {
  auto lock = table_lock(mutex_);
  TableContents& table = *contents_;
  table.notice_writes();
  const Array slots = table.cache ? table.cache->look_up(rows) : rows;
  const Array values = table.memory(kRows);
  if (!table.cache) lock.unlock();
  read(values, slots);
}

void EmbeddingTable::set_rows(const Array& rows) {
  const auto lock = table_lock(mutex_);
  const Shape shape{contents_->height(), contents_->settings.width};
  kTableCheck.value(rows.shape() == shape && is_floating(rows.dtype()),
                    "its weight must be floating and of shape ", shape, ", got ", rows.dtype(),
                    rows.shape());
  if (contents_->cache && rows.dtype() == contents_->settings.dtype) {
    // It is a write to the weight, which in memory leaves the rosters as they are.
    contents_->write_range(0, {{kRows, rows}});
    contents_->accept_writes();
  } else {
    contents_ = contents_->moved(rows.place(), rows.dtype(), rows);
  }
  contents_->marks.note_all_changed();
}

void EmbeddingTable::move_to(Place place) {
  const auto lock = table_lock(mutex_);
  TableContents& table = *contents_;
  if (place.is_gpu() == table.place.is_gpu() || table.cache) return;
  table.notice_writes();
  contents_ = table.moved(place, table.settings.dtype);
}

void EmbeddingTable::cast(DType dtype) {
  const auto lock = table_lock(mutex_);
  kTableCheck.type(is_floating(dtype), "needs a floating dtype, got ", dtype);
  contents_ = contents_->moved(contents_->place, dtype);
  contents_->marks.note_all_changed();
}

Array EmbeddingTable::hold(const Array& rows) {
  const auto lock = table_lock(mutex_);
  for (const int64_t row : integers_of(rows))
    kTableCheck.index(row >= 0 && row < contents_->height(), "has no row ", row);
  Array slots = contents_->fetch(rows);
  mutex_.lock();
  return slots;
}

void EmbeddingTable::release() { mutex_.unlock(); }

Array EmbeddingTable::memory(const std::string& name) {
  const auto lock = table_lock(mutex_);
  return contents_->memory(name);
}

Array EmbeddingTable::slot_ids() {
  const auto lock = table_lock(mutex_);
  return contents_->cache ? contents_->cache->ids() : contents_->members->records().select(1, 0);
}

int64_t EmbeddingTable::misses() const {
  const auto lock = table_lock(mutex_);
  return contents_->cache ? contents_->cache->misses() : 0;
}

void EmbeddingTable::add_state(const std::string& name, const StateColumn& column) {
  const auto lock = table_lock(mutex_);
  if (contents_->columns.contains(name)) contents_->marks.note_all_changed();
  contents_->add_column(name, column);
}

void EmbeddingTable::drop_state(const std::string& name) {
  const auto lock = table_lock(mutex_);
  if (contents_->columns.erase(name) == 0) return;
  contents_->marks.note_all_changed();
  if (contents_->cache) contents_->cache->drop_column(name);
}

std::map<std::string, StateColumn> EmbeddingTable::state_columns() const {
  const auto lock = table_lock(mutex_);
  std::map<std::string, StateColumn> kinds;
  for (const auto& [name, column] : contents_->columns) kinds.emplace(name, column.kind);
  return kinds;
}

Array EmbeddingTable::column(const std::string& name, int64_t first, int64_t count) {
  const auto lock = table_lock(mutex_);
  const int64_t height = contents_->height();
  kTableCheck.value(first >= 0 && first <= height && count >= 0, "cannot read ", count,
                    " rows from ", first);
  return contents_->read_range(first, std::min(count, height - first), {name}).at(name);
}

void EmbeddingTable::set_state(const std::string& name, int64_t first, const Array& values) {
  const auto lock = table_lock(mutex_);
  TableContents& table = *contents_;
  kTableCheck.value(values.rank() == 2 && values.shape(1) == table.column(name).kind.width &&
                        first >= 0 && first <= table.height() - values.shape(0),
                    "cannot write state of shape ", values.shape(), " from row ", first);
  table.write_range(first, {{name, values}});
}

}  // namespace umiak
