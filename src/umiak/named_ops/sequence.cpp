#include "umiak/ops/sequence/sequence.h"

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/sequence/crf.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

Positions integers_in(Op op, std::string_view slot) {
  return read_integers(op.check, op.dense(slot));
}

/// In a rehearsal, a result with x's rows and LoD and that width.
Tensor columns_for(const Tensor& x, int64_t width, DType dtype) {
  return stand_in({{x.rank() > 0 ? x.shape(0) : kUnknown, width}, dtype}, lod_level(x));
}

Tensor pool(Op op) {
  const Tensor x = op.dense("X");
  const auto kind = op.has_attribute("pooltype")
                        ? choice<SequencePool>(op, "pooltype", "SUM AVERAGE SQRT MAX FIRST LAST")
                        : SequencePool::Average;
  if (op.is_rehearsal()) return some_rows_of(x, std::max<size_t>(lod_level(x), 1) - 1);
  return sequence_pool(x, kind, op.real("pad_value", 0));
}

template <Tensor (*Function)(const Tensor&)>
Tensor keeping_shape(Op op) {
  const Tensor x = op.dense("X");
  return op.is_rehearsal() ? stand_in(x.spec(), lod_level(x)) : Function(x);
}

Tensor convolve(Op op) {
  const Tensor x = op.dense("X");
  const Tensor filter = op.dense("Filter");
  op.check.value(op.integer("contextStride", 1) == 1 && !op.flag("paddingTrainable", false),
                 "takes neither a stride nor trainable padding");
  op.check.value(filter.rank() == 2, "needs a matrix as its filter, got shape ", filter.shape());
  if (op.is_rehearsal()) return columns_for(x, filter.shape(1), x.dtype());
  return matmul(sequence_windows(x, op.integer("contextStart", 0), op.integer("contextLength"), 0),
                filter);
}

Tensor enumerate(Op op) {
  const Tensor x = op.dense("X");
  if (op.is_rehearsal()) return columns_for(x, op.integer("win_size"), x.dtype());
  return sequence_windows(x, 0, op.integer("win_size"), op.integer("pad_value", 0));
}

Tensor rewrap(Op op) {
  const Tensor x = op.dense("X");
  if (op.is_rehearsal()) return stand_in({{kUnknown, op.integer("new_dim")}, x.dtype()}, 1);
  return sequence_reshape(x, op.integer("new_dim"));
}

/// For the operators that choose among the rows of X.
template <Tensor (*Function)(Op)>
Tensor choosing_rows(Op op) {
  return op.is_rehearsal() ? some_rows_of(op.inputs("X")[0], 1) : Function(op);
}

Tensor expand_by_level(Op op) {
  const Tensor y = op.dense("Y");
  sequences_of(op.check, y);
  const int level = op.check.axis(op.integer("ref_level", -1), static_cast<int>(lod_level(y)));
  return sequence_expand(op.dense("X"), lengths_from(y.lod()->data()[level]));
}

Tensor expand_rows(Op op) {
  const Tensor y = op.dense("Y");
  const Tensor rows = with_lod(distinct(op.dense("X")), {});
  const Positions& offsets = sequences_of(op.check, y);
  return with_lod(sequence_expand(rows, lengths_from(offsets)), {offsets});
}

Tensor slice(Op op) {
  return sequence_slice(op.dense("X"), integers_in(op, "Offset"), integers_in(op, "Length"));
}
Tensor erase(Op op) { return sequence_erase(op.dense("X"), op.integers("tokens")); }
Tensor join(Op op) { return sequence_concat(op.inputs("X")); }

/// Adds each sequence's updates to its own row of X, at the columns that its ids name.
Tensor add_to_rows(Op op) {
  const Tensor x = op.dense("X");
  if (op.is_rehearsal()) return stand_in(x.spec(), lod_level(x));
  const Tensor ids = op.dense("Ids");
  const Tensor rows = integer_vector(owners_of(sequences_of(op.check, ids)));
  return scatter_at({.op = "sequence_scatter", .wraps = false}, x, Tensors{rows, flatten(ids)},
                    flatten(op.dense("Updates")), Combine::Add);
}

Tensor mask(Op op) {
  const Tensor lengths = op.dense("X");
  const DType dtype = op.dtype("out_dtype", DType::Int64);
  int64_t steps = integer_in(op, "MaxLenTensor", "maxlen", -1);
  if (op.is_rehearsal())
    return stand_in({lengths.shape().insert(lengths.rank(), std::max(steps, kUnknown)), dtype});
  if (steps < 0) steps = lengths.size() == 0 ? 0 : max(lengths).item().integer();
  return cast(less_than(arange(0, steps, 1, lengths.dtype()), unsqueeze(lengths, {-1})), dtype);
}

Tensors pad(Op op) {
  const Tensor x = op.dense("X");
  const int64_t steps = op.integer("padded_length", -1);
  op.check.value(x.rank() > 0, "needs rows, got a tensor of rank 0");
  if (op.is_rehearsal()) {
    return {stand_in({x.shape().splice(0, 1, {kUnknown, steps}), x.dtype()}),
            stand_in({{kUnknown}, DType::Int64})};
  }
  return {sequence_pad(x, op.dense("PadValue"), steps == -1 ? std::nullopt : std::optional(steps)),
          integer_vector(lengths_from(sequences_of(op.check, x)))};
}

Tensor unpad(Op op) {
  const Tensor x = op.dense("X");
  op.check.value(x.rank() >= 2, "needs a padded batch, got shape ", x.shape());
  const Tensor steps = x.rank() == 2 ? unsqueeze(x, {2}) : x;
  if (op.is_rehearsal()) return some_rows_of(flatten(steps, 0, 1), 1);
  return sequence_unpad(steps, integers_in(op, "Length"));
}

Tensor reset_lod(Op op) {
  const Tensor x = op.dense("X");
  const Tensor y = op.optional("Y");
  Lod lod = op.flag("append", false) && x.lod() ? *x.lod() : Lod{};
  const bool copies = y.defined() && y.lod();
  if (op.is_rehearsal()) return stand_in(x.spec(), copies ? lod_level(y) : lod.size() + 1);
  if (copies) {
    lod = *y.lod();
  } else {
    lod.push_back(y.defined() ? read_integers(op.check, y) : op.integers("target_lod"));
  }
  if (const std::optional<std::string> fault = lod_fault(lod, x.rank() > 0 ? x.shape(0) : -1)) {
    op.check.fail(ErrorKind::Value, "the new LoD does not fit: ", *fault);
  }
  return with_lod(distinct(x), std::move(lod));
}

/// An input of the CRF, which is a padded batch if there are lengths.
Tensor steps_in(Op op, std::string_view slot) {
  return op.has_input("Length") ? sequence_unpad(op.dense(slot), integers_in(op, "Length"))
                                : op.dense(slot);
}

Tensor linear_chain_crf(Op op) {
  if (op.is_rehearsal()) return stand_in({{kUnknown, 1}, op.dense("Emission").dtype()});
  return crf_cost(steps_in(op, "Emission"), op.dense("Transition"), steps_in(op, "Label"));
}

/// With labels, it gives 1 where the best path has the label and 0 elsewhere.
Tensor crf_decoding(Op op) {
  const Tensor emissions = op.dense("Emission");
  const bool is_padded = op.has_input("Length");
  op.check.value(emissions.rank() == (is_padded ? 3 : 2), "got emissions of shape ",
                 emissions.shape());
  const Shape padded = emissions.shape().slice(0, 2);
  if (op.is_rehearsal())
    return is_padded ? stand_in({padded, DType::Int64}) : columns_for(emissions, 1, DType::Int64);
  Tensor path = crf_decode(steps_in(op, "Emission"), op.dense("Transition"));
  if (op.has_input("Label")) {
    path = with_lod(cast(equal(path, reshape(steps_in(op, "Label"), path.shape())), DType::Int64),
                    *path.lod());
  }
  return is_padded ? reshape(sequence_pad(path, zeros({{}, DType::Int64}), padded[1]), padded)
                   : path;
}

}  // namespace

void register_sequence() {
  constexpr LodRule kOwn = LodRule::Own;
  constexpr LodRule kNone = LodRule::None;
  register_operator({"sequence_pool", "X", "Out MaxIndex", "pooltype pad_value", pool, kOwn});
  register_operator({"sequence_softmax", "X", "Out", "", keeping_shape<sequence_softmax>});
  register_operator({"sequence_reverse", "X", "Y", "", keeping_shape<sequence_reverse>});
  register_operator({"sequence_conv", "X Filter", "Out",
                     "paddingTrainable contextLength contextStart contextStride", convolve});
  register_operator({"sequence_enumerate", "X", "Out", "win_size pad_value", enumerate});
  register_operator({"sequence_reshape", "X", "Out", "new_dim", rewrap, kOwn});
  register_operator(
      {"sequence_expand", "X Y", "Out", "ref_level", choosing_rows<expand_by_level>, kOwn});
  register_operator({"sequence_expand_as", "X Y", "Out", "", choosing_rows<expand_rows>, kOwn});
  register_operator({"sequence_slice", "X Offset Length", "Out", "", choosing_rows<slice>, kOwn});
  register_operator({"sequence_erase", "X", "Out", "tokens", choosing_rows<erase>, kOwn});
  register_operator({"sequence_concat", "X", "Out", "", choosing_rows<join>, kOwn});
  register_operator({"sequence_scatter", "X Ids Updates", "Out", "", add_to_rows, kNone});
  register_operator({"sequence_mask", "X MaxLenTensor", "Y", "maxlen out_dtype", mask, kNone});
  register_operator({"sequence_pad", "X PadValue", "Out Length", "padded_length", pad, kNone});
  register_operator({"sequence_unpad", "X Length", "Out", "", unpad, kOwn});
  register_operator({"lod_reset", "X Y", "Out", "target_lod append", reset_lod, kOwn});
  register_operator({"linear_chain_crf", "Emission Transition Label Length",
                     "LogLikelihood Alpha EmissionExps TransitionExps", "", linear_chain_crf,
                     kNone});
  register_operator(
      {"crf_decoding", "Emission Transition Label Length", "ViterbiPath", "", crf_decoding, kOwn});
}

}  // namespace umiak::operators
