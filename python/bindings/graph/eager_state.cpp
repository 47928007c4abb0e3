#include "bindings/graph/eager_state.h"

#include <map>

#include "bindings/graph/program.h"
#include "bindings/machinery/api.h"

namespace umiak::python {
namespace {

struct State {
  std::string name;
  const std::byte* data;
  Spec spec;
  Dims strides;
  bool is_persistable;
  bool is_parameter;

  bool is(const Array& array) const {
    return data == array.data() && spec.shape == array.shape() && spec.dtype == array.dtype() &&
           strides == array.strides();
  }
};

/// By storage, so that a name lasts as long as a program holds the memory, though the layer is
/// gone.
using States = std::map<std::weak_ptr<Storage>, std::vector<State>, std::owner_less<>>;

States& states() {
  static States all;
  return all;
}

nb::object eager_state_of(const ProgramHandle& program) {
  nb::list found;
  for (const Variable& variable : program->variables()) {
    if (variable.source != Variable::Source::Constant) continue;
    const Array& array = variable.constant.array();
    const auto entry = states().find(array.storage());
    if (entry == states().end()) continue;
    for (const State& state : entry->second) {
      if (!state.is(array)) continue;
      found.append(nb::make_tuple(to_python(variable.name), to_python(state.name),
                                  to_python(variable.constant.detach()), state.is_persistable,
                                  state.is_parameter));
    }
  }
  return found;
}

const Family kEagerState([](Api& api) {
  api.internal("eager_state_of(program)",
               "Returns for each constant that is a named tensor: its variable's name, its own, a "
               "tensor on its memory, whether it is persistable, and whether it is a parameter.",
               eager_state_of);
});

}  // namespace

void note_eager_state(nb::handle value, const Tensor& tensor) {
  if (!tensor.is_dense()) return;
  const auto attributes = nb::borrow<nb::dict>(value.attr("__dict__"));
  const nb::object name = attributes.get("name", nb::none());
  const bool is_persistable = attributes.get("persistable", nb::none()).is(Py_True);
  if (!nb::isinstance<nb::str>(name) || !(is_persistable || tensor.needs_gradient())) return;

  static size_t pruned_at = 0;
  if (states().size() > 2 * pruned_at) {
    std::erase_if(states(), [](const auto& entry) { return entry.first.expired(); });
    pruned_at = states().size();
  }
  const Array& array = tensor.array();
  std::vector<State>& known = states()[array.storage()];
  const auto is_it = [&](const State& state) { return state.is(array); };
  // What shares a parameter's memory does not rename it.
  const auto before = std::ranges::find_if(known, is_it);
  if (before != known.end() && before->is_persistable && !is_persistable) return;
  std::erase_if(known, is_it);
  known.push_back({from_python<std::string>(name, {"Tensor", "name"}), array.data(), array.spec(),
                   array.strides(), is_persistable, attributes.contains("optimize_attr")});
}

}  // namespace umiak::python
