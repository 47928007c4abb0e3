#include "umiak/tables/contents.h"

#include "umiak/core/snapshot.h"

namespace umiak {

using Part = EmbeddingTable::Part;

TableContents::TableContents(TableSettings given, Place wanted)
    : settings(std::move(given)),
      place(wanted.is_gpu() && settings.directory.empty() ? wanted : Place{}),
      on(backend_for(place)),
      kernels(table_kernels(place)),
      rows(new_array(settings.width, settings.dtype)) {
  const Array row_zero = backend_for({}).zeros({{1, 2}, DType::Int64}, {});
  members = kernels.make_roster(roster_settings(Part::Rows), row_zero);
  candidates = kernels.make_roster(roster_settings(Part::Candidates), row_zero);
  if (!settings.directory.empty()) cache = std::make_unique<tables::RowCache>(*this);
}

RosterSettings TableContents::roster_settings(Part part) const {
  if (part == Part::Rows) return {settings.capacity, settings.eviction, true};
  return {settings.max_candidates, Eviction::Age, false};
}

GrowingArray TableContents::new_array(int64_t width, DType dtype) const {
  const int64_t most = roster_settings(Part::Rows).most_rows() + 1;
  // A RowCache has one slot of its own.
  GrowingArray array(on, {{most + 1, width}, dtype}, place);
  // Growth on a GPU is a copy, for which a table that has planned its memory leaves no room.
  array.reserve(place.is_gpu() && settings.capacity ? most : 1);
  return array;
}

void TableContents::add_column(const std::string& name, const StateColumn& kind) {
  kTableCheck.value(
      is_floating(kind.dtype) && kind.width > 0 && (kind.first || kind.width == settings.width),
      "cannot keep state of ", kind.dtype, "[", kind.width, "] for each row");
  if (cache) cache->make_room_for_column(kind.width * item_size(kind.dtype));
  GrowingArray values = new_array(kind.width, kind.dtype);
  start(kind, rows.first(slot_count()), values.first(slot_count()));
  const bool is_new = columns.insert_or_assign(name, Column{kind, std::move(values)}).second;
  if (cache && !is_new) cache->drop_column(name);
}

void TableContents::start(const StateColumn& kind, const Array& own_rows,
                          const Array& zeros) const {
  if (!kind.first) {
    on.copy(own_rows, zeros);
  } else if (*kind.first != 0) {
    on.fill(*kind.first, zeros);
  }
}

TableContents::Column& TableContents::column(const std::string& name) {
  const auto found = columns.find(name);
  kTableCheck.value(found != columns.end(), "has no state named '", name, "'");
  return found->second;
}

std::vector<std::string> TableContents::names() const {
  std::vector<std::string> all{EmbeddingTable::kRows};
  for (const auto& [name, own] : columns) all.push_back(name);
  return all;
}

Array TableContents::memory(const std::string& name) {
  return (name == EmbeddingTable::kRows ? rows : column(name).values).first(slot_count());
}

void TableContents::reserve(int64_t slots) {
  prepare_write();
  for (auto& [name, own] : columns) own.values.reserve(slots);
  rows.reserve(slots);
  version = rows.storage()->version();
}

std::unique_ptr<TableContents> TableContents::moved(Place to, DType dtype, const Array& values) {
  TableSettings cast = settings;
  cast.dtype = dtype;
  auto twin = std::make_unique<TableContents>(cast, to);
  marks.collect_forgotten(*this);
  twin->members =
      twin->kernels.make_roster(roster_settings(Part::Rows), to_place(members->records(), {}));
  twin->candidates = twin->kernels.make_roster(roster_settings(Part::Candidates),
                                               to_place(candidates->records(), {}));
  for (const auto& [name, own] : columns) twin->add_column(name, own.kind);
  for (int64_t first = 0, step = cache ? cache->piece() : height(); first < height();
       first += step) {
    const int64_t count = std::min(step, height() - first);
    Columns piece = read_range(first, count, names());
    if (values.has_data()) piece[EmbeddingTable::kRows] = values.slice(0, first, count);
    twin->write_range(first, piece);
  }
  twin->marks = marks;
  twin->steps = steps;
  twin->generation = generation + 1;
  twin->accept_writes();
  return twin;
}

void TableContents::add(const IdRows& batch, const Array& positions, const TableBlock& given) {
  // Memory is the one thing that may fail, so it comes before the ids have rows.
  const int64_t wanted = height() + positions.size();
  const int64_t most = roster_settings(Part::Rows).most_rows() + 1;
  kTableCheck.value(settings.capacity || wanted <= most, "a process holds at most 2^31 - 2 rows");
  reserve(cache ? slot_count() + std::min(positions.size(), most) : std::min(wanted, most));

  const IdRows fresh = members->add(batch, positions, now());
  const Array slots = cache ? cache->renew(fresh.rows) : fresh.rows;
  const Array values = rows.first(slot_count());
  if (!given.rows.has_data()) kernels.draw_rows(values, {fresh.ids, slots}, settings.first_rows);
  for (auto& [name, own] : columns) {
    if (given.state.contains(name)) continue;
    if (own.kind.first) {
      kernels.fill_rows(own.values.first(slot_count()), slots, *own.kind.first);
    } else {
      kernels.copy_rows(own.values.first(slot_count()), slots, values);
    }
  }
  if (settings.admit_after > 1 || candidates->height() > 1) candidates->remove(fresh);
}

void TableContents::clear(const Array& which) {
  if (which.size() == 0) return;
  prepare_write();
  const Array slots = slots_of(which);
  kernels.fill_rows(rows.first(slot_count()), slots, 0);
  for (auto& [name, own] : columns) {
    kernels.fill_rows(own.values.first(slot_count()), slots, own.kind.first.value_or(0));
  }
  if (cache) cache->remove(which);
}

void TableContents::notice_writes() {
  if (rows.storage()->version() == version) return;
  marks.note_all_changed();
  accept_writes();
}

void TableContents::accept_writes() {
  on.fill(0, rows.first(1));
  version = rows.storage()->version();
}

void TableContents::prepare_write() {
  notice_writes();
  if (!rows.storage()->has_snapshots()) return;
  Snapshot::separate(*rows.storage(), [&](const Array& kept) { return on.copy_of(kept); });
}

}  // namespace umiak
