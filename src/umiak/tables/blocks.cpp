// An EmbeddingTable's ids on their way in and out. All of this may wait for a GPU.

#include "umiak/core/host_vector.h"
#include "umiak/core/id_index.h"
#include "umiak/tables/contents.h"

namespace umiak {
namespace {

using Part = EmbeddingTable::Part;

/// How many ids' state passes from one table to another at a time.
constexpr int64_t kBlock = int64_t{1} << 16;

Array integers(const Array& x, int64_t count, std::string_view name) {
  kTableCheck.value(is_integer(x.dtype()) && x.shape() == Shape{count}, name, " must be ", count,
                    " integers, got ", x.dtype(), x.shape());
  return on_host(x, DType::Int64);
}

void check_values(const Array& x, int64_t count, int64_t width, std::string_view name) {
  kTableCheck.value(is_floating(x.dtype()) && x.shape() == Shape{count, width}, name,
                    " must be floating and of shape ", Shape{count, width}, ", got ", x.dtype(),
                    x.shape());
}

/// Throws if a finite value would become infinite in `dtype`.
void check_range(const Array& given, DType dtype, std::string_view name) {
  if (given.dtype() == dtype) return;
  const Backend& host = backend_for({});
  const auto infinities = [&](const Array& x) {
    const Array marks({x.shape(), DType::Bool}, Place{});
    host.unary(UnaryOp::IsInf, x.dtype(), x, marks);
    return std::count(marks.data<bool>(), marks.data<bool>() + marks.size(), true);
  };
  const Array values = to_place(given, {});
  kTableCheck.value(infinities(host.copy_of(values, dtype)) == infinities(values),
                    "a number among ", name, " does not fit ", dtype);
}

Usage usage_of(int64_t id, int64_t count, int64_t seen) {
  kTableCheck.value(count >= 0 && seen >= 0 && seen <= UINT32_MAX, "id ", id, " cannot have ",
                    count, " sightings and time ", seen);
  return Usage::first(static_cast<uint32_t>(seen), 0).with_count(count);
}

void require_distinct(std::span<const int64_t> ids) {
  IdIndex index;
  index.extend(ids);
  for (int64_t i = 0; index.size() < std::ssize(ids); ++i) {
    const int64_t id = ids.data()[i];
    kTableCheck.value(index.find(id, {ids.data()}) == i, "id ", id, " is stored twice");
  }
}

void require_room(const TableContents& table, Part part, int64_t size) {
  const int64_t most = table.roster_settings(part).most_rows();
  kTableCheck.value(size <= most, size, " ids do not fit its ",
                    part == Part::Rows ? "capacity" : "max_candidates", " of ", most);
}

/// The usage that a block gives its ids, if it gives any.
std::vector<Usage> usages_in(const TableBlock& block, const Array& ids) {
  if (!block.sightings.has_data() && !block.seen.has_data()) return {};
  const Array counts = integers(block.sightings, ids.size(), "sightings");
  const Array seen = integers(block.seen, ids.size(), "times");
  std::vector<Usage> usages;
  for (int64_t i = 0; i < ids.size(); ++i) {
    usages.push_back(
        usage_of(ids.data<int64_t>()[i], counts.data<int64_t>()[i], seen.data<int64_t>()[i]));
  }
  return usages;
}

void set_usages(TableContents& table, Roster& roster, const Array& rows,
                const std::vector<Usage>& usages) {
  const Array records = to_place(table.take(roster.records(), rows), {});
  for (size_t i = 0; i < usages.size(); ++i) {
    Usage& usage = records.data<IdRecord>()[i].usage;
    usage = {usages[i].seen, usage.with_count(usages[i].count()).bits};
  }
  table.put(roster.records(), rows, records);
}

/// Gives `to` the columns that only `from` has, and each id the values that it has there.
void carry_columns(TableContents& from, TableContents& to) {
  std::vector<std::string> names;
  for (const auto& [name, column] : from.columns) {
    if (to.columns.contains(name)) continue;
    to.add_column(name, column.kind);
    names.push_back(name);
  }
  if (names.empty()) return;
  for (int64_t first = 0; first < to.height(); first += kBlock) {
    const int64_t count = std::min(kBlock, to.height() - first);
    const Array records = to.members->records().slice(0, first, count);
    const Array ids = to_place(to.on.copy_of(records.select(1, 0)), from.place);
    const Array old_rows = to_place(from.members->find(ids, std::nullopt), {});
    const Array near = to_place(records, {});
    std::vector<int64_t> sources;
    std::vector<int64_t> targets;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = old_rows.data<int64_t>()[i];
      if (row == 0 || !near.data<IdRecord>()[i].usage.has(Usage::kLive)) continue;
      sources.push_back(row);
      targets.push_back(first + i);
    }
    to.write(to_place(host_vector(targets), to.place),
             from.read(to_place(host_vector(sources), from.place), names));
  }
}

}  // namespace

int64_t EmbeddingTable::extent(Part part) const {
  const auto lock = table_lock(mutex_);
  return contents_->roster(part).height();
}

TableBlock EmbeddingTable::read(Part part, int64_t first, int64_t count,
                                const std::vector<std::string>& state, const TableFilter& filter) {
  const TableMark* since = filter.since;
  const auto lock = table_lock(mutex_);
  TableContents& table = *contents_;
  kTableCheck.value(first >= 0 && count >= 0, "cannot read ", count, " positions from ", first);
  kTableCheck.value(since == nullptr || table.marks.has(*since),
                    "has been replaced since the mark");
  table.notice_writes();
  const Array all = table.roster(part).records();
  first = std::min(first, all.shape(0));
  const Array near = to_place(all.slice(0, first, std::min(count, all.shape(0) - first)), {});
  const IdRecord* records = near.data<IdRecord>();
  const bool is_masked = part == Part::Rows && !filter.rows.empty();
  kTableCheck.value(!is_masked || std::ssize(filter.rows) == all.shape(0),
                    "needs to know of each row whether it is wanted");
  std::vector<int64_t> rows;
  for (int64_t i = 0; i < near.shape(0); ++i) {
    if (is_masked && !filter.rows.data()[first + i]) continue;
    const Usage usage = records[i].usage;
    if (usage.has(Usage::kLive) && (since == nullptr || since->has_changed(part, first + i, usage)))
      rows.push_back(first + i);
  }
  const auto field = [&](auto of) {
    Array out({{std::ssize(rows)}, DType::Int64}, Place{});
    std::ranges::transform(rows, out.data<int64_t>(),
                           [&](int64_t row) { return of(records[row - first]); });
    return out;
  };
  TableBlock block{field([](const IdRecord& record) { return record.id; }),
                   field([](const IdRecord& record) { return record.usage.count(); }),
                   field([](const IdRecord& record) { return record.usage.seen; })};
  if (part == Part::Candidates) return block;
  std::vector<std::string> names = state;
  names.emplace_back(kRows);
  for (const auto& [name, values] : table.read(to_place(host_vector(rows), table.place), names))
    (name == kRows ? block.rows : block.state[name]) = to_place(values, {});
  return block;
}

void EmbeddingTable::expect(int64_t count) {
  const auto lock = table_lock(mutex_);
  TableContents& table = *contents_;
  const int64_t height = table.height();
  count = std::min(count, table.roster_settings(Part::Rows).most_rows() + 1 - height);
  if (count <= 0) return;
  table.prepare_write();
  table.members->expect(count);
  if (table.cache) return;
  table.rows.populate(height, height + count);
  for (auto& [name, column] : table.columns) column.values.populate(height, height + count);
  table.accept_writes();
}

void EmbeddingTable::insert(const TableBlock& block) {
  const auto lock = table_lock(mutex_);
  TableContents& table = *contents_;
  const Part part = block.rows.has_data() ? Part::Rows : Part::Candidates;
  Roster& roster = table.roster(part);
  const int64_t count = block.ids.size();
  const Array near = integers(block.ids, count, "ids");
  const std::span<const int64_t> listed = integers_of(near);
  require_distinct(listed);
  kTableCheck.value(std::ranges::find(listed, table.settings.padding_id) == listed.end(),
                    "the padding id cannot have a row");
  if (part == Part::Rows) {
    check_values(block.rows, count, table.settings.width, "the rows");
    check_range(block.rows, table.settings.dtype, "the rows");
  }
  for (const auto& [name, values] : block.state) {
    kTableCheck.value(part == Part::Rows, "a candidate has no state");
    check_values(values, count, table.column(name).kind.width, name);
    check_range(values, table.column(name).kind.dtype, name);
  }
  const std::vector<Usage> usages = usages_in(block, near);
  if (count == 0) return;

  const Array ids = to_place(near, table.place);
  const IdRows batch{ids, roster.find(ids, std::nullopt)};
  const Array known = to_place(batch.rows, {});
  require_room(table, part, roster.size() + std::ranges::count(integers_of(known), 0));
  const Array every(ids.spec(), table.place);
  table.on.progression(0, 1, every);
  if (part == Part::Candidates) {
    const Array rows = to_place(table.members->find(ids, std::nullopt), {});
    kTableCheck.value(std::ranges::count(integers_of(rows), 0) == count,
                      "an id that has a row cannot be a candidate");
    roster.add(batch, every, table.now());
  } else {
    table.fetch(batch.rows, count);
    table.add(batch, every, block);
    const Array slots = table.slots_of(batch.rows);
    const Array values = table.memory(kRows);
    table.put(values, slots, block.rows);
    for (const auto& [name, column] : table.columns) {
      if (const auto given = block.state.find(name); given != block.state.end()) {
        table.put(table.memory(name), slots, given->second);
      } else if (!column.kind.first) {
        table.kernels.copy_rows(table.memory(name), slots, values);
      }
    }
  }
  if (!usages.empty()) set_usages(table, roster, batch.rows, usages);
}

int64_t EmbeddingTable::erase(const Array& ids) {
  const auto lock = table_lock(mutex_);
  TableContents& table = *contents_;
  const Array near = integers(ids, ids.size(), "ids");
  std::vector<int64_t> distinct(near.data<int64_t>(), near.data<int64_t>() + near.size());
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  const IdRows gone{to_place(host_vector(distinct), table.place),
                    to_place(host_vector(std::vector<int64_t>(distinct.size(), 1)), table.place)};
  const int64_t before = table.members->size();
  table.clear(table.members->remove(gone));
  table.candidates->remove(gone);
  ++table.generation;
  return before - table.members->size();
}

std::shared_ptr<TableMark> EmbeddingTable::mark() {
  const auto lock = table_lock(mutex_);
  contents_->notice_writes();
  return contents_->marks.add(*contents_);
}

std::optional<Array> EmbeddingTable::erased_since(const TableMark& mark) {
  const auto lock = table_lock(mutex_);
  contents_->marks.collect_forgotten(*contents_);
  if (!contents_->marks.has(mark)) return std::nullopt;
  return host_vector(mark.forgotten);
}

Array EmbeddingTable::entries() {
  const auto lock = table_lock(mutex_);
  const TableContents& table = *contents_;
  Array out({{table.members->size() + table.candidates->size(), 4}, DType::Int64}, Place{});
  auto* next = out.data<std::array<int64_t, 4>>();
  for (const Part part : {Part::Rows, Part::Candidates}) {
    const Array records = to_place(table.roster(part).records(), {});
    for (int64_t row = 1; row < records.shape(0); ++row) {
      const auto [id, usage] = records.data<IdRecord>()[row];
      if (!usage.has(Usage::kLive)) continue;
      const int64_t count = usage.count();
      *next++ = {id, part == Part::Rows ? row : -count, usage.seen, part == Part::Rows ? count : 0};
    }
  }
  return out;
}

void EmbeddingTable::restore(const Array& entries, const Array& rows) {
  const auto lock = table_lock(mutex_);
  const TableSettings& settings = contents_->settings;
  kTableCheck.value(is_integer(entries.dtype()) && entries.rank() == 2 &&
                        (entries.shape(1) == 3 || entries.shape(1) == 4) && rows.rank() == 2 &&
                        rows.shape(0) >= 1 && rows.shape(0) <= INT32_MAX,
                    "cannot have entries of shape ", entries.shape(), " and rows of ",
                    rows.shape());
  const int64_t height = rows.shape(0);
  check_values(rows, height, settings.width, "the rows");
  const Array lines = on_host(entries, DType::Int64);
  const Array ids = backend_for({}).copy_of(lines.select(1, 0));
  require_distinct(integers_of(ids));

  const Array members = backend_for({}).zeros({{height, 2}, DType::Int64}, {});
  const Array candidates = backend_for({}).zeros({{ids.size() + 1, 2}, DType::Int64}, {});
  int64_t waiting = 0;
  for (int64_t i = 0; i < ids.size(); ++i) {
    const int64_t* line = lines.data<int64_t>() + i * lines.shape(1);
    const auto [id, row, seen] = std::array{line[0], line[1], line[2]};
    const bool fits = row != 0 && row >= -INT32_MAX && row < height && id != settings.padding_id;
    kTableCheck.value(fits && (row < 0 || !members.data<IdRecord>()[row].usage.has(Usage::kLive)),
                      "id ", id, " cannot have row ", row);
    if (row < 0) {
      candidates.data<IdRecord>()[++waiting] = {id, usage_of(id, -row, seen)};
    } else {
      members.data<IdRecord>()[row] = {id, usage_of(id, lines.shape(1) > 3 ? line[3] : 1, seen)};
    }
  }
  auto table = std::make_unique<TableContents>(settings, contents_->place);
  require_room(*table, Part::Rows, ids.size() - waiting);
  require_room(*table, Part::Candidates, waiting);
  table->members = table->kernels.make_roster(table->roster_settings(Part::Rows), members);
  table->candidates = table->kernels.make_roster(table->roster_settings(Part::Candidates),
                                                 candidates.slice(0, 0, waiting + 1));
  table->write_range(0, {{kRows, rows}});
  table->clear(to_place(host_vector(spare_rows(members)), table->place));
  table->accept_writes();
  table->steps = contents_->steps;
  table->generation = contents_->generation + 1;
  contents_ = std::move(table);
}

void EmbeddingTable::replace(EmbeddingTable& other) {
  kTableCheck.value(&other != this, "cannot take its own contents");
  const bool is_first = serial_ < other.serial_;
  const auto lock = table_lock(is_first ? mutex_ : other.mutex_);
  const auto next_lock = table_lock(is_first ? other.mutex_ : mutex_);
  TableContents& next = *other.contents_;
  kTableCheck.value(next.settings.width == contents_->settings.width,
                    "cannot take rows of another width");
  carry_columns(*contents_, next);
  auto empty = std::make_unique<TableContents>(next.settings, next.place);
  next.generation = contents_->generation + 1;
  contents_ = std::exchange(other.contents_, std::move(empty));
}

}  // namespace umiak
