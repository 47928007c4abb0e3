#include "umiak/ops/sequence/sequence.h"

#include <algorithm>

#include "umiak/dispatch/mode.h"
#include "umiak/kernels/softmax.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/rescaling.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

const Positions& only_level(const Check& check, const Tensor& x) {
  const Positions& offsets = sequences_of(check, x);
  check.value(x.lod()->size() == 1, "needs one level of LoD, got ", x.lod()->size());
  return offsets;
}

/// A number for each row, in the shape that broadcasts over rows like x's.
Tensor column(const Positions& numbers, const Tensor& x) {
  return reshape(integer_vector(numbers),
                 Shape::filled(x.rank(), 1).replace(0, std::ssize(numbers)));
}

/// Combines the rows that have one owner.
Tensor fold_rows(const Tensor& rows, const Tensor& owners, int64_t count, Combine combine) {
  const Addressing how{.op = "sequence_pool"};
  const Shape shape = rows.shape().replace(0, count);
  if (combine == Combine::Add) return sum_at(how, shape, Tensors{owners}, rows);
  const Tensor start = clone(broadcast_view(neutral_for(combine, rows.dtype()), shape));
  return scatter_at(how, start, Tensors{owners}, rows, combine, Write::InPlace);
}

Tensor first_maxima(const Tensor& x, const Tensor& owners, int64_t count) {
  const Tensor values = x.detach();
  Tensor largest = fold_rows(values, owners, count, Combine::Max);
  if (!grad_enabled() || !x.needs_gradient() || x.size() == 0) return largest;
  const Tensor rows = reshape(arange(0, x.shape(0), 1, DType::Int32),
                              Shape::filled(x.rank(), 1).replace(0, x.shape(0)));
  const Tensor wins = logical_or(equal(values, gather(largest, owners)), isnan(values));
  const Tensor firsts = fold_rows(where(wins, rows, INT32_MAX), owners, count, Combine::Min);
  return take_along_axis(x, minimum(firsts, x.shape(0) - 1), 0);
}

Tensor pooled_rows(const Tensor& x, const Positions& offsets, SequencePool pool, double empty) {
  const Positions lengths = lengths_from(offsets);
  if (pool == SequencePool::First || pool == SequencePool::Last) {
    Positions rows(lengths.size(), -1);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (lengths[i] > 0) rows[i] = pool == SequencePool::First ? offsets[i] : offsets[i + 1] - 1;
    }
    return take_rows(x, rows, full({{}, x.dtype()}, empty));
  }
  const Tensor owners = integer_vector(owners_of(offsets));
  const int64_t count = std::ssize(lengths);
  Tensor out;
  if (pool == SequencePool::Max) {
    out = first_maxima(x, owners, count);
  } else if (pool == SequencePool::Sum) {
    out = fold_rows(x, owners, count, Combine::Add);
  } else {
    out = fold_rows(cast(x, compute_dtype(x.dtype())), owners, count, Combine::Add);
    if (has_overflowed(out)) out = fold_rows(cast(x, DType::Float64), owners, count, Combine::Add);
    const Tensor terms = cast(maximum(column(lengths, x), 1), out.dtype());
    out = cast(out / (pool == SequencePool::Sqrt ? sqrt(terms) : terms), x.dtype());
  }
  if (std::ranges::count(lengths, 0) == 0) return out;
  return masked_fill(out, equal(column(lengths, x), 0), empty);
}

}  // namespace

Tensor sequence_pool(const Tensor& x, SequencePool pool, double empty) {
  const Positions& offsets = sequences_of({"sequence_pool"}, x);
  return with_lod(pooled_rows(x, offsets, pool, empty), Lod(x.lod()->begin(), x.lod()->end() - 1));
}

Tensor sequence_softmax(const Tensor& x) {
  const Check check{"sequence_softmax"};
  const Positions& offsets = sequences_of(check, x);
  check.value(x.size() == x.shape(0), "needs one element a row, got shape ", x.shape());
  const Tensor owners = integer_vector(owners_of(offsets));
  const auto spread = [&](const Tensor& rows, Combine combine) {
    return gather(fold_rows(rows, owners, std::ssize(offsets) - 1, combine), owners);
  };
  const Tensor logits = widen(check, x);
  const Tensor values = logits.detach();
  const Tensor shifted = values - spread(values, Combine::Max);
  // The floor of `softmax`, which changes the value and not the slope.
  const double floor = logits.dtype() == DType::Float32 ? -kWidestGap<float> : -kWidestGap<double>;
  const Tensor masked = equal(values, -std::numeric_limits<double>::infinity());
  const Tensor powers = exp(maximum(shifted, floor) + where(masked, 0, logits - values));
  return with_lod(cast(powers / spread(powers, Combine::Add), x.dtype()), *x.lod());
}

Tensor sequence_reverse(const Tensor& x) {
  const Positions& offsets = sequences_of({"sequence_reverse"}, x);
  Positions rows;
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    for (int64_t row = offsets[i + 1]; row > offsets[i];) rows.push_back(--row);
  }
  return with_lod(take_rows(x, rows), *x.lod());
}

Tensor sequence_reshape(const Tensor& x, int64_t width) {
  const Check check{"sequence_reshape"};
  Positions offsets = only_level(check, x);
  check.value(x.rank() == 2 && width > 0, "cannot give shape ", x.shape(), " a width of ", width);
  for (int64_t& offset : offsets) {
    check.value(offset * x.shape(1) % width == 0, "the sequence that ends at row ", offset,
                " does not fill rows of width ", width);
    offset = offset * x.shape(1) / width;
  }
  return with_lod(reshape(x, {offsets.back(), width}), {offsets});
}

Tensor sequence_windows(const Tensor& x, int64_t start, int64_t length, const Scalar& filler) {
  const Check check{"sequence_windows"};
  const Positions& offsets = sequences_of(check, x);
  check.value(length > 0 && length <= 1 << 16 && start >= -(1 << 16) && start <= 1 << 16,
              "a window's length and start must be within 65,536, got ", length, " and ", start);
  Positions rows;
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    for (int64_t first = offsets[i] + start; first < offsets[i + 1] + start; ++first) {
      for (int64_t row = first; row < first + length; ++row) {
        rows.push_back(row >= offsets[i] && row < offsets[i + 1] ? row : -1);
      }
    }
  }
  const Tensor taken = take_rows(x, rows, full({{}, x.dtype()}, filler));
  return with_lod(reshape(taken, {x.shape(0), element_count(x.shape().replace(0, length))}),
                  *x.lod());
}

Tensor sequence_expand(const Tensor& x, const Positions& repeats) {
  const Check check{"sequence_expand"};
  if (x.lod()) only_level(check, x);
  check.value(entry_count(x) == std::ssize(repeats), "has ", entry_count(x),
              x.lod() ? " sequences" : " rows", " to repeat, and counts for ", repeats.size());
  return take_entries(x, 0, owners_of(offsets_from(repeats)));
}

Tensor sequence_slice(const Tensor& x, const Positions& starts, const Positions& lengths) {
  const Check check{"sequence_slice"};
  const Positions& offsets = only_level(check, x);
  check.value(starts.size() + 1 == offsets.size() && lengths.size() == starts.size(),
              "needs an offset and a length for each of ", offsets.size() - 1, " sequences");
  Positions rows;
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t size = offsets[i + 1] - offsets[i];
    check.index(starts[i] >= 0 && lengths[i] >= 0 && lengths[i] <= size - starts[i], "sequence ", i,
                " has ", size, " rows, and not ", lengths[i], " from ", starts[i]);
    for (int64_t n = 0; n < lengths[i]; ++n) rows.push_back(offsets[i] + starts[i] + n);
  }
  return with_lod(take_rows(x, rows), {offsets_from(lengths)});
}

Tensor sequence_erase(const Tensor& x, const Positions& tokens) {
  const Check check{"sequence_erase"};
  const Positions& offsets = sequences_of(check, x);
  check.value(x.size() == x.shape(0), "needs one id a row, got shape ", x.shape());
  const Positions ids = read_integers(check, x);
  Lod lod = *x.lod();
  Positions rows;
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    for (int64_t row = offsets[i]; row < offsets[i + 1]; ++row) {
      if (std::ranges::count(tokens, ids.data()[row]) == 0) rows.push_back(row);
    }
    lod.back()[i + 1] = std::ssize(rows);
  }
  return with_lod(take_rows(x, rows), std::move(lod));
}

Tensor sequence_concat(TensorList parts) {
  const Check check{"sequence_concat"};
  const size_t count = only_level(check, parts[0]).size() - 1;
  for (const Tensor& part : parts) {
    check.value(only_level(check, part).size() - 1 == count, "cannot join batches of ", count,
                " and ", entry_count(part), " sequences");
  }
  Positions rows;
  Positions offsets{0};
  for (size_t i = 0; i < count; ++i) {
    int64_t base = 0;
    for (const Tensor& part : parts) {
      const Positions& own = part.lod()->back();
      for (int64_t row = own[i]; row < own[i + 1]; ++row) rows.push_back(base + row);
      base += own.back();
    }
    offsets.push_back(std::ssize(rows));
  }
  return with_lod(take_rows(concat(parts, 0), rows), {offsets});
}

Tensor sequence_pad(const Tensor& x, const Tensor& filler, std::optional<int64_t> length) {
  const Check check{"sequence_pad"};
  const Positions& offsets = sequences_of(check, x);
  const Positions lengths = lengths_from(offsets);
  const int64_t longest = lengths.empty() ? 0 : std::ranges::max(lengths);
  const int64_t steps = length.value_or(longest);
  check.value(steps >= longest, "a sequence of ", longest, " rows does not fit in ", steps);
  check.value(filler.size() == 1 || filler.shape() == x.shape().erase(0),
              "the padding must be one element or one row, got shape ", filler.shape());
  const Shape shape = x.shape().splice(0, 1, {std::ssize(lengths), steps});
  Positions rows(static_cast<size_t>(element_count(shape.slice(0, 2))), -1);
  for (size_t i = 0; i < lengths.size(); ++i) {
    int64_t* row = rows.data() + static_cast<int64_t>(i) * steps;
    for (int64_t step = 0; step < lengths[i]; ++step) row[step] = offsets[i] + step;
  }
  const Tensor row = cast(filler.size() == 1 ? reshape(filler, {}) : filler, x.dtype());
  return with_lod(reshape(take_rows(x, rows, row.detach()), shape), {});
}

Tensor sequence_unpad(const Tensor& x, const Positions& lengths) {
  const Check check{"sequence_unpad"};
  check.value(x.rank() >= 2 && x.shape(0) == std::ssize(lengths), "got ", lengths.size(),
              " lengths for a padded batch of shape ", x.shape());
  Positions rows;
  for (int64_t i = 0; i < x.shape(0); ++i) {
    const int64_t length = lengths.data()[i];
    check.index(length >= 0 && length <= x.shape(1), "length ", length, " is not from 0 to ",
                x.shape(1));
    for (int64_t step = 0; step < length; ++step) rows.push_back(i * x.shape(1) + step);
  }
  return with_lod(take_rows(flatten(x, 0, 1), rows), {offsets_from(lengths)});
}

}  // namespace umiak
