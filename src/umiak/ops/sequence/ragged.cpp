#include "umiak/ops/sequence/ragged.h"

#include <algorithm>
#include <numeric>

#include "umiak/core/host_vector.h"
#include "umiak/kernels/backend.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

size_t levels_of(const Tensor& x) { return x.lod() ? x.lod()->size() : 0; }

/// Replaces entries of `level` by the rows below them, and returns the LoD that those have.
Lod descend(const Tensor& x, size_t level, Positions& positions) {
  Lod lod;
  for (; level < levels_of(x); ++level) {
    const int64_t* offsets = (*x.lod())[level].data();
    Positions below;
    lod.push_back({0});
    for (const int64_t entry : positions) {
      for (int64_t i = offsets[entry]; i < offsets[entry + 1]; ++i) below.push_back(i);
      lod.back().push_back(std::ssize(below));
    }
    positions = std::move(below);
  }
  return lod;
}

}  // namespace

Positions read_integers(const Check& check, const Tensor& x) {
  check.type(is_integer(x.dtype()), "needs integers, got ", x.dtype());
  const Array array = on_host(x.array(), DType::Int64);
  return {array.data<int64_t>(), array.data<int64_t>() + array.size()};
}

Tensor integer_vector(std::span<const int64_t> integers) {
  return Tensor(to_place(host_vector(integers), default_place()));
}

const Positions& sequences_of(const Check& check, const Tensor& x) {
  check.value(levels_of(x) > 0, "needs sequences, but a tensor of shape ", x.shape(),
              " has no LoD");
  return x.lod()->back();
}

Positions lengths_from(const Positions& offsets) {
  Positions lengths(offsets.size() - 1);
  for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = offsets[i + 1] - offsets[i];
  return lengths;
}

Positions offsets_from(const Positions& lengths) {
  Positions offsets(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), offsets.begin() + 1);
  return offsets;
}

Positions owners_of(const Positions& offsets) {
  Positions owners(static_cast<size_t>(offsets.back()));
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    std::fill(owners.begin() + offsets[i], owners.begin() + offsets[i + 1], i);
  }
  return owners;
}

Tensor with_lod(Tensor x, Lod lod) {
  x.set_lod(lod.empty() ? nullptr : std::make_shared<const Lod>(std::move(lod)));
  return x;
}

Tensor take_rows(const Tensor& x, const Positions& positions, const Tensor& filler) {
  Tensor rows = x;
  if (filler.defined() && std::ranges::count(positions, -1) > 0) {
    rows = concat(Tensors{x, broadcast_view(filler, x.shape().replace(0, 1))}, 0);
  }
  return with_lod(gather(rows, integer_vector(positions)), {});
}

int64_t entry_count(const Tensor& x, size_t level) {
  if (level < levels_of(x)) return std::ssize((*x.lod())[level]) - 1;
  Check{"LoDTensor"}.value(x.rank() > 0, "a tensor of rank 0 has no rows");
  return x.shape(0);
}

Tensor take_entries(const Tensor& x, size_t level, Positions positions) {
  Lod lod = descend(x, level, positions);
  return with_lod(take_rows(x, positions), std::move(lod));
}

Tensors split_entries(const Tensor& x, const Positions& counts) {
  if (counts.empty()) return {};
  std::vector<Lod> lods;
  Positions sizes;
  int64_t start = 0;
  for (const int64_t count : counts) {
    Positions positions(static_cast<size_t>(count));
    std::iota(positions.begin(), positions.end(), std::exchange(start, start + count));
    lods.push_back(descend(x, 0, positions));
    sizes.push_back(std::ssize(positions));
  }
  Tensors parts = split(x, sizes, 0);
  for (size_t i = 0; i < parts.size(); ++i) with_lod(parts[i], std::move(lods[i]));
  return parts;
}

Tensor concat_entries(const Check& check, TensorList parts) {
  const Tensor joined = concat(parts, 0);
  Lod lod(levels_of(parts[0]), {0});
  for (const Tensor& part : parts) {
    check.value(levels_of(part) == lod.size(), "cannot join tensors with ", lod.size(), " and ",
                levels_of(part), " levels of LoD");
    for (size_t level = 0; level < lod.size(); ++level) {
      for (const int64_t length : lengths_from((*part.lod())[level])) {
        lod[level].push_back(lod[level].back() + length);
      }
    }
  }
  return with_lod(joined, std::move(lod));
}

Packing::Packing(const Positions& offsets, bool reverse)
    : order(offsets.size() - 1), unpacked(static_cast<size_t>(offsets.back())) {
  const int64_t* start = offsets.data();
  const auto length = [&](int64_t sequence) { return start[sequence + 1] - start[sequence]; };
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), length);
  for (int64_t step = 0; packed.size() < unpacked.size(); ++step) {
    sizes.push_back(0);
    for (const int64_t sequence : order) {
      if (length(sequence) <= step) break;
      const int64_t element = reverse ? start[sequence + 1] - 1 - step : start[sequence] + step;
      unpacked.data()[element] = std::ssize(packed);
      packed.push_back(element);
      ++sizes.back();
    }
  }
}

}  // namespace umiak
