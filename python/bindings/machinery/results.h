#pragma once

#include "bindings/machinery/convert.h"

namespace umiak::python {

/// Makes `target` stand for `result`, which may have another shape. A leaf that needs its gradient
/// may be replaced only under no_grad, and stays the same leaf.
Tensor replace_in_place(std::string_view op, const Tensor& target, const Tensor& result);

/// Writes `value` over `target` if it has that shape and dtype, and otherwise replaces it.
Tensor store(std::string_view op, const Tensor& target, const Tensor& value);

/// `x` on `place`. A variable of a program lies wherever its executor runs.
Tensor placed(const Tensor& x, Place place);

/// The keywords that say what becomes of a call's result. Every function takes `out`, and one that
/// takes a dtype takes `device`, `requires_grad` and `pin_memory` too.
class ResultKeywords {
 public:
  ResultKeywords(std::string_view function, bool takes_dtype)
      : function_(function), takes_dtype_(takes_dtype) {}

  /// Returns false if the keyword is none of these.
  bool take(std::string_view keyword, nb::handle value);

  const std::optional<Place>& device() const { return device_; }

  nb::object apply(nb::object result) const {
    return out_.is_valid() || requires_grad_ || device_ || pinned_ ? deliver(std::move(result))
                                                                   : result;
  }

 private:
  nb::object deliver(nb::object result) const;

  std::string_view function_;
  bool takes_dtype_;
  bool requires_grad_ = false;
  bool pinned_ = false;
  std::optional<Place> device_;
  nb::handle out_;
};

}  // namespace umiak::python
