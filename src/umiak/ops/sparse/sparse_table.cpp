#include "umiak/ops/sparse/sparse_table.h"

#include "umiak/core/host_vector.h"
#include "umiak/core/id_index.h"
#include "umiak/core/parallel.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/growing_array.h"

namespace umiak {
namespace {

/// Memory behind the end of an array, so that appending to it copies nothing.
class Reserve {
 public:
  /// Returns `head` and then `tail` along the first axis.
  Array append(const Array& head, const Array& tail) {
    const Backend& on = backend_for(head.place());
    const int64_t length = head.shape(0);
    const int64_t total = length + tail.shape(0);
    const bool is_own = memory_ && head.data() == used_.data() && head.is_contiguous() &&
                        head.dtype() == used_.dtype() && head.shape() == used_.shape();
    if (!is_own) {
      memory_ = std::make_unique<GrowingArray>(
          on, Spec{head.shape().replace(0, INT32_MAX), head.dtype()}, head.place());
      used_ = {};
      memory_->reserve(total + total / 2);
      on.copy(head, memory_->first(length));
    }
    used_ = memory_->first(total);
    on.copy(tail, used_.slice(0, length, tail.shape(0)));
    return used_;
  }

 private:
  std::unique_ptr<GrowingArray> memory_;
  /// As much of it as others may be looking at.
  Array used_;
};

}  // namespace

/// All that follows from the rows so far.
struct SparseTable::Growth {
  IdIndex index;
  int64_t indexed = 0;
  Reserve rows;
  Reserve values;
  // The extremes of the first `bounded` rows.
  int64_t bounded = 0;
  int64_t lowest = INT64_MAX;
  int64_t highest = INT64_MIN;
};

SparseTable::SparseTable() : rows_(host_vector({})), growth_(std::make_unique<Growth>()) {}
SparseTable::~SparseTable() = default;

void SparseTable::set_rows(const Array& rows) {
  const bool extends = rows.data() == rows_.data() && rows.size() >= rows_.size();
  if (!extends) *growth_ = {};
  rows_ = to_place(rows, {});
}

std::optional<int64_t> SparseTable::row_outside(int64_t height) {
  for (const int64_t row : integers_of(rows_).subspan(static_cast<size_t>(growth_->bounded))) {
    growth_->lowest = std::min(growth_->lowest, row);
    growth_->highest = std::max(growth_->highest, row);
  }
  growth_->bounded = rows_.size();
  if (growth_->lowest < 0) return growth_->lowest;
  if (growth_->highest >= height) return growth_->highest;
  return std::nullopt;
}

Array SparseTable::find(const Array& ids) {
  growth_->index.extend(integers_of(rows_), growth_->indexed);
  growth_->indexed = rows_.size();
  Array slots(ids.spec(), Place{});
  parallel_for(ids.size(), kProbeGrain, [&](int64_t begin, int64_t end) {
    growth_->index.find_each(
        ids.data<int64_t>(), begin, end, {rows_.data<int64_t>()},
        [out = slots.data<int64_t>()](int64_t i, int64_t slot) { out[i] = slot; });
  });
  return slots;
}

Tensor SparseTable::slots_of(const Check& check, const Tensor& ids, std::optional<int64_t> spared) {
  const Array wanted = on_host(ids.array(), DType::Int64);
  const Array slots = find(wanted);
  for (int64_t i = 0; i < slots.size(); ++i) {
    int64_t& slot = slots.data<int64_t>()[i];
    if (slot != IdIndex::kAbsent) continue;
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
    if (slots.data<int64_t>()[i] != IdIndex::kAbsent) continue;
    absent.push_back(wanted.data<int64_t>()[i]);
    their_slots.push_back(slots.data<int64_t>() + i);
  }
  if (absent.empty()) return {rows_, values, Tensor(slots)};

  // An id that comes several times gets its slot on the first.
  IdIndex among_absent;
  among_absent.extend(absent);
  std::vector<int64_t> added;
  for (size_t i = 0; i < absent.size(); ++i) {
    const auto earliest = static_cast<size_t>(among_absent.find(absent[i], {absent.data()}));
    *their_slots[i] = earliest == i ? rows_.size() + std::ssize(added) : *their_slots[earliest];
    if (earliest == i) added.push_back(absent[i]);
  }

  const Array rows = growth_->rows.append(rows_, host_vector(added));
  // The same ids, but where `set_rows` will see that the new ones extend them.
  rows_ = rows.slice(0, 0, rows_.size());
  const int64_t lacking = rows.size() - values.shape(0);
  return {rows, lacking > 0 ? growth_->values.append(values, draw(lacking).array()) : values,
          Tensor(slots)};
}

}  // namespace umiak
