#include "umiak/formats/description.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace umiak {
namespace {

using protozero::pbf_wire_type;
using Writer = protozero::pbf_writer;

/// Paddle's numbers for the types of attribute.
enum AttributeType : uint8_t {
  kInt = 0,
  kFloat = 1,
  kString = 2,
  kInts = 3,
  kFloats = 4,
  kStrings = 5,
  kBool = 6,
  kBools = 7,
  kBlock = 8,
  kLong = 9,
  kLongs = 11,
  kDoubles = 12,
  kDouble = 15,
};

/// The field that holds the value of each.
constexpr std::array<uint32_t, 16> kValueFields{3,  4,  5,  6,  7,  8,  10, 11,
                                                12, 13, 14, 15, 16, 17, 18, 19};

constexpr size_t kMostLodLevels = 64;

/// One field of a message, whose wire type is checked when its value is asked for.
class Field {
 public:
  explicit Field(protozero::pbf_reader& message)
      : number(message.tag()), type_(message.wire_type()) {
    if (type_ == pbf_wire_type::varint) {
      value_ = message.get_int64();
    } else if (type_ == pbf_wire_type::fixed32) {
      value_ = message.get_float();
    } else if (type_ == pbf_wire_type::fixed64) {
      value_ = message.get_double();
    } else {
      const protozero::data_view view = message.get_view();
      bytes_ = {view.data(), view.size()};
    }
  }

  uint32_t number;

  std::string_view bytes() const {
    return (require(type_ == pbf_wire_type::length_delimited), bytes_);
  }
  int64_t integer() const { return (require(type_ == pbf_wire_type::varint), value_.integer()); }
  Scalar scalar() const { return (require(type_ != pbf_wire_type::length_delimited), value_); }

 private:
  static void require(bool holds) {
    if (!holds) throw protozero::unknown_pbf_wire_type_exception();
  }

  pbf_wire_type type_;
  Scalar value_;
  std::string_view bytes_;
};

std::vector<Field> fields_of(std::string_view bytes) {
  std::vector<Field> fields;
  for (protozero::pbf_reader message(bytes.data(), bytes.size()); message.next();) {
    fields.emplace_back(message);
  }
  return fields;
}

void parse_type(const Check& check, std::string_view bytes, VariableDescription& variable) {
  for (const Field& field : fields_of(bytes)) {
    if (field.number == 1) variable.type = static_cast<VariableType>(field.integer());
    if (field.number == 2) variable.spec = parse_spec(check, field.bytes());
    if (field.number != 3 && field.number != 4) continue;
    for (const Field& part : fields_of(field.bytes())) {
      if (part.number == 1) variable.spec = parse_spec(check, part.bytes());
      if (part.number == 2) variable.lod_level = static_cast<size_t>(part.integer());
    }
  }
  check.value(variable.lod_level <= kMostLodLevels, "it has a LoD of over ", kMostLodLevels,
              " levels");
}

VariableDescription parse_variable(const Check& check, std::string_view bytes) {
  VariableDescription variable;
  for (const Field& field : fields_of(bytes)) {
    if (field.number == 1) variable.name = field.bytes();
    if (field.number == 2) parse_type(check, field.bytes(), variable);
    if (field.number == 3) variable.persistable = field.integer() != 0;
    if (field.number == 4) variable.checks_feed = field.integer() != 0;
  }
  return variable;
}

void parse_slot(std::string_view bytes, Slots<std::string>& slots) {
  std::string slot;
  std::vector<std::string> names;
  for (const Field& field : fields_of(bytes)) {
    if (field.number == 1) slot = field.bytes();
    if (field.number == 2) names.emplace_back(field.bytes());
  }
  if (!names.empty()) slots[slot] = std::move(names);
}

/// One of a type that no operator here takes is left out.
void parse_attribute(std::string_view bytes, OperatorDescription& op) {
  const std::vector<Field> fields = fields_of(bytes);
  std::string name;
  size_t type = kValueFields.size();
  for (const Field& field : fields) {
    if (field.number == 1) name = field.bytes();
    if (field.number == 2) type = static_cast<size_t>(field.integer());
  }
  if (type >= kValueFields.size() || name == "op_callstack") return;
  std::vector<Scalar> list;
  for (const Field& field : fields) {
    if (field.number != kValueFields[type]) continue;
    if (type == kString) op.attributes[name] = std::string(field.bytes());
    if (type == kStrings) op.texts[name].emplace_back(field.bytes());
    if (type == kBlock) op.sub_block = field.integer();
    if (type == kBool) op.attributes[name] = Scalar(field.integer() != 0);
    if (type == kInt || type == kLong || type == kFloat || type == kDouble)
      op.attributes[name] = field.scalar();
    if (type == kBools) list.emplace_back(field.integer() != 0);
    if (type == kInts || type == kLongs || type == kFloats || type == kDoubles)
      list.push_back(field.scalar());
  }
  if (!list.empty() || type == kInts || type == kLongs) op.attributes[name] = std::move(list);
}

OperatorDescription parse_operator(std::string_view bytes) {
  OperatorDescription op;
  for (const Field& field : fields_of(bytes)) {
    if (field.number == 1) parse_slot(field.bytes(), op.inputs);
    if (field.number == 2) parse_slot(field.bytes(), op.outputs);
    if (field.number == 3) op.type = field.bytes();
    if (field.number == 4) parse_attribute(field.bytes(), op);
  }
  return op;
}

BlockDescription parse_block(const Check& check, std::string_view bytes) {
  BlockDescription block;
  for (const Field& field : fields_of(bytes)) {
    if (field.number == 2) block.parent = field.integer();
    if (field.number == 3) block.variables.push_back(parse_variable(check, field.bytes()));
    if (field.number == 4) block.operators.push_back(parse_operator(field.bytes()));
  }
  return block;
}

void write_variable(Writer out, const VariableDescription& variable) {
  out.add_string(1, variable.name);
  {
    Writer type(out, 2);
    type.add_enum(1, static_cast<int>(variable.type));
    if (variable.type == VariableType::Rows) type.add_message(2, serialize_spec(variable.spec));
    if (variable.type == VariableType::Dense || variable.type == VariableType::List) {
      Writer tensor(type, variable.type == VariableType::Dense ? 3 : 4);
      tensor.add_message(1, serialize_spec(variable.spec));
      tensor.add_uint64(2, variable.lod_level);
    }
  }
  out.add_bool(3, variable.persistable);
  out.add_bool(4, variable.checks_feed);
}

/// Writes an attribute's name and type, and returns the field for its value.
uint32_t begin_attribute(Writer& out, const std::string& name, AttributeType type) {
  out.add_string(1, name);
  out.add_enum(2, type);
  return kValueFields[type];
}

/// Paddle widens an int where it wants a long or a float.
void write_numbers(Writer& out, const std::string& name, const std::vector<Scalar>& numbers,
                   bool is_list) {
  AttributeType type = is_list ? kInts : kInt;
  for (const Scalar& number : numbers) {
    if (number.dtype() == DType::Bool && !is_list) type = kBool;
    if (number.dtype() == DType::Int64 && !std::in_range<int32_t>(number.integer()) &&
        type != kFloats) {
      type = is_list ? kLongs : kLong;
    }
    if (is_inexact(number.dtype())) type = is_list ? kFloats : kFloat;
  }
  const uint32_t field = begin_attribute(out, name, type);
  for (const Scalar& number : numbers) {
    if (type == kFloat || type == kFloats) {
      out.add_float(field, static_cast<float>(number.real()));
    } else {
      out.add_int64(field, number.integer());
    }
  }
}

void write_attribute(Writer out, const std::string& name, const Attribute& value) {
  if (const auto* text = std::get_if<std::string>(&value))
    out.add_string(begin_attribute(out, name, kString), *text);
  if (const auto* number = std::get_if<Scalar>(&value)) write_numbers(out, name, {*number}, false);
  if (const auto* dtype = std::get_if<DType>(&value))
    write_numbers(out, name, {code_of(*dtype)}, false);
  if (const auto* list = std::get_if<std::vector<Scalar>>(&value))
    write_numbers(out, name, *list, true);
  if (const auto* dims = std::get_if<Dims>(&value)) {
    write_numbers(out, name, std::vector<Scalar>(dims->begin(), dims->end()), true);
  }
}

void write_operator(Writer out, const OperatorDescription& op) {
  for (const Slots<std::string>* slots : {&op.inputs, &op.outputs}) {
    for (const auto& [slot, names] : *slots) {
      Writer bound(out, slots == &op.inputs ? 1 : 2);
      bound.add_string(1, slot);
      for (const std::string& name : names) bound.add_string(2, name);
    }
  }
  out.add_string(3, op.type);
  for (const auto& [name, value] : op.attributes) write_attribute({out, 4}, name, value);
  for (const auto& [name, texts] : op.texts) {
    Writer attribute(out, 4);
    const uint32_t field = begin_attribute(attribute, name, kStrings);
    for (const std::string& text : texts) attribute.add_string(field, text);
  }
  if (op.sub_block) {
    Writer attribute(out, 4);
    attribute.add_uint64(begin_attribute(attribute, "sub_block", kBlock), *op.sub_block);
  }
}

}  // namespace

Spec parse_spec(const Check& check, std::string_view bytes) try {
  int64_t code = -1;
  Shape shape;
  for (const Field& field : fields_of(bytes)) {
    if (field.number == 1) code = field.integer();
    if (field.number != 2) continue;
    check.value(shape.rank() < kMaxRank, "it has a tensor of more than ", kMaxRank, " axes");
    shape.push_back(std::max(field.integer(), kUnknown));
  }
  const std::optional<DType> dtype = dtype_of_code(code);
  if (!dtype) check.fail(ErrorKind::Value, "it has a tensor of the unknown type ", code);
  return {shape, *dtype};
} catch (const protozero::exception&) {
  check.fail(ErrorKind::Value, "a tensor's description is damaged");
}

std::string serialize_spec(const Spec& spec) {
  std::string bytes;
  Writer out(bytes);
  out.add_enum(1, code_of(spec.dtype));
  for (const int64_t size : spec.shape) out.add_int64(2, size);
  return bytes;
}

ProgramDescription parse_program(const Check& check, std::string_view bytes) try {
  ProgramDescription program;
  for (const Field& field : fields_of(bytes)) {
    if (field.number == 1) program.push_back(parse_block(check, field.bytes()));
  }
  check.value(!program.empty(), "it is not a program");
  return program;
} catch (const protozero::exception&) {
  check.fail(ErrorKind::Value, "it is truncated, or is not a program");
}

std::string serialize_program(const ProgramDescription& program) {
  std::string bytes;
  Writer out(bytes);
  for (size_t index = 0; index < program.size(); ++index) {
    Writer block(out, 1);
    block.add_uint64(1, index);
    block.add_int64(2, program[index].parent);
    for (const VariableDescription& variable : program[index].variables)
      write_variable({block, 3}, variable);
    for (const OperatorDescription& op : program[index].operators) write_operator({block, 4}, op);
  }
  Writer(out, 4).add_int64(1, 0);
  return bytes;
}

}  // namespace umiak
