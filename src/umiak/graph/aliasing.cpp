#include "umiak/graph/aliasing.h"

#include <numeric>

namespace umiak {
namespace {

class Aliases {
 public:
  Aliases(const Check& check, const Program& program)
      : check_(check),
        program_(program),
        bases_(program.variables().size()),
        missed_(bases_.size()) {
    std::iota(bases_.begin(), bases_.end(), 0);
  }

  void follow(size_t block) {
    for (const auto& operation : program_.blocks()[block].operations) {
      for (const size_t inner : operation->blocks()) follow(inner);
      if (operation->inputs.contains("X") && operation->outputs.contains("Out")) follow(*operation);
    }
    for (const VariableId id : program_.blocks()[block].results) read(id);
  }

  void read(VariableId id) const {
    if (missed_[id] == nullptr) return;
    check_.fail(
        ErrorKind::NotImplemented, "the write in place at ", missed_[id]->origin,
        " also changes a tensor that shares its memory and is read later, which a program "
        "cannot do; write to that tensor itself, as x[i, j] = v does and x[i][j] = v does not");
  }

 private:
  void follow(const Operation& operation) {
    static const Names kOnlyMeasure = "shape numel full_like empty_like";
    const VariableIds& inputs = operation.inputs.at("X");
    const VariableIds& outputs = operation.outputs.at("Out");
    if (inputs.empty() || outputs.empty() || kOnlyMeasure.contains(operation.type)) return;
    for (const VariableId id : inputs) read(id);
    if (outputs[0] == inputs[0]) {
      if (program_.variable(bases_[outputs[0]]).source == Variable::Source::Constant) {
        check_.fail(ErrorKind::NotImplemented, "the write in place at ", operation.origin,
                    " changes a tensor that outlives the call, and a program keeps no state");
      }
      for (VariableId id = 0; id < bases_.size(); ++id) {
        if (id != outputs[0] && bases_[id] == bases_[outputs[0]]) missed_[id] = &operation;
      }
    } else if (is_view(operation, inputs)) {
      bases_[outputs[0]] = bases_[inputs[0]];
    }
  }

  bool is_view(const Operation& operation, const VariableIds& inputs) const {
    static const Names kViews =
        "reshape view view_shape squeeze unsqueeze flatten transpose narrow share_data";
    const auto is_number = [&](VariableId id) {
      const Spec& spec = program_.variable(id).spec;
      return spec.shape.empty() && is_integer(spec.dtype);
    };
    return kViews.contains(operation.type) ||
           (operation.type == "getitem" &&
            std::all_of(inputs.begin() + 1, inputs.end(), is_number));
  }

  Check check_;
  const Program& program_;
  /// For each variable, the one whose memory it would share.
  VariableIds bases_;
  /// For each variable, a write that would have changed it.
  std::vector<const Operation*> missed_;
};

}  // namespace

void require_eager_writes(const Check& check, const Program& program,
                          const std::vector<std::string>& fetches) {
  Aliases aliases(check, program);
  aliases.follow(0);
  for (const std::string& name : fetches) {
    if (const std::optional<VariableId> id = program.find(name)) aliases.read(*id);
  }
}

}  // namespace umiak
