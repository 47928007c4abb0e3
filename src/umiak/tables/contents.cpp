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
}

RosterSettings TableContents::roster_settings(Part part) const {
  if (part == Part::Rows) return {settings.capacity, settings.eviction, true};
  return {settings.max_candidates, Eviction::Age, false};
}

GrowingArray TableContents::new_array(int64_t width, DType dtype) const {
  const int64_t most = roster_settings(Part::Rows).most_rows() + 1;
  GrowingArray array(on, {{most, width}, dtype}, place, settings.directory);
  // Growth on a GPU is a copy, for which a table that has planned its memory leaves no room.
  array.reserve(place.is_gpu() && settings.capacity ? most : 1);
  return array;
}

void TableContents::add_column(const std::string& name, const StateColumn& kind) {
  kTableCheck.value(
      is_floating(kind.dtype) && kind.width > 0 && (kind.first || kind.width == settings.width),
      "cannot keep state of ", kind.dtype, "[", kind.width, "] for each row");
  GrowingArray values = new_array(kind.width, kind.dtype);
  const Array all = values.first(height());
  if (!kind.first) {
    on.copy(rows.first(height()), all);
  } else if (*kind.first != 0) {
    on.fill(*kind.first, all);
  }
  columns.insert_or_assign(name, Column{kind, std::move(values)});
}

TableContents::Column& TableContents::column(const std::string& name) {
  const auto found = columns.find(name);
  kTableCheck.value(found != columns.end(), "has no state named '", name, "'");
  return found->second;
}

std::unique_ptr<TableContents> TableContents::moved(Place to, const Array& values) {
  TableSettings cast = settings;
  cast.dtype = values.dtype();
  auto twin = std::make_unique<TableContents>(cast, to);
  const auto copy = [&](const Array& from, GrowingArray& into) {
    twin->on.copy(to_place(from, twin->place), into.first(height()));
  };
  marks.collect_forgotten(*this);
  twin->members =
      twin->kernels.make_roster(roster_settings(Part::Rows), to_place(members->records(), {}));
  twin->candidates = twin->kernels.make_roster(roster_settings(Part::Candidates),
                                               to_place(candidates->records(), {}));
  copy(values, twin->rows);
  for (auto& [name, own] : columns) {
    twin->add_column(name, own.kind);
    copy(own.values.first(height()), twin->column(name).values);
  }
  twin->marks = marks;
  twin->steps = steps;
  twin->generation = generation + 1;
  twin->accept_writes();
  return twin;
}

IdRows TableContents::add(const IdRows& batch, const Array& positions, const TableBlock& given) {
  // Memory is the one thing that may fail, so it comes before the ids have rows.
  const int64_t wanted = height() + positions.size();
  const int64_t most = roster_settings(Part::Rows).most_rows() + 1;
  kTableCheck.value(settings.capacity || wanted <= most, "a process holds at most 2^31 - 2 rows");
  prepare_write();
  for (auto& [name, own] : columns) own.values.reserve(std::min(wanted, most));
  rows.reserve(std::min(wanted, most));
  version = rows.storage()->version();

  IdRows fresh = members->add(batch, positions, now());
  const Array values = rows.first(height());
  if (!given.rows.has_data()) kernels.draw_rows(values, fresh, settings.first_rows);
  for (auto& [name, own] : columns) {
    if (given.state.contains(name)) continue;
    if (own.kind.first) {
      kernels.fill_rows(own.values.first(height()), fresh.rows, *own.kind.first);
    } else {
      kernels.copy_rows(own.values.first(height()), fresh.rows, values);
    }
  }
  if (settings.admit_after > 1 || candidates->height() > 1) candidates->remove(fresh);
  return fresh;
}

void TableContents::clear(const Array& which) {
  if (which.size() == 0) return;
  prepare_write();
  kernels.fill_rows(rows.first(height()), which, 0);
  for (auto& [name, own] : columns) {
    kernels.fill_rows(own.values.first(height()), which, own.kind.first.value_or(0));
  }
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
