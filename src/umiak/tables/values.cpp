// A table's rows and state by their numbers, whether they lie in its own memory or on a disk.

#include "umiak/tables/contents.h"

namespace umiak {
namespace {

Selector at(const Array& lines) { return {kTableCheck.op, 0, {&lines, 1}}; }

Array range_of(const TableContents& table, int64_t first, int64_t count) {
  Array rows({{count}, DType::Int64}, table.place);
  table.on.progression(first, 1, rows);
  return rows;
}

}  // namespace

Array TableContents::take(const Array& matrix, const Array& lines) const {
  Array out({matrix.shape().replace(0, lines.size()), matrix.dtype()}, place);
  on.gather(matrix, at(lines), out);
  return out;
}

void TableContents::put(const Array& matrix, const Array& lines, const Array& values) const {
  on.scatter(matrix, at(lines), on.contiguous(to_place(values, place), matrix.dtype()),
             Combine::Assign);
}

Columns TableContents::read(const Array& which, const std::vector<std::string>& wanted) {
  if (cache) return cache->read(which, wanted);
  Columns out;
  for (const std::string& name : wanted) out[name] = take(memory(name), which);
  return out;
}

void TableContents::write(const Array& which, const Columns& values) {
  const Array slots = fetch(which);
  for (const auto& [name, lines] : values) put(memory(name), slots, lines);
}

Columns TableContents::read_range(int64_t first, int64_t count,
                                  const std::vector<std::string>& wanted) {
  if (cache) return cache->read(range_of(*this, first, count), wanted);
  Columns out;
  for (const std::string& name : wanted) out[name] = memory(name).slice(0, first, count);
  return out;
}

void TableContents::write_range(int64_t first, const Columns& values) {
  const int64_t count = values.begin()->second.shape(0);
  if (!cache) {
    for (const auto& [name, lines] : values)
      on.copy(to_place(lines, place), memory(name).slice(0, first, count));
    return;
  }
  for (int64_t done = 0; done < count; done += cache->piece()) {
    const int64_t length = std::min(cache->piece(), count - done);
    Columns piece;
    for (const auto& [name, lines] : values) piece[name] = lines.slice(0, done, length);
    write(range_of(*this, first + done, length), piece);
  }
}

}  // namespace umiak
