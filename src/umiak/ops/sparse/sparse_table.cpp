#include "umiak/ops/sparse/sparse_table.h"

#include "umiak/core/host_vector.h"
#include "umiak/kernels/backend.h"

namespace umiak {
SparseTable::SparseTable() : rows_(host_vector({})) {}

void SparseTable::set_rows(const Array& rows) {
  const bool extends = rows.data() == rows_.data() && rows.size() >= rows_.size();
  if (!extends) *this = {};
  rows_ = to_place(rows, {});
}

std::optional<int64_t> SparseTable::row_outside(int64_t height) {
  for (const int64_t row : integers_of(rows_).subspan(static_cast<size_t>(bounded_))) {
    lowest_ = std::min(lowest_, row);
    highest_ = std::max(highest_, row);
  }
  bounded_ = rows_.size();
  if (lowest_ < 0) return lowest_;
  if (highest_ >= height) return highest_;
  return std::nullopt;
}

Array SparseTable::find(const Array& ids) {
  index_.extend(integers_of(rows_));
  Array slots(ids.spec(), Place{});
  index_.find(integers_of(ids), slots.data<int64_t>());
  return slots;
}

Tensor SparseTable::slots_of(const Check& check, const Tensor& ids, std::optional<int64_t> spared) {
  const Array wanted = on_host(ids.array(), DType::Int64);
  const Array slots = find(wanted);
  for (int64_t i = 0; i < slots.size(); ++i) {
    int64_t& slot = slots.data<int64_t>()[i];
    if (slot != RowIndex::kAbsent) continue;
    const int64_t id = wanted.data<int64_t>()[i];
    check.value(id == spared, "id ", id, " at position ", i, " is not among the table's rows");
    slot = 0;
  }
  return Tensor(slots);
}

SparseTable::Admitted SparseTable::admit(const Tensor& ids, const Array& values,
                                         FunctionRef<Tensor(int64_t)> draw) {
  const Array wanted = on_host(ids.array(), DType::Int64);
  const Array slots = find(wanted);
  std::vector<int64_t> absent;
  std::vector<int64_t*> their_slots;
  for (int64_t i = 0; i < slots.size(); ++i) {
    if (slots.data<int64_t>()[i] != RowIndex::kAbsent) continue;
    absent.push_back(wanted.data<int64_t>()[i]);
    their_slots.push_back(slots.data<int64_t>() + i);
  }
  if (absent.empty()) return {rows_, values, Tensor(slots)};

  // An id that comes several times gets its slot on the first.
  RowIndex among_absent;
  among_absent.extend(absent);
  std::vector<int64_t> first(absent.size());
  among_absent.find(absent, first.data());
  std::vector<int64_t> added;
  for (size_t i = 0; i < absent.size(); ++i) {
    const auto earliest = static_cast<size_t>(first[i]);
    *their_slots[i] = earliest == i ? rows_.size() + std::ssize(added) : *their_slots[earliest];
    if (earliest == i) added.push_back(absent[i]);
  }

  const Array rows = row_reserve_.append(rows_, host_vector(added));
  // The same ids, but where `set_rows` will see that the new ones extend them.
  rows_ = rows.slice(0, 0, rows_.size());
  const int64_t lacking = rows.size() - values.shape(0);
  return {rows, lacking > 0 ? value_reserve_.append(values, draw(lacking).array()) : values,
          Tensor(slots)};
}

Array SparseTable::Reserve::append(const Array& head, const Array& tail) {
  const Backend& on = backend_for(head.place());
  const int64_t length = head.shape(0);
  const int64_t total = length + tail.shape(0);
  const bool is_own = buffer_.has_data() && head.data() == buffer_.data() && head.is_contiguous() &&
                      head.dtype() == buffer_.dtype() &&
                      head.shape() == buffer_.shape().replace(0, used_);
  if (!is_own || total > buffer_.shape(0)) {
    const Array larger({head.shape().replace(0, total + total / 2), head.dtype()}, head.place());
    on.copy(head, larger.slice(0, 0, length));
    buffer_ = larger;
  }
  on.copy(tail, buffer_.slice(0, length, tail.shape(0)));
  used_ = total;
  return buffer_.slice(0, 0, total);
}

}  // namespace umiak
