#include "umiak/dispatch/call.h"

namespace umiak {

UMIAK_FIELDS_OF(Place, device, index)

namespace {

struct Transfer {
  static constexpr std::string_view name = "memcpy";
  static constexpr bool keeps_lod = true;
  Place place;
  UMIAK_FIELDS(place)

  static Spec infer(const Tensor& x) { return x.spec(); }

  Array view(const Backend& /*on*/, const Array& x) const { return to_place(x, place); }

  // The engine brings every gradient to its input's place.
  static Grads backward(const Tensor& grad, const Saved& /*saved*/) { return {grad}; }
};

}  // namespace

Tensor to_place(const Tensor& x, Place place) {
  if (x.is_symbol()) return call(Transfer{place}, x);
  if (x.place() == place) return x;
  if (!x.is_sparse()) return call(Transfer{place}, x);
  const auto& [rows, value, height] = x.sparse();
  return Tensor(SelectedRows{to_place(rows, place), to_place(value, place), height});
}

}  // namespace umiak
