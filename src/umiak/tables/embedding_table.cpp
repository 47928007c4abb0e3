// The table in training. `blocks.cpp` has the ways in and out.

#include "umiak/tables/embedding_table.h"

#include <atomic>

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
  Array rows = contents_->members->find(ids, std::nullopt);
  contents_->rows.read_ahead(rows);
  return rows;
}

Array EmbeddingTable::touch(const Array& ids) {
  const auto lock = table_lock(mutex_);
  return contents_->members->find(ids, contents_->now());
}

Array EmbeddingTable::admit(const Array& ids, const Array& counts) {
  const auto lock = table_lock(mutex_);
  TableContents& table = *contents_;
  const IdRows batch{ids, table.members->find(ids, table.now())};
  table.rows.read_ahead(batch.rows);
  for (const auto& [name, column] : table.columns) column.values.read_ahead(batch.rows);
  Array due = table.members->unknown(batch, notice_of(table));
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
  return contents_->rows.first(contents_->height());
}

Array EmbeddingTable::row_ids() {
  const auto lock = table_lock(mutex_);
  return contents_->members->records().select(1, 0);
}

void EmbeddingTable::set_rows(const Array& rows) {
  const auto lock = table_lock(mutex_);
  const Shape shape{contents_->height(), contents_->settings.width};
  kTableCheck.value(rows.shape() == shape && is_floating(rows.dtype()),
                    "its weight must be floating and of shape ", shape, ", got ", rows.dtype(),
                    rows.shape());
  contents_ = contents_->moved(rows.place(), rows);
  contents_->marks.note_all_changed();
}

void EmbeddingTable::move_to(Place place) {
  const auto lock = table_lock(mutex_);
  TableContents& table = *contents_;
  if (place.is_gpu() == table.place.is_gpu() || !table.settings.directory.empty()) return;
  table.notice_writes();
  contents_ = table.moved(place, table.rows.first(table.height()));
}

void EmbeddingTable::add_state(const std::string& name, const StateColumn& column) {
  const auto lock = table_lock(mutex_);
  if (contents_->columns.contains(name)) contents_->marks.note_all_changed();
  contents_->add_column(name, column);
}

void EmbeddingTable::drop_state(const std::string& name) {
  const auto lock = table_lock(mutex_);
  if (contents_->columns.erase(name) > 0) contents_->marks.note_all_changed();
}

std::map<std::string, StateColumn> EmbeddingTable::state_columns() const {
  const auto lock = table_lock(mutex_);
  std::map<std::string, StateColumn> kinds;
  for (const auto& [name, column] : contents_->columns) kinds.emplace(name, column.kind);
  return kinds;
}

Array EmbeddingTable::state(const std::string& name) {
  const auto lock = table_lock(mutex_);
  return contents_->column(name).values.first(contents_->height());
}

}  // namespace umiak
