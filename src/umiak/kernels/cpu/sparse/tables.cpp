#include "umiak/kernels/cpu/sparse/tables.h"

#include "umiak/core/element.h"
#include "umiak/core/parallel.h"

namespace umiak::cpu {
namespace {

/// The elements that are worth a thread.
constexpr int64_t kGrain = 8192;

/// Calls `write(i, row)` with the memory of each listed row, as its own type.
template <class Write>
void write_rows(const Array& column, const Array& rows, Write write) {
  const int64_t width = column.shape(1);
  visit_dtype(column.dtype(), [&]<class T>() {
    if constexpr (FloatingElement<T>) {
      parallel_for(rows.size(), grain_for(kGrain, width), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const int64_t row = rows.data<int64_t>()[i];
          if (row > 0) write(i, std::span(column.data<T>() + row * width, width));
        }
      });
    }
  });
}

void draw_rows(const Array& column, const IdRows& which, const FirstRows& how) {
  write_rows(column, which.rows, [&]<class T>(int64_t i, std::span<T> row) {
    for (size_t at = 0; at < row.size();) {
      for (const float value : how.values(which.ids.data<int64_t>()[i], at / 4)) {
        if (at < row.size()) row[at++] = convert<T>(value);
      }
    }
  });
}

void fill_rows(const Array& column, const Array& rows, double value) {
  write_rows(column, rows, [&]<class T>(int64_t /*i*/, std::span<T> row) {
    std::ranges::fill(row, convert<T>(value));
  });
}

void copy_rows(const Array& column, const Array& rows, const Array& source) {
  visit_dtype(source.dtype(), [&]<class S>() {
    if constexpr (FloatingElement<S>) {
      write_rows(column, rows, [&]<class T>(int64_t i, std::span<T> row) {
        const S* from = source.data<S>() + rows.data<int64_t>()[i] * std::ssize(row);
        std::transform(from, from + row.size(), row.begin(), convert<T, S>);
      });
    }
  });
}

}  // namespace

void install(TableKernels& table) {
  table.make_roster.function = make_roster;
  table.draw_rows.function = draw_rows;
  table.fill_rows.function = fill_rows;
  table.copy_rows.function = copy_rows;
  install_bags(table);
}

}  // namespace umiak::cpu
