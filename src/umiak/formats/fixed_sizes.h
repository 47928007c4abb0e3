#pragma once

// Whether a model may be fed other sizes than those that it declares.
//
// An export turns each size that it knows into a plain number, wherever the code used it. umiak's
// own models say that this has happened, and take no other sizes. Paddle's are often rightly fed
// others. There the one trace of a baked size is a reshape whose -1 would absorb the difference.

#include "umiak/formats/model.h"

namespace umiak {

class FixedSizes {
 public:
  /// `are_baked` is whether the model says that its fixed sizes may be anywhere in it.
  FixedSizes(const Model& model, bool are_baked);

  /// Whether a run on these inputs must also fetch `watched` for `check`. Throws if the inputs
  /// alone show that it would go wrong.
  bool needs_watching(const Check& check, TensorList inputs) const;

  /// The variables that such reshapes take.
  std::vector<std::string> watched() const;

  /// Throws if one of those had another size than its reshape was written for.
  void check(const Check& check, TensorList inputs, TensorList watched) const;

 private:
  struct Feed {
    std::string name;
    Shape shape;
  };

  /// The numbers before the -1 stand for the axes [first, middle) of its input, and those after it
  /// for the axes from `last` on.
  struct Reshape {
    std::string input;
    Shape declared;
    int first = 0;
    int middle = 0;
    int last = 0;
  };

  static std::optional<Reshape> traced(const Variable& input, const std::vector<Scalar>& target);
  std::optional<size_t> first_misfit(TensorList inputs) const;
  [[noreturn]] void refuse(const Check& check, TensorList inputs, size_t misfit) const;

  bool are_baked_;
  std::vector<Feed> feeds_;
  std::vector<Reshape> reshapes_;
};

}  // namespace umiak
