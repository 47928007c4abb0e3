#include "umiak/formats/pir_writer/tensor_arrays.h"

namespace umiak::pir_writer {

Tensor create_array(const Spec& item) {
  return emit_several("create_array", {}, {{"dtype", item.dtype}}, {ArrayOf{item}})[0];
}

std::optional<Tensor> lower_array_operator(const Program& program, const Operation& operation,
                                           const LookUp& value_of) {
  const auto output = operation.outputs.find("Out");
  if (operation.outputs.size() != 1 || output == operation.outputs.end() ||
      output->second.size() != 1) {
    return std::nullopt;
  }
  const Spec& spec = program.variable(output->second[0]).spec;
  const auto input = [&](const char* slot) { return value_of(operation.inputs.at(slot).at(0)); };
  const auto integer = [&](const char* name) {
    const auto found = operation.attributes.find(name);
    return found == operation.attributes.end()
               ? 0
               : static_cast<int32_t>(std::get<Scalar>(found->second).integer());
  };

  const std::string& type = operation.type;
  if (type == "assign_array" && operation.inputs.empty()) return create_array(spec);
  if (type == "lod_array_length") return emit("array_length", {input("X")}, {}, spec);
  if (type == "read_from_array") return emit("array_read", {input("X"), input("I")}, {}, spec);
  if (type == "write_to_array") {
    Tensor array = value_of(output->second[0]);
    emit_several("array_write_", {array, input("X"), input("I")}, {}, {ArrayOf{spec}});
    return array;
  }
  if (type == "tensor_array_to_tensor") {
    return emit_several("array_to_tensor", {input("X")},
                        {{"axis", integer("axis")}, {"use_stack", integer("use_stack") != 0}},
                        {spec, Spec{{kUnknown}, DType::Int32}})[0];
  }
  return std::nullopt;
}

}  // namespace umiak::pir_writer
