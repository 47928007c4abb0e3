#include "umiak/formats/description.h"

#include <bit>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "umiak/formats/releases.h"
#include "umiak/formats/spellings.h"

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
  kVariable = 13,
  kVariables = 14,
  kDouble = 15,
  kScalar = 16,
  kScalars = 17,
};

/// The field that holds the value of each.
constexpr std::array<uint32_t, 18> kValueFields{3,  4,  5,  6,  7,  8,  10, 11, 12,
                                                13, 14, 15, 16, 17, 18, 19, 20, 21};

constexpr size_t kMostLodLevels = 64;

/// The first field of a program that umiak wrote from eager code. Paddle passes over it.
constexpr uint32_t kNoteField = 15;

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

/// The fields of a message, one at a time.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : message_(bytes.data(), bytes.size()) { ++*this; }

  Fields begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  bool operator==(std::default_sentinel_t /*end*/) const { return !field_; }
  const Field& operator*() const { return *field_; }
  void operator++() { field_ = message_.next() ? std::optional(Field(message_)) : std::nullopt; }

 private:
  protozero::pbf_reader message_;
  std::optional<Field> field_;
};

bool is_one_line_of_utf8(std::string_view text) {
  constexpr std::array<uint32_t, 5> kLeast{' ', 0, 0x80, 0x800, 0x10000};
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    const auto length = static_cast<size_t>(std::countl_one(lead));
    if (length == 1 || length > 4) return false;
    uint32_t code = lead & (0x7FU >> length);
    for (size_t i = 1; i < length; ++i, ++at) {
      if (at == text.size() || (text[at] & 0xC0) != 0x80) return false;
      code = (code << 6) | (text[at] & 0x3F);
    }
    if (code < kLeast[length] || code > 0x10FFFF || (code >> 11) == (0xD800 >> 11)) return false;
  }
  return true;
}

class Parser {
 public:
  explicit Parser(const Check& check) : check_(check) {}

  ProgramDescription program(std::string_view bytes) {
    ProgramDescription program;
    int64_t release = 0;
    for (const Field& field : Fields(bytes)) {
      if (field.number == kNoteField) is_own_ = true;
      if (field.number == 1) {
        count(blocks_, kMostBlocks, "blocks");
        program.push_back(block(field.bytes()));
      }
      // Many files state no release. Only Paddle 2 lists its operators' versions.
      if (field.number == 5) release = std::max(release, kPaddle2);
      if (field.number != 4) continue;
      for (const Field& part : Fields(field.bytes())) release = std::max(release, part.integer());
    }
    check_.value(!program.empty(), "it is not a program");
    follow_release(program, release);
    return program;
  }

 private:
  void count(size_t& seen, size_t limit, std::string_view what) const {
    check_.value(++seen <= limit, "it has more than ", limit, " ", what);
  }

  /// A name goes into messages, and to Python.
  std::string name_in(const Field& field) const {
    const std::string_view name = field.bytes();
    check_.value(is_one_line_of_utf8(name), "it has a name that is not a line of UTF-8");
    return std::string(name);
  }

  void parse_type(std::string_view bytes, VariableDescription& variable) const {
    for (const Field& field : Fields(bytes)) {
      if (field.number == 1) variable.type = static_cast<VariableType>(field.integer());
      if (field.number == 2) variable.spec = parse_spec(check_, field.bytes());
      if (field.number != 3 && field.number != 4) continue;
      for (const Field& part : Fields(field.bytes())) {
        if (part.number == 1) variable.spec = parse_spec(check_, part.bytes());
        if (part.number == 2) variable.lod_level = static_cast<size_t>(part.integer());
      }
    }
    check_.value(variable.lod_level <= kMostLodLevels, "it has a LoD of over ", kMostLodLevels,
                 " levels");
  }

  VariableDescription variable(std::string_view bytes) {
    count(variables_, kMostEntries, "variables");
    VariableDescription variable;
    for (const Field& field : Fields(bytes)) {
      if (field.number == 1) variable.name = name_in(field);
      if (field.number == 2) parse_type(field.bytes(), variable);
      if (field.number == 3) variable.persistable = field.integer() != 0;
      if (field.number == 4) variable.checks_feed = field.integer() != 0;
      // Paddle also sets it wherever its own run happened to need no gradient.
      if (field.number == 6 && is_own_) variable.is_frozen = field.integer() != 0;
    }
    return variable;
  }

  void parse_slot(std::string_view bytes, Slots<std::string>& slots) {
    std::string slot;
    std::vector<std::string> names;
    for (const Field& field : Fields(bytes)) {
      count(fields_, kMostFields, "fields");
      if (field.number == 1) slot = name_in(field);
      if (field.number == 2) names.push_back(name_in(field));
    }
    if (!names.empty()) slots[slot] = std::move(names);
  }

  static Scalar tagged_number(std::string_view bytes) {
    Scalar number;
    for (const Field& field : Fields(bytes)) {
      if (field.number == 2) number = field.integer() != 0;
      if (field.number == 3 || field.number == 4) number = field.scalar();
      if (field.number != 5) continue;
      for (const Field& part : Fields(field.bytes())) {
        number = part.number == 1 ? Scalar::complex(part.scalar().real(), number.imag())
                                  : Scalar::complex(number.real(), part.scalar().real());
      }
    }
    return number;
  }

  void parse_attribute(std::string_view bytes, OperatorDescription& op) {
    std::string name;
    size_t type = kValueFields.size();
    for (const Field& field : Fields(bytes)) {
      if (field.number == 1) name = name_in(field);
      if (field.number == 2) type = static_cast<size_t>(field.integer());
    }
    check_.value(type < kValueFields.size(), "it has an attribute of an unknown type");
    if (name == "op_callstack") return;
    std::vector<Scalar> list;
    std::vector<std::string> texts;
    for (const Field& field : Fields(bytes)) {
      if (field.number != kValueFields[type]) continue;
      count(fields_, kMostFields, "fields");
      if (type == kBlock) op.sub_block = field.integer();
      if (type == kString || type == kStrings) texts.emplace_back(field.bytes());
      if (type == kVariable || type == kVariables) texts.push_back(name_in(field));
      if (type == kBool || type == kBools) list.emplace_back(field.integer() != 0);
      if (type == kScalar || type == kScalars) list.push_back(tagged_number(field.bytes()));
      if (type == kInt || type == kLong || type == kFloat || type == kDouble || type == kInts ||
          type == kLongs || type == kFloats || type == kDoubles) {
        list.push_back(field.scalar());
      }
    }
    const bool is_one = type == kBool || type == kInt || type == kLong || type == kFloat ||
                        type == kDouble || type == kScalar;
    if (!texts.empty() && type == kString) {
      op.attributes[name] = std::move(texts.back());
    } else if (!texts.empty()) {
      (type == kStrings ? op.texts : op.inputs)[name] = std::move(texts);
    } else if (!list.empty() || type == kInts || type == kLongs) {
      op.attributes[name] = is_one ? Attribute(list.back()) : std::move(list);
    }
  }

  OperatorDescription op(std::string_view bytes) {
    count(operators_, kMostEntries, "operators");
    OperatorDescription op;
    for (const Field& field : Fields(bytes)) {
      count(fields_, kMostFields, "fields");
      if (field.number == 1) parse_slot(field.bytes(), op.inputs);
      if (field.number == 2) parse_slot(field.bytes(), op.outputs);
      if (field.number == 3) op.type = name_in(field);
      if (field.number == 4) parse_attribute(field.bytes(), op);
    }
    return with_own_names(std::move(op));
  }

  BlockDescription block(std::string_view bytes) {
    BlockDescription block;
    for (const Field& field : Fields(bytes)) {
      if (field.number == 2) block.parent = field.integer();
      if (field.number == 3) block.variables.push_back(variable(field.bytes()));
      if (field.number == 4) block.operators.push_back(op(field.bytes()));
    }
    return block;
  }

  Check check_;
  bool is_own_ = false;
  size_t blocks_ = 0;
  size_t variables_ = 0;
  size_t operators_ = 0;
  size_t fields_ = 0;
};

/// A ProgramDesc begins with a line feed, so white space alone does not tell.
bool is_json(std::string_view bytes) {
  constexpr std::string_view kSpace = " \t\r\n";
  if (bytes.starts_with("\xEF\xBB\xBF")) return true;
  const size_t brace = bytes.find_first_not_of(kSpace);
  if (brace == std::string_view::npos || bytes[brace] != '{') return false;
  return brace == 0 ||
         bytes.substr(brace + 1).find_first_not_of(kSpace) == bytes.substr(brace + 1).find('"');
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
  if (variable.is_frozen) out.add_bool(6, true);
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
  // An empty list does not show what it is a list of.
  static const Names kReals = "scale variance variances max_sizes aspect_ratios";
  AttributeType type = !is_list ? kInt : numbers.empty() && kReals.contains(name) ? kFloats : kInts;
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
  for (const auto& [name, variables] : op.computed) {
    Writer attribute(out, 4);
    attribute.add_string(begin_attribute(attribute, name, kVariable), variables.at(0));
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
  for (const Field& field : Fields(bytes)) {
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
  return is_json(bytes) ? parse_pir(check, bytes) : Parser(check).program(bytes);
} catch (const protozero::exception&) {
  check.fail(ErrorKind::Value, "it is truncated, or is not a program");
}

std::string serialize_program(const ProgramDescription& program, int64_t release) {
  std::string bytes;
  Writer out(bytes);
  for (size_t index = 0; index < program.size(); ++index) {
    Writer block(out, 1);
    block.add_uint64(1, index);
    block.add_int64(2, program[index].parent);
    for (const VariableDescription& variable : program[index].variables)
      write_variable({block, 3}, variable);
    for (const OperatorDescription& op : program[index].operators)
      write_operator({block, 4}, with_older_names(op));
  }
  Writer(out, 4).add_int64(1, release);
  return bytes;
}

}  // namespace umiak
