#include "umiak/formats/pir_writer/padding.h"

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/shape/measure.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::pir_writer {
namespace {

bool may_be_empty(const Spec& spec) {
  return spec.shape.contains(kUnknown) || spec.shape.contains(0);
}

}  // namespace

Tensors padded(TensorList values, const Specs& declared) {
  Tensors out;
  for (size_t i = 0; i < values.size(); ++i) {
    const Tensor& x = values[i];
    if (!may_be_empty(declared[i])) {
      out.push_back(x);
      continue;
    }
    out.push_back(concat(Tensors{flatten(x), constant({{1}, x.dtype()}, 0)}, 0));
    if (x.rank() > 1) out.push_back(shape_of(x));
  }
  return out;
}

Specs padded_specs(const Specs& declared, const Specs& actual) {
  Specs out;
  for (size_t i = 0; i < declared.size(); ++i) {
    const auto& [shape, dtype] = actual[i];
    out.push_back({may_be_empty(declared[i]) ? Shape{kUnknown} : shape, dtype});
    if (may_be_empty(declared[i]) && shape.rank() > 1)
      out.push_back({{shape.rank()}, DType::Int64});
  }
  return out;
}

Tensors unpadded(TensorList values, const Specs& declared, const Specs& actual) {
  Tensors out;
  size_t next = 0;
  for (size_t i = 0; i < declared.size(); ++i) {
    Tensor x = values[next++];
    if (may_be_empty(declared[i])) x = getitem(x, {Slice{{}, int64_t{-1}}});
    if (may_be_empty(declared[i]) && actual[i].shape.rank() > 1) {
      const Tensor& shape = values[next++];
      Numbers sizes;
      for (int64_t axis = 0; const int64_t size : actual[i].shape) {
        sizes.push_back(size == kUnknown ? Operand(getitem(shape, {axis})) : Operand(size));
        ++axis;
      }
      x = reshape_to(x, sizes);
    }
    out.push_back(x);
  }
  return out;
}

}  // namespace umiak::pir_writer
