#include "umiak/tables/marks.h"

#include "umiak/tables/contents.h"

namespace umiak {
namespace {

using Part = EmbeddingTable::Part;

/// A GPU's records come to the host this many at a time.
constexpr int64_t kBlock = int64_t{1} << 20;

void hand_over_flags(TableContents& table, Part part,
                     const std::vector<std::shared_ptr<TableMark>>& earlier) {
  const Array records = table.roster(part).records();
  const auto which = static_cast<size_t>(part);
  for (const auto& mark : earlier) mark->changed[which].resize(records.shape(0));
  for (int64_t first = 0; first < records.shape(0); first += kBlock) {
    const Array block = records.slice(0, first, std::min(kBlock, records.shape(0) - first));
    const Array near = to_place(block, {});
    for (int64_t i = 0; i < near.shape(0); ++i) {
      Usage& usage = near.data<IdRecord>()[i].usage;
      if (!usage.has(Usage::kChanged)) continue;
      for (const auto& mark : earlier) mark->changed[which][first + i] = true;
      usage.bits &= ~(Usage::kChanged | Usage::kNew);
    }
    if (table.place.is_gpu()) table.on.copy(to_place(near, table.place), block);
  }
}

}  // namespace

bool TableMark::has_changed(Part part, int64_t row, Usage usage) const {
  const std::vector<bool>& rows = changed[static_cast<size_t>(part)];
  return usage.has(Usage::kChanged) || (part == Part::Rows && have_all_rows_changed) ||
         (row < std::ssize(rows) && rows[row]);
}

std::shared_ptr<TableMark> Marks::add(TableContents& table) {
  collect_forgotten(table);
  for (const Part part : {Part::Rows, Part::Candidates}) hand_over_flags(table, part, living());
  std::erase_if(marks_, [](const auto& mark) { return mark.expired(); });
  auto mark = std::make_shared<TableMark>();
  marks_.push_back(mark);
  return mark;
}

bool Marks::has_any() const {
  return !std::ranges::all_of(marks_, [](const auto& mark) { return mark.expired(); });
}

bool Marks::has(const TableMark& mark) const {
  return std::ranges::any_of(living(), [&](const auto& own) { return own.get() == &mark; });
}

void Marks::note_all_changed() {
  for (const auto& mark : living()) mark->have_all_rows_changed = true;
}

void Marks::collect_forgotten(TableContents& table) {
  for (const Part part : {Part::Rows, Part::Candidates}) {
    const std::vector<int64_t> ids = table.roster(part).take_forgotten();
    for (const auto& mark : living()) {
      mark->forgotten.insert(mark->forgotten.end(), ids.begin(), ids.end());
    }
  }
  // One that is never renewed would grow for ever, and the whole table is by now the smaller.
  const int64_t most = table.height() + table.candidates->height() + kBlock;
  for (const auto& mark : living()) {
    if (std::ssize(mark->forgotten) <= most) continue;
    *mark = {};
    std::erase_if(marks_, [&](const auto& own) { return own.lock() == mark; });
  }
}

std::vector<std::shared_ptr<TableMark>> Marks::living() const {
  std::vector<std::shared_ptr<TableMark>> found;
  for (const auto& mark : marks_) {
    if (auto alive = mark.lock()) found.push_back(std::move(alive));
  }
  return found;
}

}  // namespace umiak
