#include "umiak/formats/fluid_writer/operators.h"

#include <cmath>

#include "umiak/formats/fluid_writer/compositions.h"
#include "umiak/formats/fluid_writer/definitions.h"
#include "umiak/formats/model.h"
#include "umiak/formats/pir_writer/rules.h"
#include "umiak/schema/releases.h"
#include "umiak/schema/schema.h"

namespace umiak::fluid_writer {
namespace {

using Op = OperatorDescription;
using pir_writer::require;
using pir_writer::scalars_in;

const schema::ComputedSlots* slots_for(const Op& op, std::string_view attribute) {
  for (const schema::Schema& known : schema::all()) {
    if (known.definition->type != op.type) continue;
    for (const schema::Parameter& parameter : known.parameters) {
      if (parameter.target == attribute && !parameter.slots.parameter.empty())
        return &parameter.slots;
    }
  }
  return nullptr;
}

/// An attribute holds a float32. A number that the result's dtype holds better goes to a slot.
void keep_precision(Editor& editor, Op& op) {
  const DType dtype = editor.spec(result_of(op)).dtype;
  if (op.type.starts_with("fill_constant")) return;
  if (op.type.ends_with("_interp_v2")) {
    for (const Scalar& factor : scalars_in(op.attributes.at("scale")))
      require(static_cast<float>(factor.real()) == factor.real(),
              "float32 cannot hold its scale_factor; give a size");
  }
  if (is_floating(dtype) && dtype != DType::Float64) return;
  const auto is_lost = [&](const auto& entry) {
    const auto* number = std::get_if<Scalar>(&entry.second);
    static const Names kValues = "value pad_value padding_value min max";
    // What keeps a divisor from zero needs no more digits.
    if (number == nullptr || entry.first == "epsilon" ||
        (!kValues.contains(entry.first) && !is_inexact(number->dtype())) ||
        std::isnan(number->real())) {
      return false;
    }
    // The largest int64 is rounded alike as a double and as a float32.
    const bool is_exact = static_cast<float>(number->real()) == number->real() &&
                          (is_inexact(number->dtype()) || std::abs(number->real()) < 0x1p53);
    if (is_exact) return false;
    op.inputs[entry.first] = {constant(editor, {{1}, dtype}, *number)};
    return true;
  };
  std::erase_if(op.attributes, is_lost);
}

NameList elements_of(Editor& editor, const std::string& vector) {
  const Spec spec = editor.spec(vector);
  require(spec.shape.rank() == 1 && spec.shape[0] != kUnknown, "it has a list of unknown length");
  NameList elements;
  for (int64_t i = 0; i < spec.shape[0]; ++i) {
    elements.push_back(
        editor.apply("slice", {{"Input", {vector}}}, {{1}, spec.dtype},
                     {{"axes", Dims{0}}, {"starts", Dims{i}}, {"ends", Dims{i + 1}}}));
  }
  return elements;
}

/// umiak takes any attribute as an input of its name. Paddle has a slot for some, and lets a few
/// others name a variable.
void place_computed(Editor& editor, Op& op) {
  static const Names kNaming =
      "arg_max.axis arg_min.axis conv2d_transpose.output_size cumsum.axis "
      "depthwise_conv2d_transpose.output_size eye.num_columns eye.num_rows fill_any_like.value "
      "bincount.minlength multinomial.num_samples pad.pad_value pool2d.ksize uniform_random.max "
      "uniform_random.min unpool.output_size";
  const OperatorDefinition& definition = find_operator(op.type);
  for (auto& [name, given] : std::exchange(op.inputs, {})) {
    const schema::ComputedSlots* slots = slots_for(op, name);
    // `with_older_names` gives the slot of the second.
    if (definition.inputs.contains(name) || (name == "out_size" && op.type.starts_with("send_"))) {
      op.inputs[name] = given;
    } else if (slots == nullptr) {
      require(given.size() == 1 && kNaming.contains(op.type + "." + name),
              "its " + name + " must be a constant, and one that float32 holds");
      op.computed[name] = given;
    } else if (given.size() == 1 && !slots->whole.empty()) {
      op.inputs[std::string(slots->whole)] = given;
    } else {
      op.inputs[std::string(slots->elements)] =
          given.size() == 1 ? elements_of(editor, given[0]) : given;
    }
  }
  static const Names kInt32 =
      "AxisTensor K MaxLenTensor Num OutSize OutputShape Paddings SectionsTensorList SizeTensor "
      "depth_tensor";
  for (auto& [slot, names] : op.inputs) {
    if (!kInt32.contains(slot)) continue;
    for (std::string& name : names) name = editor.cast(name, DType::Int32);
  }
}

/// Before Paddle 3 a negative index is an error, or reads from the row before.
void count_from_the_start(Editor& editor, Op& op) {
  static const Names kByAxis = "gather index_select put_along_axis take_along_axis";
  const bool is_by_row = op.type == "gather_nd" || op.type == "scatter_nd_add";
  if (!is_by_row && (!kByAxis.contains(op.type) || op.inputs.contains("Axis"))) return;
  const std::string x = op.inputs.at(op.inputs.contains("X") ? "X" : "Input")[0];
  std::string& index = op.inputs.at("Index")[0];
  const Spec spec = editor.spec(index);
  const int64_t rank = editor.spec(x).shape.rank();
  const int64_t count = is_by_row ? spec.shape.back() : 1;
  if (rank == 0 || count <= 0) return;
  int64_t first = 0;
  for (const char* name : {"axis", "dim", "Axis"}) {
    if (op.attributes.contains(name))
      first = (scalars_in(op.attributes.at(name)).at(0).integer() + rank) % rank;
  }
  const std::string sizes = editor.apply(
      "slice", {{"Input", {editor.apply("shape", {{"Input", {x}}}, {{rank}, DType::Int32})}}},
      {is_by_row ? Shape{count} : Shape{}, DType::Int32},
      {{"axes", Dims{0}},
       {"starts", Dims{first}},
       {"ends", Dims{first + count}},
       {"decrease_axis", is_by_row ? Dims{} : Dims{0}}});
  const std::string is_negative =
      editor.apply("less_than", {{"X", {index}}, {"Y", {constant(editor, {{}, spec.dtype}, 0)}}},
                   {spec.shape, DType::Bool});
  const std::string shifted = editor.apply(
      "elementwise_add", {{"X", {index}}, {"Y", {editor.cast(sizes, spec.dtype)}}}, spec);
  index =
      editor.apply("where", {{"Condition", {is_negative}}, {"X", {shifted}}, {"Y", {index}}}, spec);
}

/// The file's release stands for the flags, and the inputs' dtypes for those of these results.
void drop_own_attributes(const Editor& editor, Op& op) {
  for (const std::string_view flag : flags_of_release(find_operator(op.type), kPaddle33))
    op.attributes.erase(std::string(flag));
  if (op.type == "elementwise_div" || op.type == "range") {
    require(editor.spec(op.inputs.begin()->second[0]).dtype == editor.spec(result_of(op)).dtype,
            "its result must have the dtype of its inputs");
    op.attributes.erase(op.type == "range" ? "dtype" : "out_dtype");
  }
  if (op.type == "assign") op.attributes.erase("name");
  if (op.type == "bincount") op.attributes.erase("dtype");
  require(!op.inputs.contains("PosWeight"), "Paddle 2.6 weighs it in another way");
  // Paddle 2.6 would pass over these.
  static const Names kNewer =
      "cumprod.exclusive cumprod.reverse max_pool2d_with_index.ceil_mode "
      "max_pool3d_with_index.ceil_mode";
  for (const auto& [name, value] : NamedAttributes(op.attributes)) {
    if (kNewer.contains(op.type + "." + name))
      require(take_number(op, name).real() == 0, "Paddle 2 has no " + name);
  }
}

/// A slice's bounds are int32, and clamped to the size anyway.
void narrow_bounds(Op& op) {
  for (auto& [name, value] : op.attributes) {
    if (name != "starts" && name != "ends" && name != "strides") continue;
    std::vector<Scalar> bounds = scalars_in(value);
    for (Scalar& bound : bounds)
      bound = std::clamp<int64_t>(bound.integer(), -INT32_MAX, INT32_MAX);
    value = bounds;
  }
  const bool is_computed = op.inputs.size() > 1;
  op.attributes["infer_flags"] =
      std::vector<Scalar>(scalars_in(op.attributes.at("axes")).size(), is_computed ? -1 : 1);
}

void add_required_attributes(const Editor& editor, Op& op) {
  static const Names kReals = "value pad_value padding_value min max scale dropout_prob";
  for (auto& [name, value] : op.attributes) {
    if (kReals.contains(name) && std::holds_alternative<Scalar>(value))
      value = Scalar(std::get<Scalar>(value).real());
  }
  if (op.type == "cast") op.attributes["in_dtype"] = editor.spec(op.inputs.at("X")[0]).dtype;
  if (op.type == "slice" || op.type == "strided_slice") narrow_bounds(op);
  if (op.type == "assert") op.inputs["Data"] = op.inputs.at("Cond");
  if (op.type == "deformable_conv" && !op.inputs.contains("Mask")) op.type = "deformable_conv_v1";
  if (op.inputs.contains("SectionsTensorList"))
    op.attributes["sections"] = std::vector<Scalar>(op.outputs.at("Out").size(), -1);
  if (op.type == "expand_as_v2" && op.inputs.contains("Y"))
    op.attributes["target_shape"] = editor.spec(op.inputs.at("Y")[0]).shape;
  if (op.type.starts_with("reduce_") && scalars_in(op.attributes.at("dim")).empty()) {
    op.attributes["reduce_all"] = Scalar(true);
  }
}

void add_required_outputs(Editor& editor, Op& op) {
  const DType dtype = editor.spec(result_of(op)).dtype;
  for (const std::string_view slot : side_outputs(op.type)) {
    Spec spec{{kUnknown}, dtype};
    if (slot == "Mask" || op.type == "rnn") spec = {{1}, DType::UInt8};
    if (slot == "DstCount") spec.dtype = DType::Int32;
    if (slot == "Argmax") spec.dtype = DType::Int64;
    if (slot == "XShape") {
      const Shape& shape = editor.spec(op.inputs.at("X")[0]).shape;
      require(shape.rank() < kMaxRank, "its input has too many axes");
      spec.shape = shape.splice(0, 0, {0});
    }
    op.outputs[std::string(slot)] = {editor.declare(spec)};
  }
  if (op.type == "batch_norm") {
    op.outputs["MeanOut"] = op.inputs.at("Mean");
    op.outputs["VarianceOut"] = op.inputs.at("Variance");
  }
  if (op.type != "einsum") return;
  for (const std::string& operand : op.inputs.at("Operands")) {
    for (const char* slot : {"InnerCache", "XShape"})
      op.outputs[slot].push_back(editor.declare(editor.spec(operand)));
  }
}

/// For one that has no kernel for bools in Paddle 2.6.
void write_on_integers(Editor& editor, Op op) {
  const std::string result = result_of(op);
  const std::string wide = editor.declare({editor.spec(result).shape, DType::Int32});
  op.inputs["X"] = {editor.cast(op.inputs.at("X")[0], DType::Int32)};
  op.outputs["Out"] = {wide};
  write_operator(editor, std::move(op));
  editor.copy(editor.cast(wide, DType::Bool), result);
}

}  // namespace

void write_operator(Editor& editor, OperatorDescription op) {
  if (op.type == "feed" || op.type == "fetch" || is_own_operator(op.type))
    return editor.append(std::move(op));
  if (const std::optional<std::string> result = compose(editor, op))
    return editor.copy(*result, result_of(op));
  if ((op.type == "flatten_contiguous_range" || op.type == "gather") &&
      editor.spec(result_of(op)).dtype == DType::Bool)
    return write_on_integers(editor, std::move(op));
  require(is_paddles(op.type), "umiak has no form of it for Paddle's older executor");
  require(!is_complex(editor.spec(result_of(op)).dtype) ||
              (op.type != "flatten_contiguous_range" && op.type != "split"),
          "the older executor has it only for real numbers");
  drop_own_attributes(editor, op);
  keep_precision(editor, op);
  place_computed(editor, op);
  if (op.type.starts_with("fill_constant"))
    return editor.copy(filling(editor, op, editor.spec(result_of(op))), result_of(op));
  count_from_the_start(editor, op);
  add_required_outputs(editor, op);
  add_required_attributes(editor, op);
  editor.append(std::move(op));
}

}  // namespace umiak::fluid_writer
