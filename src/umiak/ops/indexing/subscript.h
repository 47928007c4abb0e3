#pragma once

// The normaliser: any index becomes a view, and at most one gather or scatter on that view.

#include <string>

#include "umiak/dispatch/fields.h"
#include "umiak/ops/indexing/index.h"

namespace umiak {

/// The view that an index's integers, slices and new axes cut from a tensor of a given shape.
struct Cut {
  Shape shape;
  /// For each axis of the view, the tensor's axis, or -1 if it is new; and the step along it.
  Dims sources;
  Dims steps;
  /// For each axis of the tensor, the position of the view's first element.
  Dims starts;

  Array of(const Array& x) const;
};

/// An index, checked against a shape. Sizes are kUnknown where they depend on a symbol or a mask.
struct Selection {
  Cut cut;
  /// The masks and index tensors. They address the axes [axis, end_axis) of the view.
  Tensors keys;
  int axis = 0;
  int end_axis = 0;

  Selection(const Check& check, const Shape& shape, const Index& index);

  /// The shape of `x[index]`.
  Shape shape(const Check& check) const;

  /// The keys as one index tensor for each axis.
  Tensors indices() const;

  bool is_one_mask() const { return keys.size() == 1 && keys[0].dtype() == DType::Bool; }
};

/// An index without its tensors, which an op takes as inputs.
class IndexPattern {
 public:
  /// Appends the index's tensors to `tensors`.
  IndexPattern(Index index, Tensors& tensors);

  /// The index again, with those tensors or others in their place.
  Index with(TensorList tensors) const;

  /// As Python would write it, with `?` for a tensor.
  std::string text() const;

  void list_fields(Attributes& listed) const { set_attribute(listed, "index", text()); }

 private:
  Index index_;
};

}  // namespace umiak
